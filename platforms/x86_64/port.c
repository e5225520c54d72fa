#include "port.h"

#include <cpuid.h>
#include <string.h>

#define KERNEL_SET with_clflush
#include "kernel_table.inc"
#define KERNEL_SET with_clflushopt
#include "kernel_table.inc"

struct cpuid {
    unsigned eax, ebx, ecx, edx;
};

static struct cpuid ask(unsigned leaf) {
    struct cpuid answer = {0};
    __get_cpuid_count(leaf, 0, &answer.eax, &answer.ebx, &answer.ecx, &answer.edx);
    return answer;
}

bool port_open(const char *atomics, struct port *port) {
    *port = (struct port){
        .name = "x86_64",
        .timer = "rdtsc",
        .atomics = "lock",
        .kernels = ask(7).ebx & bit_CLFLUSHOPT ? with_clflushopt : with_clflush,
        /* Where CPUID lacks one of the hints, it is a fault or a no-op. */
        .lacks = {[KERNEL_PREFETCHW] =
                      ask(0x80000001).ecx & bit_PRFCHW ? NULL : "this processor has no prefetchw",
                  [KERNEL_WRITEBACK] = ask(7).ebx & bit_CLWB ? NULL : "this processor has no clwb",
                  [KERNEL_DEMOTE] =
                      ask(7).ecx & bit_CLDEMOTE ? NULL : "this processor has no cldemote"},
        .widest_bytes = ask(1).ecx & bit_CMPXCHG16B ? 16 : 8,
        .cycles_per_link = 3,
        .line_bytes = (size_t)(ask(1).ebx >> 8 & 0xFF) * 8,
        .lacks_owned_state = ask(0).ebx == signature_INTEL_ebx,
    };
    return !atomics || strcmp(atomics, port->atomics) == 0;
}

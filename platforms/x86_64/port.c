#include "port.h"

#include <cpuid.h>
#include <string.h>

PORT_KERNEL_SET(with_clflush);
PORT_KERNEL_SET(with_clflushopt);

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
        .cycles_per_link = 3,
        .line_bytes = (size_t)(ask(1).ebx >> 8 & 0xFF) * 8,
        .lacks_owned_state = ask(0).ebx == signature_INTEL_ebx,
    };
    return !atomics || strcmp(atomics, port->atomics) == 0;
}

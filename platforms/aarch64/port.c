#include "port.h"

#include <string.h>
#include <sys/auxv.h>

#define KERNEL_SET with_lse
#include "kernel_table.inc"
#define KERNEL_SET with_llsc
#include "kernel_table.inc"

bool port_open(const char *atomics, struct port *port) {
    enum { HAS_LSE = 1 << 8 };
    bool uses_lse = getauxval(AT_HWCAP) & HAS_LSE && !(atomics && strcmp(atomics, "llsc") == 0);
    uint64_t cache_type = 0;
    __asm__("mrs %0, ctr_el0" : "=r"(cache_type));
    *port = (struct port){
        .name = "aarch64",
        .timer = "cntvct_el0",
        .atomics = uses_lse ? "lse" : "llsc",
        .kernels = uses_lse ? with_lse : with_llsc,
        .lacks = {[KERNEL_DEMOTE] = "AArch64 has no instruction that demotes a line"},
        .widest_bytes = 16,
        .cycles_per_link = 1,
        .line_bytes = (size_t)4 << (cache_type >> 16 & 0xF),
        .flush_may_stop_short = true,
    };
    return !atomics || strcmp(atomics, port->atomics) == 0;
}

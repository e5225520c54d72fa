#include "port.h"

#include <string.h>
#include <unistd.h>

#define KERNEL_SET with_amo
#include "kernel_table.inc"

/* The kernel gives a block size only if it lets user mode flush, which it does from Linux 6.15.
 * The ISA string does not tell. */
static size_t flush_block_bytes(void) {
    enum { SYSCALL_HWPROBE = 258, KEY_ZICBOM_BLOCK_SIZE = 12 };
    struct {
        int64_t key;
        uint64_t value;
    } pair = {KEY_ZICBOM_BLOCK_SIZE, 0};
    return syscall(SYSCALL_HWPROBE, &pair, 1L, 0L, NULL, 0L) == 0 &&
                   pair.key == KEY_ZICBOM_BLOCK_SIZE
               ? pair.value
               : 0;
}

bool port_open(const char *atomics, struct port *port) {
    size_t block_bytes = flush_block_bytes();
    const char *no_blocks =
        block_bytes ? NULL : "user mode has none here: it takes Zicbom and Linux 6.15";
    const char *no_hints = "RISC-V does not tell whether its cache hints do anything";
    *port = (struct port){
        .name = "riscv64",
        .timer = "rdtime",
        .atomics = "amo",
        .kernels = with_amo,
        .cycles_per_link = 1,
        .line_bytes = block_bytes,
        .lacks = {[KERNEL_FLUSH] = no_blocks,
                  [KERNEL_WRITEBACK] = no_blocks,
                  [KERNEL_PREFETCH] = no_hints,
                  [KERNEL_PREFETCHW] = no_hints,
                  [KERNEL_STORE_NT] = no_hints,
                  [KERNEL_DEMOTE] = no_hints},
        .widest_bytes = 8,
    };
    return !atomics || strcmp(atomics, port->atomics) == 0;
}

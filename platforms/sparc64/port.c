#include "port.h"

#include <string.h>

#define KERNEL_SET with_cas
#include "kernel_table.inc"

bool port_open(const char *atomics, struct port *port) {
    const char *none = "SPARC has none in user mode";
    *port = (struct port){
        .name = "sparc64",
        .timer = "%stick",
        .atomics = "cas",
        .kernels = with_cas,
        .cycles_per_link = 1,
        .lacks = {[KERNEL_FLUSH] = none,
                  [KERNEL_WRITEBACK] = none,
                  [KERNEL_STORE_NT] = none,
                  [KERNEL_DEMOTE] = none},
        .widest_bytes = 8,
    };
    return !atomics || strcmp(atomics, port->atomics) == 0;
}

#include "port.h"

#include <string.h>

PORT_KERNEL_SET(with_cas);

bool port_open(const char *atomics, struct port *port) {
    *port = (struct port){
        .name = "sparc64",
        .timer = "%stick",
        .atomics = "cas",
        .kernels = with_cas,
        .cycles_per_link = 1,
        .no_flush_reason = "SPARC has none in user mode",
    };
    return !atomics || strcmp(atomics, port->atomics) == 0;
}

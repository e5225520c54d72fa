#include "port.h"

#include <string.h>
#include <sys/auxv.h>

#define KERNEL_SET with_reservations
#include "kernel_table.inc"

bool port_open(const char *atomics, struct port *port) {
    *port = (struct port){
        .name = "ppc64le",
        .timer = "the time base",
        .atomics = "lwarx",
        .kernels = with_reservations,
        .lacks = {[KERNEL_STORE_NT] = "POWER has no store that passes the caches by",
                  [KERNEL_DEMOTE] = "POWER has no instruction that demotes a line"},
        .widest_bytes = 8,
        .cycles_per_link = 2, /* a dependent subtraction, from POWER8 to Power10 */
        .line_bytes = getauxval(AT_DCACHEBSIZE),
    };
    return !atomics || strcmp(atomics, port->atomics) == 0;
}

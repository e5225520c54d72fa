#include "port.h"

#include <string.h>
#include <sys/auxv.h>

PORT_KERNEL_SET(with_reservations);

bool port_open(const char *atomics, struct port *port) {
    *port = (struct port){
        .name = "ppc64le",
        .timer = "the time base",
        .atomics = "lwarx",
        .kernels = with_reservations,
        .cycles_per_link = 2, /* a dependent subtraction, from POWER8 to Power10 */
        .line_bytes = getauxval(AT_DCACHEBSIZE),
    };
    return !atomics || strcmp(atomics, port->atomics) == 0;
}

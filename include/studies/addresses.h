#pragma once

/* On a mesh, a line's address picks the slice of the last cache that answers for it. */

#include "engine/sampler.h"

enum { ADDRESS_COUNT = 16 };

/* The least, the median and the most of the headline's latency on ADDRESS_COUNT single lines. They
 * are NaN if it has no line, or if the machine would not hold still. `whole` is the event's own
 * measurement. */
bool measure_address_spread(struct engine *engine, const struct trial *trial,
                            const struct measurement *whole, double spread_ns[3],
                            struct error *error);

#pragma once

/* Finds the cache levels in a curve of latency against size, four points to the octave. */

#include <stddef.h>

struct plateau {
    size_t first, last; /* the points on the flat */
    size_t edge;        /* the last point before the curve has left it for the next */
};

/* Writes at most `most` plateaus, and returns how many. */
size_t plateaus_of(const double *latencies, size_t count, struct plateau *plateaus, size_t most);

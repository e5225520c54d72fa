#pragma once

#include <stddef.h>

enum { BAND_COUNT = 5 };

/* Both deviations are about this set's own mean and divide by its count. NaN for an empty set. */
struct moments {
    size_t count;
    double mean, absolute_deviation, standard_deviation;
};

/* Samples clustered by their distance from the mean: within 10, 25, 50 and 75% of it, and beyond.
 */
struct bands {
    struct moments all, band[BAND_COUNT];
    size_t lowest_index, highest_index;
};

struct bands bands_of(const double *samples, size_t count);

/* Counts the samples in `bin_count` bins of `width` from `low`. The end bins take what lies
 * outside. */
void histogram_of(const double *samples, size_t count, double low, double width, size_t *bins,
                  size_t bin_count);

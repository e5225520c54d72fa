#include "stats/bands.h"

#include "stats/summary.h"

#include <math.h>

static size_t band_of(double sample, double mean) {
    static const double bounds[BAND_COUNT - 1] = {0.10, 0.25, 0.50, 0.75};
    size_t band = 0;
    for (size_t i = 0; i < BAND_COUNT - 1; i++)
        band += fabs(sample - mean) > bounds[i] * fabs(mean);
    return band;
}

static void add_deviation(struct moments *moments, double sample) {
    double distance = fabs(sample - moments->mean);
    moments->absolute_deviation += distance;
    moments->standard_deviation += distance * distance;
}

static double per_sample(double sum, size_t count) {
    return count ? sum / (double)count : NAN;
}

static void finish_deviations(struct moments *moments) {
    moments->absolute_deviation = per_sample(moments->absolute_deviation, moments->count);
    moments->standard_deviation = sqrt(per_sample(moments->standard_deviation, moments->count));
}

struct bands bands_of(const double *samples, size_t count) {
    struct bands bands = {.all = {.count = count, .mean = mean_of(samples, count)}};
    for (size_t i = 0; i < count; i++) {
        struct moments *band = &bands.band[band_of(samples[i], bands.all.mean)];
        band->count++;
        band->mean += samples[i];
        if (samples[i] < samples[bands.lowest_index])
            bands.lowest_index = i;
        if (samples[i] > samples[bands.highest_index])
            bands.highest_index = i;
    }
    for (size_t i = 0; i < BAND_COUNT; i++)
        bands.band[i].mean = per_sample(bands.band[i].mean, bands.band[i].count);
    for (size_t i = 0; i < count; i++) {
        add_deviation(&bands.all, samples[i]);
        add_deviation(&bands.band[band_of(samples[i], bands.all.mean)], samples[i]);
    }
    finish_deviations(&bands.all);
    for (size_t i = 0; i < BAND_COUNT; i++)
        finish_deviations(&bands.band[i]);
    return bands;
}

void histogram_of(const double *samples, size_t count, double low, double width, size_t *bins,
                  size_t bin_count) {
    double last = (double)(bin_count - 1);
    for (size_t i = 0; i < count; i++) {
        double bin = (samples[i] - low) / width;
        bin = bin > 0 ? bin : 0;
        bins[(size_t)(bin < last ? bin : last)]++;
    }
}

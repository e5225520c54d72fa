#pragma once

#include "engine/sampler.h"
#include "results/document.h"

/* Writes the statistics, bands and histogram of each timed step, and the headline's quantiles.
 * Reorders the samples. */
void record_steps(json_t *result, const struct trial *trial, struct measurement *measurement,
                  const struct timer *timer, size_t printed_samples);

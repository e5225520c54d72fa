#pragma once

/* The samples of an event's runs, put together. */

#include "studies/tally.h"

/* Keeps an even choice of the samples, if all those of so many runs would take much memory. */
void thin_for_pooling(struct measurement *measurement, size_t runs);

/* Takes the samples out of the measurements that are the details of the tally's readings. */
struct measurement pool_measurements(const struct tally *tally);

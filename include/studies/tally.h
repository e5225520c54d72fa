#pragma once

/* What the readings of a figure come to. Every statistic here is of the same readings as the
 * figure. */

#include "studies/figure.h"

/* Zeroed, it is empty. */
struct values {
    double *items;
    size_t count;
};

void values_add(struct values *values, double value);
void values_free(struct values *values);
double values_median(const struct values *values);

struct tally {
    /* The readings that count: those of the chosen placement, undisturbed if any is, and not among
     * a few that lie far from the median. */
    const struct reading **readings; /* null in a tally that was not made from a figure */
    struct values values;
    size_t runs;  /* that were asked for */
    double value; /* the median, so that one run at a bad moment does not move it */
    double half_interval, core_ghz;
    size_t samples, retaken, batch, bystanders;
    doubt_set doubts;    /* those of half the readings or more */
    const char *skipped; /* why it has no value; null if it has one, or was never taken */
};

/* `which` is a place in each reading's values. */
struct tally tally_of(const struct figure *figure, const struct session *session, size_t which);

/* Of one value for each run. */
struct tally tally_of_runs(const struct values *runs);
void tally_free(struct tally *tally);

#pragma once

/* Measures a trial: warms up, samples in blocks, retakes what was disturbed, and judges the result.
 */

#include "engine/doubt.h"
#include "engine/engine.h"
#include "engine/trial.h"

struct sampling {
    size_t samples;   /* with a precision, the least number */
    double precision; /* half the 95% interval over the mean; 0 for none */
    double limit_s;
    size_t blocks; /* how many the samples are spread over, each on other lines */
    size_t least_batch;
    bool is_brief;        /* one block is warm-up enough, if it finds the cores at speed */
    bool takes_any_noise; /* the caller judges whether a coarse timer has left a usable mean */
    bool cycle_is_laid;   /* for a chase: the caller has laid it */
};

struct step_samples {
    struct action action;
    bool is_headline;
    size_t batch;
    double *ticks; /* each for one operation, after correction */
    size_t count;
    double correction_ticks, correction_deviation_ticks; /* of the baseline window */
};

struct measurement {
    struct step_samples *steps; /* the timed ones, in order */
    size_t step_count, headline;
    double latency_ns, half_interval_ns;
    double local_ns; /* the same operation on a line in L1; 0 if there is no such thing */
    double lead_ns;  /* by which the first of several waiters is ahead of the last; else NaN */
    double clock_offset_ns; /* the largest that was taken out of a window */
    double core_ghz;
    size_t retaken, lines_used;
    size_t page_bytes; /* of a chase */
    uint64_t final_value, sums[NAMED_ROLE_COUNT];
    doubt_set doubts;
};

/* The half interval that a precision asks for. A figure near zero could never meet a share of
 * itself, so one below 2 ns is held to that of 2 ns. */
double precision_ns(double precision, double latency_ns);

/* One attempt. Its doubts say whether it was disturbed. */
bool measure(struct engine *engine, const struct trial *trial, const struct sampling *sampling,
             struct measurement *measurement, struct error *error);

/* Plans the event on two CPUs, and times its headline step alone. `home` may be ABSENT. */
bool measure_on_pair(struct engine *engine, const struct event *event, const int *cpus, int home,
                     const struct sampling *sampling, struct measurement *measurement,
                     struct error *error);

/* As `measure`, but tried again while it is disturbed. */
bool measure_undisturbed(struct engine *engine, const struct trial *trial,
                         const struct sampling *sampling, struct measurement *measurement,
                         struct error *error);
void measurement_free(struct measurement *measurement);

#pragma once

/* A figure is one number that a study reports, and a reading is one measurement of it. Every study
 * takes its figures here, so all deal with a disturbance in one way: the reading is repeated at
 * once; if that fails, again when the study ends; and if that fails, the figure is marked or
 * withheld. */

#include "studies/session.h"

struct reading {
    double values[2]; /* most figures have only the first; NaN if nothing could be trusted */
    double half_interval, core_ghz;
    size_t samples, retaken, batch;
    doubt_set doubts;
    void *detail; /* whatever else its study keeps */
    /* A study leaves these to figure.c: */
    size_t run, placement, bystanders;
};

struct figure;
struct figure_type {
    const char *activity;
    /* Failing with STATUS_UNSUPPORTED skips this figure and no other. */
    bool (*take)(struct figure *figure, struct session *session, struct reading *reading,
                 struct error *error);
    void (*free_detail)(void *detail); /* may be null */
    bool is_own_anchor;                /* its first value tells where its pair is */
};

/* It must stay at one address from its first reading until it has been recorded. */
struct figure {
    const struct figure_type *type;
    void *study;
    struct cpu_list cpus; /* borrowed */
    int pair[2];          /* the CPUs whose distance it depends on; equal if there are none */
    double expected_s;

    struct reading *readings;
    size_t reading_count;
    size_t run_count; /* how many readings were asked for; any more replace some of those */
    double cost_s;    /* of the last attempt */
    size_t anchor;
    char *skipped; /* why it cannot be measured; null if it can */
};

void figure_free(struct figure *figure);

/* Adds one reading, unless the figure is skipped. */
bool figure_take(struct figure *figure, struct session *session, struct error *error);

/* The same, to stand in for an earlier one that may have been disturbed. */
bool figure_retake(struct figure *figure, struct session *session, struct error *error);

/* Fills a reading from the measurement of a trial. */
void read_measurement(struct reading *reading, const struct measurement *measurement);

static inline bool figure_has_pair(const struct figure *figure) {
    return figure->pair[0] != figure->pair[1];
}

/* Where threads work flat out, one lost time slice spoils the whole. So such a reading is made of
 * short slices, and those that were disturbed are dropped. Zeroed, it has none. */
struct slices {
    size_t clean, disturbed;
    double lost_s;
};

bool slices_go_on(const struct slices *slices, size_t wanted);

/* Counts the slice that began at `start_s`. Returns whether it is to be kept. */
bool slices_keep(struct slices *slices, const struct session *session, double start_s,
                 bool was_disturbed);

doubt_set slices_doubts(const struct slices *slices, size_t wanted);

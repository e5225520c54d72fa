#pragma once

/* One cell of a table: an event, on each of a few sets of CPUs that are alike. */

#include "studies/record.h"

/* The event on one of those sets. */
struct cell_part {
    struct figure figure;
    struct trial trial;
    double precision;
    struct observation *observation; /* to be filled by its first reading; null once it is */
};

struct cell {
    const struct event *event;
    struct cell_part *parts;
    size_t part_count;
    struct observation observation; /* of the first part */
    struct label skipped;           /* why the last set of CPUs was refused */
};

void cell_add_part(struct cell *cell, const struct session *session, const int *cpus,
                   size_t cpu_count, const struct trial_settings *settings);

/* Call once it has all its parts and will move no more. Returns the seconds that a run should take.
 */
double cell_finish_plan(struct cell *cell, double precision);

/* For a cell with parts: the measurement record, and each part's own figure. */
void cell_record(const struct cell *cell, const struct session *session, double precision,
                 json_t *result, json_t *record);
void cell_free(struct cell *cell);

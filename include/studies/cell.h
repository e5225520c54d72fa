#pragma once

/* One figure of a table: an event, on each of a few placements that are alike. */

#include "studies/anchor.h"
#include "studies/record.h"

struct cell {
    const struct event *event;
    struct trial *trials;
    struct latency *latencies; /* by trial */
    size_t trial_count;
    struct observation observation; /* of the first trial */
    struct label skipped;           /* why the last placement was refused */
};

void cell_add_trial(struct cell *cell, const struct session *session, const int *cpus,
                    size_t cpu_count, const struct trial_settings *settings);
double cell_trial_expected_s(const struct cell *cell, size_t index);
bool cell_measure(struct cell *cell, struct session *session, struct anchors *anchors, size_t index,
                  double precision, struct error *error);

/* For a cell with trials: the measurement record, and each placement's own figure. Returns the
 * doubts. */
doubt_set cell_record(const struct cell *cell, const struct session *session, double precision,
                      json_t *result, json_t *record);
void cell_free(struct cell *cell);

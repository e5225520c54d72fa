#pragma once

/* One event between every ordered pair of CPUs. */

#include "studies/study.h"

struct matrix_request {
    const struct event *event;
    struct trial_settings settings;
    const struct cpu_list *cpus; /* all different */
    size_t passes;
    size_t runs; /* the passes are cut into so many runs, each on fresh memory */
    size_t tightest_count;
    size_t sampled_from; /* if `cpus` is a sample, of how many; else 0 */
};

/* What one cell is expected to take. */
#define MATRIX_CELL_S 0.2e-3

struct study *matrix_study(const struct session *session, const struct matrix_request *request,
                           struct error *error);

/* How many cells it has measured. */
size_t matrix_cells_done(const struct study *study);

/* Says which of the OS's boundaries each level of groups matches, and where they disagree. */
void record_os_claims(json_t *result, const struct topology *topology, const struct cpu_list *cpus);

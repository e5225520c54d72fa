#pragma once

/* What differs between two results, and which machines of a fleet stand out. */

#include "results/kinds.h"
#include "results/sources.h"

/* Replaces the document's results with `figures`: an object that has, under a name that does not
 * depend on the machine, each figure's `value`, `unit`, `spread`, `runs`, `more_is_better` and
 * `conditions`. Figures of one name are the same quantity only if their conditions agree. One that
 * is only listed has `left_out`, the reason. Returns how many others there are. */
size_t reduce_to_figures(json_t *document, bool keeps_pairs);

figure_finder figures_of_event, figures_of_table, figures_of_matrix, figures_of_memory,
    figures_of_contend, figures_of_locks, figures_of_transfers;

/* Empty if the two are the same quantity, and otherwise how they differ. */
struct label unlike_conditions(const json_t *figure, const json_t *other);

struct slowdown {
    double fraction;
    struct label figure, machine;
    size_t missing_count; /* figures that should have been compared, and were not */
    struct label first_missing;
};

/* Adds a comparison of reduced documents to `document`. `worst` is the largest slowdown that noise
 * does not explain. */
bool compare_sources(const struct sources *sources, double least_effect, json_t *document,
                     struct slowdown *worst, struct error *error);

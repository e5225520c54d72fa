#pragma once

/* The figures of a matrix result, and all that follows from them alone. */

#include "results/document.h"
#include "stats/groups.h"

enum { DEFAULT_TIGHTEST = 4 };

/* Writes `cpus`, `latency_ns`, the groups, the slow CPUs and groups, and the closest sets. */
void record_matrix_figures(json_t *result, const struct cpu_list *cpus,
                           const struct square *latency_ns, size_t tightest_count);

/* The figures of a result that has passed validation. */
struct square matrix_figures(const json_t *result);

#pragma once

#include "counters/workloads.h"
#include "results/document.h"

struct check {
    const char *name, *other_name, *event;
    const struct workload *workload;
    double tolerance;
    bool is_ceiling; /* the count must stay under `tolerance` times what the workload gives */
    unsigned deviant_designs; /* known to miss the mark */
};

/* Writes the figures and the verdict for the runs' counts. Returns whether the counter is wrong. */
bool judge_counts(const struct check *check, unsigned design, double expected, const double *counts,
                  size_t runs, json_t *record);

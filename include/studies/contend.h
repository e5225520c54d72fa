#pragma once

/* 1 to N threads on one line, and how far apart two hot variables must be. */

#include "base/number_list.h"
#include "machine/placement.h"
#include "studies/study.h"

struct contend_request {
    bool operations[GRID_OPERATION_COUNT]; /* never a load */
    enum spacing spacing;
    const struct cpu_list *cpus;             /* null: all usable ones, in the order of `spacing` */
    const struct number_list *thread_counts; /* null: 1 to all, in growing steps */
    int home;
    double think_ns, duration_s;
};

#define DEFAULT_CONTEND_REQUEST                                                                    \
    ((struct contend_request){                                                                     \
        .operations = {false, true, true, true, true, true}, .home = ABSENT, .duration_s = 0.02})

struct study *contend_study(const struct session *session, const struct contend_request *request,
                            struct error *error);

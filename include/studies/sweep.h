#pragma once

/* Throughput from 1 to N threads, for `contend` and `locks` alike. */

#include "base/number_list.h"
#include "machine/placement.h"
#include "studies/study.h"

struct sweep_request {
    enum spacing spacing;
    const struct cpu_list *cpus;             /* null: all usable ones, in the order of `spacing` */
    const struct number_list *thread_counts; /* null: 1 to all, in growing steps */
    const struct number_list *think_ns;      /* null: none */
    int home;
    double duration_s;
};

#define DEFAULT_SWEEP_REQUEST ((struct sweep_request){.home = ABSENT, .duration_s = 0.02})

/* A request, with all that it left open decided. */
struct sweep {
    struct cpu_list cpus;
    struct number_list thread_counts, think_ns;
    const char *placement;
    int home;
    double duration_s;
};

bool sweep_plan(struct sweep *sweep, const struct topology *topology,
                const struct sweep_request *request, struct error *error);
void sweep_free(struct sweep *sweep);
void record_sweep(json_t *result, const struct sweep *sweep);

/* Its figure is operations a second; where there are readers, theirs, and then the writers'. */
struct sweep_point {
    struct figure figure;
    struct contest contest; /* what is done; the rest is filled in for each reading */
    double think_ns;
};

struct sweep_point point_of(const struct sweep *sweep, const struct figure_type *type, void *study,
                            struct cpu_list cpus, struct contest contest, double think_ns);

/* Called before each contest. May be null. */
typedef void heartbeat(void *study);

/* Fails with STATUS_CHECK_FAILED if the counts do not add up. `run_count` is that of the study. */
bool take_point(const struct sweep_point *point, const struct sweep *sweep, size_t run_count,
                heartbeat *beat, struct session *session, struct reading *reading,
                struct error *error);
void free_point_detail(void *detail);

/* All of a point's figures but those that name it. */
void record_point(json_t *result, json_t *record, const struct session *session,
                  const struct sweep_point *point);

#pragma once

/* The simulated machine's kernel: how fast each core runs, and when the process is kept from
 * running.
 */

#include "machine/topology.h"

enum governor { NO_GOVERNOR, PERFORMANCE, SCHEDUTIL, ONDEMAND, CONSERVATIVE, GOVERNOR_COUNT };
extern const char *const governor_names[GOVERNOR_COUNT];

struct scheduler_model {
    enum governor governor; /* with none, it is a guest */
    double quota_cpus;      /* if above 0, of every 100 ms */
    double rival_from_ns; /* if above 0, from then on another task has CPU 0 for 3 ms in every 6 */
};

struct core_load {
    double utilisation, speed; /* both from 0 to 1 */
    double busy_periods;       /* since the governor last looked */
    size_t threads;            /* that run on it */
};

struct scheduler {
    struct scheduler_model model;
    const struct topology *topology;
    struct core_load *cores; /* by the number of a core's first CPU */
    struct cpu_list running;
    size_t periods;
    double used_ns; /* of this period's quota */
};

void scheduler_open(struct scheduler *scheduler, const struct topology *topology,
                    struct scheduler_model model);
void scheduler_close(struct scheduler *scheduler);

/* From now on, threads run on the CPUs of both lists and on no others. Returns whether any of
 * `working` had none before. */
bool scheduler_run(struct scheduler *scheduler, const struct cpu_list *working,
                   const struct cpu_list *spinning);

/* When `work_ns` of running that starts at `now_ns` ends. */
double scheduler_end_ns(struct scheduler *scheduler, double now_ns, double work_ns);

/* Of the core's full speed. */
double scheduler_speed(const struct scheduler *scheduler, int cpu);

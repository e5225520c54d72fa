#pragma once

/* The one layer on perf_event_open. Failures say which of the usual causes it is. */

#include "counters/names.h"

#include <sys/types.h>

struct target {
    pid_t pid; /* 0: this thread, counting at once. -1: all of a CPU. Else a child, from its exec
                  on. */
    int cpu;   /* -1: any */
    int group; /* a descriptor, or -1 */
    bool is_running; /* the pid is one thread that has begun, and the counter starts off */
};

#define THIS_THREAD ((struct target){0, -1, -1, false})

/* One event. It has several descriptors on a hybrid chip, or for an uncore PMU. */
struct counter {
    int *descriptors;
    size_t descriptor_count;
    bool shares_time; /* its descriptors run by turns, each on its kind of core */
};

/* Where counting the kernel is forbidden, counts user mode alone and adds ":u" to the code's name.
 */
bool counter_open(const struct processor *processor, struct event_code *code, struct target target,
                  struct counter *counter, struct error *error);
void counter_close(struct counter *counter);

struct reading {
    double value, enabled_ns, running_ns;
};

struct reading counter_read(const struct counter *counter);
struct reading reading_since(struct reading now, struct reading before);

/* Scaled for the time that it was not on a counter. NaN, never 0, if it was never on one. */
double reading_estimate(struct reading reading);
double reading_share(struct reading reading);

/* An uncore event does, whatever its target. */
bool counts_whole_machine(const struct processor *processor, const struct event_code *code);

/* On a hybrid chip, a native event exists only on the first kind of core. Empty if it runs
 * anywhere. */
struct label cpus_that_count(const struct processor *processor, const struct event_code *code);

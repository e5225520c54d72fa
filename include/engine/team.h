#pragma once

/* Pinned threads, one to a CPU, started when first needed. The calling thread is one of them.
 * Those in the last job spin for a moment, in case another follows; all others sleep, unless kept
 * awake. */

#include "machine/topology.h"

#include <stdatomic.h>

struct team;

/* After `patience_s` of waiting for another thread, a thread takes it to have lost its CPU. */
struct team *team_create(const struct topology *topology, double patience_s);

/* Ends the threads, and gives the caller back the affinity that it had. */
void team_destroy(struct team *team);

typedef void team_job(void *context, size_t rank);

/* Runs job(context, rank) on each cpus[rank] at once. Fails unless the kernel confirms that every
 * thread was on its CPU before and after. */
bool team_run(struct team *team, const int *cpus, size_t count, team_job *job, void *context,
              struct error *error);

/* From now on, the threads on these CPUs spin on a line of their own whenever they have no job. */
bool team_keep_awake(struct team *team, const struct cpu_list *cpus, struct error *error);

/* Zeroed at the start of a wait. */
struct patience {
    double spinning_since_ns;
    size_t naps;
};

/* For jobs that spin, now and then. After a while it naps, so that a busy machine can run the
 * thread that is waited for. */
void team_bide(struct team *team, struct patience *patience);

/* For jobs: waits until *word is at least `wanted`, and returns it. */
uint64_t team_await(struct team *team, const _Atomic uint64_t *word, uint64_t wanted);

/* For jobs: returns, in all threads at one moment, once `count` have called it with `arrivals`,
 * which starts at 0. */
void team_meet(struct team *team, _Atomic uint64_t *arrivals, size_t count);

#pragma once

/* Which cores are awake, and whether their clocks have settled. */

#include "engine/engine.h"

/* Keeps awake the CPUs that are about to work and one on the home node's socket. Under a governor
 * that ramps, it adds those of `engine->upcoming` that cannot disturb them, as a quota allows. */
bool keep_cores_awake(struct engine *engine, const struct cpu_list *working, int home,
                      struct error *error);

/* One wait for the clocks of some CPUs to settle. */
struct rise {
    const struct cpu_list *cpus;
    double *fastest_ticks_per_cycle; /* by place in `cpus` */
    double start_ns, last_rise_ns;
};

struct rise rise_begin(const struct engine *engine, const struct cpu_list *cpus);
void rise_free(struct rise *rise);

/* Takes one reading of each CPU's clock. A clock has settled if it is back where it settled before,
 * if it has had as much work as any rise takes, or if it has stood still for longer than one does.
 */
bool rise_is_over(struct engine *engine, struct rise *rise, const struct thread_report *threads);

/* Keeps the CPUs awake, and busy until their clocks have settled. */
bool wake_cores(struct engine *engine, const struct cpu_list *cpus, int home, struct error *error);

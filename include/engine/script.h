#pragma once

/* A trial turned into a play, with room for one block of its windows. */

#include "engine/engine.h"
#include "engine/trial.h"

enum { MOST_BLOCK_ROUNDS = 544 };

struct script {
    struct play play; /* move i is action i */
    struct cpu_list cpus;
    const struct trial *trial;
    size_t line_set_count;
    double
        *offset_ticks; /* by move: how far its CPU's clock is ahead of that of its group's first */
    double gauged_at_ns; /* when a play last timed the core clocks and the local costs */
};

void script_write(struct script *script, const struct engine *engine, const struct trial *trial);
void script_free(struct script *script);

/* From the windows just played, gives each timed move enough operations to dwarf the timer's step.
 */
void script_fit_batches(struct script *script, const struct timer *timer, size_t least_batch);

/* How many operations one of the move's windows holds. */
size_t move_batch(const struct move *move);

#pragma once

/* One thread's part in a group of moves. Everything is worked out beforehand, so that the window
 * holds little but the operations. */

#include "engine/worker.h"

struct plain_call {
    const struct move *move;
    port_kernel *kernel; /* of a wait, the one that reads */
    struct operands operands;
    bool is_wait, writes;
};

struct group_part {
    struct worker *worker;
    struct plain_call calls[2 * MAX_STEPS];
    size_t call_count;
    port_kernel *before_poll; /* may be null */
    bool relaxes, ends_in_write;
};

/* `first` is the thread's first move in the group, and `next_own` leads on from each to the next.
 * A part that starts with a wait has looked at its line once when this returns. */
void group_part_prepare(struct group_part *part, struct worker *worker, size_t first, size_t end,
                        const size_t *next_own);

struct span {
    uint64_t begin_ticks, end_ticks;
};

/* Of a volley, the span is that of the timed returns. */
struct span group_part_play(const struct group_part *part);

/* The ticks that the same code takes with nothing to do. */
uint64_t group_baseline(struct worker *worker);

#pragma once

/* What one thread of a play does when its turn comes. The runner decides when that is. */

#include "base/memory.h"
#include "base/random.h"
#include "engine/hardware.h"

#include <stdalign.h>

/* Lives on its thread's stack, so that it is on that thread's node and shares no line. */
struct worker {
    alignas(APART_BYTES) char own_memory[(LIVE_LINES + 1) * APART_BYTES];
    char *own_lines;
    uint32_t own_offsets[LIVE_LINES];
    struct line_set lines; /* this round's come first */
    struct port port;
    uint64_t (*ticks)(void);
    struct random delays;
    uint32_t longest_delay; /* 0 for none at all */
    void *own_cursor, *cycle_cursor;
    const struct region *evictor;
    size_t page_bytes, least_line_bytes;
    uint64_t sum;
};

void worker_prepare(struct worker *worker, const struct hardware *hardware, const struct play *play,
                    const struct line_set *lines, size_t thread);

double worker_ticks_per_cycle(struct worker *worker, double gauge_ticks);

/* The cost to add back to a move whose baseline is subtracted. */
double worker_local_ticks(struct worker *worker, const struct move *move, double gauge_ticks);

/* Makes the move on the first `line_count` lines. Returns its window, or 0 if it is untimed. */
uint64_t worker_move(struct worker *worker, const struct move *move, size_t line_count,
                     size_t round);

uint64_t worker_baseline(struct worker *worker, const struct move *move);

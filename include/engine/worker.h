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
    uint32_t own_offsets[MOST_NAMED_LINES];
    struct play play;
    struct line_set lines[MOST_NAMES];
    /* Every thread draws the same lines from the same seed, so none has to tell another. */
    struct random draws;
    size_t round, first_line, line_count;
    uint32_t earlier_rounds[LIVE_LINES]; /* in which each was the first line */
    struct port port;
    struct team *team;
    uint64_t (*ticks)(void);
    struct random delays;
    void *own_cursor, *cycle_cursor;
    const struct region *evictor;
    size_t page_bytes, least_line_bytes;
    uint64_t sum;
};

/* `lines` has a set for each of the play's names. */
void worker_prepare(struct worker *worker, const struct hardware *hardware, const struct play *play,
                    const struct line_set *lines, size_t thread);

/* These rounds are not recorded. They take in every line, to fill the TLB and to leave each line as
 * a round leaves it. */
size_t opening_rounds(const struct play *play);

/* Rounds are counted from 0, the opening ones included, and none may be left out. */
void worker_begin_round(struct worker *worker, size_t round);

/* A kernel's arguments. */
struct operands {
    void *base;
    const uint32_t *offsets;
    uint64_t count, value, expected;
};

/* For all the lines that the move acts on in this round. */
struct operands worker_operands(const struct worker *worker, const struct move *move);

static inline uint64_t call_kernel(port_kernel *kernel, struct operands operands, uint64_t *sum) {
    return kernel(operands.base, operands.offsets, operands.count, operands.value,
                  operands.expected, sum);
}

static inline uint64_t fitted_to(size_t width_bytes, uint64_t value) {
    return width_bytes < sizeof value ? value % ((uint64_t)1 << 8 * width_bytes) : value;
}

/* A loop of random length, so that a coarse timer rounds evenly. */
void worker_delay(struct worker *worker);
void worker_pause(const struct worker *worker, double ticks);

double worker_ticks_per_cycle(struct worker *worker);

/* The cost to add back to a move whose baseline is subtracted. */
double worker_local_ticks(struct worker *worker, const struct move *move);

/* Makes a move that is in no group. Returns its window, or 0 if it is untimed. */
uint64_t worker_move(struct worker *worker, const struct move *move);

uint64_t worker_baseline(struct worker *worker, const struct move *move);

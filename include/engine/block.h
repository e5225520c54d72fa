#pragma once

/* Plays one block of rounds, and turns its raw windows into samples. */

#include "engine/script.h"

struct block {
    size_t kept_count; /* rounds in which nothing was disturbed */
    uint16_t kept[MOST_BLOCK_ROUNDS];
    double elapsed_ns;
    /* Where the headline has several waiters, how much sooner than the last the first was through,
     * on average; otherwise NaN. */
    double lead_ticks;
};

/* Marks those that took over `tolerance` times longer than the median, and an interrupt's time. */
void mark_disturbed(const double *ticks, size_t count, double tolerance, const struct timer *timer,
                    bool *disturbed);

/* Ends early at `deadline_ns`. Fails on a stop signal. */
bool block_play(struct engine *engine, struct script *script, size_t line_set, size_t rounds,
                double deadline_ns, struct block *block, struct error *error);

/* Writes the first `count` kept samples of a timed move, in ticks for one operation, and returns
 * the mean baseline window that was subtracted. */
double block_samples(const struct block *block, const struct move *move, double *ticks,
                     size_t count);

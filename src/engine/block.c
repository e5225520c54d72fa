#include "engine/block.h"

#include "base/stop.h"
#include "stats/summary.h"

#include <math.h>

/* An interrupt costs microseconds. The limit follows the block's own median, since far sockets and
 * CXL memory are really slow, and it leaves in such real tails as a DRAM refresh. */
void mark_disturbed(const double *ticks, size_t count, double tolerance, const struct timer *timer,
                    bool *disturbed) {
    double median = median_of(ticks, count);
    double limit =
        median + fmax(tolerance * median, 1500 * timer->ticks_per_ns) + 2 * timer->step_ticks;
    for (size_t i = 0; i < count; i++)
        disturbed[i] |= ticks[i] > limit;
}

/* Gives the group its windows. Returns, in `leads`, each round's time from the first end to the
 * last, and how many threads have an end. */
static size_t close_group(const struct script *script, size_t first, double *leads) {
    const struct move *moves = script->play.moves;
    size_t end = first + moves[first].group_size;
    size_t ends = 0;
    for (size_t round = 0; round < script->play.rounds_played; round++) {
        double earliest = INFINITY;
        double latest = -INFINITY;
        ends = 0;
        for (size_t i = first; i < end; i++) {
            if (!moves[i].end_ticks)
                continue;
            earliest = fmin(earliest, moves[i].end_ticks[round] - script->offset_ticks[i]);
            latest = fmax(latest, moves[i].end_ticks[round] - script->offset_ticks[i]);
            ends += moves[i].thread != moves[first].thread;
        }
        moves[end - 1].window_ticks[round] = latest - moves[first].begin_ticks[round];
        leads[round] = latest - earliest;
    }
    return moves[end - 1].thread == moves[first].thread ? 1 : ends;
}

bool block_play(struct engine *engine, struct script *script, size_t line_set, size_t rounds,
                double deadline_ns, struct block *block, struct error *error) {
    struct play *play = &script->play;
    double start_ns = engine_now_ns(engine);
    play->line_set = line_set % script->line_set_count;
    play->rounds = rounds;
    /* No clock changes this often, and gauging takes as long as a short block. */
    play->keeps_gauges = start_ns - script->gauged_at_ns < 100e3;
    if (!play->keeps_gauges)
        script->gauged_at_ns = start_ns;
    play->seed = random_next(&engine->random);
    play->limit_ticks = (deadline_ns - start_ns) * engine->timer.ticks_per_ns;
    if (!engine->rig->operations->play(engine->rig, play, error) || !keep_going(error))
        return false;
    block->elapsed_ns = engine_now_ns(engine) - start_ns;

    /* The headline's group, if it has one, is the last that is timed. */
    double leads[MOST_BLOCK_ROUNDS];
    size_t waiters = 0;
    for (size_t i = 0; i < play->move_count; i++)
        if (play->moves[i].begin_ticks)
            waiters = close_group(script, i, leads);

    /* A round that ran long may have lost its line's state while it waited, whatever its windows
     * read. Under contention, long waits are real. */
    bool disturbed[MOST_BLOCK_ROUNDS] = {false};
    double tolerance = play->at_once ? 20 : 1;
    if (!play->at_once)
        mark_disturbed(play->round_ticks, play->rounds_played, tolerance, &engine->timer,
                       disturbed);
    for (size_t i = 0; i < play->move_count; i++) {
        const struct move *move = &play->moves[i];
        if (!move->window_ticks)
            continue;
        mark_disturbed(move->window_ticks, play->rounds_played, tolerance, &engine->timer,
                       disturbed);
        mark_disturbed(move->baseline_ticks, play->rounds_played, 1, &engine->timer, disturbed);
    }
    block->kept_count = 0;
    for (size_t round = 0; round < play->rounds_played; round++)
        if (!disturbed[round])
            block->kept[block->kept_count++] = (uint16_t)round;
    block->lead_ticks = waiters > 1 && play->moves[script->trial->headline].end_ticks ? 0 : NAN;
    for (size_t i = 0; waiters > 1 && i < block->kept_count; i++)
        block->lead_ticks += leads[block->kept[i]] / (double)block->kept_count;
    return true;
}

double block_samples(const struct block *block, const struct move *move, double *ticks,
                     size_t count) {
    double baseline_ticks = 0;
    for (size_t i = 0; i < block->kept_count; i++)
        baseline_ticks += move->baseline_ticks[block->kept[i]] / (double)block->kept_count;
    double batch = (double)move_batch(move);
    for (size_t i = 0; i < count; i++)
        ticks[i] =
            (move->window_ticks[block->kept[i]] - baseline_ticks) / batch + move->local_ticks;
    return baseline_ticks;
}

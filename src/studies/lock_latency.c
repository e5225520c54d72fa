#include "studies/lock_latency.h"

#include "base/memory.h"
#include "base/stop.h"
#include "engine/block.h"
#include "engine/cores.h"
#include "stats/summary.h"

#include <math.h>

enum { SLICES = 8, OPENING_ROUNDS = 4, LEAST_ROUNDS = 64 };

/* A round and the next go opposite ways, so their mean is free of any offset between the clocks.
 * NaN if too few were undisturbed. */
static double mean_ns(const struct lock_turns *turns, size_t wanted_rounds,
                      const struct timer *timer, struct reading *reading) {
    double couples[MOST_LOCK_ROUNDS / 2] = {0};
    bool disturbed[MOST_LOCK_ROUNDS / 2] = {false};
    size_t count = 0;
    for (size_t round = OPENING_ROUNDS; round + 1 < turns->rounds; round += 2)
        couples[count++] = turns->window_ticks[round] + turns->window_ticks[round + 1];
    /* A lone thread's window is many acquisitions long, so an interrupt adds less to each. */
    struct timer scaled = {timer->ticks_per_ns / (turns->thread_count > 1 ? 1 : 32),
                           timer->step_ticks};
    mark_disturbed(couples, count, 1, &scaled, disturbed);
    /* An interrupt in the empty window, which has been subtracted, errs as far the other way. */
    double mirrored[MOST_LOCK_ROUNDS / 2] = {0};
    double median = median_of(couples, count);
    for (size_t i = 0; i < count; i++)
        mirrored[i] = 2 * median - couples[i];
    mark_disturbed(mirrored, count, 1, &scaled, disturbed);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!disturbed[i])
            couples[kept++] = couples[i];
    reading->samples += 2 * kept;
    reading->retaken += 2 * (count - kept);
    return 4 * kept < wanted_rounds ? NAN : mean_of(couples, kept) / 2 / timer->ticks_per_ns;
}

bool take_lock_latency(struct figure *figure, struct lock_turns *turns, heartbeat *beat,
                       struct session *session, struct reading *reading, struct error *error) {
    struct engine *engine = &session->engine;
    const struct timer *timer = &engine->timer;
    size_t rounds = (size_t)fmin(fmax(2 * timer->step_ticks / timer->ticks_per_ns, LEAST_ROUNDS),
                                 MOST_LOCK_ROUNDS);
    /* Long enough for a waiter to have queued, or to have gone to sleep in the kernel. */
    turns->settle_ticks = 4000 * timer->ticks_per_ns;
    turns->limit_ticks = 50e6 * timer->ticks_per_ns;
    turns->longest_delay = engine_longest_delay(engine);
    if (!wake_cores(engine, &figure->cpus, turns->home, error))
        return false;
    double means_ns[SLICES];
    struct slices slices = {0};
    while (slices_go_on(&slices, SLICES)) {
        double start_s = session_elapsed_s(session);
        turns->rounds = rounds;
        turns->line_set = slices.clean;
        beat(figure->study);
        if (!keep_going(error) ||
            !engine->rig->operations->run_lock_turns(engine->rig, turns, error))
            return false;
        if (!turns->excludes)
            return FAIL(error, STATUS_CHECK_FAILED, "let two threads in at once");
        double latency_ns = means_ns[slices.clean] = mean_ns(turns, rounds, timer, reading);
        slices_keep(&slices, session, start_s, isnan(latency_ns));
    }
    reading->values[0] = mean_of(means_ns, slices.clean);
    reading->half_interval = half_interval_of(means_ns, slices.clean);
    reading->doubts = slices_doubts(&slices, SLICES);
    return true;
}

#include "engine/warm_up.h"

#include "base/memory.h"
#include "engine/block.h"
#include "engine/cores.h"
#include "stats/summary.h"

#include <math.h>

enum { WARM_UP_ROUNDS = 16, BRIEF_ROUNDS = 4, FITTING_BLOCKS = 2 };

struct reading {
    double latency_ticks, noise_ticks;
};

static struct reading read_block(const struct script *script, const struct block *block) {
    double ticks[WARM_UP_ROUNDS];
    block_samples(block, &script->play.moves[script->trial->headline], ticks, block->kept_count);
    return (struct reading){mean_of(ticks, block->kept_count),
                            half_interval_of(ticks, block->kept_count)};
}

static bool is_steady(const struct reading *now, const struct reading *before) {
    return fabs(now->latency_ticks - before->latency_ticks) <=
           0.05 * fabs(now->latency_ticks) + 2 * (now->noise_ticks + before->noise_ticks);
}

bool warm_up(struct engine *engine, struct script *script, const struct sampling *sampling,
             struct error *error) {
    if (!keep_cores_awake(engine, &script->cpus, script->play.home, error))
        return false;
    AUTO(rise_free) struct rise rise = rise_begin(engine, &script->cpus);
    double deadline_ns = rise.start_ns + sampling->limit_s * 1e9 + 2 * engine->rig->policy.rise_ns;
    double risen_ns = INFINITY;
    struct reading before = {NAN, NAN};
    for (size_t blocks = 0, fitted = 0;; blocks++) {
        struct block block;
        script->gauged_at_ns = -INFINITY;
        if (!block_play(engine, script, 0,
                        sampling->is_brief && !blocks ? BRIEF_ROUNDS : WARM_UP_ROUNDS, deadline_ns,
                        &block, error))
            return false;
        struct reading now = read_block(script, &block);
        double now_ns = engine_now_ns(engine);
        bool was_rising = isinf(risen_ns);
        if (was_rising && rise_is_over(engine, &rise, script->play.threads))
            risen_ns = now_ns;
        /* Windows shorten as the clock rises. */
        if (block.kept_count && (fitted++ < FITTING_BLOCKS || (was_rising && risen_ns == now_ns)))
            script_fit_batches(script, &engine->timer, sampling->least_batch);
        /* A brief figure is one of many, whose cores were already at speed if one block shows it.
         */
        bool is_ready = (sampling->is_brief && !blocks && fitted) || is_steady(&now, &before);
        bool never_steadies =
            fitted >= FITTING_BLOCKS && now_ns - risen_ns > engine->rig->policy.hold_ns + 2e6;
        if ((is_ready && now_ns >= risen_ns) || never_steadies || now_ns > deadline_ns)
            return true;
        before = now;
    }
}

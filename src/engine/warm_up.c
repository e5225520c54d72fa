#include "engine/warm_up.h"

#include "engine/block.h"
#include "stats/summary.h"

#include <math.h>

enum { WARM_UP_ROUNDS = 16 };

/* The CPU's own settled speed or, the first time, that of another core of its kind. 0 if neither.
 */
static double known_ticks_per_cycle(const struct engine *engine, int id) {
    const struct topology *topology = engine->rig->topology;
    double known = engine->settled_ticks_per_cycle[id];
    for (size_t i = 0; known == 0 && i < topology->cpu_count; i++)
        if (topology->cpus[i].kind == topology_cpu(topology, id)->kind)
            known = engine->settled_ticks_per_cycle[topology->cpus[i].id];
    return known;
}

static bool all_at_speed(const struct engine *engine, const struct play *play) {
    for (size_t thread = 0; thread < play->thread_count; thread++)
        if (play->threads[thread].ticks_per_cycle >
            1.04 * known_ticks_per_cycle(engine, play->cpus[thread]))
            return false;
    return true;
}

struct reading {
    double ticks_per_cycle, latency_ticks, noise_ticks;
};

static struct reading read_block(const struct script *script, const struct block *block) {
    const struct move *headline = &script->play.moves[script->trial->headline];
    double ticks[WARM_UP_ROUNDS];
    block_samples(block, headline, ticks, block->kept_count);
    return (struct reading){script->play.threads[headline->thread].ticks_per_cycle,
                            mean_of(ticks, block->kept_count),
                            half_interval_of(ticks, block->kept_count)};
}

static bool is_steady(const struct reading *now, const struct reading *before) {
    return fabs(now->ticks_per_cycle - before->ticks_per_cycle) <= 0.04 * now->ticks_per_cycle &&
           fabs(now->latency_ticks - before->latency_ticks) <=
               0.05 * fabs(now->latency_ticks) + 2 * (now->noise_ticks + before->noise_ticks);
}

bool warm_up(struct engine *engine, struct script *script, size_t least_batch, double deadline_ns,
             struct error *error) {
    enum { FITTING_BLOCKS = 2 };
    const struct play *play = &script->play;
    double start_ns = engine_now_ns(engine);
    /* Even where no clock is known to rise, a core that has been faster is given time. */
    double rise_ns =
        fmax(engine->rig->warm_up_ns, known_ticks_per_cycle(engine, play->cpus[0]) > 0 ? 2e6 : 0);
    struct reading before = {NAN, NAN, NAN};
    for (size_t fitted = 0;;) {
        struct block block;
        if (!block_play(engine, script, 0, WARM_UP_ROUNDS, deadline_ns, &block, error))
            return false;
        struct reading now = read_block(script, &block);
        if (block.kept_count && fitted++ < FITTING_BLOCKS)
            script_fit_batches(script, &engine->timer, least_batch);
        double now_ns = engine_now_ns(engine);
        /* A clock that rises in stages looks steady at each, so a first warm-up takes its full
         * time. */
        bool risen = now_ns - start_ns >= rise_ns || all_at_speed(engine, play);
        bool overdue = now_ns > deadline_ns ||
                       (fitted >= FITTING_BLOCKS && now_ns - start_ns > 2 * rise_ns + 2e6);
        if ((risen && is_steady(&now, &before)) || overdue)
            break;
        before = now;
    }
    /* A slow reading that passed as "at speed" must not lower the mark for next time. */
    bool waited = engine_now_ns(engine) - start_ns >= rise_ns;
    for (size_t thread = 0; thread < play->thread_count; thread++) {
        double *settled = &engine->settled_ticks_per_cycle[play->cpus[thread]];
        if (waited || *settled == 0)
            *settled = play->threads[thread].ticks_per_cycle;
    }
    return true;
}

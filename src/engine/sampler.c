#include "engine/sampler.h"

#include "base/memory.h"
#include "engine/block.h"
#include "engine/warm_up.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_BLOCK_ROUNDS = 16, MOST_BLOCK_SAMPLES = 512, MOST_CHUNKS = 32 };

/* One attempt at a measurement. */
struct take {
    struct engine *engine;
    struct script *script;
    struct measurement *measurement;
    size_t count, capacity; /* samples of each step */
    size_t block_count, void_blocks;
    double *ticks_per_cycle, *elapsed_ns; /* by block */
};

void measurement_free(struct measurement *measurement) {
    for (size_t i = 0; i < measurement->step_count; i++)
        free(measurement->steps[i].ticks);
    free(measurement->steps);
    *measurement = (struct measurement){0};
}

static void take_free(struct take *take) {
    free(take->ticks_per_cycle);
    free(take->elapsed_ns);
}

static void list_steps(const struct script *script, struct measurement *measurement) {
    for (size_t i = 0; i < script->play.move_count; i++) {
        if (!script->play.moves[i].window_ticks)
            continue;
        bool is_headline = i == script->trial->headline;
        if (is_headline)
            measurement->headline = measurement->step_count;
        *APPEND(measurement->steps, measurement->step_count) =
            (struct step_samples){.action = script->trial->actions[i],
                                  .is_headline = is_headline,
                                  .batch = move_batch(&script->play.moves[i])};
    }
}

static bool reserve(struct take *take, size_t samples, struct error *error) {
    if (samples <= take->capacity)
        return true;
    take->capacity = max_size(samples, 2 * take->capacity);
    for (size_t i = 0; i < take->measurement->step_count; i++) {
        double *larger =
            reallocarray(take->measurement->steps[i].ticks, take->capacity, sizeof *larger);
        if (!larger)
            return FAIL(error, STATUS_FAILED, "no memory is left for %zu samples", samples);
        take->measurement->steps[i].ticks = larger;
    }
    return true;
}

/* Sums are kept here, and made into means when the take ends. */
static void add_block(struct take *take, const struct block *block, size_t count) {
    const struct play *play = &take->script->play;
    const struct trial *trial = take->script->trial;
    struct measurement *measurement = take->measurement;
    struct step_samples *step = measurement->steps;
    for (const struct move *move = play->moves; move < play->moves + play->move_count; move++) {
        if (!move->window_ticks)
            continue;
        double baseline_ticks = block_samples(block, move, step->ticks + take->count, count);
        step->correction_ticks += baseline_ticks * (double)count;
        for (size_t i = 0; i < count; i++) {
            double off_ticks = move->baseline_ticks[block->kept[i]] - baseline_ticks;
            step->correction_deviation_ticks += off_ticks * off_ticks;
        }
        step++;
    }
    const struct move *headline = &play->moves[trial->headline];
    measurement->local_ns += headline->local_ticks * (double)count;
    measurement->retaken += play->rounds_played - block->kept_count;
    measurement->final_value += play->final_value;
    for (size_t role = 0; role < min_size(trial->cpus.count, NAMED_ROLE_COUNT); role++)
        if (trial_uses_role(trial, role))
            measurement->sums[role] +=
                play->threads[cpu_list_find(&take->script->cpus, trial->cpus.ids[role])].sum;
    size_t blocks = take->block_count;
    *APPEND(take->ticks_per_cycle, blocks) = play->threads[headline->thread].ticks_per_cycle;
    *APPEND(take->elapsed_ns, take->block_count) = block->elapsed_ns;
    take->count += count;
}

/* Samples of one block share its lines and its moment, so only the means of stretches at least as
 * long as a block are independent. */
struct chunks {
    double means[MOST_CHUNKS];
    size_t count;
};

static struct chunks chunks_of(const struct take *take) {
    const double *ticks = take->measurement->steps[take->measurement->headline].ticks;
    struct chunks chunks = {.count = min_size(take->block_count, MOST_CHUNKS)};
    for (size_t i = 0; i < chunks.count; i++) {
        size_t first = i * take->count / chunks.count;
        chunks.means[i] = mean_of(ticks + first, (i + 1) * take->count / chunks.count - first);
    }
    return chunks;
}

double precision_ns(double precision, double latency_ns) {
    return precision * fmax(fabs(latency_ns), 2);
}

static bool is_precise(const struct take *take, double precision) {
    struct chunks chunks = chunks_of(take);
    double ticks_per_ns = take->engine->timer.ticks_per_ns;
    return precision == 0 ||
           half_interval_of(chunks.means, chunks.count) / ticks_per_ns <=
               precision_ns(precision, mean_of(chunks.means, chunks.count) / ticks_per_ns);
}

static bool sample(struct take *take, const struct sampling *sampling, double deadline_ns,
                   struct error *error) {
    size_t block_samples =
        min_size(divide_up(sampling->samples, sampling->blocks), MOST_BLOCK_SAMPLES);
    size_t rounds = max_size(block_samples + block_samples / 32, LEAST_BLOCK_ROUNDS);
    for (size_t goal = sampling->samples;;) {
        if (take->count == goal && is_precise(take, sampling->precision))
            return true;
        if (take->count == goal)
            goal += divide_up(goal / 4 + 1, block_samples) * block_samples;
        if (take->block_count + take->void_blocks && engine_now_ns(take->engine) > deadline_ns)
            break;
        struct block block;
        if (!reserve(take, goal, error) ||
            !block_play(take->engine, take->script, take->block_count, rounds, deadline_ns, &block,
                        error))
            return false;
        size_t count = min_size(block.kept_count, min_size(block_samples, goal - take->count));
        if (count)
            add_block(take, &block, count);
        else
            take->void_blocks++;
    }
    take->measurement->doubts |=
        doubt_if(true, sampling->precision > 0 ? DOUBT_IMPRECISE : DOUBT_TIME_LIMIT);
    return take->count ||
           FAIL(error, STATUS_FAILED,
                "no undisturbed sample could be taken in %g s: the CPUs are too busy",
                sampling->limit_s);
}

static bool was_busy(const struct take *take) {
    double total_ns = mean_of(take->elapsed_ns, take->block_count) * (double)take->block_count;
    double lost_ns =
        total_ns - median_of(take->elapsed_ns, take->block_count) * (double)take->block_count;
    return (lost_ns > 2e6 && lost_ns > 0.3 * total_ns) ||
           take->measurement->retaken >
               take->count / 4 + LEAST_BLOCK_ROUNDS * take->block_count / 4 ||
           take->void_blocks > take->block_count / 2 + 1;
}

static bool clock_moved(const struct take *take) {
    size_t third = take->block_count / 3;
    double early = median_of(take->ticks_per_cycle, third);
    double late = median_of(take->ticks_per_cycle + take->block_count - third, third);
    return third >= 2 && fabs(early - late) > 0.05 * late;
}

/* Blocks differ by chance and by their lines. A change in the machine shows as a gap between early
 * and late blocks, as stretches far apart, or as a few blocks that drag the mean from the median.
 */
static bool blocks_disagree(const struct take *take, const struct chunks *chunks) {
    if (chunks->count < 6)
        return false;
    double steps[MOST_CHUNKS];
    for (size_t i = 1; i < chunks->count; i++)
        steps[i - 1] = fabs(chunks->means[i] - chunks->means[i - 1]);
    double chance_ticks = 4 * median_of(steps, chunks->count - 1) / sqrt((double)chunks->count);
    double median = median_of(chunks->means, chunks->count);
    double scale_ticks = fmax(fabs(median), 2 * take->engine->timer.ticks_per_ns);
    size_t third = chunks->count / 3;
    double drift_ticks =
        mean_of(chunks->means, third) - mean_of(chunks->means + chunks->count - third, third);
    double range_ticks = quantile_of(chunks->means, chunks->count, 0.85) -
                         quantile_of(chunks->means, chunks->count, 0.15);
    return range_ticks > 0.2 * scale_ticks + 4 * median_of(steps, chunks->count - 1) ||
           fabs(mean_of(chunks->means, chunks->count) - median) >
               0.04 * scale_ticks + chance_ticks ||
           fabs(drift_ticks) > 0.1 * scale_ticks + 2 * chance_ticks;
}

static void conclude(const struct take *take) {
    const struct timer *timer = &take->engine->timer;
    struct measurement *measurement = take->measurement;
    double count = (double)take->count;
    for (struct step_samples *step = measurement->steps;
         step < measurement->steps + measurement->step_count; step++) {
        step->count = take->count;
        step->correction_ticks /= count;
        step->correction_deviation_ticks = sqrt(step->correction_deviation_ticks / count);
    }
    const struct step_samples *headline = &measurement->steps[measurement->headline];
    struct chunks chunks = chunks_of(take);
    measurement->latency_ns = mean_of(headline->ticks, take->count) / timer->ticks_per_ns;
    measurement->half_interval_ns =
        half_interval_of(chunks.means, chunks.count) / timer->ticks_per_ns;
    measurement->local_ns /= count * timer->ticks_per_ns;
    measurement->core_ghz =
        timer->ticks_per_ns / median_of(take->ticks_per_cycle, take->block_count);
    measurement->lines_used =
        take->script->play.live_lines * min_size(take->block_count, take->script->line_set_count);
    double window_ticks =
        headline->correction_ticks + (measurement->latency_ns - measurement->local_ns) *
                                         timer->ticks_per_ns * (double)headline->batch;
    measurement->doubts |=
        doubt_if(was_busy(take), DOUBT_BUSY_CPU) | doubt_if(clock_moved(take), DOUBT_CLOCK_MOVED) |
        doubt_if(blocks_disagree(take, &chunks), DOUBT_BLOCKS_DISAGREE) |
        doubt_if(headline->action.operation != OP_EMPTY && timer->step_ticks > window_ticks,
                 DOUBT_COARSE_TIMER);
}

static bool lay_cycle(struct engine *engine, const struct trial *trial, size_t *page_bytes,
                      struct error *error) {
    size_t line_bytes = engine->rig->port.line_bytes;
    struct cycle cycle = {
        .cpu = trial->cpus.ids[trial_headline(trial)->role],
        .home = trial->settings.home,
        .slot_count = divide_up(trial->settings.chase_bytes, line_bytes),
        .stride_bytes = line_bytes,

        .seed = random_next(&engine->random),
    };
    bool laid = engine->rig->operations->lay_cycle(engine->rig, &cycle, error);
    *page_bytes = cycle.page_bytes;
    return laid;
}

static bool measure_together(struct engine *engine, const struct trial *trial,
                             const struct sampling *sampling, struct measurement *measurement,
                             struct error *error) {
    size_t page_bytes = 0;
    if (trial_headline(trial)->operation == OP_CHASE && !sampling->cycle_is_laid &&
        !lay_cycle(engine, trial, &page_bytes, error))
        return false;
    AUTO(script_free) struct script script;
    script_write(&script, engine, trial);
    double limit_ns = sampling->limit_s * 1e9;
    if (!warm_up(engine, &script, sampling->least_batch,
                 engine_now_ns(engine) + fmax(limit_ns, 2 * engine->rig->warm_up_ns), error))
        return false;

    double start_ns = engine_now_ns(engine);
    for (size_t attempt = 0;; attempt++) {
        *measurement = (struct measurement){.page_bytes = page_bytes};
        list_steps(&script, measurement);
        AUTO(take_free)
        struct take take = {.engine = engine, .script = &script, .measurement = measurement};
        if (!sample(&take, sampling, start_ns + limit_ns, error))
            return false;
        conclude(&take);
        /* One step, spread over every operation timed, is the least error that the mean can have.
         */
        double grain_ns = engine->timer.step_ticks / engine->timer.ticks_per_ns /
                          (double)measurement->steps[measurement->headline].batch /
                          sqrt((double)take.count);
        if (has_doubt(measurement->doubts, DOUBT_COARSE_TIMER) && !sampling->takes_any_noise &&
            grain_ns > 0.25 * fmax(measurement->latency_ns, 4))
            return FAIL(error, STATUS_UNSUPPORTED,
                        "the timer is too coarse for so few operations: their mean would be noise. "
                        "Raise -r, or leave --batch and -s unset.");
        /* A long take meets such changes every time, so another would be no better. */
        bool moved = has_doubt(measurement->doubts, DOUBT_CLOCK_MOVED) ||
                     has_doubt(measurement->doubts, DOUBT_BLOCKS_DISAGREE);
        if (!moved || attempt == sampling->retries ||
            engine_now_ns(engine) - start_ns > fmin(limit_ns / 3, 50e6))
            return true;
        measurement_free(measurement);
    }
}

/* x's measurement is the answer; those of y and z only add their steps to it. */
static bool measure_one_by_one(struct engine *engine, const struct trial *trial,
                               const struct sampling *sampling, struct measurement *measurement,
                               struct error *error) {
    for (size_t i = 0; i < (trial->settings.headline_only ? 1 : trial->action_count); i++) {
        struct trial alone = *trial;
        alone.actions += i;
        alone.action_count = 1;
        AUTO(measurement_free) struct measurement part = {0};
        if (!measure_together(engine, &alone, sampling, i ? &part : measurement, error))
            return false;
        if (!i)
            continue;
        part.steps[0].is_headline = false;
        *APPEND(measurement->steps, measurement->step_count) = part.steps[0];
        part.step_count = 0;
    }
    return true;
}

bool measure(struct engine *engine, const struct trial *trial, const struct sampling *sampling,
             struct measurement *measurement, struct error *error) {
    *measurement = (struct measurement){0};
    if ((trial->event.manner == ONE_BY_ONE ? measure_one_by_one : measure_together)(
            engine, trial, sampling, measurement, error))
        return true;
    measurement_free(measurement);
    return false;
}

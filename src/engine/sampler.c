#include "engine/sampler.h"

#include "base/memory.h"
#include "engine/block.h"
#include "engine/clock_offset.h"
#include "engine/warm_up.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_BLOCK_ROUNDS = 12, MOST_BLOCK_SAMPLES = 512, MOST_CHUNKS = 32 };

/* One attempt at a measurement. */
struct attempt {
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

static void attempt_free(struct attempt *attempt) {
    free(attempt->ticks_per_cycle);
    free(attempt->elapsed_ns);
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

static bool reserve(struct attempt *attempt, size_t samples, struct error *error) {
    if (samples <= attempt->capacity)
        return true;
    attempt->capacity = max_size(samples, 2 * attempt->capacity);
    for (size_t i = 0; i < attempt->measurement->step_count; i++) {
        double *larger =
            reallocarray(attempt->measurement->steps[i].ticks, attempt->capacity, sizeof *larger);
        if (!larger)
            return FAIL(error, STATUS_FAILED, "no memory is left for %zu samples", samples);
        attempt->measurement->steps[i].ticks = larger;
    }
    return true;
}

/* Sums are kept here, and made into means when the attempt ends. */
static void add_block(struct attempt *attempt, const struct block *block, size_t count) {
    const struct play *play = &attempt->script->play;
    const struct trial *trial = attempt->script->trial;
    struct measurement *measurement = attempt->measurement;
    struct step_samples *step = measurement->steps;
    for (const struct move *move = play->moves; move < play->moves + play->move_count; move++) {
        if (!move->window_ticks)
            continue;
        double baseline_ticks = block_samples(block, move, step->ticks + attempt->count, count);
        step->correction_ticks += baseline_ticks * (double)count;
        for (size_t i = 0; i < count; i++) {
            double off_ticks = move->baseline_ticks[block->kept[i]] - baseline_ticks;
            step->correction_deviation_ticks += off_ticks * off_ticks;
        }
        step++;
    }
    const struct move *headline = &play->moves[trial->headline];
    measurement->local_ns += headline->local_ticks * (double)count;
    measurement->lead_ns += block->lead_ticks * (double)count;
    measurement->retaken += play->rounds_played - block->kept_count;
    measurement->final_value += play->final_value;
    for (size_t role = 0; role < min_size(trial->cpus.count, NAMED_ROLE_COUNT); role++)
        if (trial_uses_role(trial, role))
            measurement->sums[role] +=
                play->threads[cpu_list_find(&attempt->script->cpus, trial->cpus.ids[role])].sum;
    size_t blocks = attempt->block_count;
    *APPEND(attempt->ticks_per_cycle, blocks) = play->threads[headline->thread].ticks_per_cycle;
    *APPEND(attempt->elapsed_ns, attempt->block_count) = block->elapsed_ns;
    attempt->count += count;
}

/* Samples of one block share its lines and its moment, so only the means of stretches at least as
 * long as a block are independent. */
struct chunks {
    double means[MOST_CHUNKS];
    size_t count;
};

static struct chunks chunks_of(const struct attempt *attempt) {
    const double *ticks = attempt->measurement->steps[attempt->measurement->headline].ticks;
    struct chunks chunks = {.count = min_size(attempt->block_count, MOST_CHUNKS)};
    for (size_t i = 0; i < chunks.count; i++) {
        size_t first = i * attempt->count / chunks.count;
        chunks.means[i] = mean_of(ticks + first, (i + 1) * attempt->count / chunks.count - first);
    }
    return chunks;
}

double precision_ns(double precision, double latency_ns) {
    return precision * fmax(fabs(latency_ns), 2);
}

static bool is_precise(const struct attempt *attempt, double precision) {
    struct chunks chunks = chunks_of(attempt);
    double ticks_per_ns = attempt->engine->timer.ticks_per_ns;
    return precision == 0 ||
           half_interval_of(chunks.means, chunks.count) / ticks_per_ns <=
               precision_ns(precision, mean_of(chunks.means, chunks.count) / ticks_per_ns);
}

static bool sample(struct attempt *attempt, const struct sampling *sampling, double deadline_ns,
                   struct error *error) {
    size_t block_samples =
        min_size(divide_up(sampling->samples, sampling->blocks), MOST_BLOCK_SAMPLES);
    size_t rounds = max_size(block_samples + block_samples / 32, LEAST_BLOCK_ROUNDS);
    for (size_t goal = sampling->samples;;) {
        if (attempt->count == goal && is_precise(attempt, sampling->precision))
            return true;
        if (attempt->count == goal)
            goal += divide_up(goal / 4 + 1, block_samples) * block_samples;
        if (attempt->block_count + attempt->void_blocks &&
            engine_now_ns(attempt->engine) > deadline_ns)
            break;
        struct block block;
        if (!reserve(attempt, goal, error) ||
            !block_play(attempt->engine, attempt->script, attempt->block_count, rounds, deadline_ns,
                        &block, error))
            return false;
        size_t count = min_size(block.kept_count, min_size(block_samples, goal - attempt->count));
        if (count)
            add_block(attempt, &block, count);
        else
            attempt->void_blocks++;
    }
    attempt->measurement->doubts |=
        doubt_if(true, sampling->precision > 0 ? DOUBT_IMPRECISE : DOUBT_TIME_LIMIT);
    return attempt->count ||
           FAIL(error, STATUS_FAILED,
                "no undisturbed sample could be taken in %g s: the CPUs are too busy",
                sampling->limit_s);
}

static bool was_busy(const struct attempt *attempt) {
    double total_ns =
        mean_of(attempt->elapsed_ns, attempt->block_count) * (double)attempt->block_count;
    double lost_ns = total_ns - median_of(attempt->elapsed_ns, attempt->block_count) *
                                    (double)attempt->block_count;
    return (lost_ns > 2e6 && lost_ns > 0.3 * total_ns) ||
           attempt->measurement->retaken >
               attempt->count / 4 + LEAST_BLOCK_ROUNDS * attempt->block_count / 4 ||
           attempt->void_blocks > attempt->block_count / 2 + 1;
}

static bool clock_moved(const struct attempt *attempt) {
    size_t third = attempt->block_count / 3;
    double early = median_of(attempt->ticks_per_cycle, third);
    double late = median_of(attempt->ticks_per_cycle + attempt->block_count - third, third);
    return third >= 2 && fabs(early - late) > 0.05 * late;
}

/* Blocks differ by chance and by their lines. A change in the machine shows as a gap between early
 * and late blocks, as stretches far apart, or as a few blocks that drag the mean from the median.
 */
static bool blocks_disagree(const struct attempt *attempt, const struct chunks *chunks) {
    if (chunks->count < 6)
        return false;
    double steps[MOST_CHUNKS];
    for (size_t i = 1; i < chunks->count; i++)
        steps[i - 1] = fabs(chunks->means[i] - chunks->means[i - 1]);
    double chance_ticks = 4 * median_of(steps, chunks->count - 1) / sqrt((double)chunks->count);
    double median = median_of(chunks->means, chunks->count);
    double scale_ticks = fmax(fabs(median), 2 * attempt->engine->timer.ticks_per_ns);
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

/* One step, spread over every operation timed, is the least error that the mean can have. */
static double grain_ns(const struct attempt *attempt) {
    const struct timer *timer = &attempt->engine->timer;
    return timer->step_ticks / timer->ticks_per_ns /
           (double)attempt->measurement->steps[attempt->measurement->headline].batch /
           sqrt((double)attempt->count);
}

static void conclude(const struct attempt *attempt) {
    const struct timer *timer = &attempt->engine->timer;
    struct measurement *measurement = attempt->measurement;
    double count = (double)attempt->count;
    for (struct step_samples *step = measurement->steps;
         step < measurement->steps + measurement->step_count; step++) {
        step->count = attempt->count;
        step->correction_ticks /= count;
        step->correction_deviation_ticks = sqrt(step->correction_deviation_ticks / count);
    }
    const struct step_samples *headline = &measurement->steps[measurement->headline];
    struct chunks chunks = chunks_of(attempt);
    measurement->latency_ns = mean_of(headline->ticks, attempt->count) / timer->ticks_per_ns;
    measurement->half_interval_ns =
        half_interval_of(chunks.means, chunks.count) / timer->ticks_per_ns;
    measurement->local_ns /= count * timer->ticks_per_ns;
    measurement->lead_ns /= count * timer->ticks_per_ns;
    for (size_t i = 0; i < attempt->script->play.move_count; i++)
        measurement->clock_offset_ns =
            fmax(measurement->clock_offset_ns,
                 fabs(attempt->script->offset_ticks[i]) / timer->ticks_per_ns);
    measurement->core_ghz =
        timer->ticks_per_ns / median_of(attempt->ticks_per_cycle, attempt->block_count);
    measurement->lines_used = attempt->script->play.live_lines *
                              min_size(attempt->block_count, attempt->script->line_set_count);
    double window_ticks =
        headline->correction_ticks + (measurement->latency_ns - measurement->local_ns) *
                                         timer->ticks_per_ns * (double)headline->batch;
    measurement->doubts |=
        doubt_if(was_busy(attempt), DOUBT_BUSY_CPU) |
        doubt_if(clock_moved(attempt), DOUBT_CLOCK_MOVED) |
        doubt_if(blocks_disagree(attempt, &chunks), DOUBT_BLOCKS_DISAGREE) |
        doubt_if(headline->action.operation != OP_EMPTY && timer->step_ticks > window_ticks,
                 DOUBT_COARSE_TIMER) |
        doubt_if(measurement->latency_ns <
                     -fmax(0.5, 2 * measurement->half_interval_ns) - grain_ns(attempt),
                 DOUBT_NEGATIVE);
}

static bool lay_cycle(struct engine *engine, const struct trial *trial, size_t *page_bytes,
                      struct error *error) {
    size_t line_bytes = engine->rig->port.line_bytes;
    struct cycle cycle = {
        .cpu = trial->cpus.ids[trial_headline(trial)->role],
        .home = trial->settings.home,
        .slot_count = divide_up(trial->settings.chase_bytes, line_bytes),
        .stride_bytes = line_bytes,
    };
    bool laid = engine_lay_cycle(engine, &cycle, error);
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
    if (!find_clock_offsets(engine, &script, error) || !warm_up(engine, &script, sampling, error))
        return false;
    *measurement = (struct measurement){.page_bytes = page_bytes};
    list_steps(&script, measurement);
    AUTO(attempt_free)
    struct attempt attempt = {.engine = engine, .script = &script, .measurement = measurement};
    if (!sample(&attempt, sampling, engine_now_ns(engine) + sampling->limit_s * 1e9, error))
        return false;
    conclude(&attempt);
    return !has_doubt(measurement->doubts, DOUBT_COARSE_TIMER) || sampling->takes_any_noise ||
           grain_ns(&attempt) <= 0.25 * fmax(measurement->latency_ns, 4) ||
           FAIL(error, STATUS_UNSUPPORTED,
                "the timer is too coarse for so few operations: their mean would be noise. "
                "Raise -r, or leave --batch and -s unset.");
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

bool measure_undisturbed(struct engine *engine, const struct trial *trial,
                         const struct sampling *sampling, struct measurement *measurement,
                         struct error *error) {
    struct attempts attempts = attempts_begin(engine);
    while (measure(engine, trial, sampling, measurement, error)) {
        if (!should_try_again(engine, &attempts, measurement->doubts))
            return true;
        measurement_free(measurement);
    }
    return false;
}

bool measure_on_pair(struct engine *engine, const struct event *event, const int *cpus, int home,
                     const struct sampling *sampling, struct measurement *measurement,
                     struct error *error) {
    struct trial_settings settings = DEFAULT_TRIAL_SETTINGS;
    settings.home = home;
    settings.headline_only = true;
    AUTO(trial_free) struct trial trial = {0};
    return trial_plan_on(engine->rig->topology, &engine->rig->port, event, cpus, 2, &settings,
                         &trial, error) &&
           measure(engine, &trial, sampling, measurement, error);
}

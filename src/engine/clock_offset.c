#include "engine/clock_offset.h"

#include "base/memory.h"
#include "engine/sampler.h"

#include <math.h>

struct estimate {
    double offset_ns, half_interval_ns, handover_ns;
};

static bool estimate_offset(struct engine *engine, const int *cpus, size_t samples,
                            struct estimate *estimate, struct error *error) {
    struct trial_settings settings = DEFAULT_TRIAL_SETTINGS;
    settings.keeps_clock_offset = true;
    struct sampling sampling = {.samples = samples,
                                .limit_s = 1,
                                .blocks = samples / 16,
                                .is_brief = true,
                                .takes_any_noise = true};
    *estimate = (struct estimate){0};
    for (size_t from = 0; from < 2; from++) {
        AUTO(trial_free) struct trial trial = {0};
        AUTO(measurement_free) struct measurement measurement = {0};
        if (!trial_plan_on(engine->rig->topology, &engine->rig->port, event_named("HANDOVER"),
                           (int[]){cpus[from], cpus[!from]}, 2, &settings, &trial, error) ||
            !measure(engine, &trial, &sampling, &measurement, error))
            return false;
        /* Both ways must meet the same lines. */
        settings.home = trial.settings.home;
        estimate->offset_ns += (from ? -0.5 : 0.5) * measurement.latency_ns;
        estimate->handover_ns += measurement.latency_ns / 2;
        estimate->half_interval_ns =
            hypot(estimate->half_interval_ns, measurement.half_interval_ns / 2);
    }
    return true;
}

/* Clocks nearly always agree, and an estimate would only add its noise. So an offset is believed if
 * it matters, and if two long estimates in a row find it, which a vCPU that moves cannot fake. */
static bool measure_offset(struct engine *engine, const int *cpus, double *offset_ns,
                           struct error *error) {
    enum { FIRST_SAMPLES = 32, SAMPLES = 256, MOST_ESTIMATES = 8 };
    struct estimate last = {NAN, NAN, NAN};
    for (size_t count = 0; count < MOST_ESTIMATES; count++) {
        struct estimate now;
        if (!estimate_offset(engine, cpus, count ? SAMPLES : FIRST_SAMPLES, &now, error))
            return false;
        double slack_ns = fmax(0.04 * now.handover_ns, count ? now.half_interval_ns : 0);
        *offset_ns = fabs(now.offset_ns) <= slack_ns ? 0 : now.offset_ns;
        if (*offset_ns == 0 || fabs(now.offset_ns - last.offset_ns) <= slack_ns)
            return true;
        if (count)
            last = now;
    }
    return true;
}

bool find_clock_offsets(struct engine *engine, struct script *script, struct error *error) {
    const struct play *play = &script->play;
    int opener = ABSENT;
    for (size_t i = 0; i < play->move_count && !script->trial->settings.keeps_clock_offset; i++) {
        int cpu = play->cpus[play->moves[i].thread];
        opener = play->moves[i].group_size ? cpu : opener;
        if (!play->moves[i].end_ticks || cpu == opener)
            continue;
        int pair[] = {cpu < opener ? cpu : opener, cpu < opener ? opener : cpu};
        size_t known = engine->offset_pairs.count;
        size_t place = index_of(&engine->offset_pairs, (uint64_t)pair[0], (uint64_t)pair[1]);
        if (place == known)
            *APPEND(engine->offsets_ns, known) = NAN;
        double offset_ns = engine->offsets_ns[place];
        if (isnan(offset_ns) && !measure_offset(engine, pair, &offset_ns, error))
            return false;
        engine->offsets_ns[place] = offset_ns;
        script->offset_ticks[i] =
            (cpu == pair[1] ? 1 : -1) * offset_ns * engine->timer.ticks_per_ns;
    }
    return true;
}

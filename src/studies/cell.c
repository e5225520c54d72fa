#include "studies/cell.h"

#include "base/memory.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_SAMPLES = 256, BLOCKS = 8, LEAST_BATCH = 8 };

void cell_add_trial(struct cell *cell, const struct session *session, const int *cpus,
                    size_t cpu_count, const struct trial_settings *settings) {
    struct trial trial;
    struct error reason;
    if (!trial_plan_on(session->topology, &session->port, cell->event, cpus, cpu_count, settings,
                       &trial, &reason)) {
        cell->skipped = label_of("%.*s", (int)strcspn(reason.message, "."), reason.message);
        return;
    }
    size_t count = cell->trial_count;
    APPEND(cell->latencies, count);
    *APPEND(cell->trials, cell->trial_count) = trial;
}

double cell_trial_expected_s(const struct cell *cell, size_t index) {
    const struct trial *trial = &cell->trials[index];
    double round_s = trial->settings.level == LEVEL_L3 ? 50e-6 : 1.2e-6;
    return LEAST_SAMPLES * round_s * (double)trial->action_count * (index ? 1 : 1.5);
}

bool cell_measure(struct cell *cell, struct session *session, struct anchors *anchors, size_t index,
                  double precision, struct error *error) {
    const struct trial *trial = &cell->trials[index];
    double expected_s = cell_trial_expected_s(cell, index);
    /* The precision is the cell's, and that is the mean of its placements. */
    struct sampling sampling = {.samples = LEAST_SAMPLES,
                                .precision = precision * sqrt((double)cell->trial_count),
                                .limit_s =
                                    (0.02 + 5 * expected_s) * fmax(1, 1e-4 / precision / precision),
                                .blocks = BLOCKS,
                                .least_batch = LEAST_BATCH,
                                .retries = 1};
    AUTO(measurement_free) struct measurement measurement = {0};
    bool is_first = index == 0 && !cell->latencies[0].runs_ns.count;
    bool moved = false;
    if (!measure(&session->engine, trial, &sampling, &measurement, error) ||
        !anchor_check(anchors, session, trial->cpus.ids[0],
                      trial->cpus.ids[trial_headline(trial)->role], &moved, error) ||
        (is_first && !observe_state(&session->engine, trial, &cell->observation, error)))
        return false;
    measurement.doubts |= doubt_if(moved, DOUBT_BLOCKS_DISAGREE);
    latency_add(&cell->latencies[index], trial, &measurement);
    session_advance(session, "table", expected_s);
    return true;
}

/* Each placement's usual runs are averaged with the others' by rank, so that the figure lies among
 * theirs. There are as many as the placement with the fewest has. */
static struct latency over_placements(const struct cell *cell, size_t *outlying_runs) {
    size_t measured = 0;
    size_t runs = cell->latencies[0].runs_ns.count;
    for (; measured < cell->trial_count && cell->latencies[measured].runs_ns.count; measured++)
        runs = min_size(runs, cell->latencies[measured].runs_ns.count);
    struct latency all = {.batch = cell->latencies[0].batch};
    for (size_t run = 0; run < runs; run++)
        runs_add(&all.runs_ns, 0);
    for (const struct latency *one = cell->latencies; one < cell->latencies + measured; one++) {
        AUTO(runs_free) struct runs usual = usual_runs(&one->runs_ns);
        *outlying_runs = max_size(*outlying_runs, one->runs_ns.count - usual.count);
        for (size_t run = 0; run < runs; run++)
            all.runs_ns.values[run] +=
                quantile_of(usual.values, usual.count,
                            runs > 1 ? (double)run / (double)(runs - 1) : 0.5) /
                (double)measured;
        double weight = (double)runs / (double)one->runs_ns.count / (double)measured;
        all.interval_squares_ns += one->interval_squares_ns * weight / (double)measured;
        all.core_ghz_sum += one->core_ghz_sum * weight;
        all.samples += one->samples;
        all.retaken += one->retaken;
    }
    return all;
}

doubt_set cell_record(const struct cell *cell, const struct session *session, double precision,
                      json_t *result, json_t *record) {
    size_t outlying_runs = 0;
    AUTO(latency_free) struct latency all = over_placements(cell, &outlying_runs);
    record_trial(record, session, &cell->trials[0]);
    if (!all.runs_ns.count && !is_dry_run(session)) {
        record_unmeasured(result, record);
        return 0;
    }
    record_observation(record, &cell->observation);
    record_latency(record, session, &all);
    if (outlying_runs)
        put_count(record, "outlying_runs", outlying_runs);
    doubt_set doubts = cell->observation.doubts;
    for (size_t i = 0; i < cell->trial_count; i++)
        doubts |= latency_doubts(&cell->latencies[i]);
    /* Only the precision of the whole cell matters. The margin is for rounding, and unequal
     * placements. */
    double latency_ns = get_number(record, "latency_ns");
    doubts &= ~doubt_if(true, DOUBT_IMPRECISE);
    doubts |= doubt_if(get_number_at(record, "interval_ns", 1) - latency_ns >
                           1.05 * precision_ns(precision, latency_ns),
                       DOUBT_IMPRECISE);
    record_doubts(record, doubts);
    json_t *pairs = put_array(record, "pairs");
    double low_ns = NAN;
    double high_ns = NAN;
    for (size_t i = 0; i < cell->trial_count; i++) {
        AUTO(runs_free) struct runs usual = usual_runs(&cell->latencies[i].runs_ns);
        double pair_ns = runs_figure(&usual);
        json_t *pair = append_object(pairs);
        put_ids(pair, "cpus", &cell->trials[i].cpus);
        put_id(pair, "home", cell->trials[i].settings.home);
        put_number(pair, "latency_ns", pair_ns);
        low_ns = fmin(low_ns, pair_ns);
        high_ns = fmax(high_ns, pair_ns);
    }
    put_range(record, "range_ns", low_ns, high_ns);
    return doubts;
}

void cell_free(struct cell *cell) {
    for (size_t i = 0; i < cell->trial_count; i++) {
        trial_free(&cell->trials[i]);
        latency_free(&cell->latencies[i]);
    }
    free(cell->trials);
    free(cell->latencies);
    observation_free(&cell->observation);
}

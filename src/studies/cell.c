#include "studies/cell.h"

#include "base/memory.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_SAMPLES = 256, BLOCKS = 8, LEAST_BATCH = 8 };

static bool take_part(struct figure *figure, struct session *session, struct reading *reading,
                      struct error *error) {
    struct cell_part *part = (struct cell_part *)figure;
    struct sampling sampling = {.samples = LEAST_SAMPLES,
                                .precision = part->precision,
                                .limit_s = (0.02 + 5 * figure->expected_s) *
                                           fmax(1, 3e-4 / part->precision / part->precision),
                                .blocks = BLOCKS,
                                .least_batch = LEAST_BATCH};
    AUTO(measurement_free) struct measurement measurement = {0};
    if (!measure(&session->engine, &part->trial, &sampling, &measurement, error) ||
        (part->observation &&
         !observe_state(&session->engine, &part->trial, part->observation, error)))
        return false;
    part->observation = NULL;
    read_trial(reading, session->topology, &part->trial, &measurement);
    return true;
}

void cell_add_part(struct cell *cell, const struct session *session, const int *cpus,
                   size_t cpu_count, const struct trial_settings *settings) {
    static const struct figure_type type = {.activity = "table", .take = take_part};
    struct trial trial;
    struct error reason;
    if (!trial_plan_on(session->topology, &session->port, cell->event, cpus, cpu_count, settings,
                       &trial, &reason)) {
        cell->skipped = label_of("%.*s", (int)strcspn(reason.message, "."), reason.message);
        return;
    }
    double round_s = settings->level == LEVEL_L3 ? 50e-6 : 1.2e-6;
    *APPEND(cell->parts, cell->part_count) = (struct cell_part){
        .figure = {.type = &type,
                   .cpus = trial.cpus,
                   .pair = {cpus[0], cpus[trial_headline(&trial)->role]},
                   .expected_s = LEAST_SAMPLES * round_s * (double)trial.action_count},
        .trial = trial};
}

double cell_finish_plan(struct cell *cell, double precision) {
    double expected_s = 0;
    for (struct cell_part *part = cell->parts; part < cell->parts + cell->part_count; part++) {
        /* The precision is the cell's, and that is the mean of its parts. */
        part->precision = precision * sqrt((double)cell->part_count);
        part->observation = part == cell->parts ? &cell->observation : NULL;
        expected_s += part->figure.expected_s * (part->observation ? 1.5 : 1);
    }
    return expected_s;
}

/* The parts' runs are averaged by rank, so that the figure lies among theirs. There are as many as
 * the part with the fewest has. */
static struct tally mean_of_parts(const struct tally *parts, size_t part_count) {
    struct tally all = {.runs = SIZE_MAX};
    size_t counted = SIZE_MAX;
    double measured = 0;
    for (const struct tally *part = parts; part < parts + part_count; part++) {
        if (!part->values.count)
            continue;
        counted = min_size(counted, part->values.count);
        all.runs = min_size(all.runs, part->runs);
        measured++;
    }
    if (measured == 0)
        return (struct tally){.value = NAN,
                              .half_interval = NAN,
                              .core_ghz = NAN,
                              .doubts = parts->doubts,
                              .skipped = parts->skipped};
    while (all.values.count < counted)
        values_add(&all.values, 0);
    for (const struct tally *part = parts; part < parts + part_count; part++) {
        if (!part->values.count)
            continue;
        for (size_t run = 0; run < counted; run++)
            all.values.items[run] +=
                quantile_of(part->values.items, part->values.count,
                            counted > 1 ? (double)run / (double)(counted - 1) : 0.5) /
                measured;
        all.half_interval = hypot(all.half_interval, part->half_interval / measured);
        all.core_ghz += part->core_ghz / measured;
        all.samples += part->samples;
        all.retaken += part->retaken;
        all.batch = max_size(all.batch, part->batch);
        all.bystanders = max_size(all.bystanders, part->bystanders);
        all.doubts |= part->doubts;
    }
    all.value = values_median(&all.values);
    return all;
}

static void record_parts(const struct cell *cell, const struct tally *tallies, json_t *record) {
    json_t *pairs = put_array(record, "pairs");
    double low_ns = NAN;
    double high_ns = NAN;
    for (size_t i = 0; i < cell->part_count; i++) {
        json_t *pair = append_object(pairs);
        put_ids(pair, "cpus", &cell->parts[i].trial.cpus);
        put_id(pair, "home", cell->parts[i].trial.settings.home);
        put_number(pair, "latency_ns", tallies[i].value);
        low_ns = fmin(low_ns, tallies[i].value);
        high_ns = fmax(high_ns, tallies[i].value);
    }
    put_range(record, "range_ns", low_ns, high_ns);
}

void cell_record(const struct cell *cell, const struct session *session, double precision,
                 json_t *result, json_t *record) {
    AUTO_FREE struct tally *tallies = allocate(cell->part_count, sizeof *tallies);
    for (size_t i = 0; i < cell->part_count; i++)
        tallies[i] = tally_of(&cell->parts[i].figure, session, 0);
    AUTO(tally_free) struct tally all = mean_of_parts(tallies, cell->part_count);
    /* Only the precision of the whole cell matters. The margin is for rounding, and unequal parts.
     */
    all.doubts &= ~doubt_if(true, DOUBT_IMPRECISE);
    all.doubts |=
        cell->observation.doubts |
        doubt_if(all.half_interval > 1.05 * precision_ns(precision, all.value), DOUBT_IMPRECISE);
    record_trial(record, session, &cell->parts[0].trial);
    record_observation(record, &cell->observation);
    record_latency(result, record, session, &all);
    AUTO(tally_free) struct tally first_waiter = tally_of(&cell->parts[0].figure, session, 1);
    if (first_waiter.values.count)
        put_number(record, "first_waiter_ns", first_waiter.value);
    if (!json_object_get(record, "skipped"))
        record_parts(cell, tallies, record);
    for (size_t i = 0; i < cell->part_count; i++)
        tally_free(&tallies[i]);
}

void cell_free(struct cell *cell) {
    for (size_t i = 0; i < cell->part_count; i++) {
        trial_free(&cell->parts[i].trial);
        figure_free(&cell->parts[i].figure);
    }
    free(cell->parts);
    observation_free(&cell->observation);
}

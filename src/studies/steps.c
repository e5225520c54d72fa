#include "studies/steps.h"

#include "base/memory.h"
#include "stats/bands.h"
#include "stats/summary.h"

#include <math.h>

static void record_moments(json_t *record, const struct moments *moments) {
    put_count(record, "count", moments->count);
    put_number(record, "mean_ticks", moments->mean);
    put_number(record, "absolute_deviation_ticks", moments->absolute_deviation);
    put_number(record, "standard_deviation_ticks", moments->standard_deviation);
}

/* Bins are whole steps of a sample wide, or a coarse timer would leave some of them empty. */
static void record_histogram(json_t *record, const struct step_samples *step,
                             const struct timer *timer, double low_ticks, double high_ticks) {
    enum { MOST_BINS = 40 };
    double grain_ticks = timer->step_ticks / (double)step->batch;
    double width_ticks =
        grain_ticks * fmax(1, ceil((high_ticks - low_ticks) / grain_ticks / (MOST_BINS - 2)));
    size_t bin_count = (size_t)((high_ticks - low_ticks) / width_ticks) + 2;
    size_t bins[MOST_BINS] = {0};
    low_ticks -= grain_ticks / 2;
    histogram_of(step->ticks, step->count, low_ticks, width_ticks, bins, bin_count);
    json_t *histogram = put_object(record, "histogram");
    put_number(histogram, "low_ns", low_ticks / timer->ticks_per_ns);
    put_number(histogram, "width_ns", width_ticks / timer->ticks_per_ns);
    json_t *counts = put_array(histogram, "counts");
    for (size_t i = 0; i < bin_count; i++)
        json_array_append_new(counts, json_integer((json_int_t)bins[i]));
}

static void record_step(json_t *record, const struct trial *trial, struct step_samples *step,
                        const struct timer *timer, size_t printed_samples) {
    put_count(record, "thread", step->action.role);
    put_id(record, "cpu", trial->cpus.ids[step->action.role]);
    put_text(record, "operation", operations[step->action.operation].name);
    enum move_kind kind = operations[step->action.operation].kind;
    put_text(record, "meaning",
             step->action.group && (kind == MOVE_LINES || kind == MOVE_CHAIN)
                 ? "group of steps"
                 : operations[step->action.operation].words);
    put_flag(record, "headline", step->is_headline);
    put_count(record, "batch", step->batch);
    put_number(record, "correction_ticks", step->correction_ticks);
    put_number(record, "correction_deviation_ticks", step->correction_deviation_ticks);

    struct bands bands = bands_of(step->ticks, step->count);
    record_moments(record, &bands.all);
    put_number(record, "min_ticks", step->ticks[bands.lowest_index]);
    put_count(record, "min_index", bands.lowest_index);
    put_number(record, "max_ticks", step->ticks[bands.highest_index]);
    put_count(record, "max_index", bands.highest_index);
    json_t *listed = put_array(record, "bands");
    for (size_t i = 0; i < BAND_COUNT; i++)
        record_moments(append_object(listed), &bands.band[i]);
    if (printed_samples)
        put_numbers(record, "samples_ticks", step->ticks, min_size(printed_samples, step->count));

    double median_ticks = quantile_in_place(step->ticks, step->count, 0.5);
    double high_ticks = quantile_in_place(step->ticks, step->count, 0.99);
    put_number(record, "median_ns", median_ticks / timer->ticks_per_ns);
    put_number(record, "p99_ns", high_ticks / timer->ticks_per_ns);
    record_histogram(record, step, timer, quantile_in_place(step->ticks, step->count, 0.002),
                     high_ticks);
}

void record_steps(json_t *result, const struct trial *trial, struct measurement *measurement,
                  const struct timer *timer, size_t printed_samples) {
    json_t *steps = put_array(result, "steps");
    for (size_t i = 0; i < measurement->step_count; i++)
        record_step(append_object(steps), trial, &measurement->steps[i], timer, printed_samples);
    const json_t *headline = json_array_get(steps, measurement->headline);
    put_count(result, "percentile_samples", measurement->steps[measurement->headline].count);
    put_number(result, "median_ns", get_number(headline, "median_ns"));
    put_number(result, "p99_ns", get_number(headline, "p99_ns"));
}

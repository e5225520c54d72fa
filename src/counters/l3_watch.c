#include "base/memory.h"
#include "counters/job.h"
#include "counters/l3.h"

#include <math.h>
#include <stdlib.h>

/* A counter, with its readings at the start of the watch and of this interval. */
struct gauge {
    struct counter counter;
    struct reading first, last;
};

enum { APERF, MPERF, TSC, CLOCK_COUNT };
enum { SLICES_IN_GROUP = 4 };

struct watched_ccx {
    struct gauge counts[L3_COUNT_COUNT];
    struct gauge
        slice_totals[MOST_SLICES / SLICES_IN_GROUP]; /* all accesses, in each group's time */
    struct gauge (*clocks)[CLOCK_COUNT];             /* by thread */
};

struct watch {
    const struct processor *processor;
    struct l3_layout layout;
    struct watched_ccx *ccxs;
};

static void watch_free(struct watch *watch) {
    for (size_t i = 0; watch->ccxs && i < watch->layout.ccx_count; i++) {
        for (size_t count = 0; count < L3_COUNT_COUNT; count++)
            counter_close(&watch->ccxs[i].counts[count].counter);
        for (size_t group = 0; group < COUNT_OF(watch->ccxs[i].slice_totals); group++)
            counter_close(&watch->ccxs[i].slice_totals[group].counter);
        for (size_t at = 0;
             watch->ccxs[i].clocks && at < watch->layout.ccxs[i].cpus.count * CLOCK_COUNT; at++)
            counter_close(&watch->ccxs[i].clocks[at / CLOCK_COUNT][at % CLOCK_COUNT].counter);
        free(watch->ccxs[i].clocks);
    }
    free(watch->ccxs);
    l3_layout_free(&watch->layout);
}

static struct event_code code_for(const struct watch *watch, enum l3_count count) {
    return (struct event_code){.name = label_of("L3 %s", l3_count_name(count).text),
                               .pmu = {"amd_l3"},
                               .attr = {.size = sizeof(struct perf_event_attr),
                                        .type = watch->layout.type,
                                        .config = l3_config(watch->processor, count)}};
}

/* There are six counters. What is divided by what runs as one group, and the slices take turns
 * with it in fours, each four beside a count of all accesses. */
static bool open_ccx(const struct watch *watch, const struct ccx *ccx, struct watched_ccx *watched,
                     struct error *error) {
    int leader = -1;
    for (enum l3_count count = 0;
         count < (watch->layout.tells_slices_apart ? L3_COUNT_COUNT : L3_SLICE); count++) {
        struct event_code code = code_for(watch, count);
        if (!code.attr.config)
            continue;
        if (count >= L3_SLICE && (count - L3_SLICE) % SLICES_IN_GROUP == 0) {
            struct counter *total =
                &watched->slice_totals[(count - L3_SLICE) / SLICES_IN_GROUP].counter;
            struct event_code accesses = code_for(watch, L3_ACCESSES);
            if (!counter_open(watch->processor, &accesses,
                              (struct target){-1, ccx->delegate, -1, false}, total, error))
                return false;
            leader = total->descriptors[0];
        }
        if (!counter_open(watch->processor, &code,
                          (struct target){-1, ccx->delegate, leader, false},
                          &watched->counts[count].counter, error))
            return false;
        if (leader < 0)
            leader = watched->counts[count].counter.descriptors[0];
    }
    /* Without these, latency is given in clocks alone. */
    static const char *const clock_events[CLOCK_COUNT] = {"msr/aperf/", "msr/mperf/", "msr/tsc/"};
    watched->clocks = allocate(ccx->cpus.count, sizeof *watched->clocks);
    for (size_t clock = 0; clock < CLOCK_COUNT && !is_design(watch->processor, ZEN4_ON); clock++) {
        struct event_code code;
        struct error unused;
        bool exists = event_resolve(watch->processor, clock_events[clock], &code, &unused);
        for (size_t i = 0; exists && i < ccx->cpus.count; i++)
            counter_open(watch->processor, &code, (struct target){-1, ccx->cpus.ids[i], -1, false},
                         &watched->clocks[i][clock].counter, &unused);
    }
    return true;
}

enum span { SPAN_START, SPAN_INTERVAL, SPAN_WHOLE };

static struct reading read_gauge(struct gauge *gauge, enum span span) {
    struct reading before = span == SPAN_WHOLE ? gauge->first : gauge->last;
    gauge->last = counter_read(&gauge->counter);
    if (span == SPAN_START)
        gauge->first = gauge->last;
    return reading_since(gauge->last, before);
}

/* The L3 runs at the clock of its fastest core. */
static struct l3_counts read_ccx(const struct ccx *ccx, struct watched_ccx *watched, enum span span,
                                 double seconds, double *running) {
    struct l3_counts counts = {.seconds = seconds, .clock_hz = NAN};
    for (size_t count = 0; count < L3_COUNT_COUNT; count++) {
        struct reading reading = read_gauge(&watched->counts[count], span);
        counts.counts[count] = reading_estimate(reading);
        if (count == L3_ACCESSES)
            *running = reading_share(reading);
    }
    for (size_t group = 0; group < COUNT_OF(watched->slice_totals); group++) {
        double total = reading_estimate(read_gauge(&watched->slice_totals[group], span));
        for (size_t i = 0; i < SLICES_IN_GROUP && total > 0; i++)
            counts.counts[L3_SLICE + group * SLICES_IN_GROUP + i] *=
                counts.counts[L3_ACCESSES] / total;
    }
    for (size_t i = 0; i < ccx->cpus.count; i++) {
        double clocks[CLOCK_COUNT];
        for (size_t clock = 0; clock < CLOCK_COUNT; clock++)
            clocks[clock] = reading_estimate(read_gauge(&watched->clocks[i][clock], span));
        if (clocks[MPERF] > 0)
            counts.clock_hz =
                fmax(counts.clock_hz, clocks[TSC] / seconds * clocks[APERF] / clocks[MPERF]);
    }
    return counts;
}

static void record_span(const struct watch *watch, enum span span, double time_s, double seconds,
                        json_t *readings) {
    struct l3_counts total = {.seconds = seconds};
    double latency_seconds = 0;
    for (size_t i = 0; i < watch->layout.ccx_count; i++) {
        double running = 0;
        struct l3_counts counts =
            read_ccx(&watch->layout.ccxs[i], &watch->ccxs[i], span, seconds, &running);
        for (size_t count = 0; count < L3_COUNT_COUNT; count++)
            total.counts[count] += counts.counts[count];
        latency_seconds += counts.counts[L3_LATENCY] / counts.clock_hz;
        json_t *record = append_object(readings);
        put_number(record, "time_s", time_s);
        put_text(record, "ccx", label_of("%zu", i).text);
        put_ids(record, "cpus", &watch->layout.ccxs[i].cpus);
        put_number(record, "running", running);
        l3_record_figures(watch->processor, &counts, record);
    }
    /* Each CCX has its own clock: this one turns the summed clocks into the summed time. */
    total.clock_hz = total.counts[L3_LATENCY] / latency_seconds;
    json_t *record = append_object(readings);
    put_number(record, "time_s", time_s);
    put_text(record, "ccx", "total");
    l3_record_figures(watch->processor, &total, record);
}

static bool run(struct counting_job *job, const struct watch *watch, double duration_s,
                json_t *result, struct error *error) {
    /* A day's watch of a large machine is not kept whole; the stream has shown it. */
    enum { MOST_READINGS = 200000 };
    AUTO(child_close) struct child child = {0};
    if (job->word_count && !child_fork(&child, job->words, job->word_count, error))
        return false;
    record_span(watch, SPAN_START, 0, 1, NULL);
    double start_s = monotonic_s();
    double end_s = duration_s > 0 ? start_s + duration_s : INFINITY;
    if (job->word_count && !child_release(&child, error))
        return false;
    json_t *intervals = json_object_get(result, "intervals");
    double last_s = start_s;
    for (bool going = true; going;) {
        double due_s = fmin(job->interval_s > 0 ? last_s + job->interval_s : INFINITY, end_s);
        going = child_wait(&child, due_s - monotonic_s(), NULL, 0);
        double now_s = monotonic_s();
        going &= now_s < end_s;
        if (job->interval_s == 0 || (going && now_s < due_s))
            continue;
        AUTO_JSON json_t *piece = job_new_result(job, "l3");
        record_span(watch, SPAN_INTERVAL, now_s - start_s, now_s - last_s,
                    put_array(piece, "intervals"));
        last_s = now_s;
        if (json_array_size(intervals) < MOST_READINGS)
            json_array_extend(intervals, json_object_get(piece, "intervals"));
        else
            result_warn(result, "intervals_dropped",
                        "Only the first 200000 interval readings are kept. For a longer log, "
                        "redirect --format csv to a file.");
        if (job->show_interval && !job->show_interval(job->context, piece, error))
            return false;
    }
    double elapsed_s = monotonic_s() - start_s;
    record_span(watch, SPAN_WHOLE, elapsed_s, elapsed_s, json_object_get(result, "readings"));
    while (job->word_count && !child.has_ended)
        child_wait(&child, 1, NULL, 0);
    job->exit_status = child.exit_status;
    return true;
}

bool watch_l3(struct counting_job *job, double duration_s, struct error *error) {
    if (!is_design(&job->processor, ZEN))
        return FAIL(error, STATUS_UNSUPPORTED,
                    "l3 watches AMD Zen to Zen 5, and this is %s. Try 'ccbench stat --cache'.",
                    processor_words(&job->processor));
    AUTO(watch_free)
    struct watch watch = {.processor = &job->processor, .layout = {.type = UNKNOWN_PMU_TYPE}};
    AUTO_JSON json_t *result = job_new_result(job, "l3");
    put_array(result, "readings");
    put_array(result, "intervals");
    if (!job->dry_run) {
        if (!l3_discover(&job->processor, &watch.layout, error))
            return false;
        watch.ccxs = allocate(watch.layout.ccx_count, sizeof *watch.ccxs);
        for (size_t i = 0; i < watch.layout.ccx_count; i++)
            if (!open_ccx(&watch, &watch.layout.ccxs[i], &watch.ccxs[i], error))
                return false;
        if (!run(job, &watch, duration_s, result, error))
            return false;
    }
    json_t *programmed = put_array(result, "programmed");
    for (enum l3_count count = 0; count < L3_COUNT_COUNT; count++) {
        struct event_code code = code_for(&watch, count);
        json_t *record = code.attr.config ? append_object(programmed) : NULL;
        record_code(record, &code);
    }
    job_add_result(job, result);
    return true;
}

#include "studies/sweep.h"

#include "base/memory.h"
#include "base/stop.h"
#include "engine/cores.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

static void add_once(struct number_list *list, size_t number) {
    if (!number_list_has(list, number))
        *APPEND(list->items, list->count) = number;
}

bool sweep_plan(struct sweep *sweep, const struct topology *topology,
                const struct sweep_request *request, struct error *error) {
    enum { MOST_THINK_TIMES = 64 };
    *sweep = (struct sweep){.placement = request->cpus ? "listed" : spacing_names[request->spacing],
                            .home = request->home,
                            .duration_s = request->duration_s};
    if (!request->cpus)
        sweep->cpus = cpus_in_spacing_order(topology, request->spacing);
    for (size_t i = 0; request->cpus && i < request->cpus->count; i++)
        cpu_list_add(&sweep->cpus, request->cpus->ids[i]);
    size_t most = sweep->cpus.count;
    if (!most)
        return FAIL(error, STATUS_UNSUPPORTED, "no CPU is usable");
    if (sweep->home == ABSENT)
        sweep->home = default_home(topology, topology_cpu(topology, sweep->cpus.ids[0]));
    for (size_t i = 0; request->thread_counts && i < request->thread_counts->count; i++) {
        size_t threads = request->thread_counts->items[i];
        if (!threads)
            return FAIL(error, STATUS_BAD_INPUT, "--threads: 0 threads cannot contend");
        if (threads > most)
            return FAIL(error, STATUS_UNSUPPORTED,
                        "%zu threads need as many CPUs, and there are %zu to use", threads, most);
        add_once(&sweep->thread_counts, threads);
    }
    for (size_t threads = 1; !request->thread_counts && threads <= most;
         threads = next_count(threads, most))
        add_once(&sweep->thread_counts, threads);
    if (request->think_ns && request->think_ns->count > MOST_THINK_TIMES)
        return FAIL(error, STATUS_BAD_INPUT,
                    "--think: that is %zu times, and the limit is %d. A range takes a step, as in "
                    "0-1000:100.",
                    request->think_ns->count, MOST_THINK_TIMES);
    for (size_t i = 0; i < (request->think_ns ? request->think_ns->count : 1); i++)
        add_once(&sweep->think_ns, request->think_ns ? request->think_ns->items[i] : 0);
    return check_node(topology, sweep->home, error);
}

void sweep_free(struct sweep *sweep) {
    cpu_list_free(&sweep->cpus);
    number_list_free(&sweep->thread_counts);
    number_list_free(&sweep->think_ns);
}

void record_sweep(json_t *result, const struct sweep *sweep) {
    put_ids(result, "cpus", &sweep->cpus);
    put_text(result, "placement", sweep->placement);
    put_id(result, "home", sweep->home);
    put_number(result, "think_ns",
               sweep->think_ns.count == 1 ? (double)sweep->think_ns.items[0] : NAN);
}

struct sweep_point point_of(const struct sweep *sweep, const struct figure_type *type, void *study,
                            struct cpu_list cpus, struct contest contest, double think_ns) {
    return (struct sweep_point){
        .figure = {.type = type,
                   .study = study,
                   .cpus = cpus,
                   .pair = {cpus.ids[0], cpus.ids[cpus.count > 1]},
                   .expected_s = 1.1 * sweep->duration_s + 2e-5 * (double)cpus.count},
        .contest = contest,
        .think_ns = think_ns};
}

/* A point is spread over several lines, as the address picks the L3 slice. */
enum { LEAST_LINES = 8, MOST_EXTENSION = 10 };
#define LONGEST_SLICE_S 0.05

/* Windows are kept as a fair sample: at most so many for a point, over all its runs. */
enum { MOST_WINDOWS = 1 << 16, LEAST_WINDOWS = 256 };

/* With fewer operations for each thread, chance alone would make their shares unequal. */
enum { LEAST_FOR_FAIRNESS = 20 };

/* What a reading saw, or several together. */
struct counts {
    double operations, attempts, handovers;
    double *by_thread;
    struct values line_fairness; /* of each line that had enough operations */
    struct values windows_ns;
    size_t windows_seen;
};

static struct counts *counts_new(size_t threads) {
    struct counts *counts = allocate(1, sizeof *counts);
    counts->by_thread = allocate(threads, sizeof *counts->by_thread);
    return counts;
}

void free_point_detail(void *detail) {
    struct counts *counts = detail;
    free(counts->by_thread);
    values_free(&counts->line_fairness);
    values_free(&counts->windows_ns);
    free(counts);
}

static bool has_enough(double operation_count, size_t threads) {
    return operation_count >= LEAST_FOR_FAIRNESS * (double)threads;
}

static double span_ticks(const struct contest *contest) {
    double longest_ticks = 0;
    for (size_t i = 0; i < contest->thread_count; i++)
        longest_ticks = fmax(longest_ticks, contest->contenders[i].elapsed_ticks);
    return longest_ticks;
}

/* With hundreds of threads, some see the end long after others, so each is held to its own time. */
static bool was_descheduled(const struct contest *contest, double ticks_per_ns) {
    for (const struct contender *one = contest->contenders;
         one < contest->contenders + contest->thread_count; one++)
        if (one->running_ns * ticks_per_ns <
            0.85 * fmax(one->elapsed_ticks, contest->duration_ticks))
            return true;
    return false;
}

static void keep_window(struct counts *counts, double window_ns, size_t most,
                        struct random *random) {
    size_t place = random_below(random, ++counts->windows_seen);
    if (counts->windows_ns.count < most)
        values_add(&counts->windows_ns, window_ns);
    else if (place < most)
        counts->windows_ns.items[place] = window_ns;
}

/* Each thread gives windows in proportion to its operations, so percentiles are over operations. */
static void keep_windows(struct counts *counts, const struct contest *contest, size_t most,
                         struct engine *engine) {
    const struct contender *end = contest->contenders + contest->thread_count;
    double windows_per_operation = 1;
    for (const struct contender *one = contest->contenders; one < end; one++)
        if (one->window_count == CONTENDER_WINDOWS)
            windows_per_operation =
                fmin(windows_per_operation, (double)one->window_count / (double)one->operations);
    for (const struct contender *one = contest->contenders; one < end; one++) {
        size_t wanted = min_size(one->window_count,
                                 (size_t)lround(windows_per_operation * (double)one->operations));
        for (size_t i = 0; i < wanted; i++)
            keep_window(counts, one->window_ticks[i] / engine->timer.ticks_per_ns, most,
                        &engine->random);
    }
}

static void add_contest(struct counts *counts, const struct contest *contest) {
    size_t threads = contest->thread_count;
    AUTO_FREE double *done = allocate(threads, sizeof *done);
    double total = 0;
    for (size_t i = 0; i < threads; i++) {
        done[i] = (double)contest->contenders[i].operations;
        total += done[i];
        counts->by_thread[i] += done[i];
        counts->attempts += (double)contest->contenders[i].attempts;
        counts->handovers += (double)contest->contenders[i].handovers;
    }
    counts->operations += total;
    if (has_enough(total, threads))
        values_add(&counts->line_fairness, fairness_of(done, threads));
}

static bool run_contest(const struct sweep_point *point, heartbeat *beat, struct rig *rig,
                        struct contest *contest, struct error *error) {
    if (beat)
        beat(point->figure.study);
    return keep_going(error) && rig->operations->run_contest(rig, contest, error) &&
           (contest->adds_up || FAIL(error, STATUS_CHECK_FAILED, "let two threads in at once"));
}

bool take_point(const struct sweep_point *point, const struct sweep *sweep, size_t run_count,
                heartbeat *beat, struct session *session, struct reading *reading,
                struct error *error) {
    struct engine *engine = &session->engine;
    double ticks_per_ns = engine->timer.ticks_per_ns;
    size_t lines = max_size(LEAST_LINES, (size_t)(sweep->duration_s / LONGEST_SLICE_S));
    AUTO_FREE struct contender *contenders =
        allocate_apart(point->figure.cpus.count, sizeof *contenders);
    struct contest contest = point->contest;
    contest.cpus = point->figure.cpus.ids;
    contest.thread_count = point->figure.cpus.count;
    contest.home = sweep->home;
    contest.duration_ticks = sweep->duration_s * 1e9 * ticks_per_ns / (double)lines;
    contest.contenders = contenders;
    /* A lock's faults show best where threads meet often, and only with data to guard. */
    struct contest trial_of_lock = contest;
    trial_of_lock.critical_lines = 1;
    trial_of_lock.duration_ticks = 1e6 * ticks_per_ns;
    contest.think_ticks = point->think_ns * ticks_per_ns;
    if (!wake_cores(engine, &point->figure.cpus, sweep->home, error) ||
        (contest.lock && (point->think_ns > 0 || !contest.critical_lines) &&
         !run_contest(point, beat, engine->rig, &trial_of_lock, error)))
        return false;
    struct contest counted = {.thread_count = contest.thread_count - contest.writer_count,
                              .contenders = contenders + contest.writer_count};
    struct counts *counts = reading->detail = counts_new(counted.thread_count);
    struct slices slices = {0};
    AUTO(values_free) struct values rates_per_s = {0};
    double elapsed_ticks = 0;
    double writes = contest.writer_count ? 0 : NAN;
    while (
        slices_go_on(&slices, !slices.clean || has_enough(counts->operations, counted.thread_count)
                                  ? lines
                                  : MOST_EXTENSION * lines)) {
        double start_s = session_elapsed_s(session);
        contest.line_set = slices.clean;
        if (!run_contest(point, beat, engine->rig, &contest, error))
            return false;
        if (!slices_keep(&slices, session, start_s, was_descheduled(&contest, ticks_per_ns)))
            continue;
        double before = counts->operations;
        add_contest(counts, &counted);
        values_add(&rates_per_s,
                   (counts->operations - before) / span_ticks(&contest) * ticks_per_ns * 1e9);
        for (size_t i = 0; i < contest.writer_count; i++)
            writes += (double)contenders[i].operations;
        elapsed_ticks += span_ticks(&contest);
        keep_windows(counts, &counted, max_size(MOST_WINDOWS / run_count, LEAST_WINDOWS), engine);
    }
    reading->values[0] = counts->operations / elapsed_ticks * ticks_per_ns * 1e9;
    reading->values[1] = writes / elapsed_ticks * ticks_per_ns * 1e9;
    reading->half_interval = half_interval_of(rates_per_s.items, rates_per_s.count);
    reading->doubts = slices_doubts(&slices, lines);
    return true;
}

static struct counts *counts_of(const struct tally *tally, size_t threads) {
    struct counts *all = counts_new(threads);
    for (size_t run = 0; run < tally->values.count; run++) {
        const struct counts *one = tally->readings[run]->detail;
        all->operations += one->operations;
        all->attempts += one->attempts;
        all->handovers += one->handovers;
        for (size_t i = 0; i < threads; i++)
            all->by_thread[i] += one->by_thread[i];
        for (size_t i = 0; i < one->line_fairness.count; i++)
            values_add(&all->line_fairness, one->line_fairness.items[i]);
        for (size_t i = 0; i < one->windows_ns.count; i++)
            values_add(&all->windows_ns, one->windows_ns.items[i]);
    }
    return all;
}

static void record_counts(const struct sweep_point *point, const struct tally *tally,
                          json_t *record) {
    static const struct {
        const char *key;
        double fraction;
    } quantiles[] = {{"median_ns", 0.5}, {"p90_ns", 0.9}, {"p99_ns", 0.99}};
    const struct contest *contest = &point->contest;
    enum access access = operations[contest->operation].access;
    size_t threads = point->figure.cpus.count - contest->writer_count;
    struct counts *counts = counts_of(tally, threads);
    put_number(record, "fairness",
               has_enough(counts->operations, threads) ? fairness_of(counts->by_thread, threads)
                                                       : NAN);
    /* Each line may favour other threads, which the shares of all lines together would hide. */
    put_number(record, "line_fairness",
               mean_of(counts->line_fairness.items, counts->line_fairness.count));
    put_number(record, "success_rate",
               access == ACCESS_CONDITIONAL ? counts->operations / counts->attempts : NAN);
    bool can_tell = contest->lock ? contest->critical_lines > 0 : access != ACCESS_STORE;
    put_number(record, "handover_share", can_tell ? counts->handovers / counts->operations : NAN);
    for (size_t i = 0; i < COUNT_OF(quantiles); i++)
        put_number(record, quantiles[i].key,
                   quantile_in_place(counts->windows_ns.items, counts->windows_ns.count,
                                     quantiles[i].fraction));
    json_t *shares = put_array(record, "shares");
    for (size_t i = 0; counts->operations > 0 && i < threads; i++)
        json_array_append_new(shares, number_value(counts->by_thread[i] / counts->operations));
    free_point_detail(counts);
}

void record_point(json_t *result, json_t *record, const struct session *session,
                  const struct sweep_point *point) {
    AUTO(tally_free) struct tally tally = tally_of(&point->figure, session, 0);
    if (!point->contest.spacing_bytes) {
        put_count(record, "threads", point->figure.cpus.count);
        put_number(record, "think_ns", point->think_ns);
        record_counts(point, &tally, record);
    }
    record_tally(result, record, session, "ops", "per_s", &tally);
    record_interval(record, session, "ops_interval_per_s", &point->figure);
    AUTO(values_free) struct values writes = {0};
    for (size_t i = 0; i < tally.values.count; i++)
        values_add(&writes, tally.readings[i]->values[1]);
    if (point->contest.writer_count) {
        put_count(record, "writers", point->contest.writer_count);
        put_number(record, "writes_per_s", values_median(&writes));
    }
}

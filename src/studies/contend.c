#include "studies/contend.h"

#include "base/memory.h"
#include "base/stop.h"
#include "engine/cores.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

/* A point is spread over several lines, as the address picks the L3 slice. */
enum { LEAST_LINES = 8, MOST_EXTENSION = 10 };
#define LONGEST_SLICE_S 0.05

/* Windows are kept as a fair sample: at most so many for a point, over all its runs. */
enum { MOST_WINDOWS = 1 << 16, LEAST_WINDOWS = 256 };

/* With fewer operations for each thread, chance alone would make their shares unequal. */
enum { LEAST_FOR_FAIRNESS = 20 };

struct point {
    struct figure figure; /* operations a second */
    enum operation operation;
    size_t spacing_bytes; /* 0: all on one word */
};

/* What a reading saw, or several together. */
struct counts {
    double operations, attempts;
    double *by_thread;
    struct values line_fairness; /* of each line that had enough operations */
    struct values windows_ns;
    size_t windows_seen;
};

struct contend_study {
    struct study study;
    struct contend_request request;
    struct cpu_list cpus;
    int apart[2]; /* two cores, for false sharing */
    struct point *points;
    size_t point_count;
};

static struct counts *counts_new(size_t threads) {
    struct counts *counts = allocate(1, sizeof *counts);
    counts->by_thread = allocate(threads, sizeof *counts->by_thread);
    return counts;
}

static void counts_free(void *detail) {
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
    }
    counts->operations += total;
    if (has_enough(total, threads))
        values_add(&counts->line_fairness, fairness_of(done, threads));
}

static bool run_contest(struct rig *rig, struct contest *contest, struct error *error) {
    return keep_going(error) && rig->operations->run_contest(rig, contest, error) &&
           (contest->adds_up ||
            FAIL(error, STATUS_FAILED,
                 "the line's final value does not match the %s operations counted, so "
                 "atomics are broken here",
                 operations[contest->operation].words));
}

static bool take_point(struct figure *figure, struct session *session, struct reading *reading,
                       struct error *error) {
    const struct point *point = (const struct point *)figure;
    const struct contend_study *contend = figure->study;
    const struct contend_request *request = &contend->request;
    struct engine *engine = &session->engine;
    double ticks_per_ns = engine->timer.ticks_per_ns;
    size_t threads = figure->cpus.count;
    size_t lines = max_size(LEAST_LINES, (size_t)(request->duration_s / LONGEST_SLICE_S));
    AUTO_FREE struct contender *contenders = allocate_apart(threads, sizeof *contenders);
    struct contest contest = {
        .cpus = figure->cpus.ids,
        .thread_count = threads,
        .home = request->home,
        .spacing_bytes = point->spacing_bytes,
        .operation = point->operation,
        .think_ticks = point->spacing_bytes ? 0 : request->think_ns * ticks_per_ns,
        .duration_ticks = request->duration_s * 1e9 * ticks_per_ns / (double)lines,
        .contenders = contenders};
    if (!wake_cores(engine, &figure->cpus, request->home, error))
        return false;
    struct counts *counts = reading->detail = counts_new(threads);
    struct slices slices = {0};
    double elapsed_ticks = 0;
    while (slices_go_on(&slices, !slices.clean || has_enough(counts->operations, threads)
                                     ? lines
                                     : MOST_EXTENSION * lines)) {
        double start_s = session_elapsed_s(session);
        contest.line_set = slices.clean;
        if (!run_contest(engine->rig, &contest, error))
            return false;
        if (!slices_keep(&slices, session, start_s, was_descheduled(&contest, ticks_per_ns)))
            continue;
        add_contest(counts, &contest);
        elapsed_ticks += span_ticks(&contest);
        keep_windows(counts, &contest,
                     max_size(MOST_WINDOWS / contend->study.run_count, LEAST_WINDOWS), engine);
    }
    reading->values[0] = counts->operations / elapsed_ticks * ticks_per_ns * 1e9;
    reading->doubts = slices_doubts(&slices, lines);
    return true;
}

/* In case time runs out, false sharing and the two ends of the sweep go in a first round. */
static bool run_contend(struct study *study, struct session *session, double deadline_s,
                        struct error *error) {
    struct contend_study *contend = (struct contend_study *)study;
    AUTO(schedule_free) struct schedule schedule = {0};
    for (int round = 0; round < 2; round++)
        for (struct point *point = contend->points; point < contend->points + contend->point_count;
             point++) {
            size_t threads = point->figure.cpus.count;
            if ((point->spacing_bytes || threads == 1 || threads == contend->cpus.count) ==
                (round == 0))
                schedule_add(&schedule, &point->figure);
        }
    return schedule_take(&schedule, session, deadline_s, error);
}

static struct counts *counts_of(const struct tally *tally, size_t threads) {
    struct counts *all = counts_new(threads);
    for (size_t run = 0; run < tally->values.count; run++) {
        const struct counts *one = tally->readings[run]->detail;
        all->operations += one->operations;
        all->attempts += one->attempts;
        for (size_t i = 0; i < threads; i++)
            all->by_thread[i] += one->by_thread[i];
        for (size_t i = 0; i < one->line_fairness.count; i++)
            values_add(&all->line_fairness, one->line_fairness.items[i]);
        for (size_t i = 0; i < one->windows_ns.count; i++)
            values_add(&all->windows_ns, one->windows_ns.items[i]);
    }
    return all;
}

static void record_counts(const struct point *point, const struct tally *tally, json_t *record) {
    static const struct {
        const char *key;
        double fraction;
    } quantiles[] = {{"median_ns", 0.5}, {"p90_ns", 0.9}, {"p99_ns", 0.99}};
    size_t threads = point->figure.cpus.count;
    struct counts *counts = counts_of(tally, threads);
    put_number(record, "fairness",
               has_enough(counts->operations, threads) ? fairness_of(counts->by_thread, threads)
                                                       : NAN);
    /* Each line may favour other threads, which the shares of all lines together would hide. */
    put_number(record, "line_fairness",
               mean_of(counts->line_fairness.items, counts->line_fairness.count));
    put_number(record, "success_rate",
               point->operation == OP_CAS || point->operation == OP_TAS
                   ? counts->operations / counts->attempts
                   : NAN);
    for (size_t i = 0; i < COUNT_OF(quantiles); i++)
        put_number(record, quantiles[i].key,
                   quantile_in_place(counts->windows_ns.items, counts->windows_ns.count,
                                     quantiles[i].fraction));
    json_t *shares = put_array(record, "shares");
    for (size_t i = 0; counts->operations > 0 && i < threads; i++)
        json_array_append_new(shares, number_value(counts->by_thread[i] / counts->operations));
    counts_free(counts);
}

/* The least spacing from which every wider one runs about as fast as the typical wide one. */
static double safe_spacing_bytes(const json_t *sweep) {
    size_t count = json_array_size(sweep);
    double rates[16];
    FOR_EACH_ITEM (record, sweep)
        if (isnan(rates[record_index] = get_number(record, "ops_per_s")))
            return 0;
    if (count < 2)
        return 0;
    size_t safe = count - 1;
    while (safe && rates[safe - 1] >= 0.8 * fmin(rates[count - 1], rates[count - 2]))
        safe--;
    return get_number(json_array_get(sweep, safe), "spacing_bytes");
}

static void record_contend(struct study *study, struct session *session) {
    const struct contend_study *contend = (const struct contend_study *)study;
    json_t *result = study_add_result(study, session, "contend");
    put_ids(result, "cpus", &contend->cpus);
    put_text(result, "placement",
             contend->request.cpus ? "listed" : spacing_names[contend->request.spacing]);
    put_id(result, "home", contend->request.home);
    put_text(result, "atomics", session->port.atomics);
    put_number(result, "think_ns", contend->request.think_ns);
    json_t *points = put_array(result, "points");
    json_t *sweep = put_array(result, "false_sharing");
    for (const struct point *point = contend->points;
         point < contend->points + contend->point_count; point++) {
        json_t *record = append_object(point->spacing_bytes ? sweep : points);
        AUTO(tally_free) struct tally tally = tally_of(&point->figure, session, 0);
        if (point->spacing_bytes) {
            put_ids(record, "cpus", &point->figure.cpus);
            put_count(record, "spacing_bytes", point->spacing_bytes);
        } else {
            put_text(record, "operation", operations[point->operation].name);
            put_count(record, "threads", point->figure.cpus.count);
            record_counts(point, &tally, record);
        }
        record_tally(result, record, session, "ops", "per_s", &tally);
    }
    put_known_count(result, "safe_spacing_bytes", (uint64_t)safe_spacing_bytes(sweep));
}

static void free_contend(struct study *study) {
    struct contend_study *contend = (struct contend_study *)study;
    for (size_t i = 0; i < contend->point_count; i++)
        figure_free(&contend->points[i].figure);
    cpu_list_free(&contend->cpus);
    free(contend->points);
    free(contend);
}

static void add_point(struct contend_study *contend, enum operation operation, struct cpu_list cpus,
                      size_t spacing_bytes) {
    static const struct figure_type type = {
        .activity = "contend", .take = take_point, .free_detail = counts_free};
    double expected_s = 1.1 * contend->request.duration_s + 2e-5 * (double)cpus.count;
    *APPEND(contend->points, contend->point_count) =
        (struct point){.figure = {.type = &type,
                                  .study = contend,
                                  .cpus = cpus,
                                  .pair = {cpus.ids[0], cpus.ids[cpus.count > 1]},
                                  .expected_s = expected_s},
                       .operation = operation,
                       .spacing_bytes = spacing_bytes};
    contend->study.expected_s += expected_s;
}

static bool add_thread_count(struct contend_study *contend, const struct session *session,
                             size_t threads, struct error *error) {
    if (!threads)
        return FAIL(error, STATUS_BAD_INPUT, "--threads: 0 threads cannot contend");
    if (threads > contend->cpus.count)
        return FAIL(error, STATUS_UNSUPPORTED,
                    "%zu threads need as many CPUs, and there are %zu to use", threads,
                    contend->cpus.count);
    for (enum operation operation = 0; operation < (enum operation)GRID_OPERATION_COUNT;
         operation++)
        if (contend->request.operations[operation])
            add_point(contend, operation, (struct cpu_list){contend->cpus.ids, threads}, 0);
    contend->study.expected_s += session->policy.hold_ns / 1e9;
    return true;
}

static bool plan_points(struct contend_study *contend, const struct session *session,
                        struct error *error) {
    const struct topology *topology = session->topology;
    const struct number_list *counts = contend->request.thread_counts;
    if (!contend->cpus.count)
        return FAIL(error, STATUS_UNSUPPORTED, "no CPU is usable");
    const struct cpu *first = topology_cpu(topology, contend->cpus.ids[0]);
    if (contend->request.home == ABSENT)
        contend->request.home = default_home(topology, first);
    if (!check_node(topology, contend->request.home, error))
        return false;
    for (size_t i = 0; counts && i < counts->count; i++)
        if (!add_thread_count(contend, session, counts->items[i], error))
            return false;
    for (size_t threads = 1; !counts && threads <= contend->cpus.count;
         threads = next_count(threads, contend->cpus.count))
        add_thread_count(contend, session, threads, error);

    size_t other = 1;
    while (other < contend->cpus.count &&
           topology_cpu(topology, contend->cpus.ids[other])->core == first->core)
        other++;
    if (other == contend->cpus.count)
        return true;
    contend->apart[0] = first->id;
    contend->apart[1] = contend->cpus.ids[other];
    for (size_t spacing_bytes = 8; spacing_bytes <= KIB; spacing_bytes *= 2)
        add_point(contend, OP_FAI, (struct cpu_list){contend->apart, 2}, spacing_bytes);
    return true;
}

struct study *contend_study(const struct session *session, const struct contend_request *request,
                            struct error *error) {
    struct contend_study *contend = allocate(1, sizeof *contend);
    *contend = (struct contend_study){.study = {0, run_contend, record_contend, free_contend, 0, 0},
                                      .request = *request};
    if (!request->cpus)
        contend->cpus = cpus_in_spacing_order(session->topology, request->spacing);
    for (size_t i = 0; request->cpus && i < request->cpus->count; i++)
        cpu_list_add(&contend->cpus, request->cpus->ids[i]);
    if (plan_points(contend, session, error))
        return &contend->study;
    free_contend(&contend->study);
    return NULL;
}

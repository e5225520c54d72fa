#include "studies/contend.h"

#include "base/memory.h"
#include "base/stop.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

/* A point is spread over several lines, as the address picks the L3 slice. */
enum { LEAST_LINES = 8, MOST_WINDOWS = 1 << 16, MOST_EXTENSION = 10 };
#define LONGEST_BOUT_S 0.05

struct bout {
    enum operation operation;
    struct cpu_list cpus; /* borrowed */
    size_t spacing_bytes; /* 0: all on one word */
    struct runs ops_per_s, windows_ns;
    struct runs line_fairness; /* of each line that had enough operations */
    double operations, attempts;
    double *by_thread; /* operations, over all runs */
};

struct contend_study {
    struct study study;
    struct contend_request request;
    struct cpu_list cpus;
    int apart[2]; /* two cores, for false sharing */
    struct bout *bouts;
    size_t bout_count;
};

static double span_ticks(const struct contest *contest) {
    double longest_ticks = 0;
    for (size_t i = 0; i < contest->thread_count; i++)
        longest_ticks = fmax(longest_ticks, contest->contenders[i].elapsed_ticks);
    return longest_ticks;
}

static bool was_descheduled(const struct contest *contest, double ticks_per_ns) {
    double least_ticks = 0.85 * span_ticks(contest);
    for (size_t i = 0; i < contest->thread_count; i++)
        if (contest->contenders[i].running_ns * ticks_per_ns < least_ticks)
            return true;
    return false;
}

static bool run_contest(struct contend_study *contend, struct session *session,
                        struct contest *contest, struct error *error) {
    enum { ATTEMPTS = 4 };
    struct rig *rig = session->engine.rig;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (!keep_going(error) || !rig->operations->run_contest(rig, contest, error))
            return false;
        if (!contest->adds_up)
            return FAIL(error, STATUS_FAILED,
                        "the line's final value does not match the %s operations counted, so "
                        "atomics are broken here",
                        operations[contest->operation].words);
        if (!was_descheduled(contest, session->engine.timer.ticks_per_ns))
            return true;
    }
    contend->study.doubts |= doubt_if(true, DOUBT_BUSY_CPU);
    return true;
}

/* Each thread gives windows in proportion to its operations, so percentiles are over operations. */
static void keep_windows(struct bout *bout, const struct contest *contest, double ticks_per_ns) {
    double windows_per_operation = 1;
    for (const struct contender *one = contest->contenders;
         one < contest->contenders + contest->thread_count; one++)
        if (one->window_count == CONTENDER_WINDOWS)
            windows_per_operation =
                fmin(windows_per_operation, (double)one->window_count / (double)one->operations);
    for (const struct contender *one = contest->contenders;
         one < contest->contenders + contest->thread_count && bout->windows_ns.count < MOST_WINDOWS;
         one++) {
        size_t wanted = min_size(one->window_count,
                                 (size_t)lround(windows_per_operation * (double)one->operations));
        for (size_t i = 0; i < wanted; i++)
            runs_add(&bout->windows_ns, one->window_ticks[i] / ticks_per_ns);
    }
}

/* With fewer operations for each thread, chance alone would make their shares unequal. */
enum { LEAST_FOR_FAIRNESS = 20 };

static bool has_enough(const struct bout *bout) {
    return bout->operations >= LEAST_FOR_FAIRNESS * (double)bout->cpus.count;
}

/* Returns the contest's operations. */
static double add_contest(struct bout *bout, const struct contest *contest) {
    size_t threads = contest->thread_count;
    AUTO_FREE double *done = allocate(threads, sizeof *done);
    double total = 0;
    for (size_t i = 0; i < threads; i++) {
        done[i] = (double)contest->contenders[i].operations;
        total += done[i];
        bout->by_thread[i] += done[i];
        bout->attempts += (double)contest->contenders[i].attempts;
    }
    bout->operations += total;
    if (total >= LEAST_FOR_FAIRNESS * (double)threads)
        runs_add(&bout->line_fairness, fairness_of(done, threads));
    return total;
}

static bool run_bout(struct contend_study *contend, struct session *session, struct bout *bout,
                     bool cores_are_warm, struct error *error) {
    const struct contend_request *request = &contend->request;
    double ticks_per_ns = session->engine.timer.ticks_per_ns;
    size_t threads = bout->cpus.count;
    size_t lines = max_size(LEAST_LINES, (size_t)(request->duration_s / LONGEST_BOUT_S));
    AUTO_FREE struct contender *contenders = allocate_apart(threads, sizeof *contenders);

    struct contest contest = {
        .cpus = bout->cpus.ids,
        .thread_count = threads,
        .home = request->home,
        .spacing_bytes = bout->spacing_bytes,
        .operation = bout->operation,
        .think_ticks = bout->spacing_bytes ? 0 : request->think_ns * ticks_per_ns,
        .duration_ticks = (1e6 + session->engine.rig->warm_up_ns) * ticks_per_ns,
        .contenders = contenders};
    if (!cores_are_warm &&
        !session->engine.rig->operations->run_contest(session->engine.rig, &contest, error))
        return false;
    contest.duration_ticks = request->duration_s * 1e9 * ticks_per_ns / (double)lines;
    double done = 0;
    double elapsed_ticks = 0;
    for (contest.line_set = 0;
         contest.line_set < (has_enough(bout) ? lines : MOST_EXTENSION * lines);
         contest.line_set++) {
        if (!run_contest(contend, session, &contest, error))
            return false;
        done += add_contest(bout, &contest);
        elapsed_ticks += span_ticks(&contest);
        keep_windows(bout, &contest, ticks_per_ns);
    }
    runs_add(&bout->ops_per_s, done / elapsed_ticks * ticks_per_ns * 1e9);
    return true;
}

static bool run_contend(struct study *study, struct session *session, double deadline_s,
                        struct error *error) {
    struct contend_study *contend = (struct contend_study *)study;
    struct cpu_list last = {0};
    /* In case time runs out, false sharing and the two ends of the sweep go in a first round. */
    for (int round = 0; round < 2; round++)
        for (struct bout *bout = contend->bouts; bout < contend->bouts + contend->bout_count;
             bout++) {
            bool goes_first = bout->spacing_bytes || bout->cpus.count == 1 ||
                              bout->cpus.count == contend->cpus.count;
            if (goes_first != (round == 0) ||
                session_elapsed_s(session) + contend->request.duration_s >= deadline_s)
                continue;
            if (!run_bout(contend, session, bout,
                          last.ids == bout->cpus.ids && last.count == bout->cpus.count, error))
                return false;
            last = bout->cpus;
            session_advance(session, "contend", study->expected_s / (double)contend->bout_count);
        }
    return true;
}

static void record_point(const struct bout *bout, json_t *record) {
    static const struct {
        const char *key;
        double fraction;
    } quantiles[] = {{"median_ns", 0.5}, {"p90_ns", 0.9}, {"p99_ns", 0.99}};
    put_text(record, "operation", operations[bout->operation].name);
    put_count(record, "threads", bout->cpus.count);
    record_runs(record, "ops", "per_s", &bout->ops_per_s);
    put_number(record, "fairness",
               has_enough(bout) ? fairness_of(bout->by_thread, bout->cpus.count) : NAN);
    /* Each line may favour other threads, which the shares of all lines together would hide. */
    put_number(record, "line_fairness",
               mean_of(bout->line_fairness.values, bout->line_fairness.count));
    put_number(record, "success_rate",
               bout->operation == OP_CAS || bout->operation == OP_TAS
                   ? bout->operations / bout->attempts
                   : NAN);
    for (size_t i = 0; i < COUNT_OF(quantiles); i++)
        put_number(
            record, quantiles[i].key,
            quantile_of(bout->windows_ns.values, bout->windows_ns.count, quantiles[i].fraction));
    double total = mean_of(bout->by_thread, bout->cpus.count) * (double)bout->cpus.count;
    json_t *shares = put_array(record, "shares");
    for (size_t i = 0; total > 0 && i < bout->cpus.count; i++)
        json_array_append_new(shares, number_value(bout->by_thread[i] / total));
}

/* The least spacing from which every wider one runs about as fast as the typical wide one. */
static size_t safe_spacing_bytes(const struct contend_study *contend) {
    const struct bout *bout = contend->bouts + contend->bout_count - 1;
    if (!bout->spacing_bytes || !bout->ops_per_s.count)
        return 0;
    double apart = fmin(runs_figure(&bout->ops_per_s), runs_figure(&bout[-1].ops_per_s));
    while (bout > contend->bouts && bout[-1].spacing_bytes &&
           runs_figure(&bout[-1].ops_per_s) >= 0.8 * apart)
        bout--;
    return bout->spacing_bytes;
}

static void record_contend(const struct study *study, struct session *session) {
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
    for (const struct bout *bout = contend->bouts; bout < contend->bouts + contend->bout_count;
         bout++) {
        json_t *record = append_object(bout->spacing_bytes ? sweep : points);
        if (!bout->ops_per_s.count && !is_dry_run(session))
            record_unmeasured(result, record);
        if (!bout->spacing_bytes) {
            record_point(bout, record);
            continue;
        }
        put_ids(record, "cpus", &bout->cpus);
        put_count(record, "spacing_bytes", bout->spacing_bytes);
        record_runs(record, "ops", "per_s", &bout->ops_per_s);
    }
    put_known_count(result, "safe_spacing_bytes", safe_spacing_bytes(contend));
}

static void free_contend(struct study *study) {
    struct contend_study *contend = (struct contend_study *)study;
    for (struct bout *bout = contend->bouts; bout < contend->bouts + contend->bout_count; bout++) {
        runs_free(&bout->ops_per_s);
        runs_free(&bout->windows_ns);
        runs_free(&bout->line_fairness);
        free(bout->by_thread);
    }
    cpu_list_free(&contend->cpus);
    free(contend->bouts);
    free(contend);
}

static void add_bout(struct contend_study *contend, enum operation operation, struct cpu_list cpus,
                     size_t spacing_bytes) {
    *APPEND(contend->bouts, contend->bout_count) =
        (struct bout){.operation = operation,
                      .cpus = cpus,
                      .spacing_bytes = spacing_bytes,
                      .by_thread = allocate(cpus.count, sizeof(double))};
    contend->study.expected_s += 1.1 * contend->request.duration_s + 2e-5 * (double)cpus.count;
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
            add_bout(contend, operation, (struct cpu_list){contend->cpus.ids, threads}, 0);
    contend->study.expected_s += session->warm_up_s;
    return true;
}

static bool plan_bouts(struct contend_study *contend, const struct session *session,
                       struct error *error) {
    const struct topology *topology = session->topology;
    const struct cpu_list *counts = contend->request.thread_counts;
    if (!contend->cpus.count)
        return FAIL(error, STATUS_UNSUPPORTED, "no CPU is usable");
    const struct cpu *first = topology_cpu(topology, contend->cpus.ids[0]);
    if (contend->request.home == ABSENT)
        contend->request.home = default_home(topology, first);
    if (!check_node(topology, contend->request.home, error))
        return false;
    for (size_t i = 0; counts && i < counts->count; i++)
        if (!add_thread_count(contend, session, (size_t)counts->ids[i], error))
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
        add_bout(contend, OP_FAI, (struct cpu_list){contend->apart, 2}, spacing_bytes);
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
    if (plan_bouts(contend, session, error))
        return &contend->study;
    free_contend(&contend->study);
    return NULL;
}

#include "counters/validate.h"

#include "base/memory.h"
#include "base/stop.h"
#include "counters/job.h"
#include "engine/team.h"
#include "machine/placement.h"
#include "stats/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BROADWELL_ON (BDW | SKYLAKE_ON | LNC)

static const struct check checks[] = {
    {"instructions", "PAPI_TOT_INS", "instructions", &known_instructions, 0.01, false, 0},
    {"branches", "PAPI_BR_INS", "branches", &known_branches, 0.01, false, 0},
    {"page-faults", "faults", "page-faults", &fresh_pages, 0.01, false, 0},
    {"watchpoint-hits", "watchpoint", NULL, &watched_stores, 0.01, false, 0},
    {"l2-data-writes", "PAPI_L2_DCW", "l2-data-writes", &l2_sized_write, 0.1, false, ~0U},
    {"l2-data-writes-on-reading", "PAPI_L2_DCW", "l2-data-writes", &l2_sized_read, 0.1, true, ~0U},
    {"l2-data-reads", "PAPI_L2_DCR", "l2-data-reads", &l2_sized_read, 0.1, false, BROADWELL_ON},
    {"l1-misses", "PAPI_L1_DCM", "l1-miss", &l1_overflow, 0.05, false, 0},
    {"l2-misses", "PAPI_L2_DCM", "l2-miss", &l2_overflow, 0.1, false, BROADWELL_ON},
};

bool judge_counts(const struct check *check, unsigned design, double expected, const double *counts,
                  size_t runs, json_t *record) {
    double mean = mean_of(counts, runs);
    double low = quantile_of(counts, runs, 0);
    bool is_off = check->is_ceiling ? mean > check->tolerance * expected
                                    : fabs(mean / expected - 1) > check->tolerance;
    bool has_low_run = !check->is_ceiling && low < expected / 10;
    put_number(record, "mean", mean);
    put_number(record, "low", low);
    put_number(record, "high", quantile_of(counts, runs, 1));
    put_number(record, "error", check->is_ceiling ? NAN : mean / expected - 1);
    bool is_dead = !check->is_ceiling && mean < expected / 1000;
    bool is_known = check->deviant_designs & design && !is_dead;
    put_text(record, "verdict",
             is_off        ? (is_known ? "known deviation" : "wrong")
             : has_low_run ? "suspicious"
                           : "pass");
    if (is_dead)
        put_text(record, "reason", "it counts nothing");
    else if (has_low_run)
        put_text(record, "reason", "a run counted under a tenth of what it should");
    else if (is_off && is_known)
        put_text(record, "reason",
                 "this event is known to miss the mark on healthy processors of this design");
    return is_off && !is_known;
}

struct validation {
    struct counting_job *job;
    struct workbench bench;
    bool chosen[COUNT_OF(checks)];
    size_t runs, wrong_count, skipped_count;
    json_t *records;
    struct error skip;
};

static struct reading count_run(const struct check *check, struct workbench *bench,
                                const struct counter *counter, bool is_control) {
    struct reading before = counter_read(counter);
    check->workload->run(bench, is_control);
    return reading_since(counter_read(counter), before);
}

static bool run_check(struct validation *validation, const struct check *check, json_t *record,
                      struct error *skip) {
    const struct processor *processor = &validation->job->processor;
    struct workbench *bench = &validation->bench;
    struct event_code code;
    struct label watchpoint = label_of("mem:%#" PRIxPTR "/8:w", (uintptr_t)&bench->watched_word);
    if (!event_resolve(processor, check->event ? check->event : watchpoint.text, &code, skip))
        return false;
    if (!check->event)
        code.name = label_of("write watchpoint");
    code.attr.exclude_kernel = true;
    record_code(record, &code);
    if (validation->job->dry_run)
        return true;
    if (code.counted_as.text[0] && !bench->memory)
        return FAIL(skip, STATUS_UNSUPPORTED, "the OS reports no cache sizes here");
    /* A ceiling follows the check of the same event that must count. */
    const json_t *before =
        json_array_get(validation->records, json_array_size(validation->records) - 2);
    if (check->is_ceiling && get_number(before, "mean") < get_number(before, "expected") / 10)
        return FAIL(skip, STATUS_UNSUPPORTED,
                    "the counter misses writes too, so a low count would prove nothing");
    AUTO(counter_close) struct counter counter = {0};
    if (!counter_open(processor, &code, THIS_THREAD, &counter, skip))
        return false;

    double expected = check->workload->expected(bench);
    put_number(record, "expected", check->is_ceiling ? check->tolerance * expected : expected);
    AUTO_FREE double *counts = allocate(validation->runs, sizeof *counts);
    count_run(check, bench, &counter, false);
    for (size_t run = 0; run < validation->runs; run++) {
        struct reading control = count_run(check, bench, &counter, true);
        struct reading work = count_run(check, bench, &counter, false);
        if (!keep_going(skip))
            return false;
        if (reading_share(work) < 0.99)
            return FAIL(skip, STATUS_UNSUPPORTED,
                        "it was not on a counter all the time: another program is using the PMU");
        counts[run] = work.value - control.value;
    }
    validation->wrong_count += judge_counts(check, processor->model ? processor->model->design : 0,
                                            expected, counts, validation->runs, record);
    return true;
}

static void run_checks(void *context, size_t rank) {
    (void)rank;
    struct validation *validation = context;
    for (size_t i = 0; i < COUNT_OF(checks) && !stop_signal(); i++) {
        if (!validation->chosen[i])
            continue;
        json_t *record = append_object(validation->records);
        put_text(record, "name", checks[i].name);
        put_flag(record, "is_ceiling", checks[i].is_ceiling);
        if (run_check(validation, &checks[i], record, &validation->skip))
            continue;
        put_text(record, "verdict", "skipped");
        put_text(record, "reason", validation->skip.message);
        validation->skipped_count++;
    }
}

static bool choose_checks(const char *names, bool *chosen, struct error *error) {
    AUTO_FREE char *copy = text_of("%s", names ? names : "all");
    for (char *rest = copy; rest;) {
        const char *name = strsep(&rest, ",");
        size_t found = 0;
        for (size_t i = 0; i < COUNT_OF(checks); i++)
            if (names_match(name, "all") || names_match(name, checks[i].other_name) ||
                names_match(name, checks[i].name) ||
                (checks[i].event && names_match(name, checks[i].event)))
                found += chosen[i] = true;
        if (!found)
            return parse_name(name, NAMES_IN(checks, COUNT_OF(checks), name), "check", &found,
                              error);
    }
    return true;
}

/* On one CPU, of the fastest kind, so that the caches stay the same ones. */
static bool run_pinned(struct validation *validation, struct error *error) {
    AUTO(topology_free) struct topology topology = {0};
    if (!topology_discover(&topology, error))
        return false;
    const struct cpu *cpu = leading_cpu(&topology);
    if (!cpu)
        return FAIL(error, STATUS_UNSUPPORTED, "no CPU is usable");
    struct workbench *bench = &validation->bench;
    *bench = (struct workbench){.line_bytes = topology.line_bytes,
                                .l1_bytes = cpu->cache_bytes[LEVEL_L1],
                                .l2_bytes = cpu->cache_bytes[LEVEL_L2]};
    port_open(NULL, &bench->port);
    AUTO_FREE uint64_t *memory = allocate_apart(8, bench->l2_bytes);
    if (bench->l1_bytes && bench->l2_bytes >= bench->l1_bytes && bench->line_bytes)
        bench->memory = memory;
    struct team *team = team_create(&topology, 5);
    bool done = team_run(team, &cpu->id, 1, run_checks, validation, error);
    team_destroy(team);
    return done;
}

bool validate_counters(struct counting_job *job, const char *names, size_t runs,
                       struct error *error) {
    AUTO_JSON json_t *result = job_new_result(job, "validate");
    struct validation validation = {
        .job = job, .runs = runs, .records = put_array(result, "checks")};
    put_count(result, "runs", runs);
    if (!choose_checks(names, validation.chosen, error))
        return false;
    if (job->dry_run)
        run_checks(&validation, 0);
    else if (!run_pinned(&validation, error))
        return false;
    /* A check that was asked for by name has to be had. */
    if (names && validation.skipped_count && !validation.wrong_count)
        return FAIL(error, STATUS_UNSUPPORTED, "%s", validation.skip.message);
    job_add_result(job, result);
    return true;
}

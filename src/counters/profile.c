#include "base/memory.h"
#include "counters/rings.h"

#include <stdlib.h>

static bool is_hardware(const struct event_code *code) {
    return needs_core_pmu(code) || code->pmu.text[0];
}

static bool check_can_sample(const struct event_code *code, uint64_t period, struct error *error) {
    enum { SHORTEST_TIMER_NS = 10000 };
    if (code->has_modifier && !code->attr.exclude_kernel)
        return FAIL(error, STATUS_BAD_INPUT, "profile samples user mode only, so leave out :k");
    if (happens_in_kernel(code))
        return FAIL(
            error, STATUS_BAD_INPUT,
            "%s happens only in the kernel, and profile samples user mode. stat can count it.",
            code->name.text);
    return !counts_nanoseconds(code) || !period || period >= SHORTEST_TIMER_NS ||
           FAIL(error, STATUS_BAD_INPUT, "the --period of a clock is in ns, and at least %d",
                SHORTEST_TIMER_NS);
}

static void ask_for_samples(struct event_code *code, const struct profile_request *request) {
    struct perf_event_attr *attr = &code->attr;
    uint64_t allowed_rate =
        strtoull(read_first_line("/proc/sys/kernel/perf_event_max_sample_rate").text, NULL, 10);
    /* With a fixed period, asking for it too would make a software event sample every occurrence.
     */
    attr->sample_type = SAMPLE_FIELDS | (request->period ? 0 : PERF_SAMPLE_PERIOD);
    attr->freq = !request->period;
    attr->sample_period =
        request->period ? request->period : min_size(4000, max_size(allowed_rate, 1));
    ask_for_tasks(attr);
    /* AMD's IBS cannot tell the modes apart, so the kernel's samples are dropped as they come. */
    attr->exclude_kernel = !text_starts_with(code->pmu.text, "ibs_");
    attr->precise_ip = is_hardware(code) ? 3 : 0;
}

bool sample_command(struct counting_job *job, const struct profile_request *request,
                    struct error *error) {
    struct event_code code;
    if (!event_resolve(&job->processor, request->event, &code, error) ||
        !check_can_sample(&code, request->period, error))
        return false;
    ask_for_samples(&code, request);
    AUTO_JSON json_t *result = job_new_result(job, "profile");
    AUTO(samples_free) struct samples samples = {.fixed_period = request->period};
    if (!job->dry_run) {
        AUTO(child_close) struct child child = {0};
        AUTO(rings_free) struct rings rings = {0};
        if (!child_fork(&child, job->words, job->word_count, error))
            return false;
        if (!rings_open(&rings, &job->processor, &code, child.pid, request->ring_pages, error))
            return FAIL(error, error->status, "%s%s", error->message,
                        needs_core_pmu(&code) ? "\nWith no counters, use a simulated cache: "
                                                "ccbench profile --simulate -- COMMAND"
                                              : "");
        if (!job_confine(job, &child, &code, result, error) || !child_release(&child, error))
            return false;
        rings_collect(&rings, &child, &samples, NULL);
        job_end(job, &child, result);
    }
    record_code(result, &code);
    put_flag(result, "simulated", false);
    put_flag(result, "may_skid",
             is_hardware(&code) && samples.exact_count < samples.sample_count / 10 * 9 + 1);
    put_known_count(result, "period", request->period);
    record_sampling(result, &samples, " Raise --period.");
    samples_record(&samples, request->top, result);
    job_add_result(job, result);
    return true;
}

#include "counters/sharing.h"

#include "base/memory.h"
#include "counters/rings.h"
#include "machine/placement.h"
#include "machine/region.h"

static void record_coverage(const struct sharing *sharing, size_t cpu_count, bool uses_watchpoints,
                            json_t *result) {
    enum { LEAST_SAMPLES = 200 };
    size_t busy_threads = 0;
    for (size_t i = 0; i < sharing->thread_numbers.count; i++)
        busy_threads += sharing->threads[i].samples > 0;
    bool was_refused = sharing->no_watchpoints.status && !sharing->probe_count;
    put_count(result, "line_bytes", sharing->line_bytes);
    put_count(result, "threads", busy_threads);
    put_number(result, "placed_share",
               (double)sharing->placed_count / (double)sharing->samples.sample_count);
    put_number(result, "undecoded_share",
               (double)sharing->undecoded_count / (double)sharing->samples.sample_count);
    put_flag(result, "watchpoints", uses_watchpoints && !was_refused);
    record_sampling(result, &sharing->samples, "");
    if (!uses_watchpoints || was_refused)
        result_warn(result, "no_watchpoints",
                    label_of("Only samples were used, so a thread that makes only plain stores to "
                             "a line may have been missed.%s%.120s",
                             was_refused ? " The kernel said: " : "",
                             was_refused ? sharing->no_watchpoints.message : "")
                        .text);
    if (sharing->samples.sample_count < LEAST_SAMPLES)
        result_warn(result, "too_short",
                    "The command ran its own code for under a tenth of a second, which is too "
                    "little to find anything.");
    if (cpu_count < 2)
        result_warn(result, "one_cpu",
                    "There is one CPU to use, so no two threads ran at the same time.");
    if (5 * sharing->undecoded_count > sharing->samples.sample_count)
        result_warn(result, "code_unknown",
                    "Much of the run was in code that is in no file, or has no unwinding tables, "
                    "and could not be looked at.");
}

bool find_sharing(struct counting_job *job, bool uses_watchpoints, struct error *error) {
    if (instruction_set.lack)
        return FAIL(error, STATUS_UNSUPPORTED, "sharing cannot run here: %s", instruction_set.lack);
    struct event_code code;
    AUTO(topology_free) struct topology topology = {0};
    if (!topology_discover(&topology, error) ||
        !event_resolve(&job->processor, "cpu-clock", &code, error))
        return false;
    ask_for_tasks(&code.attr);
    code.attr.sample_type = SHARING_FIELDS;
    code.attr.sample_period = SHARING_PERIOD_NS;
    code.attr.sample_regs_user = instruction_set.register_mask;
    code.attr.mmap_data = true;
    AUTO(sharing_close) struct sharing sharing;
    sharing_open(&sharing, topology.least_line_bytes ? topology.least_line_bytes : 64);
    sharing.processor = &job->processor;
    AUTO(child_close) struct child child = {0};
    AUTO(rings_free) struct rings rings = {0};
    if (!child_fork(&child, job->words, job->word_count, error) ||
        !rings_open(&rings, &job->processor, &code, child.pid,
                    max_size(128 * KIB / base_page_bytes(), 1), error) ||
        !child_release(&child, error))
        return false;
    sharing.start_s = monotonic_s();
    rings_collect(&rings, &child, &sharing.samples, uses_watchpoints ? probe_hot_line : NULL);
    AUTO_JSON json_t *result = job_new_result(job, "sharing");
    put_number(result, "elapsed_s", monotonic_s() - sharing.start_s);
    job_end(job, &child, result);
    AUTO(cpu_list_free) struct cpu_list cpus = usable_cpus(&topology, false);
    record_coverage(&sharing, cpus.count, uses_watchpoints, result);
    record_findings(&sharing, result);
    job_add_result(job, result);
    return true;
}

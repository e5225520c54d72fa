#include "counters/counter.h"

#include "base/memory.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool explain(const struct processor *processor, const struct event_code *code,
                    struct target target, int fault, struct error *error) {
    struct label what = label_of("cannot count %s", code->name.text);
    long paranoid = strtol(read_first_line("/proc/sys/kernel/perf_event_paranoid").text, NULL, 10);
    long needed = target.pid < 0 ? 0 : code->attr.exclude_kernel ? 2 : 1;
    /* A refusal can hide a missing PMU, so that is looked for first. */
    if (needs_core_pmu(code) && !core_pmus_of(processor).count)
        return FAIL(error, STATUS_UNSUPPORTED,
                    "%s: there is no PMU in this VM, or none that the kernel drives. Software "
                    "events such as task-clock still work.",
                    what.text);
    if ((fault == EACCES || fault == EPERM) && paranoid > needed && geteuid() != 0)
        return FAIL(error, STATUS_UNSUPPORTED,
                    "%s: perf_event_paranoid is %ld. Lower it with: sudo sysctl "
                    "kernel.perf_event_paranoid=%ld",
                    what.text, paranoid, needed);
    static const struct {
        int fault;
        const char *cause;
    } causes[] = {
        {EACCES, "the kernel refuses. A container needs --cap-add PERFMON."},
        {EPERM, "the kernel refuses. A container needs --cap-add PERFMON."},
        {ENOSYS, "this kernel, or its sandbox, has no perf_event_open."},
        {ENOENT, "this processor has no such event."},
        {ENOSPC, "no watchpoint register is left."},
        {EMFILE, "too many files are open. Raise ulimit -n."},
        {EBUSY, "another program has the PMU to itself."},
        {EOPNOTSUPP, "its PMU cannot do that; it may not be able to sample."},
        {EINVAL, "its PMU rejects this encoding, modifier or address."},
    };
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (causes[i].fault == fault)
            return FAIL(error, STATUS_UNSUPPORTED, "%s: %s", what.text, causes[i].cause);
    return FAIL(error, STATUS_UNSUPPORTED, "%s: %s", what.text, strerror(fault));
}

static int try_open(struct perf_event_attr *attr, struct target target) {
    return (int)syscall(SYS_perf_event_open, attr, target.pid, target.cpu, target.group,
                        PERF_FLAG_FD_CLOEXEC);
}

static bool may_leave_out_kernel(const struct event_code *code) {
    return !happens_in_kernel(code) && !code->has_modifier && !code->attr.exclude_kernel &&
           (!code->pmu.text[0] || text_starts_with(code->pmu.text, "cpu") ||
            text_starts_with(code->pmu.text, "armv"));
}

static bool open_one(const struct processor *processor, struct event_code *code,
                     struct perf_event_attr attr, struct target target, struct counter *counter,
                     struct error *error) {
    attr.read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.disabled = target.pid > 0;
    attr.inherit = attr.enable_on_exec = target.pid > 0 && !target.is_running;
    attr.exclude_kernel = code->attr.exclude_kernel;
    int descriptor = try_open(&attr, target);
    if (descriptor < 0 && errno == EACCES && target.pid >= 0 && may_leave_out_kernel(code)) {
        attr.exclude_kernel = code->attr.exclude_kernel = true;
        descriptor = try_open(&attr, target);
        if (descriptor >= 0 && !counts_nanoseconds(code))
            label_add(&code->name, "", ":u");
    }
    /* Events times CPUs soon passes the usual soft limit. A child has been forked by now, and keeps
     * its own. */
    struct rlimit files;
    if (descriptor < 0 && errno == EMFILE && getrlimit(RLIMIT_NOFILE, &files) == 0 &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) == 0)
        descriptor = try_open(&attr, target);
    if (descriptor < 0)
        return explain(processor, code, target, errno, error);
    *APPEND(counter->descriptors, counter->descriptor_count) = descriptor;
    return true;
}

static bool has_cpu(struct label list_text, int cpu) {
    AUTO(cpu_list_free) struct cpu_list cpus = {0};
    struct error unused;
    return cpu < 0 || (cpu_list_parse(list_text.text, &cpus, &unused) && cpu_list_has(&cpus, cpu));
}

static bool open_on_each_kind(const struct processor *processor, struct event_code *code,
                              const struct core_pmus *pmus, struct target target,
                              struct counter *counter, struct error *error) {
    bool is_native = code->attr.type == PERF_TYPE_RAW;
    counter->shares_time = true;
    for (size_t i = 0; i < (is_native ? 1 : pmus->count); i++) {
        struct perf_event_attr attr = code->attr;
        if (is_native)
            attr.type = pmus->types[i];
        else
            attr.config |= (uint64_t)pmus->types[i] << 32;
        if (has_cpu(pmu_file(processor, pmus->names[i].text, "cpus"), target.cpu) &&
            !open_one(processor, code, attr, target, counter, error))
            return false;
    }
    return true;
}

/* Arm opens an event that the core lacks, and reads zero. Of the common ones, it lists those it
 * has. */
static bool arm_lacks(const struct processor *processor, const struct core_pmus *pmus,
                      const struct event_code *code) {
    enum { COMMON_EVENTS = 0x40 };
    return pmus->count && text_starts_with(pmus->names[0].text, "armv") &&
           code->attr.type == PERF_TYPE_RAW && !code->is_raw_number &&
           code->attr.config < COMMON_EVENTS &&
           !sysfs_lists_event(processor, pmus->names[0].text, code->attr.config);
}

bool counts_whole_machine(const struct processor *processor, const struct event_code *code) {
    return code->pmu.text[0] && pmu_file(processor, code->pmu.text, "cpumask").text[0];
}

static bool open_everywhere(const struct processor *processor, struct event_code *code,
                            struct target target, struct counter *counter, struct error *error) {
    struct core_pmus pmus = needs_core_pmu(code) ? core_pmus_of(processor) : (struct core_pmus){0};
    if (arm_lacks(processor, &pmus, code))
        return explain(processor, code, target, ENOENT, error);
    struct label own_cpus =
        code->pmu.text[0] ? cpus_that_count(processor, code) : label_of("%s", "");
    if (own_cpus.text[0] && !has_cpu(own_cpus, target.cpu))
        return true;
    if (pmus.count > 1)
        return open_on_each_kind(processor, code, &pmus, target, counter, error);
    /* An uncore PMU counts for the whole machine, once through each CPU that it lists. */
    AUTO(cpu_list_free) struct cpu_list delegates = {0};
    struct error no_list;
    if (!code->pmu.text[0] || target.cpu >= 0 ||
        !cpu_list_parse(pmu_file(processor, code->pmu.text, "cpumask").text, &delegates, &no_list))
        return open_one(processor, code, code->attr, target, counter, error);
    for (size_t i = 0; i < delegates.count; i++)
        if (!open_one(processor, code, code->attr, (struct target){-1, delegates.ids[i], -1, false},
                      counter, error))
            return false;
    return true;
}

bool counter_open(const struct processor *processor, struct event_code *code, struct target target,
                  struct counter *counter, struct error *error) {
    *counter = (struct counter){0};
    bool is_open = open_everywhere(processor, code, target, counter, error);
    struct event_code added = *code;
    added.attr.config = code->added_config;
    /* In one group, the two run at the same times. */
    if (is_open && code->added_config && counter->descriptor_count && target.group < 0)
        target.group = counter->descriptors[0];
    if (is_open &&
        (!code->added_config || open_everywhere(processor, &added, target, counter, error)))
        return true;
    counter_close(counter);
    return false;
}

struct label cpus_that_count(const struct processor *processor, const struct event_code *code) {
    bool is_native = needs_core_pmu(code) && code->attr.type == PERF_TYPE_RAW;
    struct core_pmus pmus =
        is_native || code->pmu.text[0] ? core_pmus_of(processor) : (struct core_pmus){0};
    return pmus.count > 1
               ? pmu_file(processor, is_native ? pmus.names[0].text : code->pmu.text, "cpus")
               : label_of("%s", "");
}

void counter_close(struct counter *counter) {
    for (size_t i = 0; i < counter->descriptor_count; i++)
        close(counter->descriptors[i]);
    free(counter->descriptors);
    *counter = (struct counter){0};
}

struct reading counter_read(const struct counter *counter) {
    struct reading total = {0};
    for (size_t i = 0; i < counter->descriptor_count; i++) {
        uint64_t words[4] = {0};
        if (read(counter->descriptors[i], words, sizeof words) < 0)
            continue;
        total.value += (double)words[0];
        total.enabled_ns = counter->shares_time ? fmax(total.enabled_ns, (double)words[1])
                                                : total.enabled_ns + (double)words[1];
        total.running_ns += (double)words[2];
    }
    return total;
}

struct reading reading_since(struct reading now, struct reading before) {
    return (struct reading){now.value - before.value, now.enabled_ns - before.enabled_ns,
                            now.running_ns - before.running_ns};
}

double reading_share(struct reading reading) {
    return reading.enabled_ns > 0 ? fmin(reading.running_ns / reading.enabled_ns, 1) : 0;
}

double reading_estimate(struct reading reading) {
    return reading_share(reading) > 0 ? reading.value / reading_share(reading) : NAN;
}

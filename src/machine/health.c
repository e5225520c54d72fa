#include "machine/health.h"

#include "base/memory.h"
#include "machine/limits.h"

#include <glob.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CPU_DIR "/sys/devices/system/cpu"

const char *const health_names[HEALTH_COUNT] = {"ok", "note", "warning", "unknown"};

static struct label setting(const struct patient *patient, const char *path) {
    return read_first_line("%s%s", patient->root, path);
}

static glob_t matching(const struct patient *patient, const char *pattern) {
    glob_t found = {0};
    AUTO_FREE char *rooted = text_of("%s%s", patient->root, pattern);
    glob(rooted, 0, NULL, &found);
    return found;
}

static double number_in(const char *folder, const char *file) {
    struct label line = read_first_line("%s/%s", folder, file);
    return line.text[0] ? strtod(line.text, NULL) : NAN;
}

static struct finding hidden(void) {
    return (struct finding){HEALTH_UNKNOWN, label_of("not shown by this kernel"), NULL};
}

static struct finding judged(bool is_ok, enum health otherwise, struct label value,
                             const char *fix) {
    return (struct finding){is_ok ? HEALTH_OK : otherwise, value, fix};
}

static struct finding examine_governor(const struct patient *patient) {
    AUTO(globfree) glob_t found = matching(patient, CPU_DIR "/cpu[0-9]*/cpufreq/scaling_governor");
    size_t others = 0;
    struct label other = {""};
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct label governor = read_first_line("%s", found.gl_pathv[i]);
        if (governor.text[0] && !text_equal(governor.text, "performance") && !others++)
            other = governor;
    }
    if (!found.gl_pathc)
        return hidden();
    return judged(!others, HEALTH_WARNING,
                  others ? label_of("%s on %zu of %zu CPUs", other.text, others, found.gl_pathc)
                         : label_of("performance"),
                  "sudo cpupower frequency-set -g performance");
}

static struct finding examine_turbo(const struct patient *patient) {
    static const struct {
        const char *path, *off, *fix;
    } switches[] = {
        {CPU_DIR "/intel_pstate/no_turbo", "1",
         "echo 1 | sudo tee " CPU_DIR "/intel_pstate/no_turbo"},
        {CPU_DIR "/cpufreq/boost", "0", "echo 0 | sudo tee " CPU_DIR "/cpufreq/boost"},
    };
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        struct label value = setting(patient, switches[i].path);
        bool is_off = text_equal(value.text, switches[i].off);
        if (value.text[0])
            return judged(is_off, HEALTH_NOTE, label_of(is_off ? "off" : "on"), switches[i].fix);
    }
    return hidden();
}

static struct finding examine_smt(const struct patient *patient) {
    size_t cores = topology_count(patient->topology, offsetof(struct cpu, core));
    size_t cpus = patient->topology->cpu_count;
    return judged(cpus == cores, HEALTH_NOTE,
                  label_of("%zu CPU%s on %zu core%s", cpus, plural(cpus), cores, plural(cores)),
                  "echo off | sudo tee " CPU_DIR "/smt/control");
}

static struct finding examine_load(const struct patient *patient) {
    struct label line = setting(patient, "/proc/loadavg");
    char *rest = line.text;
    double numbers[4];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = strtod(rest, &rest);
    if (!line.text[0])
        return hidden();
    /* One runnable task is this one, and a passing one means nothing unless the average agrees. */
    double others = fmax(numbers[3] - 1, 0);
    return judged(others == 0 || numbers[0] < 0.5, HEALTH_WARNING,
                  label_of("%.2f over a minute; %.0f other task%s running", numbers[0], others,
                           others == 1 ? "" : "s"),
                  "find it with 'top', and stop it; under Slurm, use --exclusive");
}

static struct finding examine_hypervisor(const struct patient *patient) {
    return judged(!patient->hypervisor[0], HEALTH_WARNING,
                  label_of("%s", patient->hypervisor[0] ? patient->hypervisor : "none found"),
                  "use bare metal, or pin each vCPU on the host: virsh vcpupin GUEST VCPU CPU");
}

static struct finding examine_timer(const struct patient *patient) {
    if (isnan(patient->timer_step_ns))
        return (struct finding){HEALTH_UNKNOWN, label_of("not measured"), NULL};
    return judged(patient->timer_step_ns < 2, HEALTH_NOTE,
                  label_of("%s ns", label_of_number(patient->timer_step_ns).text), NULL);
}

static struct finding examine_numa_balancing(const struct patient *patient) {
    struct label value = setting(patient, "/proc/sys/kernel/numa_balancing");
    bool is_off = !value.text[0] || text_equal(value.text, "0");
    return judged(is_off || patient->topology->node_count == 1, HEALTH_NOTE,
                  label_of(is_off ? "off" : "on"), "sudo sysctl kernel.numa_balancing=0");
}

static struct finding examine_huge_pages(const struct patient *patient) {
    struct label choices = setting(patient, "/sys/kernel/mm/transparent_hugepage/enabled");
    const char *chosen = strchr(choices.text, '[');
    struct label value = chosen ? label_of("%.*s", (int)strcspn(chosen + 1, "]"), chosen + 1)
                                : label_of("not in this kernel");
    return judged(chosen && !text_equal(value.text, "never"), HEALTH_WARNING, value,
                  chosen ? "echo madvise | sudo tee /sys/kernel/mm/transparent_hugepage/enabled"
                         : NULL);
}

static struct finding examine_idle_states(const struct patient *patient) {
    AUTO(globfree)
    glob_t found = matching(
        patient,
        label_of(CPU_DIR "/cpu%d/cpuidle/state[0-9]*", patient->topology->cpus[0].id).text);
    double deepest_us = 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (number_in(found.gl_pathv[i], "disable") != 1)
            deepest_us = fmax(deepest_us, number_in(found.gl_pathv[i], "latency"));
    if (!found.gl_pathc)
        return hidden();
    return judged(deepest_us < 10, HEALTH_NOTE,
                  label_of("the deepest takes %.0f us to leave", deepest_us),
                  "sudo cpupower idle-set -D 10");
}

/* Compute and I/O dies have limits of their own. Where they are listed, a package's folder only
 * sums them up. */
static struct finding examine_uncore(const struct patient *patient) {
    static const char *const patterns[] = {CPU_DIR "/intel_uncore_frequency/uncore*",
                                           CPU_DIR "/intel_uncore_frequency/package*"};
    static const char *const fixes[] = {
        "for d in " CPU_DIR
        "/intel_uncore_frequency/uncore*/; do sudo cp $d/max_freq_khz $d/min_freq_khz; done",
        "for d in " CPU_DIR
        "/intel_uncore_frequency/package*/; do sudo cp $d/max_freq_khz $d/min_freq_khz; done"};
    for (size_t kind = 0; kind < COUNT_OF(patterns); kind++) {
        AUTO(globfree) glob_t found = matching(patient, patterns[kind]);
        double low_khz = NAN;
        double high_khz = NAN;
        bool all_fixed = true;
        for (size_t i = 0; i < found.gl_pathc; i++) {
            double least_khz = number_in(found.gl_pathv[i], "min_freq_khz");
            double most_khz = number_in(found.gl_pathv[i], "max_freq_khz");
            all_fixed &= !(least_khz < most_khz);
            low_khz = fmin(low_khz, least_khz);
            high_khz = fmax(high_khz, most_khz);
        }
        if (!isnan(low_khz + high_khz))
            return judged(all_fixed, HEALTH_WARNING,
                          label_of("%.1f to %.1f GHz%s", low_khz / 1e6, high_khz / 1e6,
                                   all_fixed ? ", fixed on each die" : ""),
                          fixes[kind]);
    }
    return hidden();
}

static struct finding examine_quota(const struct patient *patient) {
    double quota_cpus = limit_of_cpus(patient->root);
    size_t usable = 0;
    for (size_t i = 0; i < patient->topology->cpu_count; i++)
        usable += patient->topology->cpus[i].in_affinity;
    return judged(
        quota_cpus >= (double)usable, HEALTH_WARNING,
        isinf(quota_cpus) ? label_of("none")
                          : label_of("the time of %g of %zu CPUs", quota_cpus, usable),
        "limit the container by --cpuset-cpus, not by --cpus; under systemd, leave CPUQuota unset");
}

static struct finding examine_nodes(const struct patient *patient) {
    size_t with_cpus = topology_count(patient->topology, offsetof(struct cpu, node));
    size_t packages = topology_count(patient->topology, offsetof(struct cpu, package));
    struct label value =
        label_of("%zu with CPUs on %zu socket%s", with_cpus, packages, plural(packages));
    if (patient->topology->node_count > with_cpus)
        label_add(&value, ", ", "and %zu of memory alone",
                  patient->topology->node_count - with_cpus);
    return judged(with_cpus == packages, with_cpus < packages ? HEALTH_WARNING : HEALTH_NOTE, value,
                  "it is set in the firmware: NPS on AMD, SNC on Intel, or node interleaving");
}

static struct finding examine_node_memory(const struct patient *patient) {
    const struct topology *topology = patient->topology;
    double least_bytes = INFINITY;
    double most_bytes = 0;
    for (size_t i = 0; i < topology->cpu_count; i++) {
        const struct node *node = topology_node(topology, topology->cpus[i].node);
        least_bytes = fmin(least_bytes, node ? (double)node->bytes : 0);
        most_bytes = fmax(most_bytes, node ? (double)node->bytes : 0);
    }
    /* The kernel and the firmware take a few per cent from some nodes. */
    bool is_even = least_bytes >= 0.93 * most_bytes;
    struct label value = label_of_bytes(least_bytes);
    if (most_bytes > 1.01 * least_bytes)
        label_add(&value, " to ", "%s", label_of_bytes(most_bytes).text);
    return judged(is_even, HEALTH_WARNING, value,
                  "look for an empty or failed DIMM slot: sudo dmidecode -t memory");
}

static struct finding examine_counters(const struct patient *patient) {
    AUTO(globfree) glob_t by_name = matching(patient, "/sys/bus/event_source/devices/cpu");
    AUTO(globfree) glob_t by_cpus = matching(patient, "/sys/bus/event_source/devices/*/cpus");
    struct label paranoid = setting(patient, "/proc/sys/kernel/perf_event_paranoid");
    if (!by_name.gl_pathc && !by_cpus.gl_pathc)
        return (struct finding){HEALTH_NOTE, label_of("no PMU"),
                                "use bare metal, or give the guest one: qemu -cpu host,pmu=on"};
    return judged(strtol(paranoid.text, NULL, 10) <= 2 || (geteuid() == 0 && !patient->root[0]),
                  HEALTH_NOTE, label_of("a PMU; perf_event_paranoid is %s", paranoid.text),
                  "sudo sysctl kernel.perf_event_paranoid=2 (0 for 'ccbench l3')");
}

const struct health_check health_checks[] = {
    {"governor", examine_governor,
     "A core that has been idle starts slow, so each warm-up takes longer and the clock may move."},
    {"turbo", examine_turbo,
     "The clock, and so every latency in ns, depends on heat and on how many cores are busy."},
    {"SMT", examine_smt,
     "A task on a core's other thread takes part of its caches and slows its local operations."},
    {"load", examine_load,
     "Other tasks take CPUs, caches and memory bandwidth; disturbed samples have to be retaken."},
    {"hypervisor", examine_hypervisor,
     "The topology may be invented, and the host may move vCPUs, changing latency severalfold."},
    {"timer step", examine_timer,
     "With a coarse step, a sample is the mean of several operations, which hides the tails."},
    {"NUMA balancing", examine_numa_balancing,
     "ccbench's bound pages stay put, but the scanning interrupts it, and moves other programs' "
     "pages."},
    {"huge pages", examine_huge_pages,
     "Without transparent huge pages, the memory curve includes TLB misses."},
    {"idle states", examine_idle_states,
     "A socket whose cores sleep deeply answers snoops and memory requests slowly."},
    {"uncore frequency", examine_uncore,
     "The L3 and the mesh have a clock of their own, which scales every remote latency."},
    {"nodes", examine_nodes,
     "Nodes per socket decide where a line is homed. A node that spans sockets mixes near and far "
     "memory."},
    {"memory per node", examine_node_memory,
     "A node with fewer DIMMs has less bandwidth, and a node with none uses another's memory."},
    {"counters", examine_counters,
     "stat, profile, l3 and --verify need hardware counters. Latencies do not."},
    {"CPU quota", examine_quota,
     "With more threads than the quota, all are stopped for part of the time. Figures are retaken, "
     "and some may be withheld."},
};
const size_t health_check_count = COUNT_OF(health_checks);

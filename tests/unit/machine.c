#include "machine/health.h"
#include "machine/limits.h"
#include "machine/pairs.h"
#include "machine/placement.h"
#include "unit/suites.h"

static struct topology topology_of(const char *shape) {
    struct topology topology;
    struct error error;
    ASSERT_DONE(topology_from_synthetic(shape, &topology, &error), error);
    return topology;
}

START_TEST(distances_follow_the_topology) {
    static const struct {
        const char *shape;
        int other;
        enum reach reach;
    } cases[] = {
        {SERVER, 0, REACH_SAME_CPU},
        {SERVER, 1, REACH_SAME_CORE},
        {SERVER, 5, REACH_SAME_L3},
        {SERVER, 6, REACH_OTHER_L3},
        {SERVER, 12, REACH_OTHER_PACKAGE},
        {"pack:1 l3:1 group:2 numa:1 core:2 pu:1", 2, REACH_OTHER_NODE},
        {"numa:1 pack:2 l3:1 core:2 pu:1", 2, REACH_OTHER_PACKAGE},
        {"pack:1 l2:2 core:2 pu:1", 1, REACH_SHARED_L2},
        {"pack:1 l2:2 core:2 pu:1", 2, REACH_SAME_NODE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(topology_free) struct topology topology = topology_of(cases[i].shape);
        ck_assert_int_eq(distance_between(&topology, topology_cpu(&topology, 0),
                                          topology_cpu(&topology, cases[i].other))
                             .reach,
                         cases[i].reach);
    }
}
END_TEST

START_TEST(choices_stay_in_the_affinity_mask) {
    AUTO(topology_free) struct topology topology = topology_of(SERVER);
    for (int id = 0; id < 24; id++)
        topology.cpu_by_id[id]->in_affinity = id % 6 == 3;
    topology.cpu_by_id[0]->in_cpuset = false;
    AUTO(distance_classes_free)
    struct distance_classes classes = distances_between_cpus(&topology, 3);
    ck_assert_uint_eq(classes.count, 3);
    for (const struct distance_class *class = classes.items; class < classes.items + classes.count;
         class ++)
        for (size_t i = 0; i < class->pair_count; i++)
            ck_assert(class->pairs[i].holder % 6 == 3 && class->pairs[i].requester % 6 == 3);
    struct error error;
    ck_assert(check_cpu(&topology, 1, &error) && !check_cpu(&topology, 0, &error));
    ASSERT_HAS(error.message, "outside this process's cpuset. The usable CPUs are 1-23.");
}
END_TEST

START_TEST(an_inherited_policy_moves_the_home) {
    AUTO(topology_free) struct topology topology = topology_of(SERVER);
    ck_assert_int_eq(default_home(&topology, topology_cpu(&topology, 12)), 1);
    topology.nodes[1].in_policy = false;
    ck_assert_int_eq(default_home(&topology, topology_cpu(&topology, 12)), 0);
}
END_TEST

START_TEST(threads_are_added_compactly_or_spread) {
    AUTO(topology_free) struct topology topology = topology_of(SERVER);
    static const char *const starts[SPACING_COUNT] = {"0-22:2,1-23:2",
                                                      "0,12,6,18,2,14,8,20,4,16,10,22,1,"};
    AUTO(cpu_list_free) struct cpu_list order = cpus_in_spacing_order(&topology, (enum spacing)_i);
    AUTO_FREE char *text = cpu_list_text(&order);
    ck_assert_msg(text_starts_with(text, starts[_i]), "%s", text);
}
END_TEST

START_TEST(the_doctor_reads_each_setting) {
    AUTO(scratch_remove) struct label root = scratch_folder();
    static const char *const files[][2] = {
        {"/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "performance"},
        {"/sys/devices/system/cpu/cpu1/cpufreq/scaling_governor", "powersave"},
        {"/sys/devices/system/cpu/intel_pstate/no_turbo", "0"},
        {"/proc/loadavg", "7.10 3.00 1.00 9/800 123"},
        {"/proc/sys/kernel/numa_balancing", "1"},
        {"/sys/kernel/mm/transparent_hugepage/enabled", "always madvise [never]"},
        {"/sys/devices/system/cpu/cpu0/cpuidle/state3/latency", "170"},
        {"/sys/devices/system/cpu/intel_uncore_frequency/package_00_die_00/min_freq_khz", "800000"},
        {"/sys/devices/system/cpu/intel_uncore_frequency/package_00_die_00/max_freq_khz",
         "2500000"},
        {"/sys/bus/event_source/devices/cpu/type", "4"},
        {"/proc/sys/kernel/perf_event_paranoid", "4"},
        {"/proc/self/cgroup", "0::/"},
        {"/sys/fs/cgroup/cpu.max", "150000 100000"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        scratch_write(&root, files[i][0], files[i][1]);
    AUTO(topology_free) struct topology topology = topology_of(SERVER);
    topology.nodes[1].bytes /= 2;
    static const char *const found[] = {"powersave on 1 of 2",
                                        "on",
                                        "24 CPUs on 12",
                                        "8 other",
                                        "KVM",
                                        "41.7 ns",
                                        "on",
                                        "never",
                                        "170 us",
                                        "0.8 to 2.5 GHz",
                                        "2 with CPUs",
                                        " to ",
                                        "paranoid is 4",
                                        "1.5 of 24 CPUs"};
    ck_assert_uint_eq(health_check_count, COUNT_OF(found));
    for (size_t i = 0; i < health_check_count; i++) {
        struct finding finding =
            health_checks[i].examine(&(struct patient){root.text, &topology, "KVM", 41.7});
        ASSERT_HAS(finding.value.text, found[i]);
        ck_assert_int_eq(finding.health == HEALTH_OK, text_equal(health_checks[i].name, "nodes"));
    }
}
END_TEST

START_TEST(the_uncore_may_be_fixed_at_a_clock_for_each_die) {
    AUTO(scratch_remove) struct label root = scratch_folder();
    static const char *const dies[][3] = {{"package_00_die_00", "2200000", "2500000"},
                                          {"uncore00", "2200000", "2200000"},
                                          {"uncore03", "2500000", "2500000"}};
    for (size_t i = 0; i < 2 * COUNT_OF(dies); i++)
        scratch_write(&root,
                      label_of("/sys/devices/system/cpu/intel_uncore_frequency/%s/%s_freq_khz",
                               dies[i / 2][0], i % 2 ? "max" : "min")
                          .text,
                      dies[i / 2][1 + i % 2]);
    const struct health_check *check = health_checks;
    while (!text_equal(check->name, "uncore frequency"))
        check++;
    ck_assert_int_eq(check->examine(&(struct patient){.root = root.text}).health, HEALTH_OK);
}
END_TEST

START_TEST(the_tightest_control_group_counts_at_any_depth) {
    static const char *const files[][5][2] = {
        {{"/proc/self/cgroup", "0::/a/b"},
         {"/sys/fs/cgroup/a/memory.max", "4096"},
         {"/sys/fs/cgroup/a/b/memory.max", "max"},
         {"/sys/fs/cgroup/a/cpu.max", "50000 200000"},
         {"/sys/fs/cgroup/a/b/cpu.max", "max 100000"}},
        {{"/proc/self/cgroup", "5:cpuset:/c\n4:memory:/a/b\n3:cpu,cpuacct:/d/e\n0::/"},
         {"/sys/fs/cgroup/memory/a/memory.limit_in_bytes", "4096"},
         {"/sys/fs/cgroup/memory/a/b/memory.limit_in_bytes", "9223372036854771712"},
         {"/sys/fs/cgroup/cpu/d/cpu.cfs_quota_us", "25000"},
         {"/sys/fs/cgroup/cpu/d/cpu.cfs_period_us", "100000"}}};
    AUTO(scratch_remove) struct label root = scratch_folder();
    ck_assert(isinf(limit_of_cpus(root.text)) && isinf(limit_of_memory_bytes(root.text)));
    for (size_t i = 0; i < COUNT_OF(files[0]); i++)
        scratch_write(&root, files[_i][i][0], files[_i][i][1]);
    ck_assert_double_eq(limit_of_memory_bytes(root.text), 4096);
    ck_assert_double_eq(identity_read(root.text, 0).quota_cpus, 0.25);
}
END_TEST

START_TEST(a_power_partition_is_a_guest_and_a_governor_has_a_period) {
    AUTO(scratch_remove) struct label root = scratch_folder();
    scratch_write(&root, "/proc/cpuinfo", "platform\t: PowerNV");
    ck_assert(!identity_read(root.text, 0).hypervisor.text[0]);
    scratch_write(&root, "/proc/cpuinfo", "platform\t: pSeries\nmachine\t\t: CHRP IBM,9080-HEX");
    scratch_write(&root, "/sys/devices/system/cpu/cpu3/cpufreq/scaling_governor", "conservative");
    scratch_write(&root, "/sys/devices/system/cpu/cpufreq/conservative/sampling_rate", "80000");
    struct identity identity = identity_read(root.text, 3);
    ck_assert(text_equal(identity.hypervisor.text, "PowerVM") &&
              identity.governor_period_ns == 80e6);
}
END_TEST

void add_machine_tests(TCase *tests) {
    tcase_add_test(tests, the_uncore_may_be_fixed_at_a_clock_for_each_die);
    tcase_add_loop_test(tests, the_tightest_control_group_counts_at_any_depth, 0, 2);
    tcase_add_test(tests, a_power_partition_is_a_guest_and_a_governor_has_a_period);
    tcase_add_test(tests, distances_follow_the_topology);
    tcase_add_test(tests, choices_stay_in_the_affinity_mask);
    tcase_add_test(tests, an_inherited_policy_moves_the_home);
    tcase_add_loop_test(tests, threads_are_added_compactly_or_spread, 0, SPACING_COUNT);
    tcase_add_test(tests, the_doctor_reads_each_setting);
}

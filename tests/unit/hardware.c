/* Real threads, pinning and memory. These assert what happened, never how long it took. */

#include "engine/block.h"
#include "engine/team.h"
#include "machine/placement.h"
#include "machine/region.h"
#include "unit/suites.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <numaif.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct real {
    struct topology topology;
    struct cpu_list cpus; /* one or two */
    struct engine engine;
    struct error error;
};

static void real_open(struct real *real) {
    struct port port;
    port_open(NULL, &port);
    ASSERT_DONE(topology_discover(&real->topology, &real->error), real->error);
    real->cpus = usable_cpus(&real->topology, false);
    real->cpus.count = min_size(real->cpus.count, 2);
    ASSERT_DONE(engine_open(&real->engine,
                            hardware_rig_open(&real->topology, &port,
                                              (struct cpu_policy){.quota_cpus = INFINITY}),
                            1, &real->error),
                real->error);
}

static void real_close(struct real *real) {
    engine_close(&real->engine);
    cpu_list_free(&real->cpus);
    topology_free(&real->topology);
}

/* Makes this process's own calls of one kind fail, as a container's filter does. */
static void forbid(unsigned call, unsigned fault) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | fault),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    ck_assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                    &(struct sock_fprog){COUNT_OF(steps), steps}) == 0);
}

static void note_cpu(void *context, size_t rank) {
    ((int *)context)[rank] = sched_getcpu();
}

START_TEST(threads_run_where_they_are_told) {
    setenv("HWLOC_SYNTHETIC", "pack:4 core:8 pu:2", 1);
    AUTO(real_close) struct real real = {0};
    real_open(&real);
    struct team *team = team_create(&real.topology, 5);
    int found[2] = {ABSENT, ABSENT};
    for (size_t first = 0; first < real.cpus.count; first++) {
        ASSERT_DONE(team_run(team, real.cpus.ids + first, real.cpus.count - first, note_cpu, found,
                             &real.error),
                    real.error);
        ck_assert_mem_eq(found, real.cpus.ids + first, (real.cpus.count - first) * sizeof(int));
    }
    team_destroy(team);
}
END_TEST

START_TEST(a_pin_that_does_nothing_is_caught) {
    AUTO(real_close) struct real real = {0};
    real_open(&real);
    forbid(SYS_sched_setaffinity, 0);
    struct team *team = team_create(&real.topology, 5);
    ck_assert(!team_run(team, real.cpus.ids, 1, note_cpu, (int[1]){0}, &real.error));
    ASSERT_HAS(real.error.message, "cannot pin");
    team_destroy(team);
}
END_TEST

static void stray(void *context, size_t rank) {
    cpu_set_t other;
    CPU_ZERO(&other);
    CPU_SET((size_t)((int *)context)[0], &other);
    if (rank)
        sched_setaffinity(0, sizeof other, &other);
}

static void dawdle(void *context, size_t rank) {
    (void)context;
    (void)rank;
    if (gettid() != getpid())
        sleep(1);
}

START_TEST(a_lost_thread_ends_in_an_error) {
    static const char *const messages[] = {"was moved off CPU", "got no time",
                                           "cannot start a thread"};
    AUTO(real_close) struct real real = {0};
    real_open(&real);
    struct team *team = team_create(&real.topology, _i == 1 ? 0.02 : 60);
    if (_i == 2)
        forbid(SYS_clone3, EAGAIN);
    if (_i == 2)
        forbid(SYS_clone, EAGAIN);
    ck_assert(!team_run(team, real.cpus.ids, 2, _i ? dawdle : stray, real.cpus.ids, &real.error));
    ASSERT_HAS(real.error.message, messages[_i]);
    team_destroy(team);
    /* The leak checker would need a thread of its own. */
    if (_i == 2)
        _exit(0);
}
END_TEST

START_TEST(refused_numa_calls_leave_memory_unverified) {
    AUTO(real_close) struct real real = {0};
    real_open(&real);
    int node = default_home(&real.topology, topology_cpu(&real.topology, real.cpus.ids[0]));
    AUTO(region_free) struct region region = {0};
    ASSERT_DONE(region_create(&region, MIB, node, node, false, &real.error), real.error);
    region.node++;
    ck_assert(region_verify(&region, &real.error) != region.verified);
    region_free(&region);
    bool can_verify = get_mempolicy(NULL, NULL, 0, NULL, 0) == 0;
    /* Docker's filter, with SYS_NICE and then without. */
    forbid(SYS_move_pages, EPERM);
    ck_assert(region_create(&region, MIB, node, node, false, &real.error) &&
              region.verified == can_verify);
    region_free(&region);
    forbid(SYS_mbind, EPERM);
    forbid(SYS_get_mempolicy, EPERM);
    ck_assert(region_create(&region, MIB, node, node, false, &real.error) && !region.verified);
    region_free(&region);
    ck_assert(!region_create(&region, MIB, node, node + 1, false, &real.error));
    ASSERT_HAS(real.error.message, "cannot place memory");
}
END_TEST

/* One opening round takes all 32 lines; two more, and the ten recorded, take eight each. */
enum { PLAYED = 32 + 12 * 8 };

START_TEST(the_operations_really_happen) {
    static const struct {
        const char *event;
        bool succeed;
        uint64_t final_value, last_sum;
    } cases[] = {
        {"FAI", false, 2UL * PLAYED, UINT64_MAX},
        {"CAS", false, 0, PLAYED},
        {"TAS", false, 0, 0xFFUL * PLAYED},
        {"TAS_ON_MODIFIED", true, UINT64_MAX, 0},
        {"TAS_ON_MODIFIED", false, UINT64_MAX, PLAYED},
        {"CAS_ON_MODIFIED", true, 32, 0},
        {"SWAP_ON_MODIFIED", false, 32, 0},
    };
    AUTO(real_close) struct real real = {0};
    real_open(&real);
    const struct event *event = NULL;
    struct trial_settings settings = DEFAULT_TRIAL_SETTINGS;
    settings.succeed = cases[_i].succeed;
    AUTO(trial_free) struct trial trial = {0};
    int cpus[] = {real.cpus.ids[0], real.cpus.ids[real.cpus.count - 1]};
    ASSERT_DONE(event_find(cases[_i].event, &event, &real.error) &&
                    trial_plan_on(&real.topology, &real.engine.rig->port, event, cpus, 2, &settings,
                                  &trial, &real.error),
                real.error);
    AUTO(script_free) struct script script;
    script_write(&script, &real.engine, &trial);
    struct block block;
    ASSERT_DONE(block_play(&real.engine, &script, 0, 10, INFINITY, &block, &real.error),
                real.error);
    ck_assert_uint_eq(script.play.rounds_played, 10);
    if (cases[_i].final_value != UINT64_MAX)
        ck_assert_uint_eq(script.play.final_value, cases[_i].final_value);
    if (cases[_i].last_sum != UINT64_MAX)
        ck_assert_uint_eq(script.play.threads[script.play.thread_count - 1].sum,
                          cases[_i].last_sum);
}
END_TEST

START_TEST(a_contest_adds_up) {
    AUTO(real_close) struct real real = {0};
    real_open(&real);
    AUTO_FREE struct contender *contenders = allocate_apart(2, sizeof *contenders);
    struct contest contest = {
        .cpus = real.cpus.ids,
        .thread_count = real.cpus.count,
        .home = default_home(&real.topology, topology_cpu(&real.topology, real.cpus.ids[0])),
        .operation = grid_operations[_i % GRID_OPERATION_COUNT],
        .writer_count = real.cpus.count - 1,
        .spacing_bytes = _i == GRID_OPERATION_COUNT + 3 ? 64 : 0,
        .duration_ticks = 1e6 * real.engine.timer.ticks_per_ns,
        .contenders = contenders};
    /* On a busy machine, a contest may be over before one of its threads has run. */
    const struct contender *last = &contenders[real.cpus.count - 1];
    while (!contenders->window_count || !last->window_count) {
        ASSERT_DONE(
            real.engine.rig->operations->run_contest(real.engine.rig, &contest, &real.error),
            real.error);
        ck_assert(contest.adds_up);
        contest.duration_ticks *= 2;
    }
    for (size_t i = 0; i < real.cpus.count; i++) {
        ck_assert(contenders[i].operations && contenders[i].attempts >= contenders[i].operations);
        ck_assert(contenders[i].handovers <=
                  (contest.spacing_bytes ? 0 : contenders[i].operations));
    }
}
END_TEST

void add_hardware_tests(TCase *tests) {
    tcase_add_test(tests, threads_run_where_they_are_told);
    tcase_add_test(tests, refused_numa_calls_leave_memory_unverified);
    tcase_add_loop_test(tests, the_operations_really_happen, 0, 7);
    tcase_add_loop_test(tests, a_contest_adds_up, 0, 2 * GRID_OPERATION_COUNT);
    if (!has_two_cpus()) {
        skip_tests("the tests of lost threads", "they need two CPUs");
        return;
    }
    tcase_add_test(tests, a_pin_that_does_nothing_is_caught);
    tcase_add_loop_test(tests, a_lost_thread_ends_in_an_error, 0, 3);
}

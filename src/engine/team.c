#include "engine/team.h"

#include "base/memory.h"
#include "port.h"

#include <errno.h>
#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SPIN_NS = 1000000, NAP_NS = 50000, SPINS_PER_LOOK = 1024 };

struct member {
    alignas(APART_BYTES) _Atomic uint64_t calls; /* one for each job, and one more to end */
    sem_t bell;                                  /* wakes it to look at its calls and its flags */
    atomic_bool lingers;                         /* it may spin for a moment, for its next job */
    atomic_bool stays_awake;
    team_job *job; /* null to end */
    void *context;
    size_t rank;
    int cpu;
    bool misplaced;
    pthread_t thread;
    struct team *team;
};

struct team {
    const struct topology *topology;
    double patience_s;
    struct member **members; /* by CPU number */
    struct cpu_list lingering, awake;
    pthread_t caller;
    int caller_cpu;
    hwloc_bitmap_t first_affinity;
    atomic_bool gave_up;
    alignas(APART_BYTES) _Atomic uint64_t finished;
};

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Abandoning a thread would leave the others waiting on it. Unpinned, it runs to the job's end. */
static void give_up(struct team *team) {
    if (atomic_exchange(&team->gave_up, true))
        return;
    hwloc_topology_t hwloc = team->topology->hwloc;
    hwloc_set_thread_cpubind(hwloc, team->caller, hwloc_topology_get_allowed_cpuset(hwloc), 0);
    for (size_t id = 0; id < team->topology->id_limit; id++)
        if (team->members[id])
            hwloc_set_thread_cpubind(hwloc, team->members[id]->thread,
                                     hwloc_topology_get_allowed_cpuset(hwloc), 0);
}

void team_bide(struct team *team, struct patience *patience) {
    if (patience->spinning_since_ns == 0)
        patience->spinning_since_ns = now_ns();
    if (now_ns() - patience->spinning_since_ns < SPIN_NS)
        return;
    nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    patience->spinning_since_ns = 0;
    /* Naps are counted, not timed, so that Ctrl-Z does not use up the patience. */
    if ((double)++patience->naps * (SPIN_NS + NAP_NS) > team->patience_s * 1e9)
        give_up(team);
}

uint64_t team_await(struct team *team, const _Atomic uint64_t *word, uint64_t wanted) {
    for (struct patience patience = {0};; team_bide(team, &patience))
        for (int spin = 0; spin < SPINS_PER_LOOK; spin++) {
            uint64_t value = atomic_load_explicit(word, memory_order_acquire);
            if (value >= wanted)
                return value;
            port_relax();
        }
}

void team_meet(struct team *team, _Atomic uint64_t *arrivals, size_t count) {
    /* With hundreds of threads, the first to come are napping when the last does. */
    for (uint64_t meeting = 1; meeting <= 2; meeting++) {
        atomic_fetch_add(arrivals, 1);
        team_await(team, arrivals, meeting * count);
    }
}

/* hwloc can report success and bind nothing, so the kernel is asked where the thread is. */
static bool pin_self(const struct topology *topology, int cpu) {
    hwloc_const_cpuset_t only =
        hwloc_get_pu_obj_by_os_index(topology->hwloc, (unsigned)cpu)->cpuset;
    cpu_set_t allowed[(MAX_CPU_ID + 1) / CPU_SETSIZE];
    return hwloc_set_cpubind(topology->hwloc, only, HWLOC_CPUBIND_THREAD) == 0 &&
           sched_getaffinity(0, sizeof allowed, allowed) == 0 &&
           CPU_COUNT_S(sizeof allowed, allowed) == 1 && sched_getcpu() == cpu;
}

static bool do_job(team_job *job, void *context, size_t rank, int cpu) {
    bool in_place = sched_getcpu() == cpu;
    job(context, rank);
    return in_place && sched_getcpu() == cpu;
}

static void ring(struct member *member) {
    int rings = 0;
    if (sem_getvalue(&member->bell, &rings) || rings < 1)
        sem_post(&member->bell);
}

static void call(struct member *member, team_job *job) {
    member->job = job;
    atomic_fetch_add(&member->calls, 1);
    ring(member);
}

static team_job *await_call(struct member *member, uint64_t number) {
    for (double since_ns = now_ns(); atomic_load(&member->calls) < number;) {
        if (atomic_load(&member->stays_awake) ||
            (atomic_load(&member->lingers) && now_ns() - since_ns < SPIN_NS))
            port_relax();
        else
            sem_wait(&member->bell);
    }
    return member->job;
}

static void *serve(void *argument) {
    struct member *member = argument;
    bool pinned = pin_self(member->team->topology, member->cpu);
    for (uint64_t number = 1; await_call(member, number); number++) {
        member->misplaced =
            !do_job(member->job, member->context, member->rank, member->cpu) || !pinned;
        atomic_fetch_add(&member->team->finished, 1);
    }
    return NULL;
}

static bool start_member(struct team *team, int cpu, struct error *error) {
    struct member *member = allocate_apart(1, sizeof *member);
    member->cpu = cpu;
    member->team = team;
    atomic_init(&member->lingers, true);
    sem_init(&member->bell, 0, 0);

    /* Born on its own CPU, the thread need not wait for ours. Signals are left to the caller. */
    cpu_set_t only[(MAX_CPU_ID + 1) / CPU_SETSIZE] = {0};
    CPU_SET_S((size_t)cpu, sizeof only, only);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 * KIB);
    pthread_attr_setaffinity_np(&attributes, CPU_ALLOC_SIZE((size_t)cpu + 1), only);
    int fault = pthread_create(&member->thread, &attributes, serve, member);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (fault) {
        free(member);
        return FAIL(error, STATUS_FAILED, "cannot start a thread on CPU %d: %s", cpu,
                    fault == EINVAL
                        ? "it has gone offline or left the cpuset"
                        : "too many threads or too little memory; see ulimit -u and -v");
    }
    team->members[cpu] = member;
    return true;
}

static bool is_among(int cpu, const int *cpus, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (cpus[i] == cpu)
            return true;
    return false;
}

/* The caller keeps its own CPU awake. */
static bool rouse(struct team *team, int cpu, struct error *error) {
    if (cpu == team->caller_cpu)
        return true;
    if (!team->members[cpu] && !start_member(team, cpu, error))
        return false;
    if (!atomic_load(&team->members[cpu]->stays_awake)) {
        atomic_store(&team->members[cpu]->stays_awake, true);
        ring(team->members[cpu]);
    }
    return true;
}

static void let_sleep(struct team *team, int cpu) {
    if (team->members[cpu])
        atomic_store(&team->members[cpu]->stays_awake, false);
}

bool team_keep_awake(struct team *team, const struct cpu_list *cpus, struct error *error) {
    for (size_t i = 0; i < team->awake.count; i++)
        if (!cpu_list_has(cpus, team->awake.ids[i]))
            let_sleep(team, team->awake.ids[i]);
    cpu_list_free(&team->awake);
    for (size_t i = 0; i < cpus->count; i++) {
        cpu_list_add(&team->awake, cpus->ids[i]);
        if (!rouse(team, cpus->ids[i], error))
            return false;
    }
    return true;
}

static bool take_places(struct team *team, const int *cpus, size_t count, struct error *error) {
    int caller_cpu = is_among(team->caller_cpu, cpus, count) ? team->caller_cpu : ABSENT;
    if (caller_cpu == ABSENT)
        caller_cpu = is_among(sched_getcpu(), cpus, count) ? sched_getcpu() : cpus[0];
    for (size_t i = 0; i < team->lingering.count; i++) {
        int cpu = team->lingering.ids[i];
        if (cpu == caller_cpu || !is_among(cpu, cpus, count))
            atomic_store(&team->members[cpu]->lingers, false);
    }
    cpu_list_free(&team->lingering);
    let_sleep(team, caller_cpu);
    if (caller_cpu != team->caller_cpu && !pin_self(team->topology, caller_cpu))
        return FAIL(error, STATUS_FAILED,
                    "cannot pin a thread to CPU %d: it has gone offline or left the cpuset, or "
                    "pinning is forbidden here",
                    caller_cpu);
    int left_cpu = team->caller_cpu;
    team->caller_cpu = caller_cpu;
    if (left_cpu != caller_cpu && cpu_list_has(&team->awake, left_cpu) &&
        !rouse(team, left_cpu, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (cpus[i] == caller_cpu)
            continue;
        if (!team->members[cpus[i]] && !start_member(team, cpus[i], error))
            return false;
        cpu_list_add(&team->lingering, cpus[i]);
    }
    return true;
}

bool team_run(struct team *team, const int *cpus, size_t count, team_job *job, void *context,
              struct error *error) {
    if (!take_places(team, cpus, count, error))
        return false;
    atomic_store(&team->finished, 0);
    size_t own_rank = 0;
    for (size_t rank = 0; rank < count; rank++) {
        if (cpus[rank] == team->caller_cpu) {
            own_rank = rank;
            continue;
        }
        struct member *member = team->members[cpus[rank]];
        member->context = context;
        member->rank = rank;
        atomic_store(&member->lingers, true);
        call(member, job);
    }
    bool in_place = do_job(job, context, own_rank, team->caller_cpu);
    team_await(team, &team->finished, count - 1);

    if (atomic_load(&team->gave_up))
        return FAIL(error, STATUS_FAILED,
                    "a thread got no time on its CPU for %g s. Is a real-time task running there?",
                    team->patience_s);
    for (size_t rank = 0; rank < count; rank++)
        if (rank == own_rank ? !in_place : team->members[cpus[rank]]->misplaced)
            return FAIL(
                error, STATUS_FAILED,
                "a thread was moved off CPU %d: it went offline, or the cpuset or affinity changed",
                cpus[rank]);
    return true;
}

struct team *team_create(const struct topology *topology, double patience_s) {
    struct team *team = allocate_apart(1, sizeof *team);
    team->topology = topology;
    team->patience_s = patience_s;
    team->members = allocate(topology->id_limit, sizeof(struct member *));
    team->caller = pthread_self();
    team->caller_cpu = ABSENT;
    team->first_affinity = allocated(hwloc_bitmap_alloc());
    hwloc_get_cpubind(topology->hwloc, team->first_affinity, HWLOC_CPUBIND_THREAD);
    return team;
}

void team_destroy(struct team *team) {
    for (size_t id = 0; id < team->topology->id_limit; id++)
        if (team->members[id])
            call(team->members[id], NULL);
    for (size_t id = 0; id < team->topology->id_limit; id++) {
        if (team->members[id])
            pthread_join(team->members[id]->thread, NULL);
        free(team->members[id]);
    }
    if (team->caller_cpu != ABSENT)
        hwloc_set_cpubind(team->topology->hwloc, team->first_affinity, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(team->first_affinity);
    cpu_list_free(&team->lingering);
    cpu_list_free(&team->awake);
    free(team->members);
    free(team);
}

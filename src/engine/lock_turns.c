/* A lock's memory, and one acquisition of it at a time. */

#include "base/memory.h"
#include "base/random.h"
#include "engine/hardware.h"

#include <stdalign.h>
#include <string.h>

bool hardware_place_lock(struct hardware *hardware, const struct lock_type *type, const int *cpus,
                         size_t count, int home, size_t set_number, size_t data_lines,
                         struct placed_lock *placed, struct error *error) {
    enum { PLACES = 8, MOST_LOCK_MIB = 64 };
    size_t page_bytes = base_page_bytes();
    size_t lock_bytes = type->bytes((unsigned)count);
    if (lock_bytes > MOST_LOCK_MIB * MIB)
        return FAIL(error, STATUS_CHECK_FAILED, "asks for %zu bytes, and the limit is %d MiB",
                    lock_bytes, MOST_LOCK_MIB);
    /* A page between them keeps a prefetcher from running on into the data. */
    size_t data_start = (divide_up(lock_bytes, page_bytes) + 1) * page_bytes + page_bytes / 2;
    size_t data_bytes = data_lines * hardware->least_line_bytes;
    if (!hardware_region(hardware, &hardware->lock_memory, cpus[0], home,
                         data_start + data_bytes + PLACES * page_bytes, false, error))
        return false;
    char *start = hardware->lock_memory.start + set_number % PLACES * page_bytes;
    *placed = (struct placed_lock){memset(start, 0, lock_bytes),
                                   memset(start + data_start, 0, data_bytes)};
    AUTO_FREE int *nodes = allocate(count, sizeof *nodes);
    for (size_t i = 0; i < count; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): there are `count` of them
        nodes[i] = topology_cpu(hardware->rig.topology, cpus[i])->node;
    type->init(placed->lock, (unsigned)count, nodes);
    return true;
}

#define END_ROUND UINT64_MAX

/* Each holds the number of a round, plus one. */
struct signals {
    alignas(APART_BYTES) _Atomic uint64_t called;
    alignas(APART_BYTES) _Atomic uint64_t waiting;
    alignas(APART_BYTES) _Atomic uint64_t through;
    alignas(APART_BYTES) double ticks[MOST_LOCK_ROUNDS]; /* this thread's share of each window */
};

struct turns_run {
    struct hardware *hardware;
    struct lock_turns *turns;
    void *lock;
    uint64_t epoch_ticks;
    atomic_bool was_breached;
    struct signals *signals; /* by thread */
};

/* One thread's copy of all that it needs, so that it meets no miss but the lock's. */
struct locker {
    struct lock_type type;
    void *lock;
    unsigned rank;
    uint64_t (*ticks)(void);
    const struct port *port;
    struct random delays;
    uint32_t longest_delay;
};

static void delay(struct locker *locker) {
    spin(locker->port, KERNEL_EMPTY, 64 + random_below(&locker->delays, locker->longest_delay));
}

/* With a count of 0, this is the empty window. */
__attribute__((noinline)) static double time_uncontended(struct locker *locker, size_t count) {
    delay(locker);
    uint64_t start = locker->ticks();
    for (size_t i = 0; i < count; i++) {
        locker->type.acquire(locker->lock, locker->rank);
        locker->type.release(locker->lock, locker->rank);
    }
    port_drain();
    return (double)(locker->ticks() - start);
}

static double since_epoch(const struct turns_run *run, uint64_t ticks) {
    return (double)(int64_t)(ticks - run->epoch_ticks);
}

/* Returns the time of the release, with an empty window added. */
static double hand_over(struct turns_run *run, struct locker *locker, struct signals *waiter,
                        size_t round) {
    double settle_ticks = run->turns->settle_ticks;
    team_await(run->hardware->team, &waiter->waiting, round + 1);
    for (uint64_t start = locker->ticks(); (double)(locker->ticks() - start) < settle_ticks;) {
    }
    if (atomic_load(&waiter->through) > round)
        atomic_store(&run->was_breached, true);
    delay(locker);
    uint64_t before = locker->ticks();
    /* The calls are the harness's, so the empty window has one too. */
    spin(locker->port, KERNEL_EMPTY, 1);
    uint64_t empty_ticks = locker->ticks() - before;
    delay(locker);
    uint64_t begin = locker->ticks();
    locker->type.release(locker->lock, locker->rank);
    return since_epoch(run, begin + empty_ticks);
}

/* In each round, one thread calls the other to take the lock. Only a caller ends the run. */
static void take_turns(void *context, size_t rank) {
    enum { LONE_BATCH = 32 };
    struct turns_run *run = context;
    struct lock_turns *turns = run->turns;
    struct locker locker = {*turns->lock,
                            run->lock,
                            (unsigned)rank,
                            run->hardware->ticks,
                            &run->hardware->rig.port,
                            {run->epoch_ticks + rank},
                            turns->longest_delay};
    struct signals *own = &run->signals[rank];
    struct signals *other = &run->signals[!rank];
    size_t rounds = turns->rounds;
    bool hands_over = turns->hands_over;
    memset(own->ticks, 0, sizeof own->ticks);
    for (size_t round = 0; turns->thread_count == 1 && round < rounds; round++)
        own->ticks[round] =
            (time_uncontended(&locker, LONE_BATCH) - time_uncontended(&locker, 0)) / LONE_BATCH;
    if (hands_over && rank == 0)
        locker.type.acquire(locker.lock, 0);
    uint64_t start = locker.ticks();
    for (size_t round = 0; turns->thread_count > 1; round++) {
        if (round % 2 == rank) {
            bool ends = round == rounds || (double)(locker.ticks() - start) > turns->limit_ticks;
            atomic_store(&other->called, ends ? END_ROUND : round + 1);
            if (ends && hands_over)
                locker.type.release(locker.lock, locker.rank);
            if (ends) {
                turns->rounds = round;
                return;
            }
            own->ticks[round] = hands_over ? -hand_over(run, &locker, other, round) : 0;
        } else if (team_await(run->hardware->team, &own->called, round + 1) == END_ROUND) {
            return;
        } else if (hands_over) {
            atomic_store(&own->waiting, round + 1);
            locker.type.acquire(locker.lock, locker.rank);
            own->ticks[round] = since_epoch(run, locker.ticks());
            atomic_store(&own->through, round + 1);
        } else {
            own->ticks[round] = -time_uncontended(&locker, 0);
            own->ticks[round] += time_uncontended(&locker, 1);
        }
    }
}

bool hardware_run_lock_turns(struct rig *rig, struct lock_turns *turns, struct error *error) {
    struct hardware *hardware = hardware_of(rig);
    struct placed_lock placed;
    int cpus[] = {turns->cpus[0], turns->cpus[turns->thread_count - 1]};
    if (!hardware_place_lock(hardware, turns->lock, cpus, turns->thread_count, turns->home,
                             turns->line_set, 0, &placed, error))
        return false;
    AUTO_FREE struct signals *signals = allocate_apart(2, sizeof *signals);
    struct turns_run run = {hardware, turns, placed.lock, hardware->ticks(), false, signals};
    if (!team_run(hardware->team, cpus, turns->thread_count, take_turns, &run, error))
        return false;
    for (size_t round = 0; round < turns->rounds; round++)
        turns->window_ticks[round] = signals[0].ticks[round] + signals[1].ticks[round];
    turns->excludes = !atomic_load(&run.was_breached);
    return true;
}

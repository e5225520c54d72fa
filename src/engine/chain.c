/* The second method: plain chains of dependent operations in C, timed by the system's clock. It
 * borrows threads, memory and the flush instruction, and nothing that times or corrects. */

#include "base/memory.h"
#include "base/random.h"
#include "base/stop.h"
#include "engine/hardware.h"
#include "stats/summary.h"

#include <math.h>
#include <stdalign.h>
#include <stdlib.h>

enum { LINKS = 32, PAGE_SETS = 8, ROUNDS_ON_A_SET = 16, LOCAL_LAPS = 32 };

struct link {
    struct link *volatile next;
    volatile uint8_t flag;
};

/* Takes LINKS steps for each lap. */
typedef struct link *walk(struct link *at, size_t laps, bool held_apart);

#define WALK(name, step)                                                                           \
    static struct link *name(struct link *at, size_t laps, bool held_apart) {                      \
        for (size_t i = 0; i < laps * LINKS && !held_apart; i++) {                                 \
            step;                                                                                  \
        }                                                                                          \
        for (size_t i = 0; i < laps * LINKS && held_apart; i++) {                                  \
            step;                                                                                  \
            port_wait();                                                                           \
        }                                                                                          \
        return at;                                                                                 \
    }

// clang-format off
WALK(walk_load, at = at->next) // NOLINT(clang-analyzer-core.NullDereference): the links form a cycle
WALK(walk_store, at->flag = 1; atomic_thread_fence(memory_order_seq_cst); at = at->next)
WALK(walk_cas, at = __sync_val_compare_and_swap(&at->next, NULL, NULL))
WALK(walk_fai, at = __sync_fetch_and_add(&at->next, 0))
/* The old flag is 0 or 1. Unless the next load needs it, that load runs ahead of the TAS. */
WALK(walk_tas, at = at[__sync_lock_test_and_set(&at->flag, 1) / 2].next)
WALK(walk_swap, at = __sync_lock_test_and_set(&at->next, at))
// clang-format on

static walk *const walks[OP_COUNT] = {
    [OP_LOAD] = walk_load, [OP_STORE] = walk_store, [OP_CAS] = walk_cas,
    [OP_FAI] = walk_fai,   [OP_TAS] = walk_tas,     [OP_SWAP] = walk_swap};

struct run {
    struct hardware *hardware;
    struct chain *chain;
    size_t laps;
    double *walk_ns, *apart_ns; /* by round: a walk, and what holding its steps apart added */
    uint32_t *order;            /* of a cycle */
    alignas(APART_BYTES) _Atomic uint64_t turn;
    struct link *first;
};

static double read_clock_ns(const struct run *run) {
    port_wait();
    double now_ns = run->hardware->clock_ns();
    port_wait();
    return now_ns;
}

/* The whole walk, less the time between two readings of the clock. */
static double time_walk(const struct run *run, walk *steps, struct link **at, size_t laps,
                        bool held_apart) {
    double before_ns = read_clock_ns(run);
    double start_ns = read_clock_ns(run);
    *at = steps(*at, laps, held_apart);
    return read_clock_ns(run) - start_ns - (start_ns - before_ns);
}

/* The mean of the walks that took no interrupt, in themselves or between the readings before. */
static double usual_ns(const double *walk_ns, size_t count) {
    double median_ns = median_of(walk_ns, count);
    double sum_ns = 0;
    double kept = 0;
    for (size_t i = 0; i < count; i++)
        if (fabs(walk_ns[i] - median_ns) < 1500 + fabs(median_ns) / 2) {
            sum_ns += walk_ns[i];
            kept++;
        }
    return sum_ns / kept;
}

static void flush(const struct run *run, void *start, size_t bytes) {
    uint64_t unused = 0;
    uint32_t offsets[256];
    size_t count = min_size(divide_up(bytes, run->hardware->least_line_bytes), COUNT_OF(offsets));
    for (size_t i = 0; i < count; i++)
        offsets[i] = (uint32_t)(i * run->hardware->least_line_bytes);
    run->hardware->rig.port.kernels[KERNEL_FLUSH].bare(start, offsets, count, 0, 0, &unused);
}

/* Links one line in each of LINKS pages, in a new order, and leaves them in the holder's state. */
static void prepare(struct run *run, size_t round) {
    size_t page_bytes = base_page_bytes();
    size_t pair_bytes = 2 * run->hardware->rig.port.line_bytes;
    size_t set = round / ROUNDS_ON_A_SET;
    uint32_t pages[LINKS];
    random_order(&(struct random){run->chain->seed + round}, pages, LINKS);
    struct link *links[LINKS];
    for (size_t i = 0; i < LINKS; i++)
        links[i] = (struct link *)(run->hardware->chain_memory.start +
                                   (set % PAGE_SETS * LINKS + pages[i]) * page_bytes +
                                   ((size_t)pages[i] * 11 + set) * pair_bytes %
                                       min_size(page_bytes, LINKS * pair_bytes));
    for (size_t i = 0; i < LINKS; i++)
        links[i]->next = links[(i + 1) % LINKS];
    run->first = links[0];
    atomic_thread_fence(memory_order_seq_cst);
    for (size_t i = 0; run->chain->state != STATE_MODIFIED && i < LINKS; i++)
        flush(run, links[i], 1);
    if (run->chain->state == STATE_EXCLUSIVE || run->chain->state == STATE_SHARED)
        walk_load(links[0], 1, false);
}

/* Upgrades of Shared lines would overlap, so they are held apart, and that cost is taken off. */
static void request(struct run *run, size_t round) {
    bool shared = run->chain->state == STATE_SHARED;
    struct link *first = run->first;
    if (shared)
        walk_load(first, 1, false);
    run->walk_ns[round] =
        time_walk(run, walks[run->chain->operation], &(struct link *){first}, run->laps, shared);
    if (shared)
        run->apart_ns[round] = time_walk(run, walk_fai, &(struct link *){first}, run->laps, true) -
                               time_walk(run, walk_fai, &(struct link *){first}, run->laps, false);
}

static void walk_alone(void *context, size_t rank) {
    (void)rank;
    struct run *run = context;
    const struct region *memory = &run->hardware->chain_memory;
    /* On AMD, a load from memory is slower while another die holds any line near it. */
    for (size_t at = 0; run->chain->state == STATE_INVALID && at < memory->bytes; at += 4 * KIB)
        flush(run, memory->start + at, 4 * KIB);
    for (size_t round = 0; round < run->chain->rounds; round++) {
        prepare(run, round);
        request(run, round);
    }
}

static void walk_in_turn(void *context, size_t rank) {
    struct run *run = context;
    for (size_t round = 0; round < run->chain->rounds; round++) {
        team_await(run->hardware->team, &run->turn, 2 * round + rank);
        (rank ? request : prepare)(run, round);
        atomic_fetch_add(&run->turn, 1);
    }
}

static bool time_lines(struct run *run, struct error *error) {
    struct hardware *hardware = run->hardware;
    struct chain *chain = run->chain;
    const struct topology *topology = hardware->rig.topology;
    bool is_uncached = chain->state == STATE_INVALID;
    bool is_alone = is_uncached || chain->holder == chain->requester;
    /* Hits are over too soon for the system's clock, and a further lap finds the lines the same. */
    bool all_hit = !is_uncached && topology_cpu(topology, chain->holder)->core ==
                                       topology_cpu(topology, chain->requester)->core;
    run->laps = all_hit ? LOCAL_LAPS : 1;
    return hardware_region(hardware, &hardware->chain_memory, chain->requester, chain->home,
                           (size_t)PAGE_SETS * LINKS * base_page_bytes(), false, error) &&
           (is_alone ? team_run(hardware->team, &chain->requester, 1, walk_alone, run, error)
                     : team_run(hardware->team, (int[]){chain->holder, chain->requester}, 2,
                                walk_in_turn, run, error));
}

static size_t cycle_lines(const struct run *run) {
    return run->chain->cycle_bytes / run->hardware->rig.port.line_bytes;
}

static struct link *cycle_link(const struct run *run, size_t place, size_t lap) {
    return (struct link *)(run->hardware->cycle_memory.start +
                           run->order[place] * run->hardware->rig.port.line_bytes +
                           lap * sizeof(struct link *));
}

/* Each lap goes through every line, in an order of its own and by a word of its own. */
static void walk_cycle(void *context, size_t rank) {
    enum { MOST_WARMING_LINKS = 1 << 18 };
    (void)rank;
    struct run *run = context;
    size_t count = cycle_lines(run);
    struct random random = {run->chain->seed};
    struct link start = {0};
    struct link *last = &start;
    for (size_t lap = 0; lap < run->chain->order_count && !stop_signal(); lap++) {
        random_order(&random, run->order, count);
        for (size_t i = 0; i < count; i++)
            last = last->next = cycle_link(run, i, lap);
    }
    struct link *at = last->next = start.next;
    if (stop_signal())
        return;
    /* Reading them all again leaves no written line to be evicted while the clock runs. */
    for (size_t i = 0; i < count; i++)
        (void)cycle_link(run, i, 0)->next;
    at = walk_load(at, 2 * count <= MOST_WARMING_LINKS ? divide_up(2 * count, LINKS) : 1, false);
    for (size_t round = 0; round < run->chain->rounds; round++)
        run->walk_ns[round] = time_walk(run, walk_load, &at, run->laps, false);
}

static bool time_cycle(struct run *run, struct error *error) {
    struct chain *chain = run->chain;
    uint32_t *order = calloc(cycle_lines(run), sizeof *order);
    if (!order)
        return FAIL(error, STATUS_UNSUPPORTED, "no memory is left for the order of a cycle");
    run->order = order;
    run->laps = LOCAL_LAPS;
    bool done = hardware_cycle_memory(run->hardware, chain->requester, chain->home,
                                      chain->cycle_bytes, false, error) &&
                team_run(run->hardware->team, &chain->requester, 1, walk_cycle, run, error);
    free(order);
    run->order = NULL;
    return done;
}

bool hardware_run_chain(struct rig *rig, struct chain *chain, struct error *error) {
    AUTO_FREE double *walk_ns = allocate_apart(2 * chain->rounds, sizeof *walk_ns);
    struct run run = {.hardware = hardware_of(rig),
                      .chain = chain,
                      .walk_ns = walk_ns,
                      .apart_ns = walk_ns + chain->rounds};
    if (!(chain->operation == OP_CHASE ? time_cycle : time_lines)(&run, error) ||
        !keep_going(error))
        return false;
    chain->latency_ns =
        (usual_ns(run.walk_ns, chain->rounds) - usual_ns(run.apart_ns, chain->rounds)) /
        (double)(run.laps * LINKS);
    return true;
}

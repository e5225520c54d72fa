#pragma once

/* The seam between the method and the machine: "play these moves, return the raw windows".
 * The real rig has pinned threads behind it; the tests put a simulated machine there. */

#include "engine/locks.h"
#include "engine/scenario.h"
#include "machine/identity.h"
#include "machine/topology.h"

enum watch_mark { BEFORE_BASELINE, BEFORE_WINDOW, AFTER_WINDOW };

/* Called on a move's own thread in each recorded round, to read counters. */
struct watcher {
    void (*mark)(struct watcher *watcher, enum watch_mark mark);
};

struct move {
    struct watcher *watcher; /* may be null */
    size_t thread;           /* a place in the play's CPU list */
    const struct operation_info *operation;
    enum kernel kernel; /* the operation's own, or a form of it with a fence */
    size_t width_bytes;
    size_t name;       /* a place in the play's names */
    size_t line_count; /* of a name that has several; else 0, and it acts on the round's lines */
    uint32_t value;    /* what it writes or adds */
    /* On a line that is waited on, each write leaves one more than the last. This is the number, in
     * its round, of the write that the move makes or waits for; 0 on other lines. */
    size_t write_number;
    size_t group_size; /* on the first move of a group, how many it has; else 0 */
    bool is_in_group;
    bool fails_odd_rounds; /* a CAS otherwise expects 0 */
    bool on_cycle;         /* a chase follows the laid cycle, not a line of its own */
    size_t evict_bytes;
    double pause_ticks; /* after it, before the next move may start */
    /* The kernel's count. Of a round's lines, so many are timed and the rest are not. */
    size_t count;

    /* Null if untimed. For each round, the window, and that of the same code on lines that hit in
     * L1; where there is no such thing, an empty window. */
    double *window_ticks, *baseline_ticks;
    double local_ticks; /* out: one operation in a long chain on a line in L1; 0 for an empty
                           baseline */
    /* In a timed group, for each round, by the clock of the move's own CPU: when the first move
     * began, and when a thread's last ended. The rig gives these and the baseline, not the window.
     */
    double *begin_ticks, *end_ticks;
};

struct named_lines {
    size_t count;            /* 1: each round draws some of the live lines */
    size_t shuffled_count;   /* so many of several are taken in a new order in each round */
    bool is_packed;          /* they follow one another, as in a buffer; otherwise, a page apart */
    size_t writes_per_round; /* if it is waited on */
};

struct thread_report {
    double ticks_per_cycle;
    uint64_t sum; /* of the values that it read from the lines */
};

struct play {
    const int *cpus; /* all different */
    size_t thread_count;
    struct move *moves; /* at once, there is one for each thread */
    size_t move_count;
    bool at_once;
    bool starts_uncached; /* no cache may hold any line near the measured ones */
    int home;
    size_t line_set; /* each number gives other lines, up to MOST_LINES / LIVE_LINES */
    size_t live_lines, lines_per_round;
    struct named_lines names[MOST_NAMES];
    size_t name_count;
    bool is_line_by_line; /* no round, not even the first, draws more than one line of a name */
    enum poll_way poll;
    double settle_ticks; /* how long the waiters of a group poll before it begins */
    uint32_t initial_value;
    size_t rounds;
    uint64_t seed;
    uint32_t longest_delay; /* loop turns before a window, so that a coarse timer rounds evenly */
    double gauge_ticks;     /* how long to time the core clock and the local costs for */
    bool keeps_gauges;      /* those of the last play still hold, and are not timed again */
    double limit_ticks;     /* the play ends early after this long, or on a stop signal */

    size_t rounds_played;
    double *round_ticks; /* how long each round took from end to end */
    struct thread_report *threads;
    uint64_t final_value; /* summed over the lines */
};

/* A random cycle of pointers for a chase to follow. */
struct cycle {
    int cpu, home;
    size_t slot_count, stride_bytes;
    size_t order_count;   /* the chase goes through the slots in so many orders before it repeats */
    size_t reserve_bytes; /* memory is mapped once, for the largest cycle to come */
    bool small_pages;
    uint64_t seed;
    size_t page_bytes; /* out */
};

/* Threads read memory as fast as they may, while the first, if `chasing`, follows the laid cycle.
 */
struct traffic {
    const int *cpus;
    size_t thread_count;
    int home;
    size_t bytes; /* shared out among the readers */
    bool chasing;
    uint64_t pause_cycles; /* after each TRAFFIC_BURST_BYTES */
    double duration_ticks;
    double bytes_per_tick, chase_ticks; /* out: all readers together; one load of the chase */
    double lost_ticks; /* out: the longest that a thread was kept from running, or started late */
};
enum { TRAFFIC_BURST_BYTES = 4096 };

enum { CONTENDER_WINDOWS = 1024 };

struct contender {
    uint64_t operations, attempts; /* they differ where a CAS failed or a flag was already set */
    uint64_t handovers; /* operations that found another thread's write since this one's last */
    double elapsed_ticks;
    double running_ns; /* less than the elapsed time if it was descheduled */
    size_t window_count;
    /* Single operations, less an empty window; infinite for one that was still retrying at the end.
     */
    double window_ticks[CONTENDER_WINDOWS];
};

/* Threads repeat one operation, thread i on the word at i * spacing_bytes; or they take a lock. */
struct contest {
    const int *cpus;
    size_t thread_count;
    int home;
    size_t line_set, spacing_bytes;
    enum operation operation;
    size_t writer_count; /* where it is a load, so many of the first threads increment instead */
    const struct lock_type *lock; /* if not null, it stands in for the operation */
    size_t critical_lines;        /* written while it is held */
    double think_ticks, duration_ticks;
    struct contender *contenders; /* out */
    bool adds_up;                 /* out: the final values are what the operations must have left */
};

static inline enum operation contest_operation(const struct contest *contest, size_t rank) {
    return rank < contest->writer_count && !writes_word(&operations[contest->operation])
               ? OP_FAI
               : contest->operation;
}

enum { MOST_LOCK_ROUNDS = 512 };

/* Two threads take a lock in turn, or one alone takes it over and over. */
struct lock_turns {
    const struct lock_type *lock;
    const int *cpus;
    size_t thread_count;
    int home;
    size_t line_set;
    /* If so, each waits for the other to let go, and a window runs from the release, by one's
     * clock, to the end of the acquire, by the other's. If not, it holds an acquire and a release.
     */
    bool hands_over;
    double settle_ticks, limit_ticks;
    uint32_t longest_delay;
    size_t rounds;                         /* out: fewer, if the time ran out */
    double window_ticks[MOST_LOCK_ROUNDS]; /* out: less an empty window */
    bool excludes;                         /* out: no waiter got in while the lock was held */
};

/* The second method: a plain chain of dependent operations, timed by the system's clock. It shares
 * no window and no correction with a play. */
struct chain {
    enum operation operation; /* one of the grid's, or OP_CHASE for a random cycle */
    enum line_state state;    /* any but Owned */
    int holder, requester, home;
    size_t rounds;
    size_t cycle_bytes, order_count;
    uint64_t seed;
    double latency_ns; /* out */
};

struct instant {
    double ticks, ns;
};

struct rig;
struct rig_operations {
    struct instant (*now)(struct rig *rig);
    /* Times `count` delays of random length, up to `longest_delay` loop turns. */
    void (*time_delays)(struct rig *rig, uint32_t longest_delay, double *ticks, size_t count);
    /* Times `count` windows of LIVE_LINES loads, on lines that were just loaded, or just flushed.
     */
    void (*time_reloads)(struct rig *rig, bool flushed, double *ticks, size_t count);
    bool (*gauge_clocks)(struct rig *rig, const int *cpus, size_t count, double gauge_ticks,
                         struct thread_report *threads, struct error *error);
    /* From now on these CPUs spin whenever they have no work, and all others sleep. */
    bool (*keep_awake)(struct rig *rig, const struct cpu_list *cpus, struct error *error);
    bool (*play)(struct rig *rig, struct play *play, struct error *error);
    /* Lays the cycle, and warms the CPU's caches with it. */
    bool (*lay_cycle)(struct rig *rig, struct cycle *cycle, struct error *error);
    bool (*run_traffic)(struct rig *rig, struct traffic *traffic, struct error *error);
    bool (*run_contest)(struct rig *rig, struct contest *contest, struct error *error);
    bool (*run_lock_turns)(struct rig *rig, struct lock_turns *turns, struct error *error);
    bool (*run_chain)(struct rig *rig, struct chain *chain, struct error *error);
    /* Fails if memory has left its node; `verified` is false if the kernel would not say. */
    bool (*verify_memory)(struct rig *rig, bool *verified, struct error *error);
    /* What follows uses lines that have not been used before. */
    void (*renew_memory)(struct rig *rig);
    void (*close)(struct rig *rig);
};

/* How the OS gives out clock speed and time. */
struct cpu_policy {
    bool ramps;        /* a core that has been idle starts slow */
    double rise_ns;    /* so much work surely brings a core to its settled clock */
    double hold_ns;    /* a rising clock may stand still for so long */
    double quota_cpus; /* infinite if there is no quota */
};

struct cpu_policy cpu_policy_on(const struct identity *machine);

struct rig {
    const struct rig_operations *operations;
    const struct topology *topology;
    struct port port; /* with line_bytes always known: the widest of any cache */
    struct cpu_policy policy;
};

/* Starts no thread and maps no memory until it is needed. */
struct rig *hardware_rig_open(const struct topology *topology, const struct port *port,
                              struct cpu_policy policy);

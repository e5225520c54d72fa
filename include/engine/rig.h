#pragma once

/* The seam between the method and the machine: "play these moves, return the raw windows".
 * The real rig has pinned threads behind it; the tests put a simulated machine there. */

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
    enum move_kind kind;
    enum kernel kernel;
    uint32_t value;        /* what a store, CAS or SWAP writes */
    bool fails_odd_rounds; /* a CAS otherwise expects 0 */
    bool on_cycle;         /* a chase follows the laid cycle, not a line of its own */
    size_t evict_bytes;
    /* The kernel's count. Of a round's lines, so many are timed and the rest are not. */
    size_t count;

    /* Null if untimed. For each round, the window, and that of the same code on lines that hit in
     * L1; where there is no such thing, an empty window. */
    double *window_ticks, *baseline_ticks;
    double local_ticks; /* out: one operation in a long chain on a line in L1; 0 for an empty
                           baseline */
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
    uint32_t initial_value;
    size_t rounds;
    uint64_t seed;
    uint32_t longest_delay; /* loop turns before a window, so that a coarse timer rounds evenly */
    double gauge_ticks;     /* how long to time the core clock and the local costs for */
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
};
enum { TRAFFIC_BURST_BYTES = 4096 };

enum { CONTENDER_WINDOWS = 1024 };

struct contender {
    uint64_t operations, attempts; /* they differ where a CAS failed or a flag was already set */
    double elapsed_ticks;
    double running_ns; /* less than the elapsed time if it was descheduled */
    size_t window_count;
    /* Single operations, less an empty window; infinite for one that was still retrying at the end.
     */
    double window_ticks[CONTENDER_WINDOWS];
};

/* Threads repeat one operation, thread i on the word at i * spacing_bytes. */
struct contest {
    const int *cpus;
    size_t thread_count;
    int home;
    size_t line_set, spacing_bytes;
    enum operation operation;
    double think_ticks, duration_ticks;
    struct contender *contenders; /* out */
    bool adds_up;                 /* out: the final values are what the operations must have left */
};

struct instant {
    double ticks, ns;
};

struct rig;
struct rig_operations {
    struct instant (*now)(struct rig *rig);
    /* Times `count` delays of random length, up to `longest_delay` loop turns. */
    void (*time_delays)(struct rig *rig, uint32_t longest_delay, double *ticks, size_t count);
    bool (*play)(struct rig *rig, struct play *play, struct error *error);
    /* Lays the cycle, and warms the CPU's caches with it. */
    bool (*lay_cycle)(struct rig *rig, struct cycle *cycle, struct error *error);
    bool (*run_traffic)(struct rig *rig, struct traffic *traffic, struct error *error);
    bool (*run_contest)(struct rig *rig, struct contest *contest, struct error *error);
    /* Fails if memory has left its node; `verified` is false if the kernel would not say. */
    bool (*verify_memory)(struct rig *rig, bool *verified, struct error *error);
    /* What follows uses lines that have not been used before. */
    void (*renew_memory)(struct rig *rig);
    void (*close)(struct rig *rig);
};

struct rig {
    const struct rig_operations *operations;
    const struct topology *topology;
    struct port port;  /* with line_bytes always known */
    double warm_up_ns; /* how long clocks may take to rise after idling */
};

double warm_up_ns_on(const struct identity *machine);

/* Starts no thread and maps no memory until it is needed. */
struct rig *hardware_rig_open(const struct topology *topology, const struct port *port,
                              double warm_up_ns);

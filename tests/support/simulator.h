#pragma once

/* A machine with known answers, behind the rig's seam: single-threaded and deterministic, with a
 * coherence model, a virtual clock, and latencies set by the topology. */

#include "cli/command.h"
#include "support/scheduler.h"

enum protocol {
    MESI,
    MOESI,
    MIGRATORY /* a line just written moves to its first reader */,
    PROTOCOL_COUNT
};

struct machine_model {
    const char *shape; /* an hwloc synthetic topology, or the path of an XML file */
    enum protocol protocol;
    uint64_t seed;
    struct scheduler_model scheduler;
    double step_ns; /* of the timer; 0 for a fine one */
    double interrupts_per_ms;
    double slowdown_at_ns; /* if above 0, remote latency doubles in every other stretch of this
                              length */
    double moves_at_ns;    /* if above 0, remote latency is five times as high from then on */
    double drift_per_ms;   /* the share by which the core clock keeps falling */
    int slow_cpu;          /* if above 0, its remote accesses cost half as much again */
    double line_spread;    /* each set of lines is slower or faster by up to this share */
    double
        address_spread; /* a single line is, by its address, so much faster, as fast, or slower */
    bool memory_serves_clean;
    /* Where the method's assumptions fail: */
    double clock_offset_ns;    /* each CPU's timer is so far ahead of that of the one before */
    double baseline_excess_ns; /* each operation of a baseline takes so much longer than its twin */
    double false_clock_ratio;  /* if above 0, the arithmetic chain runs so many times too fast */
    size_t learnt_orders; /* a prefetcher halves the latency of a cached cycle of so few orders */
    /* For the memory curve: */
    double neighbour_ns[2];    /* between these times, sets beyond L1 cost six times as much */
    size_t slow_set_bytes;     /* a set of this size always does */
    size_t middle_cache_bytes; /* of a cache between L1 and L2 that the OS does not report */
    size_t most_mapped_bytes;  /* if above 0, a larger cycle or buffer cannot be had */
    bool far_atomics, system_cache, hides_placement, has_no_flush, flush_does_nothing, is_one_core;
    bool has_no_huge_pages, sockets_sleep, loses_updates;
    bool interrupts_empty_windows; /* of a lock, once in 40 rounds */
    bool late_lines_are_slow;      /* in a contest, the second four lines take twice as long */
};

/* Two sockets of two L3s, each of three two-thread cores. CPUs 0 and 1 are one core. */
#define SERVER                                                                                     \
    "pack:2 numa:1(memory=64GB) l3:2(size=32MB) l2:3(size=1MiB) l1:1(size=48KiB) core:1 pu:2"
#define EIGHT_CORES                                                                                \
    "numa:1(memory=64GB) l3:1(size=32MiB) l2:8(size=1MiB) l1:1(size=48KiB) core:1 pu:1"

#define LARGE_SERVER                                                                               \
    "pack:2 numa:1(memory=512GB) l3:12(size=32MiB) l2:8(size=1MiB) l1:1(size=48KiB) core:1 pu:2"

#define MODEL_GHZ 3.0 /* each slower kind of core has a fifth less */
#define MODEL_L1_NS (4 / MODEL_GHZ)
#define MODEL_L2_NS (14 / MODEL_GHZ)
#define MODEL_MIDDLE_NS (MODEL_L2_NS * 9 / 17) /* as on Lion Cove */
#define MODEL_L3_NS 15.0
#define MODEL_WRITE_NS 5.0   /* what a drained store or an atomic adds to a load */
#define MODEL_LINE_NS 2.0    /* what each further line adds where misses overlap */
#define MODEL_WAITER_NS 10.0 /* each further waiter is served so much later */
enum { MODEL_L1_WAYS = 12 };

/* What a load takes from a cache, and from memory, at each reach. */
extern const double model_transfer_ns[REACH_COUNT], model_memory_ns[REACH_COUNT];

struct rig *simulator_open(const struct topology *topology, const struct machine_model *model);

/* The state of a thread's copy when a move of the last play last began. */
enum line_state simulator_state_before(const struct rig *rig, size_t move, size_t thread);

/* Runs a command line, whose words are parted by spaces, from its options to its document, which
 * gains `simulated_s`. Null if it fails with no result. */
json_t *simulate(const struct machine_model *model, const char *command_line, struct error *error);

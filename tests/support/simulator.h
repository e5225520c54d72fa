#pragma once

/* A machine with known answers, behind the rig's seam: single-threaded and deterministic, with a
 * coherence model, a virtual clock, and latencies set by the topology. */

#include "cli/command.h"

enum protocol {
    MESI,
    MOESI,
    MIGRATORY /* a line just written moves to its first reader */,
    PROTOCOL_COUNT
};

struct machine_model {
    const char *shape; /* an hwloc synthetic topology */
    enum protocol protocol;
    double step_ns; /* of the timer; 0 for a fine one */
    double interrupts_per_ms;
    double ramp_ns;        /* cores run at half speed for this long after the start */
    double slowdown_at_ns; /* if above 0, remote latency doubles in every other stretch of this
                              length */
    int slow_cpu;          /* if above 0, its remote accesses cost half as much again */
    bool far_atomics, system_cache, hides_placement, has_no_flush, is_one_core;
};

/* Two sockets of two L3s, each of three two-thread cores. CPUs 0 and 1 are one core. */
#define SERVER                                                                                     \
    "pack:2 numa:1(memory=64GB) l3:2(size=32MB) l2:3(size=1MiB) l1:1(size=48KiB) core:1 pu:2"
#define EIGHT_CORES                                                                                \
    "numa:1(memory=64GB) l3:1(size=32MiB) l2:8(size=1MiB) l1:1(size=48KiB) core:1 pu:1"

#define MODEL_GHZ 3.0
#define MODEL_L1_NS (4 / MODEL_GHZ)
#define MODEL_L2_NS (14 / MODEL_GHZ)
#define MODEL_L3_NS 15.0
#define MODEL_WRITE_NS 5.0 /* what a drained store or an atomic adds to a load */
enum { MODEL_L1_WAYS = 12 };

/* What a load takes from a cache, and from memory, at each reach. */
extern const double model_transfer_ns[REACH_COUNT], model_memory_ns[REACH_COUNT];

struct rig *simulator_open(const struct topology *topology, const struct machine_model *model);

/* The state of a thread's copy when a move of the last play last began. */
enum line_state simulator_state_before(const struct rig *rig, size_t move, size_t thread);

/* Runs a command line, whose words are parted by spaces, from its options to its document.
 * Null if it fails. */
json_t *simulate(const struct machine_model *model, const char *command_line, struct error *error);

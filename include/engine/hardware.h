#pragma once

/* What the parts of the real rig share. Nothing outside them sees this. */

#include "engine/rig.h"
#include "engine/team.h"
#include "engine/trial.h"
#include "machine/region.h"

/* Freed pages tend to come back, so old pools are held while fresh ones are made. */
enum { POOL_GENERATIONS = 8 };

struct hardware {
    struct rig rig;
    /* The timer, and the system's clock. Tests put scripted ones here. */
    uint64_t (*ticks)(void);
    double (*clock_ns)(void);
    size_t least_line_bytes; /* what one load brings into L1 */
    struct team *team;
    struct region *pools; /* by node's place in the topology, then generation */
    bool *pool_is_fresh;  /* by node's place */
    size_t generation;
    struct region *evictors; /* by CPU number */
    struct region cycle_memory, traffic_memory, chain_memory;
    bool cycle_has_small_pages;
    size_t cycle_slots;
    void *cycle_cursor;
    size_t traffic_cursor_bytes;
};

static inline struct hardware *hardware_of(struct rig *rig) {
    return (struct hardware *)rig;
}

/* One line in each of LIVE_LINES pages. */
struct line_set {
    char *base;
    uint32_t offsets[LIVE_LINES];
};

/* `cpu` first touches the memory, if it has to be made. */
bool hardware_lines(struct hardware *hardware, int cpu, int home, size_t set_number,
                    struct line_set *lines, struct error *error);

/* Remakes `region` on `cpu` unless it is already on `node` and large enough. */
bool hardware_region(struct hardware *hardware, struct region *region, int cpu, int node,
                     size_t bytes, bool huge_pages, struct error *error);

/* Makes `cycle_memory` at least so large. */
bool hardware_cycle_memory(struct hardware *hardware, int cpu, int node, size_t bytes,
                           bool small_pages, struct error *error);

/* Runs a chain kernel untimed. */
static inline void spin(const struct port *port, enum kernel kernel, uint64_t count) {
    uint64_t sum = 0;
    port->kernels[kernel].bare(&sum, NULL, count, 0, 0, &sum);
}

bool hardware_play(struct rig *rig, struct play *play, struct error *error);
bool hardware_lay_cycle(struct rig *rig, struct cycle *cycle, struct error *error);
bool hardware_run_traffic(struct rig *rig, struct traffic *traffic, struct error *error);
bool hardware_run_contest(struct rig *rig, struct contest *contest, struct error *error);
bool hardware_run_chain(struct rig *rig, struct chain *chain, struct error *error);
bool hardware_gauge_clocks(struct rig *rig, const int *cpus, size_t count, double gauge_ticks,
                           struct thread_report *threads, struct error *error);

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
    struct region *pools; /* by node's place in the topology, then name, then generation */
    bool *pool_is_fresh;  /* by node's place, then name */
    size_t generation;
    struct region *evictors; /* by CPU number */
    struct region cycle_memory, traffic_memory, chain_memory, lock_memory;
    bool cycle_has_small_pages;
    size_t cycle_slots;
    void *cycle_cursor;
    size_t traffic_cursor_bytes;
};

static inline struct hardware *hardware_of(struct rig *rig) {
    return (struct hardware *)rig;
}

struct line_set {
    char *base;
    uint32_t offsets[MOST_NAMED_LINES];
    size_t count;
};

/* The lines of a name: LIVE_LINES, or as many as `layout` has if that is several. Each name has a
 * pool of its own. `cpu` first touches it, if it has to be made. */
bool hardware_lines(struct hardware *hardware, int cpu, int home, size_t set_number, size_t name,
                    struct named_lines layout, struct line_set *lines, struct error *error);

/* Remakes `region` on `cpu` unless it is already on `node` and large enough. */
bool hardware_region(struct hardware *hardware, struct region *region, int cpu, int node,
                     size_t bytes, bool huge_pages, struct error *error);

/* Makes `cycle_memory` at least so large. */
bool hardware_cycle_memory(struct hardware *hardware, int cpu, int node, size_t bytes,
                           bool small_pages, struct error *error);

struct placed_lock {
    void *lock;
    char *data; /* zeroed lines for it to guard, on other pages */
};

/* Makes a lock for threads on `cpus`. Each `set_number` has other pages, as far as memory allows.
 */
bool hardware_place_lock(struct hardware *hardware, const struct lock_type *type, const int *cpus,
                         size_t count, int home, size_t set_number, size_t data_lines,
                         struct placed_lock *placed, struct error *error);

/* Runs a chain kernel untimed. */
static inline void spin(const struct port *port, enum kernel kernel, uint64_t count) {
    uint64_t sum = 0;
    port->kernels[kernel].bare(&sum, NULL, count, 0, 0, &sum);
}

bool hardware_play(struct rig *rig, struct play *play, struct error *error);
bool hardware_lay_cycle(struct rig *rig, struct cycle *cycle, struct error *error);
bool hardware_run_traffic(struct rig *rig, struct traffic *traffic, struct error *error);
bool hardware_run_contest(struct rig *rig, struct contest *contest, struct error *error);
bool hardware_run_lock_turns(struct rig *rig, struct lock_turns *turns, struct error *error);
bool hardware_run_chain(struct rig *rig, struct chain *chain, struct error *error);
bool hardware_gauge_clocks(struct rig *rig, const int *cpus, size_t count, double gauge_ticks,
                           struct thread_report *threads, struct error *error);

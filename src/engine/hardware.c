/* The real rig's clock and memory. */

#include "engine/hardware.h"

#include "base/memory.h"
#include "base/random.h"
#include "machine/placement.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

/* Blocks take turns among so many groups of LIVE_LINES pages. */
enum { PAGE_GROUPS = 8 };

struct region_job {
    struct region *region;
    size_t bytes;
    int node, near_node;
    bool huge_pages, made;
    struct error *error;
};

static void make_region(void *context, size_t rank) {
    (void)rank;
    struct region_job *job = context;
    job->made = region_create(job->region, job->bytes, job->node, job->near_node, job->huge_pages,
                              job->error);
}

bool hardware_region(struct hardware *hardware, struct region *region, int cpu, int node,
                     size_t bytes, bool huge_pages, struct error *error) {
    if (region->start && region->node == node && region->bytes >= bytes)
        return true;
    region_free(region);
    struct region_job job = {
        region,     bytes, node, topology_cpu(hardware->rig.topology, cpu)->node,
        huge_pages, false, error};
    if (!team_run(hardware->team, &cpu, 1, make_region, &job, error))
        return false;
    /* Where a container refuses to bind memory, pages land near the CPU that first touches them. */
    const struct cpu *toucher = job.made ? NULL : cpu_near_node(hardware->rig.topology, node);
    if (!toucher || toucher->node != node || job.near_node == node)
        return job.made;
    job.near_node = node;
    return team_run(hardware->team, &toucher->id, 1, make_region, &job, error) && job.made;
}

bool hardware_lines(struct hardware *hardware, int cpu, int home, size_t set_number, size_t name,
                    struct named_lines layout, struct line_set *lines, struct error *error) {
    const struct topology *topology = hardware->rig.topology;
    size_t place = (size_t)(topology_node(topology, home) - topology->nodes) * MOST_NAMES + name;
    struct region *pool =
        &hardware->pools[place * POOL_GENERATIONS + hardware->generation % POOL_GENERATIONS];
    size_t page_bytes = base_page_bytes();
    size_t group_count = page_bytes > 16 * KIB ? PAGE_GROUPS / 4 : PAGE_GROUPS;
    if (!hardware->pool_is_fresh[place]) {
        struct region fresh = {0};
        if (!hardware_region(hardware, &fresh, cpu, home, group_count * LIVE_LINES * page_bytes,
                             false, error))
            return false;
        region_free(pool);
        *pool = fresh;
        hardware->pool_is_fresh[place] = true;
    }

    /* Lines are two apart, as some prefetchers fetch pairs, and all in different cache sets. */
    size_t slot_bytes = 2 * hardware->rig.port.line_bytes;
    size_t slot_count = min_size(page_bytes / slot_bytes, LIVE_LINES);
    size_t group = set_number % group_count;
    uint32_t slots[LIVE_LINES];
    random_order(&(struct random){group + (hardware->generation + name) * PAGE_GROUPS}, slots,
                 LIVE_LINES);
    lines->count = layout.count > 1 ? layout.count : LIVE_LINES;
    lines->base =
        pool->start + (lines->count > LIVE_LINES ? group / 2 * 2 : group) * LIVE_LINES * page_bytes;
    size_t turn = set_number / group_count;
    for (size_t i = 0; i < lines->count; i++)
        lines->offsets[i] =
            (uint32_t)(layout.is_packed ? 5 * turn % (LIVE_LINES / 2) * page_bytes +
                                              i * hardware->least_line_bytes
                                        : i * page_bytes + (slots[i % LIVE_LINES] + 5 * turn) %
                                                               slot_count * slot_bytes);
    return true;
}

bool hardware_cycle_memory(struct hardware *hardware, int cpu, int node, size_t bytes,
                           bool small_pages, struct error *error) {
    if (hardware->cycle_has_small_pages != small_pages)
        region_free(&hardware->cycle_memory);
    hardware->cycle_has_small_pages = small_pages;
    return hardware_region(hardware, &hardware->cycle_memory, cpu, node, bytes, !small_pages,
                           error);
}

static double system_clock_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* The tightest of a few brackets, in case one is interrupted. */
static struct instant now(struct rig *rig) {
    const struct hardware *hardware = hardware_of(rig);
    struct instant best = {0};
    double tightest_ticks = INFINITY;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t before = hardware->ticks();
        double time_ns = hardware->clock_ns();
        double bracket_ticks = (double)(hardware->ticks() - before);
        if (bracket_ticks >= tightest_ticks)
            continue;
        tightest_ticks = bracket_ticks;
        best = (struct instant){(double)before + bracket_ticks / 2, time_ns};
    }
    return best;
}

static void time_delays(struct rig *rig, uint32_t longest_delay, double *ticks, size_t count) {
    struct random random = {longest_delay};
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        ticks[i] = (double)rig->port.kernels[KERNEL_EMPTY].timed(
            &sum, NULL, 1 + random_below(&random, longest_delay), 0, 0, &sum);
}

static void time_reloads(struct rig *rig, bool flushed, double *ticks, size_t count) {
    AUTO_FREE char *lines = allocate_apart(LIVE_LINES, APART_BYTES);
    struct random random = {count};
    uint32_t offsets[LIVE_LINES];
    uint64_t sum = 0;
    for (uint32_t i = 0; i < LIVE_LINES; i++)
        offsets[i] = i * APART_BYTES;
    for (size_t i = 0; i < count; i++) {
        random_draw(&random, offsets, LIVE_LINES, LIVE_LINES);
        rig->port.kernels[flushed ? KERNEL_FLUSH : KERNEL_LOAD].bare(lines, offsets, LIVE_LINES, 0,
                                                                     0, &sum);
        ticks[i] =
            (double)rig->port.kernels[KERNEL_LOAD].timed(lines, offsets, LIVE_LINES, 0, 0, &sum);
    }
}

static bool keep_awake(struct rig *rig, const struct cpu_list *cpus, struct error *error) {
    return team_keep_awake(hardware_of(rig)->team, cpus, error);
}

static bool verify_regions(struct region *regions, size_t count, bool *verified,
                           struct error *error) {
    for (size_t i = 0; i < count; i++) {
        if (!regions[i].start)
            continue;
        if (!region_verify(&regions[i], error))
            return false;
        *verified &= regions[i].verified;
    }
    return true;
}

static bool verify_memory(struct rig *rig, bool *verified, struct error *error) {
    struct hardware *hardware = hardware_of(rig);
    *verified = true;
    for (size_t place = 0; place < rig->topology->node_count * MOST_NAMES; place++)
        if (!verify_regions(&hardware->pools[place * POOL_GENERATIONS +
                                             hardware->generation % POOL_GENERATIONS],
                            1, verified, error))
            return false;
    return verify_regions(&hardware->cycle_memory, 1, verified, error) &&
           verify_regions(&hardware->traffic_memory, 1, verified, error) &&
           verify_regions(&hardware->lock_memory, 1, verified, error);
}

static void renew_memory(struct rig *rig) {
    struct hardware *hardware = hardware_of(rig);
    hardware->generation++;
    for (size_t place = 0; place < rig->topology->node_count * MOST_NAMES; place++)
        hardware->pool_is_fresh[place] = false;
    region_free(&hardware->cycle_memory);
    region_free(&hardware->traffic_memory);
    region_free(&hardware->chain_memory);
    region_free(&hardware->lock_memory);
}

static void free_regions(struct region *regions, size_t count) {
    for (size_t i = 0; i < count; i++)
        region_free(&regions[i]);
    free(regions);
}

static void close_rig(struct rig *rig) {
    struct hardware *hardware = hardware_of(rig);
    team_destroy(hardware->team);
    renew_memory(rig);
    free_regions(hardware->pools, rig->topology->node_count * MOST_NAMES * POOL_GENERATIONS);
    free_regions(hardware->evictors, rig->topology->id_limit);
    free(hardware->pool_is_fresh);
    free(hardware);
}

struct rig *hardware_rig_open(const struct topology *topology, const struct port *port,
                              struct cpu_policy policy) {
    static const struct rig_operations real = {
        .now = now,
        .time_delays = time_delays,
        .time_reloads = time_reloads,
        .gauge_clocks = hardware_gauge_clocks,
        .keep_awake = keep_awake,
        .play = hardware_play,
        .lay_cycle = hardware_lay_cycle,
        .run_traffic = hardware_run_traffic,
        .run_contest = hardware_run_contest,
        .run_lock_turns = hardware_run_lock_turns,
        .run_chain = hardware_run_chain,
        .verify_memory = verify_memory,
        .renew_memory = renew_memory,
        .close = close_rig,
    };
    struct hardware *hardware = allocate(1, sizeof *hardware);
    hardware->rig = (struct rig){&real, topology, *port, policy};
    hardware->ticks = port_ticks;
    hardware->clock_ns = system_clock_ns;
    size_t line_bytes = max_size(port->line_bytes, topology->line_bytes);
    /* Where nobody tells, too wide a guess only wastes space. */
    hardware->rig.port.line_bytes = line_bytes ? min_size(line_bytes, APART_BYTES / 2) : 128;
    size_t least_bytes = topology->least_line_bytes ? topology->least_line_bytes : port->line_bytes;
    hardware->least_line_bytes = least_bytes ? least_bytes : 64;
    hardware->team = team_create(topology, 5);
    hardware->pools =
        allocate(topology->node_count * MOST_NAMES * POOL_GENERATIONS, sizeof *hardware->pools);
    hardware->pool_is_fresh =
        allocate(topology->node_count * MOST_NAMES, sizeof *hardware->pool_is_fresh);
    hardware->evictors = allocate(topology->id_limit, sizeof *hardware->evictors);
    return &hardware->rig;
}

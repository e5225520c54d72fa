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

bool hardware_lines(struct hardware *hardware, int cpu, int home, size_t set_number,
                    struct line_set *lines, struct error *error) {
    const struct topology *topology = hardware->rig.topology;
    size_t node_place = (size_t)(topology_node(topology, home) - topology->nodes);
    struct region *pool =
        &hardware->pools[node_place * POOL_GENERATIONS + hardware->generation % POOL_GENERATIONS];
    size_t page_bytes = base_page_bytes();
    size_t group_count = page_bytes > 16 * KIB ? PAGE_GROUPS / 4 : PAGE_GROUPS;
    if (!hardware->pool_is_fresh[node_place]) {
        struct region fresh = {0};
        if (!hardware_region(hardware, &fresh, cpu, home, group_count * LIVE_LINES * page_bytes,
                             false, error))
            return false;
        region_free(pool);
        *pool = fresh;
        hardware->pool_is_fresh[node_place] = true;
    }

    /* Lines are two apart, as some prefetchers fetch pairs, and all in different cache sets. */
    size_t slot_bytes = 2 * hardware->rig.port.line_bytes;
    size_t slot_count = min_size(page_bytes / slot_bytes, LIVE_LINES);
    size_t group = set_number % group_count;
    uint32_t slots[LIVE_LINES];
    random_order(&(struct random){group + hardware->generation * PAGE_GROUPS}, slots, LIVE_LINES);
    lines->base = pool->start + group * LIVE_LINES * page_bytes;
    for (size_t page = 0; page < LIVE_LINES; page++)
        lines->offsets[page] =
            (uint32_t)(page * page_bytes +
                       (slots[page] + 5 * (set_number / group_count)) % slot_count * slot_bytes);
    return true;
}

/* The tightest of a few brackets, in case one is interrupted. */
static struct instant now(struct rig *rig) {
    (void)rig;
    struct instant best = {0};
    double tightest_ticks = INFINITY;
    for (int attempt = 0; attempt < 3; attempt++) {
        struct timespec time;
        uint64_t before = port_ticks();
        clock_gettime(CLOCK_MONOTONIC_RAW, &time);
        double bracket_ticks = (double)(port_ticks() - before);
        if (bracket_ticks >= tightest_ticks)
            continue;
        tightest_ticks = bracket_ticks;
        best = (struct instant){(double)before + bracket_ticks / 2,
                                (double)time.tv_sec * 1e9 + (double)time.tv_nsec};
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
    for (size_t node = 0; node < rig->topology->node_count; node++)
        if (!verify_regions(
                &hardware->pools[node * POOL_GENERATIONS + hardware->generation % POOL_GENERATIONS],
                1, verified, error))
            return false;
    return verify_regions(&hardware->cycle_memory, 1, verified, error) &&
           verify_regions(&hardware->traffic_memory, 1, verified, error);
}

static void renew_memory(struct rig *rig) {
    struct hardware *hardware = hardware_of(rig);
    hardware->generation++;
    for (size_t node = 0; node < rig->topology->node_count; node++)
        hardware->pool_is_fresh[node] = false;
    region_free(&hardware->cycle_memory);
    region_free(&hardware->traffic_memory);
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
    free_regions(hardware->pools, rig->topology->node_count * POOL_GENERATIONS);
    free_regions(hardware->evictors, rig->topology->id_limit);
    free(hardware->pool_is_fresh);
    free(hardware);
}

/* A governor looks at the load every few milliseconds, and the fabric has a clock of its own that
 * rises under any governor. On bare metal with no cpufreq, the firmware may be the governor. A
 * guest with none has nothing that we know to wait for. */
double warm_up_ns_on(const struct identity *machine) {
    if (!machine->governor.text[0] && machine->hypervisor.text[0])
        return 0;
    return text_equal(machine->governor.text, "performance") ? 10e6 : 50e6;
}

struct rig *hardware_rig_open(const struct topology *topology, const struct port *port,
                              double warm_up_ns) {
    static const struct rig_operations real = {
        .now = now,
        .time_delays = time_delays,
        .play = hardware_play,
        .lay_cycle = hardware_lay_cycle,
        .run_traffic = hardware_run_traffic,
        .run_contest = hardware_run_contest,
        .verify_memory = verify_memory,
        .renew_memory = renew_memory,
        .close = close_rig,
    };
    struct hardware *hardware = allocate(1, sizeof *hardware);
    hardware->rig = (struct rig){&real, topology, *port, warm_up_ns};
    size_t line_bytes = max_size(port->line_bytes, topology->line_bytes);
    /* Where nobody tells, too wide a guess only wastes space. */
    hardware->rig.port.line_bytes = line_bytes ? min_size(line_bytes, APART_BYTES / 2) : 128;
    hardware->team = team_create(topology, 5);
    hardware->pools = allocate(topology->node_count * POOL_GENERATIONS, sizeof *hardware->pools);
    hardware->pool_is_fresh = allocate(topology->node_count, sizeof *hardware->pool_is_fresh);
    hardware->evictors = allocate(topology->id_limit, sizeof *hardware->evictors);
    return &hardware->rig;
}

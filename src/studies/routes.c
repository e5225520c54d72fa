#include "studies/routes.h"

#include "base/memory.h"
#include "engine/cores.h"
#include "machine/pairs.h"
#include "machine/placement.h"
#include "machine/region.h"
#include "stats/summary.h"
#include "studies/schedule.h"

#include <math.h>
#include <stdlib.h>

enum { SLICES = 20, OPENING_SLICES = 10 };

/* Four times all the caches of these cores, so that few reads hit. */
static size_t uncached_bytes(const struct topology *topology, const struct cpu_list *cores) {
    size_t bytes = 0;
    int last_l3 = ABSENT;
    for (size_t i = 0; i < cores->count; i++) {
        const struct cpu *cpu = topology_cpu(topology, cores->ids[i]);
        bytes += cpu->cache_bytes[LEVEL_L2] +
                 (cpu->cache[LEVEL_L3] != last_l3 ? cpu->cache_bytes[LEVEL_L3] : 0);
        last_l3 = cpu->cache[LEVEL_L3];
    }
    return max_size(4 * bytes, 256 * MIB);
}

/* Short enough to fall between two of a rival's time slices, and long beside starting the threads.
 */
static double slice_s(const struct route *route) {
    return 1e-3 + 5e-6 * (double)route->cpus.count;
}

/* The opening slices empty the caches of the readers' lines, and are not counted. */
static bool take_flow(struct figure *figure, struct session *session, struct reading *reading,
                      struct error *error) {
    const struct route *route = (const struct route *)figure;
    struct routes *routes = figure->study;
    struct engine *engine = &session->engine;
    size_t line_bytes = session->port.line_bytes;
    if (routes->is_loaded && routes->laid_at != engine->cycles_laid &&
        !chaser_lay(&routes->chaser, session, routes->items[0].bytes / line_bytes, line_bytes,
                    error))
        return false;
    routes->laid_at = engine->cycles_laid;
    double slice_ticks = slice_s(route) * 1e9 * engine->timer.ticks_per_ns;
    struct traffic traffic = {.cpus = route->cpus.ids,
                              .thread_count = route->cpus.count,
                              .home = route->memory_node,
                              .bytes = route->bytes,
                              .chasing = routes->is_loaded,
                              .pause_cycles = route->pause_cycles};
    /* Mapping the buffer takes long enough for waiting cores to go cold, so that comes first. */
    for (size_t opening = 0; opening < 2; opening++) {
        traffic.duration_ticks = slice_ticks * OPENING_SLICES / 2;
        if (!wake_cores(engine, &route->cpus, route->memory_node, error) ||
            !engine->rig->operations->run_traffic(engine->rig, &traffic, error))
            return false;
    }
    traffic.duration_ticks = slice_ticks;
    struct slices slices = {0};
    AUTO(values_free) struct values rates_gb_per_s = {0};
    double loads_per_tick = 0;
    while (slices_go_on(&slices, SLICES)) {
        double start_s = session_elapsed_s(session);
        if (!engine->rig->operations->run_traffic(engine->rig, &traffic, error))
            return false;
        if (!slices_keep(&slices, session, start_s, traffic.lost_ticks > 0.1 * slice_ticks))
            continue;
        values_add(&rates_gb_per_s, traffic.bytes_per_tick * engine->timer.ticks_per_ns);
        loads_per_tick += routes->is_loaded ? 1 / traffic.chase_ticks : 0;
    }
    reading->values[0] = mean_of(rates_gb_per_s.items, rates_gb_per_s.count);
    reading->half_interval = half_interval_of(rates_gb_per_s.items, rates_gb_per_s.count);
    reading->values[1] = (double)slices.clean / loads_per_tick / engine->timer.ticks_per_ns;
    reading->doubts =
        slices_doubts(&slices, SLICES) | doubts_of_home(session->topology, route->memory_node);
    return true;
}

/* A flushed line gives the latency of memory in a millisecond; a chase has to outgrow the caches.
 */
static bool take_idle(struct figure *figure, struct session *session, struct reading *reading,
                      struct error *error) {
    static const struct sampling sampling = {
        .samples = 1024, .limit_s = 1, .blocks = 16, .least_batch = 8};
    const struct route *route = figure->study;
    int cpu = figure->cpus.ids[0];
    reading->doubts = doubts_of_home(session->topology, route->memory_node);
    if (session->port.lacks[KERNEL_FLUSH] || session->port.flush_may_stop_short) {
        struct chaser chaser = {.cpu = cpu,
                                .home = route->memory_node,
                                .max_bytes = uncached_bytes(session->topology, &figure->cpus)};
        return (check_memory_fits(session->topology, chaser.home, chaser.max_bytes, error) ||
                FAIL(error, STATUS_UNSUPPORTED, "too little memory to chase past the caches")) &&
               chaser_take(&chaser, session, chaser.max_bytes, reading, error);
    }
    AUTO(measurement_free) struct measurement measurement = {0};
    if (!measure_on_pair(&session->engine, event_in_grid(OP_LOAD, STATE_INVALID), (int[]){cpu, cpu},
                         route->memory_node, &sampling, &measurement, error))
        return false;
    read_measurement(reading, &measurement);
    return true;
}

static struct route *add_route(struct routes *routes, const struct topology *topology, int cpu_node,
                               int memory_node, struct cpu_list cpus) {
    struct route *route = APPEND(routes->items, routes->count);
    *route = (struct route){.cpu_node = cpu_node,
                            .memory_node = memory_node,
                            .cpus = cpus,
                            .bytes = uncached_bytes(topology, &cpus)};
    return route;
}

/* Returns the seconds that a run should take. */
static double make_figures(struct routes *routes, const struct session *session) {
    static const struct figure_type flow = {.activity = "memory nodes", .take = take_flow};
    static const struct figure_type idle = {.activity = "memory nodes", .take = take_idle};
    double expected_s = 0;
    for (struct route *route = routes->items; route < routes->items + routes->count; route++) {
        route->flow =
            (struct figure){.type = &flow,
                            .study = routes,
                            .cpus = route->cpus,
                            .expected_s = 1.2 * (SLICES + OPENING_SLICES) * slice_s(route)};
        route->idle = (struct figure){
            .type = &idle, .study = route, .cpus = {route->cpus.ids, 1}, .expected_s = 4e-3};
        struct error reason;
        if (!check_memory_fits(session->topology, route->memory_node,
                               (routes->is_loaded ? 2 : 1) * route->bytes, &reason))
            route->flow.skipped = text_of("too little memory to read past the caches");
        bool maps_buffer = route == routes->items || route[-1].memory_node != route->memory_node ||
                           route->rank != ROUTE_OTHER;
        expected_s += route->flow.expected_s + route->idle.expected_s +
                      session->policy.hold_ns / 1e9 +
                      (maps_buffer ? (double)route->bytes / 4e9 : 0);
    }
    return expected_s;
}

static struct distance distance_of(const struct topology *topology, const struct route *route) {
    return distance_to_node(topology, topology_cpu(topology, route->cpus.ids[0]),
                            route->memory_node);
}

static void rank_routes(const struct topology *topology, const struct routes *routes) {
    AUTO(distance_classes_free) struct distance_classes seen = {0};
    struct route *nearest = NULL;
    for (struct route *route = routes->items; route < routes->items + routes->count; route++) {
        struct distance distance = distance_of(topology, route);
        route->rank =
            distance_class_of(&seen, &distance)->population++ ? ROUTE_OTHER : ROUTE_NEW_DISTANCE;
        struct distance least = distance_of(topology, nearest ? nearest : route);
        if (!nearest || distance_compare(&distance, &least) < 0)
            nearest = route;
        if (route + 1 == routes->items + routes->count ||
            route[1].memory_node != route->memory_node) {
            nearest->rank = ROUTE_NEAREST;
            nearest = NULL;
        }
    }
}

/* Memory nodes are the outer loop, so that a node's buffer serves many routes in a row. */
double routes_between_nodes(struct routes *routes, const struct session *session) {
    const struct topology *topology = session->topology;
    const struct cpu *leader = leading_cpu(topology);
    for (const struct node *memory = topology->nodes;
         memory < topology->nodes + topology->node_count; memory++)
        for (const struct node *from = topology->nodes;
             memory->usable && from < topology->nodes + topology->node_count; from++) {
            struct cpu_list cores =
                cores_of_node(topology, from->id, leader->node == from->id ? leader : NULL);
            if (cores.count)
                add_route(routes, topology, from->id, memory->id, cores);
        }
    rank_routes(topology, routes);
    return make_figures(routes, session);
}

double routes_under_load(struct routes *routes, const struct session *session,
                         const struct chaser *chaser) {
    static const uint64_t pauses_cycles[] = {UINT64_MAX, 65536, 16384, 8192, 4096,
                                             2048,       1024,  512,   0};
    const struct cpu *cpu = topology_cpu(session->topology, chaser->cpu);
    *routes = (struct routes){.chaser = *chaser, .is_loaded = true, .laid_at = SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(pauses_cycles); i++) {
        struct route *route = add_route(routes, session->topology, cpu->node, chaser->home,
                                        cores_of_node(session->topology, cpu->node, cpu));
        route->rank = ROUTE_OTHER;
        /* The first point is the idle one, whose cycle need only outgrow the one core's caches. */
        if (i)
            route->pause_cycles = pauses_cycles[i];
        else
            route->cpus.count = 1;
    }
    routes->items[0].bytes = uncached_bytes(session->topology, &routes->items[0].cpus);
    return make_figures(routes, session);
}

static void schedule_once(struct schedule *schedule, struct figure *figure,
                          const struct session *session) {
    if (!figure->reading_count || figure->readings[figure->reading_count - 1].run != session->run)
        schedule_add(schedule, figure);
}

bool routes_run(struct routes *routes, enum route_rank last_rank, struct session *session,
                double deadline_s, struct error *error) {
    AUTO(schedule_free) struct schedule schedule = {0};
    for (enum route_rank rank = 0; rank <= last_rank; rank++)
        for (struct route *route = routes->items; route < routes->items + routes->count; route++) {
            if (route->rank == rank && !routes->is_loaded)
                schedule_once(&schedule, &route->idle, session);
            if (route->rank == rank)
                schedule_once(&schedule, &route->flow, session);
        }
    return schedule_take(&schedule, session, deadline_s, error);
}

void routes_record(const struct routes *routes, const struct session *session, json_t *result,
                   json_t *records) {
    for (const struct route *route = routes->items; route < routes->items + routes->count;
         route++) {
        json_t *record = append_object(records);
        put_id(record, "cpu_node", route->cpu_node);
        put_id(record, "memory_node", route->memory_node);
        struct distance distance = distance_of(session->topology, route);
        record_distance(record, session->topology, &distance);
        put_ids(record, "cpus", &route->cpus);
        put_count(record, "threads", route->cpus.count - routes->is_loaded);
        if (routes->is_loaded)
            put_id(record, "pause_cycles",
                   route->cpus.count > 1 ? (int)route->pause_cycles : ABSENT);
        record_figure(result, record, session, "read", "gb_per_s", &route->flow, 0);
        record_interval(record, session, "read_interval_gb_per_s", &route->flow);
        if (!routes->is_loaded)
            record_interval(record, session, "interval_ns", &route->idle);
        record_figure(result, record, session, "latency", "ns",
                      routes->is_loaded ? &route->flow : &route->idle, routes->is_loaded);
    }
}

void routes_free(struct routes *routes) {
    for (size_t i = 0; i < routes->count; i++) {
        cpu_list_free(&routes->items[i].cpus);
        figure_free(&routes->items[i].flow);
        figure_free(&routes->items[i].idle);
    }
    free(routes->items);
}

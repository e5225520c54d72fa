/* Latency and bandwidth from a node's cores to a node's memory. */

#include "base/memory.h"
#include "machine/pairs.h"
#include "machine/placement.h"
#include "machine/region.h"
#include "studies/memory.h"

#include <math.h>
#include <stdlib.h>

#define FLOW_S 0.02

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

static struct route *add_route(struct routes *routes, const struct topology *topology, int cpu_node,
                               int memory_node, struct cpu_list cpus) {
    struct route *route = APPEND(routes->items, routes->count);
    *route = (struct route){.cpu_node = cpu_node,
                            .memory_node = memory_node,
                            .cpus = cpus,
                            .bytes = uncached_bytes(topology, &cpus)};
    struct error reason;
    if (!check_memory_fits(topology, memory_node, 2 * route->bytes, &reason))
        route->skipped = label_of("too little memory to read past the caches");
    return route;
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
struct routes routes_between_nodes(const struct session *session) {
    const struct topology *topology = session->topology;
    struct routes routes = {0};
    for (const struct node *memory = topology->nodes;
         memory < topology->nodes + topology->node_count; memory++)
        for (const struct node *from = topology->nodes;
             memory->usable && from < topology->nodes + topology->node_count; from++) {
            struct cpu_list cores = cores_of_node(topology, from->id, NULL);
            if (cores.count)
                add_route(&routes, topology, from->id, memory->id, cores);
        }
    rank_routes(topology, &routes);
    return routes;
}

struct routes routes_under_load(const struct session *session, const struct chaser *chaser) {
    static const uint64_t pauses_cycles[] = {UINT64_MAX, 65536, 16384, 8192, 4096,
                                             2048,       1024,  512,   0};
    const struct cpu *cpu = topology_cpu(session->topology, chaser->cpu);
    struct routes routes = {0};
    for (size_t i = 0; i < COUNT_OF(pauses_cycles); i++) {
        struct route *route = add_route(&routes, session->topology, cpu->node, chaser->home,
                                        cores_of_node(session->topology, cpu->node, cpu));
        route->rank = ROUTE_OTHER;
        /* The first point is the idle one. */
        if (i)
            route->pause_cycles = pauses_cycles[i];
        else
            route->cpus.count = 1;
    }
    return routes;
}

static double route_expected_s(const struct session *session) {
    return 2 * FLOW_S + session->warm_up_s;
}

double routes_expected_s(const struct session *session, const struct routes *routes) {
    double expected_s = 0;
    for (size_t i = 0; i < routes->count; i++) {
        bool new_buffer = !i || routes->items[i].memory_node != routes->items[i - 1].memory_node;
        expected_s +=
            route_expected_s(session) + (new_buffer || routes->items[i].rank != ROUTE_OTHER
                                             ? (double)routes->items[i].bytes / 4e9
                                             : 0);
    }
    return expected_s;
}

/* The first flow wakes the cores and empties the caches, and is not counted. */
static bool flow(struct route *route, struct session *session, bool chasing, struct error *error) {
    struct rig *rig = session->engine.rig;
    double ticks_per_ns = session->engine.timer.ticks_per_ns;
    struct traffic traffic = {.cpus = route->cpus.ids,
                              .thread_count = route->cpus.count,
                              .home = route->memory_node,
                              .bytes = route->bytes,
                              .chasing = chasing,
                              .pause_cycles = route->pause_cycles,
                              .duration_ticks =
                                  (FLOW_S / 2 * 1e9 + rig->warm_up_ns) * ticks_per_ns};
    if (!rig->operations->run_traffic(rig, &traffic, error))
        return false;
    traffic.duration_ticks = FLOW_S * 1e9 * ticks_per_ns;
    if (!rig->operations->run_traffic(rig, &traffic, error))
        return false;
    runs_add(&route->gb_per_s, traffic.bytes_per_tick * ticks_per_ns);
    if (chasing)
        runs_add(&route->latency_ns, traffic.chase_ticks / ticks_per_ns);
    session_advance(session, "memory nodes", route_expected_s(session));
    return true;
}

/* A flushed line gives the latency of memory in a millisecond; a chase has to outgrow the caches.
 */
static bool measure_idle_latency(struct route *route, struct session *session, doubt_set *doubts,
                                 struct error *error) {
    int cpu = route->cpus.ids[0];
    if (session->port.no_flush_reason || session->port.flush_may_stop_short) {
        struct chaser chaser = {.cpu = cpu,
                                .home = route->memory_node,
                                .max_bytes =
                                    uncached_bytes(session->topology, &(struct cpu_list){&cpu, 1})};
        double latency_ns = 0;
        if (!chaser_measure(&chaser, session, chaser.max_bytes / session->port.line_bytes,
                            session->port.line_bytes, &latency_ns, error))
            return false;
        runs_add(&route->latency_ns, latency_ns);
        return true;
    }
    static const struct sampling sampling = {
        .samples = 1024, .limit_s = 1, .blocks = 16, .least_batch = 8, .retries = 1};
    AUTO(measurement_free) struct measurement measurement = {0};
    if (!session_measure_pair(session, event_in_grid(OP_LOAD, STATE_INVALID), (int[]){cpu, cpu},
                              route->memory_node, &sampling, &measurement, error))
        return false;
    runs_add(&route->latency_ns, measurement.latency_ns);
    *doubts |= measurement.doubts & doubt_if(true, DOUBT_BUSY_CPU);
    return true;
}

bool routes_measure_nodes(struct routes *routes, enum route_rank last_rank, struct session *session,
                          double deadline_s, doubt_set *doubts, struct error *error) {
    for (enum route_rank rank = 0; rank <= last_rank; rank++)
        for (struct route *route = routes->items;
             route < routes->items + routes->count && session_elapsed_s(session) < deadline_s;
             route++) {
            if (route->rank != rank || route->last_run == routes->run_count ||
                route->skipped.text[0])
                continue;
            route->last_run = routes->run_count;
            if (!measure_idle_latency(route, session, doubts, error) ||
                !flow(route, session, false, error))
                return false;
        }
    return true;
}

bool routes_measure_loaded(struct routes *routes, struct session *session, struct chaser *chaser,
                           struct error *error) {
    if (!routes->count || routes->items[0].skipped.text[0])
        return true;
    size_t line_bytes = session->port.line_bytes;
    if (!chaser_lay(chaser, session,
                    uncached_bytes(session->topology, &routes->items[0].cpus) / line_bytes,
                    line_bytes, error))
        return false;
    for (size_t i = 0; i < routes->count; i++)
        if (!flow(&routes->items[i], session, true, error))
            return false;
    return true;
}

void routes_record(const struct routes *routes, const struct session *session, bool loaded,
                   json_t *result) {
    json_t *array = put_array(result, loaded ? "loaded" : "nodes");
    for (const struct route *route = routes->items; route < routes->items + routes->count;
         route++) {
        json_t *record = append_object(array);
        put_id(record, "cpu_node", route->cpu_node);
        put_id(record, "memory_node", route->memory_node);
        struct distance distance = distance_of(session->topology, route);
        record_distance(record, session->topology, &distance);
        put_ids(record, "cpus", &route->cpus);
        put_count(record, "threads", route->cpus.count - loaded);
        if (loaded)
            put_id(record, "pause_cycles",
                   route->cpus.count > 1 ? (int)route->pause_cycles : ABSENT);
        record_runs(record, "latency", "ns", &route->latency_ns);
        record_runs(record, "read", "gb_per_s", &route->gb_per_s);
        if (route->skipped.text[0])
            put_text(record, "skipped", route->skipped.text);
        else if (!route->gb_per_s.count && !is_dry_run(session))
            record_unmeasured(result, record);
    }
}

void routes_free(struct routes *routes) {
    for (size_t i = 0; i < routes->count; i++) {
        cpu_list_free(&routes->items[i].cpus);
        runs_free(&routes->items[i].latency_ns);
        runs_free(&routes->items[i].gb_per_s);
    }
    free(routes->items);
}

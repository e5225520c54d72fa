#pragma once

/* Latency and bandwidth from a node's cores to a node's memory. */

#include "studies/chaser.h"

/* In the order of measuring, in case time runs out. Each memory node has one nearest route. */
enum route_rank { ROUTE_NEAREST, ROUTE_NEW_DISTANCE, ROUTE_OTHER };

/* From the cores of one node to one node's memory: at full speed, or under a stated load. */
struct route {
    struct figure flow; /* GB/s; under load, the chase's latency too */
    struct figure idle; /* the latency with no load */
    int cpu_node, memory_node;
    enum route_rank rank;
    struct cpu_list cpus;
    size_t bytes;
    uint64_t pause_cycles;
};

struct routes {
    struct route *items;
    size_t count;
    struct chaser chaser; /* of routes under load */
    bool is_loaded;
    size_t laid_at; /* the engine's count of cycles when the chaser's was laid */
};

/* Each fills `routes`, which must then stay where it is, and returns the seconds that a run should
 * take. */
double routes_between_nodes(struct routes *routes, const struct session *session);
double routes_under_load(struct routes *routes, const struct session *session,
                         const struct chaser *chaser);

/* Takes, by rank, those up to `last_rank` that this run has not reached yet. */
bool routes_run(struct routes *routes, enum route_rank last_rank, struct session *session,
                double deadline_s, struct error *error);
void routes_record(const struct routes *routes, const struct session *session, json_t *result,
                   json_t *records);
void routes_free(struct routes *routes);

#pragma once

/* Latency against working-set size, the cache levels, node to node, and latency under load. */

#include "studies/study.h"

struct memory_request {
    int cpu, home;    /* ABSENT: the first usable CPU; its node */
    size_t max_bytes; /* 0: well past the last cache */
    bool small_pages, loaded;
};

struct study *memory_study(const struct session *session, const struct memory_request *request,
                           struct error *error);

/* The rest is for the parts of this study. */

struct chaser {
    int cpu, home;
    size_t max_bytes;
    bool small_pages;
    size_t page_bytes; /* those that the kernel gave */
    double core_ghz;
    doubt_set doubts;
};

bool chaser_lay(struct chaser *chaser, struct session *session, size_t slot_count,
                size_t stride_bytes, struct error *error);
bool chaser_measure(struct chaser *chaser, struct session *session, size_t slot_count,
                    size_t stride_bytes, double *latency_ns, struct error *error);

/* The L1's ways, from conflict misses; 0 if they do not show. */
bool chaser_find_ways(struct chaser *chaser, struct session *session, size_t *ways,
                      struct error *error);

/* In the order of measuring, in case time runs out. Each memory node has one nearest route. */
enum route_rank { ROUTE_NEAREST, ROUTE_NEW_DISTANCE, ROUTE_OTHER };

/* From the cores of one node to one node's memory: at full speed, or under a stated load. */
struct route {
    int cpu_node, memory_node;
    enum route_rank rank;
    size_t last_run; /* in which it was measured */
    struct cpu_list cpus;
    size_t bytes;
    uint64_t pause_cycles;
    struct runs latency_ns, gb_per_s;
    struct label skipped;
};

struct routes {
    struct route *items;
    size_t count;
    size_t run_count; /* each route is measured once in each run */
};

struct routes routes_between_nodes(const struct session *session);
struct routes routes_under_load(const struct session *session, const struct chaser *chaser);
double routes_expected_s(const struct session *session, const struct routes *routes);
/* Measures, by rank, those up to `last_rank` that this run has not reached yet. */
bool routes_measure_nodes(struct routes *routes, enum route_rank last_rank, struct session *session,
                          double deadline_s, doubt_set *doubts, struct error *error);
bool routes_measure_loaded(struct routes *routes, struct session *session, struct chaser *chaser,
                           struct error *error);
void routes_record(const struct routes *routes, const struct session *session, bool loaded,
                   json_t *result);
void routes_free(struct routes *routes);

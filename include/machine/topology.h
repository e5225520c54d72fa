#pragma once

/* The shape of a machine, flattened from hwloc. Planning reads nothing else about the machine. */

#include "base/cpu_list.h"
#include "base/text.h"

enum cache_level { LEVEL_L1, LEVEL_L2, LEVEL_L3, LEVEL_COUNT };
extern const char *const cache_level_names[LEVEL_COUNT];

enum { ABSENT = -1 };

struct cpu {
    int id, node;                          /* OS numbers */
    int core, package, cache[LEVEL_COUNT]; /* equal where shared; a cache may be ABSENT */
    int kind;                              /* 0 is the fastest kind of core */
    size_t cache_bytes[LEVEL_COUNT];       /* 0 if unknown */
    int l1_ways;                           /* 0 if unknown */
    bool in_cpuset;                        /* the user may name it */
    bool in_affinity;                      /* we may choose it */
};

struct node {
    int id;
    int package;               /* ABSENT if it belongs to no single one */
    uint64_t bytes;            /* 0 if unknown or none */
    uint64_t side_cache_bytes; /* of a cache in front of its memory, such as HBM; 0 if none */
    bool usable;               /* it has memory, and the cpuset allows it */
    bool in_policy;            /* an inherited memory policy allows it */
};

struct topology {
    struct hwloc_topology *hwloc;
    bool is_this_machine;
    struct cpu *cpus; /* online ones, in topology order */
    size_t cpu_count;
    struct cpu **cpu_by_id;
    size_t id_limit;
    struct node *nodes;
    size_t node_count;
    int *node_distances; /* from each node to each, by place in `nodes`; 0 if unknown */
    int kind_count;
    size_t line_bytes, least_line_bytes; /* of the caches' widest and narrowest; 0 if unknown */
    struct label model;
};

/* Discovers this machine, whatever hwloc's environment variables point at. */
bool topology_discover(struct topology *topology, struct error *error);
bool topology_from_file(const char *xml_path, struct topology *topology, struct error *error);
bool topology_from_synthetic(const char *description, struct topology *topology,
                             struct error *error);
void topology_free(struct topology *topology);

/* Null if there is no such online CPU, or no such node. */
const struct cpu *topology_cpu(const struct topology *topology, int id);
const struct node *topology_node(const struct topology *topology, int id);

/* The firmware's relative distance, 10 being local; 0 if unknown. */
int topology_node_distance(const struct topology *topology, int from_node, int to_node);

/* How many different values the int at `field_offset` of struct cpu takes, ABSENT aside. */
size_t topology_count(const struct topology *topology, size_t field_offset);

/* The size of the CPU's last cache, or 0. */
size_t cpu_last_cache_bytes(const struct cpu *cpu);

#pragma once

#include "machine/topology.h"

/* Nearest first. */
enum reach {
    REACH_SAME_CPU,
    REACH_SAME_CORE,
    REACH_SHARED_L2,
    REACH_SAME_L3,
    REACH_OTHER_L3,
    REACH_SAME_NODE, /* a CPU's own memory, or CPUs with no L3 that the OS knows of */
    REACH_OTHER_NODE,
    REACH_OTHER_PACKAGE,
    REACH_COUNT,
};

struct distance {
    enum reach reach;
    int numa_distance;               /* between different nodes, else 0 */
    int requester_kind, holder_kind; /* on hybrid chips, else ABSENT */
};

struct distance distance_between(const struct topology *topology, const struct cpu *requester,
                                 const struct cpu *holder);
struct distance distance_to_node(const struct topology *topology, const struct cpu *requester,
                                 int node);

/* Nearest first; 0 if equal. */
int distance_compare(const struct distance *a, const struct distance *b);

/* "same_l3": the value of `distance` in results. */
const char *reach_key(enum reach reach);

/* "same L3", with as much more as this machine needs to tell its distances apart:
 * "other socket (NUMA 32)", "same L3, P from E". */
struct label distance_label(const struct topology *topology, const struct distance *distance);

/* "P", "E", or "E1" and "E2" where there are more than two kinds. */
struct label core_kind_name(const struct topology *topology, int kind);

#include "machine/distance.h"

#include "base/memory.h"

static const struct {
    const char *key, *words;
} reaches[REACH_COUNT] = {
    [REACH_SAME_CPU] = {"same_cpu", "same CPU"},
    [REACH_SAME_CORE] = {"same_core", "same core"},
    [REACH_SHARED_L2] = {"shared_l2", "shared L2"},
    [REACH_SAME_L3] = {"same_l3", "same L3"},
    [REACH_OTHER_L3] = {"other_l3", "other L3"},
    [REACH_SAME_NODE] = {"same_node", "same node"},
    [REACH_OTHER_NODE] = {"other_node", "other node"},
    [REACH_OTHER_PACKAGE] = {"other_package", "other socket"},
};

const char *reach_key(enum reach reach) {
    return reaches[reach].key;
}

static bool share_cache(const struct cpu *a, const struct cpu *b, enum cache_level level) {
    return a->cache[level] != ABSENT && a->cache[level] == b->cache[level];
}

/* Packages and nodes come before the L3: a node may span packages, and an L3 sub-NUMA clusters. */
static enum reach reach_between(const struct cpu *a, const struct cpu *b) {
    if (a == b)
        return REACH_SAME_CPU;
    if (a->core == b->core)
        return REACH_SAME_CORE;
    if (a->package != b->package)
        return REACH_OTHER_PACKAGE;
    if (a->node != b->node)
        return REACH_OTHER_NODE;
    if (share_cache(a, b, LEVEL_L2))
        return REACH_SHARED_L2;
    if (share_cache(a, b, LEVEL_L3))
        return REACH_SAME_L3;
    return a->cache[LEVEL_L3] == ABSENT && b->cache[LEVEL_L3] == ABSENT ? REACH_SAME_NODE
                                                                        : REACH_OTHER_L3;
}

static int numa_distance_of(const struct topology *topology, int from_node, int to_node) {
    return from_node == to_node ? 0 : topology_node_distance(topology, from_node, to_node);
}

struct distance distance_between(const struct topology *topology, const struct cpu *requester,
                                 const struct cpu *holder) {
    bool hybrid = topology->kind_count > 1;
    return (struct distance){
        .reach = reach_between(requester, holder),
        .numa_distance = numa_distance_of(topology, requester->node, holder->node),
        .requester_kind = hybrid ? requester->kind : ABSENT,
        .holder_kind = hybrid ? holder->kind : ABSENT,
    };
}

static enum reach reach_of_other_node(int package, const struct node *node) {
    return node && node->package != ABSENT && node->package != package ? REACH_OTHER_PACKAGE
                                                                       : REACH_OTHER_NODE;
}

struct distance distance_to_node(const struct topology *topology, const struct cpu *requester,
                                 int node) {
    return (struct distance){
        .reach = requester->node == node
                     ? REACH_SAME_NODE
                     : reach_of_other_node(requester->package, topology_node(topology, node)),
        .numa_distance = numa_distance_of(topology, requester->node, node),
        .requester_kind = topology->kind_count > 1 ? requester->kind : ABSENT,
        .holder_kind = ABSENT,
    };
}

int distance_compare(const struct distance *a, const struct distance *b) {
    if (a->reach != b->reach)
        return (int)a->reach - (int)b->reach;
    if (a->numa_distance != b->numa_distance)
        return a->numa_distance - b->numa_distance;
    if (a->requester_kind != b->requester_kind)
        return a->requester_kind - b->requester_kind;
    return a->holder_kind - b->holder_kind;
}

/* Whether some other pair of nodes has this reach at another NUMA distance. */
static bool reach_is_ambiguous(const struct topology *topology, const struct distance *distance) {
    /* From a CPU with no node, the NUMA distance is unknown. */
    for (size_t i = 0; i < topology->cpu_count; i++)
        if (!topology_node(topology, topology->cpus[i].node))
            return true;
    for (size_t from = 0; from < topology->node_count; from++) {
        int package = topology->nodes[from].package;
        for (size_t to = 0; package != ABSENT && to < topology->node_count; to++)
            if (from != to &&
                reach_of_other_node(package, &topology->nodes[to]) == distance->reach &&
                topology->node_distances[from * topology->node_count + to] !=
                    distance->numa_distance)
                return true;
    }
    return false;
}

struct label core_kind_name(const struct topology *topology, int kind) {
    if (kind == 0)
        return label_of("P");
    return topology->kind_count == 2 ? label_of("E") : label_of("E%d", kind);
}

struct label distance_label(const struct topology *topology, const struct distance *distance) {
    struct label label = label_of("%s", reaches[distance->reach].words);
    if (distance->numa_distance && reach_is_ambiguous(topology, distance))
        label_add(&label, " ", "(NUMA %d)", distance->numa_distance);
    if (distance->requester_kind != ABSENT)
        label_add(&label, ", ", "%s", core_kind_name(topology, distance->requester_kind).text);
    if (distance->holder_kind != ABSENT && distance->holder_kind != distance->requester_kind)
        label_add(&label, " from ", "%s", core_kind_name(topology, distance->holder_kind).text);
    return label;
}

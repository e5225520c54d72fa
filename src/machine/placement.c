#include "machine/placement.h"

#include "base/memory.h"

#include <hwloc.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

const char *const spacing_names[SPACING_COUNT] = {"compact", "spread"};

static bool is_offline(const struct topology *topology, int id) {
    if (topology->is_this_machine)
        return access(label_of("/sys/devices/system/cpu/cpu%d", id).text, F_OK) == 0;
    return id >= 0 &&
           hwloc_bitmap_isset(hwloc_topology_get_complete_cpuset(topology->hwloc), (unsigned)id);
}

bool check_cpu(const struct topology *topology, int id, struct error *error) {
    const struct cpu *cpu = topology_cpu(topology, id);
    if (cpu && cpu->in_cpuset)
        return true;
    AUTO(cpu_list_free) struct cpu_list usable = {0};
    for (size_t i = 0; i < topology->cpu_count; i++)
        if (topology->cpus[i].in_cpuset)
            cpu_list_add(&usable, topology->cpus[i].id);
    cpu_list_sort(&usable);
    AUTO_FREE char *choices = cpu_list_text(&usable);
    const char *fault = is_offline(topology, id) ? "is offline" : "does not exist";
    return FAIL(error, STATUS_UNSUPPORTED, "CPU %d %s. The usable CPUs are %s.", id,
                cpu ? "is outside this process's cpuset" : fault, choices);
}

bool check_cpus(const struct topology *topology, const struct cpu_list *cpus, struct error *error) {
    for (size_t i = 0; i < cpus->count; i++)
        if (!check_cpu(topology, cpus->ids[i], error))
            return false;
    return true;
}

bool check_node(const struct topology *topology, int id, struct error *error) {
    const struct node *node = topology_node(topology, id);
    if (node && node->usable)
        return true;
    AUTO(cpu_list_free) struct cpu_list usable = {0};
    for (size_t i = 0; i < topology->node_count; i++)
        if (topology->nodes[i].usable)
            cpu_list_add(&usable, topology->nodes[i].id);
    cpu_list_sort(&usable);
    AUTO_FREE char *choices = cpu_list_text(&usable);
    return FAIL(error, STATUS_UNSUPPORTED, "node %d %s. The usable nodes are %s.", id,
                node ? "has no memory that this process may use" : "does not exist", choices);
}

struct cpu_list usable_cpus(const struct topology *topology, bool one_per_core) {
    struct cpu_list usable = {0};
    int last_core = ABSENT;
    for (size_t i = 0; i < topology->cpu_count; i++) {
        const struct cpu *cpu = &topology->cpus[i];
        if (!cpu->in_affinity || (one_per_core && cpu->core == last_core))
            continue;
        cpu_list_add(&usable, cpu->id);
        last_core = cpu->core;
    }
    return usable;
}

struct cpu_list cores_of_node(const struct topology *topology, int node, const struct cpu *first) {
    AUTO(cpu_list_free) struct cpu_list all = usable_cpus(topology, true);
    struct cpu_list cores = {0};
    if (first)
        cpu_list_add(&cores, first->id);
    for (size_t i = 0; i < all.count; i++) {
        const struct cpu *cpu = topology_cpu(topology, all.ids[i]);
        if (cpu->node == node && (!first || cpu->core != first->core))
            cpu_list_add(&cores, cpu->id);
    }
    return cores;
}

const struct cpu *leading_cpu(const struct topology *topology) {
    const struct cpu *best = NULL;
    int lowest_cost = INT_MAX;
    for (const struct cpu *cpu = topology->cpus;
         cpu < topology->cpus + topology->cpu_count && lowest_cost; cpu++) {
        int cost = 2 * cpu->kind + (default_home(topology, cpu) != cpu->node);
        if (cpu->in_affinity && cost < lowest_cost) {
            lowest_cost = cost;
            best = cpu;
        }
    }
    return best;
}

const struct cpu *cpu_near_node(const struct topology *topology, int node) {
    const struct node *home = topology_node(topology, node);
    const struct cpu *in_package = NULL;
    for (const struct cpu *cpu = topology->cpus; home && cpu < topology->cpus + topology->cpu_count;
         cpu++) {
        if (cpu->in_affinity && cpu->node == node)
            return cpu;
        if (cpu->in_affinity && !in_package && cpu->package == home->package)
            in_package = cpu;
    }
    return in_package;
}

void sort_by_topology(const struct topology *topology, struct cpu_list *cpus) {
    for (size_t i = 0; i < cpus->count; i++)
        cpus->ids[i] = (int)(topology_cpu(topology, cpus->ids[i]) - topology->cpus);
    cpu_list_sort(cpus);
    for (size_t i = 0; i < cpus->count; i++)
        cpus->ids[i] = topology->cpus[cpus->ids[i]].id;
}

int default_home(const struct topology *topology, const struct cpu *cpu) {
    enum { OUTSIDE_POLICY = 1 << 20 };
    int home = cpu->node;
    int lowest_cost = INT_MAX;
    for (size_t i = 0; i < topology->node_count; i++) {
        const struct node *node = &topology->nodes[i];
        int cost = node->id == cpu->node
                       ? 0
                       : 1 + (node->package != cpu->package) +
                             2 * topology_node_distance(topology, cpu->node, node->id);
        cost += node->in_policy ? 0 : OUTSIDE_POLICY;
        if (node->usable && cost < lowest_cost) {
            lowest_cost = cost;
            home = node->id;
        }
    }
    return home;
}

/* A CPU's place in its core, its core's in the L3, the L3's in the node, and so on up. */
enum { IN_CORE, IN_L3, IN_NODE, IN_PACKAGE, IN_MACHINE, TIER_COUNT };

struct ranked_cpu {
    int place[TIER_COUNT];
    int id;
};

static int by_places(const void *a, const void *b) {
    const struct ranked_cpu *left = a;
    const struct ranked_cpu *right = b;
    for (size_t tier = 0; tier < TIER_COUNT; tier++)
        if (left->place[tier] != right->place[tier])
            return left->place[tier] - right->place[tier];
    return 0;
}

static size_t highest_tier_crossed(const struct cpu *a, const struct cpu *b) {
    if (a->package != b->package)
        return IN_MACHINE;
    if (a->node != b->node)
        return IN_PACKAGE;
    if (a->cache[LEVEL_L3] != b->cache[LEVEL_L3])
        return IN_NODE;
    return a->core != b->core ? IN_L3 : IN_CORE;
}

struct cpu_list cpus_in_spacing_order(const struct topology *topology, enum spacing spacing) {
    struct cpu_list cpus = usable_cpus(topology, false);
    AUTO_FREE struct ranked_cpu *ranked = allocate(cpus.count, sizeof *ranked);
    for (size_t i = 0; i < cpus.count; i++) {
        if (i) {
            size_t tier = highest_tier_crossed(topology_cpu(topology, cpus.ids[i - 1]),
                                               topology_cpu(topology, cpus.ids[i]));
            if (spacing == SPACING_COMPACT)
                tier = min_size(tier, IN_L3);
            for (size_t above = tier; above < TIER_COUNT; above++)
                ranked[i].place[above] = ranked[i - 1].place[above] + (above == tier);
        }
        ranked[i].id = cpus.ids[i];
    }
    qsort(ranked, cpus.count, sizeof *ranked, by_places);
    for (size_t i = 0; i < cpus.count; i++)
        cpus.ids[i] = ranked[i].id;
    return cpus;
}

#include "machine/pairs.h"

#include "base/memory.h"
#include "base/random.h"
#include "machine/placement.h"

#include <stdlib.h>

struct distance_class *distance_class_of(struct distance_classes *classes,
                                         const struct distance *distance) {
    for (size_t i = classes->count; i-- > 0;)
        if (distance_compare(&classes->items[i].distance, distance) == 0)
            return &classes->items[i];
    struct distance_class *added = APPEND(classes->items, classes->count);
    added->distance = *distance;
    return added;
}

/* Reservoir sampling, from a fixed seed. */
static void offer(struct distance_classes *classes, struct distance distance, struct pair pair,
                  size_t most_pairs, struct random *random) {
    struct distance_class *found = distance_class_of(classes, &distance);
    size_t place = random_below(random, ++found->population);
    if (found->pair_count < most_pairs)
        *APPEND(found->pairs, found->pair_count) = pair;
    else if (place < most_pairs)
        found->pairs[place] = pair;
}

static int by_distance(const void *a, const void *b) {
    return distance_compare(&((const struct distance_class *)a)->distance,
                            &((const struct distance_class *)b)->distance);
}

void distance_classes_sort(struct distance_classes *classes) {
    if (classes->count)
        qsort(classes->items, classes->count, sizeof *classes->items, by_distance);
}

struct distance_classes distances_between_cpus(const struct topology *topology, size_t most_pairs) {
    struct distance_classes classes = {0};
    struct random random = {0};
    AUTO(cpu_list_free) struct cpu_list cores = usable_cpus(topology, true);
    for (size_t i = 0; i < cores.count; i++) {
        const struct cpu *holder = topology_cpu(topology, cores.ids[i]);
        for (size_t j = 0; j < cores.count; j++)
            offer(&classes,
                  distance_between(topology, topology_cpu(topology, cores.ids[j]), holder),
                  (struct pair){cores.ids[j], holder->id}, most_pairs, &random);
        for (const struct cpu *sibling = holder + 1;
             sibling < topology->cpus + topology->cpu_count && sibling->core == holder->core;
             sibling++)
            if (sibling->in_affinity)
                offer(&classes, distance_between(topology, sibling, holder),
                      (struct pair){sibling->id, holder->id}, most_pairs, &random);
    }
    distance_classes_sort(&classes);
    return classes;
}

struct distance_classes distances_to_memory(const struct topology *topology, size_t most_pairs) {
    struct distance_classes classes = {0};
    struct random random = {0};
    AUTO(cpu_list_free) struct cpu_list cores = usable_cpus(topology, true);
    for (size_t i = 0; i < cores.count; i++)
        for (const struct node *node = topology->nodes;
             node < topology->nodes + topology->node_count; node++)
            if (node->usable && node->in_policy)
                offer(&classes,
                      distance_to_node(topology, topology_cpu(topology, cores.ids[i]), node->id),
                      (struct pair){cores.ids[i], node->id}, most_pairs, &random);
    distance_classes_sort(&classes);
    return classes;
}

void distance_classes_free(struct distance_classes *classes) {
    for (size_t i = 0; i < classes->count; i++)
        free(classes->items[i].pairs);
    free(classes->items);
    *classes = (struct distance_classes){0};
}

int second_holder(const struct topology *topology, struct pair pair) {
    const struct cpu *holder = topology_cpu(topology, pair.holder);
    const struct cpu *requester = topology_cpu(topology, pair.requester);
    struct distance wanted = distance_between(topology, requester, holder);
    int best = ABSENT;
    enum reach nearest = REACH_COUNT;
    for (const struct cpu *cpu = topology->cpus; cpu < topology->cpus + topology->cpu_count;
         cpu++) {
        if (!cpu->in_affinity || cpu->core == holder->core)
            continue;
        struct distance distance = distance_between(topology, requester, cpu);
        enum reach reach = distance_between(topology, holder, cpu).reach;
        if (reach >= nearest ||
            (wanted.reach > REACH_SAME_CORE && distance_compare(&distance, &wanted) != 0))
            continue;
        nearest = reach;
        best = cpu->id;
    }
    return best;
}

int third_node(const struct topology *topology, struct pair pair) {
    const struct cpu *holder = topology_cpu(topology, pair.holder);
    int best = ABSENT;
    struct distance nearest = {.reach = REACH_COUNT};
    for (const struct node *node = topology->nodes; node < topology->nodes + topology->node_count;
         node++) {
        struct distance distance = distance_to_node(topology, holder, node->id);
        if (!node->usable || node->id == holder->node ||
            node->id == topology_cpu(topology, pair.requester)->node ||
            distance_compare(&distance, &nearest) >= 0)
            continue;
        nearest = distance;
        best = node->id;
    }
    return best;
}

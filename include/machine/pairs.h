#pragma once

/* Every distance that exists among the usable CPUs, each with a few pairs that have it. The pairs
 * are spread over the machine, and are the same ones every time. */

#include "machine/distance.h"

struct pair {
    int requester;
    int holder; /* a CPU or, for distances to memory, a node */
};

struct distance_class {
    struct distance distance;
    struct pair *pairs;
    size_t pair_count;
    size_t population; /* how many pairs have this distance */
};

/* Nearest first. */
struct distance_classes {
    struct distance_class *items;
    size_t count;
};

struct distance_classes distances_between_cpus(const struct topology *topology, size_t most_pairs);
struct distance_classes distances_to_memory(const struct topology *topology, size_t most_pairs);
void distance_classes_sort(struct distance_classes *classes);
void distance_classes_free(struct distance_classes *classes);

/* The class with this distance, added if it is new. */
struct distance_class *distance_class_of(struct distance_classes *classes,
                                         const struct distance *distance);

/* A usable CPU on another core than the holder's, as near to it as may be, and as far from the
 * requester as the holder is, unless those two share a core. ABSENT if there is none. */
int second_holder(const struct topology *topology, struct pair pair);

/* The usable node nearest the holder that is neither its own nor the requester's, or ABSENT. */
int third_node(const struct topology *topology, struct pair pair);

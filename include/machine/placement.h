#pragma once

/* Which CPUs and nodes may be used, and which are best. */

#include "machine/topology.h"

/* For a CPU that the user named. The error says why not, and lists those that are usable. */
bool check_cpu(const struct topology *topology, int id, struct error *error);
bool check_cpus(const struct topology *topology, const struct cpu_list *cpus, struct error *error);
bool check_node(const struct topology *topology, int id, struct error *error);

/* The CPUs that we may choose, in topology order. */
struct cpu_list usable_cpus(const struct topology *topology, bool one_per_core);

/* One usable CPU for each of a node's cores. `first`, unless null, leads and stands for its core.
 */
struct cpu_list cores_of_node(const struct topology *topology, int node, const struct cpu *first);

/* The usable CPU that best stands for the machine: of the fastest kind, and with memory of its own
 * if any has. Null if no CPU is usable. */
const struct cpu *leading_cpu(const struct topology *topology);

/* A usable CPU on this node or, if it has none, in its package. Null if there is none. */
const struct cpu *cpu_near_node(const struct topology *topology, int node);

/* Reorders `cpus`, which must all exist, so that neighbours in the machine are neighbours here. */
void sort_by_topology(const struct topology *topology, struct cpu_list *cpus);

/* The CPU's own node, or the nearest one that the cpuset and an inherited policy allow. */
int default_home(const struct topology *topology, const struct cpu *cpu);

enum spacing { SPACING_COMPACT, SPACING_SPREAD, SPACING_COUNT };
extern const char *const spacing_names[SPACING_COUNT];

/* All usable CPUs, in the order in which to add threads. Compact fills one L3 after another; spread
 * takes turns among packages, nodes and L3s. Both use every core before any second hardware thread.
 */
struct cpu_list cpus_in_spacing_order(const struct topology *topology, enum spacing spacing);

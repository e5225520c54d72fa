#pragma once

/* Memory on a stated NUMA node. */

#include "machine/topology.h"

struct region {
    char *start;
    size_t bytes;
    int node;
    size_t page_bytes; /* of the pages that the kernel really gave */
    bool verified;     /* false where the kernel or a container refuses NUMA calls */
};

size_t base_page_bytes(void);

/* Refuses at once a size that the node, the machine, the control group or `ulimit -v` cannot hold.
 */
bool check_memory_fits(const struct topology *topology, int node, size_t bytes,
                       struct error *error);

/* Maps, binds, touches and verifies. Where NUMA calls are refused, pages land near the calling
 * thread, so the call fails unless `near_node`, that thread's node, is `node`. */
bool region_create(struct region *region, size_t bytes, int node, int near_node, bool huge_pages,
                   struct error *error);

/* Asks the kernel where the pages are now. */
bool region_verify(struct region *region, struct error *error);

void region_free(struct region *region);

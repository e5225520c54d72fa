#pragma once

/* A host may move a guest's vCPUs between one figure and the next. Each figure is then steady, and
 * they cannot be compared. So one plain load, the anchor, is timed again and again on each pair of
 * CPUs. Each latency that it settles at stands for one placement of the pair. */

#include "base/index.h"
#include "engine/engine.h"

enum { MOST_PLACEMENTS = 4 };

struct anchor {
    int cpus[2]; /* holder, requester */
    float latency_ns[MOST_PLACEMENTS];
    uint8_t placement_count;
    uint8_t current, chosen; /* where the pair was last seen; where its figures are to be from */
};

/* Zeroed, it is empty. */
struct anchors {
    struct anchor *items;
    struct index index;
};

/* The place in `items` of the anchor of two CPUs, in either order. It is added if it is new. */
size_t anchor_find(struct anchors *anchors, int a, int b);
void anchors_free(struct anchors *anchors);

/* Makes the placement with this latency the current one. */
void anchor_note(struct anchor *anchor, const struct timer *timer, double latency_ns);

/* Times the load, and notes it. */
bool anchor_look(struct anchor *anchor, struct engine *engine, struct error *error);

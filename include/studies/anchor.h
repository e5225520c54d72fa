#pragma once

/* A host may move a guest's vCPUs between one figure and the next. Each figure is then steady, and
 * they cannot be compared. So one plain load is timed again and again on each pair of CPUs. */

#include "studies/session.h"

struct anchor {
    int cpus[2]; /* holder, requester */
    double latency_ns;
};

struct anchors {
    struct anchor *items;
    size_t count;
};

/* Whether the pair's latency is now far from what the first call for it found. */
bool anchor_check(struct anchors *anchors, struct session *session, int holder, int requester,
                  bool *moved, struct error *error);
void anchors_free(struct anchors *anchors);

#pragma once

/* A recipe is only an intention. This finds out, in passes of its own, who really holds the line
 * when the headline step starts: a load that hits had a copy. */

#include "engine/sampler.h"

/* Cycles beyond an L1 hit. An L2 hit adds 7 to 17 on current cores, and anything shared 30 or more.
 */
#define L2_EXTRA_CYCLES 4.5
#define SHARED_EXTRA_CYCLES 24.0

struct observation {
    const char *state;      /* null if the event has none, or the timer is too coarse to tell */
    const char *level;      /* of the first holder's copy; null if there is none */
    struct cpu_list copies; /* of the CPUs probed, those with a copy in a private cache */
    bool line_moved_is_known, line_moved; /* the requester holds the line after its atomic */
    bool has_migrated; /* the requester's load of a dirty line left the writer no copy */
    doubt_set doubts;
};

bool observe_state(struct engine *engine, const struct trial *trial,
                   struct observation *observation, struct error *error);
void observation_free(struct observation *observation);

/* Whether a figure that should involve another core is hardly above the local cost. */
bool costs_as_local(const struct trial *trial, const struct measurement *measurement);

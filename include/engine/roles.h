#pragma once

/* Gives each thread of a scenario its CPU. */

#include "engine/scenario.h"
#include "machine/topology.h"

/* What the user said about threads and CPUs. */
struct role_request {
    int named[NAMED_ROLE_COUNT]; /* ABSENT where it is ours to choose */
    size_t thread_count;         /* 0: as many as the scenario needs */
    bool has_others_offset;
    int others_offset;             /* thread r, from 3 up, runs on CPU r minus this */
    const struct cpu_list *listed; /* all CPUs in role order; null or empty if not given */
};

#define NO_ROLE_REQUEST ((struct role_request){.named = {ABSENT, ABSENT, ABSENT}})

/* Fails for a named CPU that cannot be used, whatever the scenario. */
bool roles_check(const struct topology *topology, const struct role_request *request,
                 struct error *error);

/* Fills `cpus` in role order. With `own_cores`, our choices avoid cores that have a thread. */
bool roles_place(const struct topology *topology, const struct scenario *scenario,
                 const struct role_request *request, bool own_cores, struct cpu_list *cpus,
                 struct error *error);

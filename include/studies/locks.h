#pragma once

/* Each lock's cost alone, its hand-over at each distance, and its throughput from 1 to N threads.
 */

#include "studies/sweep.h"

#include <stdatomic.h>

enum { MOST_LOCKS = 64, MOST_CRITICAL_LINES = 1024 };

struct chosen_lock {
    struct lock_type type;
    struct label name;
    const char *path;     /* of a user's lock, whose type has no functions until it is loaded */
    struct label failure; /* why it is not to be measured; empty if it is */
};

/* Tells another process what this one is doing, so that it can blame a hang or a crash. */
struct lock_watch {
    atomic_size_t lock_number; /* from 1; 0 while no lock's code runs */
    atomic_size_t beats;       /* rises at least as often as a contest ends */
    atomic_size_t threads;
};

struct locks_request {
    struct sweep_request sweep;
    struct chosen_lock *locks; /* the study notes failures here */
    size_t lock_count, critical_lines;
    struct lock_watch *watch;
};

struct study *locks_study(const struct session *session, const struct locks_request *request,
                          struct error *error);

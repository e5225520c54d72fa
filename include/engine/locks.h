#pragma once

/* Ours and the user's alike are the four functions of ccbench_lock.h, so all pay the same call. */

#include "base/error.h"

#include <stddef.h>

struct lock_type {
    const char *name;
    size_t (*bytes)(unsigned threads);
    void (*init)(void *lock, unsigned threads, const int *nodes);
    void (*acquire)(void *lock, unsigned thread);
    void (*release)(void *lock, unsigned thread);
};

enum { BUILT_IN_LOCK_COUNT = 9 };
extern const struct lock_type built_in_locks[BUILT_IN_LOCK_COUNT];

/* Fills in the functions from a shared object, which stays loaded. This runs the user's code. */
bool lock_load(const char *path, struct lock_type *lock, struct error *error);

#pragma once

#include <stddef.h>

/* Calls `job` once for each index below `count`, on a few of the CPUs that we may use. */
void for_each_in_parallel(size_t count, void (*job)(void *context, size_t index), void *context);

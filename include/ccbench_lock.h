/* A lock for `ccbench locks` is a shared object with these four functions:
 *
 *     cc -O2 -shared -fPIC -o mine.so mine.c
 *     ccbench locks --locks mcs,./mine.so
 *
 * Threads are numbered from 0, and each is pinned to a CPU of its own. A lock is made anew, in
 * other memory, many times in a run, and is never told that it has ended. */

#ifndef CCBENCH_LOCK_H
#define CCBENCH_LOCK_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How much memory the lock needs, with whatever it keeps for each thread. At most 64 MiB. */
size_t ccbench_lock_bytes(unsigned threads);

/* The memory is zeroed, page-aligned and on the home node. `nodes` has each thread's NUMA node. */
void ccbench_lock_init(void *lock, unsigned threads, const int *nodes);

void ccbench_lock_acquire(void *lock, unsigned thread);
void ccbench_lock_release(void *lock, unsigned thread);

#ifdef __cplusplus
}
#endif

#endif

#pragma once

/* What one operation of a contest is. The harness in contest.c is the same for all. */

#include "base/memory.h"
#include "engine/hardware.h"

#include <stdalign.h>

struct contest_counts {
    alignas(APART_BYTES) uint64_t operations, retries, handovers;
    /* What the word should have gained by this thread's operations, modulo 2^32. */
    uint32_t added;
    bool met_intruder; /* in its critical section */
};

struct contest_thread {
    const struct kernel_forms *forms; /* of its way's kernel */
    uint64_t (*ticks)(void);
    char *word;         /* or the first line that a lock guards */
    uint32_t mark;      /* its rank plus one */
    uint32_t last_left; /* in the word, by its last operation */
    struct lock_type lock_type;
    void *lock;
    size_t critical_lines, line_bytes;
    uint64_t end_ticks;
    atomic_bool *is_over;
    struct contest_counts counts;
};

struct contest_way {
    /* The part that may be timed. False if the contest ended before it could finish. */
    bool (*operate)(struct contest_thread *thread);
    void (*finish)(struct contest_thread *thread); /* may be null */
};

const struct contest_way *contest_way_of(const struct contest *contest, size_t rank);

static inline bool is_over(const struct contest_thread *thread) {
    return atomic_load_explicit(thread->is_over, memory_order_relaxed);
}

/* The first thread to see that time is up ends it for all, so that all count over one span. */
static inline uint64_t look_at_clock(const struct contest_thread *thread) {
    uint64_t now_ticks = thread->ticks();
    if (now_ticks >= thread->end_ticks)
        atomic_store_explicit(thread->is_over, true, memory_order_relaxed);
    return now_ticks;
}

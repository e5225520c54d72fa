#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* Data that threads write is kept this far apart: two of the widest lines in use. */
#define APART_BYTES 512

/* The program defines this. Memory whose size the user chooses is checked before it is asked for
 * and fails with an error; this is for bookkeeping, without which nothing can go on. */
_Noreturn void out_of_memory(void);

/* Returns its argument, which an allocator returned, unless that is null. */
__attribute__((returns_nonnull)) void *allocated(void *memory);

/* Zeroed. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t item_bytes);

/* Zeroed, and sharing no cache line with anything else. */
__attribute__((returns_nonnull)) void *allocate_apart(size_t count, size_t item_bytes);

/* Makes room for one more zeroed item in an array of `count` that only this function has grown. */
__attribute__((returns_nonnull)) void *grow_by_one(void *items, size_t count, size_t item_bytes);

/* Appends a zeroed item to `items` and gives its address. */
#define APPEND(items, count)                                                                       \
    ((items) = grow_by_one(items, count, sizeof *(items)), &(items)[(count)++])

void free_pointee(void *pointer_to_pointer);

/* Calls `release` with the variable's address when it leaves its scope. */
#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(free_pointee)

static inline size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t divide_up(size_t dividend, size_t divisor) {
    return (dividend + divisor - 1) / divisor;
}

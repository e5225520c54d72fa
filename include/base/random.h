#pragma once

#include <stddef.h>
#include <stdint.h>

/* SplitMix64: any seed will do, and a draw takes about a nanosecond. */
struct random {
    uint64_t state;
};

static inline uint64_t random_next(struct random *random) {
    uint64_t mixed = random->state += 0x9E3779B97F4A7C15U;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBU;
    return mixed ^ (mixed >> 31);
}

/* `limit` is at most 2^32. */
static inline uint32_t random_below(struct random *random, size_t limit) {
    return (uint32_t)(((random_next(random) >> 32) * limit) >> 32);
}

/* Moves a random choice of `wanted` items, in random order, to the front. */
static inline void random_draw(struct random *random, uint32_t *items, size_t count,
                               size_t wanted) {
    for (size_t i = 0; i < wanted; i++) {
        size_t other = i + random_below(random, count - i);
        uint32_t item = items[other];
        items[other] = items[i];
        items[i] = item;
    }
}

/* Fills `order` with 0 to count - 1 in random order. */
static inline void random_order(struct random *random, uint32_t *order, size_t count) {
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)i;
    random_draw(random, order, count, count);
}

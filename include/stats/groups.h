#pragma once

/* Finds the structure in a matrix of latencies, knowing nothing else. */

#include <stddef.h>
#include <stdint.h>

/* Row by row; NaN where there is no value. */
struct square {
    float *values;
    size_t size;
};

static inline float *square_at(const struct square *square, size_t row, size_t column) {
    return &square->values[row * square->size + column];
}

/* All NaN. */
struct square square_new(size_t size);
void square_free(struct square *square);

/* Each pair gets the mean of its two directions, or the one that it has. */
struct square square_symmetric(const struct square *square);

/* A partition. A group is known by its first member. */
struct grouping {
    uint32_t *group_of;
};

/* Nearest first; each level's groups are unions of the last's. The whole is not a level. */
struct hierarchy {
    struct grouping *levels;
    size_t level_count;
};

struct hierarchy hierarchy_of(const struct square *symmetric);
void hierarchy_free(struct hierarchy *hierarchy);

/* The nearest level at which two members share a group; the level count if there is none. */
size_t shared_level(const struct hierarchy *hierarchy, size_t a, size_t b);

/* Writes a set of `wanted` members whose mean latency to each other is low, and returns that mean.
 */
double tightest_set(const struct square *symmetric, size_t wanted, uint32_t *members);

/* The step, if the values are a few neighbouring multiples of one; else NaN. */
double square_step(const struct square *square);

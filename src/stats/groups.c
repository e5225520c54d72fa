#include "stats/groups.h"

#include "base/memory.h"
#include "stats/summary.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* A boundary makes latency jump by at least this. Across a mesh it rises as far, but smoothly. */
#define LEAST_JUMP 1.22
/* A smaller jump will do where it parts equal groups without one exception. */
#define LEAST_CLEAN_JUMP 1.15

struct square square_new(size_t size) {
    struct square square = {allocate(size * size, sizeof(float)), size};
    for (size_t i = 0; i < size * size; i++)
        square.values[i] = NAN;
    return square;
}

void square_free(struct square *square) {
    free(square->values);
    *square = (struct square){0};
}

static float blend(float a, float b, float weight_of_a) {
    return isnan(a) ? b : isnan(b) ? a : a * weight_of_a + b * (1 - weight_of_a);
}

struct square square_symmetric(const struct square *square) {
    struct square symmetric = square_new(square->size);
    for (size_t row = 0; row < square->size; row++)
        for (size_t column = 0; column < row; column++)
            *square_at(&symmetric, row, column) = *square_at(&symmetric, column, row) =
                blend(*square_at(square, row, column), *square_at(square, column, row), 0.5F);
    return symmetric;
}

struct merge {
    double height;
    uint32_t kept, absorbed;
};

static double distance_at(const struct square *distances, size_t a, size_t b) {
    float distance = *square_at(distances, a, b);
    return isnan(distance) ? INFINITY : distance;
}

/* Average linkage, which a few wild cells cannot mislead, by the nearest-neighbour chain. */
static struct merge *merges_of(const struct square *symmetric) {
    size_t size = symmetric->size;
    AUTO(square_free) struct square distances = {allocate(size * size, sizeof(float)), size};
    memcpy(distances.values, symmetric->values, size * size * sizeof(float));
    AUTO_FREE uint32_t *weights = allocate(size, sizeof *weights);
    AUTO_FREE uint32_t *chain = allocate(size, sizeof *chain);
    for (size_t i = 0; i < size; i++)
        weights[i] = 1;
    struct merge *merges = allocate(size, sizeof *merges);
    for (size_t merged = 0, length = 0; merged + 1 < size;) {
        /* The lower member of a merge is kept, so member 0 always lives. */
        if (!length)
            chain[length++] = 0;
        uint32_t tip = chain[length - 1];
        uint32_t nearest = length > 1 ? chain[length - 2] : tip;
        for (uint32_t other = 0; other < size; other++)
            if (weights[other] && other != tip &&
                (nearest == tip ||
                 distance_at(&distances, tip, other) < distance_at(&distances, tip, nearest)))
                nearest = other;
        if (length == 1 || (nearest != chain[length - 2] && length < size - merged)) {
            chain[length++] = nearest;
            continue;
        }
        nearest = chain[length - 2];
        length -= 2;
        struct merge merge = {distance_at(&distances, tip, nearest), tip < nearest ? tip : nearest,
                              tip < nearest ? nearest : tip};
        float share = (float)weights[merge.kept] / (float)(weights[tip] + weights[nearest]);
        for (size_t other = 0; other < size; other++)
            *square_at(&distances, merge.kept, other) = *square_at(&distances, other, merge.kept) =
                blend(*square_at(&distances, merge.kept, other),
                      *square_at(&distances, merge.absorbed, other), share);
        weights[merge.kept] += weights[merge.absorbed];
        weights[merge.absorbed] = 0;
        merges[merged++] = merge;
    }
    return merges;
}

static void join(uint32_t *group_of, size_t size, uint32_t a, uint32_t b) {
    uint32_t kept = group_of[a] < group_of[b] ? group_of[a] : group_of[b];
    uint32_t absorbed = group_of[a] + group_of[b] - kept;
    for (size_t i = 0; i < size; i++)
        if (group_of[i] == absorbed)
            group_of[i] = kept;
}

/* The size of the largest group, or 0 if this is no level: one close pair among many, or all but a
 * straggler, is only an oddity. */
static size_t largest_group_of_level(const uint32_t *group_of, size_t size) {
    size_t largest = 0;
    AUTO_FREE size_t *members = allocate(size, sizeof *members);
    for (size_t i = 0; i < size; i++)
        members[group_of[i]]++;
    size_t grouped = 0;
    size_t groups = 0;
    for (size_t i = 0; i < size; i++) {
        grouped += members[i] > 1 ? members[i] : 0;
        groups += members[i] > 1;
        largest = max_size(largest, members[i]);
    }
    return 4 * grouped >= size && (groups > 1 || 4 * grouped < 3 * size) ? largest : 0;
}

double square_step(const struct square *square) {
    enum { MOST_VALUES = 8 };
    double values[MOST_VALUES];
    size_t count = 0;
    for (const float *value = square->values; value < square->values + square->size * square->size;
         value++) {
        size_t place = 0;
        while (place < count && values[place] != *value)
            place++;
        if (isnan(*value) || place < count)
            continue;
        if (count == MOST_VALUES)
            return NAN;
        values[count++] = *value;
    }
    if (count < 3)
        return NAN;
    qsort(values, count, sizeof *values, compare_doubles);
    double step = values[1] - values[0];
    for (size_t i = 2; i < count; i++)
        if (values[i] - values[i - 1] != step)
            return NAN;
    return fmod(values[0], step) == 0 ? step : NAN;
}

/* Whether the groups are of one size, and every pair inside one is clearly closer than any across.
 */
static bool is_clean(const struct square *symmetric, const uint32_t *group_of, size_t largest) {
    double inside = 0;
    double across = INFINITY;
    size_t pairs_inside = 0;
    for (size_t a = 0; a < symmetric->size; a++)
        for (size_t b = 0; b < a; b++)
            if (group_of[a] == group_of[b]) {
                inside = fmax(inside, *square_at(symmetric, a, b));
                pairs_inside++;
            } else {
                across = fmin(across, *square_at(symmetric, a, b));
            }
    return 2 * pairs_inside == symmetric->size * (largest - 1) &&
           across >= LEAST_CLEAN_JUMP * inside;
}

struct hierarchy hierarchy_of(const struct square *symmetric) {
    enum { MOST_LEVELS = 8 };
    size_t size = symmetric->size;
    struct hierarchy hierarchy = {0};
    if (size < 3)
        return hierarchy;
    AUTO_FREE struct merge *merges = merges_of(symmetric);
    qsort(merges, size - 1, sizeof *merges, compare_doubles);
    AUTO_FREE uint32_t *group_of = allocate(size, sizeof *group_of);
    for (uint32_t i = 0; i < size; i++)
        group_of[i] = i;
    double last_height = 0;
    bool is_stepped = !isnan(square_step(symmetric));
    for (size_t i = 0, last_largest = 0; i + 2 < size && hierarchy.level_count < MOST_LEVELS; i++) {
        join(group_of, size, merges[i].kept, merges[i].absorbed);
        if (!isfinite(merges[i + 1].height) ||
            merges[i + 1].height < LEAST_CLEAN_JUMP * merges[i].height)
            continue;
        size_t largest = largest_group_of_level(group_of, size);
        bool is_plain = !is_stepped && merges[i + 1].height >= LEAST_JUMP * merges[i].height;
        if (!largest || !(is_plain || is_clean(symmetric, group_of, largest)))
            continue;
        /* Groups that have hardly grown are the last level, now with its slower members, unless
         * the newcomers are twice as far: then it was a cluster within them. */
        bool is_wider = 2 * largest > 3 * last_largest ||
                        (largest > last_largest && merges[i].height > 2 * last_height);
        if (!is_wider && hierarchy.level_count)
            free(hierarchy.levels[--hierarchy.level_count].group_of);
        last_largest = largest;
        last_height = merges[i].height;
        APPEND(hierarchy.levels, hierarchy.level_count)->group_of =
            memcpy(allocate(size, sizeof *group_of), group_of, size * sizeof *group_of);
    }
    return hierarchy;
}

void hierarchy_free(struct hierarchy *hierarchy) {
    for (size_t i = 0; i < hierarchy->level_count; i++)
        free(hierarchy->levels[i].group_of);
    free(hierarchy->levels);
}

size_t shared_level(const struct hierarchy *hierarchy, size_t a, size_t b) {
    size_t level = 0;
    while (level < hierarchy->level_count &&
           hierarchy->levels[level].group_of[a] != hierarchy->levels[level].group_of[b])
        level++;
    return level;
}

/* From one member, keeps adding the one with the least total latency to those chosen. */
static double grow_set(const struct square *symmetric, uint32_t seed, size_t wanted,
                       uint32_t *members, double *totals) {
    memset(totals, 0, symmetric->size * sizeof *totals);
    double sum = 0;
    members[0] = seed;
    for (size_t count = 1; count < wanted; count++) {
        uint32_t best = members[count - 1];
        for (uint32_t other = 0; other < symmetric->size; other++)
            totals[other] += distance_at(symmetric, members[count - 1], other);
        for (uint32_t other = 0; other < symmetric->size; other++)
            if (totals[other] < totals[best])
                best = other;
        sum += totals[best];
        members[count] = best;
    }
    return sum / ((double)(wanted * (wanted - 1)) / 2);
}

double tightest_set(const struct square *symmetric, size_t wanted, uint32_t *members) {
    enum { MOST_STEPS = 1 << 26 };
    size_t size = symmetric->size;
    AUTO_FREE uint32_t *tried = allocate(wanted, sizeof *tried);
    AUTO_FREE double *totals = allocate(size, sizeof *totals);
    /* A large set holds many members, so not every one need be tried as its seed. */
    size_t stride = min_size(divide_up(size * size * wanted, MOST_STEPS), wanted);
    double best = INFINITY;
    for (size_t seed = 0; seed < size; seed += stride) {
        double mean = grow_set(symmetric, (uint32_t)seed, wanted, tried, totals);
        if (mean >= best)
            continue;
        best = mean;
        memcpy(members, tried, wanted * sizeof *members);
    }
    return isfinite(best) ? best : NAN;
}

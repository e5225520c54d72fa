#pragma once

/* Reasons not to trust a figure. Their codes are public and never change. */

#include <stdbool.h>

enum doubt {
    DOUBT_BUSY_CPU,
    DOUBT_CLOCK_MOVED,
    DOUBT_BLOCKS_DISAGREE,
    DOUBT_REMOTE_AS_LOCAL,
    DOUBT_STATE_DIFFERS,
    DOUBT_PLACEMENT_UNVERIFIED,
    DOUBT_IMPRECISE,
    DOUBT_TIME_LIMIT,
    DOUBT_COARSE_TIMER,
    DOUBT_SMALL_PAGES,
    DOUBT_UNFINISHED,
    DOUBT_HOMED_ELSEWHERE,
    DOUBT_FENCE_IGNORED,
    DOUBT_CPU_QUOTA,
    DOUBT_CPUS_MOVED,
    DOUBT_NEGATIVE,
    DOUBT_OUT_OF_LINE,
    DOUBT_DISPUTED,
    DOUBT_SIDE_CACHE,
    DOUBT_COUNT,
};

/* A bit for each doubt. */
typedef unsigned doubt_set;

static inline doubt_set doubt_if(bool condition, enum doubt doubt) {
    return condition ? 1U << doubt : 0;
}

static inline bool has_doubt(doubt_set doubts, enum doubt doubt) {
    return doubts >> doubt & 1;
}

/* Those that may be gone a moment later, so that the figure is worth taking again. */
#define PASSING_DOUBTS                                                                             \
    (1U << DOUBT_BUSY_CPU | 1U << DOUBT_CLOCK_MOVED | 1U << DOUBT_BLOCKS_DISAGREE |                \
     1U << DOUBT_CPUS_MOVED | 1U << DOUBT_NEGATIVE | 1U << DOUBT_OUT_OF_LINE)

struct doubt_info {
    const char *code, *message;
};
extern const struct doubt_info doubt_infos[DOUBT_COUNT];

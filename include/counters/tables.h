#pragma once

/* The events that ccbench knows by itself, and the sets that its commands use. */

#include "counters/processor.h"

struct generic_event {
    const char *name;
    uint32_t type;
    uint64_t config;
};
extern const struct generic_event generic_events[];
extern const size_t generic_event_count;

/* By perf's name where perf has one. */
struct native_event {
    const char *name;
    unsigned designs;
    uint64_t config;
    const char *port_words; /* for --ports, what it executes; else null */
};
extern const struct native_event native_events[];
extern const size_t native_event_count;

struct correction {
    const char *name;
    unsigned designs;
    uint64_t config, config1;
};
extern const struct correction corrections[];
extern const size_t correction_count;

/* Where perf has another name for the same events, how the two names start. */
struct spelling {
    unsigned designs;
    const char *other_start, *start;
};
extern const struct spelling spellings[];
extern const size_t spelling_count;

/* One name for what each processor counts in its own way. */
struct alias {
    const char *name, *other_name;
    unsigned designs; /* 0: any; the first row that fits is taken */
    const char *event;
};
extern const struct alias aliases[];
extern const size_t alias_count;

/* A second event that an alias needs, to be counted or sampled with its own and added to it. */
struct companion {
    const char *alias;
    unsigned designs;
    const char *event;
};
extern const struct companion companions[];
extern const size_t companion_count;

struct cache_events {
    const char *level;
    unsigned designs; /* 0: any that has no row of its own before this one */
    const char *accesses, *misses;
};
extern const struct cache_events cache_events[];
extern const size_t cache_event_count;

enum origin {
    FROM_OWN_L2 = 1,
    FROM_L3 = 2,
    FROM_CLEAN_NEIGHBOUR = 4,
    FROM_FAR_CACHE = 8,
    FROM_MEMORY = 16,
    FROM_DIRTY_NEIGHBOUR = 32,
    FROM_NEIGHBOUR = FROM_CLEAN_NEIGHBOUR | FROM_DIRTY_NEIGHBOUR,
    BEYOND_L2 = FROM_L3 | FROM_NEIGHBOUR | FROM_FAR_CACHE | FROM_MEMORY,
};

/* Where a line came from. The rows of one design do not overlap. */
struct source_event {
    unsigned designs;
    const char *event, *words;
    unsigned origins;
    enum { COUNTS_BOTH, COUNTS_LOADS, COUNTS_STORES } counts;
};
extern const struct source_event source_events[];
extern const size_t source_event_count;

#pragma once

/* Work with known answers, for checking counters. */

#include "port.h"

struct workbench {
    struct port port;
    size_t line_bytes, l1_bytes, l2_bytes;
    uint64_t *memory; /* touched, and 8 times the L2 */
    uint64_t watched_word;
};

struct workload {
    /* With `is_control`, it does all but what is to be counted. */
    void (*run)(struct workbench *bench, bool is_control);
    double (*expected)(const struct workbench *bench);
};

extern const struct workload known_instructions, known_branches, fresh_pages, watched_stores,
    l2_sized_write, l2_sized_read, l1_overflow, l2_overflow;

#pragma once

/* One CPU that follows random cycles through one node's memory. */

#include "studies/record.h"

struct chaser {
    int cpu, home;
    size_t max_bytes;
    bool small_pages;
    size_t page_bytes; /* those that the kernel gave */
};

/* On the CPU that best stands for the machine, unless `chaser` names one, and up to a size well
 * past the last cache, or as near to that as memory allows, unless it has one. */
bool chaser_plan(struct chaser *chaser, const struct topology *topology, struct error *error);

double chase_expected_s(size_t bytes);

bool chaser_lay(struct chaser *chaser, struct session *session, size_t slot_count,
                size_t stride_bytes, struct error *error);

/* Lays a cycle through so many bytes, and times it once. */
bool chaser_take(struct chaser *chaser, struct session *session, size_t bytes,
                 struct reading *reading, struct error *error);

/* The L1's ways, from conflict misses; 0 if they do not show. */
bool chaser_find_ways(struct chaser *chaser, struct session *session, size_t *ways,
                      struct error *error);

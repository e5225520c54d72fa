#pragma once

/* Numbers distinct pairs of integers 0, 1, 2 ... in the order in which they are first seen. */

#include <stddef.h>
#include <stdint.h>

struct index_key {
    uint64_t first, second;
};

/* Zeroed, it is empty. */
struct index {
    struct index_key *keys; /* by number */
    size_t count;
    uint32_t *slots; /* a number plus one, or 0 */
    size_t slot_count;
};

size_t index_of(struct index *index, uint64_t first, uint64_t second);
void index_free(struct index *index);

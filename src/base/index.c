#include "base/index.h"

#include "base/memory.h"
#include "base/random.h"

#include <stdlib.h>

static uint32_t *slot_for(const struct index *index, struct index_key key) {
    for (size_t at = random_next(&(struct random){key.first * 0x100000001B3U + key.second});;
         at++) {
        uint32_t *slot = &index->slots[at & (index->slot_count - 1)];
        if (!*slot || (index->keys[*slot - 1].first == key.first &&
                       index->keys[*slot - 1].second == key.second))
            return slot;
    }
}

size_t index_of(struct index *index, uint64_t first, uint64_t second) {
    if (2 * index->count >= index->slot_count) {
        free(index->slots);
        index->slot_count = max_size(64, 2 * index->slot_count);
        index->slots = allocate(index->slot_count, sizeof *index->slots);
        for (size_t i = 0; i < index->count; i++)
            *slot_for(index, index->keys[i]) = (uint32_t)i + 1;
    }
    struct index_key key = {first, second};
    uint32_t *slot = slot_for(index, key);
    if (!*slot) {
        *APPEND(index->keys, index->count) = key;
        *slot = (uint32_t)index->count;
    }
    return *slot - 1;
}

void index_free(struct index *index) {
    free(index->keys);
    free(index->slots);
}

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

void *allocated(void *memory) {
    if (!memory)
        out_of_memory();
    return memory;
}

void *allocate(size_t count, size_t item_bytes) {
    return allocated(calloc(max_size(count, 1), item_bytes));
}

void *allocate_apart(size_t count, size_t item_bytes) {
    size_t bytes = divide_up(max_size(count, 1) * item_bytes, APART_BYTES) * APART_BYTES;
    return memset(allocated(aligned_alloc(APART_BYTES, bytes)), 0, bytes);
}

void *grow_by_one(void *items, size_t count, size_t item_bytes) {
    /* The capacity is the next power of two, so it need not be stored. */
    if ((count & (count - 1)) == 0)
        items = allocated(reallocarray(items, max_size(2 * count, 1), item_bytes));
    memset((char *)items + count * item_bytes, 0, item_bytes);
    return items;
}

void free_pointee(void *pointer_to_pointer) {
    free(*(void **)pointer_to_pointer);
}

#include "counters/hot_spots.h"

#include "base/memory.h"
#include "counters/symbols.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct hot_spots hot_spots_new(void) {
    return (struct hot_spots){json_object(), json_object(), json_object(), 0, 0};
}

void hot_spots_free(struct hot_spots *spots) {
    json_decref(spots->functions);
    json_decref(spots->lines);
    json_decref(spots->stacks);
}

/* Returns the entry if it is new, for the caller to describe. */
static json_t *add_weight(json_t *entries, const char *key, double weight) {
    json_t *entry = json_object_get(entries, key);
    bool is_new = !entry;
    if (is_new)
        json_object_set_new_nocheck(entries, key, entry = json_object());
    put_count(entry, "events", (uint64_t)(weight + (is_new ? 0 : get_number(entry, "events"))));
    return is_new ? entry : NULL;
}

void hot_spots_add(struct hot_spots *spots, const char *function, const char *object,
                   const char *file, int line, double weight) {
    spots->total += weight;
    AUTO_FREE char *function_key = text_of("%s\n%s", function, object);
    json_t *entry = add_weight(spots->functions, function_key, weight);
    put_text(entry, "name", function);
    put_text(entry, "object", object);
    if (!file) {
        spots->without_line += weight;
        return;
    }
    AUTO_FREE char *line_key = text_of("%s\n%d", file, line);
    entry = add_weight(spots->lines, line_key, weight);
    put_text(entry, "file", file);
    put_id(entry, "line", line);
    put_text(entry, "function", function);
}

void hot_spots_add_stack(struct hot_spots *spots, const char *frames, double weight) {
    put_text(add_weight(spots->stacks, frames, weight), "frames", frames);
}

struct ranked {
    double weight;
    json_t *entry;
};

static int heaviest_first(const void *a, const void *b) {
    double left = ((const struct ranked *)a)->weight;
    double right = ((const struct ranked *)b)->weight;
    return (left < right) - (left > right);
}

static void record_heaviest(json_t *entries, size_t top, double total, json_t *array) {
    AUTO_FREE struct ranked *ranked = allocate(json_object_size(entries), sizeof *ranked);
    size_t count = 0;
    const char *key = NULL;
    json_t *entry = NULL;
    json_object_foreach (entries, key, entry)
        ranked[count++] = (struct ranked){get_number(entry, "events"), entry};
    qsort(ranked, count, sizeof *ranked, heaviest_first);
    for (size_t i = 0; i < min_size(count, top); i++) {
        put_number(ranked[i].entry, "share", ranked[i].weight / total);
        json_array_append(array, ranked[i].entry);
    }
}

void hot_spots_record(const struct hot_spots *spots, size_t top, json_t *result) {
    put_count(result, "events", (uint64_t)spots->total);
    put_number(result, "share_without_line", spots->without_line / spots->total);
    record_heaviest(spots->functions, top, spots->total, put_array(result, "functions"));
    record_heaviest(spots->lines, top, spots->total, put_array(result, "lines"));
    record_heaviest(spots->stacks, SIZE_MAX, spots->total, put_array(result, "stacks"));
    FOR_EACH_ITEM (entry, json_object_get(result, "lines"))
        record_source(entry);
}

/* Carries a failed timing check over to the figures that it speaks for. */

#include "studies/validate.h"

#include <math.h>

/* A check of a load speaks for loads, and one of an atomic for every write. One on Modified lines
 * speaks for Owned ones too, and one on Exclusive lines for Shared ones. */
static bool speaks_for(const json_t *check, const char *operation, const char *state,
                       const json_t *record) {
    const char *checked_state = text_equal(state, "owned")    ? "modified"
                                : text_equal(state, "shared") ? "exclusive"
                                                              : state;
    return has_text(check, "state", checked_state) &&
           has_text(check, "operation", "load") == text_equal(operation, "load") &&
           has_text(check, "distance_label", get_text(record, "distance_label"));
}

static void mark_if(bool is_disputed, json_t *result, json_t *record) {
    if (is_disputed && !isnan(get_number(record, "latency_ns")))
        record_doubts(result, record, doubt_if(true, DOUBT_DISPUTED));
}

static void mark_lines(const json_t *check, json_t *result) {
    static const char *const lists[] = {"cells", "sharers"};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        FOR_EACH_ITEM (cell, json_object_get(result, lists[i]))
            mark_if(speaks_for(check, get_text(cell, "operation"), get_text(cell, "state"), cell),
                    result, cell);
    FOR_EACH_ITEM (distance, json_object_get(result, "distances"))
        mark_if(
            speaks_for(check, get_text(result, "operation"), get_text(result, "state"), distance),
            result, distance);
    FOR_EACH_ITEM (route, json_object_get(result, "nodes"))
        mark_if(speaks_for(check, "load", "invalid", route), result, route);
}

static void mark_level(const json_t *check, json_t *result) {
    FOR_EACH_ITEM (level, json_object_get(result, "levels"))
        mark_if(text_starts_with(get_text(level, "name"), get_text(check, "level")), result, level);
    FOR_EACH_ITEM (point, json_object_get(result, "points"))
        mark_if(get_number(point, "bytes") > get_number(check, "from_bytes") &&
                    !(get_number(point, "bytes") > get_number(check, "to_bytes")),
                result, point);
}

void mark_disputed(json_t *document) {
    FOR_EACH_ITEM (check, json_object_get(document_find(document, "validate"), "checks")) {
        if (!has_text(check, "verdict", "wrong"))
            continue;
        if (has_text(check, "name", "timing-core-clock"))
            put_flag(json_object_get(document, "machine"), "cycles_disputed", true);
        FOR_EACH_ITEM (result, json_object_get(document, "results")) {
            if (get_text(check, "state")[0])
                mark_lines(check, result);
            if (get_text(check, "level")[0])
                mark_level(check, result);
        }
    }
}

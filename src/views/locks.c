#include "base/memory.h"
#include "views/sweep.h"

#include <math.h>

static const json_t *record_at(const json_t *records, const char *distance) {
    FOR_EACH_ITEM (record, records)
        if (has_text(record, "distance_label", distance))
            return record;
    return NULL;
}

static void add_latencies(const struct view *view, const char *list, const char *title) {
    const json_t *records = json_object_get(view->result, list);
    if (!json_array_size(records))
        return;
    AUTO_JSON json_t *by_lock = records_by(records, "lock");
    AUTO_JSON json_t *by_distance = records_by(records, "distance_label");
    struct table *table = table_with_columns(page_add(view->page, SHAPE_TABLE, list,
                                                      "%s, in %s and in transfers (remote loads)",
                                                      title, unit_names[view->unit]),
                                             "lock");
    const char *distance = NULL;
    const char *lock = NULL;
    json_t *alike = NULL;
    json_t *own = NULL;
    json_object_foreach (by_distance, distance, alike) {
        table_add_column(table, unit_names[view->unit], distance, COLUMN_NUMBER);
        if (get_number(json_array_get(alike, 0), "transfers") > 0)
            table_add_column(table, "transfers", distance, COLUMN_NUMBER);
    }
    json_object_foreach (by_lock, lock, own) {
        table_add_cell(table, "%s", lock);
        json_object_foreach (by_distance, distance, alike) {
            const json_t *record = record_at(own, distance);
            double transfers = get_number(record, "transfers");
            table_add_cell(table, "%s", latency_label(view, record).text);
            if (get_number(json_array_get(alike, 0), "transfers") > 0)
                table_add_cell(table, isnan(transfers) ? "-" : "%.1f", transfers);
            view_fact(view, latency_label(view, record).text, "%s %s %s", list, lock, distance);
        }
    }
    say_doubts(view, list);
    say_skipped(view, list);
}

/* The last of a list is at the greatest distance, or has the most threads and think time. */
static const json_t *best_of_last(const json_t *records, const char *const alike[2],
                                  const char *key, double sign) {
    const json_t *last = json_array_get(records, json_array_size(records) - 1);
    const json_t *best = NULL;
    FOR_EACH_ITEM (record, records)
        if (json_equal(json_object_get(record, alike[0]), json_object_get(last, alike[0])) &&
            json_equal(json_object_get(record, alike[1]), json_object_get(last, alike[1])) &&
            get_number(record, key) > 0 &&
            !(sign * get_number(record, key) <= sign * get_number(best, key)))
            best = record;
    return best;
}

static void say_findings(const struct view *view) {
    static const char *const by_distance[] = {"distance_label", "cpus"};
    static const char *const by_load[] = {"threads", "think_ns"};
    const json_t *handovers = json_object_get(view->result, "handovers");
    const json_t *quickest = best_of_last(handovers, by_distance, "latency_ns", -1);
    const json_t *slowest = best_of_last(handovers, by_distance, "latency_ns", 1);
    if (quickest)
        page_say(view->page, TEXT_FINDING, "A hand-over (%s) takes %s %s with %s%s.",
                 get_text(quickest, "distance_label"), latency_label(view, quickest).text,
                 unit_names[view->unit], get_text(quickest, "lock"),
                 slowest == quickest
                     ? ""
                     : label_of(", and up to %s with %s", latency_label(view, slowest).text,
                                get_text(slowest, "lock"))
                           .text);
    const json_t *best =
        best_of_last(json_object_get(view->result, "points"), by_load, "ops_per_s", 1);
    if (best && get_number(best, "threads") > 1)
        page_say(view->page, TEXT_FINDING,
                 "With %.0f threads and %.0f ns of think time, %s is taken most often: %s million "
                 "times a second, with a fairness of %s.",
                 get_number(best, "threads"), get_number(best, "think_ns"), get_text(best, "lock"),
                 millions_label(view, best).text,
                 label_of_number(get_number(best, "fairness")).text);
}

void view_locks(const struct view *view) {
    struct view timed = *view;
    if (isnan(per_ns(view, NULL)))
        timed.unit = UNIT_NS;
    page_add(view->page, SHAPE_HEADING, NULL, "Locks");
    say_sweep(view, "lock");
    FOR_EACH_ITEM (failure, json_object_get(view->result, "failures"))
        page_say(view->page, TEXT_FINDING, "The lock '%s' %s, so it has no figures.",
                 get_text(failure, "lock"), get_text(failure, "reason"));
    const json_t *points = json_object_get(view->result, "points");
    if (get_flag(view->source->document, "dry_run")) {
        AUTO_JSON json_t *by_lock = records_by(points, "lock");
        AUTO_FREE char *names = keys_joined(by_lock, ", ");
        page_say(view->page, TEXT_NOTE, "%zu points and %zu hand-overs, of %s.",
                 json_array_size(points),
                 json_array_size(json_object_get(view->result, "handovers")), names);
    }
    if (get_flag(view->source->document, "dry_run") || !json_array_size(points))
        return;
    add_latencies(&timed, "uncontended",
                  "Acquiring and releasing a free lock, by the distance to its last holder");
    add_latencies(&timed, "handovers", "From a release until a settled waiter has the lock");
    double lines = get_number(view->result, "critical_lines");
    add_sweep(&timed, "lock",
              label_of("locks that guard %.0f line%s", lines, lines == 1 ? "" : "s").text,
              "the wait");
    say_findings(&timed);
}

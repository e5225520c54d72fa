#include "base/memory.h"
#include "views/view.h"

#include <math.h>

static struct axis latency_axis(const struct view *view) {
    return (struct axis){.title = label_of("latency (%s)", unit_names[view->unit]),
                         .scale = AXIS_LINEAR};
}

static const json_t *last_measured(const json_t *records) {
    const json_t *last = NULL;
    FOR_EACH_ITEM (record, records)
        last = get_number(record, "latency_ns") > 0 ? record : last;
    return last;
}

static void add_waiters(const struct view *view) {
    const json_t *records = json_object_get(view->result, "waiters");
    const json_t *last = last_measured(records);
    if (!last)
        return;
    const json_t *first = json_array_get(records, 0);
    page_say(view->page, TEXT_FINDING, "A store reaches a spinning waiter in %s %s%s.",
             latency_label(view, first).text, unit_names[view->unit],
             last == first
                 ? ""
                 : label_of(", and the last of %.0f in %s", get_number(last, "waiter_count"),
                            latency_label(view, last).text)
                       .text);
    if (last == first)
        return;
    struct shape *shape =
        page_add(view->page, SHAPE_CURVE, "waiters", "From a store until its waiters have seen it");
    shape->curve = (struct curve){.x = {.title = label_of("waiters"), .scale = AXIS_COUNT},
                                  .y = latency_axis(view)};
    FOR_EACH_ITEM (record, records) {
        double count = get_number(record, "waiter_count");
        curve_add_point(&shape->curve, "last", latency_point(view, record, count));
        curve_add_point(
            &shape->curve, "first",
            (struct point){count,
                           get_number(record, count > 1 ? "first_waiter_ns" : "latency_ns") *
                               per_ns(view, record),
                           is_doubtful(view, record), NAN});
    }
    say_doubts(view, "waiters");
}

static void add_messages(const struct view *view) {
    AUTO_JSON json_t *by_distance =
        records_by(json_object_get(view->result, "messages"), "distance_label");
    struct shape *shape =
        page_add(view->page, SHAPE_CURVE, "messages",
                 "From the store to a flag until its waiter has read the lines behind it");
    shape->curve = (struct curve){.x = {.title = label_of("lines"), .scale = AXIS_COUNT},
                                  .y = latency_axis(view)};
    shape->has_table = true;
    struct table *table = table_with_columns(
        page_add(view->page, SHAPE_TABLE, "sizes", "A message behind a flag, by its size"),
        label_of("distance|>lines|>%s|>GB/s", unit_names[view->unit]).text);
    table->first_column_groups = true;
    struct label rates = {""};
    const char *distance = NULL;
    json_t *records = NULL;
    json_object_foreach (by_distance, distance, records) {
        FOR_EACH_ITEM (record, records) {
            curve_add_point(&shape->curve, distance,
                            latency_point(view, record, get_number(record, "lines")));
            table_add_cell(table, "%s", record_index ? "" : distance);
            table_add_cell(table, "%.0f", get_number(record, "lines"));
            table_add_cell(table, "%s", latency_label(view, record).text);
            table_add_number(table, get_number(record, "gb_per_s"));
            view_fact(view, latency_label(view, record).text, "message %.0f %s",
                      get_number(record, "lines"), distance);
        }
        const json_t *last = json_array_get(records, json_array_size(records) - 1);
        if (get_number(last, "gb_per_s") > 0)
            label_add(&rates, ", ", "%s GB/s (%s)",
                      marked_label(view, last, label_of_number(get_number(last, "gb_per_s"))).text,
                      distance);
    }
    if (rates.text[0])
        page_say(view->page, TEXT_FINDING, "A message of 64 lines passes between two cores at %s.",
                 rates.text);
    say_doubts(view, "messages");
    say_skipped(view, "messages");
}

/* Distances that behave alike share a sentence. */
static void say_protocol(const struct view *view) {
    static const struct {
        const char *key, *value, *words;
    } findings[] = {
        {"dirty_line_migrates", "true",
         "A line that one core has just written migrates whole to its first reader, who can then "
         "write it at no further cost"},
        {"dirty_line_migrates", "false",
         "A line that one core has just written stays shared with its first reader, who must ask "
         "again to write it"},
        {"clean_line_source", "cache", "A clean line that another core holds comes from a cache"},
        {"clean_line_source", "memory",
         "A clean line that another core holds comes from memory, not from that core"},
        {"clean_line_source", "",
         "Timing cannot tell whether a clean line comes from its holder or from memory"},
        {"atomic_moves_line", "true", "An atomic brings the line to its own core"},
        {"atomic_moves_line", "false", "An atomic is done far away, and leaves its core no copy"},
    };
    const json_t *records = json_object_get(view->result, "protocol");
    for (size_t i = 0; i < COUNT_OF(findings); i++) {
        AUTO_JSON json_t *by_value = records_by(records, findings[i].key);
        struct label distances = {""};
        FOR_EACH_ITEM (record, json_object_get(by_value, findings[i].value))
            label_add(&distances, ", ", "%s",
                      marked_label(view, record, label_of("%s", get_text(record, "distance_label")))
                          .text);
        if (distances.text[0])
            page_say(view->page, TEXT_FINDING, "%s (%s).", findings[i].words, distances.text);
    }
    say_doubts(view, "protocol");
}

void view_transfers(const struct view *view) {
    page_add(view->page, SHAPE_HEADING, NULL, "Hand-overs, messages and the protocol");
    if (get_flag(view->source->document, "dry_run"))
        return;
    add_waiters(view);
    add_messages(view);
    say_protocol(view);
}

#include "base/memory.h"
#include "views/view.h"

#include <math.h>
#include <string.h>

struct label event_label(const json_t *record) {
    const char *own = get_text(record, "counted_as");
    return own[0] ? label_of("%s (%s)", get_text(record, "event"), own)
                  : label_of("%s", get_text(record, "event"));
}

void add_programmed(const struct view *view, const json_t *records) {
    struct table *table = table_with_columns(
        page_add(view->page, SHAPE_TABLE, "programmed", "What would be programmed on %s",
                 get_text(view->result, "processor")[0] ? get_text(view->result, "processor")
                                                        : "this processor"),
        "event|>type|config");
    FOR_EACH_ITEM (record, records) {
        table_add_cell(table, "%s",
                       get_text(record, "event")[0] ? event_label(record).text
                                                    : get_text(record, "name"));
        table_add_cell(table, "%s", count_label(get_number(record, "type")).text);
        table_add_cell(
            table, "%s%s%s", get_text(record, get_text(record, "config")[0] ? "config" : "reason"),
            get_text(record, "config1")[0] ? ", config1 " : "", get_text(record, "config1"));
    }
}

static void add_count_cells(struct table *table, const json_t *count) {
    double value = get_number(count, "value");
    table_add_cell(table, "%s", event_label(count).text);
    if (isnan(value))
        table_add_cell(table, get_text(count, "unavailable")[0] ? "unavailable" : "not counted");
    else if (has_text(count, "unit", "ns"))
        table_add_cell(table, "%.2f ms", value / 1e6);
    else if (get_text(count, "unit")[0])
        table_add_cell(table, "%s %s", label_of_number(value).text, get_text(count, "unit"));
    else
        table_add_cell(table, "%s", count_label(value).text);
    table_add_cell(table, "%s",
                   isnan(value) ? "" : percent_label(get_number(count, "running")).text);
}

static const json_t *count_at(const struct view *view, const json_t *record, const char *key) {
    return json_array_get(json_object_get(view->result, "counts"),
                          (size_t)json_integer_value(json_object_get(record, key)));
}

static double per_port(const struct view *view, const json_t *port) {
    return get_number(count_at(view, port, "count_index"), "value") /
           fmax(get_number(port, "port_count"), 1);
}

static void add_ports(const struct view *view) {
    const json_t *ports = json_object_get(view->result, "ports");
    const json_t *busiest = json_array_get(ports, 0);
    if (!busiest)
        return;
    FOR_EACH_ITEM (port, ports)
        if (per_port(view, port) > per_port(view, busiest) || isnan(per_port(view, busiest)))
            busiest = port;
    bool are_ports = get_number(busiest, "port_count") > 0;
    struct table *table =
        table_with_columns(page_add(view->page, SHAPE_TABLE, "ports",
                                    are_ports ? "Operations on each execution port; an event for "
                                                "several ports is divided among them"
                                              : "Operations by class. This processor does not "
                                                "count by port, and classes may overlap"),
                           are_ports ? "port|>operations|#|executes" : "event|>operations|#|class");
    struct label busiest_name = {""};
    FOR_EACH_ITEM (port, ports) {
        const char *event = get_text(count_at(view, port, "count_index"), "event");
        const char *name = strstr(event, "port_") ? strrchr(event, 't') + 1 : event;
        struct label shown = label_of("%.*s", (int)strcspn(name, ":"), name + (name[0] == '_'));
        for (char *at = shown.text; are_ports && *at; at++)
            *at = (char)(*at == '_' ? '+' : *at == ':' ? '\0' : *at);
        if (port == busiest)
            busiest_name = shown;
        table_add_cell(table, "%s", shown.text);
        table_add_cell(table, "%s", count_label(per_port(view, port)).text);
        table_add_cell(table, "%s",
                       label_of_number(per_port(view, port) / per_port(view, busiest)).text);
        table_add_cell(table, "%s", get_text(port, "executes"));
    }
    if (per_port(view, busiest) > 0)
        page_say(view->page, TEXT_FINDING, "The busiest %s is %s: %s.",
                 are_ports ? "port" : "class", busiest_name.text, get_text(busiest, "executes"));
}

static void add_caches(const struct view *view) {
    const json_t *caches = json_object_get(view->result, "caches");
    if (!caches)
        return;
    struct table *table =
        table_with_columns(page_add(view->page, SHAPE_TABLE, "caches",
                                    "Misses at each level, of the requests that reached it"),
                           "level|>requests|>misses|>miss rate");
    FOR_EACH_ITEM (cache, caches) {
        double accesses = get_number(count_at(view, cache, "accesses_index"), "value");
        double misses = get_number(count_at(view, cache, "misses_index"), "value");
        table_add_cell(table, "%s", get_text(cache, "level"));
        table_add_cell(table, "%s", count_label(accesses).text);
        table_add_cell(table, "%s", count_label(misses).text);
        table_add_cell(table, "%s", percent_label(misses / accesses).text);
    }
}

void view_stat(const struct view *view) {
    const json_t *counts = json_object_get(view->result, "counts");
    const json_t *intervals = json_object_get(view->result, "intervals");
    if (get_flag(view->source->document, "dry_run")) {
        add_programmed(view, counts);
        return;
    }
    if (json_array_size(intervals)) {
        struct shape *shape =
            page_add(view->page, SHAPE_TABLE, "intervals", "Counts in each interval");
        shape->is_log = true;
        struct table *table =
            table_with_columns(shape, ">  seconds|event|>          count|>running");
        FOR_EACH_ITEM (count, intervals) {
            table_add_cell(table, "%.3f", get_number(count, "time_s"));
            add_count_cells(table, count);
        }
    }
    if (!counts)
        return;
    struct table *table = table_with_columns(
        page_add(view->page, SHAPE_TABLE, "counts", "Counts for %s, over %s ms",
                 get_text(view->result, "command"),
                 measured_label(get_number(view->result, "elapsed_s") * 1000, 0.1).text),
        "event|>count|>running");
    bool is_scaled = false;
    FOR_EACH_ITEM (count, counts) {
        add_count_cells(table, count);
        is_scaled |= get_number(count, "running") < 0.9995 && !get_text(count, "unavailable")[0];
        view_fact(view, count_label(get_number(count, "value")).text, "count %s",
                  get_text(count, "event"));
    }
    if (is_scaled)
        page_say(view->page, TEXT_NOTE,
                 "Events took turns on the counters. A count that ran under 100%% of the time is "
                 "an estimate, scaled up from that share.");
    add_ports(view);
    add_caches(view);
}

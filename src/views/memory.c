#include "base/memory.h"
#include "views/view.h"

#include <math.h>

static struct label size_label(const json_t *record, const char *key) {
    return get_number(record, key) > 0 ? label_of_bytes(get_number(record, key)) : label_of("-");
}

static void add_curve(const struct view *view) {
    const json_t *result = view->result;
    struct shape *shape =
        page_add(view->page, SHAPE_CURVE, "curve",
                 "Load latency against working-set size, on CPU %.0f%s and node %.0f, in %s pages",
                 get_number(result, "cpu"),
                 get_text(result, "core_kind")[0]
                     ? label_of(" (%s-core)", get_text(result, "core_kind")).text
                     : "",
                 get_number(result, "home"), size_label(result, "page_bytes").text);
    shape->curve = (struct curve){
        .x = {.title = label_of("working set"), .scale = AXIS_BYTES},
        .y = {.title = label_of("latency (%s)", unit_names[view->unit]), .scale = AXIS_LOG}};
    FOR_EACH_ITEM (point, json_object_get(result, "points"))
        curve_add_point(&shape->curve, "random chase",
                        latency_point(view, point, get_number(point, "bytes")));
    FOR_EACH_ITEM (level, json_object_get(result, "levels"))
        curve_add_mark(&shape->curve, get_text(level, "name"), get_number(level, "bytes"));
    say_doubts(view, "points");
    say_skipped(view, "points");
}

static struct label level_name(const json_t *level) {
    bool is_remote = get_text(level, "distance")[0] && !has_text(level, "distance", "same_node");
    return label_of(is_remote ? "%s (%s)" : "%s", get_text(level, "name"),
                    get_text(level, "distance_label"));
}

/* The curve's end includes TLB misses, so memory is summed up by the figure that is to be quoted.
 */
static struct label level_in_words(const struct view *view, const json_t *level) {
    const json_t *quoted = level;
    FOR_EACH_ITEM (route, json_object_get(view->result, "nodes"))
        if (has_text(level, "name", "memory") && quoted == level &&
            get_number(route, "latency_ns") > 0 &&
            get_number(route, "memory_node") == get_number(view->result, "home") &&
            has_text(route, "distance",
                     get_text(level, "distance")[0] ? get_text(level, "distance") : "same_node"))
            quoted = route;
    struct label words = label_of("%s %s %s", level_name(level).text,
                                  latency_label(view, quoted).text, unit_names[view->unit]);
    if (get_number(level, "bytes") < 0.8 * get_number(level, "reported_bytes"))
        label_add(&words, " ", "(%s usable of %s)", size_label(level, "bytes").text,
                  size_label(level, "reported_bytes").text);
    else if (get_number(level, "bytes") > 0)
        label_add(&words, " ", "(%s)", size_label(level, "bytes").text);
    return words;
}

static void add_levels(const struct view *view) {
    const json_t *result = view->result;
    const char *unit = unit_names[view->unit];
    if (!json_array_size(json_object_get(result, "levels")))
        return;
    struct table *table = table_with_columns(
        page_add(view->page, SHAPE_TABLE, "levels", "The levels in the curve"),
        label_of("level|>size found|>size reported|>%s|>core cycles", unit).text);
    struct label summary = {""};
    FOR_EACH_ITEM (level, json_object_get(result, "levels")) {
        table_add_cell(table, "%s", level_name(level).text);
        table_add_cell(table, "%s", size_label(level, "bytes").text);
        table_add_cell(table, "%s", size_label(level, "reported_bytes").text);
        table_add_cell(table, "%s", latency_label(view, level).text);
        struct view in_cycles = *view;
        in_cycles.unit = UNIT_CYCLES;
        table_add_cell(
            table, "%s",
            marked_label(&in_cycles, level, label_of_number(get_number(level, "latency_cycles")))
                .text);
        label_add(&summary, ", ", "%s", level_in_words(view, level).text);
        view_fact(view, latency_label(view, level).text, "level %s", get_text(level, "name"));
    }
    page_say(view->page, TEXT_FINDING, "Load latency%s: %s.",
             get_text(result, "core_kind")[0]
                 ? label_of(" on a%s %s-core", has_text(result, "core_kind", "P") ? "" : "n",
                            get_text(result, "core_kind"))
                       .text
                 : "",
             summary.text);
    struct label reported = get_number(result, "reported_l1_ways") > 0
                                ? label_of("%.0f", get_number(result, "reported_l1_ways"))
                                : label_of("none");
    if (get_number(result, "l1_ways") > 0)
        page_say(view->page, TEXT_NOTE, "Conflict misses show %.0f ways in L1; the OS reports %s.",
                 get_number(result, "l1_ways"), reported.text);
    else
        page_say(view->page, TEXT_NOTE,
                 "Conflict misses do not show the L1's ways; the OS reports %s.", reported.text);
}

static struct label rate_label(const struct view *view, const json_t *route) {
    return figure_label(view, route, get_number(route, "read_gb_per_s"),
                        uncertainty_of(route, "read_spread_gb_per_s", "read_interval_gb_per_s"));
}

static void say_bandwidth(const struct view *view) {
    const json_t *slowest = NULL;
    const json_t *fastest = NULL;
    FOR_EACH_ITEM (route, json_object_get(view->result, "nodes")) {
        double rate = get_number(route, "read_gb_per_s");
        if (!has_text(route, "distance", "same_node") || isnan(rate))
            continue;
        if (!slowest || rate < get_number(slowest, "read_gb_per_s"))
            slowest = route;
        if (!fastest || rate > get_number(fastest, "read_gb_per_s"))
            fastest = route;
    }
    if (!fastest)
        return;
    struct label best = rate_label(view, fastest);
    struct label uneven = {""};
    if (get_number(slowest, "read_gb_per_s") < 0.85 * get_number(fastest, "read_gb_per_s"))
        uneven = label_of(", but node %.0f at only %s GB/s with %.0f: is a DIMM missing?",
                          get_number(slowest, "memory_node"),
                          label_of_number(get_number(slowest, "read_gb_per_s")).text,
                          get_number(slowest, "threads"));
    page_say(view->page, TEXT_FINDING,
             "Node %.0f reads its own memory at %s GB/s with %.0f core%s%s",
             get_number(fastest, "memory_node"), best.text, get_number(fastest, "threads"),
             get_number(fastest, "threads") == 1 ? "" : "s", uneven.text[0] ? uneven.text : ".");
    view_fact(view, best.text, "read bandwidth");
}

static void add_nodes(const struct view *view) {
    struct table *table = table_with_columns(
        page_add(view->page, SHAPE_TABLE, "nodes", "From each node's cores to each node's memory"),
        label_of(">CPU node|>memory node|distance|CPUs|>%s|>read GB/s", unit_names[view->unit])
            .text);
    FOR_EACH_ITEM (route, json_object_get(view->result, "nodes")) {
        table_add_cell(table, "%.0f", get_number(route, "cpu_node"));
        table_add_cell(table, "%.0f", get_number(route, "memory_node"));
        table_add_cell(table, "%s", get_text(route, "distance_label"));
        table_add_cell(table, "%s",
                       get_text(route, "skipped")[0]
                           ? get_text(route, "skipped")
                           : ids_label(json_object_get(route, "cpus")).text);
        table_add_cell(table, "%s", latency_label(view, route).text);
        table_add_cell(table, "%s", rate_label(view, route).text);
    }
    say_doubts(view, "nodes");
    if (!get_flag(view->source->document, "dry_run"))
        page_say(
            view->page, TEXT_NOTE,
            "Quote these as the latency of memory. The end of the curve is often higher, as it "
            "includes TLB misses, most of all in a guest.");
    say_bandwidth(view);
}

static void add_loaded(const struct view *view) {
    const json_t *points = json_object_get(view->result, "loaded");
    const json_t *last = json_array_get(points, json_array_size(points) - 1);
    say_skipped(view, "loaded");
    if (isnan(get_number(last, "latency_ns")))
        return;
    struct shape *shape =
        page_add(view->page, SHAPE_CURVE, "loaded",
                 "Memory latency as the node's other cores (%.0f) raise their reading",
                 get_number(last, "threads"));
    shape->curve = (struct curve){
        .x = {.title = label_of("traffic (GB/s)"), .scale = AXIS_LINEAR},
        .y = {.title = label_of("latency (%s)", unit_names[view->unit]), .scale = AXIS_LINEAR}};
    FOR_EACH_ITEM (point, points)
        curve_add_point(&shape->curve, "random chase",
                        latency_point(view, point, get_number(point, "read_gb_per_s")));
    say_doubts(view, "loaded");
    page_say(view->page, TEXT_FINDING,
             "Memory latency goes from %s %s when idle to %s under %s GB/s of reading.",
             latency_label(view, json_array_get(points, 0)).text, unit_names[view->unit],
             latency_label(view, last).text,
             label_of_number(get_number(last, "read_gb_per_s")).text);
}

void view_memory(const struct view *view) {
    const json_t *points = json_object_get(view->result, "points");
    page_add(view->page, SHAPE_HEADING, NULL, "Caches and memory");
    if (get_flag(view->source->document, "dry_run"))
        page_say(view->page, TEXT_NOTE, "%zu sizes up to %s, on CPU %.0f and node %.0f.",
                 json_array_size(points),
                 size_label(json_array_get(points, json_array_size(points) - 1), "bytes").text,
                 get_number(view->result, "cpu"), get_number(view->result, "home"));
    else
        add_curve(view);
    add_levels(view);
    add_nodes(view);
    add_loaded(view);
}

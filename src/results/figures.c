#include "base/memory.h"
#include "results/compare.h"

#include <math.h>

struct quantity {
    const char *key, *spread_key, *unit;
    bool more_is_better;
};

static const struct quantity latency = {"latency_ns", "latency_spread_ns", "ns", false};
static const struct quantity farthest = {"farthest_ns", "", "ns", false};
static const struct quantity bandwidth = {"read_gb_per_s", "read_spread_gb_per_s", "GB/s", true};
static const struct quantity throughput = {"ops_per_s", "ops_spread_per_s", "ops/s", true};

static const struct quantity capacity = {"bytes", "", "bytes", true};

/* What was measured but is never compared is listed, with the reason. */
static void leave_out(json_t *figures, struct label name, const char *reason) {
    put_text(put_object(figures, make_printable(name.text)), "left_out", reason);
}

/* The first `count` CPUs of the list. Contention on other CPUs is another quantity. */
static void put_cpus(json_t *conditions, const json_t *ids, double count) {
    AUTO(cpu_list_free) struct cpu_list cpus = ids_of(ids);
    cpus.count = count >= 0 && count < (double)cpus.count ? (size_t)count : cpus.count;
    AUTO_JSON json_t *used = ids_value(&cpus);
    if (cpus.count > 1)
        put_text(conditions, "cpus", ids_label(used).text);
}

/* An event measured twice at one distance, on other CPUs or another way, gets a numbered name. */
static json_t *add_figure(json_t *figures, struct label name, const json_t *record,
                          const json_t *result, const struct quantity *quantity) {
    static const char *const conditions[] = {
        "scenario",       "level",         "fence",          "flush",    "outcome",
        "observed_state", "home_distance", "placement",      "think_ns", "page_bytes",
        "width_bytes",    "poll",          "critical_lines", "writers"};
    if (!(get_number(record, quantity->key) > 0))
        return NULL;
    make_printable(name.text);
    json_t *first = json_object_get(figures, name.text);
    if (first) {
        double count = fmax(get_number(first, "namesakes"), 1) + 1;
        put_number(first, "namesakes", count);
        name = label_of("%.200s (%.0f)", name.text, count);
    }
    json_t *figure = put_object(figures, make_printable(name.text));
    put_number(figure, "value", get_number(record, quantity->key));
    put_number(figure, "spread", get_number(record, quantity->spread_key));
    put_number(figure, "runs",
               get_number(record, "runs") - fmax(get_number(record, "outlying_runs"), 0));
    put_text(figure, "unit", quantity->unit);
    put_flag(figure, "more_is_better", quantity->more_is_better);
    json_t *own = put_object(figure, "conditions");
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        json_t *value = json_object_get(record, conditions[i])
                            ? json_object_get(record, conditions[i])
                            : json_object_get(result, conditions[i]);
        if (value && !json_is_null(value))
            json_object_set(own, conditions[i], value);
    }
    /* Two processors have different instructions anyway; only one that offers a choice can differ
     * in it. */
    const json_t *chooser = json_object_get(record, "atomics") ? record : result;
    if (has_text(chooser, "atomics", "lse") || has_text(chooser, "atomics", "llsc"))
        json_object_set(own, "atomics", json_object_get(chooser, "atomics"));
    return own;
}

static void add_measurement(json_t *figures, const json_t *record, const json_t *result) {
    struct label name = label_of("%s", get_text(record, "event"));
    if (get_number(record, "bytes") > 0)
        label_add(&name, " ", "%s", label_of_bytes(get_number(record, "bytes")).text);
    if (get_number(record, "sharer_count") > 0)
        label_add(&name, ", ", "sharers: %.0f", get_number(record, "sharer_count"));
    else
        label_add(&name, ", ", "%s", get_text(record, "distance_label"));
    if (get_text(result, "homed")[0] && !has_text(result, "homed", "holder") &&
        !has_text(record, "state", "invalid"))
        label_add(&name, ", ", "homed at %s", get_text(result, "homed"));
    put_count(add_figure(figures, name, record, result, &latency), "threads",
              json_array_size(json_object_get(record, "cpus")));
}

void figures_of_event(json_t *figures, const json_t *result) {
    add_measurement(figures, result, result);
}

void figures_of_table(json_t *figures, const json_t *result) {
    FOR_EACH_ITEM (cell, json_object_get(result, "cells"))
        add_measurement(figures, cell, result);
    FOR_EACH_ITEM (cell, json_object_get(result, "sharers"))
        add_measurement(figures, cell, result);
}

static void add_points(json_t *figures, const json_t *result, const char *prefix, const char *key) {
    FOR_EACH_ITEM (point, json_object_get(result, "points")) {
        struct label name = label_of("%s %s, threads: %.0f", prefix, get_text(point, key),
                                     get_number(point, "threads"));
        double think_ns =
            get_number(json_object_get(point, "think_ns") ? point : result, "think_ns");
        if (think_ns > 0)
            label_add(&name, ", ", "think: %.0f ns", think_ns);
        put_cpus(add_figure(figures, name, point, result, &throughput),
                 json_object_get(result, "cpus"), get_number(point, "threads"));
    }
    if (json_array_size(json_object_get(result, "points")))
        leave_out(figures, label_of("%s, fairness and percentiles", prefix),
                  "they have no spread to be judged by");
}

void figures_of_contend(json_t *figures, const json_t *result) {
    add_points(figures, result, "contended", "operation");
    FOR_EACH_ITEM (point, json_object_get(result, "false_sharing"))
        put_cpus(add_figure(
                     figures,
                     label_of("two counters %.0f bytes apart", get_number(point, "spacing_bytes")),
                     point, NULL, &throughput),
                 json_object_get(point, "cpus"), NAN);
}

void figures_of_locks(json_t *figures, const json_t *result) {
    static const char *const lists[][2] = {{"uncontended", "uncontended"},
                                           {"handovers", "hand-over"}};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        FOR_EACH_ITEM (record, json_object_get(result, lists[i][0]))
            add_figure(figures,
                       label_of("lock %s, %s, %s", get_text(record, "lock"), lists[i][1],
                                get_text(record, "distance_label")),
                       record, NULL, &latency);
    add_points(figures, result, "lock", "lock");
}

void figures_of_transfers(json_t *figures, const json_t *result) {
    FOR_EACH_ITEM (record, json_object_get(result, "waiters"))
        add_figure(figures,
                   label_of("hand-over, waiters: %.0f", get_number(record, "waiter_count")), record,
                   result, &latency);
    FOR_EACH_ITEM (record, json_object_get(result, "messages"))
        add_figure(figures,
                   label_of("message, lines: %.0f, %s", get_number(record, "lines"),
                            get_text(record, "distance_label")),
                   record, result, &latency);
}

/* An imported matrix has no distances, so ping-pong matrices also meet by their groups. */
void figures_of_matrix(json_t *figures, const json_t *result) {
    const char *event = get_text(result, "event");
    FOR_EACH_ITEM (distance, json_object_get(result, "distances"))
        add_figure(figures, label_of("%s matrix, %s", event, get_text(distance, "distance_label")),
                   distance, result, &latency);
    if (!isnan(get_number(result, "farthest_ns"))) {
        struct label name = label_of("%s matrix, each pair", event);
        leave_out(figures, name,
                  "single pairs are compared only between two files with the same CPUs");
        json_t *pairs = json_object_get(figures, make_printable(name.text));
        json_object_set(pairs, "cpus", json_object_get(result, "cpus"));
        json_object_set(pairs, "latency_ns", json_object_get(result, "latency_ns"));
    }
    if (!text_equal(event, "PINGPONG_CAS"))
        return;
    size_t wide_levels = 0;
    FOR_EACH_ITEM (level, json_object_get(result, "groups")) {
        /* By the mean size, since noise may put a third CPU with a pair of siblings. */
        size_t group_count = json_array_size(json_object_get(level, "members"));
        add_figure(figures,
                   !level_index &&
                           2 * json_array_size(json_object_get(result, "cpus")) < 5 * group_count
                       ? label_of("ping-pong, within groups of two")
                       : label_of("ping-pong, within larger groups, level %zu", ++wide_levels),
                   level, result, &latency);
    }
    add_figure(figures, label_of("ping-pong, beyond all groups"), result, result, &farthest);
}

void figures_of_memory(json_t *figures, const json_t *result) {
    FOR_EACH_ITEM (level, json_object_get(result, "levels")) {
        add_figure(figures, label_of("load from %s", get_text(level, "name")), level, result,
                   &latency);
        add_figure(figures, label_of("usable size of %s", get_text(level, "name")), level, result,
                   &capacity);
    }
    if (json_array_size(json_object_get(result, "points")))
        leave_out(figures, label_of("each size of the memory curve"),
                  "its levels are compared in their place");
    FOR_EACH_ITEM (point, json_object_get(result, "loaded")) {
        struct label name = label_of("loaded memory, step %zu", point_index + 1);
        add_figure(figures, label_of("%s, latency", name.text), point, NULL, &latency);
        add_figure(figures, label_of("%s, reading", name.text), point, NULL, &bandwidth);
    }
    FOR_EACH_ITEM (route, json_object_get(result, "nodes")) {
        struct label name =
            label_of("node %.0f to memory of node %.0f (%s)", get_number(route, "cpu_node"),
                     get_number(route, "memory_node"), get_text(route, "distance_label"));
        add_figure(figures, label_of("%s, latency", name.text), route, NULL, &latency);
        add_figure(figures, label_of("%s, reading", name.text), route, NULL, &bandwidth);
    }
}

size_t reduce_to_figures(json_t *document, bool keeps_pairs) {
    json_t *figures = put_object(document, "figures");
    bool imported = false;
    double core_ghz = NAN;
    json_t *warned = put_object(document, "warned");
    FOR_EACH_ITEM (result, json_object_get(document, "results")) {
        imported |= get_flag(result, "imported");
        FOR_EACH_ITEM (warning, json_object_get(result, "warnings"))
            put_flag(warned, get_text(warning, "code"), true);
        if (isnan(core_ghz))
            core_ghz = get_number(result, "core_ghz");
        const struct kind *kind = kind_named(get_text(result, "kind"));
        if (kind && kind->add_figures)
            kind->add_figures(figures, result);
        else if (!has_text(result, "kind", "survey") && !has_text(result, "kind", "doctor"))
            leave_out(figures, label_of("the result of %s", get_text(result, "kind")),
                      "results of this kind are not compared");
    }
    size_t count = 0;
    const char *name = NULL;
    json_t *figure = NULL;
    json_object_foreach (figures, name, figure) {
        count += !get_text(figure, "left_out")[0];
        if (!keeps_pairs)
            json_object_del(figure, "latency_ns");
    }
    put_flag(document, "imported", imported);
    put_number(document, "core_ghz", core_ghz);
    json_object_del(document, "results");
    return count;
}

static struct label value_label(const json_t *value) {
    if (json_is_string(value))
        return label_of("%s", json_string_value(value));
    return json_is_number(value) ? label_of("%.10g", json_number_value(value))
                                 : label_of(json_is_true(value) ? "yes" : "no");
}

struct label unlike_conditions(const json_t *figure, const json_t *other) {
    struct label unlike = {""};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(figure, "conditions"), key, value) {
        const json_t *others = json_object_get(json_object_get(other, "conditions"), key);
        if (others && !json_equal(value, others) && number_of(value) != number_of(others))
            label_add(&unlike, "; ", "%s is %s, not %s", key, value_label(value).text,
                      value_label(others).text);
    }
    return unlike;
}

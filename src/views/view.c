#include "views/view.h"

#include "base/memory.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

const char *const unit_names[UNIT_COUNT] = {"ns", "cycles", "ticks"};

double per_ns(const struct view *view, const json_t *record) {
    if (view->unit == UNIT_NS)
        return 1;
    if (view->unit == UNIT_TICKS)
        return get_number(json_object_get(view->machine, "timer"), "ticks_per_ns");
    double core_ghz = get_number(record, "core_ghz");
    return isnan(core_ghz) ? get_number(view->result, "core_ghz") : core_ghz;
}

/* A figure that is only less precise than was asked shows that in its digits. */
static bool casts_doubt(const json_t *code) {
    return json_is_string(code) && !text_equal(json_string_value(code), "precision_not_reached");
}

bool is_doubtful(const struct view *view, const json_t *record) {
    FOR_EACH_ITEM (code, json_object_get(record, "doubts"))
        if (casts_doubt(code))
            return true;
    return view->unit == UNIT_CYCLES && get_flag(view->machine, "cycles_disputed");
}

struct label marked_label(const struct view *view, const json_t *record, struct label figure) {
    return is_doubtful(view, record) && !text_equal(figure.text, "-")
               ? label_of(DOUBT_MARK "%s", figure.text)
               : figure;
}

void say_doubts(const struct view *view, const char *list) {
    AUTO_JSON json_t *codes = json_object();
    FOR_EACH_ITEM (record, json_object_get(view->result, list))
        FOR_EACH_ITEM (code, json_object_get(record, "doubts"))
            if (casts_doubt(code) && !get_text(record, "skipped")[0])
                put_flag(codes, json_string_value(code), true);
    AUTO_FREE char *joined = keys_joined(codes, ", ");
    if (joined[0])
        page_say(view->page, TEXT_NOTE,
                 "A figure marked " DOUBT_MARK " is doubtful; see the warning%s %s.",
                 plural(json_object_size(codes)), joined);
}

static struct label figure_in_words(const json_t *record) {
    static const char *const names[] = {"event", "lock", "name", "distance_label"};
    static const char *const counts[] = {"threads", "think_ns",      "sharer_count", "waiter_count",
                                         "lines",   "spacing_bytes", "cpu_node",     "memory_node"};
    struct label words =
        label_of("%s", get_text(record, "event")[0] ? "" : get_text(record, "operation"));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (get_text(record, names[i])[0])
            label_add(&words, ", ", "%s", get_text(record, names[i]));
    if (get_number(record, "bytes") > 0)
        label_add(&words, ", ", "%s", label_of_bytes(get_number(record, "bytes")).text);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (!isnan(get_number(record, counts[i])))
            label_add(&words, ", ", "%s %.0f", counts[i], get_number(record, counts[i]));
    return words;
}

void add_doubtful_figures(const struct view *view) {
    struct table *table = NULL;
    const char *list = NULL;
    json_t *records = NULL;
    json_object_foreach ((json_t *)view->result, list, records)
        FOR_EACH_ITEM (record, records) {
            struct label codes = {""};
            FOR_EACH_ITEM (code, json_object_get(record, "doubts"))
                if (casts_doubt(code) && !get_text(record, "skipped")[0])
                    label_add(&codes, ", ", "%s", json_string_value(code));
            if (!codes.text[0])
                continue;
            if (!table)
                table = table_with_columns(page_add(view->page, SHAPE_TABLE, NULL,
                                                    "Why each figure marked " DOUBT_MARK
                                                    " is doubtful"),
                                           "among|figure|warnings");
            table_add_cell(table, "%s", list);
            table_add_cell(table, "%s", figure_in_words(record).text);
            table_add_cell(table, "%s", codes.text);
        }
}

void say_skipped(const struct view *view, const char *list) {
    AUTO_JSON json_t *reasons = json_object();
    FOR_EACH_ITEM (record, json_object_get(view->result, list))
        if (get_text(record, "skipped")[0])
            put_flag(reasons, get_text(record, "skipped"), true);
    AUTO_FREE char *joined = keys_joined(reasons, "; or ");
    if (joined[0])
        page_say(view->page, TEXT_NOTE, "A missing figure was not measured: %s.", joined);
}

void say_other_cores(const struct view *view) {
    double awake = get_number(view->result, "other_cores_awake");
    if (awake > 0)
        page_say(view->page, TEXT_NOTE,
                 "While each figure was taken, up to %.0f other core%s spun on a line of %s own, "
                 "to keep a clock or a socket awake. The rest were idle.",
                 awake, awake == 1 ? "" : "s", awake == 1 ? "its" : "their");
    else if (awake == 0 &&
             get_number(json_object_get(view->machine, "topology"), "usable_cpus") > 2)
        page_say(view->page, TEXT_NOTE, "The cores with no part in a figure were left idle.");
}

double uncertainty_of(const json_t *record, const char *spread_key, const char *interval_key) {
    double spread = get_number(record, spread_key);
    return isnan(spread)
               ? (get_number_at(record, interval_key, 1) - get_number_at(record, interval_key, 0)) /
                     2
               : spread;
}

struct point latency_point(const struct view *view, const json_t *record, double x) {
    double scale = per_ns(view, record);
    return (struct point){x, get_number(record, "latency_ns") * scale, is_doubtful(view, record),
                          uncertainty_of(record, "latency_spread_ns", "interval_ns") * scale};
}

struct label figure_label(const struct view *view, const json_t *record, double value,
                          double uncertainty) {
    return marked_label(view, record, uncertain_label(value, uncertainty));
}

struct label latency_label(const struct view *view, const json_t *record) {
    struct point point = latency_point(view, record, 0);
    return figure_label(view, record, point.y, point.error);
}

json_t *records_by(const json_t *records, const char *key) {
    json_t *lists = json_object();
    FOR_EACH_ITEM (record, records) {
        const json_t *value = json_object_get(record, key);
        struct label name = json_is_number(value) ? label_of("%.10g", number_of(value))
                            : json_is_boolean(value)
                                ? label_of(json_is_true(value) ? "true" : "false")
                                : label_of("%s", get_text(record, key));
        json_t *list = json_object_get(lists, make_printable(name.text));
        json_array_append(list ? list : put_array(lists, name.text), record);
    }
    return lists;
}

struct label time_label(const struct view *view, double ns) {
    return label_of_number(ns * per_ns(view, NULL));
}

struct label percent_label(double fraction) {
    return isfinite(fraction) ? label_of("%s%%", label_of_number(100 * fraction).text)
                              : label_of("-");
}

struct label count_label(double count) {
    if (!(fabs(count) < 1e20))
        return label_of("-");
    struct label digits = label_of("%.0f", fabs(count));
    struct label grouped = label_of("%s", count <= -0.5 ? "-" : "");
    for (size_t i = 0, length = strlen(digits.text); i < length; i++)
        label_add(&grouped, i && (length - i) % 3 == 0 ? "," : "", "%c", digits.text[i]);
    return grouped;
}

struct label spoken_name(const char *name) {
    struct label spoken = label_of("%s", text_equal(name, "wait") ? "hand-over" : name);
    bool is_word = text_equal(name, "load") || strlen(spoken.text) > 4;
    for (char *at = spoken.text; *at && !is_word; at++)
        *at = (char)toupper((unsigned char)*at);
    return spoken;
}

struct label short_name(const char *name) {
    enum { LONGEST = 80 };
    struct label kept = {""};
    size_t length = 0;
    bool is_long = strlen(name) > LONGEST;
    for (int depth = 0; *name && length <= LONGEST; name++) {
        depth -= is_long && depth && strchr(">)", *name);
        if (!depth)
            kept.text[length++] = *name;
        depth += is_long && strchr("<(", *name);
    }
    /* No character may be cut in two. */
    while (*name && length && (unsigned char)kept.text[length - 1] > 0x7F)
        length--;
    return label_of("%.*s%s", (int)length, kept.text, *name ? "..." : "");
}

bool saw_other_state(const json_t *record, const char *state) {
    return get_text(record, "observed_state")[0] && !has_text(record, "observed_state", state);
}

char *keys_joined(json_t *object, const char *separator) {
    char *joined = text_of("%s", "");
    const char *key = NULL;
    json_t *unused = NULL;
    json_object_foreach (object, key, unused) {
        AUTO_FREE char *before = joined;
        joined = text_of("%s%s%s", before, before[0] ? separator : "", key);
    }
    return joined;
}

void view_fact(const struct view *view, const char *value, const char *name_format, ...) {
    char name[sizeof(struct label)];
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(name, sizeof name, name_format, arguments);
    va_end(arguments);
    const char *letters = view->page->owner_letters.text;
    const char *sign = isdigit((unsigned char)value[strspn(value, DOUBT_MARK "-")])
                           ? strstr(value, PLUS_MINUS)
                           : NULL;
    AUTO_FREE char *bare =
        text_of("%.*s", (int)(sign ? (size_t)(sign - value) : strlen(value)), value);
    page_add_fact(view->page, label_of("%s %s", letters, name).text, bare);
    if (sign)
        page_add_fact(view->page, label_of("%s %s uncertainty", letters, name).text,
                      sign + strlen(PLUS_MINUS));
}

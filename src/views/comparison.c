#include "base/memory.h"
#include "views/view.h"

#include <math.h>
#include <stdlib.h>

static struct label value_label(const json_t *record, const char *key) {
    if (has_text(record, "unit", "bytes"))
        return label_of_bytes(get_number(record, key));
    bool in_millions = has_text(record, "unit", "ops/s");
    return label_of("%s %s%s",
                    label_of_number(get_number(record, key) / (in_millions ? 1e6 : 1)).text,
                    in_millions ? "M" : "", get_text(record, "unit"));
}

/* How many times the larger figure is the smaller. */
static double factor_of(const json_t *record) {
    double factor = fmax(get_number(record, "ratio"), 1 / get_number(record, "ratio"));
    return isnan(factor) ? 0 : factor;
}

static int largest_change_first(const void *a, const void *b) {
    double left = factor_of(*(const json_t *const *)a);
    double right = factor_of(*(const json_t *const *)b);
    return (left < right) - (left > right);
}

static json_t *by_change(const json_t *records) {
    AUTO_FREE json_t **items = allocate(json_array_size(records) + 1, sizeof(json_t *));
    FOR_EACH_ITEM (record, records)
        items[record_index] = record;
    qsort(items, json_array_size(records), sizeof(json_t *), largest_change_first);
    json_t *sorted = json_array();
    for (size_t i = 0; i < json_array_size(records); i++)
        json_array_append(sorted, items[i]);
    return sorted;
}

static void add_figure_row(struct table *table, const json_t *record, const char *base_key,
                           const char *key) {
    table_add_cell(table, "%s", get_text(record, "figure"));
    table_add_cell(table, "%s", value_label(record, base_key).text);
    table_add_cell(table, "%s", value_label(record, key).text);
    table_add_number(table, factor_of(record));
    table_add_cell(table, "%s", get_text(record, "verdict"));
}

static bool any_is_imported(const struct view *view) {
    FOR_EACH_ITEM (machine, json_object_get(view->result, "machines"))
        if (get_flag(machine, "imported"))
            return true;
    return false;
}

static void add_pair(const struct view *view, const char *a, const char *b) {
    static const char *const verdicts[] = {"slower",        "smaller",      "faster", "larger",
                                           "noise unknown", "within noise", "same"};
    AUTO_JSON json_t *figures = by_change(json_object_get(view->result, "figures"));
    struct table *table = table_with_columns(
        page_add(view->page, SHAPE_TABLE, "figures", "A is %s and B is %s", a, b),
        "figure|>A|>B|>times|B is");
    struct label counts = {""};
    bool noise_is_unknown = false;
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        size_t rows_before = table_row_count(table);
        FOR_EACH_ITEM (record, figures)
            if (has_text(record, "verdict", verdicts[i]))
                add_figure_row(table, record, "a", "b");
        size_t count = table_row_count(table) - rows_before;
        if (count)
            label_add(&counts, ", ", "%zu %s", count, verdicts[i]);
        noise_is_unknown |= count && text_equal(verdicts[i], "noise unknown");
    }
    page_say(view->page, TEXT_FINDING, "%s against %s: %s.", b, a, counts.text);
    page_say(view->page, TEXT_NOTE,
             "A figure is slower or faster if it changed by over %g%%, and by more than the spread "
             "between runs explains.%s",
             100 * get_number(view->result, "least_effect"),
             noise_is_unknown && !any_is_imported(view)
                 ? " Where the noise is unknown, a file has only one run: use survey, or --runs 5."
                 : "");
}

static void add_fleet(const struct view *view, size_t machine_count) {
    enum { MOST_NAMED = 10 };
    AUTO_JSON json_t *by_machine = json_object();
    AUTO_JSON json_t *outliers = by_change(json_object_get(view->result, "outliers"));
    FOR_EACH_ITEM (record, outliers) {
        json_t *own = json_object_get(by_machine, get_text(record, "machine"));
        json_array_append(own ? own : put_array(by_machine, get_text(record, "machine")), record);
    }
    size_t odd = json_object_size(by_machine);
    struct table *table =
        odd ? table_with_columns(
                  page_add(view->page, SHAPE_TABLE, "outliers", "Figures that stand out"),
                  "machine|figure|>fleet median|>this machine|>times|it is")
            : NULL;
    if (table)
        table->first_column_groups = true;
    struct label named = {""};
    const char *machine = NULL;
    json_t *records = NULL;
    size_t listed = 0;
    json_object_foreach (by_machine, machine, records) {
        if (listed++ < MOST_NAMED)
            label_add(&named, ", ", "%s in %zu", machine, json_array_size(records));
        FOR_EACH_ITEM (record, records) {
            table_add_cell(table, "%s", record_index ? "" : machine);
            add_figure_row(table, record, "median", "value");
        }
    }
    if (odd)
        page_say(view->page, TEXT_FINDING, "%zu of %zu machines stand%s out: %s of %.0f figures%s.",
                 odd, machine_count, odd == 1 ? "s" : "", named.text,
                 get_number(view->result, "compared"), odd > MOST_NAMED ? ", and more" : "");
    else
        page_say(view->page, TEXT_FINDING,
                 "None of %zu machines stands out in any of %.0f figures.", machine_count,
                 get_number(view->result, "compared"));
}

static void add_differences(const struct view *view) {
    enum { MOST_NAMED = 5 };
    const json_t *differences = json_object_get(view->result, "differences");
    if (!json_array_size(differences)) {
        if (!any_is_imported(view))
            page_say(view->page, TEXT_NOTE,
                     "The files record no difference in processor, caches, microcode, firmware, "
                     "kernel or "
                     "governor.");
        return;
    }
    struct table *table = table_with_columns(
        page_add(view->page, SHAPE_TABLE, "differences", "How the machines differ"),
        "property|value|machines");
    table->first_column_groups = true;
    FOR_EACH_ITEM (difference, differences) {
        const char *property = get_text(difference, "property");
        const char *value = NULL;
        json_t *names = NULL;
        json_object_foreach (json_object_get(difference, "values"), value, names) {
            struct label who = {""};
            FOR_EACH_ITEM (name, names)
                if (name_index < MOST_NAMED && json_is_string(name))
                    label_add(&who, ", ", "%s", json_string_value(name));
            if (json_array_size(names) > MOST_NAMED)
                label_add(&who, " ", "and %zu more", json_array_size(names) - MOST_NAMED);
            table_add_cell(table, "%s", property);
            table_add_cell(table, "%s", value);
            table_add_cell(table, "%s", who.text);
            property = "";
        }
    }
}

/* One row for each machine and reason, or a hundred missing figures would bury the rest. */
static void add_unmatched(const struct view *view) {
    AUTO_JSON json_t *by_reason = json_object();
    FOR_EACH_ITEM (record, json_object_get(view->result, "unmatched")) {
        AUTO_FREE char *key =
            text_of("%s\n%s", get_text(record, "machine"), get_text(record, "reason"));
        json_t *alike = json_object_get(by_reason, key);
        json_array_append(alike ? alike : put_array(by_reason, key), record);
    }
    if (!json_object_size(by_reason))
        return;
    struct table *table = table_with_columns(
        page_add(view->page, SHAPE_TABLE, "unmatched", "Not compared"), "in|>figures|such as|why");
    const char *key = NULL;
    json_t *records = NULL;
    json_object_foreach (by_reason, key, records) {
        const json_t *first = json_array_get(records, 0);
        table_add_cell(table, "%s", get_text(first, "machine"));
        table_add_cell(table, "%zu", json_array_size(records));
        table_add_cell(table, "%s", get_text(first, "figure"));
        table_add_cell(table, "%s", get_text(first, "reason"));
    }
}

void view_comparison(const struct view *view) {
    const json_t *machines = json_object_get(view->result, "machines");
    const json_t *a = json_array_get(machines, 0);
    const json_t *b = json_array_get(machines, 1);
    bool is_pair = json_array_size(machines) == 2;
    page_add(view->page, SHAPE_HEADING, NULL, "Comparison of %zu results",
             json_array_size(machines));
    if (!view->page->owner.text[0]) {
        free(view->page->title);
        view->page->title = make_printable(
            is_pair ? text_of("ccbench: %s against %s", get_text(b, "name"), get_text(a, "name"))
                    : text_of("ccbench: a fleet of %zu machines", json_array_size(machines)));
    }
    AUTO_JSON json_t *odd = records_by(json_object_get(view->result, "outliers"), "machine");
    if (is_pair)
        add_pair(view, get_text(a, "name"), get_text(b, "name"));
    else
        add_fleet(view, json_array_size(machines));
    if (is_pair && fabs(get_number(a, "core_ghz") / get_number(b, "core_ghz") - 1) > 0.02)
        page_say(view->page, TEXT_NOTE, "The cores ran at %.2f GHz in A and %.2f GHz in B.",
                 get_number(a, "core_ghz"), get_number(b, "core_ghz"));
    FOR_EACH_ITEM (machine, machines) {
        if (get_flag(machine, "imported"))
            page_say(view->page, TEXT_NOTE,
                     "%s holds imported ping-pong figures, which another tool measured.",
                     get_text(machine, "name"));
        struct label codes = {""};
        FOR_EACH_ITEM (code, json_object_get(machine, "warning_codes"))
            label_add(&codes, ", ", "%s", json_is_string(code) ? json_string_value(code) : "");
        bool is_odd = json_object_get(odd, get_text(machine, "name"));
        if ((is_pair || is_odd) && codes.text[0])
            page_say(view->page, is_odd ? TEXT_FINDING : TEXT_NOTE,
                     "%s was measured with warnings: %s.", get_text(machine, "name"), codes.text);
        if (!get_flag(machine, "complete"))
            page_say(view->page, TEXT_NOTE, "%s is from a run that was cut short.",
                     get_text(machine, "name"));
    }
    add_differences(view);
    add_unmatched(view);
    FOR_EACH_ITEM (record, json_object_get(view->result, "left_out"))
        page_say(view->page, TEXT_NOTE, "Left out: %s, as %s.", get_text(record, "figure"),
                 get_text(record, "reason"));
}

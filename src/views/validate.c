#include "base/memory.h"
#include "stats/summary.h"
#include "views/view.h"

#include <math.h>

static bool is_timing(const json_t *check) {
    return text_starts_with(get_text(check, "name"), "timing-");
}

static struct label check_name(const json_t *check) {
    return label_of(get_text(check, "distance_label")[0] ? "%s (%s)" : "%s",
                    get_text(check, "name"), get_text(check, "distance_label"));
}

struct label agreement_in_words(const json_t *validate) {
    AUTO_FREE double *gaps = NULL;
    size_t count = 0;
    size_t failed = 0;
    FOR_EACH_ITEM (check, json_object_get(validate, "checks")) {
        if (!is_timing(check))
            continue;
        failed += has_text(check, "verdict", "wrong") || has_text(check, "verdict", "suspicious");
        if (!isnan(get_number(check, "error")) && !get_flag(check, "is_floor"))
            *APPEND(gaps, count) = 100 * fabs(get_number(check, "error"));
    }
    if (!count)
        return label_of("%s", "");
    struct label words =
        label_of("A second method, a plain dependent chain, checked %zu figure%s: the two differed "
                 "by %.1f%% at the median and %.1f%% at most.",
                 count, plural(count), median_of(gaps, count), quantile_of(gaps, count, 1));
    if (failed)
        label_add(&words, " ", "%zu check%s failed.", failed, plural(failed));
    return words;
}

static void say_reasons(const struct view *view, const json_t *checks) {
    FOR_EACH_ITEM (check, checks)
        if (get_text(check, "reason")[0])
            page_say(view->page,
                     is_timing(check) && has_text(check, "verdict", "wrong") ? TEXT_FINDING
                                                                             : TEXT_NOTE,
                     "%s: %s", check_name(check).text, get_text(check, "reason"));
}

static void add_counters(const struct view *view, const json_t *checks) {
    struct table *table =
        table_with_columns(page_add(view->page, SHAPE_TABLE, "checks",
                                    "Counters against known answers, over %.0f runs",
                                    get_number(view->result, "runs")),
                           "check|>expected|>mean|>low|>high|>error|verdict|event");
    struct label trusted = {""};
    FOR_EACH_ITEM (check, checks) {
        double expected = get_number(check, "expected");
        table_add_cell(table, "%s", get_text(check, "name"));
        table_add_cell(table, "%s%s",
                       get_flag(check, "is_ceiling") && !isnan(expected) ? "under " : "",
                       count_label(expected).text);
        table_add_cell(table, "%s", count_label(get_number(check, "mean")).text);
        table_add_cell(table, "%s", count_label(get_number(check, "low")).text);
        table_add_cell(table, "%s", count_label(get_number(check, "high")).text);
        table_add_cell(table, "%s", percent_label(get_number(check, "error")).text);
        table_add_cell(table, "%s", get_text(check, "verdict"));
        table_add_cell(table, "%s",
                       get_text(check, get_text(check, "counted_as")[0] ? "counted_as" : "event"));
        if (has_text(check, "verdict", "pass"))
            label_add(&trusted, ", ", "%s", get_text(check, "name"));
    }
    say_reasons(view, checks);
    page_say(view->page, TEXT_FINDING, "These counters can be trusted here: %s.",
             trusted.text[0] ? trusted.text : "none");
}

static struct label expected_label(const json_t *check) {
    double expected = get_number(check, "expected");
    if (has_text(check, "unit", "cycles") && !isnan(expected))
        return label_of("%.0f to %.0f", expected - get_number(check, "tolerance"),
                        expected + get_number(check, "tolerance"));
    return label_of("%s%s",
                    get_flag(check, "is_floor") && isnan(get_number(check, "error")) ? "over " : "",
                    label_of_number(expected).text);
}

static void add_timing(const struct view *view, const json_t *checks) {
    struct table *table = table_with_columns(
        page_add(view->page, SHAPE_TABLE, "timing",
                 "Timing against a plain dependent chain, and what the method assumes"),
        "check|where|>ccbench|>expected|unit|>error|verdict");
    FOR_EACH_ITEM (check, checks) {
        table_add_cell(table, "%s", get_text(check, "name"));
        table_add_cell(table, "%s",
                       get_number(check, "bytes") > 0
                           ? label_of_bytes(get_number(check, "bytes")).text
                           : get_text(check, "distance_label"));
        table_add_number(table, get_number(check, "mean"));
        table_add_cell(table, "%s", expected_label(check).text);
        table_add_cell(table, "%s", get_text(check, "unit"));
        table_add_cell(table, isnan(get_number(check, "error")) ? "-" : "%+.1f%%",
                       100 * get_number(check, "error"));
        table_add_cell(table, "%s", get_text(check, "verdict"));
    }
    say_reasons(view, checks);
    struct label agreement = agreement_in_words(view->result);
    if (agreement.text[0])
        page_say(view->page, TEXT_FINDING, "%s", agreement.text);
}

void view_validate(const struct view *view) {
    AUTO_JSON json_t *counters = json_array();
    AUTO_JSON json_t *timing = json_array();
    FOR_EACH_ITEM (check, json_object_get(view->result, "checks"))
        json_array_append(is_timing(check) ? timing : counters, check);
    if (document_find(view->source->document, "survey"))
        page_add(view->page, SHAPE_HEADING, NULL, "Checks of the timing");
    if (json_array_size(counters))
        (get_flag(view->source->document, "dry_run") ? add_programmed : add_counters)(view,
                                                                                      counters);
    if (json_array_size(timing))
        add_timing(view, timing);
}

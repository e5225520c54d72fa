#include "views/view.h"

#include <math.h>

void view_validate(const struct view *view) {
    const json_t *checks = json_object_get(view->result, "checks");
    if (get_flag(view->source->document, "dry_run")) {
        add_programmed(view, checks);
        return;
    }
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
    FOR_EACH_ITEM (check, checks)
        if (get_text(check, "reason")[0])
            page_say(view->page, TEXT_NOTE, "%s: %s", get_text(check, "name"),
                     get_text(check, "reason"));
    page_say(view->page, TEXT_FINDING, "These can be trusted here: %s.",
             trusted.text[0] ? trusted.text : "none");
}

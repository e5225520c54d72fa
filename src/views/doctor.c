#include "views/view.h"

void view_doctor(const struct view *view) {
    const json_t *checks = json_object_get(view->result, "checks");
    page_add(view->page, SHAPE_HEADING, NULL, "Doctor");
    struct table *table = table_with_columns(
        page_add(view->page, SHAPE_TABLE, "checks", "Settings that change the numbers"),
        "check|status|found");
    struct label warnings = {""};
    FOR_EACH_ITEM (check, checks) {
        table_add_cell(table, "%s", get_text(check, "name"));
        table_add_cell(table, "%s", get_text(check, "status"));
        table_add_cell(table, "%s", get_text(check, "value"));
        if (has_text(check, "status", "warning"))
            label_add(&warnings, ", ", "%s (%s)", get_text(check, "name"),
                      get_text(check, "value"));
    }
    FOR_EACH_ITEM (check, checks) {
        const char *fix = get_text(check, "fix");
        if (!has_text(check, "status", "ok"))
            page_say(view->page, TEXT_NOTE, "%s: %s%s%s", get_text(check, "name"),
                     get_text(check, "effect"), fix[0] ? " To change it: " : "", fix);
    }
    if (warnings.text[0])
        page_say(view->page, TEXT_FINDING, "These may distort the numbers: %s.", warnings.text);
    else
        page_say(view->page, TEXT_FINDING,
                 "No setting that could be read stands in the way of trustworthy numbers.");
}

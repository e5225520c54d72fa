/* Puts the views of all results together into one page. */

#include "base/memory.h"
#include "base/parse.h"
#include "results/kinds.h"
#include "views/view.h"

#include <math.h>
#include <string.h>

/* By place in `kinds`. */
static void (*const views[])(const struct view *view) = {
#define KIND(kind, view, ...) view,
#include "results/kinds.def"
};

static void add_result(const struct view *view, size_t kind) {
    page_begin_section(view->page, kinds[kind].name);
    views[kind](view);
    add_doubtful_figures(view);
    say_other_cores(view);
    double expected_s = get_number(view->result, "expected_s");
    if (get_flag(view->source->document, "dry_run") && expected_s >= 0)
        page_say(view->page, TEXT_NOTE, "Nothing was measured. It would take about %.2g%s%s.",
                 expected_s < 90 ? expected_s : expected_s / 60,
                 expected_s < 90 ? " s" : " minutes",
                 get_text(view->machine, "kernel")[0] ? "" : ", under the performance governor");
    FOR_EACH_ITEM (warning, json_object_get(view->result, "warnings"))
        page_say(view->page, TEXT_WARNING, "%s (%s): %s", get_text(warning, "code"),
                 get_text(view->result, "event")[0] && views[kind] == view_event
                     ? get_text(view->result, "event")
                     : kinds[kind].name,
                 get_text(warning, "message"));
}

static bool is_measured(const struct view *view) {
    return !get_flag(view->source->document, "dry_run") && !get_text(view->result, "skipped")[0];
}

static bool add_source(struct view view, struct error *error) {
    const json_t *document = view.source->document;
    page_begin_section(view.page, "machine");
    if (json_is_false(json_object_get(document, "complete")))
        page_say(
            view.page, TEXT_WARNING,
            "incomplete: The run was cut short, or met an error. Only what had finished is here.");
    if (get_flag(view.machine, "cycles_disputed"))
        page_say(view.page, TEXT_WARNING,
                 "disputed: The core clock that was measured is not believable, so every figure in "
                 "cycles or GHz is wrong. Those in ns are not affected.");
    size_t shown = 0;
    for (size_t kind = 0; kind < COUNT_OF(views); kind++) {
        size_t count = 0;
        FOR_EACH_ITEM (result, json_object_get(document, "results")) {
            if (!has_text(result, "kind", kinds[kind].name))
                continue;
            view.result = result;
            if (kinds[kind].has_times && isnan(per_ns(&view, NULL)) && is_measured(&view) &&
                view.unit != UNIT_NS && !json_is_false(json_object_get(document, "complete")))
                return FAIL(error, STATUS_BAD_INPUT,
                            "%s does not say how long its %s are, so it can be shown only in ns",
                            view.source->name.text, unit_names[view.unit]);
            add_result(&view, kind);
            count++;
        }
        if (views[kind] == view_event && count > 1)
            view_event_overview(&view);
        shown += count;
    }
    page_begin_section(view.page, "machine");
    size_t unknown = json_array_size(json_object_get(document, "results")) - shown;
    if (unknown)
        page_say(view.page, TEXT_WARNING,
                 "unknown_kind: %zu result%s of a kind that this ccbench cannot draw, left out. "
                 "--format json keeps them.",
                 unknown, plural(unknown));
    view_machine(&view);
    return true;
}

static bool is_named(const struct shape *shape, const char *name) {
    struct label kind = label_of("%.*s", (int)strcspn(shape->name.text, "-"), shape->name.text);
    return names_match(name, "all") || names_match(name, shape->name.text) ||
           names_match(name, kind.text);
}

static bool nothing_is_named(const struct page *page, const char *name, struct error *error) {
    AUTO_JSON json_t *seen = json_object();
    put_flag(seen, "all", true);
    for (size_t i = 0; i < page->shape_count; i++)
        put_flag(seen, page->shapes[i]->name.text, true);
    AUTO_FREE char *choices = keys_joined(seen, ", ");
    return FAIL(error, STATUS_BAD_INPUT,
                "--select: nothing here is called '%.80s'. The choices are %s.", name, choices);
}

static bool keep_selected(struct page *page, const char *selection, struct error *error) {
    AUTO_FREE bool *kept = allocate(page->shape_count, sizeof *kept);
    AUTO_FREE bool *kept_sections = allocate(page->section_number + 1, sizeof *kept_sections);
    AUTO_FREE char *names = text_of("%s", selection);
    for (char *rest = names; rest;) {
        const char *name = strsep(&rest, ",");
        bool found = false;
        for (size_t i = 0; i < page->shape_count; i++)
            if (is_named(page->shapes[i], name))
                found = kept[i] = true;
        if (!found)
            return nothing_is_named(page, name, error);
    }
    /* A figure never comes without the warnings about it, or about the whole run. */
    for (size_t i = 0; i < page->shape_count; i++)
        kept_sections[page->shapes[i]->section_number] |=
            kept[i] || is_named(page->shapes[i], "machine");
    for (size_t i = 0; i < page->shape_count; i++)
        kept[i] |= is_warning(page->shapes[i]) && kept_sections[page->shapes[i]->section_number];
    size_t kept_count = 0;
    for (size_t i = 0; i < page->shape_count; i++) {
        if (kept[i])
            page->shapes[kept_count++] = page->shapes[i];
        else
            shape_free(page->shapes[i]);
    }
    page->shape_count = kept_count;
    page->is_summary = false;
    page->is_selection = true;
    return true;
}

static void add_tables_together(const struct view *all, size_t count) {
    AUTO_FREE struct view *with_tables = allocate(count, sizeof *with_tables);
    size_t table_count = 0;
    for (size_t i = 0; i < count; i++) {
        with_tables[table_count] = all[i];
        with_tables[table_count].result = document_find(all[i].source->document, "table");
        table_count += with_tables[table_count].result != NULL;
    }
    page_begin_section(all->page, "table");
    if (table_count > 1)
        view_tables_side_by_side(with_tables, table_count);
    all->page->has_joint_table = table_count > 1;
}

static bool shows_uncertainty(const struct shape *shape) {
    bool shows = strstr(shape->text, PLUS_MINUS);
    for (size_t i = 0; i < shape->table.cell_count; i++)
        shows |= strstr(shape->table.cells[i], PLUS_MINUS) != NULL;
    return shows || curve_has_errors(&shape->curve);
}

static void say_what_plus_minus_is(struct page *page) {
    bool is_needed = false;
    for (size_t i = 0; i < page->shape_count; i++)
        is_needed |= shows_uncertainty(page->shapes[i]);
    page->owner = page->owner_letters = (struct label){""};
    page_begin_section(page, "uncertainty");
    if (is_needed)
        page_say(page, TEXT_NOTE,
                 "A" PLUS_MINUS " or an error bar is the standard deviation between runs or, for a "
                 "single run, half the 95%% interval.")
            ->in_summary = true;
}

/* A, B ... Z, AA: a macro's name can hold no digits. */
static struct label letters_of(size_t index) {
    struct label letters = {""};
    for (size_t rest = index + 1; rest; rest = (rest - 1) / 26)
        letters = label_of("%c%s", 'A' + (int)((rest - 1) % 26), letters.text);
    return letters;
}

bool page_build(const struct sources *sources, enum unit unit, const char *selection,
                struct table_choice choice, struct page *page, struct error *error) {
    bool several = sources->count > 1;
    const struct source *first = &sources->items[0];
    *page = (struct page){
        .choice = choice,
        .title = make_printable(several ? text_of("ccbench: %zu results", sources->count)
                                        : text_of("ccbench: %s", first->name.text)),
        .is_summary = !several && document_find(first->document, "survey") &&
                      !get_flag(first->document, "dry_run")};
    AUTO_FREE struct view *all = allocate(sources->count, sizeof *all);
    for (size_t i = 0; i < sources->count; i++)
        all[i] = (struct view){page, &sources->items[i],
                               json_object_get(sources->items[i].document, "machine"), NULL, unit};
    add_tables_together(all, sources->count);
    for (size_t i = 0; i < sources->count; i++) {
        if (several)
            page->owner = sources->items[i].name;
        if (several)
            page->owner_letters = letters_of(i);
        if (!add_source(all[i], error))
            return false;
    }
    if (selection && !keep_selected(page, selection, error))
        return false;
    say_what_plus_minus_is(page);
    return true;
}

/* The table of operation, state and distance. */

#include "base/memory.h"
#include "base/parse.h"
#include "views/view.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static const char *const reach_order[] = {"same_cpu", "same_core", "shared_l2",  "same_l3",
                                          "other_l3", "same_node", "other_node", "other_package"};

/* A result's cells by "operation state distance", and its distances, nearest first. */
struct grid {
    json_t *cells, *distances, *operations, *states; /* the last two as the result orders them */
};

static void grid_free(struct grid *grid) {
    json_decref(grid->cells);
    json_decref(grid->distances);
    json_decref(grid->operations);
    json_decref(grid->states);
}

/* For an Invalid line, "same node" means the CPU's own memory, which is no distance between cores.
 */
static bool is_local_memory(const json_t *cell) {
    return has_text(cell, "distance", "same_node") && has_text(cell, "state", "invalid");
}

static const char *column_of(const json_t *cell) {
    return is_local_memory(cell) && has_text(cell, "distance_label", "same node")
               ? "local memory"
               : get_text(cell, "distance_label");
}

static bool is_listed(const char *list, const char *name) {
    AUTO_FREE char *names = text_of("%s", list ? list : "all");
    for (char *rest = names; rest;) {
        const char *listed = strsep(&rest, ",");
        if (names_match(listed, name) || names_match(listed, "all"))
            return true;
    }
    return false;
}

static bool is_chosen(struct table_choice choice, const json_t *cell) {
    const char *distance = is_local_memory(cell) ? "local_memory"
                           : has_text(cell, "distance", "other_package")
                               ? "other_socket"
                               : get_text(cell, "distance");
    return is_listed(choice.operations, has_text(cell, "operation", "wait")
                                            ? "handover"
                                            : get_text(cell, "operation")) &&
           is_listed(choice.states, get_text(cell, "state")) &&
           is_listed(choice.distances, distance);
}

bool table_choice_check(struct table_choice choice, struct error *error) {
    static const char *const operations[] = {"load", "store", "cas",     "fai",
                                             "tas",  "swap",  "handover"};
    static const char *const states[] = {"modified", "owned", "exclusive", "shared", "invalid"};
    static const char *const distances[] = {"same_cpu",   "same_core",    "shared_l2",
                                            "same_l3",    "other_l3",     "same_node",
                                            "other_node", "other_socket", "local_memory"};
    bool chosen[COUNT_OF(distances)];
    return (!choice.operations ||
            parse_name_set(choice.operations, NAMES(operations, COUNT_OF(operations)), "operation",
                           chosen, error)) &&
           (!choice.states || parse_name_set(choice.states, NAMES(states, COUNT_OF(states)),
                                             "state", chosen, error)) &&
           (!choice.distances ||
            parse_name_set(choice.distances, NAMES(distances, COUNT_OF(distances)), "distance",
                           chosen, error));
}

static struct grid grid_of(const json_t *result, struct table_choice choice) {
    struct grid grid = {json_object(), json_object(),
                        records_by(json_object_get(result, "cells"), "operation"),
                        records_by(json_object_get(result, "cells"), "state")};
    for (size_t reach = 0; reach <= COUNT_OF(reach_order); reach++)
        FOR_EACH_ITEM (cell, json_object_get(result, "cells")) {
            if (!is_chosen(choice, cell) ||
                (is_local_memory(cell) ? reach < COUNT_OF(reach_order)
                                       : reach == COUNT_OF(reach_order) ||
                                             !has_text(cell, "distance", reach_order[reach])))
                continue;
            const char *distance = column_of(cell);
            json_object_set(
                grid.cells,
                label_of("%s %s %s", get_text(cell, "operation"), get_text(cell, "state"), distance)
                    .text,
                cell);
            if (!json_object_get(json_object_get(grid.distances, distance), "pairs"))
                json_object_set(grid.distances, distance, cell);
        }
    return grid;
}

/* The first two columns become groups and headings, and the other way round. */
static void transpose(struct table *table) {
    struct table turned = {0};
    bool has_groups = table->column_count > 2 && table->columns[2].group[0];
    if (has_groups)
        table_add_column(&turned, "machine", "", COLUMN_TEXT);
    table_add_column(&turned, "distance", "", COLUMN_TEXT);
    const char *operation = "";
    for (size_t row = 0; row < table_row_count(table); row++) {
        operation = table_cell(table, row, 0)[0] ? table_cell(table, row, 0) : operation;
        table_add_column(&turned, table_cell(table, row, 1), operation, COLUMN_NUMBER);
    }
    for (size_t column = 2; column < table->column_count; column++) {
        if (has_groups)
            table_add_cell(&turned, "%s", table->columns[column].group);
        table_add_cell(&turned, "%s", table->columns[column].heading);
        for (size_t row = 0; row < table_row_count(table); row++)
            table_add_cell(&turned, "%s", table_cell(table, row, column));
    }
    table_free(table);
    *table = turned;
}

static const json_t *cell_at(const struct grid *grid, const char *operation, const char *state,
                             const char *distance) {
    return json_object_get(grid->cells, label_of("%s %s %s", operation, state, distance).text);
}

static bool was_in_another_state(const json_t *cell) {
    return saw_other_state(cell, get_text(cell, "state"));
}

static struct label cell_label(const struct view *view, const json_t *cell) {
    if (!cell)
        return label_of("%s", "");
    if (get_text(cell, "skipped")[0])
        return label_of("-");
    if (get_flag(view->source->document, "dry_run"))
        return label_of("yes");
    return label_of("%s%s", was_in_another_state(cell) ? "*" : "", latency_label(view, cell).text);
}

static void add_rows(struct table *table, const struct view *views, const struct grid *grids,
                     size_t count, const char *operation) {
    bool named = false;
    const char *state = NULL;
    json_t *unused = NULL;
    json_object_foreach (grids->states, state, unused) {
        size_t row_start = table->cell_count;
        bool has_cell = false;
        table_add_cell(table, "%s", named ? "" : spoken_name(operation).text);
        table_add_cell(table, "%c%s", toupper((unsigned char)state[0]), state + (state[0] != '\0'));
        for (size_t i = 0; i < count; i++) {
            const char *distance = NULL;
            json_t *any = NULL;
            json_object_foreach (grids[i].distances, distance, any) {
                const json_t *cell = cell_at(&grids[i], operation, state, distance);
                has_cell |= cell != NULL;
                table_add_cell(table, "%s", cell_label(&views[i], cell).text);
            }
        }
        named |= has_cell;
        if (!has_cell)
            table_cut(table, row_start);
    }
}

static struct shape *add_grid(const struct view *views, size_t count, const char *part,
                              size_t operation_count) {
    AUTO_FREE struct grid *grids = allocate(count, sizeof *grids);
    const char *homed = get_text(views->result, "homed");
    struct shape *shape = page_add(views->page, SHAPE_TABLE, part,
                                   "%s by operation, state and distance; lines homed at %s%s",
                                   get_flag(views->source->document, "dry_run")
                                       ? "Cells to measure,"
                                       : label_of("Latency in %s", unit_names[views->unit]).text,
                                   text_equal(homed, "third") ? "a third node" : "the ",
                                   text_equal(homed, "third") ? "" : homed);
    struct table *table = table_with_columns(shape, "operation|state");
    table->first_column_groups = true;
    for (size_t i = 0; i < count; i++) {
        grids[i] = grid_of(views[i].result, views->page->choice);
        const char *distance = NULL;
        json_t *any = NULL;
        json_object_foreach (grids[i].distances, distance, any)
            table_add_column(table, distance, count > 1 ? views[i].source->name.text : "",
                             COLUMN_NUMBER);
    }
    for (size_t i = 1; i < count; i++) {
        json_object_update_missing(grids->operations, grids[i].operations);
        json_object_update_missing(grids->states, grids[i].states);
    }
    const char *operation = NULL;
    json_t *unused = NULL;
    json_object_foreach (grids->operations, operation, unused)
        if (views->page->choice.operations || operation_count-- > 0)
            add_rows(table, views, grids, count, operation);
        else
            break;
    for (size_t i = 0; i < count; i++)
        grid_free(&grids[i]);
    if (!table->cell_count)
        page_say(views->page, TEXT_NOTE,
                 "This table has no cell with the chosen operations, states and distances.");
    if (views->page->choice.is_transposed)
        transpose(table);
    return shape;
}

static void say_legend(const struct view *views, size_t count) {
    AUTO_JSON json_t *notes = json_object();
    AUTO_JSON json_t *reasons = json_object();
    AUTO_JSON json_t *outcomes = json_object();
    for (size_t i = 0; i < count; i++)
        FOR_EACH_ITEM (cell, json_object_get(views[i].result, "cells")) {
            if (!is_chosen(views->page->choice, cell))
                continue;
            if (get_text(cell, "outcome")[0] && !get_text(cell, "skipped")[0]) {
                struct label what =
                    label_of("%s %s", spoken_name(get_text(cell, "operation")).text,
                             has_text(cell, "outcome", "half") ? "succeeds half the time"
                                                               : get_text(cell, "outcome"));
                json_t *states = json_object_get(outcomes, make_printable(what.text));
                put_flag(states ? states : put_object(outcomes, what.text), get_text(cell, "state"),
                         true);
            }
            if (get_text(cell, "skipped")[0])
                put_flag(reasons, get_text(cell, "skipped"), true);
            if (was_in_another_state(cell))
                put_flag(notes,
                         label_of("A star: the line was %s, not %s.",
                                  get_text(cell, "observed_state"), get_text(cell, "state"))
                             .text,
                         true);
            if (is_doubtful(&views[i], cell))
                put_flag(notes, "A figure marked " DOUBT_MARK " is doubtful.", true);
            if (get_number(cell, "outlying_runs") > 0)
                put_flag(notes,
                         "Some runs were disturbed, or met the CPUs in another placement, and are "
                         "left out.",
                         true);
        }
    page_say(views->page, TEXT_NOTE,
             "For Invalid lines the distance is to the home node. A write to an Owned or Shared "
             "line upgrades the writer's own copy.");
    const char *what = NULL;
    json_t *states = NULL;
    json_object_foreach (outcomes, what, states) {
        AUTO_FREE char *joined = keys_joined(states, ", ");
        put_flag(notes, label_of("%s on %s lines.", what, joined).text, true);
    }
    AUTO_FREE char *dashes = keys_joined(reasons, "; or ");
    AUTO_FREE char *dash_note = text_of("A dash was not measured: %s.", dashes);
    if (dashes[0])
        put_flag(notes, dash_note, true);
    AUTO_FREE char *legend = keys_joined(notes, " ");
    if (legend[0])
        page_say(views->page, TEXT_NOTE, "%s", legend)->in_summary = true;
    view_fact(views, legend, "table legend");
}

void view_tables_side_by_side(const struct view *views, size_t count) {
    page_add(views->page, SHAPE_HEADING, NULL, "Operation, state and distance");
    add_grid(views, count, "grid", SIZE_MAX);
    say_legend(views, count);
}

static void add_pairs(const struct view *view, const struct grid *grid) {
    struct table *table = table_with_columns(
        page_add(view->page, SHAPE_TABLE, "pairs",
                 "The pairs behind each column, and the range of a load's latency among them"),
        label_of("distance|holder>requester|>least %s|>most %s", unit_names[view->unit],
                 unit_names[view->unit])
            .text);
    const char *distance = NULL;
    json_t *unused = NULL;
    json_object_foreach (grid->distances, distance, unused)
        for (int uncached = 0; uncached < 2; uncached++) {
            const json_t *cell = cell_at(grid, "load", uncached ? "invalid" : "modified", distance);
            struct label pairs = {""};
            FOR_EACH_ITEM (pair, json_object_get(cell, "pairs"))
                label_add(&pairs, ", ", "%s%.0f>%.0f", uncached ? "node " : "",
                          uncached ? get_number(pair, "home") : get_number_at(pair, "cpus", 0),
                          get_number_at(pair, "cpus", 1));
            if (!pairs.text[0])
                continue;
            table_add_cell(table, "%s", distance);
            table_add_cell(table, "%s", pairs.text);
            for (size_t end = 0; end < 2; end++)
                table_add_number(table, get_number_at(cell, "range_ns", end) * per_ns(view, cell));
        }
}

static const char *crossing_in_words(const json_t *cell) {
    static const char *const phrases[][2] = {{"same_l3", "Leaving a shared L2"},
                                             {"other_l3", "Crossing an L3"},
                                             {"other_node", "Crossing a NUMA node"},
                                             {"other_package", "Crossing a socket"}};
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (has_text(cell, "distance", phrases[i][0]))
            return phrases[i][1];
    return "Going further";
}

static void say_findings(const struct view *view, const struct grid *grid) {
    const json_t *nearest = NULL;
    const char *distance = NULL;
    json_t *unused = NULL;
    const char *unit = unit_names[view->unit];
    json_object_foreach (grid->distances, distance, unused) {
        const json_t *cell = cell_at(grid, "load", "modified", distance);
        if (!(get_number(cell, "latency_ns") > 0) || has_text(cell, "distance", "same_cpu") ||
            has_text(cell, "distance", "same_core"))
            continue;
        if (!nearest)
            page_say(view->page, TEXT_FINDING,
                     "Loading a line that another core has written takes %s %s (%s).",
                     latency_label(view, cell).text, unit, distance);
        else if (!has_text(cell, "distance", get_text(nearest, "distance")))
            page_say(view->page, TEXT_FINDING, "%s costs %.1f times as much: %s %s (%s).",
                     crossing_in_words(cell),
                     get_number(cell, "latency_ns") / get_number(nearest, "latency_ns"),
                     latency_label(view, cell).text, unit, distance)
                ->in_summary = false;
        if (!nearest)
            nearest = cell;
    }
}

static void add_chart(const struct view *view, const struct grid *grid) {
    static const char *const charted[] = {"load", "store", "cas", "fai"};
    if (get_flag(view->source->document, "dry_run"))
        return;
    struct shape *shape = page_add(view->page, SHAPE_CURVE, "chart",
                                   "Latency on a Modified line, by the distance to its holder");
    shape->curve = (struct curve){
        .x = {.scale = AXIS_NAMES},
        .y = {.title = label_of("latency (%s)", unit_names[view->unit]), .scale = AXIS_LOG}};
    shape->has_table = true;
    size_t place = 0;
    const char *distance = NULL;
    json_t *unused = NULL;
    json_object_foreach (grid->distances, distance, unused) {
        if (!cell_at(grid, "load", "modified", distance) || place == MOST_AXIS_NAMES)
            continue;
        snprintf(shape->curve.x.names[place], sizeof shape->curve.x.names[place], "%s", distance);
        make_printable(shape->curve.x.names[place]);
        for (size_t i = 0; i < COUNT_OF(charted); i++) {
            const json_t *cell = cell_at(grid, charted[i], "modified", distance);
            curve_add_point(&shape->curve, spoken_name(charted[i]).text,
                            latency_point(view, cell, (double)place));
        }
        place++;
    }
}

static void add_sharers(const struct view *view) {
    const json_t *sharers = json_object_get(view->result, "sharers");
    if (json_array_size(sharers) < 2 || isnan(get_number(json_array_get(sharers, 1), "latency_ns")))
        return;
    struct shape *shape = page_add(view->page, SHAPE_CURVE, "sharers",
                                   "What a store costs as more cores share its line");
    shape->curve = (struct curve){
        .x = {.title = label_of("other cores with a copy"), .scale = AXIS_COUNT},
        .y = {.title = label_of("latency (%s)", unit_names[view->unit]), .scale = AXIS_LINEAR}};
    const json_t *last = NULL;
    FOR_EACH_ITEM (cell, sharers) {
        curve_add_point(&shape->curve, "store",
                        latency_point(view, cell, get_number(cell, "sharer_count")));
        if (get_number(cell, "latency_ns") > 0)
            last = cell;
    }
    page_say(view->page, TEXT_FINDING,
             "A store to a shared line takes %s %s with one other sharer, and %s with %.0f.",
             latency_label(view, json_array_get(sharers, 0)).text, unit_names[view->unit],
             latency_label(view, last).text, get_number(last, "sharer_count"));
    say_doubts(view, "sharers");
}

void view_table(const struct view *view) {
    enum { SUMMARY_OPERATIONS = 3 };
    AUTO(grid_free) struct grid grid = grid_of(view->result, (struct table_choice){0});
    bool is_first = view->result == document_find(view->source->document, "table");
    page_add(view->page, SHAPE_HEADING, NULL,
             view->page->has_joint_table && is_first ? "Pairs and sharers"
                                                     : "Operation, state and distance");
    if (view->page->is_summary) {
        struct shape *brief = add_grid(view, 1, "summary", SUMMARY_OPERATIONS);
        brief->in_summary = brief->summary_only = true;
    }
    if (!view->page->has_joint_table || !is_first) {
        add_grid(view, 1, "grid", SIZE_MAX);
        say_legend(view, 1);
    }
    add_chart(view, &grid);
    add_pairs(view, &grid);
    if (is_first)
        say_findings(view, &grid);
    add_sharers(view);
    FOR_EACH_ITEM (cell, json_object_get(view->result, "cells"))
        view_fact(view, latency_label(view, cell).text, "%s %s %s%s", get_text(cell, "operation"),
                  get_text(cell, "state"), get_text(cell, "distance_label"),
                  is_first ? "" : label_of(" at %s", get_text(view->result, "homed")).text);
}

#include "base/memory.h"
#include "views/view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct stack {
    const char *rest; /* the frames not yet placed in the tree */
    double share;
};

static int by_next_frame(const void *a, const void *b) {
    const char *left = ((const struct stack *)a)->rest;
    const char *right = ((const struct stack *)b)->rest;
    size_t left_length = strcspn(left, ";");
    size_t right_length = strcspn(right, ";");
    int order = memcmp(left, right, min_size(left_length, right_length));
    return order ? order : (left_length > right_length) - (left_length < right_length);
}

struct branch {
    double share;
    struct stack *stacks;
    size_t count;
};

static int by_share(const void *a, const void *b) {
    return (((const struct branch *)a)->share < ((const struct branch *)b)->share) -
           (((const struct branch *)a)->share > ((const struct branch *)b)->share);
}

/* Stacks that share their next frame make one branch. Branches under 1% are left out. */
static void add_branches(struct table *table, struct stack *stacks, size_t count, int depth) {
    enum { DEEPEST = 128 };
    qsort(stacks, count, sizeof *stacks, by_next_frame);
    AUTO_FREE struct branch *branches = allocate(count, sizeof *branches);
    size_t branch_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!stacks[i].rest[0])
            continue;
        if (!branch_count || by_next_frame(&stacks[i], &stacks[i - 1]))
            branches[branch_count++].stacks = &stacks[i];
        branches[branch_count - 1].share += stacks[i].share;
        branches[branch_count - 1].count++;
    }
    qsort(branches, branch_count, sizeof *branches, by_share);
    for (const struct branch *branch = branches;
         branch < branches + branch_count && branch->share >= 0.01 && depth < DEEPEST; branch++) {
        size_t length = strcspn(branch->stacks->rest, ";");
        table_add_cell(table, "%s", percent_label(branch->share).text);
        AUTO_FREE char *name = text_of("%.*s", (int)length, branch->stacks->rest);
        table_add_cell(table, "%*s%s", 2 * depth, "", short_name(name).text);
        for (struct stack *stack = branch->stacks; stack < branch->stacks + branch->count; stack++)
            stack->rest += length + (stack->rest[length] == ';');
        add_branches(table, branch->stacks, branch->count, depth + 1);
    }
}

static void add_tree(const struct view *view) {
    const json_t *listed = json_object_get(view->result, "stacks");
    if (!json_array_size(listed))
        return;
    AUTO_FREE struct stack *stacks = allocate(json_array_size(listed), sizeof *stacks);
    FOR_EACH_ITEM (stack, listed)
        stacks[stack_index] =
            (struct stack){get_text(stack, "frames"), fmax(get_number(stack, "share"), 0)};
    add_branches(table_with_columns(page_add(view->page, SHAPE_TABLE, "tree",
                                             "Call tree, each function with what it calls (callers "
                                             "need -fno-omit-frame-pointer)"),
                                    ">share|`function"),
                 stacks, json_array_size(listed), 0);
}

static struct label place_label(const json_t *line) {
    return label_of("%s:%.0f", basename(get_text(line, "file")), get_number(line, "line"));
}

static void add_places(const struct view *view) {
    const json_t *lines = json_object_get(view->result, "lines");
    struct table *table =
        table_with_columns(page_add(view->page, SHAPE_TABLE, "functions", "By function"),
                           ">share|>events|function|in");
    FOR_EACH_ITEM (function, json_object_get(view->result, "functions")) {
        if (get_number(function, "share") < 0.0005)
            continue;
        table_add_cell(table, "%s", percent_label(get_number(function, "share")).text);
        table_add_cell(table, "%s", count_label(get_number(function, "events")).text);
        table_add_cell(table, "%s", short_name(get_text(function, "name")).text);
        table_add_cell(table, "%s", get_text(function, "object"));
    }
    if (!(get_number(json_array_get(lines, 0), "share") >= 0.0005)) {
        page_say(view->page, TEXT_NOTE,
                 "There are no source lines to show. Compile with -g, and do not strip.");
        return;
    }
    table = table_with_columns(page_add(view->page, SHAPE_TABLE, "lines", "By source line"),
                               ">share|line|function|`source");
    FOR_EACH_ITEM (line, lines) {
        if (get_number(line, "share") < 0.0005)
            continue;
        table_add_cell(table, "%s", percent_label(get_number(line, "share")).text);
        table_add_cell(table, "%s", place_label(line).text);
        table_add_cell(table, "%s", short_name(get_text(line, "function")).text);
        table_add_cell(table, "%s", get_text(line, "source"));
    }
    if (get_number(view->result, "share_without_line") >= 0.05)
        page_say(view->page, TEXT_NOTE,
                 "%s of the events are in code with no source lines. Compile it with -g, and do "
                 "not strip.",
                 percent_label(get_number(view->result, "share_without_line")).text);
}

static void say_how(const struct view *view) {
    const json_t *result = view->result;
    if (get_flag(result, "simulated"))
        page_say(view->page, TEXT_NOTE,
                 "These counts are simulated by Valgrind, not measured: an L1 of %s and a last "
                 "level of %s, with no L2, prefetcher or coherence.",
                 label_of_bytes(get_number(result, "simulated_l1_bytes")).text,
                 label_of_bytes(get_number(result, "simulated_last_bytes")).text);
    else
        page_say(view->page, TEXT_NOTE, "%s samples in user mode; %s lost.%s",
                 count_label(get_number(result, "samples")).text,
                 count_label(get_number(result, "lost")).text,
                 get_flag(result, "may_skid")
                     ? " This event is not precise here, so trust functions more than lines."
                     : "");
}

void view_profile(const struct view *view) {
    const json_t *result = view->result;
    const char *simulated = get_flag(result, "simulated") ? "simulated " : "";
    if (get_flag(view->source->document, "dry_run")) {
        AUTO_JSON json_t *alone = json_pack("[O]", result);
        if (simulated[0])
            say_how(view);
        else
            add_programmed(view, alone);
        return;
    }
    page_add(view->page, SHAPE_HEADING, NULL, "Profile of %s%s for %s", simulated,
             event_label(result).text, get_text(result, "command"));
    say_how(view);
    const json_t *function = json_array_get(json_object_get(result, "functions"), 0);
    const json_t *line = json_array_get(json_object_get(result, "lines"), 0);
    if (!function) {
        page_say(view->page, TEXT_FINDING,
                 "No sample was taken: the event is too rare, or the command too short. Try a "
                 "lower --period.");
        return;
    }
    add_places(view);
    add_tree(view);
    struct label hottest =
        get_number(line, "share") >= fmax(0.01, get_number(result, "share_without_line"))
            ? label_of(" The hottest line is %.100s, with %s.", place_label(line).text,
                       percent_label(get_number(line, "share")).text)
            : label_of("%s", "");
    page_say(view->page, TEXT_FINDING, "%s takes %s of %s %s%s events.%s",
             short_name(get_text(function, "name")).text,
             percent_label(get_number(function, "share")).text,
             count_label(get_number(result, "events")).text, simulated, get_text(result, "event"),
             hottest.text);
}

#include "base/memory.h"
#include "views/view.h"

#include <math.h>
#include <string.h>

enum { MOST_LINE_BYTES = 256, WORD_BYTES = 8 };

static size_t bytes_at(const json_t *record, const char *key) {
    return (size_t)fmin(fmax(get_number(record, key), 0), MOST_LINE_BYTES);
}

static void add_drawing(const struct view *view, const json_t *line, size_t number) {
    size_t line_bytes = bytes_at(view->result, "line_bytes");
    char strip[MOST_LINE_BYTES + 1] = "";
    for (size_t at = 0; at + WORD_BYTES <= line_bytes; at += WORD_BYTES)
        snprintf(strip + at, WORD_BYTES + 1, "%-8u", (unsigned)(uint8_t)at);
    struct table *table =
        table_with_columns(page_add(view->page, SHAPE_TABLE, "drawing",
                                    "Finding %zu: the bytes of the line at %s that each thread "
                                    "writes (W) or only reads (r)",
                                    number, get_text(line, "address")),
                           ">thread");
    table->is_byte_map = true;
    table_add_column(table, trim_end(strip), "", COLUMN_CODE);
    AUTO_JSON json_t *by_thread = records_by(json_object_get(line, "accesses"), "thread");
    const char *thread = NULL;
    json_t *accesses = NULL;
    json_object_foreach (by_thread, thread, accesses) {
        memset(strip, '.', line_bytes);
        FOR_EACH_ITEM (access, accesses)
            for (size_t at = bytes_at(access, "offset");
                 at < min_size(bytes_at(access, "offset") + bytes_at(access, "bytes"), line_bytes);
                 at++)
                strip[at] = get_flag(access, "writes") || strip[at] == 'W' ? 'W' : 'r';
        table_add_cell(table, "%s", thread);
        table_add_cell(table, "%.*s", (int)line_bytes, strip);
    }
}

static struct label place_of(const json_t *access) {
    if (get_text(access, "file")[0])
        return label_of("%s:%.0f", basename(get_text(access, "file")), get_number(access, "line"));
    return short_name(get_text(access, get_text(access, "function")[0] ? "function" : "code"));
}

static void add_accesses(const struct view *view, const json_t *line, size_t number) {
    struct table *table =
        table_with_columns(page_add(view->page, SHAPE_TABLE, "accesses",
                                    "Finding %zu: who uses what, and where", number),
                           ">thread|does|>bytes|field|at|`source");
    FOR_EACH_ITEM (access, json_object_get(line, "accesses")) {
        table_add_cell(table, "%.0f", get_number(access, "thread"));
        table_add_cell(table, get_flag(access, "writes") ? "writes" : "reads");
        table_add_cell(table, "%.0f-%.0f", get_number(access, "offset"),
                       get_number(access, "offset") + get_number(access, "bytes") - 1);
        table_add_cell(table, "%s", get_text(access, "field"));
        table_add_cell(table, "%s", place_of(access).text);
        table_add_cell(table, "%s", get_text(access, "source"));
    }
}

static void say_remedy(const struct view *view, const json_t *line) {
    AUTO_JSON json_t *by_writing = records_by(json_object_get(line, "accesses"), "writes");
    AUTO_JSON json_t *written = records_by(json_object_get(by_writing, "true"), "offset");
    const json_t *first = json_array_get(json_object_get(by_writing, "true"), 0);
    double line_bytes = get_number(view->result, "line_bytes");
    struct label what = get_text(first, "field")[0]
                            ? label_of("%s", get_text(first, "field"))
                            : label_of("the data at byte %.0f", get_number(first, "offset"));
    if (has_text(line, "verdict", "true"))
        page_say(view->page, TEXT_NOTE,
                 "To mend it, write %s less often: give each thread a copy and add them up later, "
                 "or hand work over in larger pieces. Padding will not help.",
                 what.text);
    else if (json_object_size(written) > 1)
        page_say(view->page, TEXT_NOTE,
                 "To mend it, give what each thread writes, such as %s, a line of its own: declare "
                 "it alignas(%.0f), and on the heap use aligned_alloc. Or work in a local "
                 "variable, and store it once.",
                 what.text, line_bytes);
    else
        page_say(view->page, TEXT_NOTE,
                 "To mend it, move %s away from the bytes that are only read: declare both it and "
                 "what follows it alignas(%.0f).",
                 what.text, line_bytes);
}

void view_sharing(const struct view *view) {
    const json_t *result = view->result;
    const json_t *lines = json_object_get(result, "lines");
    page_add(view->page, SHAPE_HEADING, NULL, "Sharing in %s",
             get_text(result, "command")[0] ? get_text(result, "command") : "a command");
    page_say(view->page, TEXT_NOTE,
             "%s samples were taken of %.0f thread%s over %.2f s, and %s of them were put down to "
             "a line. Threads are numbered as they started.",
             count_label(get_number(result, "samples")).text, get_number(result, "threads"),
             get_number(result, "threads") == 1 ? "" : "s", get_number(result, "elapsed_s"),
             percent_label(fmax(get_number(result, "placed_share"), 0)).text);
    if (!json_array_size(lines)) {
        page_say(view->page, TEXT_FINDING,
                 "None found: no line that takes 2%% of the run was fought over by two threads.");
        /* So that an SVG file says so too. */
        struct shape *empty = page_add(view->page, SHAPE_TABLE, "drawing", "None found");
        empty->table.is_byte_map = empty->svg_only = true;
    }
    FOR_EACH_ITEM (line, lines) {
        double count = get_number(line, "line_count");
        page_say(view->page, TEXT_FINDING,
                 "Finding %zu: %s sharing in %s%s takes %s of the run, which is the most that a "
                 "fix could save.",
                 line_index + 1, get_text(line, "verdict"), get_text(line, "object"),
                 count > 1 ? label_of(" (%.0f lines)", count).text : "",
                 percent_label(get_number(line, "share")).text);
        add_drawing(view, line, line_index + 1);
        add_accesses(view, line, line_index + 1);
        say_remedy(view, line);
    }
}

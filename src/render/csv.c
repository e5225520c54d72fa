/* Tidy CSV: one header, and one row for each measurement of any kind. */

#include "base/memory.h"
#include "base/parse.h"
#include "render/render.h"
#include "results/kinds.h"

#include <csv.h>
#include <math.h>
#include <string.h>

/* A spreadsheet runs a cell that starts like a formula, quoted or not. */
static void write_text(FILE *out, const char *text) {
    AUTO_FREE char *safe =
        make_printable(text_of("%s%s", text[0] && strchr("=+-@\t\r", text[0]) ? "'" : "", text));
    if (strpbrk(safe, ",\"; #"))
        csv_fwrite(out, safe, strlen(safe));
    else
        fputs(safe, out);
}

static struct label scalar_label(const json_t *value) {
    if (json_is_integer(value))
        return label_of("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value))
        return label_of("%.6g", json_real_value(value));
    if (json_is_boolean(value))
        return label_of("%s", json_is_true(value) ? "true" : "false");
    return label_of("%s", json_is_string(value) ? json_string_value(value) : "");
}

/* A list is joined by spaces, which no spreadsheet takes for a date or a decimal mark. */
static void write_value(FILE *out, const json_t *value) {
    if (json_is_string(value))
        write_text(out, json_string_value(value));
    else if (!json_is_array(value))
        fputs(scalar_label(value).text, out);
    if (!json_array_size(value))
        return;
    AUTO_FREE char *joined = NULL;
    size_t length = 0;
    FILE *list = allocated(open_memstream(&joined, &length));
    FOR_EACH_ITEM (item, value)
        fprintf(list, "%s%s", item_index ? " " : "", scalar_label(item).text);
    fclose(list);
    write_text(out, joined);
}

static const json_t *value_in(const json_t *row, const json_t *result, const char *column) {
    static const struct {
        const char *column, *key;
        size_t index;
    } ends[] = {{"interval_low_ns", "interval_ns", 0},
                {"interval_high_ns", "interval_ns", 1},
                {"range_low_ns", "range_ns", 0},
                {"range_high_ns", "range_ns", 1}};
    const json_t *value = json_object_get(row, column);
    for (size_t i = 0; !value && i < COUNT_OF(ends); i++)
        if (text_equal(column, ends[i].column))
            return json_array_get(json_object_get(row, ends[i].key), ends[i].index);
    return value ? value : json_object_get(result, column);
}

static void add_columns(json_t *set, const char *columns) {
    AUTO_FREE char *copy = text_of("%s", columns);
    for (char *rest = copy; rest;)
        put_flag(set, strsep(&rest, " "), true);
    json_object_del(set, "");
}

struct sheet {
    FILE *out;
    json_t *columns;     /* all that any row has, in order */
    json_t *own_columns; /* those of the part being written */
    const struct source *source;
    const struct kind *kind;
    const struct record_list
        *list;       /* a row is one of its records; what that lacks, the result gives */
    bool is_pattern; /* the row's values are marks, to be written as they are */
};

static void write_row(const struct sheet *sheet, const json_t *row, const json_t *result) {
    write_text(sheet->out, sheet->source->name.text);
    fprintf(sheet->out, ",%s,%s", sheet->kind->name, list_csv_name(sheet->list));
    const char *column = NULL;
    json_t *unused = NULL;
    json_object_foreach (sheet->columns, column, unused) {
        fputc(',', sheet->out);
        if (sheet->is_pattern && json_object_get(row, column))
            fputs(get_text(row, column), sheet->out);
        else if (json_object_get(sheet->own_columns, column))
            write_value(sheet->out, value_in(row, result, column));
    }
    fputc(',', sheet->out);
    /* A row that lists its own doubts has no part in the result's other warnings. */
    AUTO_JSON json_t *codes = json_array();
    FOR_EACH_ITEM (warning, json_object_get(result, "warnings"))
        json_array_append(codes, json_object_get(warning, "code"));
    if (sheet->is_pattern && json_object_get(result, "doubtful_pairs"))
        fputc('\5', sheet->out);
    else
        write_value(sheet->out, row != result && json_object_get(row, "doubts")
                                    ? json_object_get(row, "doubts")
                                    : codes);
    fputc('\n', sheet->out);
}

/* Marks 1 to 5 stand for the holder, the requester, the latency, the distance and the warnings. No
 * printable text holds them. */
static char *pattern_of_pairs(struct sheet sheet, const json_t *result) {
    AUTO_JSON json_t *marks = json_pack("{s:s, s:s, s:s, s:s}", "holder", "\1", "requester", "\2",
                                        "latency_ns", "\3", "distance_label", "\4");
    char *pattern = NULL;
    size_t length = 0;
    sheet.out = allocated(open_memstream(&pattern, &length));
    sheet.is_pattern = true;
    write_row(&sheet, marks, result);
    fclose(sheet.out);
    return allocated(pattern);
}

static struct label pair_key(const json_t *holder, const json_t *requester) {
    return label_of("%.0f %.0f", number_of(holder), number_of(requester));
}

static json_t *codes_by_pair(const json_t *result) {
    json_t *by_pair = json_object();
    const char *code = NULL;
    json_t *pairs = NULL;
    json_object_foreach (json_object_get(result, "doubtful_pairs"), code, pairs)
        FOR_EACH_ITEM (pair, pairs) {
            struct label key = pair_key(json_array_get(pair, 0), json_array_get(pair, 1));
            json_t *codes = json_object_get(by_pair, key.text);
            json_array_append_new(codes ? codes : put_array(by_pair, key.text), text_value(code));
        }
    return by_pair;
}

/* There may be millions of rows, and they differ in only a few fields. */
static void write_matrix(const struct sheet *sheet, const json_t *result) {
    const json_t *cpus = json_object_get(result, "cpus");
    bool is_plan = get_flag(sheet->source->document, "dry_run");
    AUTO_FREE char *pattern = pattern_of_pairs(*sheet, result);
    AUTO_JSON json_t *doubts = codes_by_pair(result);
    FOR_EACH_ITEM (row, json_object_get(result, "latency_ns"))
        FOR_EACH_ITEM (cell, row) {
            if (!json_is_number(cell) && (row_index == cell_index || !is_plan))
                continue;
            const json_t *holder = json_array_get(cpus, row_index);
            const json_t *requester = json_array_get(cpus, cell_index);
            const json_t *letters =
                json_array_get(json_object_get(result, "distance_letters"), row_index);
            const json_t *distance =
                cell_index < json_string_length(letters)
                    ? json_array_get(json_object_get(result, "distances"),
                                     (size_t)(json_string_value(letters)[cell_index] - 'A'))
                    : NULL;
            const json_t *values[] = {
                holder, requester, cell, json_object_get(distance, "distance_label"),
                json_object_size(doubts) ? json_object_get(doubts, pair_key(holder, requester).text)
                                         : NULL};
            for (const char *at = pattern; *at;) {
                size_t length = strcspn(at, "\1\2\3\4\5");
                fwrite(at, 1, length, sheet->out);
                at += length;
                if (*at)
                    write_value(sheet->out, values[(size_t)*at++ - 1]);
            }
        }
}

static bool is_selected(const char *selection, const struct sheet *sheet) {
    AUTO_FREE char *names = text_of("%s", selection ? selection : "all");
    for (char *rest = names; rest;) {
        const char *name = strsep(&rest, ",");
        if (names_match(name, "all") || names_match(name, sheet->kind->name) ||
            names_match(name,
                        label_of("%s-%s", sheet->kind->name, list_csv_name(sheet->list)).text))
            return true;
    }
    return false;
}

static void write_part(struct sheet *sheet, const json_t *result) {
    AUTO_JSON json_t *own_columns = json_object();
    add_columns(own_columns, sheet->list->columns);
    sheet->own_columns = own_columns;
    if (!sheet->list->key)
        write_row(sheet, result, result);
    else if (has_text(result, "kind", "matrix"))
        write_matrix(sheet, result);
    else
        FOR_EACH_ITEM (row, json_object_get(result, sheet->list->key))
            write_row(sheet, row, result);
}

static void visit_result(struct sheet *sheet, const json_t *result, const char *selection,
                         bool writing) {
    sheet->kind = kind_named(get_text(result, "kind"));
    if (!sheet->kind)
        return;
    FOR_EACH_LIST (list, sheet->kind) {
        sheet->list = list;
        if (!list->columns || !is_selected(selection, sheet))
            continue;
        if (writing)
            write_part(sheet, result);
        else if (!list->key || json_array_size(json_object_get(result, list->key)))
            add_columns(sheet->columns, list->columns);
    }
}

/* The first visit collects the columns, and the second writes the rows. */
static void visit(struct sheet *sheet, const struct rendering *rendering, bool writing) {
    for (sheet->source = rendering->sources->items;
         sheet->source < rendering->sources->items + rendering->sources->count; sheet->source++)
        FOR_EACH_ITEM (result, json_object_get(sheet->source->document, "results"))
            visit_result(sheet, result, rendering->selection, writing);
}

bool render_csv(const struct rendering *rendering, struct error *error) {
    AUTO_JSON json_t *columns = json_object();
    struct sheet sheet = {.out = rendering->out, .columns = columns};
    visit(&sheet, rendering, false);
    if (!json_object_size(columns) && rendering->selection)
        return FAIL(error, STATUS_BAD_INPUT,
                    "--select: no rows are called '%.80s'. For CSV, give a kind such as table, or "
                    "a kind and part such as memory-points.",
                    rendering->selection);
    if (!rendering->continues) {
        fputs("source,kind,part", sheet.out);
        const char *column = NULL;
        json_t *unused = NULL;
        json_object_foreach (columns, column, unused)
            fprintf(sheet.out, ",%s", column);
        fputs(",warnings\n", sheet.out);
    }
    visit(&sheet, rendering, true);
    return true;
}

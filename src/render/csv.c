/* Tidy CSV: one header, and one row for each measurement of any kind. */

#include "base/memory.h"
#include "base/parse.h"
#include "render/render.h"

#include <csv.h>
#include <math.h>
#include <string.h>

#define WHAT                                                                                       \
    "event operation state observed_state outcome level fence atomics cpus distance "              \
    "distance_label home "
#define HOW_MUCH                                                                                   \
    "batch samples runs latency_ns interval_low_ns interval_high_ns latency_spread_ns "            \
    "latency_cycles latency_ticks "

#define L3_FIGURES                                                                                 \
    "time_s ccx cpus accesses misses hit_rate hit_gb_per_s miss_gb_per_s miss_latency_ns "         \
    "miss_latency_clocks outstanding_misses from_dram_share from_other_ccx_share slice_shares "    \
    "running"

/* A row is an item of the result's `part`, or the result itself. What it lacks, the result gives.
 */
static const struct csv_part {
    const char *kind, *part, *columns;
} parts[] = {
    {"event", NULL, WHAT "bytes " HOW_MUCH "median_ns p99_ns skipped"},
    {"table", "cells", WHAT "homed " HOW_MUCH "range_low_ns range_high_ns doubts skipped"},
    {"table", "sharers", "event operation cpus sharer_count home " HOW_MUCH "doubts"},
    {"matrix", "latency_ns", "event level fence atomics imported holder requester latency_ns"},
    {"memory", "points",
     "cpu home page_bytes bytes runs latency_ns latency_spread_ns latency_cycles"},
    {"memory", "levels",
     "cpu home name bytes reported_bytes runs latency_ns latency_spread_ns latency_cycles"},
    {"memory", "nodes",
     "cpu_node memory_node distance threads runs latency_ns latency_spread_ns read_gb_per_s "
     "read_spread_gb_per_s"},
    {"memory", "loaded",
     "cpu home threads pause_cycles runs latency_ns latency_spread_ns read_gb_per_s "
     "read_spread_gb_per_s"},
    {"contend", "points",
     "operation placement threads think_ns runs ops_per_s ops_spread_per_s fairness line_fairness "
     "success_rate "
     "median_ns p90_ns p99_ns"},
    {"contend", "false_sharing", "cpus spacing_bytes runs ops_per_s ops_spread_per_s"},
    {"doctor", "checks", "name status value effect fix"},
    {"comparison", "figures", "figure unit a b ratio verdict"},
    {"comparison", "outliers", "machine figure unit value median ratio verdict"},
    {"comparison", "unmatched", "machine figure reason"},
    {"stat", "counts", "event config value unit running"},
    {"stat", "intervals", "time_s event value unit running"},
    {"profile", "functions", "event simulated name object events share"},
    {"profile", "lines", "event simulated file line function events share"},
    {"l3", "readings", L3_FIGURES},
    {"l3", "intervals", L3_FIGURES},
    {"l3", "programmed", "event config"},
    {"validate", "checks", "name event expected mean low high error verdict reason"},
};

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
}

struct sheet {
    FILE *out;
    json_t *columns;     /* all that any row has, in order */
    json_t *own_columns; /* those of the part being written */
    const struct source *source;
    const struct csv_part *part;
    bool is_pattern; /* the row's values are marks, to be written as they are */
};

static const char *part_name(const struct csv_part *part) {
    return !part->part ? "" : text_equal(part->kind, "matrix") ? "pairs" : part->part;
}

static void write_row(const struct sheet *sheet, const json_t *row, const json_t *result) {
    write_text(sheet->out, sheet->source->name.text);
    fprintf(sheet->out, ",%s,%s", sheet->part->kind, part_name(sheet->part));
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
    AUTO_JSON json_t *codes = json_array();
    FOR_EACH_ITEM (warning, json_object_get(result, "warnings"))
        json_array_append(codes, json_object_get(warning, "code"));
    write_value(sheet->out, codes);
    fputc('\n', sheet->out);
}

/* Marks 1 to 3 stand for the holder, the requester and the latency. No printable text holds them.
 */
static char *pattern_of_pairs(struct sheet sheet, const json_t *result) {
    AUTO_JSON json_t *marks =
        json_pack("{s:s, s:s, s:s}", "holder", "\1", "requester", "\2", "latency_ns", "\3");
    char *pattern = NULL;
    size_t length = 0;
    sheet.out = allocated(open_memstream(&pattern, &length));
    sheet.is_pattern = true;
    write_row(&sheet, marks, result);
    fclose(sheet.out);
    return allocated(pattern);
}

/* There may be millions of rows, and they differ in only three fields. */
static void write_matrix(const struct sheet *sheet, const json_t *result) {
    const json_t *cpus = json_object_get(result, "cpus");
    bool is_plan = get_flag(sheet->source->document, "dry_run");
    AUTO_FREE char *pattern = pattern_of_pairs(*sheet, result);
    FOR_EACH_ITEM (row, json_object_get(result, "latency_ns"))
        FOR_EACH_ITEM (cell, row) {
            if (!json_is_number(cell) && (row_index == cell_index || !is_plan))
                continue;
            const json_t *values[] = {json_array_get(cpus, row_index),
                                      json_array_get(cpus, cell_index), cell};
            for (const char *at = pattern; *at;) {
                size_t length = strcspn(at, "\1\2\3");
                fwrite(at, 1, length, sheet->out);
                at += length;
                if (*at)
                    write_value(sheet->out, values[(size_t)*at++ - 1]);
            }
        }
}

static bool is_selected(const char *selection, const struct csv_part *part) {
    AUTO_FREE char *names = text_of("%s", selection ? selection : "all");
    for (char *rest = names; rest;) {
        const char *name = strsep(&rest, ",");
        if (names_match(name, "all") || names_match(name, part->kind) ||
            names_match(name, label_of("%s-%s", part->kind, part_name(part)).text))
            return true;
    }
    return false;
}

static void write_part(struct sheet *sheet, const json_t *result) {
    AUTO_JSON json_t *own_columns = json_object();
    add_columns(own_columns, sheet->part->columns);
    sheet->own_columns = own_columns;
    if (!sheet->part->part)
        write_row(sheet, result, result);
    else if (has_text(result, "kind", "matrix"))
        write_matrix(sheet, result);
    else
        FOR_EACH_ITEM (row, json_object_get(result, sheet->part->part))
            write_row(sheet, row, result);
}

/* The first visit collects the columns, and the second writes the rows. */
static void visit(struct sheet *sheet, const struct rendering *rendering, bool writing) {
    for (sheet->source = rendering->sources->items;
         sheet->source < rendering->sources->items + rendering->sources->count; sheet->source++)
        FOR_EACH_ITEM (result, json_object_get(sheet->source->document, "results"))
            for (sheet->part = parts; sheet->part < parts + COUNT_OF(parts); sheet->part++) {
                if (!has_text(result, "kind", sheet->part->kind) ||
                    !is_selected(rendering->selection, sheet->part))
                    continue;
                if (writing)
                    write_part(sheet, result);
                else if (!sheet->part->part ||
                         json_array_size(json_object_get(result, sheet->part->part)))
                    add_columns(sheet->columns, sheet->part->columns);
            }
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

#include "render/render.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const struct format_info formats[FORMAT_COUNT] = {
    [FORMAT_TEXT] = {"text", {".txt", ".log"}, render_text, true},
    [FORMAT_JSON] = {"json", {".json", ".jsonl"}, render_json, false},
    [FORMAT_CSV] = {"csv", {".csv"}, render_csv, false},
    [FORMAT_MARKDOWN] = {"markdown", {".md", ".markdown"}, render_markdown, true},
    [FORMAT_LATEX] = {"latex", {".tex"}, render_latex, true},
    [FORMAT_SVG] = {"svg", {".svg"}, render_svg, true},
    [FORMAT_HTML] = {"html", {".html", ".htm"}, render_html, true},
    [FORMAT_FOLDED] = {"folded", {".folded"}, render_folded, false},
};

enum format format_of_path(const char *path) {
    const char *suffix = strrchr(path, '.');
    for (enum format format = 0; suffix && format < FORMAT_COUNT; format++)
        for (size_t i = 0; i < COUNT_OF(formats[format].suffixes); i++)
            if (formats[format].suffixes[i] && strcasecmp(suffix, formats[format].suffixes[i]) == 0)
                return format;
    return FORMAT_COUNT;
}

bool render_json(const struct rendering *rendering, struct error *error) {
    if (rendering->sources->count > 1)
        return FAIL(error, STATUS_BAD_INPUT,
                    "a JSON document describes one machine. Give one file, or use --format csv.");
    document_write(rendering->sources->items[0].document, rendering->out);
    return true;
}

size_t bar_length(const char *cell, size_t width) {
    return (size_t)lround(fmin(fmax(strtod(cell, NULL), 0), 1) * (double)width);
}

struct label bar_label(const char *cell, size_t width) {
    struct label bar = {""};
    memset(bar.text, '#', bar_length(cell, width));
    return bar;
}

size_t group_span(const struct table *table, size_t first) {
    size_t end = first + 1;
    while (end < table->column_count &&
           text_equal(table->columns[end].group, table->columns[first].group))
        end++;
    return end - first;
}

bool table_has_groups(const struct table *table) {
    return table->column_count && table->columns[table->column_count - 1].group[0];
}

bool row_starts_group(const struct table *table, size_t row) {
    return row && table->first_column_groups && table_cell(table, row, 0)[0];
}

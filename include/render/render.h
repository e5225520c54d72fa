#pragma once

/* The output formats. */

#include "views/view.h"

/* What a format is given. Some draw the page; others read the documents. */
struct rendering {
    FILE *out;
    const struct sources *sources;
    const struct page *page;
    const char *selection;
    bool is_terminal, colour;
    bool shows_warnings; /* text that is not bound for a stream has no stderr beside it */
    bool continues;      /* a log whose header has been written */
    bool log_was_shown;
    size_t columns, rows; /* of the terminal, or a fair guess */
};

typedef bool renderer(const struct rendering *rendering, struct error *error);
renderer render_text, render_json, render_csv, render_markdown, render_latex, render_svg,
    render_html, render_folded;

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_MARKDOWN,
    FORMAT_LATEX,
    FORMAT_SVG,
    FORMAT_HTML,
    FORMAT_FOLDED,
    FORMAT_COUNT
};

struct format_info {
    const char *name, *suffixes[2];
    renderer *render;
    bool draws_page;
};
extern const struct format_info formats[FORMAT_COUNT];

/* FORMAT_COUNT if the suffix is none of ours. */
enum format format_of_path(const char *path);

/* The 2013 tool's layout for one event. */
void draw_classic(FILE *out, const json_t *result);

/* Figures in characters. */
void draw_text_heat_map(const struct rendering *rendering, const struct shape *shape);
void draw_wrapped(const struct rendering *rendering, const char *text, bool bold);
void draw_text_histogram(const struct rendering *rendering, const struct shape *shape);

/* A bar of up to `width` characters for a cell that holds a fraction. */
size_t bar_length(const char *cell, size_t width);
struct label bar_label(const char *cell, size_t width);

/* How many columns from `first` on have its group. */
size_t group_span(const struct table *table, size_t first);
bool table_has_groups(const struct table *table);
bool row_starts_group(const struct table *table, size_t row);

#pragma once

/* Results as shapes. A kind of result has one view, which makes shapes; a format draws each shape
 * once. All text in a page is plain and free of control characters: formats escape it. */

#include "results/document.h"

enum shape_kind {
    SHAPE_HEADING,
    SHAPE_TEXT,
    SHAPE_TABLE,
    SHAPE_HEAT_MAP,
    SHAPE_CURVE,
    SHAPE_HISTOGRAM,
    SHAPE_CLASSIC,
    SHAPE_KIND_COUNT
};

/* Stands before a figure that a warning applies to. */
#define DOUBT_MARK "\xE2\x80\xA0"

/* Stands between a figure and how far it may be off. */
#define PLUS_MINUS " \xC2\xB1"

enum text_role { TEXT_FINDING, TEXT_NOTE, TEXT_WARNING };

enum column_style {
    COLUMN_TEXT,
    COLUMN_NUMBER,
    COLUMN_CODE /* its spaces matter */,
    COLUMN_BAR /* holds a fraction */
};

struct column {
    char *heading, *group; /* neighbours with the same group, unless "", stand under one heading */
    enum column_style style;
};

struct table {
    struct column *columns;
    size_t column_count;
    char **cells; /* row by row */
    size_t cell_count;
    bool is_byte_map; /* its second column has a letter for each byte of a line, and may be drawn */
    bool first_column_groups; /* a row with text in its first cell starts a group */
};

struct heat_map {
    struct cpu_list cpus;
    float *values;       /* row by row; NaN where there is none */
    double low, high;    /* the ends of the colour scale */
    bool *border_before; /* by place in `cpus`: a group starts here */
    const char *row_role, *column_role;
};

struct point {
    double x, y;
    bool is_doubtful;
    double error; /* how far y may be off, either way; NaN or 0 if that is not known */
};

struct series {
    char *name;
    struct point *points;
    size_t point_count;
};

struct mark {
    char *name;
    double x;
};

enum axis_scale {
    AXIS_LINEAR,
    AXIS_LOG,
    AXIS_BYTES,
    AXIS_COUNT /* whole numbers from 1 */,
    AXIS_NAMES /* places in `names` */
};

enum { MOST_AXIS_NAMES = 16 };

struct axis {
    struct label title;
    enum axis_scale scale;
    char names[MOST_AXIS_NAMES][32];
};

struct curve {
    struct axis x, y;
    struct series *series;
    size_t series_count;
    struct mark *marks;
    size_t mark_count;
};

struct histogram {
    double low, width;
    double *counts;
    size_t bin_count;
};

struct shape {
    enum shape_kind kind;
    struct label name; /* for --select: the result's kind, then perhaps "-" and a word */
    char *text;        /* the heading, the sentence or the caption */
    size_t section_number;
    struct label owner_letters; /* "A" for the first of several machines */
    enum text_role role;
    const char *unit;
    bool in_summary;   /* it belongs on a survey's one screen */
    bool is_log;       /* its rows may have been shown as they came */
    bool has_table;    /* a curve whose points a table beside it gives */
    bool summary_only; /* and nowhere else */
    bool svg_only;
    bool is_overview; /* a page shows it before the sections that it sums up */
    bool screen_only; /* plain text shows it only on a terminal */
    struct table table;
    struct heat_map heat_map;
    struct curve curve;
    struct histogram histogram;
    const json_t *result; /* for the classic layout */
};

/* A number that prose may cite. */
struct fact {
    char *name, *value;
};

static inline bool is_warning(const struct shape *shape) {
    return shape->kind == SHAPE_TEXT && shape->role == TEXT_WARNING;
}

/* What an author wants of the table of operation, state and distance. A null list is everything. */
struct table_choice {
    const char *operations, *states, *distances;
    bool is_transposed;
};

struct page {
    struct table_choice choice;
    char *title;
    struct shape **shapes;
    size_t shape_count;
    struct fact *facts;
    size_t fact_count;
    bool is_summary; /* plain text shows only the shapes that belong in a summary */
    bool is_selection, has_joint_table;
    struct label section; /* the name that new shapes get */
    size_t section_number;
    struct label owner,
        owner_letters; /* on a page of several machines, the one that new shapes are about */
};

/* "25.3 +-1.0": the last digit shown is the first that the uncertainty reaches. That may be NaN. */
struct label uncertain_label(double value, double uncertainty);
/* The same digits, without the uncertainty. */
struct label measured_label(double value, double uncertainty);

void page_free(struct page *page);
void shape_free(struct shape *shape);

void page_begin_section(struct page *page, const char *name);

/* `part`, if not null, ends the shape's name. */
PRINTF_LIKE(4)
struct shape *page_add(struct page *page, enum shape_kind kind, const char *part,
                       const char *format, ...);
PRINTF_LIKE(3)
struct shape *page_say(struct page *page, enum text_role role, const char *format, ...);
void page_add_fact(struct page *page, const char *name, const char *value);

void table_add_column(struct table *table, const char *heading, const char *group,
                      enum column_style style);
/* Headings separated by '|'. One that starts with '>' holds numbers, '`' code and '#' a bar. */
struct table *table_with_columns(struct shape *shape, const char *headings);
PRINTF_LIKE(2) void table_add_cell(struct table *table, const char *format, ...);
void table_add_number(struct table *table, double number);
void table_free(struct table *table);
/* Keeps only the first `cell_count` cells. */
void table_cut(struct table *table, size_t cell_count);

static inline size_t table_row_count(const struct table *table) {
    return table->column_count ? table->cell_count / table->column_count : 0;
}

static inline const char *table_cell(const struct table *table, size_t row, size_t column) {
    return table->cells[row * table->column_count + column];
}

/* Adds to the series of that name, which is made if need be. Points that cannot be drawn are left
 * out. */
void curve_add_point(struct curve *curve, const char *series_name, struct point point);
bool curve_has_errors(const struct curve *curve);
void curve_add_mark(struct curve *curve, const char *name, double x);

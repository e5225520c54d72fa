#include "views/page.h"

#include "base/memory.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct label measured_label(double value, double uncertainty) {
    if (!isfinite(value) || !(uncertainty > 0))
        return label_of_number(value);
    int most_decimals = (fabs(value) < 999.5) + (fabs(value) < 9.995);
    int decimals = (int)fmax(0, fmin(most_decimals, ceil(-log10(uncertainty))));
    if (fabs(value) < 9.5 && decimals == 0)
        decimals = 1;
    return label_of("%.*f", decimals, fabs(value) < 0.5 * pow(10, -decimals) ? 0 : value);
}

/* It is rounded up, so that no figure looks exact. */
struct label uncertain_label(double value, double uncertainty) {
    struct label figure = measured_label(value, uncertainty);
    if (!isfinite(value) || !(uncertainty > 0 && uncertainty < 1e15))
        return figure;
    const char *point = strchr(figure.text, '.');
    int decimals = point ? (int)strspn(point + 1, "0123456789") : 0;
    double scale = pow(10, decimals);
    return label_of("%s" PLUS_MINUS "%.*f", figure.text, decimals,
                    fmax(1, ceil(uncertainty * scale - 1e-3)) / scale);
}

static char *plain_vtext(const char *format, va_list arguments) {
    char *text = NULL;
    return make_printable(allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text));
}

static char *plain_copy(const char *text) {
    return make_printable(text_of("%s", text));
}

static void name_owner(const struct page *page, char **text) {
    AUTO_FREE char *bare = *text;
    *text = make_printable(text_of("%s: %s", page->owner.text, bare));
}

static struct shape *add_shape(struct page *page, enum shape_kind kind, const char *part,
                               char *text) {
    struct shape *shape = allocate(1, sizeof *shape);
    if (page->owner.text[0] && kind != SHAPE_TEXT)
        name_owner(page, &text);
    *shape = (struct shape){.kind = kind,
                            .name = page->section,
                            .text = text,
                            .unit = "",
                            .section_number = page->section_number,
                            .owner_letters = page->owner_letters};
    if (part)
        label_add(&shape->name, "-", "%s", part);
    make_printable(shape->name.text);
    page->shapes = grow_by_one(page->shapes, page->shape_count, sizeof(struct shape *));
    return page->shapes[page->shape_count++] = shape;
}

struct shape *page_add(struct page *page, enum shape_kind kind, const char *part,
                       const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    struct shape *shape = add_shape(page, kind, part, plain_vtext(format, arguments));
    va_end(arguments);
    return shape;
}

struct shape *page_say(struct page *page, enum text_role role, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    struct shape *shape = add_shape(page, SHAPE_TEXT, NULL, plain_vtext(format, arguments));
    va_end(arguments);
    if (page->owner.text[0] && role != TEXT_NOTE)
        name_owner(page, &shape->text);
    shape->role = role;
    shape->in_summary = role == TEXT_FINDING;
    return shape;
}

void page_begin_section(struct page *page, const char *name) {
    page->section = label_of("%s", name);
    page->section_number++;
}

void page_add_fact(struct page *page, const char *name, const char *value) {
    if (!text_equal(value, "-"))
        *APPEND(page->facts, page->fact_count) = (struct fact){plain_copy(name), plain_copy(value)};
}

void table_add_column(struct table *table, const char *heading, const char *group,
                      enum column_style style) {
    *APPEND(table->columns, table->column_count) =
        (struct column){plain_copy(heading), plain_copy(group), style};
}

struct table *table_with_columns(struct shape *shape, const char *headings) {
    static const char marks[] = {
        [COLUMN_TEXT] = '|', [COLUMN_NUMBER] = '>', [COLUMN_CODE] = '`', [COLUMN_BAR] = '#'};
    AUTO_FREE char *copy = text_of("%s", headings);
    for (char *rest = copy; rest;) {
        const char *heading = strsep(&rest, "|");
        const char *mark = memchr(marks, heading[0], sizeof marks);
        table_add_column(&shape->table, heading + (mark != NULL), "",
                         mark ? (enum column_style)(mark - marks) : COLUMN_TEXT);
    }
    return &shape->table;
}

void table_add_cell(struct table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    *APPEND(table->cells, table->cell_count) = plain_vtext(format, arguments);
    va_end(arguments);
}

void table_add_number(struct table *table, double number) {
    table_add_cell(table, "%s", label_of_number(number).text);
}

void table_cut(struct table *table, size_t cell_count) {
    while (table->cell_count > cell_count)
        free(table->cells[--table->cell_count]);
}

static bool can_draw(const struct axis *axis, double value) {
    return fabs(value) < 1e18 &&
           (value > 1e-9 || axis->scale == AXIS_LINEAR || axis->scale == AXIS_NAMES);
}

void curve_add_point(struct curve *curve, const char *series_name, struct point point) {
    if (!can_draw(&curve->x, point.x) || !can_draw(&curve->y, point.y))
        return;
    point.error = point.error < 1e15 ? point.error : NAN;
    AUTO_FREE char *name = plain_copy(series_name);
    size_t place = curve->series_count;
    while (place && !text_equal(curve->series[place - 1].name, name))
        place--;
    if (!place)
        APPEND(curve->series, curve->series_count)->name = plain_copy(name);
    struct series *series = &curve->series[(place ? place : curve->series_count) - 1];
    *APPEND(series->points, series->point_count) = point;
}

bool curve_has_errors(const struct curve *curve) {
    for (size_t i = 0; i < curve->series_count; i++)
        for (size_t j = 0; j < curve->series[i].point_count; j++)
            if (curve->series[i].points[j].error > 0)
                return true;
    return false;
}

void curve_add_mark(struct curve *curve, const char *name, double x) {
    if (can_draw(&curve->x, x))
        *APPEND(curve->marks, curve->mark_count) = (struct mark){plain_copy(name), x};
}

void table_free(struct table *table) {
    for (size_t i = 0; i < table->column_count; i++) {
        free(table->columns[i].heading);
        free(table->columns[i].group);
    }
    table_cut(table, 0);
    free(table->columns);
    free(table->cells);
}

static void curve_free(struct curve *curve) {
    for (size_t i = 0; i < curve->series_count; i++) {
        free(curve->series[i].name);
        free(curve->series[i].points);
    }
    for (size_t i = 0; i < curve->mark_count; i++)
        free(curve->marks[i].name);
    free(curve->series);
    free(curve->marks);
}

void shape_free(struct shape *shape) {
    table_free(&shape->table);
    curve_free(&shape->curve);
    cpu_list_free(&shape->heat_map.cpus);
    free(shape->heat_map.values);
    free(shape->heat_map.border_before);
    free(shape->histogram.counts);
    free(shape->text);
    free(shape);
}

void page_free(struct page *page) {
    for (size_t i = 0; i < page->shape_count; i++)
        shape_free(page->shapes[i]);
    for (size_t i = 0; i < page->fact_count; i++) {
        free(page->facts[i].name);
        free(page->facts[i].value);
    }
    free(page->shapes);
    free(page->facts);
    free(page->title);
    *page = (struct page){0};
}

/* Reads another tool's matrix: a lower triangle or a full square, with or without CPU labels.
 * Every layout is tried, and the sheet must fit just one. */

#include "base/memory.h"
#include "results/matrix.h"
#include "results/read.h"
#include "results/sheet.h"

#include <math.h>

struct layout {
    size_t header_rows, label_columns;
    size_t blank_rows; /* a triangle's first row is empty, and so is not in the sheet */
};

/* Those with no labels come first. */
enum { PLAIN_LAYOUT_COUNT = 2 };
static const struct layout layouts[] = {{0, 0, 1}, {0, 0, 0}, {1, 1, 0},
                                        {1, 0, 0}, {1, 0, 1}, {0, 1, 0}};

struct fit {
    struct layout layout;
    size_t size;
    struct cpu_list cpus;
    bool is_triangle, labels_are_sure;
    bool labels_may_be_reals; /* numpy and pandas may write CPU 3 as 3.0 */
    size_t rows_fitted;       /* how far it got, to tell which layout's error to give */
};

#define MISFIT(error, row, format, ...)                                                            \
    FAIL(error, STATUS_BAD_INPUT, "line %zu: " format, (row)->line, ##__VA_ARGS__)

static bool is_missing(struct field field) {
    return field.type != FIELD_TEXT && field.type != FIELD_LABEL && field.value == 0;
}

static bool is_number(struct field field, float number) {
    return (field.type == FIELD_WHOLE || field.type == FIELD_FRACTIONAL) && field.value == number;
}

static bool take_label(struct fit *fit, const struct sheet_row *row, size_t column, size_t place,
                       struct error *error) {
    struct field field = field_at(row, column);
    bool is_round = fit->labels_may_be_reals && is_number(field, floorf(field.value));
    if ((field.type != FIELD_WHOLE && field.type != FIELD_LABEL && !is_round) ||
        field.value > MAX_CPU_ID)
        return MISFIT(error, row, "field %zu is not a CPU number", column + 1);
    int id = (int)field.value;
    fit->labels_are_sure |= field.type == FIELD_LABEL || id == 0;
    if (place < fit->cpus.count)
        return fit->cpus.ids[place] == id ||
               MISFIT(error, row, "this row is for CPU %d, but its column is for CPU %d", id,
                      fit->cpus.ids[place]);
    if (cpu_list_has(&fit->cpus, id))
        return MISFIT(error, row, "CPU %d is named twice", id);
    cpu_list_add(&fit->cpus, id);
    return true;
}

static bool fit_header(struct fit *fit, const struct sheet *sheet, struct error *error) {
    const struct sheet_row *header = sheet->rows;
    size_t first = fit->layout.label_columns;
    for (size_t column = first; column < header->count; column++)
        if (field_at(header, column).type != FIELD_BLANK &&
            !take_label(fit, header, column, column - first, error))
            return false;
    fit->labels_are_sure |= first && field_at(header, 0).type != field_at(header + 1, 1).type;
    fit->rows_fitted += fit->labels_are_sure;
    return true;
}

static bool fit_row(struct fit *fit, const struct sheet_row *row, size_t place,
                    struct error *error) {
    size_t first = fit->layout.label_columns;
    if (first && !take_label(fit, row, 0, place, error))
        return false;
    for (size_t column = first; column < row->count; column++) {
        struct field field = row->fields[column];
        if (field.type == FIELD_TEXT || field.type == FIELD_LABEL)
            return MISFIT(error, row, "field %zu is not a latency in ns", column + 1);
        if (column - first == place && !is_missing(field))
            return MISFIT(
                error, row,
                "field %zu is on the diagonal, so it must be blank, x or 0. Is a row missing?",
                column + 1);
        fit->is_triangle &= column - first < place || is_missing(field);
    }
    return fit->is_triangle || !fit->layout.blank_rows ||
           MISFIT(error, row, "there is a value above the diagonal, but none in the first row");
}

/* A file that is cut off shows it in rows that are wider than the matrix is high, or in a short
 * last row. */
static bool fit_widths(const struct fit *fit, const struct sheet *sheet, struct error *error) {
    size_t width = fit->layout.label_columns + fit->size;
    const struct sheet_row *last = &sheet->rows[sheet->row_count - 1];
    if (fit->layout.header_rows && fit->cpus.count != fit->size)
        return MISFIT(error, last, "the matrix ends after %zu rows, and its header has %zu CPUs",
                      fit->size, fit->cpus.count);
    for (const struct sheet_row *row = sheet->rows + fit->layout.header_rows; row <= last; row++) {
        size_t filled = row->count;
        while (filled && row->fields[filled - 1].type == FIELD_BLANK)
            filled--;
        if (filled > width || (row->count > width && fit->is_triangle && !fit->layout.header_rows))
            return MISFIT(error, row,
                          "there are %zu fields, but the matrix ends after %zu rows, at line %zu. "
                          "Is the file cut off, or do its lines end in spare separators?",
                          row->count, fit->size, last->line);
        size_t place = fit->size - 1 - (size_t)(last - row);
        size_t needed =
            fit->is_triangle ? fit->layout.label_columns + place : width - (row == last);
        if (row == last && row > sheet->rows + 1 && row[-1].count == row[-2].count)
            needed = max_size(needed, min_size(row[-1].count, width));
        if (row->count < needed)
            return MISFIT(error, row,
                          "there are %zu fields where %zu are needed. Is the file cut off?",
                          row->count, needed);
    }
    return true;
}

static bool fit_layout(struct fit *fit, const struct sheet *sheet, struct error *error) {
    const struct layout *layout = &fit->layout;
    fit->size = sheet->row_count - layout->header_rows + layout->blank_rows;
    fit->is_triangle = true;
    if (fit->size < 2 || sheet->row_count == layout->header_rows)
        return MISFIT(error, sheet->rows, "a matrix needs at least two CPUs");
    if (layout->header_rows && !fit_header(fit, sheet, error))
        return false;
    for (size_t i = layout->header_rows; i < sheet->row_count; i++, fit->rows_fitted += 2)
        if (!fit_row(fit, &sheet->rows[i], i - layout->header_rows + layout->blank_rows, error))
            return false;
    if (!fit_widths(fit, sheet, error))
        return false;
    while (fit->cpus.count < fit->size)
        cpu_list_add(&fit->cpus, (int)fit->cpus.count);
    return fit->size <= MAX_CPUS ||
           MISFIT(error, sheet->rows, "the matrix is past the limit of %d CPUs", MAX_CPUS);
}

static bool counts_up(const struct cpu_list *cpus) {
    for (size_t i = 1; i < cpus->count; i++)
        if (cpus->ids[i] != cpus->ids[i - 1] + 1)
            return false;
    return cpus->count > 2;
}

/* Whole-number latencies in the first row and column can pass for labels. */
static bool choose(struct fit *plain, struct fit *labelled, const struct sheet *sheet,
                   struct fit **chosen, struct error *error) {
    bool starts_with_zero = is_number(field_at(sheet->rows, 0), 0);
    *chosen = !plain || (labelled && (labelled->labels_are_sure ||
                                      (counts_up(&labelled->cpus) && !starts_with_zero)))
                  ? labelled
                  : plain;
    return !plain || !labelled || *chosen == labelled || plain->is_triangle ||
           field_at(sheet->rows, 0).type != FIELD_BLANK ||
           MISFIT(error, sheet->rows,
                  "these may be CPU numbers or latencies. Put 'cpu' in the first field if they are "
                  "CPUs, and 'x' if not.");
}

static bool make_document(const struct fit *fit, const struct sheet *sheet, json_t **document,
                          struct error *error) {
    AUTO(square_free) struct square latency_ns = square_new(fit->size);
    size_t known = 0;
    for (size_t row = fit->layout.blank_rows; row < fit->size; row++)
        for (size_t column = 0; column < fit->size; column++) {
            struct field field =
                field_at(&sheet->rows[row - fit->layout.blank_rows + fit->layout.header_rows],
                         column + fit->layout.label_columns);
            if (is_missing(field))
                continue;
            *square_at(&latency_ns, row, column) = field.value;
            if (fit->is_triangle)
                *square_at(&latency_ns, column, row) = field.value;
            known += 1 + (size_t)fit->is_triangle;
        }
    if (!known)
        return MISFIT(error, sheet->rows, "the matrix that starts here has no latency in it");
    *document = document_new();
    json_t *result = document_add_result(*document, "matrix");
    put_text(result, "event", "PINGPONG_CAS");
    put_flag(result, "imported", true);
    put_count(result, "empty_cells", fit->size * (fit->size - 1) - known);
    record_matrix_figures(result, &fit->cpus, &latency_ns, DEFAULT_TIGHTEST);
    return true;
}

static bool has_separated_numbers(const struct sheet *sheet) {
    for (const struct sheet_row *row = sheet->rows; row < sheet->rows + sheet->row_count; row++)
        if (row->count > 1 && row->fields[1].type != FIELD_TEXT)
            return true;
    return false;
}

/* No latencies run 0, 1, 2, so these are labels even if one elsewhere is damaged. */
static bool has_numbered_edge(const struct sheet *sheet) {
    bool across = true;
    bool down = sheet->row_count > 3;
    for (size_t i = 1; i <= 3; i++) {
        across &= is_number(field_at(sheet->rows, i), (float)i - 1);
        down = down && is_number(field_at(sheet->rows + i, 0), (float)i - 1);
    }
    return across || down;
}

bool matrix_import(const char *bytes, size_t length, json_t **document, struct error *error) {
    AUTO(sheet_free) struct sheet sheet = {0};
    if (!sheet_read(bytes, length, &sheet, error))
        return false;
    if (!has_separated_numbers(&sheet))
        return FAIL(
            error, STATUS_BAD_INPUT,
            "line 1: this is neither a ccbench result nor CSV: no line has numbers between commas, "
            "semicolons or tabs. If it is a tool's console text, run that tool with --csv.");
    struct fit fits[COUNT_OF(layouts)] = {0};
    struct fit *passed[2] = {NULL, NULL};
    size_t furthest = 0;
    size_t first = has_numbered_edge(&sheet) ? PLAIN_LAYOUT_COUNT : 0;
    for (size_t i = first; i < COUNT_OF(layouts); i++) {
        struct error misfit;
        fits[i].layout = layouts[i];
        fits[i].labels_may_be_reals = first || field_at(sheet.rows, 0).type == FIELD_TEXT;
        bool has_labels = i >= PLAIN_LAYOUT_COUNT;
        if (fit_layout(&fits[i], &sheet, &misfit)) {
            if (!passed[has_labels])
                passed[has_labels] = &fits[i];
        } else if (i == first || fits[i].rows_fitted > furthest) {
            furthest = fits[i].rows_fitted;
            *error = misfit;
        }
    }
    struct fit *chosen = NULL;
    bool done = (passed[0] || passed[1]) && choose(passed[0], passed[1], &sheet, &chosen, error) &&
                make_document(chosen, &sheet, document, error);
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        cpu_list_free(&fits[i].cpus);
    return done;
}

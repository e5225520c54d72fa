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

/* Without the blank fields at its end. */
static size_t filled_count(const struct sheet_row *row) {
    size_t filled = row->count;
    while (filled && row->fields[filled - 1].type == FIELD_BLANK)
        filled--;
    return filled;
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
        if (filled_count(row) > width ||
            (row->count > width && fit->is_triangle && !fit->layout.header_rows))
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

static json_t *add_matrix(json_t *document, const struct cpu_list *cpus,
                          const struct square *latency_ns, size_t known) {
    json_t *result = document_add_result(document, "matrix");
    put_text(result, "event", "PINGPONG_CAS");
    put_flag(result, "imported", true);
    put_count(result, "empty_cells", cpus->count * (cpus->count - 1) - known);
    record_matrix_figures(result, cpus, latency_ns, DEFAULT_TIGHTEST);
    return result;
}

static bool add_fitted(const struct fit *fit, const struct sheet *sheet, json_t *document,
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
    json_t *result = add_matrix(document, &fit->cpus, &latency_ns, known);
    put_flag(result, "cpus_are_rows", !fit->layout.header_rows && !fit->layout.label_columns);
    return true;
}

static bool starts_with_two_cpus(const struct sheet_row *row) {
    struct field from = field_at(row, 0);
    struct field to = field_at(row, 1);
    return is_number(from, floorf(from.value)) && is_number(to, floorf(to.value)) &&
           fmaxf(from.value, to.value) <= MAX_CPU_ID;
}

/* Rows of two CPUs and a latency. A small matrix is told from those by its empty diagonal. */
static bool is_list_of_pairs(const struct sheet *sheet) {
    size_t fitting = 0;
    for (size_t i = 0; i < sheet->row_count; i++)
        fitting += starts_with_two_cpus(&sheet->rows[i]) && filled_count(&sheet->rows[i]) == 3;
    if (sheet->row_count > 4 || fitting < sheet->row_count)
        return sheet->row_count > 4 && 2 * fitting > sheet->row_count;
    bool has_diagonal = sheet->row_count <= 3;
    if (sheet->row_count == 4 && is_missing(field_at(sheet->rows + 1, 0)) &&
        is_missing(field_at(sheet->rows + 2, 1)) && is_missing(field_at(sheet->rows + 3, 2)))
        return false;
    for (size_t i = 0; i < sheet->row_count; i++) {
        const struct sheet_row *row = &sheet->rows[i];
        has_diagonal &= is_missing(field_at(row, i)) ||
                        (sheet->row_count == 2 && is_missing(field_at(row, i + 1)));
    }
    return !has_diagonal;
}

/* A pair that is listed one way only is taken to be the same both ways. */
static bool add_pairs(const struct sheet *sheet, json_t *document, struct error *error) {
    AUTO_FREE size_t *places = allocate(MAX_CPU_ID + 1, sizeof *places);
    AUTO(cpu_list_free) struct cpu_list cpus = {0};
    for (const struct sheet_row *row = sheet->rows; row < sheet->rows + sheet->row_count; row++)
        if (!starts_with_two_cpus(row) || filled_count(row) > 3 ||
            field_at(row, 2).type == FIELD_TEXT || field_at(row, 2).type == FIELD_LABEL)
            return MISFIT(error, row,
                          "the other lines have two CPUs and a latency, and this one has not");
    for (size_t i = 0; i < 2 * sheet->row_count; i++)
        places[(size_t)sheet->rows[i / 2].fields[i % 2].value] = 1;
    for (int id = 0; id <= MAX_CPU_ID; id++)
        if (places[id]) {
            places[id] = cpus.count;
            cpu_list_add(&cpus, id);
        }
    if (cpus.count < 2 || cpus.count > MAX_CPUS ||
        4 * sheet->row_count < cpus.count * (cpus.count - 1))
        return MISFIT(error, sheet->rows,
                      "this is neither a square matrix nor a list of most pairs of 2 to %d CPUs",
                      MAX_CPUS);
    AUTO(square_free) struct square latency_ns = square_new(cpus.count);
    for (const struct sheet_row *row = sheet->rows; row < sheet->rows + sheet->row_count; row++) {
        size_t from = places[(size_t)row->fields[0].value];
        size_t to = places[(size_t)row->fields[1].value];
        if (!isnan(*square_at(&latency_ns, from, to)))
            return MISFIT(error, row, "the pair %d, %d is listed twice", cpus.ids[from],
                          cpus.ids[to]);
        *square_at(&latency_ns, from, to) =
            from != to && !is_missing(field_at(row, 2)) ? field_at(row, 2).value : NAN;
    }
    size_t known = 0;
    for (size_t i = 0; i < cpus.count * cpus.count; i++) {
        if (isnan(latency_ns.values[i]))
            latency_ns.values[i] = *square_at(&latency_ns, i % cpus.count, i / cpus.count);
        known += isnan(latency_ns.values[i]) ? 0 : 1;
    }
    if (!known)
        return MISFIT(error, sheet->rows, "the list that starts here has no latency in it");
    add_matrix(document, &cpus, &latency_ns, known);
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

static bool add_table(struct sheet sheet, json_t *document, struct error *error) {
    if (!has_separated_numbers(&sheet))
        return FAIL(
            error, STATUS_BAD_INPUT,
            "line %zu: this is neither a ccbench result nor a square, a triangle or a list of "
            "pairs of plain numbers",
            sheet.row_count ? sheet.rows->line : 1);
    if (is_list_of_pairs(&sheet))
        return add_pairs(&sheet, document, error);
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
                add_fitted(chosen, &sheet, document, error);
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        cpu_list_free(&fits[i].cpus);
    return done;
}

static bool is_title(const struct sheet *sheet, size_t row) {
    return row + 2 < sheet->row_count && filled_count(&sheet->rows[row]) == 1 &&
           sheet->rows[row].fields[0].type == FIELD_TEXT;
}

/* A title between rows starts another matrix. */
bool matrix_import(const char *text, json_t **document, struct error *error) {
    AUTO(sheet_free) struct sheet sheet = {0};
    if (!sheet_read(text, &sheet, error))
        return false;
    AUTO_JSON json_t *made = document_new();
    for (size_t start = 0, end = 0; end <= sheet.row_count; end++) {
        if (end < sheet.row_count && !(end > start && is_title(&sheet, end)))
            continue;
        struct sheet part = {.rows = start ? sheet.rows + start : sheet.rows,
                             .row_count = end - start};
        if (!add_table(part, made, error))
            return sheet.is_spaced && part.row_count &&
                   MISFIT(error, part.rows,
                          "console text is read only as a full square of plain numbers. If the "
                          "tool can write CSV, give that.");
        start = end + 1;
    }
    const json_t *results = json_object_get(made, "results");
    FOR_EACH_ITEM (result, results)
        if (json_array_size(results) > 1)
            put_count(result, "number_in_file", result_index + 1);
    *document = json_incref(made);
    return true;
}

#pragma once

/* The fields of a CSV file of numbers, without its title and its empty rows. */

#include "base/error.h"

#include <stddef.h>

enum field_type {
    FIELD_BLANK,
    FIELD_MARK, /* "x", "-" and the like */
    FIELD_WHOLE,
    FIELD_FRACTIONAL,
    FIELD_LABEL, /* "cpu3" */
    FIELD_TEXT,
};

struct field {
    float value;
    enum field_type type;
};

struct sheet_row {
    struct field *fields;
    size_t count; /* blank ones at the end included */
    size_t line;
};

struct sheet {
    struct sheet_row *rows;
    size_t row_count;
    bool is_spaced; /* its columns are lined up with spaces */
};

bool sheet_read(const char *text, struct sheet *sheet, struct error *error);
void sheet_free(struct sheet *sheet);

/* Blank beyond the row's end. */
static inline struct field field_at(const struct sheet_row *row, size_t column) {
    return column < row->count ? row->fields[column] : (struct field){0};
}

#pragma once

/* Strict readers for what users type. Each fails with STATUS_BAD_INPUT and says why. */

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* Decimal, whatever zeros lead it. */
bool parse_integer(const char *text, int64_t low, int64_t high, int64_t *value,
                   struct error *error);

/* "64M", "1.5GiB", "4096": powers of 1024. */
bool parse_size(const char *text, int64_t low, int64_t high, int64_t *bytes, struct error *error);

/* "1%" or "0.5%", as a fraction above 0. The sign is needed: a bare 0.5 could mean either. */
bool parse_percentage(const char *text, double *fraction, struct error *error);

/* "60", "1.5s", "200ms", "2m"; above 0 and at most a day. */
bool parse_duration(const char *text, double *seconds, struct error *error);

/* Ignores letter case and takes '-' for '_'. */
bool names_match(const char *a, const char *b);

/* The names in an array of structs, or of strings. Null names are passed over. */
struct name_table {
    const char *const *first;
    size_t count, stride_bytes;
};

#define NAMES_IN(rows, count, field) ((struct name_table){&(rows)[0].field, count, sizeof(rows)[0]})
#define NAMES(names, count) ((struct name_table){names, count, sizeof(names)[0]})

const char *name_at(struct name_table table, size_t index);

/* The name most like `text`, or null if none is close. */
const char *nearest_name(const char *text, struct name_table table);

/* A comma list of names, or "all": sets chosen[i] for those named, and clears it for the rest. */
bool parse_name_set(const char *text, struct name_table table, const char *noun, bool *chosen,
                    struct error *error);

/* `noun` says in the error what kind of name was wanted. */
bool parse_name(const char *text, struct name_table table, const char *noun, size_t *index,
                struct error *error);

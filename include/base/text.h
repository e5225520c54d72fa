#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* A short string that is passed by value. Longer text is cut. */
struct label {
    char text[256];
};

PRINTF_LIKE(1) struct label label_of(const char *format, ...);

/* Adds to a label, after `separator` unless the label is empty. */
PRINTF_LIKE(3) void label_add(struct label *label, const char *separator, const char *format, ...);

/* "48 KiB", "1.5 MiB". */
struct label label_of_bytes(double bytes);

/* Three significant digits and no exponent: "1.12", "24.3", "1530". "-" if unknown. */
struct label label_of_number(double value);

/* The caller frees the string. */
PRINTF_LIKE(1) __attribute__((returns_nonnull)) char *text_of(const char *format, ...);

/* Turns control characters, which could steer a terminal, into '?', and tabs into spaces. */
char *make_printable(char *text);

/* Writes a space, then the word, quoted if a shell would need that. */
void write_shell_word(const char *word, FILE *out);

char *trim_end(char *text);
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);

/* "" for one, "s" for any other count. */
const char *plural(size_t count);

/* The first line of a small file such as those in sysfs; empty if it cannot be read. */
PRINTF_LIKE(1) struct label read_first_line(const char *path_format, ...);

/* The value of the first "key : value" line of a file such as /proc/cpuinfo; empty if none. */
struct label read_keyed_value(const char *path, const char *key);

/* Whether that value, however long, has `word` among its words. */
bool keyed_value_has_word(const char *path, const char *key, const char *word);

#include "base/text.h"

#include "base/memory.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct label label_of(const char *format, ...) {
    struct label label;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label.text, sizeof label.text, format, arguments);
    va_end(arguments);
    return label;
}

void label_add(struct label *label, const char *separator, const char *format, ...) {
    size_t used = strlen(label->text);
    if (used)
        snprintf(label->text + used, sizeof label->text - used, "%s", separator);
    used = strlen(label->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label->text + used, sizeof label->text - used, format, arguments);
    va_end(arguments);
}

struct label label_of_bytes(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return label_of(bytes >= 100 ? "%.0f %s" : "%.3g %s", bytes, units[unit]);
}

struct label label_of_number(double value) {
    if (!isfinite(value))
        return label_of("-");
    double size = fabs(value);
    return label_of("%.*f", (size < 99.95) + (size < 9.995), size < 0.005 ? 0 : value);
}

char *text_of(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return allocated(length < 0 ? NULL : text);
}

/* The length of the UTF-8 sequence that starts here; 0 if it is cut short or is a C1 control. */
static size_t printable_sequence_bytes(const unsigned char *at) {
    size_t length = at[0] >= 0xF0 ? 4 : at[0] >= 0xE0 ? 3 : 2;
    for (size_t i = 1; i < length; i++)
        if ((at[i] & 0xC0) != 0x80)
            return 0;
    return at[0] < 0xC2 || at[0] > 0xF4 || (at[0] == 0xC2 && at[1] < 0xA0) ? 0 : length;
}

char *make_printable(char *text) {
    for (unsigned char *at = (unsigned char *)text; *at;) {
        size_t length = *at < 0x80 ? *at >= ' ' && *at != 0x7F : printable_sequence_bytes(at);
        if (!length)
            *at = *at == '\t' ? ' ' : '?';
        at += max_size(length, 1);
    }
    return text;
}

void write_shell_word(const char *word, FILE *out) {
    bool is_plain = word[0] && !strpbrk(word, " \t\n'\"\\$`!*?[](){}<>|&;#~");
    fputs(is_plain ? " " : " '", out);
    for (const char *at = word; *at; at++) {
        if (*at == '\'')
            fputs("'\\'", out);
        fputc(*at, out);
    }
    if (!is_plain)
        fputc('\'', out);
}

char *trim_end(char *text) {
    for (size_t length = strlen(text); length && strchr(" \t\r\n", text[length - 1]);)
        text[--length] = '\0';
    return text;
}

bool text_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

struct label read_first_line(const char *path_format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    struct label line = {""};
    FILE *file = fopen(path, "re");
    if (!file)
        return line;
    if (!fgets(line.text, sizeof line.text, file))
        line.text[0] = '\0';
    fclose(file);
    line.text[strcspn(line.text, "\n")] = '\0';
    return line;
}

static char *whole_keyed_value(const char *path, const char *key) {
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    AUTO_FREE char *line = NULL;
    char *value = NULL;
    size_t capacity = 0;
    while (!value && getline(&line, &capacity, file) > 0) {
        if (text_starts_with(line, key))
            sscanf(line + strlen(key), " : %m[^\n]", &value);
    }
    fclose(file);
    return value;
}

struct label read_keyed_value(const char *path, const char *key) {
    AUTO_FREE char *value = whole_keyed_value(path, key);
    return label_of("%s", value ? trim_end(value) : "");
}

bool keyed_value_has_word(const char *path, const char *key, const char *word) {
    AUTO_FREE char *value = whole_keyed_value(path, key);
    for (char *rest = value; rest;)
        if (text_equal(strsep(&rest, " "), word))
            return true;
    return false;
}

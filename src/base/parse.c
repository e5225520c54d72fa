#include "base/parse.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

bool parse_integer(const char *text, int64_t low, int64_t high, int64_t *value,
                   struct error *error) {
    const char *digits = text + (text[0] == '-');
    if (!digits[0] || digits[strspn(digits, DIGITS)])
        return FAIL(error, STATUS_BAD_INPUT, "'%s' is not a whole number", text);
    errno = 0;
    long long number = strtoll(text, NULL, 10);
    if (errno || number < low || number > high)
        return FAIL(error, STATUS_BAD_INPUT, "%s is out of range: give %" PRId64 " to %" PRId64,
                    text, low, high);
    *value = number;
    return true;
}

struct unit {
    const char *suffix;
    double scale;
};

/* Reads digits with an optional fraction and one of the suffixes. NaN for anything else. */
static double scaled_number(const char *text, const struct unit *units, size_t unit_count) {
    const char *suffix = text + strspn(text, DIGITS ".");
    char *end = NULL;
    double number = strtod(text, &end);
    if (suffix == text || end != suffix)
        return NAN;
    suffix += *suffix == ' ';
    for (size_t i = 0; i < unit_count; i++)
        if (strcasecmp(suffix, units[i].suffix) == 0)
            return number * units[i].scale;
    return NAN;
}

bool parse_size(const char *text, int64_t low, int64_t high, int64_t *bytes, struct error *error) {
    static const struct unit units[] = {
        {"", 1},         {"b", 1},       {"k", 0x1p10},   {"kb", 0x1p10}, {"kib", 0x1p10},
        {"m", 0x1p20},   {"mb", 0x1p20}, {"mib", 0x1p20}, {"g", 0x1p30},  {"gb", 0x1p30},
        {"gib", 0x1p30}, {"t", 0x1p40},  {"tb", 0x1p40},  {"tib", 0x1p40}};
    double size = scaled_number(text, units, COUNT_OF(units));
    if (isnan(size))
        return FAIL(error, STATUS_BAD_INPUT, "'%s' is not a size such as 512K, 64M or 2G", text);
    if (size < (double)low || size > (double)high)
        return FAIL(error, STATUS_BAD_INPUT, "%s is out of range: give %s to %s", text,
                    label_of_bytes((double)low).text, label_of_bytes((double)high).text);
    *bytes = (int64_t)size;
    return true;
}

bool parse_percentage(const char *text, double *fraction, struct error *error) {
    static const struct unit percent = {"%", 0.01};
    *fraction = scaled_number(text, &percent, 1);
    if (*fraction > 0 && *fraction <= 100)
        return true;
    return FAIL(error, STATUS_BAD_INPUT,
                "'%s' is not a percentage above zero, such as 1%% or 0.5%%", text);
}

bool parse_duration(const char *text, double *seconds, struct error *error) {
    static const struct unit units[] = {{"", 1},   {"s", 1},    {"ms", 1e-3},
                                        {"m", 60}, {"min", 60}, {"h", 3600}};
    *seconds = scaled_number(text, units, COUNT_OF(units));
    if (*seconds > 0 && *seconds <= 24 * 3600)
        return true;
    return FAIL(error, STATUS_BAD_INPUT,
                "'%s' is not a time above zero and within a day, such as 30, 500ms or 2m", text);
}

static int folded(char letter) {
    return letter == '-' ? '_' : tolower((unsigned char)letter);
}

bool names_match(const char *a, const char *b) {
    for (; *a && folded(*a) == folded(*b); a++)
        b++;
    return !*a && !*b;
}

const char *name_at(struct name_table table, size_t index) {
    return *(const char *const *)((const char *)table.first + index * table.stride_bytes);
}

enum { LONGEST_NAME = 80 };

static size_t edit_distance(const char *typed, const char *name) {
    size_t length = strnlen(name, LONGEST_NAME);
    size_t row[LONGEST_NAME + 1] = {0};
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; typed[i] && i < LONGEST_NAME; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (folded(typed[i]) != folded(name[j - 1]));
            diagonal = row[j];
            row[j] = min_size(replaced, min_size(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const char *nearest_name(const char *text, struct name_table table) {
    const char *nearest = NULL;
    size_t fewest_edits = strlen(text) / 2 + 1;
    for (size_t i = 0; i < table.count; i++) {
        const char *name = name_at(table, i);
        size_t edits = name ? edit_distance(text, name) : SIZE_MAX;
        if (edits < fewest_edits) {
            fewest_edits = edits;
            nearest = name;
        }
    }
    return nearest;
}

bool parse_name_set(const char *text, struct name_table table, const char *noun, bool *chosen,
                    struct error *error) {
    bool all = names_match(text, "all");
    for (size_t i = 0; i < table.count; i++)
        chosen[i] = all;
    AUTO_FREE char *names = text_of("%s", text);
    for (char *rest = names; rest && !all;) {
        size_t index = 0;
        if (!parse_name(strsep(&rest, ","), table, noun, &index, error))
            return false;
        chosen[index] = true;
    }
    return true;
}

bool parse_name(const char *text, struct name_table table, const char *noun, size_t *index,
                struct error *error) {
    enum { SHORT_TABLE = 16 };
    struct label choices = {""};
    for (size_t i = 0; i < table.count; i++) {
        const char *name = name_at(table, i);
        if (!name)
            continue;
        if (names_match(text, name)) {
            *index = i;
            return true;
        }
        label_add(&choices, ", ", "%s", name);
    }
    const char *nearest = nearest_name(text, table);
    struct label advice = {""};
    if (nearest)
        label_add(&advice, " ", "Did you mean %s?", nearest);
    if (table.count <= SHORT_TABLE)
        label_add(&advice, " ", "The choices are %s.", choices.text);
    return FAIL(error, STATUS_BAD_INPUT, "unknown %s '%.80s'.%s%s", noun, text,
                advice.text[0] ? " " : "", advice.text);
}

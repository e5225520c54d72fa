#include "results/sheet.h"

#include "base/cpu_list.h"
#include "base/memory.h"
#include "base/text.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_PAIRS = 2048 * 2048 };

struct reader {
    struct sheet *sheet;
    struct sheet_row row;
    size_t line;
    /* The first line of the table on which a number has a point, and a comma. */
    size_t point_line, comma_line;
    bool row_has_point, row_has_comma, too_large;
};

static bool is_among(const char *text, size_t length, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strlen(words[i]) == length && strncasecmp(text, words[i], length) == 0)
            return true;
    return false;
}

static struct field field_of(char *text, struct reader *reader) {
    static const char *const marks[] = {"x", "-", "nan", "na", "n/a"};
    static const char *const prefixes[] = {"cpu", "core", "c"};
    if (!text[0])
        return (struct field){0, FIELD_BLANK};
    size_t letters = strspn(text, "cCpPuUoOrReE");
    bool is_label = letters && is_among(text, letters, prefixes, COUNT_OF(prefixes));
    char *number = is_label ? text + letters + strspn(text + letters, " _#") : text;
    if (!number[0] || !strchr("0123456789.,", number[0]) ||
        number[strspn(number, "0123456789.,eE+-")])
        return (struct field){0, is_among(text, strlen(text), marks, COUNT_OF(marks)) ? FIELD_MARK
                                                                                      : FIELD_TEXT};

    bool has_point = strchr(number, '.');
    char *comma = strchr(number, ',');
    if (comma)
        *comma = '.';
    char *end = NULL;
    double value = strtod(number, &end);
    bool is_whole = !number[strspn(number, "0123456789")];
    if (*end || value > 1e9 || (is_label && !is_whole))
        return (struct field){0, FIELD_TEXT};
    reader->row_has_point |= has_point;
    reader->row_has_comma |= comma != NULL;
    return (struct field){(float)value, is_label   ? FIELD_LABEL
                                        : is_whole ? FIELD_WHOLE
                                                   : FIELD_FRACTIONAL};
}

static void take_field(void *text, size_t length, void *context) {
    struct reader *reader = context;
    /* Room is left for a column of labels and a trailing separator. */
    reader->too_large |= reader->row.count > MAX_CPUS + 1;
    if (reader->too_large)
        return;
    (void)length;
    *APPEND(reader->row.fields, reader->row.count) =
        field_of(trim_end((char *)text + strspn(text, " ")), reader);
}

/* Above the table, a row with no number, or with words anywhere but in the corner, is a title. */
static void take_row(int terminator, void *context) {
    (void)terminator;
    struct reader *reader = context;
    size_t numbers = 0;
    size_t words = 0;
    for (size_t i = 0; i < reader->row.count; i++) {
        enum field_type type = reader->row.fields[i].type;
        numbers += type != FIELD_BLANK && type != FIELD_TEXT;
        words += type == FIELD_TEXT && (i || reader->sheet->row_count);
    }
    bool has_corner = field_at(&reader->row, 0).type == FIELD_TEXT;
    if (reader->sheet->row_count ? numbers + words : numbers > has_corner && words < numbers) {
        reader->row.line = reader->line;
        *APPEND(reader->sheet->rows, reader->sheet->row_count) = reader->row;
        reader->too_large |=
            reader->sheet->row_count > (reader->row.count <= 4 ? MOST_PAIRS : MAX_CPUS + 1);
        if (reader->row_has_point && !reader->point_line)
            reader->point_line = reader->line;
        if (reader->row_has_comma && !reader->comma_line)
            reader->comma_line = reader->line;
    } else {
        free(reader->row.fields);
    }
    reader->row = (struct sheet_row){0};
    reader->row_has_point = reader->row_has_comma = false;
}

/* The last line with a digit is a row of the table, whatever the title holds. */
static unsigned char separator_of(const char *text, size_t length) {
    while (length && !strchr("0123456789", text[length - 1]))
        length--;
    while (length && !strchr("\r\n", text[length - 1]))
        length--;
    size_t line_length = strcspn(text + length, "\r\n");
    for (const char *separator = "\t;|"; *separator; separator++)
        if (memchr(text + length, *separator, line_length))
            return (unsigned char)*separator;
    const char *first = text + length + strspn(text + length, " ");
    size_t word = strcspn(first, " \r\n");
    bool has_spaces =
        first[word] == ' ' && !strchr("\r\n", first[word + strspn(first + word, " ")]);
    return has_spaces && !memchr(text + length, ',', line_length) ? ' ' : ',';
}

/* A gnuplot script has its table between "<< EOD" and "EOD". Lines keep their numbers. */
static char *table_of(const char *text) {
    char *copy = text_of("%s", text);
    char *start = strstr(copy, "<< EOD");
    char *end = start ? strstr(start, "\nEOD") : NULL;
    if (!end)
        return copy;
    end[1] = '\0';
    for (char *at = copy; at < start + strlen("<< EOD"); at++)
        if (!strchr("\r\n", *at))
            *at = ' ';
    return copy;
}

/* Columns that are lined up with spaces become fields between tabs. */
static void spaces_to_tabs(char *text) {
    char *kept = text;
    for (const char *at = text; *at; at++)
        if (*at != ' ')
            *kept++ = *at;
        else if (kept > text && !strchr("\r\n", kept[-1]) && !strchr(" \r\n", at[1]))
            *kept++ = '\t';
    *kept = '\0';
}

bool sheet_read(const char *whole, struct sheet *sheet, struct error *error) {
    AUTO_FREE char *text = table_of(whole);
    unsigned char separator = separator_of(text, strlen(text));
    if (separator == ' ')
        spaces_to_tabs(text);
    *sheet = (struct sheet){.is_spaced = separator == ' '};
    struct reader reader = {.sheet = sheet};
    AUTO(csv_free) struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL);
    csv_set_delim(&parser, separator == ' ' ? '\t' : separator);
    csv_set_blk_size(&parser, 64 * KIB);
    /* A line at a time, since libcsv does not count them. */
    for (const char *line = text; *line && !reader.too_large;) {
        size_t line_length = strcspn(line, "\r\n");
        line_length += text_starts_with(line + line_length, "\r\n") ? 2 : line[line_length] != '\0';
        reader.line++;
        if (line[0] != '#' &&
            csv_parse(&parser, line, line_length, take_field, take_row, &reader) != line_length)
            out_of_memory();
        line += line_length;
    }
    csv_fini(&parser, take_field, take_row, &reader);
    if (reader.too_large)
        return FAIL(error, STATUS_BAD_INPUT, "line %zu: the matrix is past the limit of %d CPUs",
                    reader.line, MAX_CPUS);
    return !reader.point_line || !reader.comma_line ||
           FAIL(error, STATUS_BAD_INPUT,
                "line %zu has a point in a number and line %zu a comma, so one of them may group "
                "thousands. Use one decimal mark.",
                reader.point_line, reader.comma_line);
}

void sheet_free(struct sheet *sheet) {
    for (size_t i = 0; i < sheet->row_count; i++)
        free(sheet->rows[i].fields);
    free(sheet->rows);
}

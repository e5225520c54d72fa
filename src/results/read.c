#include "results/read.h"

#include "base/file.h"
#include "base/memory.h"

#include <string.h>

/* Parsing a matrix past the limit would take many seconds, so its list of CPUs is counted first. */
static bool has_too_many_cpus(const char *text) {
    for (const char *at = text; (at = strstr(at, "\"cpus\""));) {
        at += strlen("\"cpus\"");
        size_t commas = 0;
        for (const char *end = at + strspn(at, ": \t\r\n[0123456789,"); at < end; at++)
            commas += *at == ',';
        if (commas >= MAX_CPUS)
            return true;
    }
    return false;
}

bool result_parse(const char *bytes, size_t length, json_t **document, struct error *error) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    *document = NULL;
    if (strlen(bytes) < length)
        return FAIL(
            error, STATUS_BAD_INPUT,
            "byte %zu is a NUL, so this is not UTF-8 text. If it is UTF-16, save it as UTF-8.",
            strlen(bytes) + 1);
    if (text_starts_with(bytes, byte_order_mark))
        bytes += strlen(byte_order_mark);
    char first = bytes[strspn(bytes, " \t\r\n")];
    if (!first)
        return FAIL(error, STATUS_BAD_INPUT, "the file is empty");
    if (first == '<')
        return FAIL(
            error, STATUS_BAD_INPUT,
            "this is HTML, SVG or XML. Of what ccbench writes, only the .json can be read again.");
    if (first != '{')
        return matrix_import(bytes, strlen(bytes), document, error);

    if (has_too_many_cpus(bytes))
        return FAIL(error, STATUS_BAD_INPUT, "a list of cpus is past the limit of %d", MAX_CPUS);
    json_error_t fault;
    AUTO_JSON json_t *parsed = json_loads(bytes, JSON_REJECT_DUPLICATES, &fault);
    if (!parsed)
        return FAIL(error, STATUS_BAD_INPUT, "line %d, column %d: %s", fault.line, fault.column,
                    json_error_code(&fault) == json_error_premature_end_of_input
                        ? "the file is cut off here"
                        : fault.text);
    if (!document_validate(parsed, true, error))
        return false;
    *document = json_incref(parsed);
    return true;
}

static size_t digits_at(const char *text) {
    size_t count = 0;
    while (text[count] >= '0' && text[count] <= '9')
        count++;
    return count;
}

static size_t cell_length(const char *text) {
    size_t whole = digits_at(text);
    if (!whole)
        return text_starts_with(text, "null") ? strlen("null") : 0;
    size_t fraction = text[whole] == '.' ? digits_at(text + whole + 1) : 0;
    return fraction ? whole + 1 + fraction : whole;
}

/* The length of a square of numbers as ccbench writes it, "[[null,1.5],[2,null]]"; 0 for all else.
 */
static size_t square_length(const char *text) {
    const char *at = text;
    size_t rows = 0;
    size_t cells = 0;
    while (text_starts_with(at, rows ? ",[" : "[[")) {
        at++;
        do {
            size_t length = cell_length(++at);
            if (!length)
                return 0;
            at += length;
            cells++;
        } while (*at == ',');
        if (*at++ != ']')
            return 0;
        rows++;
    }
    return rows && *at == ']' && cells == rows * rows ? (size_t)(at + 1 - text) : 0;
}

/* The cells take most of the time of parsing a large survey. Null if there is no such square, or if
 * the rest has a fault, whose true place only a whole reading can give. */
static json_t *parse_around_cells(const char *text, size_t length) {
    static const char key[] = "\"latency_ns\":[[";
    const char *found = strlen(text) == length ? strstr(text, key) : NULL;
    const char *square = found ? strchr(found, '[') : "";
    size_t skipped = square_length(square);
    if (!skipped || has_too_many_cpus(text))
        return NULL;
    AUTO_FREE char *rest = text_of("%.*snull%s", (int)(square - text), text, square + skipped);
    AUTO_JSON json_t *document = json_loads(rest, JSON_REJECT_DUPLICATES, NULL);
    struct error ignored;
    return document_validate(document, false, &ignored) ? json_incref(document) : NULL;
}

static bool read_file(const char *path, bool needs_cells, json_t **document, struct error *error) {
    AUTO_FREE char *bytes = NULL;
    size_t length = 0;
    if (!file_read_whole(path, 2 * GIB - 1, &bytes, &length, error))
        return false;
    *document = needs_cells ? NULL : parse_around_cells(bytes, length);
    return *document || result_parse(bytes, length, document, error) ||
           FAIL(error, STATUS_BAD_INPUT, "%s: %s", path, error->message);
}

bool result_file_read(const char *path, json_t **document, struct error *error) {
    return read_file(path, true, document, error);
}

bool result_file_read_without_cells(const char *path, json_t **document, struct error *error) {
    return read_file(path, false, document, error);
}

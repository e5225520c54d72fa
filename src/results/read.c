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
        return matrix_import(bytes, document, error);

    if (has_too_many_cpus(bytes))
        return FAIL(error, STATUS_BAD_INPUT, "a list of cpus is past the limit of %d", MAX_CPUS);
    json_error_t fault;
    AUTO_JSON json_t *parsed = json_loads(bytes, JSON_REJECT_DUPLICATES, &fault);
    if (!parsed)
        return FAIL(error, STATUS_BAD_INPUT, "line %d, column %d: %s", fault.line, fault.column,
                    json_error_code(&fault) == json_error_premature_end_of_input
                        ? "the file is cut off here"
                        : fault.text);
    if (!document_validate(parsed, error))
        return false;
    *document = json_incref(parsed);
    return true;
}

bool result_file_read(const char *path, json_t **document, struct error *error) {
    AUTO_FREE char *bytes = NULL;
    size_t length = 0;
    return file_read_whole(path, 2 * GIB - 1, &bytes, &length, error) &&
           (result_parse(bytes, length, document, error) ||
            FAIL(error, STATUS_BAD_INPUT, "%s: %s", path, error->message));
}

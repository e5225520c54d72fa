#include "base/memory.h"
#include "results/kinds.h"
#include "results/read.h"

#include <string.h>

#define WRONG(error, ...) FAIL(error, STATUS_BAD_INPUT, __VA_ARGS__)

/* A figure typed as text would otherwise be shown as unknown, without a word. */
static bool check_figures(json_t *record, struct error *error) {
    static const char *const figures[] = {
        "latency_ns",    "latency_spread_ns", "latency_cycles", "ops_per_s", "ops_spread_per_s",
        "read_gb_per_s", "fairness",          "share",          "running"};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        const json_t *value = json_object_get(record, figures[i]);
        if (value && !json_is_number(value) && !json_is_null(value))
            return WRONG(error, "%s is not a number or null", figures[i]);
    }
    return true;
}

static bool check_matrix(const json_t *result, struct error *error) {
    const json_t *cpus = json_object_get(result, "cpus");
    const json_t *rows = json_object_get(result, "latency_ns");
    size_t size = json_array_size(cpus);
    if (size < 2 || size > MAX_CPUS)
        return WRONG(error, "cpus is not a list of 2 to %d CPUs", MAX_CPUS);
    AUTO_FREE bool *seen = allocate(MAX_CPU_ID + 1, sizeof *seen);
    FOR_EACH_ITEM (cpu, cpus) {
        json_int_t id = json_is_integer(cpu) ? json_integer_value(cpu) : -1;
        if (id < 0 || id > MAX_CPU_ID || seen[id])
            return WRONG(error, "cpus[%zu] is not a new CPU number", cpu_index);
        seen[id] = true;
    }
    if (json_array_size(rows) != size)
        return WRONG(error, "latency_ns has %zu rows for %zu CPUs", json_array_size(rows), size);
    FOR_EACH_ITEM (row, rows) {
        if (json_array_size(row) != size)
            return WRONG(error, "latency_ns[%zu] has %zu values for %zu CPUs", row_index,
                         json_array_size(row), size);
        FOR_EACH_ITEM (cell, row)
            if (!json_is_number(cell) && !json_is_null(cell))
                return WRONG(error, "latency_ns[%zu][%zu] is not a number or null", row_index,
                             cell_index);
    }
    return true;
}

static bool check_result(json_t *result, struct error *error) {
    const char *kind = get_text(result, "kind");
    if (!kind[0])
        return WRONG(error, "kind is missing");
    if (text_equal(kind, "event") &&
        !(get_text(result, "event")[0] &&
          (json_object_get(result, "latency_ns") || get_text(result, "skipped")[0])))
        return WRONG(error, "event or latency_ns is missing");
    if (text_equal(kind, "event") && !check_figures(result, error))
        return false;
    if (text_equal(kind, "matrix") && !check_matrix(result, error))
        return false;
    if (!kind_named(kind))
        return true;
    FOR_EACH_LIST (list, kind_named(kind)) {
        const char *name = list->key;
        if (!list->required)
            continue;
        if (!json_is_array(json_object_get(result, name)))
            return WRONG(error, "%s is not a list", name);
        FOR_EACH_ITEM (record, json_object_get(result, name)) {
            if (!json_object_get(record, list->required))
                return WRONG(error, "%s[%zu] has no %s", name, record_index, list->required);
            if (!check_figures(record, error))
                return WRONG(error, "%s[%zu].%s", name, record_index, error->message);
        }
    }
    return true;
}

bool document_validate(const json_t *document, struct error *error) {
    json_int_t format = json_integer_value(json_object_get(document, "format"));
    if (format < 1)
        return WRONG(error, "this is not a ccbench result: it has no \"format\" number at the top");
    if (format > RESULT_FORMAT)
        return WRONG(error,
                     "\"format\" is %" JSON_INTEGER_FORMAT
                     ", and this ccbench reads up to %d. Use a newer ccbench.",
                     format, RESULT_FORMAT);
    if (!json_is_object(json_object_get(document, "machine")))
        return WRONG(error, "\"machine\" is not an object");
    if (!json_array_size(json_object_get(document, "results")))
        return WRONG(error, "\"results\" is not a list of results");
    FOR_EACH_ITEM (result, json_object_get(document, "results"))
        if (!check_result(result, error))
            return WRONG(error, "results[%zu].%s", result_index, error->message);
    return true;
}

#include "results/kinds.h"

#include "base/memory.h"
#include "base/parse.h"
#include "results/compare.h"

#include <string.h>

/* Rows leave out the fields that they do not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

const struct kind kinds[] = {
#define KIND(kind, view, ...) {.name = #kind, __VA_ARGS__},
#include "results/kinds.def"
};
const size_t kind_count = COUNT_OF(kinds);

const struct kind *kind_named(const char *name) {
    for (const struct kind *kind = kinds; kind < kinds + kind_count; kind++)
        if (text_equal(kind->name, name))
            return kind;
    return NULL;
}

const char *list_csv_name(const struct record_list *list) {
    return list->csv_name ? list->csv_name : list->key ? list->key : "";
}

static void add_names(json_t *names, const struct kind *kind) {
    put_flag(names, kind->name, true);
    AUTO_FREE char *shapes = text_of("%s", kind->shapes);
    for (char *rest = shapes; rest && rest[0];)
        put_flag(names, label_of("%s-%s", kind->name, strsep(&rest, " ")).text, true);
    FOR_EACH_LIST (list, kind)
        if (list->key && list->columns)
            put_flag(names, label_of("%s-%s", kind->name, list_csv_name(list)).text, true);
}

bool check_selection(const char *selection, const char *kind_names, struct error *error) {
    AUTO_JSON json_t *known = json_pack("{s:b, s:b}", "all", true, "machine", true);
    AUTO_FREE char *wanted = text_of("%s", kind_names);
    for (char *rest = wanted; rest;)
        add_names(known, kind_named(strsep(&rest, " ")));
    AUTO_FREE const char **names = allocate(json_object_size(known), sizeof *names);
    size_t count = 0;
    const char *name = NULL;
    json_t *unused = NULL;
    json_object_foreach (known, name, unused)
        names[count++] = name;
    AUTO_FREE bool *chosen = allocate(count, sizeof *chosen);
    return parse_name_set(selection, NAMES(names, count), "result or figure", chosen, error) ||
           FAIL(error, STATUS_BAD_INPUT, "--select: %s", error->message);
}

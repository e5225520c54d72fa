#include "results/compare.h"

#include "base/memory.h"
#include "results/matrix.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct comparison {
    const struct sources *sources;
    double least_effect;
    struct slowdown *worst;
    json_t *figures, *outliers, *unmatched, *left_out;
    size_t compared;
};

static json_t *figure_in(const struct comparison *comparison, size_t source, const char *name) {
    return json_object_get(json_object_get(comparison->sources->items[source].document, "figures"),
                           name);
}

static void note_unmatched(const struct comparison *comparison, size_t source, const char *name,
                           const char *reason) {
    json_t *record = append_object(comparison->unmatched);
    put_text(record, "machine", comparison->sources->items[source].name.text);
    put_text(record, "figure", name);
    put_text(record, "reason", reason);
}

/* The same for a figure whose absence must fail a gate. */
static void note_missing(const struct comparison *comparison, size_t source, const char *name,
                         const char *reason) {
    note_unmatched(comparison, source, name, reason);
    if (!comparison->worst->missing_count++)
        comparison->worst->first_missing =
            label_of("\"%s\" (%s: %s)", name, comparison->sources->items[source].name.text, reason);
}

static void note_slowdown(const struct comparison *comparison, size_t source, const char *name,
                          double slowdown) {
    if (slowdown <= comparison->worst->fraction)
        return;
    comparison->worst->fraction = slowdown;
    comparison->worst->figure = label_of("%s", name);
    comparison->worst->machine = comparison->sources->items[source].name;
}

/* `noise` is how far the figure may be from `base` by chance; NaN if that is not known. */
static const char *judge(struct comparison *comparison, size_t source, const char *name,
                         double base, double noise) {
    const json_t *figure = figure_in(comparison, source, name);
    double value = get_number(figure, "value");
    double slowdown = (get_flag(figure, "more_is_better") ? base / value : value / base) - 1;
    if (fmax(value / base, base / value) - 1 < comparison->least_effect)
        return "same";
    /* The end of a cache's plateau is not sharp, and moves with what else uses the cache. */
    bool is_size = has_text(figure, "unit", "bytes");
    if (fabs(value - base) <= noise || (is_size && fmax(value / base, base / value) < 1.9))
        return "within noise";
    note_slowdown(comparison, source, name, slowdown);
    if (is_size)
        return slowdown > 0 ? "smaller" : "larger";
    return isnan(noise) ? "noise unknown" : slowdown > 0 ? "slower" : "faster";
}

/* The runs of one file lie close together in time, so their mean is less sure than their number
 * suggests. Each side therefore counts as one draw from its spread. */
static double noise_between(const json_t *a, const json_t *b) {
    return t_critical_95(get_number(a, "runs") + get_number(b, "runs") - 2) *
           hypot(get_number(a, "spread"), get_number(b, "spread"));
}

/* Pairs can trade places and leave every mean as it was. A few pairs may have been disturbed, so a
 * twentieth of them must have moved, and each by a quarter. */
static void compare_pairs(struct comparison *comparison, const char *name, const json_t *a,
                          const json_t *b, bool is_slower) {
    AUTO(square_free) struct square before = matrix_figures(a);
    AUTO(square_free) struct square after = matrix_figures(b);
    double sums_ns[2] = {0, 0};
    size_t moved = 0;
    size_t known = 0;
    for (size_t i = 0; i < before.size * before.size; i++) {
        double ratio = after.values[i] / before.values[i];
        known += ratio > 0;
        if (!(ratio > 0 &&
              (is_slower ? ratio : 1 / ratio) > 1 + fmax(0.25, comparison->least_effect)))
            continue;
        moved++;
        sums_ns[0] += before.values[i];
        sums_ns[1] += after.values[i];
    }
    if (moved < 4 || 20 * moved < known)
        return;
    struct label words = label_of("%.*s%zu of %zu ordered pairs",
                                  (int)(strlen(name) - strlen("each pair")), name, moved, known);
    json_t *record = append_object(comparison->figures);
    put_text(record, "figure", words.text);
    put_text(record, "unit", "ns");
    put_number(record, "a", sums_ns[0] / (double)moved);
    put_number(record, "b", sums_ns[1] / (double)moved);
    put_number(record, "ratio", sums_ns[1] / sums_ns[0]);
    put_text(record, "verdict", is_slower ? "slower" : "faster");
    note_slowdown(comparison, 1, words.text, sums_ns[1] / sums_ns[0] - 1);
    comparison->compared++;
}

/* Returns whether the figure is one of those. */
static bool handle_left_out(struct comparison *comparison, const char *name, const json_t *any) {
    if (!get_text(any, "left_out")[0])
        return false;
    const json_t *a = figure_in(comparison, 0, name);
    const json_t *b = figure_in(comparison, 1, name);
    if (json_object_get(a, "latency_ns") &&
        json_equal(json_object_get(a, "cpus"), json_object_get(b, "cpus"))) {
        compare_pairs(comparison, name, a, b, true);
        compare_pairs(comparison, name, a, b, false);
        return true;
    }
    json_t *record = append_object(comparison->left_out);
    put_text(record, "figure", name);
    put_text(record, "reason", get_text(any, "left_out"));
    return true;
}

static void compare_two(struct comparison *comparison, const char *name) {
    const json_t *a = figure_in(comparison, 0, name);
    const json_t *b = figure_in(comparison, 1, name);
    struct label unlike = a && b ? unlike_conditions(b, a) : label_of("only this file has it");
    if (unlike.text[0]) {
        /* A newer file may well have more figures than a whole older one. */
        bool is_new = !a && !json_is_false(json_object_get(comparison->sources->items[0].document,
                                                           "complete"));
        (is_new ? note_unmatched : note_missing)(comparison, b != NULL, name, unlike.text);
        return;
    }
    json_t *record = append_object(comparison->figures);
    put_text(record, "figure", name);
    put_text(record, "unit", get_text(a, "unit"));
    put_number(record, "a", get_number(a, "value"));
    put_number(record, "b", get_number(b, "value"));
    put_number(record, "ratio", get_number(b, "value") / get_number(a, "value"));

    put_text(record, "verdict",
             judge(comparison, 1, name, get_number(a, "value"), noise_between(a, b)));
    comparison->compared++;
}

/* Boyer and Moore's vote: if most machines measured it one way, this is one of them. */
static const json_t *usual_figure(const struct comparison *comparison, const char *name) {
    const json_t *usual = NULL;
    size_t lead = 0;
    for (size_t i = 0; i < comparison->sources->count; i++) {
        const json_t *figure = figure_in(comparison, i, name);
        if (!figure)
            continue;
        if (!lead)
            usual = figure;
        lead = unlike_conditions(figure, usual).text[0] ? lead - 1 : lead + 1;
    }
    return usual;
}

static void compare_fleet(struct comparison *comparison, const char *name, size_t name_count) {
    size_t machines = comparison->sources->count;
    const json_t *usual = usual_figure(comparison, name);
    AUTO_FREE double *values = allocate(2 * machines, sizeof *values);
    AUTO_FREE size_t *peers = allocate(machines, sizeof *peers);
    double *spreads = values + machines;
    size_t count = 0;
    size_t spread_count = 0;
    for (size_t i = 0; i < machines; i++) {
        const json_t *figure = figure_in(comparison, i, name);
        struct label unlike = unlike_conditions(figure, usual);
        if (unlike.text[0])
            note_missing(comparison, i, name, unlike.text);
        if (!figure || unlike.text[0])
            continue;
        if (!isnan(get_number(figure, "spread")))
            spreads[spread_count++] = get_number(figure, "spread");
        values[count] = get_number(figure, "value");
        peers[count++] = i;
    }
    for (size_t i = 0; i < count && count < 3; i++)
        note_unmatched(comparison, peers[i], name, "fewer than three files have it");
    for (size_t i = 0; i < machines && 2 * count > machines; i++)
        if (!figure_in(comparison, i, name))
            note_missing(comparison, i, name, "most files have it, and this one does not");
    if (count < 3)
        return;
    comparison->compared++;

    /* The more figures are looked at, the further out chance alone puts one of them. */
    double reach = sqrt(2 * log((double)(machines * name_count) / 0.05));
    double median = median_of(values, count);
    double usual_spread =
        fmax(robust_deviation_of(values, count), median_of(spreads, spread_count));
    for (size_t i = 0; i < count; i++) {
        const json_t *figure = figure_in(comparison, peers[i], name);
        const char *verdict = judge(comparison, peers[i], name, median,
                                    fmax(reach * usual_spread, 2 * get_number(figure, "spread")));
        if (text_equal(verdict, "same") || strstr(verdict, "noise"))
            continue;
        json_t *record = append_object(comparison->outliers);
        put_text(record, "machine", comparison->sources->items[peers[i]].name.text);
        put_text(record, "figure", name);
        put_text(record, "unit", get_text(figure, "unit"));
        put_number(record, "value", values[i]);
        put_number(record, "median", median);
        put_number(record, "ratio", values[i] / median);
        put_text(record, "verdict", verdict);
    }
}

static struct label property_of(const json_t *document, const char *key) {
    const json_t *machine = json_object_get(document, "machine");
    double number = get_number(json_object_get(machine, "topology"), key);
    if (!isnan(number))
        return text_equal(key, "memory_bytes") ? label_of("%.0f GiB", number / 0x1p30)
               : strstr(key, "_bytes")         ? label_of_bytes(number)
                                               : label_of("%.0f", number);
    const char *text =
        get_text(text_equal(key, "version") ? json_object_get(document, "tool") : machine, key);
    return label_of("%s", text[0] ? text : "unknown");
}

/* For each property in which the machines differ: each value, and who has it. */
static void record_differences(const struct sources *sources, json_t *differences) {
    static const char *const keys[] = {
        "cpu_model", "microcode", "firmware", "kernel",    "governor",     "hypervisor",
        "cpus",      "cores",     "packages", "nodes",     "memory_bytes", "version",
        "l1_bytes",  "l2_bytes",  "l3_bytes", "l3_caches", "line_bytes"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        AUTO_JSON json_t *holders = json_object();
        for (const struct source *source = sources->items; source < sources->items + sources->count;
             source++) {
            struct label value = property_of(source->document, keys[i]);
            json_t *names = json_object_get(holders, make_printable(value.text));
            json_array_append_new(names ? names : put_array(holders, value.text),
                                  text_value(source->name.text));
        }
        if (json_object_size(holders) < 2)
            continue;
        json_t *record = append_object(differences);
        put_text(record, "property", keys[i]);
        json_object_set(record, "values", holders);
    }
}

bool compare_sources(const struct sources *sources, double least_effect, json_t *document,
                     struct slowdown *worst, struct error *error) {
    *worst = (struct slowdown){0};
    AUTO_JSON json_t *scratch = document_new();
    json_t *result = document_add_result(scratch, "comparison");
    json_t *machines = put_array(result, "machines");
    AUTO_JSON json_t *names = json_object();
    for (const struct source *source = sources->items; source < sources->items + sources->count;
         source++) {
        json_t *machine = append_object(machines);
        put_text(machine, "name", source->name.text);
        put_flag(machine, "imported", get_flag(source->document, "imported"));
        put_flag(machine, "complete",
                 !json_is_false(json_object_get(source->document, "complete")));
        put_number(machine, "core_ghz", get_number(source->document, "core_ghz"));
        json_t *codes = put_array(machine, "warning_codes");
        const char *code = NULL;
        json_t *flag = NULL;
        json_object_foreach (json_object_get(source->document, "warned"), code, flag)
            json_array_append_new(codes, text_value(code));
        json_object_update_missing(names, json_object_get(source->document, "figures"));
    }
    put_number(result, "least_effect", least_effect);
    record_differences(sources, put_array(result, "differences"));
    struct comparison comparison = {sources,
                                    least_effect,
                                    worst,
                                    put_array(result, "figures"),
                                    put_array(result, "outliers"),
                                    put_array(result, "unmatched"),
                                    put_array(result, "left_out"),
                                    0};
    const char *name = NULL;
    json_t *any = NULL;
    json_object_foreach (names, name, any) {
        if (handle_left_out(&comparison, name, any))
            continue;
        if (sources->count == 2)
            compare_two(&comparison, name);
        else
            compare_fleet(&comparison, name, json_object_size(names));
    }
    put_count(result, "compared", comparison.compared);

    const json_t *first = json_array_get(comparison.unmatched, 0);
    if (!comparison.compared)
        return FAIL(
            error, STATUS_BAD_INPUT, "the files have no like figure to compare. In %s, \"%s\": %s.",
            get_text(first, "machine"), get_text(first, "figure"), get_text(first, "reason"));
    json_array_append(json_object_get(document, "results"), result);
    return true;
}

#include "base/memory.h"
#include "views/view.h"

#include <math.h>

static void add_row(struct table *table, const char *name, const char *value) {
    if (!value[0])
        return;
    table_add_cell(table, "%s", name);
    table_add_cell(table, "%s", value);
}

struct label topology_in_words(const json_t *topology) {
    static const char *const parts[][2] = {
        {"packages", "socket"}, {"nodes", "NUMA node"}, {"cores", "core"}, {"cpus", "CPU"}};
    struct label words = {""};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        double count = get_number(topology, parts[i][0]);
        if (count > 0)
            label_add(&words, ", ", "%.0f %s%s", count, parts[i][1], count == 1 ? "" : "s");
    }
    return words;
}

static struct label caches_in_words(const json_t *topology) {
    struct label words = {""};
    for (int level = 1; level <= 3; level++) {
        double bytes = get_number(topology, label_of("l%d_bytes", level).text);
        if (bytes > 0)
            label_add(&words, ", ", "L%d %s", level, label_of_bytes(bytes).text);
    }
    return words;
}

/* What a reviewer asks of the figures: how many, of what size, and at what clock. */
static void say_sampling(const struct view *view) {
    static const char *const keys[] = {"runs", "samples", "batch", "width_bytes", "core_ghz"};
    enum { RUNS, SAMPLES, BATCH, WIDTH, CLOCK };
    double ends[COUNT_OF(keys)][2];
    struct label ranges[COUNT_OF(keys)];
    AUTO_JSON json_t *records = json_array();
    FOR_EACH_ITEM (result, json_object_get(view->source->document, "results")) {
        json_array_extend(records, json_object_get(result, "cells"));
        if (has_text(result, "kind", "event"))
            json_array_append(records, result);
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        ends[i][0] = ends[i][1] = NAN;
        FOR_EACH_ITEM (record, records) {
            double value = get_number(record, "samples") > 0 ? get_number(record, keys[i]) : NAN;
            ends[i][0] = fmin(ends[i][0], value);
            ends[i][1] = fmax(ends[i][1], value);
        }
        struct label (*label)(double) = i == CLOCK ? label_of_number : count_label;
        ranges[i] = label(ends[i][0]);
        if (!text_equal(ranges[i].text, label(ends[i][1]).text))
            label_add(&ranges[i], " to ", "%s", label(ends[i][1]).text);
    }
    if (isnan(ends[SAMPLES][0]))
        return;
    page_say(view->page, TEXT_NOTE,
             "The latency of an operation rests on %s run%s and %s samples in all, each the mean "
             "of %s operations on separate lines. "
             "Operands had %s bytes, and each store was drained inside the timed window. The cores "
             "ran at %s GHz.",
             ranges[RUNS].text, ends[RUNS][1] == 1 ? "" : "s", ranges[SAMPLES].text,
             ranges[BATCH].text, isnan(ends[WIDTH][0]) ? "1 (TAS) or 4" : ranges[WIDTH].text,
             ranges[CLOCK].text);
}

static struct label processor_in_words(const json_t *machine) {
    struct label words =
        label_of("%s", get_text(machine, "cpu_model")[0] ? get_text(machine, "cpu_model")
                                                         : "an unnamed processor");
    if (get_text(machine, "microarchitecture")[0])
        label_add(&words, ", ", "%s", get_text(machine, "microarchitecture"));
    return words;
}

static void say_method(const struct view *view, const json_t *tool) {
    const json_t *machine = view->machine;
    const json_t *timer = json_object_get(machine, "timer");
    if (isnan(get_number(timer, "step_ns")))
        return;
    struct label system = label_of("Linux %s", get_text(machine, "kernel"));
    if (get_text(machine, "governor")[0])
        system = label_of("%s with the %s governor", system.text, get_text(machine, "governor"));
    if (get_text(machine, "hypervisor")[0])
        label_add(&system, ", ",
                  "in a virtual machine, so that distances are those that the guest's OS claims");
    page_say(view->page, TEXT_NOTE,
             "Measured with ccbench %s on %s (%s) under %s. Threads were pinned, and memory was "
             "bound to a NUMA node. "
             "Operations were timed with ordered reads of %s (step %s ns). The same code on lines "
             "in L1 was subtracted, and the local cost of the operation added back. "
             "Samples and figures that were disturbed were retaken. A figure is the mean of its "
             "samples, or the median of such means where there were several runs.",
             get_text(tool, "version"), processor_in_words(machine).text,
             topology_in_words(json_object_get(machine, "topology")).text, system.text,
             get_text(timer, "name"), label_of_number(get_number(timer, "step_ns")).text);
    say_sampling(view);
    struct label agreement = agreement_in_words(document_find(view->source->document, "validate"));
    if (agreement.text[0])
        page_say(view->page, TEXT_NOTE, "%s", agreement.text);
}

void view_machine(const struct view *view) {
    static const char *const fields[][2] = {{"host", "host"},
                                            {"cpu_model", "processor"},
                                            {"microarchitecture", "design"},
                                            {"microcode", "microcode"},
                                            {"firmware", "firmware"},
                                            {"kernel", "kernel"},
                                            {"hypervisor", "hypervisor"},
                                            {"governor", "governor"}};
    const json_t *tool = json_object_get(view->source->document, "tool");
    const json_t *topology = json_object_get(view->machine, "topology");
    if (!topology && !get_text(view->machine, "kernel")[0])
        return;
    page_add(view->page, SHAPE_HEADING, NULL, "Machine and method");
    struct table *table = table_with_columns(page_add(view->page, SHAPE_TABLE, NULL, "The machine"),
                                             "property|value");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        add_row(table, fields[i][1], get_text(view->machine, fields[i][0]));
    add_row(table, "topology", topology_in_words(topology).text);
    add_row(table, "caches", caches_in_words(topology).text);
    add_row(table, "date", get_text(tool, "date"));
    add_row(table, "command", get_text(tool, "command_line"));
    say_method(view, tool);
}

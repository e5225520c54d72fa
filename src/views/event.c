#include "base/memory.h"
#include "views/view.h"

#include <math.h>
#include <stdlib.h>

static struct label cpus_in_words(const json_t *result) {
    const json_t *cpus = json_object_get(result, "cpus");
    struct label words = {""};
    for (size_t role = 0; role < min_size(json_array_size(cpus), 3); role++)
        label_add(&words, ", ", "%c on CPU %.0f", "xyz"[role],
                  number_of(json_array_get(cpus, role)));
    if (json_array_size(cpus) > 3)
        label_add(&words, " ", "and %zu more", json_array_size(cpus) - 3);
    return words;
}

static void say_where(const struct view *view) {
    const json_t *result = view->result;
    bool to_memory = has_text(result, "state", "invalid") || has_text(result, "operation", "chase");
    bool is_claim =
        get_text(view->machine, "hypervisor")[0] && !has_text(result, "distance", "same_cpu");
    const char *to_what = to_memory ? " to the home" : "";
    FOR_EACH_ITEM (holder, json_object_get(result, "holders"))
        if (!has_text(holder, "distance", get_text(result, "distance")))
            to_what = has_text(result, "operation", "load") ? " to the nearest holder"
                                                            : " to the farthest holder";
    page_say(view->page, TEXT_NOTE, "%s. Distance%s: %s%s. Home: node %.0f.",
             cpus_in_words(result).text, to_what, get_text(result, "distance_label"),
             is_claim ? ", as this guest's OS claims" : "", get_number(result, "home"));
}

static void say_state(const struct view *view) {
    const json_t *result = view->result;
    const char *state = get_text(result, "observed_state");
    if (!get_text(result, "state")[0])
        return;
    if (!state[0]) {
        page_say(view->page, TEXT_NOTE, "The line's state could not be checked.");
        return;
    }
    const json_t *copies = json_object_get(result, "observed_copies");
    struct label seen = label_of("State checked: %s", state);
    if (!has_text(result, "state", state) && !get_flag(result, "migrated"))
        label_add(&seen, ", ", "not %s", get_text(result, "state"));
    if (get_text(result, "observed_level")[0])
        label_add(&seen, ", ", "in %s", spoken_name(get_text(result, "observed_level")).text);
    if (json_array_size(copies))
        label_add(&seen, "; ", "a load hits on CPU%s %s", plural(json_array_size(copies)),
                  ids_label(copies).text);
    bool stayed = json_is_false(json_object_get(result, "line_moved"));
    page_say(view->page, TEXT_NOTE, "%s.%s", seen.text,
             stayed ? " The atomic left the requester no copy of the line." : "");
    if (get_flag(result, "migrated"))
        page_say(view->page, TEXT_NOTE,
                 "The line migrated: when CPU %.0f read it, the writer gave it up whole, so it was "
                 "not shared.",
                 get_number(result, "requester"));
}

static void say_details(const struct view *view) {
    const json_t *result = view->result;
    const char *unit = unit_names[view->unit];
    if (get_text(result, "poll")[0])
        page_say(view->page, TEXT_NOTE, "A waiter polls as --poll %s does.",
                 get_text(result, "poll"));
    if (get_number(result, "first_waiter_ns") > 0)
        page_say(view->page, TEXT_NOTE,
                 "The answer is for the last waiter. The first was through after %s %s.",
                 time_label(view, get_number(result, "first_waiter_ns")).text, unit);
    if (get_number(result, "clock_offset_ns") > 0)
        page_say(view->page, TEXT_NOTE,
                 "The CPUs' timers seemed up to %s ns apart, which was taken out. So the figure is "
                 "the mean of both directions.",
                 label_of_number(get_number(result, "clock_offset_ns")).text);
    if (json_object_get(result, "address_spread_ns"))
        page_say(view->page, TEXT_NOTE,
                 "By the line's address, of 16 tried: least %s, median %s, most %s %s.",
                 time_label(view, get_number_at(result, "address_spread_ns", 0)).text,
                 time_label(view, get_number_at(result, "address_spread_ns", 1)).text,
                 time_label(view, get_number_at(result, "address_spread_ns", 2)).text, unit);
}

static void say_fence(const struct view *view) {
    const json_t *result = view->result;
    if (!json_object_get(result, "auto_latency_ns"))
        return;
    const char *why = has_text(result, "operation", "store")
                          ? "A store is done only when every CPU can see it. With no fence, or a "
                            "store fence, the figure may be that of entering the store buffer; "
                            "with a full fence, it includes the fence."
                          : "The figure above includes the load's fence, if it has one; this one "
                            "is the load alone.";
    page_say(view->page, TEXT_NOTE, "With -e auto, the true latency, it is %s %s. %s",
             time_label(view, get_number(result, "auto_latency_ns")).text, unit_names[view->unit],
             why);
}

static void say_source(const struct view *view) {
    const json_t *verify = json_object_get(view->result, "verify");
    if (!verify)
        return;
    struct table *table =
        table_with_columns(page_add(view->page, SHAPE_TABLE, "verify",
                                    "Where the data came from, by hardware counters"),
                           "source|event|>per operation|expected");
    FOR_EACH_ITEM (source, json_object_get(verify, "sources")) {
        table_add_cell(table, "%s", get_text(source, "source"));
        table_add_cell(table, "%s", get_text(source, "event"));
        table_add_number(table, get_number(source, "per_operation"));
        table_add_cell(table, "%s", get_flag(source, "expected") ? "yes" : "");
    }
    page_say(view->page, TEXT_NOTE, "%s", get_text(verify, "verdict"));
}

static void add_histogram(const struct view *view) {
    FOR_EACH_ITEM (step, json_object_get(view->result, "steps")) {
        const json_t *histogram = json_object_get(step, "histogram");
        const json_t *counts = json_object_get(histogram, "counts");
        double scale = per_ns(view, NULL);
        double low = get_number(histogram, "low_ns") * scale;
        double width = get_number(histogram, "width_ns") * scale;
        if (!get_flag(step, "headline") || !json_array_size(counts) ||
            !(width > 1e-9 && width < 1e12 && fabs(low) < 1e12))
            continue;
        struct shape *shape =
            page_add(view->page, SHAPE_HISTOGRAM, "histogram",
                     "%s: samples of %.0f operation%s each; the last bar holds all slower ones",
                     get_text(view->result, "event"), get_number(step, "batch"),
                     get_number(step, "batch") == 1 ? "" : "s");
        shape->unit = unit_names[view->unit];
        shape->screen_only = true;
        shape->histogram = (struct histogram){.low = low, .width = width};
        FOR_EACH_ITEM (count, counts)
            *APPEND(shape->histogram.counts, shape->histogram.bin_count) =
                fmin(fmax(number_of(count), 0), 1e15);
    }
}

static void say_answer(const struct view *view) {
    const json_t *result = view->result;
    const char *unit = unit_names[view->unit];
    struct label answer = label_of(
        "%s: %s %s", get_text(result, "event"),
        marked_label(view, result, time_label(view, get_number(result, "latency_ns"))).text, unit);
    if (json_is_array(json_object_get(result, "interval_ns")))
        label_add(&answer, " ", "(95%% interval %s to %s)",
                  time_label(view, get_number_at(result, "interval_ns", 0)).text,
                  time_label(view, get_number_at(result, "interval_ns", 1)).text);
    if (view->unit != UNIT_CYCLES)
        label_add(&answer, ", ", "%s core cycles",
                  label_of_number(get_number(result, "latency_cycles")).text);
    label_add(&answer, " ", "at %.2f GHz", get_number(result, "core_ghz"));

    struct label samples =
        label_of("Median %s %s, 99th percentile %s %s, of %.0f samples",
                 time_label(view, get_number(result, "median_ns")).text, unit,
                 time_label(view, get_number(result, "p99_ns")).text, unit,
                 fmin(get_number(result, "percentile_samples"), get_number(result, "samples")));
    if (get_number(result, "batch") > 1)
        label_add(&samples, ", ", "each the mean of %.0f operations", get_number(result, "batch"));
    page_say(view->page, TEXT_NOTE, "%s; %.0f retaken.", samples.text,
             get_number(result, "retaken"));
    if (get_number(result, "runs") > 1)
        page_say(view->page, TEXT_NOTE,
                 "The answer is the median of %.0f runs on fresh memory; their standard deviation "
                 "is %s %s%s.",
                 get_number(result, "runs"),
                 time_label(view, get_number(result, "latency_spread_ns")).text, unit,
                 get_number(result, "outlying_runs") > 0
                     ? label_of(", without %.0f that were disturbed or lay far from the rest",
                                get_number(result, "outlying_runs"))
                           .text
                     : "");
    add_histogram(view);
    page_say(view->page, TEXT_FINDING, "%s.", answer.text);
    view_fact(view, latency_label(view, result).text, "event %s", get_text(result, "event"));
}

void view_event(const struct view *view) {
    const json_t *result = view->result;
    const char *name = get_text(result, "event");
    if (json_object_get(result, "classic"))
        page_add(view->page, SHAPE_CLASSIC, NULL, "%s", name)->result = result;
    if (get_text(result, "skipped")[0]) {
        page_say(view->page, TEXT_NOTE, "%s was skipped: %s", name, get_text(result, "skipped"));
        return;
    }
    static const char *const outcomes[][2] = {{"succeeds", ", and succeeds"},
                                              {"fails", ", and fails"},
                                              {"half", ", and succeeds half the time"}};
    const char *outcome = "";
    for (size_t i = 0; i < COUNT_OF(outcomes); i++)
        if (has_text(result, "outcome", outcomes[i][0]) && !text_equal(name, "CAS") &&
            !text_equal(name, "TAS"))
            outcome = outcomes[i][1];
    double width_bytes = get_number(result, "width_bytes");
    bool is_usual =
        isnan(width_bytes) || width_bytes == (has_text(result, "operation", "tas") ? 1 : 4);
    page_add(view->page, SHAPE_HEADING, NULL, "%s: %s%s%s", name,
             get_text(result, text_equal(name, "CUSTOM") ? "scenario" : "description"), outcome,
             is_usual ? "" : label_of(" (%.0f-byte operand)", width_bytes).text);
    say_where(view);
    if (isnan(get_number(result, "latency_ns")))
        return;
    say_state(view);
    if (get_text(result, "level_reached")[0])
        page_say(view->page, TEXT_NOTE, "A cycle of %s, in %s pages, reaches %s.",
                 label_of_bytes(get_number(result, "bytes")).text,
                 label_of_bytes(get_number(result, "page_bytes")).text,
                 get_text(result, "level_reached"));
    say_source(view);
    say_details(view);
    say_answer(view);
    say_fence(view);
}

void view_event_overview(const struct view *view) {
    page_add(view->page, SHAPE_HEADING, NULL, "All events")->is_overview = true;
    struct shape *shape = page_add(view->page, SHAPE_TABLE, "overview", "Latency of each event");
    shape->is_overview = true;
    struct table *table = table_with_columns(
        shape, label_of("event|CPUs|distance|>%s|state seen|notes", unit_names[view->unit]).text);
    FOR_EACH_ITEM (result, json_object_get(view->source->document, "results")) {
        if (!has_text(result, "kind", "event"))
            continue;
        struct label notes = label_of("%s", get_text(result, "skipped")[0] ? "skipped" : "");
        FOR_EACH_ITEM (warning, json_object_get(result, "warnings"))
            label_add(&notes, ", ", "%s", get_text(warning, "code"));
        table_add_cell(table, "%s", get_text(result, "event"));
        table_add_cell(table, "%s", ids_label(json_object_get(result, "cpus")).text);
        table_add_cell(table, "%s", get_text(result, "distance_label"));
        table_add_cell(table, "%s", latency_label(view, result).text);
        table_add_cell(table, "%s", get_text(result, "observed_state"));
        table_add_cell(table, "%s", notes.text);
    }
}

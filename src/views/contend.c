#include "base/memory.h"
#include "views/sweep.h"

#include <math.h>

static double millions(const json_t *point) {
    return get_number(point, "ops_per_s") / 1e6;
}

static void say_throughput(const struct view *view) {
    const json_t *fewest = NULL;
    const json_t *most = NULL;
    FOR_EACH_ITEM (point, json_object_get(view->result, "points")) {
        if (!has_text(point, "operation", "fai") || isnan(millions(point)))
            continue;
        if (!fewest)
            fewest = point;
        if (!(get_number(point, "think_ns") != get_number(fewest, "think_ns") &&
              json_object_get(point, "think_ns")))
            most = point;
    }
    if (most != fewest)
        page_say(view->page, TEXT_FINDING,
                 "One counter takes %s million increments a second from %.0f thread%s, and %s "
                 "million from %.0f.",
                 millions_label(view, fewest).text, get_number(fewest, "threads"),
                 get_number(fewest, "threads") == 1 ? "" : "s", millions_label(view, most).text,
                 get_number(most, "threads"));
}

static void add_false_sharing(const struct view *view) {
    const json_t *sweep = json_object_get(view->result, "false_sharing");
    const json_t *closest = json_array_get(sweep, 0);
    double safe_bytes = get_number(view->result, "safe_spacing_bytes");
    if (isnan(safe_bytes))
        return;
    struct shape *shape = page_add(view->page, SHAPE_CURVE, "spacing",
                                   "False sharing: CPUs %s each increment a counter of their own",
                                   ids_label(json_object_get(closest, "cpus")).text);
    shape->curve = (struct curve){
        .x = {.title = label_of("distance between the counters"), .scale = AXIS_BYTES},
        .y = {.title = label_of("million operations per second"), .scale = AXIS_LINEAR}};
    FOR_EACH_ITEM (point, sweep)
        curve_add_point(&shape->curve, "FAI",
                        millions_point(view, point, get_number(point, "spacing_bytes")));
    say_doubts(view, "false_sharing");
    if (safe_bytes <= get_number(closest, "spacing_bytes")) {
        page_say(view->page, TEXT_FINDING,
                 "Two hot variables in one line ran as fast as two far apart, so these CPUs seem "
                 "to share a core.");
        return;
    }
    page_say(view->page, TEXT_FINDING,
             "Keep two hot variables %.0f bytes apart: side by side they run %.1f times slower.",
             safe_bytes,
             millions(json_array_get(sweep, json_array_size(sweep) - 1)) / millions(closest));
    view_fact(view, label_of("%.0f", safe_bytes).text, "safe spacing");
}

void view_contend(const struct view *view) {
    /* The run notes no core clock, so these latencies stay in nanoseconds. */
    struct view timed = *view;
    if (isnan(per_ns(view, NULL)))
        timed.unit = UNIT_NS;
    page_add(view->page, SHAPE_HEADING, NULL, "Contention");
    say_sweep(view, "line");
    if (get_flag(view->source->document, "dry_run"))
        return;
    add_sweep(&timed, "operation", "threads on one line", "latency");
    page_say(view->page, TEXT_NOTE,
             "A CAS operation retries until it has added 1. A TAS operation takes a spin lock, "
             "adds 1 and releases it. "
             "Each count was checked against the line's final value.");
    const json_t *reading = NULL;
    FOR_EACH_ITEM (point, json_object_get(view->result, "points"))
        reading = get_number(point, "writes_per_s") > 0 ? point : reading;
    if (reading)
        page_say(view->page, TEXT_NOTE,
                 "The figures for load are those of the readers. Of %.0f threads, %.0f incremented "
                 "the word instead, %s million times a second in all.",
                 get_number(reading, "threads"), get_number(reading, "writers"),
                 label_of_number(get_number(reading, "writes_per_s") / 1e6).text);
    say_throughput(view);
    add_false_sharing(view);
}

#include "base/memory.h"
#include "views/view.h"

#include <math.h>

static double millions(const json_t *point) {
    return get_number(point, "ops_per_s") / 1e6;
}

static struct label millions_label(const struct view *view, const json_t *point) {
    return marked_label(view, point, label_of_number(millions(point)));
}

static void add_points(const struct view *view) {
    static const char *const order[] = {"fai", "cas", "tas", "swap", "store"};
    const json_t *points = json_object_get(view->result, "points");
    struct shape *shape =
        page_add(view->page, SHAPE_CURVE, "throughput", "Throughput of threads on one line");
    shape->curve = (struct curve){
        .x = {.title = label_of("threads"), .scale = AXIS_COUNT},
        .y = {.title = label_of("million operations per second"), .scale = AXIS_LOG}};
    shape->has_table = true;
    struct table *table =
        table_with_columns(page_add(view->page, SHAPE_TABLE, "points",
                                    "Threads on one line: throughput, percentiles of latency in "
                                    "%s, and the least and most shares",
                                    unit_names[view->unit]),
                           "op|>threads|>Mops/s|>50%|>90%|>99%|>success|>shares, %|>Jain|>by line");
    table->first_column_groups = true;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        bool named = false;
        FOR_EACH_ITEM (point, points) {
            if (!has_text(point, "operation", order[i]))
                continue;
            curve_add_point(&shape->curve, spoken_name(order[i]).text,
                            (struct point){get_number(point, "threads"), millions(point),
                                           is_doubtful(view, point)});
            double least = NAN;
            double most = NAN;
            FOR_EACH_ITEM (share, json_object_get(point, "shares")) {
                least = fmin(least, number_of(share));
                most = fmax(most, number_of(share));
            }
            table_add_cell(table, "%s", named ? "" : spoken_name(order[i]).text);
            named = true;
            table_add_cell(table, "%.0f", get_number(point, "threads"));
            table_add_cell(table, "%s", millions_label(view, point).text);
            static const char *const quantiles[] = {"median_ns", "p90_ns", "p99_ns"};
            for (size_t q = 0; q < COUNT_OF(quantiles); q++)
                table_add_cell(table, "%s", time_label(view, get_number(point, quantiles[q])).text);
            table_add_cell(table, "%s", percent_label(get_number(point, "success_rate")).text);
            table_add_cell(table, isnan(least) ? "-" : "%s-%s", label_of_number(100 * least).text,
                           label_of_number(100 * most).text);
            table_add_number(table, get_number(point, "fairness"));
            table_add_number(table, get_number(point, "line_fairness"));
            view_fact(view, millions_label(view, point).text, "contend %s %.0f", order[i],
                      get_number(point, "threads"));
        }
    }
}

static void say_throughput(const struct view *view) {
    const json_t *fewest = NULL;
    const json_t *most = NULL;
    FOR_EACH_ITEM (point, json_object_get(view->result, "points")) {
        if (!has_text(point, "operation", "fai") || isnan(millions(point)))
            continue;
        if (!fewest)
            fewest = point;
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
                        (struct point){get_number(point, "spacing_bytes"), millions(point),
                                       is_doubtful(view, point)});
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
    const json_t *result = view->result;
    /* The run notes no core clock, so these latencies stay in nanoseconds. */
    struct view timed = *view;
    if (isnan(per_ns(view, NULL)))
        timed.unit = UNIT_NS;
    page_add(view->page, SHAPE_HEADING, NULL, "Contention");
    AUTO_FREE char *cpus = ids_text(json_object_get(result, "cpus"));
    page_say(view->page, TEXT_NOTE,
             "Threads are added on CPUs %s (%s), with %.0f ns of think time. The line is homed on "
             "node %.0f.",
             cpus, get_text(result, "placement"), get_number(result, "think_ns"),
             get_number(result, "home"));
    if (get_flag(view->source->document, "dry_run"))
        return;
    add_points(&timed);
    say_doubts(view, "points");
    say_skipped(view, "points");
    page_say(view->page, TEXT_NOTE,
             "A CAS operation retries until it has added 1. A TAS operation takes a spin lock, "
             "adds 1 and releases it. Jain is the fairness index of the shares, which are over "
             "several lines; by line, it is the mean of each line's own. Each count was "
             "checked against the "
             "line's final value. The percentiles are of operations timed one by one, rounded to "
             "the timer's step. "
             "Each of those must win the line anew, where untimed ones may keep it for a burst, so "
             "they can be far slower than the throughput implies.");
    say_throughput(view);
    add_false_sharing(view);
}

#include "views/sweep.h"

#include "base/memory.h"

#include <math.h>

void say_sweep(const struct view *view, const char *what_is_homed) {
    const json_t *result = view->result;
    AUTO_FREE char *cpus = ids_text(json_object_get(result, "cpus"));
    double think_ns = get_number(result, "think_ns");
    page_say(view->page, TEXT_NOTE,
             "Threads are added on CPUs %s (%s)%s. The %s is homed on node %.0f.", cpus,
             get_text(result, "placement"),
             isnan(think_ns) ? "" : label_of(", with %.0f ns of think time", think_ns).text,
             what_is_homed, get_number(result, "home"));
}

struct point millions_point(const struct view *view, const json_t *point, double x) {
    return (struct point){x, get_number(point, "ops_per_s") / 1e6, is_doubtful(view, point),
                          uncertainty_of(point, "ops_spread_per_s", "ops_interval_per_s") / 1e6};
}

struct label millions_label(const struct view *view, const json_t *point) {
    struct point millions = millions_point(view, point, 0);
    return figure_label(view, point, millions.y, millions.error);
}

static struct label shares_label(const json_t *point) {
    double least = NAN;
    double most = NAN;
    FOR_EACH_ITEM (share, json_object_get(point, "shares")) {
        least = fmin(least, number_of(share));
        most = fmax(most, number_of(share));
    }
    return isnan(least) ? label_of("-")
                        : label_of("%.*f-%.*f", most < 0.1, 100 * least, most < 0.1, 100 * most);
}

static void add_row(const struct view *view, struct table *table, const json_t *point,
                    bool has_retries) {
    static const char *const quantiles[] = {"median_ns", "p90_ns", "p99_ns"};
    table_add_cell(table, "%.0f", get_number(point, "threads"));
    table_add_cell(table, "%s", millions_label(view, point).text);
    for (size_t q = 0; q < COUNT_OF(quantiles); q++)
        table_add_cell(table, "%s",
                       time_label(view, fmax(get_number(point, quantiles[q]),
                                             0 * get_number(point, quantiles[q])))
                           .text);
    table_add_cell(table, "%s", percent_label(get_number(point, "handover_share")).text);
    if (has_retries)
        table_add_cell(table, "%s", percent_label(get_number(point, "success_rate")).text);
    table_add_cell(table, "%s", shares_label(point).text);
    table_add_number(table, get_number(point, "fairness"));
    table_add_number(table, get_number(point, "line_fairness"));
}

static void add_think_time(const struct view *view, const char *key, const char *title,
                           const char *quantity, const json_t *points, const char *thinking) {
    bool is_of_locks = text_equal(key, "lock");
    struct shape *shape =
        page_add(view->page, SHAPE_CURVE, "throughput", "Throughput of %s%s", title, thinking);
    shape->curve = (struct curve){
        .x = {.title = label_of("threads"), .scale = AXIS_COUNT},
        .y = {.title = label_of("million operations per second"), .scale = AXIS_LOG}};
    shape->has_table = true;
    struct table *table = table_with_columns(
        page_add(view->page, SHAPE_TABLE, "points",
                 "Throughput of %s%s, percentiles of %s in %s, and the least and most shares",
                 title, thinking, quantity, unit_names[view->unit]),
        label_of("%s|>threads|>Mops/s|>50%%|>90%%|>99%%|>moved%s|>share %%|>Jain|>each",
                 is_of_locks ? "lock" : "op", is_of_locks ? "" : "|>success")
            .text);
    table->first_column_groups = true;
    AUTO_JSON json_t *by_name = records_by(points, key);
    const char *name = NULL;
    json_t *alike = NULL;
    json_object_foreach (by_name, name, alike)
        FOR_EACH_ITEM (point, alike) {
            struct label shown = is_of_locks ? label_of("%s", name) : spoken_name(name);
            curve_add_point(&shape->curve, shown.text,
                            millions_point(view, point, get_number(point, "threads")));
            table_add_cell(table, "%s", point_index ? "" : shown.text);
            add_row(view, table, point, !is_of_locks);
            view_fact(view, millions_label(view, point).text, "%s %s %.0f%s",
                      get_text(view->result, "kind"), name, get_number(point, "threads"),
                      thinking[0] ? label_of(" think %.0f", get_number(point, "think_ns")).text
                                  : "");
        }
}

void add_sweep(const struct view *view, const char *key, const char *title, const char *quantity) {
    AUTO_JSON json_t *by_think = records_by(json_object_get(view->result, "points"), "think_ns");
    const char *think = NULL;
    json_t *points = NULL;
    json_object_foreach (by_think, think, points)
        add_think_time(view, key, title, quantity, points,
                       json_object_size(by_think) > 1
                           ? label_of(" with %s ns of think time", think).text
                           : "");
    say_doubts(view, "points");
    say_skipped(view, "points");
    page_say(view->page, TEXT_NOTE,
             "Moved is the share of operations that came after another thread's, so that the line "
             "had changed hands. "
             "Jain is the fairness index of the threads' shares, from 1/n to 1, over several "
             "addresses; under each, it is the mean of each address's own. "
             "The percentiles are of operations timed one by one, rounded to the timer's step. "
             "Each of those must win the line anew, where untimed ones may keep it for a burst, so "
             "they can be far slower than the throughput implies.");
}

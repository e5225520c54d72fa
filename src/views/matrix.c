#include "results/matrix.h"

#include "base/memory.h"
#include "stats/summary.h"
#include "views/view.h"

#include <math.h>

/* "16 groups of 2", or "8 groups of 2 and 8 lone CPUs". */
static struct label sizes_in_words(const json_t *members) {
    AUTO(cpu_list_free) struct cpu_list sizes = {0};
    FOR_EACH_ITEM (group, members)
        cpu_list_add(&sizes, (int)json_array_size(group));
    cpu_list_sort(&sizes);
    struct label words = {""};
    for (size_t end = sizes.count, start = end; end; end = start) {
        while (start && sizes.ids[start - 1] == sizes.ids[end - 1])
            start--;
        label_add(&words, start ? ", " : " and ",
                  sizes.ids[start] > 1 ? "%zu group%s of %d" : "%zu lone CPU%s", end - start,
                  plural(end - start), sizes.ids[start]);
    }
    return words;
}

/* An imported matrix has no topology, so it is put in the order of its own groups. */
static uint32_t *display_order(const json_t *result, const struct cpu_list *cpus,
                               const int *place_of) {
    uint32_t *order = allocate(cpus->count, sizeof *order);
    for (size_t i = 0; i < cpus->count; i++)
        order[i] = (uint32_t)i;
    if (!get_flag(result, "imported"))
        return order;
    FOR_EACH_ITEM (level, json_object_get(result, "groups")) {
        AUTO(cpu_list_free) struct cpu_list keys = {0};
        AUTO_FREE int *group_of = allocate(cpus->count, sizeof *group_of);
        FOR_EACH_ITEM (group, json_object_get(level, "members"))
            FOR_EACH_ITEM (cpu, group)
                group_of[place_of[json_integer_value(cpu) & MAX_CPU_ID]] =
                    (int)(group_index % MAX_CPUS);
        for (size_t i = 0; i < cpus->count; i++)
            cpu_list_add(&keys, group_of[order[i]] * MAX_CPUS + (int)i);
        cpu_list_sort(&keys);
        AUTO_FREE uint32_t *before = order;
        order = allocate(cpus->count, sizeof *order);
        for (size_t i = 0; i < keys.count; i++)
            order[i] = before[keys.ids[i] % MAX_CPUS];
    }
    return order;
}

/* Borders are drawn for the nearest level whose groups are few enough to see, and unbroken. */
static void mark_borders(const json_t *result, const int *place_of, const uint32_t *order,
                         struct heat_map *map) {
    enum { MOST_GROUPS = 48 };
    size_t size = map->cpus.count;
    AUTO_FREE size_t *group_of = allocate(size, sizeof *group_of);
    FOR_EACH_ITEM (level, json_object_get(result, "groups")) {
        const json_t *members = json_object_get(level, "members");
        FOR_EACH_ITEM (group, members)
            FOR_EACH_ITEM (cpu, group)
                group_of[place_of[json_integer_value(cpu) & MAX_CPU_ID]] = group_index;
        size_t borders = 0;
        for (size_t i = 1; i < size; i++)
            borders += group_of[order[i]] != group_of[order[i - 1]];
        if (borders >= json_array_size(members) || borders >= MOST_GROUPS ||
            (size > 8 && 3 * borders > size))
            continue;
        for (size_t i = 1; i < size; i++)
            map->border_before[i] = group_of[order[i]] != group_of[order[i - 1]];
        return;
    }
}

/* A cycle is that of the core that asks. */
static double requester_per_ns(const struct view *view, size_t column) {
    double ghz =
        view->unit == UNIT_CYCLES ? get_number_at(view->result, "requester_ghz", column) : NAN;
    return isnan(ghz) ? per_ns(view, NULL) : ghz;
}

/* A figure over several requesters has no length in cycles unless their clocks agree. */
static struct view view_of_groups(const struct view *view) {
    double slowest_ghz = NAN;
    double fastest_ghz = NAN;
    FOR_EACH_ITEM (ghz, json_object_get(view->result, "requester_ghz")) {
        slowest_ghz = fmin(slowest_ghz, number_of(ghz));
        fastest_ghz = fmax(fastest_ghz, number_of(ghz));
    }
    struct view grouped = *view;
    if (view->unit == UNIT_CYCLES && fastest_ghz > 1.1 * slowest_ghz)
        grouped.unit = UNIT_NS;
    return grouped;
}

/* A figure of the whole matrix is doubtful if that of any distance is. */
static struct label overall_label(const struct view *view, double ns) {
    FOR_EACH_ITEM (distance, json_object_get(view->result, "distances"))
        if (is_doubtful(view, distance))
            return marked_label(view, distance, time_label(view, ns));
    return time_label(view, ns);
}

static void say_doubtful_pairs(const struct view *view) {
    enum { MOST_NAMED = 6 };
    const char *code = NULL;
    json_t *pairs = NULL;
    json_object_foreach (json_object_get(view->result, "doubtful_pairs"), code, pairs) {
        struct label named = {""};
        for (size_t i = 0; i < min_size(json_array_size(pairs), MOST_NAMED); i++)
            label_add(&named, "; ", "%s", ids_label(json_array_get(pairs, i)).text);
        if (json_array_size(pairs) > MOST_NAMED)
            label_add(&named, "; ", "and %zu more", json_array_size(pairs) - MOST_NAMED);
        page_say(view->page, TEXT_NOTE, "The warning %s applies to these pairs: %s.", code,
                 named.text);
    }
}

static void add_heat_map(const struct view *view, const char *quantity) {
    AUTO(square_free) struct square figures = matrix_figures(view->result);
    AUTO(cpu_list_free) struct cpu_list cpus = ids_of(json_object_get(view->result, "cpus"));
    size_t size = cpus.count;
    AUTO_FREE int *place_of = allocate(MAX_CPU_ID + 1, sizeof *place_of);
    for (size_t i = 0; i < size; i++)
        place_of[cpus.ids[i]] = (int)i;
    AUTO_FREE uint32_t *order = display_order(view->result, &cpus, place_of);
    AUTO_FREE double *known = allocate(size * size, sizeof *known);
    size_t known_count = 0;
    bool imported = get_flag(view->result, "imported");
    struct heat_map map = {.values = allocate(size * size, sizeof(float)),
                           .border_before = allocate(size, sizeof(bool)),
                           .row_role = imported ? "CPU" : "holder CPU",
                           .column_role = imported ? "CPU" : "requester CPU"};
    for (size_t row = 0; row < size; row++) {
        cpu_list_add(&map.cpus, cpus.ids[order[row]]);
        for (size_t column = 0; column < size; column++) {
            double value = *square_at(&figures, order[row], order[column]) *
                           requester_per_ns(view, order[column]);
            map.values[row * size + column] = fabs(value) < 1e12 ? (float)value : NAN;
            if (fabs(value) < 1e12)
                known[known_count++] = value;
        }
    }
    /* A few wild cells must not use up the colours, nor may noise look like structure. */
    map.low = quantile_in_place(known, known_count, 0.001);
    map.high = fmax(quantile_in_place(known, known_count, 0.998),
                    map.low + fmax(0.25 * fabs(map.low), 0.1));
    mark_borders(view->result, place_of, order, &map);
    if (!known_count)
        map.low = 0;
    if (!known_count)
        map.high = 1;
    struct shape *shape = page_add(view->page, SHAPE_HEAT_MAP, "map", "%s between CPUs, in %s",
                                   quantity, unit_names[view->unit]);
    FOR_EACH_ITEM (distance, json_object_get(view->result, "distances")) {
        if (!is_doubtful(view, distance))
            continue;
        AUTO_FREE char *caption = shape->text;
        shape->text = make_printable(text_of("%s; " DOUBT_MARK "%s is doubtful", caption,
                                             get_text(distance, "distance_label")));
    }
    shape->heat_map = map;
    shape->unit = unit_names[view->unit];
}

static void say_groups(const struct view *view) {
    const json_t *levels = json_object_get(view->result, "groups");
    const char *unit = unit_names[view->unit];
    struct label farthest = overall_label(view, get_number(view->result, "farthest_ns"));
    struct label found = {""};
    FOR_EACH_ITEM (level, levels) {
        struct label names = {""};
        FOR_EACH_ITEM (name, json_object_get(level, "os_calls_them"))
            label_add(&names, " and ", "%s", json_is_string(name) ? json_string_value(name) : "");
        struct label latency = overall_label(view, get_number(level, "latency_ns"));
        struct label sizes = sizes_in_words(json_object_get(level, "members"));
        label_add(&found, ", then ", "%s at %s %s%s", sizes.text, latency.text, unit,
                  names.text[0] ? label_of(" (the OS's %s)", names.text).text : "");
        view_fact(view, latency.text, "matrix level %zu", level_index + 1);
        if (!names.text[0] && json_object_get(level, "os_calls_them"))
            page_say(view->page, TEXT_FINDING,
                     "The OS reports nothing like the %s that latency shows.", sizes.text);
    }
    if (found.text[0])
        page_say(view->page, TEXT_FINDING, "Latency shows %s; beyond them it is %s %s.", found.text,
                 farthest.text, unit);
    else
        page_say(view->page, TEXT_FINDING, "Latency shows no groups: a typical pair takes %s %s.",
                 farthest.text, unit);
    view_fact(view, farthest.text, "matrix farthest");
    if (get_number(view->result, "step_ns") > 0)
        page_say(view->page, TEXT_FINDING,
                 "The values come in steps of %g ns, as from a coarse clock, so nothing smaller "
                 "can be told apart.",
                 get_number(view->result, "step_ns"));
    if (get_flag(view->result, "far_half"))
        page_say(view->page, TEXT_FINDING,
                 "One half is as slow inside as crossing, as when a tool keeps its line in the "
                 "other half's memory.");
    FOR_EACH_ITEM (claim, json_object_get(view->result, "claimed_but_unseen"))
        page_say(view->page, TEXT_FINDING,
                 "The OS claims %.0f groups by %s, but latency shows no such boundaries.",
                 get_number(claim, "count"), get_text(claim, "name"));
}

static void add_group_table(const struct view *view) {
    enum { MOST_LISTED = 32 };
    const json_t *levels = json_object_get(view->result, "groups");
    struct table *table = NULL;
    FOR_EACH_ITEM (level, levels) {
        const json_t *members = json_object_get(level, "members");
        if (json_array_size(members) > MOST_LISTED ||
            3 * json_array_size(members) >
                json_array_size(json_object_get(view->result, "cpus")) + 8)
            continue;
        if (!table)
            table = table_with_columns(
                page_add(view->page, SHAPE_TABLE, "groups", "The members of each group"),
                "level|CPUs");
        table->first_column_groups = true;
        FOR_EACH_ITEM (group, members) {
            AUTO_FREE char *cpus = ids_text(group);
            table_add_cell(table, "%s", group_index ? "" : sizes_in_words(members).text);
            table_add_cell(table, "%s", cpus);
        }
    }
}

static void say_slow(const struct view *view, const char *key, const char *what) {
    enum { MOST_NAMED = 6 };
    const json_t *slow = json_object_get(view->result, key);
    struct label named = {""};
    FOR_EACH_ITEM (one, slow) {
        struct label cpus = json_object_get(one, "cpus") ? ids_label(json_object_get(one, "cpus"))
                                                         : label_of("%.0f", get_number(one, "cpu"));
        if (one_index < MOST_NAMED)
            label_add(&named, "; ", "%s (%.1f times)", cpus.text, get_number(one, "ratio"));
    }
    if (json_array_size(slow) > MOST_NAMED)
        label_add(&named, "; ", "and %zu more", json_array_size(slow) - MOST_NAMED);
    if (named.text[0])
        page_say(view->page, TEXT_FINDING, "%s slower than their peers: %s.", what, named.text);
}

static void say_closest(const struct view *view, const char *key, const char *what) {
    const json_t *set = json_object_get(view->result, key);
    if (!json_is_object(set))
        return;
    AUTO_FREE char *cpus = ids_text(json_object_get(set, "cpus"));
    size_t count = json_array_size(json_object_get(set, "cpus"));
    page_say(view->page, TEXT_NOTE, "The %s, at %s%s %s: %s %s", label_of(what, count).text,
             count > 2 ? "a mean over its pairs of " : "",
             overall_label(view, get_number(set, "latency_ns")).text, unit_names[view->unit],
             get_flag(view->result, "cpus_are_rows") ? "counting from 0, the file's rows"
                                                     : "taskset -c",
             cpus);
}

static void add_distances(const struct view *view) {
    const json_t *distances = json_object_get(view->result, "distances");
    if (!json_array_size(distances))
        return;
    struct table *table = table_with_columns(
        page_add(view->page, SHAPE_TABLE, "distances", "The mean at each distance"),
        label_of("distance|>ordered pairs|>%s", unit_names[view->unit]).text);
    FOR_EACH_ITEM (distance, distances) {
        table_add_cell(table, "%s", get_text(distance, "distance_label"));
        table_add_cell(table, "%s", count_label(get_number(distance, "pair_count")).text);
        table_add_cell(table, "%s", latency_label(view, distance).text);
    }
}

void view_matrix(const struct view *view) {
    const json_t *result = view->result;
    size_t size = json_array_size(json_object_get(result, "cpus"));
    const char *quantity = get_flag(result, "imported") ? "Imported one-way ping-pong latency"
                                                        : get_text(result, "event");
    double cpu_count = get_number(json_object_get(view->machine, "topology"), "cpus");
    struct label heading =
        cpu_count > (double)size
            ? label_of("%s between %zu of the machine's %.0f CPUs", quantity, size, cpu_count)
            : label_of("%s between every pair of %zu CPUs", quantity, size);
    if (get_number(result, "number_in_file") > 0)
        label_add(&heading, " ", "(matrix %.0f of its file)", get_number(result, "number_in_file"));
    page_add(view->page, SHAPE_HEADING, NULL, "%s", heading.text);
    if (get_flag(result, "imported"))
        page_say(view->page, TEXT_NOTE,
                 "Another tool measured these ping-pong figures, with both sides fighting for the "
                 "line. They are not comparable with a single load or store.");
    if (get_number(result, "sampled_from") > 0)
        page_say(view->page, TEXT_FINDING,
                 "The full matrix does not fit the budget, so it samples every distance with %zu "
                 "of %.0f cores.",
                 size, get_number(result, "sampled_from"));
    if (get_flag(view->source->document, "dry_run")) {
        AUTO_FREE char *cpus = ids_text(json_object_get(result, "cpus"));
        page_say(view->page, TEXT_NOTE, "%.0f passes over CPUs %s.", get_number(result, "passes"),
                 cpus);
        FOR_EACH_ITEM (distance, json_object_get(result, "distances"))
            page_say(view->page, TEXT_NOTE, "%s: %.0f ordered pairs",
                     get_text(distance, "distance_label"), get_number(distance, "pair_count"));
        return;
    }
    add_heat_map(view, quantity);
    FOR_EACH_ITEM (distance, json_object_get(result, "distances"))
        if (saw_other_state(distance, get_text(result, "state")))
            page_say(view->page, TEXT_FINDING, "The line was %s, not %s (%s).",
                     get_text(distance, "observed_state"), get_text(result, "state"),
                     get_text(distance, "distance_label"));
    if (get_number(result, "empty_cells") > 0)
        page_say(view->page, TEXT_NOTE, "%.0f cells have no figure.",
                 get_number(result, "empty_cells"));
    if (isnan(get_number(result, "farthest_ns")))
        return;
    add_distances(view);
    say_doubts(view, "distances");
    say_doubtful_pairs(view);
    struct view grouped = view_of_groups(view);
    say_groups(&grouped);
    say_slow(view, "slow_cpus", "CPUs");
    say_slow(view, "slow_groups", "Groups");
    say_closest(&grouped, "closest_pair", "closest pair");
    say_closest(&grouped, "tightest_set", "tightest set of %zu");
    add_group_table(view);
}

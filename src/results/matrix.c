#include "results/matrix.h"

#include "base/memory.h"
#include "stats/summary.h"

#include <math.h>

/* Positions on one mesh differ by up to about 15%, which is not a fault. */
#define SLOW_CPU_RATIO 1.2
#define SLOW_GROUP_RATIO 1.3

struct analysis {
    const struct cpu_list *cpus;
    struct square symmetric;
    struct hierarchy hierarchy;
    double *typical_ns; /* by level, the whole included: the median of the pairs that first meet
                           there */
    double *scratch;    /* room for every pair */
};

/* The median over the pairs among `members` that first meet at `level`. */
static double median_at_level(const struct analysis *analysis, size_t level,
                              const struct cpu_list *members) {
    size_t count = 0;
    for (size_t i = 0; i < members->count; i++)
        for (size_t j = 0; j < i; j++) {
            size_t a = (size_t)members->ids[i];
            size_t b = (size_t)members->ids[j];
            float value = *square_at(&analysis->symmetric, a, b);
            if (!isnan(value) && shared_level(&analysis->hierarchy, a, b) == level)
                analysis->scratch[count++] = value;
        }
    return quantile_in_place(analysis->scratch, count, 0.5);
}

static json_t *cpus_at(const struct analysis *analysis, const struct cpu_list *places) {
    AUTO(cpu_list_free) struct cpu_list cpus = {0};
    for (size_t i = 0; i < places->count; i++)
        cpu_list_add(&cpus, analysis->cpus->ids[places->ids[i]]);
    cpu_list_sort(&cpus);
    return ids_value(&cpus);
}

static void record_level(const struct analysis *analysis, size_t level, json_t *record,
                         json_t *slow_groups) {
    size_t size = analysis->cpus->count;
    const uint32_t *group_of = analysis->hierarchy.levels[level].group_of;
    put_number(record, "latency_ns", analysis->typical_ns[level]);
    json_t *members = put_array(record, "members");
    AUTO_FREE double *inner_ns = allocate(size, sizeof *inner_ns);
    AUTO_FREE double *known_ns = allocate(size, sizeof *known_ns);
    size_t known = 0;
    for (size_t first = 0; first < size; first++) {
        if (group_of[first] != first)
            continue;
        AUTO(cpu_list_free) struct cpu_list places = {0};
        for (size_t i = first; i < size; i++)
            if (group_of[i] == first)
                cpu_list_add(&places, (int)i);
        double latency_ns = inner_ns[json_array_size(members)] =
            median_at_level(analysis, level, &places);
        if (!isnan(latency_ns))
            known_ns[known++] = latency_ns;
        json_array_append_new(members, cpus_at(analysis, &places));
    }
    /* Half of them may be slow, as when one socket is, so the peers are the faster half. */
    double peers_ns = quantile_in_place(
        known_ns, known, known > 1 ? (double)(size_t)((known - 1) / 2) / (double)(known - 1) : 0);
    FOR_EACH_ITEM (group, members) {
        if (!(inner_ns[group_index] > SLOW_GROUP_RATIO * peers_ns))
            continue;
        json_t *slow = append_object(slow_groups);
        json_object_set(slow, "cpus", group);
        put_count(slow, "level", level);
        put_number(slow, "ratio", inner_ns[group_index] / peers_ns);
    }
}

static void record_slow_cpus(const struct analysis *analysis, json_t *slow_cpus) {
    size_t size = analysis->cpus->count;
    AUTO_FREE double *ratios = allocate(size, sizeof *ratios);
    for (size_t a = 0; a < size; a++) {
        size_t count = 0;
        for (size_t b = 0; b < size; b++) {
            double ratio = *square_at(&analysis->symmetric, a, b) /
                           analysis->typical_ns[shared_level(&analysis->hierarchy, a, b)];
            if (!isnan(ratio))
                analysis->scratch[count++] = ratio;
        }
        ratios[a] = count ? quantile_in_place(analysis->scratch, count, 0.5) : 1;
    }
    double peers = median_of(ratios, size);
    double limit = fmax(SLOW_CPU_RATIO * peers, peers + 4 * robust_deviation_of(ratios, size));
    for (size_t a = 0; a < size; a++) {
        if (!(ratios[a] > limit))
            continue;
        json_t *slow = append_object(slow_cpus);
        put_id(slow, "cpu", analysis->cpus->ids[a]);
        put_number(slow, "ratio", ratios[a] / peers);
    }
}

static void record_tightest(const struct analysis *analysis, size_t wanted, json_t *result,
                            const char *key) {
    AUTO_FREE uint32_t *members = allocate(wanted, sizeof *members);
    double mean_ns =
        wanted <= analysis->cpus->count ? tightest_set(&analysis->symmetric, wanted, members) : NAN;
    put_number(result, key, NAN);
    if (isnan(mean_ns))
        return;
    AUTO(cpu_list_free) struct cpu_list places = {0};
    for (size_t i = 0; i < wanted; i++)
        cpu_list_add(&places, (int)members[i]);
    json_t *record = put_object(result, key);
    json_object_set_new(record, "cpus", cpus_at(analysis, &places));
    put_number(record, "latency_ns", mean_ns);
}

/* A tool that keeps its line on one socket makes the other as slow inside as crossing. Then the
 * widest level has one half as a group, and the other in pieces, which this joins. */
static bool join_far_half(const struct analysis *analysis) {
    size_t size = analysis->cpus->count;
    size_t levels = analysis->hierarchy.level_count;
    uint32_t *group_of = levels ? analysis->hierarchy.levels[levels - 1].group_of : NULL;
    if (!group_of || size < 8)
        return false;
    AUTO_FREE size_t *members = allocate(size, sizeof *members);
    uint32_t near = 0;
    for (size_t i = 0; i < size; i++)
        near = ++members[group_of[i]] > members[near] ? group_of[i] : near;
    AUTO(cpu_list_free) struct cpu_list far = {0};
    for (size_t i = 0; i < size; i++)
        if (group_of[i] != near)
            cpu_list_add(&far, (int)i);
    if (2 * far.count != size ||
        !(median_at_level(analysis, levels, &far) > 0.85 * analysis->typical_ns[levels]))
        return false;
    for (size_t i = 0; i < far.count; i++)
        group_of[far.ids[i]] = (uint32_t)far.ids[0];
    return true;
}

void record_matrix_figures(json_t *result, const struct cpu_list *cpus,
                           const struct square *latency_ns, size_t tightest_count) {
    size_t size = cpus->count;
    put_ids(result, "cpus", cpus);
    json_t *rows = put_array(result, "latency_ns");
    for (size_t row = 0; row < size; row++) {
        json_t *cells = json_array();
        for (size_t column = 0; column < size; column++)
            json_array_append_new(cells, number_value(*square_at(latency_ns, row, column)));
        json_array_append_new(rows, cells);
    }

    AUTO(square_free) struct square symmetric = square_symmetric(latency_ns);
    AUTO(hierarchy_free) struct hierarchy hierarchy = hierarchy_of(&symmetric);
    AUTO_FREE double *typical_ns = allocate(hierarchy.level_count + 1, sizeof *typical_ns);
    AUTO_FREE double *scratch = allocate(size * (size + 1) / 2, sizeof *scratch);
    struct analysis analysis = {cpus, symmetric, hierarchy, typical_ns, scratch};
    AUTO(cpu_list_free) struct cpu_list everyone = {0};
    for (size_t i = 0; i < size; i++)
        cpu_list_add(&everyone, (int)i);
    for (size_t level = 0; level <= hierarchy.level_count; level++)
        typical_ns[level] = median_at_level(&analysis, level, &everyone);

    if (get_flag(result, "imported") && join_far_half(&analysis))
        put_flag(result, "far_half", true);
    double step_ns = square_step(&symmetric);
    if (!hierarchy.level_count && step_ns > 0)
        put_number(result, "step_ns", step_ns);

    json_t *groups = put_array(result, "groups");
    json_t *slow_groups = put_array(result, "slow_groups");
    for (size_t level = 0; level < hierarchy.level_count; level++)
        record_level(&analysis, level, append_object(groups), slow_groups);
    put_number(result, "farthest_ns", typical_ns[hierarchy.level_count]);
    json_t *slow_cpus = put_array(result, "slow_cpus");
    if (isnan(step_ns) || hierarchy.level_count)
        record_slow_cpus(&analysis, slow_cpus);
    record_tightest(&analysis, 2, result, "closest_pair");
    record_tightest(&analysis, tightest_count, result, "tightest_set");
}

struct square matrix_figures(const json_t *result) {
    struct square square = square_new(json_array_size(json_object_get(result, "cpus")));
    FOR_EACH_ITEM (row, json_object_get(result, "latency_ns"))
        FOR_EACH_ITEM (cell, row)
            *square_at(&square, row_index, cell_index) = (float)number_of(cell);
    return square;
}

/* Governors, quotas, rivals and moving vCPUs, on the simulated machine. */

#include "unit/suites.h"

#define TWO_CORES "numa:1(memory=64GB) l3:1(size=8MiB) l2:2(size=1MiB) l1:1(size=48KiB) core:1 pu:1"

static const struct {
    const char *code, *command_line;
    struct machine_model model;
} raisings[] = {
    {"busy_cpu", "-t 7", {.interrupts_per_ms = 1500}},
    {"clock_moved", "-t 7", {.drift_per_ms = 0.05}},
    {"blocks_disagree", "-t 7", {.slowdown_at_ns = 0.5e6}},
    {"remote_as_local", "-t 7", {.is_one_core = true}},
    {"state_differs", "-t FAI", {.far_atomics = true}},
    {"placement_unverified", "memory --max 16K", {.hides_placement = true}},
    {"precision_not_reached", "table --pairs 1", {.shape = TWO_CORES, .line_spread = 0.9}},
    {"precision_not_reached", "-t 7 --precision 0.1% --time-limit 5ms", {.line_spread = 0.19}},
    {"time_limit", "-t 7 --time-limit 1ms", {.step_ns = 0}},
    {"coarse_timer", "-t 7 --batch 1", {.step_ns = 42}},
    {"small_pages", "memory --max 16K", {.has_no_huge_pages = true}},
    {"small_pages", "-t 27 -m 2M -r 64", {.has_no_huge_pages = true}},
    {"unfinished", "survey --budget 1", {.shape = SERVER}},
    {"homed_elsewhere", "matrix", {.shape = "tests/fixtures/first-socket-has-no-memory.xml"}},
    {"fence_ignored", "-t 27 -m 2M -r 64 -e 2", {.step_ns = 0}},
    {"cpu_quota", "-t 7 -r 64", {.scheduler = {SCHEDUTIL, .quota_cpus = 1}}},
    {"cpus_moved", "table --pairs 1", {.shape = TWO_CORES, .slowdown_at_ns = 1.1e6}},
    {"negative_latency", "-t 7 -x 0 -y 0", {.baseline_excess_ns = 4}},
    {"out_of_line", "memory --max 4M", {.slow_set_bytes = 256 * KIB}},
    {"disputed", "survey", {.shape = TWO_CORES, .baseline_excess_ns = 4}},
    {"memory_side_cache",
     "-t LOAD_FROM_INVALID -r 64",
     {.shape = "tests/fixtures/memory-side-cache.xml"}},
};

static bool warns(const json_t *document, const char *code) {
    FOR_EACH_ITEM (result, json_object_get(document, "results"))
        if (has_warning(result, code))
            return true;
    return false;
}

START_TEST(a_warning_is_raised_by_its_cause) {
    struct machine_model model = raisings[_i].model;
    model.shape = model.shape ? model.shape : EIGHT_CORES;
    AUTO_JSON json_t *document = must_simulate(&model, raisings[_i].command_line);
    ck_assert_msg(warns(document, raisings[_i].code), "no %s", raisings[_i].code);
}
END_TEST

START_TEST(every_warning_has_a_case_and_a_quiet_machine_raises_none) {
    AUTO_JSON json_t *quiet = must_simulate(
        &(struct machine_model){
            .shape = EIGHT_CORES, .protocol = MOESI, .step_ns = 10, .interrupts_per_ms = 1},
        "survey");
    for (const struct doubt_info *doubt = doubt_infos; doubt < doubt_infos + DOUBT_COUNT; doubt++) {
        bool has_case = false;
        for (size_t i = 0; i < COUNT_OF(raisings); i++)
            has_case |= text_equal(raisings[i].code, doubt->code);
        ck_assert_msg(has_case && !warns(quiet, doubt->code), "%s", doubt->code);
    }
}
END_TEST

static void assert_no_warning(const json_t *document) {
    FOR_EACH_ITEM (result, json_object_get(document, "results"))
        FOR_EACH_ITEM (warning, json_object_get(result, "warnings"))
            ck_abort_msg("%s warns %s", get_text(result, "kind"), get_text(warning, "code"));
}

static void assert_cells_are_right(const json_t *matrix, double share) {
    ck_assert(get_number(matrix, "empty_cells") == 0 && isnan(get_number(matrix, "sampled_from")));
    FOR_EACH_ITEM (row, json_object_get(matrix, "latency_ns"))
        FOR_EACH_ITEM (cell, row) {
            double truth_ns = row_index / 8 == cell_index / 8     ? 25
                              : row_index / 32 == cell_index / 32 ? 80
                                                                  : 190;
            if (row_index != cell_index && !(fabs(number_of(cell) / truth_ns - 1) < share))
                ck_abort_msg("%zu to %zu is %g", row_index, cell_index, number_of(cell));
        }
}

#define CORES_64                                                                                   \
    "pack:2 numa:1(memory=64GB) l3:4(size=8MiB) l2:8(size=1MiB) l1:1(size=48KiB) core:1 pu:2"

START_TEST(no_figure_of_a_survey_is_taken_on_a_cold_core) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){
            .shape = CORES_64, .protocol = MOESI, .scheduler.governor = (enum governor)_i},
        "survey --budget 15");
    const json_t *matrix = document_find(document, "matrix");
    assert_cells_are_right(matrix, 0.03);
    ck_assert_int_eq(get_number(matrix, "other_cores_awake") > 0, _i > PERFORMANCE);
    ck_assert(get_number(matrix, "other_cores_awake") <= 48 &&
              get_number(document, "simulated_s") < 15);
    FOR_EACH_ITEM (cell, json_object_get(document_find(document, "table"), "cells"))
        if (get_number(cell, "core_ghz") > 0)
            ASSERT_NEAR(get_number(cell, "core_ghz"), MODEL_GHZ, 0.02);
    const json_t *memory = document_find(document, "memory");
    ASSERT_NEAR(get_number(json_array_get(json_object_get(memory, "points"), 0), "latency_ns"),
                MODEL_L1_NS, 0.02);
    FOR_EACH_ITEM (route, json_object_get(memory, "nodes"))
        if (has_text(route, "distance", "other_package") && get_number(route, "read_gb_per_s") > 0)
            ASSERT_NEAR(get_number(route, "read_gb_per_s"), 32000.0 / 210, 0.02);
    FOR_EACH_ITEM (point, json_object_get(document_find(document, "contend"), "points"))
        if (has_text(point, "operation", "fai") && get_number(point, "threads") == 1)
            ASSERT_NEAR(get_number(point, "ops_per_s"), 1e9 / MODEL_WRITE_NS, 0.02);
}
END_TEST

/* Waking each core for its own cell would take ten minutes. */
START_TEST(a_matrix_wakes_cores_ahead_of_their_turn) {
    AUTO_JSON json_t *document =
        must_simulate(&(struct machine_model){.shape = CORES_64, .scheduler.governor = SCHEDUTIL},
                      "matrix --passes 1");
    assert_cells_are_right(first_result(document), 0.03);
    ck_assert_double_lt(get_number(document, "simulated_s"), 1.3);
}
END_TEST

START_TEST(no_more_cores_are_kept_awake_than_a_quota_allows) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = EIGHT_CORES, .scheduler = {SCHEDUTIL, .quota_cpus = 4}},
        "matrix --passes 1");
    assert_cells_are_right(first_result(document), 0.03);
    ck_assert(get_number(first_result(document), "other_cores_awake") == 2);
    assert_no_warning(document);
}
END_TEST

START_TEST(lost_time_is_kept_out_of_bandwidth_latency_and_throughput) {
    static const struct scheduler_model losses[] = {{.rival_from_ns = 0.1e9}, {.quota_cpus = 0.5}};
    struct machine_model model = {.shape = EIGHT_CORES, .scheduler = losses[_i]};
    AUTO_JSON json_t *document = must_simulate(&model, "memory --loaded --max 1M");
    const json_t *result = first_result(document);
    ASSERT_NEAR(get_number(json_array_get(json_object_get(result, "nodes"), 0), "read_gb_per_s"),
                80, 0.01);
    ASSERT_NEAR(get_number(json_array_get(json_object_get(result, "loaded"), 8), "latency_ns"), 135,
                0.01);
    assert_no_warning(document);
    AUTO_JSON json_t *contend =
        must_simulate(&model, "contend --operations fai --threads 2 --duration 8ms --runs 3");
    ASSERT_NEAR(get_number(json_array_get(json_object_get(first_result(contend), "points"), 0),
                           "ops_per_s"),
                2e9 / 35, 0.01);
}
END_TEST

START_TEST(a_figure_that_is_always_throttled_is_withheld) {
    struct machine_model model = {.shape = EIGHT_CORES, .scheduler.quota_cpus = 0.05};
    static const char *const cases[][3] = {
        {"memory --max 16K", "nodes", "read_gb_per_s"},
        {"contend --operations fai --threads 8", "points", "ops_per_s"}};
    AUTO_JSON json_t *document = must_simulate(&model, cases[_i][0]);
    const json_t *record = json_array_get(json_object_get(first_result(document), cases[_i][1]), 0);
    ck_assert(isnan(get_number(record, cases[_i][2])) &&
              has_warning(first_result(document), "cpu_quota"));
    ASSERT_HAS(get_text(record, "skipped"), "quota");
}
END_TEST

START_TEST(hundreds_of_threads_are_not_taken_for_a_busy_machine) {
    AUTO_JSON json_t *document =
        must_simulate(&(struct machine_model){.shape = LARGE_SERVER},
                      "contend --operations fai --threads 384 --duration 8ms");
    assert_no_warning(document);
    ck_assert_double_gt(
        get_number(json_array_get(json_object_get(first_result(document), "points"), 0),
                   "ops_per_s"),
        0);
}
END_TEST

START_TEST(points_that_met_a_neighbour_are_retaken) {
    static const double stretches_ns[][2] = {{78e6, 84e6}, {84e6, 100e6}, {88e6, 160e6}};
    struct machine_model model = {.shape = TWO_CORES,
                                  .neighbour_ns = {stretches_ns[_i][0], stretches_ns[_i][1]}};
    AUTO_JSON json_t *document = must_simulate(&model, "memory --max 64M");
    FOR_EACH_ITEM (point, json_object_get(first_result(document), "points")) {
        double bytes = get_number(point, "bytes");
        ASSERT_NEAR(get_number(point, "latency_ns"),
                    bytes <= 48 * KIB  ? MODEL_L1_NS
                    : bytes <= MIB     ? MODEL_L2_NS
                    : bytes <= 8 * MIB ? MODEL_L3_NS
                                       : 100,
                    0.02);
    }
    FOR_EACH_ITEM (level, json_object_get(first_result(document), "levels"))
        ck_assert(has_text(level, "name", "memory") ||
                  get_number(level, "bytes") == get_number(level, "reported_bytes"));
    assert_no_warning(document);
}
END_TEST

START_TEST(a_point_that_stays_out_of_line_is_the_only_one_marked) {
    AUTO_JSON json_t *document =
        must_simulate(&(struct machine_model){.shape = TWO_CORES, .slow_set_bytes = 256 * KIB},
                      "memory --max 4M");
    FOR_EACH_ITEM (point, json_object_get(first_result(document), "points"))
        ck_assert_int_eq(has_doubt_code(point, "out_of_line"),
                         get_number(point, "bytes") == 256 * KIB);
}
END_TEST

/* What a remote load took in the placement that the table's cells are from, if they agree. */
static double placement_of_table(const json_t *table) {
    double load_ns = NAN;
    FOR_EACH_ITEM (cell, json_object_get(table, "cells")) {
        if (!has_text(cell, "distance", "same_l3") || get_text(cell, "skipped")[0])
            continue;
        double ns = get_number(cell, "latency_ns") -
                    (has_text(cell, "operation", "load") ? 0 : MODEL_WRITE_NS);
        ns /= has_text(cell, "operation", "wait") ? 2 : 1;
        load_ns = isnan(load_ns) ? ns : load_ns;
        ASSERT_NEAR(ns, load_ns, 0.03);
    }
    return load_ns;
}

START_TEST(a_table_has_one_placement) {
    static const struct machine_model moves[] = {
        {.moves_at_ns = 12e6}, {.moves_at_ns = 20e6}, {.slowdown_at_ns = 15e6}};
    struct machine_model model = moves[_i];
    model.shape = TWO_CORES;
    model.protocol = MOESI;
    AUTO_JSON json_t *document = must_simulate(&model, "table --pairs 1");
    double load_ns = placement_of_table(first_result(document));
    if (model.moves_at_ns > 0)
        ASSERT_NEAR(load_ns, 125, 0.03);
    assert_no_warning(document);
}
END_TEST

START_TEST(a_survey_has_one_placement) {
    static const double moves_at_s[] = {0.3, 1.2, 2.4};
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){
            .shape = TWO_CORES, .protocol = MOESI, .moves_at_ns = 1e9 * moves_at_s[_i]},
        "survey");
    double load_ns = placement_of_table(document_find(document, "table"));
    ASSERT_NEAR(get_number(document_find(document, "matrix"), "farthest_ns"), load_ns, 0.03);
    const json_t *closest =
        json_array_get(json_object_get(document_find(document, "contend"), "false_sharing"), 0);
    ASSERT_NEAR(get_number(closest, "ops_per_s"), 2e9 / (load_ns + 2 * MODEL_WRITE_NS), 0.03);
    FOR_EACH_ITEM (check, json_object_get(document_find(document, "validate"), "checks"))
        ck_assert_str_eq(get_text(check, "verdict"), "pass");
    assert_no_warning(document);
}
END_TEST

START_TEST(remote_memory_is_timed_with_its_socket_awake) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = SERVER, .sockets_sleep = true}, "memory --max 16K");
    FOR_EACH_ITEM (route, json_object_get(first_result(document), "nodes"))
        ASSERT_NEAR(get_number(route, "latency_ns"),
                    has_text(route, "distance", "same_node") ? 100 : 210, 0.02);
    ck_assert(get_number(first_result(document), "other_cores_awake") == 1);
}
END_TEST

START_TEST(a_failed_mapping_costs_a_survey_only_what_needs_it) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = TWO_CORES, .most_mapped_bytes = 64 * MIB}, "survey");
    ck_assert(get_flag(document, "complete") &&
              get_number(document_find(document, "matrix"), "farthest_ns") > 0);
    ck_assert(get_number(document_find(document, "contend"), "safe_spacing_bytes") == 128);
    const json_t *route =
        json_array_get(json_object_get(document_find(document, "memory"), "nodes"), 0);
    ck_assert(get_number(route, "latency_ns") > 0 &&
              has_text(route, "skipped", "cannot map so much"));
    AUTO_JSON json_t *broken =
        must_simulate(&(struct machine_model){.shape = TWO_CORES, .loses_updates = true}, "survey");
    ck_assert(!get_flag(broken, "complete") &&
              get_number(document_find(broken, "matrix"), "passes") == 5);
}
END_TEST

void add_disturbance_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_warning_is_raised_by_its_cause, 0, COUNT_OF(raisings));
    tcase_add_test(tests, every_warning_has_a_case_and_a_quiet_machine_raises_none);
    tcase_add_loop_test(tests, no_figure_of_a_survey_is_taken_on_a_cold_core, PERFORMANCE,
                        GOVERNOR_COUNT);
    tcase_add_test(tests, a_matrix_wakes_cores_ahead_of_their_turn);
    tcase_add_test(tests, no_more_cores_are_kept_awake_than_a_quota_allows);
    tcase_add_loop_test(tests, lost_time_is_kept_out_of_bandwidth_latency_and_throughput, 0, 2);
    tcase_add_loop_test(tests, a_figure_that_is_always_throttled_is_withheld, 0, 2);
    tcase_add_test(tests, hundreds_of_threads_are_not_taken_for_a_busy_machine);
    tcase_add_loop_test(tests, points_that_met_a_neighbour_are_retaken, 0, 3);
    tcase_add_test(tests, a_point_that_stays_out_of_line_is_the_only_one_marked);
    tcase_add_loop_test(tests, a_table_has_one_placement, 0, 3);
    tcase_add_loop_test(tests, a_survey_has_one_placement, 0, 3);
    tcase_add_test(tests, remote_memory_is_timed_with_its_socket_awake);
    tcase_add_test(tests, a_failed_mapping_costs_a_survey_only_what_needs_it);
}

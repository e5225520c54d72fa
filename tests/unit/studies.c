/* The whole-machine commands, on a simulated two-socket server. */

#include "unit/suites.h"

static const struct machine_model server = {
    .shape = SERVER, .protocol = MOESI, .step_ns = 10, .interrupts_per_ms = 2};

static double model_ns(const json_t *record, bool from_memory) {
    enum reach reach = 0;
    while (!has_text(record, "distance", reach_key(reach)))
        reach++;
    return (from_memory ? model_memory_ns : model_transfer_ns)[reach];
}

START_TEST(the_table_recovers_every_cell) {
    AUTO_JSON json_t *document = must_simulate(&server, "table --home all");
    size_t measured = 0;
    FOR_EACH_ITEM (cell, json_object_get(first_result(document), "cells")) {
        bool writes = !has_text(cell, "operation", "load");
        bool waits = has_text(cell, "operation", "wait");
        bool needs_two_cores =
            writes && !waits &&
            (has_text(cell, "state", "shared") || has_text(cell, "state", "owned")) &&
            model_ns(cell, false) == MODEL_L1_NS;
        ck_assert_int_eq(get_text(cell, "skipped")[0] != '\0', needs_two_cores);
        if (needs_two_cores)
            continue;
        ASSERT_NEAR(get_number(cell, "latency_ns"),
                    model_ns(cell, has_text(cell, "state", "invalid")) * (waits ? 2 : 1) +
                        (writes ? MODEL_WRITE_NS : 0),
                    0.02);
        ck_assert_uint_eq(json_array_size(json_object_get(cell, "pairs")), 3);
        measured++;
    }
    ck_assert_uint_eq(measured, 6 * (4 * 5 + 2) - 5 * 2 * 2 + 4);
    const json_t *sharers = json_object_get(first_result(document), "sharers");
    ASSERT_NEAR(get_number(json_array_get(sharers, 0), "latency_ns"), 30, 0.02);
    ck_assert(get_number(json_array_get(sharers, json_array_size(sharers) - 1), "sharer_count") ==
              11);
    FOR_EACH_ITEM (
        cell, json_object_get(json_array_get(json_object_get(document, "results"), 1), "cells"))
        ck_assert(get_text(cell, "skipped")[0] || has_text(cell, "home_distance", "same_node"));
    FOR_EACH_ITEM (
        cell, json_object_get(json_array_get(json_object_get(document, "results"), 2), "cells"))
        ck_assert_int_eq(has_text(cell, "skipped", "there is no third node"),
                         has_text(cell, "distance", "other_package"));
}
END_TEST

START_TEST(a_coarse_timer_is_not_taken_for_a_change) {
    AUTO_JSON json_t *document =
        must_simulate(&(struct machine_model){.shape = SERVER, .protocol = MOESI, .step_ns = 42},
                      "table --pairs 1");
    ck_assert(!has_warning(first_result(document), "blocks_disagree") &&
              !has_warning(first_result(document), "cpus_moved"));
    FOR_EACH_ITEM (cell, json_object_get(first_result(document), "cells"))
        if (has_text(cell, "event", "FAI_ON_MODIFIED"))
            ASSERT_NEAR(get_number(cell, "latency_ns"), model_ns(cell, false) + MODEL_WRITE_NS,
                        0.02);
}
END_TEST

START_TEST(the_matrix_recovers_the_groups) {
    AUTO_JSON json_t *document =
        must_simulate(&server, "matrix --cpus all --passes 1 --tightest 6");
    const json_t *result = first_result(document);
    static const struct {
        size_t groups;
        const char *name;
        double ns;
    } levels[] = {{12, "core", MODEL_L1_NS}, {4, "L3", 25}, {2, "node", 80}};
    ck_assert_uint_eq(json_array_size(json_object_get(result, "groups")), 3);
    FOR_EACH_ITEM (level, json_object_get(result, "groups")) {
        ck_assert_uint_eq(json_array_size(json_object_get(level, "members")),
                          levels[level_index].groups);
        ck_assert_str_eq(
            json_string_value(json_array_get(json_object_get(level, "os_calls_them"), 0)),
            levels[level_index].name);
        ASSERT_NEAR(get_number(level, "latency_ns"), levels[level_index].ns, 0.02);
    }
    FOR_EACH_ITEM (distance, json_object_get(result, "distances"))
        ASSERT_NEAR(get_number(distance, "latency_ns"), model_ns(distance, false), 0.02);
    ck_assert(!json_array_size(json_object_get(result, "slow_cpus")) &&
              !json_array_size(json_object_get(result, "claimed_but_unseen")));
    const json_t *tightest = json_object_get(result, "tightest_set");
    ck_assert(get_number_at(tightest, "cpus", 5) - get_number_at(tightest, "cpus", 0) == 5 &&
              fmod(get_number_at(tightest, "cpus", 0), 6) == 0);
}
END_TEST

START_TEST(the_matrix_names_what_is_odd) {
    AUTO_JSON json_t *slow =
        must_simulate(&(struct machine_model){.shape = SERVER, .slow_cpu = 8}, "matrix");
    const json_t *named = json_object_get(first_result(slow), "slow_cpus");
    ck_assert(json_array_size(named) == 1 && get_number(json_array_get(named, 0), "cpu") == 8);
    AUTO_JSON json_t *flat =
        must_simulate(&(struct machine_model){.shape = SERVER, .is_one_core = true}, "matrix");
    ck_assert(json_array_size(json_object_get(first_result(flat), "claimed_but_unseen")) == 3 &&
              has_warning(first_result(flat), "remote_as_local"));
}
END_TEST

START_TEST(memory_finds_the_levels_and_the_nodes) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = EIGHT_CORES, .step_ns = 10}, "memory --loaded");
    const json_t *result = first_result(document);
    static const double ns[] = {MODEL_L1_NS, MODEL_L2_NS, MODEL_L3_NS, 100};
    ck_assert_uint_eq(json_array_size(json_object_get(result, "levels")), 4);
    FOR_EACH_ITEM (level, json_object_get(result, "levels")) {
        ASSERT_NEAR(get_number(level, "latency_ns"), ns[level_index], 0.02);
        ck_assert(level_index == 3
                      ? has_text(level, "name", "memory")
                      : get_number(level, "bytes") == get_number(level, "reported_bytes"));
    }
    ck_assert(get_number(result, "l1_ways") == MODEL_L1_WAYS);
    ASSERT_NEAR(get_number(json_array_get(json_object_get(result, "loaded"), 8), "latency_ns"), 135,
                0.01);
    AUTO_JSON json_t *nodes = must_simulate(&server, "memory --max 1M");
    ck_assert_uint_eq(json_array_size(json_object_get(first_result(nodes), "nodes")), 4);
    FOR_EACH_ITEM (route, json_object_get(first_result(nodes), "nodes")) {
        ASSERT_NEAR(get_number(route, "latency_ns"), model_ns(route, true), 0.02);
        ASSERT_NEAR(get_number(route, "read_gb_per_s"), 6000 / model_ns(route, true), 0.01);
    }
}
END_TEST

START_TEST(contend_gives_rates_and_the_safe_spacing) {
    AUTO_JSON json_t *document =
        must_simulate(&server, "contend --operations fai --threads 2 --placement spread");
    const json_t *point = json_array_get(json_object_get(first_result(document), "points"), 0);
    ASSERT_NEAR(get_number(point, "ops_per_s"), 2e9 / 200, 0.01);
    ck_assert(get_number(point, "fairness") == 1 && get_number_at(point, "shares", 1) == 0.5 &&
              get_number(first_result(document), "safe_spacing_bytes") == 128);
}
END_TEST

START_TEST(a_survey_keeps_its_budget) {
    static const struct {
        const char *shape;
        double budget_s;
        bool samples;
    } cases[] = {{SERVER, 20, false},
                 {"pack:2 numa:1(memory=512GB) l3:12(size=32MiB) l2:8(size=1MiB) l1:1(size=48KiB) "
                  "core:1 pu:2",
                  5, true}};
    AUTO_JSON json_t *document =
        must_simulate(&(struct machine_model){.shape = cases[_i].shape},
                      label_of("survey --budget %g", cases[_i].budget_s).text);
    ck_assert_double_le(get_number(document_find(document, "survey"), "elapsed_s"),
                        cases[_i].budget_s);
    const json_t *matrix = document_find(document, "matrix");
    ck_assert_int_eq(get_number(matrix, "sampled_from") == 192, cases[_i].samples);
    ck_assert(get_number(matrix, "empty_cells") == 0 &&
              json_array_size(json_object_get(matrix, "distances")) == 3);
    FOR_EACH_ITEM (distance, json_object_get(matrix, "distances"))
        ASSERT_NEAR(get_number(distance, "latency_ns"), model_ns(distance, false), 0.02);
    FOR_EACH_ITEM (cell, json_object_get(document_find(document, "table"), "cells"))
        ck_assert(cases[_i].samples || get_text(cell, "skipped")[0] ||
                  (get_number(cell, "runs") == 5 && get_number(cell, "latency_spread_ns") >= 0));
    ck_assert(document_find(document, "memory") && document_find(document, "contend"));
}
END_TEST

START_TEST(a_short_survey_does_the_best_first_and_owns_up_to_the_rest) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = "pack:12 numa:1(memory=64GB) l3:1(size=8MiB) "
                                         "l2:2(size=1MiB) l1:1(size=48KiB) core:1 pu:1"},
        "survey --budget 15");
    const json_t *memory = document_find(document, "memory");
    size_t skipped = 0;
    FOR_EACH_ITEM (route, json_object_get(memory, "nodes")) {
        bool is_skipped = get_text(route, "skipped")[0];
        ck_assert(is_skipped != (get_number(route, "read_gb_per_s") > 0));
        ck_assert(!is_skipped || !has_text(route, "distance", "same_node"));
        skipped += is_skipped;
    }
    ck_assert(skipped && has_warning(memory, "unfinished") &&
              json_array_size(json_object_get(memory, "levels")) == 4);
    AUTO_JSON json_t *shorter = must_simulate(&server, "survey --budget 3");
    const json_t *contend = document_find(shorter, "contend");
    ck_assert(has_warning(contend, "unfinished"));
    ck_assert(get_number(contend, "safe_spacing_bytes") == 128);
}
END_TEST

START_TEST(the_matrix_checks_the_state) {
    AUTO_JSON json_t *document =
        must_simulate(&(struct machine_model){.shape = SERVER, .protocol = MESI},
                      "matrix -t STORE_ON_OWNED --cpus 0,2,12");
    const json_t *distances = json_object_get(first_result(document), "distances");
    ck_assert_uint_eq(json_array_size(distances), 2);
    FOR_EACH_ITEM (distance, distances)
        ck_assert_str_eq(get_text(distance, "observed_state"), "shared");
}
END_TEST

void add_study_tests(TCase *tests) {
    tcase_add_test(tests, a_short_survey_does_the_best_first_and_owns_up_to_the_rest);
    tcase_add_test(tests, the_matrix_checks_the_state);
    tcase_add_test(tests, the_table_recovers_every_cell);
    tcase_add_test(tests, a_coarse_timer_is_not_taken_for_a_change);
    tcase_add_test(tests, the_matrix_recovers_the_groups);
    tcase_add_test(tests, the_matrix_names_what_is_odd);
    tcase_add_test(tests, memory_finds_the_levels_and_the_nodes);
    tcase_add_test(tests, contend_gives_rates_and_the_safe_spacing);
    tcase_add_loop_test(tests, a_survey_keeps_its_budget, 0, 2);
}

/* Machines unlike ours, and the checks that travel to them, on the simulated machine. */

#include "unit/suites.h"

#define FIXTURE(name) "tests/fixtures/" name ".xml"
#define LION_COVE                                                                                  \
    "numa:1(memory=64GB) l3:1(size=36MiB) l2:2(size=3MiB) l1:1(size=48KiB) core:1 pu:1"

static struct label levels_of(const json_t *memory) {
    struct label levels = {""};
    FOR_EACH_ITEM (level, json_object_get(memory, "levels"))
        label_add(&levels, ", ", "%s %.0f", get_text(level, "name"),
                  get_number(level, "latency_ns"));
    return levels;
}

START_TEST(the_levels_are_named_for_what_they_are) {
    static const struct {
        struct machine_model model;
        const char *levels;
    } cases[] = {
        {{.shape = LION_COVE, .middle_cache_bytes = 192 * KIB},
         "L1 1, L1.5 2, L2 5, L3 15, memory 100"},
        {{.shape = EIGHT_CORES, .learnt_orders = 1}, "L1 1, L2 5, L3 15, memory 100"},
        {{.shape = FIXTURE("memory-side-cache")}, "L1 1, L2 5, L3 15, memory-side cache 100"},
        {{.shape = FIXTURE("first-socket-has-no-memory")}, "L1 1, L2 5, L3 15, memory 100"},
        {{.shape = "numa:1(memory=8GB) l2:2(size=1MiB) l1:1(size=64KiB) core:1 pu:1"},
         "L1 1, L2 5, memory 100"},
    };
    AUTO_JSON json_t *document = must_simulate(&cases[_i].model, "memory");
    struct label levels = levels_of(first_result(document));
    ck_assert_str_eq(levels.text, cases[_i].levels);
}
END_TEST

START_TEST(memory_of_another_socket_is_called_so) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = FIXTURE("first-socket-has-no-memory")}, "memory -x 0");
    const json_t *level = json_array_get(json_object_get(first_result(document), "levels"), 3);
    ck_assert(has_text(level, "distance", "other_package") &&
              get_number(level, "latency_ns") > 200);
}
END_TEST

START_TEST(level_l2_leaves_a_middle_cache) {
    AUTO_JSON json_t *document =
        must_simulate(&(struct machine_model){.shape = LION_COVE, .middle_cache_bytes = 192 * KIB},
                      "-t 7 -x 0 -y 0 --level l2 -r 500");
    ASSERT_NEAR(get_number(first_result(document), "latency_ns"), MODEL_L2_NS, 0.02);
}
END_TEST

START_TEST(the_curve_is_that_of_the_biggest_core) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = FIXTURE("little-cores-first")}, "memory --max 8M");
    const json_t *result = first_result(document);
    ck_assert(get_number(result, "cpu") == 2 && has_text(result, "core_kind", "P"));
    ck_assert(get_number(json_array_get(json_object_get(result, "levels"), 1), "bytes") == 2 * MIB);
}
END_TEST

START_TEST(a_small_guest_gets_a_shorter_curve) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = FIXTURE("small-guest-big-l3")}, "survey --budget 20");
    struct label levels = levels_of(document_find(document, "memory"));
    ck_assert_str_eq(levels.text, "L1 1, L2 5, L3 15");
}
END_TEST

START_TEST(three_kinds_of_core_show_their_true_groups) {
    AUTO_JSON json_t *document =
        must_simulate(&(struct machine_model){.shape = FIXTURE("three-kinds")}, "matrix");
    const json_t *result = first_result(document);
    struct label groups = {""};
    FOR_EACH_ITEM (level, json_object_get(result, "groups")) {
        FOR_EACH_ITEM (group, json_object_get(level, "members"))
            label_add(&groups, " ", "%s", ids_label(group).text);
        FOR_EACH_ITEM (name, json_object_get(level, "os_calls_them"))
            label_add(&groups, " ", "(%s)", json_string_value(name));
    }
    ck_assert_str_eq(groups.text, "0 2 4-7 8,9 (L2) 0,2,4-7 8,9 (L3)");
    ck_assert(!json_array_size(json_object_get(result, "claimed_but_unseen")) &&
              !json_array_size(json_object_get(result, "slow_cpus")) &&
              !json_array_size(json_object_get(result, "slow_groups")));
    ASSERT_NEAR(get_number_at(result, "requester_ghz", 0), MODEL_GHZ, 0.01);
    ASSERT_NEAR(get_number_at(result, "requester_ghz", 7), 0.6 * MODEL_GHZ, 0.01);
}
END_TEST

static const json_t *check_named(const json_t *document, const char *name, const char *distance) {
    FOR_EACH_ITEM (check, json_object_get(document_find(document, "validate"), "checks"))
        if (has_text(check, "name", name) && has_text(check, "distance", distance))
            return check;
    ck_abort_msg("there is no %s at %s", name, distance);
}

START_TEST(a_flush_that_does_nothing_is_not_used) {
    struct machine_model model = {.shape = EIGHT_CORES, .flush_does_nothing = true, .step_ns = 42};
    struct error error;
    ck_assert_ptr_null(simulate(&model, "-t LOAD_FROM_INVALID", &error));
    ck_assert(error.status == STATUS_UNSUPPORTED &&
              strstr(error.message, "a flushed line still hits"));
    AUTO_JSON json_t *survey = must_simulate(&model, "survey");
    ck_assert_str_eq(get_text(check_named(survey, "timing-flush", ""), "verdict"),
                     "known deviation");
    FOR_EACH_ITEM (cell, json_object_get(document_find(survey, "table"), "cells"))
        ck_assert(!has_text(cell, "state", "invalid") || get_text(cell, "skipped")[0]);
    ASSERT_NEAR(
        get_number(json_array_get(json_object_get(document_find(survey, "memory"), "nodes"), 0),
                   "latency_ns"),
        100, 0.02);
    AUTO_JSON json_t *trusted = must_simulate(&model, "validate --trust-flush -e timing-flush");
    ck_assert_str_eq(get_text(check_named(trusted, "timing-flush", ""), "verdict"), "wrong");
}
END_TEST

START_TEST(the_timing_checks_cover_every_distance_and_level) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){
            .shape = SERVER, .step_ns = 42, .interrupts_per_ms = 2, .learnt_orders = 1},
        "validate");
    const json_t *checks = json_object_get(first_result(document), "checks");
    ck_assert_uint_eq(json_array_size(checks), 2 * (2 * 5 + 2) + 4 + 2 + 2);
    FOR_EACH_ITEM (check, checks)
        ck_assert_msg(has_text(check, "verdict", "pass"), "%s", get_text(check, "name"));
    ck_assert(get_number(check_named(document, "timing-l3", ""), "bytes") == 4 * MIB);
    const json_t *far = check_named(document, "timing-fai-exclusive", "other_package");
    ASSERT_NEAR(get_number(far, "expected"), 195, 0.001);
    ASSERT_NEAR(get_number(far, "mean"), 195, 0.01);
    ASSERT_NEAR(get_number(check_named(document, "timing-load-invalid", "other_package"), "mean"),
                210, 0.01);
    ASSERT_NEAR(get_number(check_named(document, "timing-core-clock", ""), "mean"), 4, 0.01);
}
END_TEST

/* 4 ns is within the tolerance of a far figure, and beyond that of a near one. */
START_TEST(a_wrong_correction_is_caught_and_its_figures_are_marked) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = SERVER, .protocol = MOESI, .baseline_excess_ns = 4},
        "survey --budget 20");
    const json_t *near = check_named(document, "timing-load-modified", "same_l3");
    ck_assert(
        has_text(near, "verdict", "wrong") &&
        has_text(check_named(document, "timing-load-modified", "other_l3"), "verdict", "pass"));
    ASSERT_NEAR(get_number(near, "error"), -0.16, 0.05);
    FOR_EACH_ITEM (cell, json_object_get(document_find(document, "table"), "cells"))
        if (get_number(cell, "latency_ns") > 10)
            ck_assert_int_eq(has_doubt_code(cell, "disputed"),
                             has_text(cell, "distance", "same_l3"));
    FOR_EACH_ITEM (distance, json_object_get(document_find(document, "matrix"), "distances"))
        ck_assert_int_eq(has_doubt_code(distance, "disputed"),
                         has_text(distance, "distance", "same_l3"));
    ck_assert(!has_warning(document_find(document, "memory"), "disputed"));
}
END_TEST

START_TEST(a_prefetched_chase_and_a_false_clock_are_caught) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = EIGHT_CORES, .learnt_orders = 4, .false_clock_ratio = 2},
        "survey");
    ck_assert(has_text(check_named(document, "timing-prefetch-l2", ""), "verdict", "wrong") &&
              has_text(check_named(document, "timing-core-clock", ""), "verdict", "wrong"));
    ck_assert(get_flag(json_object_get(document, "machine"), "cycles_disputed"));
    const json_t *memory = document_find(document, "memory");
    FOR_EACH_ITEM (point, json_object_get(memory, "points"))
        ck_assert_int_eq(has_doubt_code(point, "disputed"),
                         get_number(point, "bytes") > 48 * KIB &&
                             get_number(point, "bytes") <= 32 * MIB);
    FOR_EACH_ITEM (level, json_object_get(memory, "levels"))
        ck_assert_int_eq(has_doubt_code(level, "disputed"),
                         has_text(level, "name", "L2") || has_text(level, "name", "L3"));
}
END_TEST

START_TEST(a_machine_that_moves_fails_no_check) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = EIGHT_CORES, .slowdown_at_ns = 1e6 * (1 + 2 * _i)},
        "validate -e timing-load,timing-fai");
    FOR_EACH_ITEM (check, json_object_get(first_result(document), "checks"))
        ck_assert_msg(!has_text(check, "verdict", "wrong"), "%s", get_text(check, "name"));
}
END_TEST

void add_other_machine_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_levels_are_named_for_what_they_are, 0, 5);
    tcase_add_test(tests, memory_of_another_socket_is_called_so);
    tcase_add_test(tests, level_l2_leaves_a_middle_cache);
    tcase_add_test(tests, the_curve_is_that_of_the_biggest_core);
    tcase_add_test(tests, a_small_guest_gets_a_shorter_curve);
    tcase_add_test(tests, three_kinds_of_core_show_their_true_groups);
    tcase_add_test(tests, a_flush_that_does_nothing_is_not_used);
    tcase_add_test(tests, the_timing_checks_cover_every_distance_and_level);
    tcase_add_test(tests, a_wrong_correction_is_caught_and_its_figures_are_marked);
    tcase_add_test(tests, a_prefetched_chase_and_a_false_clock_are_caught);
    tcase_add_loop_test(tests, a_machine_that_moves_fails_no_check, 0, 4);
}

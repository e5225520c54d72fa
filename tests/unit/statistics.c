/* The statistics beside a figure describe that figure. */

#include "studies/record.h"
#include "studies/steps.h"
#include "unit/suites.h"

/* Sets of lines differ by up to 10%, so blocks vary more than the samples within them would
 * suggest.
 */
START_TEST(the_interval_covers_the_truth_19_times_in_20) {
    enum { SEEDS = 300 };
    static const char *const options[] = {"-r 512", "-r 64"};
    size_t covered = 0;
    for (size_t seed = 0; seed < SEEDS; seed++) {
        struct machine_model model = {
            .shape = EIGHT_CORES, .step_ns = 10, .line_spread = 0.1, .seed = seed};
        AUTO_JSON json_t *document = must_simulate(&model, label_of("-t 7 %s", options[_i]).text);
        covered += get_number_at(first_result(document), "interval_ns", 0) < 25 &&
                   get_number_at(first_result(document), "interval_ns", 1) > 25;
    }
    ck_assert_msg((double)covered >= 0.91 * SEEDS && (double)covered <= 0.985 * SEEDS, "%zu of %d",
                  covered, SEEDS);
}
END_TEST

START_TEST(a_cell_is_surer_than_each_of_its_pairs) {
    double widths_ns[2];
    for (size_t i = 0; i < 2; i++) {
        AUTO_JSON json_t *document = must_simulate(
            &(struct machine_model){.shape = EIGHT_CORES, .line_spread = 0.1},
            i ? "table --precision 50% --pairs 4" : "table --precision 50% --pairs 1");
        widths_ns[i] = 0;
        FOR_EACH_ITEM (cell, json_object_get(first_result(document), "cells"))
            if (has_text(cell, "distance", "same_l3"))
                widths_ns[i] +=
                    get_number_at(cell, "interval_ns", 1) - get_number_at(cell, "interval_ns", 0);
    }
    ASSERT_NEAR(widths_ns[1] / widths_ns[0], 0.5, 0.15);
}
END_TEST

static json_t *recorded(struct reading *readings, size_t count) {
    struct session session = {.engine = {.rig = &(struct rig){0}, .timer = {2, 1}}};
    AUTO(tally_free)
    struct tally tally =
        tally_of(&(struct figure){.readings = readings, .reading_count = count, .run_count = count},
                 &session, 0);
    json_t *record = json_pack("{s:[]}", "warnings");
    record_latency(record, record, &session, &tally);
    return record;
}

#define READING(ns, interval, ghz, ...)                                                            \
    { .values = {ns}, .half_interval = (interval), .core_ghz = (ghz), .samples = 10, __VA_ARGS__ }

START_TEST(an_outvoted_run_is_in_no_statistic) {
    AUTO_JSON json_t *record =
        recorded((struct reading[]){READING(34, 1, 3, ), READING(36, 1, 3, ),
                                    READING(130, 200, 1, .doubts = 1U << DOUBT_COARSE_TIMER),
                                    READING(35, 5, 3, )},
                 4);
    ck_assert(get_number(record, "latency_ns") == 35 &&
              get_number(record, "latency_spread_ns") == 1);
    ck_assert(get_number_at(record, "interval_ns", 0) == 32 &&
              get_number_at(record, "interval_ns", 1) == 38);
    ck_assert(get_number(record, "latency_cycles") == 105 &&
              get_number(record, "latency_ticks") == 70);
    ck_assert(get_number(record, "runs") == 4 && get_number(record, "outlying_runs") == 1 &&
              get_number(record, "samples") == 30);
    ck_assert(!has_warning(record, "coarse_timer"));
    AUTO_JSON json_t *split =
        recorded((struct reading[]){READING(34, 1, 3, ), READING(36, 1, 3, ), READING(130, 1, 3, ),
                                    READING(131, 1, 3, )},
                 4);
    ck_assert_double_gt(get_number(split, "latency_spread_ns"), 50);
}
END_TEST

START_TEST(a_clean_take_outweighs_any_disturbed_ones) {
    doubt_set busy = doubt_if(true, DOUBT_BUSY_CPU);
    struct reading readings[] = {READING(40, 1, 3, .doubts = busy),
                                 READING(41, 1, 3, .doubts = busy), READING(35, 1, 3, )};
    AUTO_JSON json_t *record = recorded(readings, 3);
    ck_assert(get_number(record, "latency_ns") == 35 && !has_warning(record, "busy_cpu"));
    AUTO_JSON json_t *disturbed = recorded(readings, 2);
    ck_assert(get_number(disturbed, "latency_ns") == 40.5 && has_warning(disturbed, "busy_cpu") &&
              has_doubt_code(disturbed, "busy_cpu"));
}
END_TEST

START_TEST(a_retake_is_not_another_run) {
    doubt_set busy = doubt_if(true, DOUBT_BUSY_CPU);
    struct reading readings[] = {READING(40, 1, 3, .doubts = busy),
                                 READING(41, 1, 3, .doubts = busy),
                                 READING(44, 1, 3, .doubts = busy)};
    AUTO(tally_free)
    struct tally tally = tally_of(
        &(struct figure){.readings = readings, .reading_count = 3, .run_count = 1}, NULL, 0);
    ck_assert(tally.values.count == 1 && tally.value == 44 && tally.samples == readings[2].samples);
}
END_TEST

START_TEST(percentiles_are_those_of_the_samples) {
    double ticks[1001];
    for (size_t i = 0; i < COUNT_OF(ticks); i++)
        ticks[i] = (double)(i * 10 % 1001);
    struct step_samples step = {
        .is_headline = true, .batch = 1, .ticks = ticks, .count = COUNT_OF(ticks)};
    AUTO_JSON json_t *result = json_object();
    record_steps(result, &(struct trial){.cpus = {(int[]){0}, 1}},
                 &(struct measurement){.steps = &step, .step_count = 1}, &(struct timer){2, 1}, 0);
    ck_assert(get_number(result, "median_ns") == 250 && get_number(result, "p99_ns") == 495 &&
              get_number(result, "percentile_samples") == 1001);
    const json_t *recorded_step = json_array_get(json_object_get(result, "steps"), 0);
    ck_assert(get_number(recorded_step, "mean_ticks") == 500 &&
              get_number(recorded_step, "max_ticks") == 1000 &&
              get_number(recorded_step, "max_index") == 100);
    const json_t *histogram = json_object_get(recorded_step, "histogram");
    ck_assert(get_number(histogram, "low_ns") == 0.75 &&
              get_number_at(histogram, "counts", 5) == 2 * get_number(histogram, "width_ns"));
}
END_TEST

/* Each run is on one set of lines, so the runs differ by far more than the samples of one. */
START_TEST(percentiles_are_of_all_the_runs) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = EIGHT_CORES, .line_spread = 0.15}, "-t 7 -r 1 --runs 41");
    const json_t *result = first_result(document);
    ck_assert(get_number(result, "percentile_samples") == 41 &&
              get_number(result, "samples") == 41);
    ASSERT_NEAR(get_number(result, "median_ns"), get_number(result, "latency_ns"), 1e-5);
    ck_assert_double_gt(get_number(result, "p99_ns"), 1.08 * get_number(result, "median_ns"));
}
END_TEST

START_TEST(contention_has_known_rates_shares_and_percentiles) {
    AUTO_JSON json_t *document =
        must_simulate(&(struct machine_model){.shape = EIGHT_CORES, .slow_cpu = 7},
                      "contend --operations cas --threads 4");
    const json_t *point = json_array_get(json_object_get(first_result(document), "points"), 0);
    double turn_ns = 2 * MODEL_WRITE_NS + 3 * (MODEL_WRITE_NS + 25);
    ASSERT_NEAR(get_number(point, "ops_per_s"), 6e9 / turn_ns, 0.001);
    ASSERT_NEAR(get_number(point, "success_rate"), 0.25, 1e-9);
    ASSERT_NEAR(get_number_at(point, "shares", 0), 0.5, 0.001);
    ASSERT_NEAR(get_number(point, "fairness"), 0.75, 0.001);
    ASSERT_NEAR(get_number(point, "line_fairness"), 0.75, 0.001);
    ASSERT_NEAR(get_number(point, "median_ns"), turn_ns, 0.01);
    ASSERT_NEAR(get_number(point, "p90_ns"), 1.4 * turn_ns, 0.01);
    ASSERT_NEAR(get_number(point, "p99_ns"), 1.49 * turn_ns, 0.01);
    struct error error;
    ck_assert_ptr_null(simulate(
        &(struct machine_model){.shape = EIGHT_CORES, .loses_updates = true}, "contend", &error));
    ASSERT_HAS(error.message, "atomics are broken");
}
END_TEST

/* The first four lines alone would fill the store of windows. */
START_TEST(the_percentiles_of_contention_cover_every_line) {
    AUTO_JSON json_t *document =
        must_simulate(&(struct machine_model){.shape = "numa:1(memory=8GB) l3:1 core:24 pu:1",
                                              .late_lines_are_slow = true},
                      "contend --operations fai --threads 24 --runs 2");
    const json_t *point = json_array_get(json_object_get(first_result(document), "points"), 0);
    ASSERT_NEAR(get_number(point, "p90_ns"), 2.6 * (MODEL_WRITE_NS + 23 * (MODEL_WRITE_NS + 25)),
                0.02);
}
END_TEST

void add_statistic_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_interval_covers_the_truth_19_times_in_20, 0, 2);
    tcase_add_test(tests, a_cell_is_surer_than_each_of_its_pairs);
    tcase_add_test(tests, an_outvoted_run_is_in_no_statistic);
    tcase_add_test(tests, a_clean_take_outweighs_any_disturbed_ones);
    tcase_add_test(tests, a_retake_is_not_another_run);
    tcase_add_test(tests, percentiles_are_those_of_the_samples);
    tcase_add_test(tests, percentiles_are_of_all_the_runs);
    tcase_add_test(tests, contention_has_known_rates_shares_and_percentiles);
    tcase_add_test(tests, the_percentiles_of_contention_cover_every_line);
}

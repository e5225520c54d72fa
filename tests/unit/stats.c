#include "stats/bands.h"
#include "stats/groups.h"
#include "stats/plateaus.h"
#include "stats/summary.h"
#include "unit/suites.h"

#include <stdlib.h>

/* The expected values were worked out by hand, and t from printed tables. */
START_TEST(summaries_match_worked_values) {
    const double values[] = {2, 4, 4, 4, 5, 5, 7, 9};
    ck_assert_double_eq(mean_of(values, 8), 5);
    ASSERT_NEAR(deviation_of(values, 8), sqrt(32.0 / 7), 1e-12);
    ck_assert_double_eq(median_of(values, 8), 4.5);
    ASSERT_NEAR(quantile_of(values, 8, 0.9), 7.6, 1e-12);
    ASSERT_NEAR(robust_deviation_of(values, 8), 0.7413, 1e-4);
    ASSERT_NEAR(half_interval_of(values, 8), 1.7875, 1e-3);
    ASSERT_NEAR(t_critical_95(6), 2.447, 1e-3);
    ASSERT_NEAR(t_critical_95(31), 2.040, 1e-3);
    ASSERT_NEAR(fairness_of((double[]){1, 2, 3}, 3), 36.0 / 42, 1e-12);
    ck_assert(isnan(mean_of(values, 0)) && isnan(half_interval_of(values, 1)));
}
END_TEST

START_TEST(any_quantile_agrees_with_sorting) {
    struct random random = {4};
    for (int round = 0; round < 2000; round++) {
        double values[65];
        size_t count = 2 + random_below(&random, 63);
        for (size_t i = 0, kinds = 1 + random_below(&random, 40); i < count; i++)
            values[i] = random_below(&random, kinds);
        size_t rank = random_below(&random, count);
        double found = quantile_of(values, count, (double)rank / (double)(count - 1));
        qsort(values, count, sizeof *values, compare_doubles);
        ck_assert_double_eq_tol(found, values[rank], 1e-9);
    }
}
END_TEST

START_TEST(bands_match_worked_values) {
    const double samples[] = {100, 110, 90, 75, 125, 140, 160, 0};
    struct bands bands = bands_of(samples, 8);
    const size_t counts[BAND_COUNT] = {3, 2, 1, 1, 1};
    for (size_t i = 0; i < BAND_COUNT; i++)
        ck_assert_uint_eq(bands.band[i].count, counts[i]);
    ck_assert_double_eq(bands.all.absolute_deviation, 33.75);
    ASSERT_NEAR(bands.band[0].standard_deviation, sqrt(200.0 / 3), 1e-12);
    ck_assert(bands.lowest_index == 7 && bands.highest_index == 6);
}
END_TEST

START_TEST(any_samples_fall_in_one_band_each) {
    struct random random = {5};
    for (int round = 0; round < 1000; round++) {
        double samples[100];
        size_t count = 1 + random_below(&random, 100);
        for (size_t i = 0, range = 1 + random_below(&random, 300); i < count; i++)
            samples[i] = (double)random_below(&random, range) - 20;
        struct bands bands = bands_of(samples, count);
        size_t placed = 0;
        double sum = 0;
        for (const struct moments *band = bands.band; band < bands.band + BAND_COUNT; band++) {
            placed += band->count;
            sum += band->count ? band->mean * (double)band->count : 0;
            ck_assert(band->count ? band->absolute_deviation <= band->standard_deviation + 1e-9
                                  : isnan(band->mean));
        }
        ck_assert_uint_eq(placed, count);
        ck_assert_double_eq_tol(sum, bands.all.mean * (double)count, 1e-6);
    }
}
END_TEST

/* Sibling pairs in groups of eight, shuffled, with noise, holes and wild cells. */
START_TEST(groups_survive_noise) {
    enum { SIZE = 64 };
    struct random random = {(uint64_t)_i};
    uint32_t place[SIZE];
    random_order(&random, place, SIZE);
    AUTO(square_free) struct square square = square_new(SIZE);
    for (size_t a = 0; a < SIZE; a++)
        for (size_t b = 0; b < a; b++) {
            float ns = (a / 2 == b / 2   ? 8.0F
                        : a / 8 == b / 8 ? 25.0F
                                         : 100.0F) *
                       (0.92F + (float)random_below(&random, 160) / 1000);
            uint32_t luck = a / 2 == b / 2 ? 9 : random_below(&random, 100);
            *square_at(&square, place[a], place[b]) = *square_at(&square, place[b], place[a]) =
                luck < 3    ? NAN
                : luck == 3 ? 1.5F * ns
                            : ns;
        }
    AUTO(hierarchy_free) struct hierarchy hierarchy = hierarchy_of(&square);
    ck_assert_uint_eq(hierarchy.level_count, 2);
    for (size_t a = 0; a < SIZE; a++)
        for (size_t b = 0; b < a; b++)
            ck_assert_uint_eq(shared_level(&hierarchy, place[a], place[b]), a / 2 == b / 2   ? 0
                                                                            : a / 8 == b / 8 ? 1
                                                                                             : 2);
}
END_TEST

START_TEST(a_mesh_has_no_groups_but_a_tightest_set) {
    AUTO(square_free) struct square square = square_new(64);
    for (int a = 0; a < 64; a++)
        for (int b = 0; b < 64; b++)
            *square_at(&square, (size_t)a, (size_t)b) =
                a == b ? NAN : (float)(30 + 2 * (abs(a / 8 - b / 8) + abs(a % 8 - b % 8)));
    AUTO(hierarchy_free) struct hierarchy hierarchy = hierarchy_of(&square);
    ck_assert_uint_eq(hierarchy.level_count, 0);
    uint32_t members[4];
    ASSERT_NEAR(tightest_set(&square, 4, members), (4 * 32 + 2 * 34) / 6.0, 1e-9);
}
END_TEST

START_TEST(plateaus_ignore_spikes_and_slopes) {
    const double curve[] = {1,   1, 1, 2.5, 1,  1,  2,   4,   4,   4.1, 4.3,
                            4.6, 5, 9, 30,  60, 95, 100, 101, 103, 104};
    struct plateau plateaus[4];
    ck_assert_uint_eq(plateaus_of(curve, COUNT_OF(curve), plateaus, 4), 3);
    ck_assert(plateaus[0].last == 5 && plateaus[1].first == 7 && plateaus[1].edge == 13 &&
              plateaus[2].edge == 20);
}
END_TEST

void add_stats_tests(TCase *tests) {
    tcase_add_test(tests, summaries_match_worked_values);
    tcase_add_test(tests, any_quantile_agrees_with_sorting);
    tcase_add_test(tests, bands_match_worked_values);
    tcase_add_test(tests, any_samples_fall_in_one_band_each);
    tcase_add_loop_test(tests, groups_survive_noise, 0, 8);
    tcase_add_test(tests, a_mesh_has_no_groups_but_a_tightest_set);
    tcase_add_test(tests, plateaus_ignore_spikes_and_slopes);
}

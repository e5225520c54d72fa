#pragma once

#include "base/memory.h"
#include "support/simulator.h"

#include <check.h>
#include <math.h>
#include <string.h>

void add_base_tests(TCase *tests), add_stats_tests(TCase *tests), add_machine_tests(TCase *tests),
    add_engine_tests(TCase *tests), add_hardware_tests(TCase *tests), add_study_tests(TCase *tests),
    add_result_tests(TCase *tests), add_counter_tests(TCase *tests), add_window_tests(TCase *tests),
    add_statistic_tests(TCase *tests), add_disturbance_tests(TCase *tests),
    add_other_machine_tests(TCase *tests), add_scenario_tests(TCase *tests);

bool has_two_cpus(void);

/* Says that tests are left out, and why. They count as neither passed nor failed. */
void skip_tests(const char *which, const char *reason);

#define ASSERT_NEAR(value, expected, share)                                                        \
    ck_assert_msg(fabs((value) / (expected)-1) <= (share), "%s is %g, not %g", #value,             \
                  (double)(value), (double)(expected))
#define ASSERT_HAS(text, part) ck_assert_msg(strstr(text, part), "'%s' lacks '%s'", text, part)
#define ASSERT_DONE(call, error) ck_assert_msg(call, "%s", (error).message)

/* The document; the test fails if there is none. */
json_t *must_simulate(const struct machine_model *model, const char *command_line);
json_t *first_result(const json_t *document);
bool has_warning(const json_t *result, const char *code);
bool has_doubt_code(const json_t *record, const char *code);

/* A folder for files that stand in for /sys and /proc. */
struct label scratch_folder(void);
void scratch_write(const struct label *folder, const char *path, const char *text);
void scratch_remove(struct label *folder);

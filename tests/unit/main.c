#include "unit/suites.h"

#include <ftw.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>

void skip_tests(const char *which, const char *reason) {
    printf("skipped: %s, as %s\n", which, reason);
}

json_t *must_simulate(const struct machine_model *model, const char *command_line) {
    struct error error = {0};
    json_t *document = simulate(model, command_line, &error);
    ck_assert_msg(document, "%s: %s", command_line, error.message);
    return document;
}

json_t *first_result(const json_t *document) {
    return json_array_get(json_object_get(document, "results"), 0);
}

bool has_warning(const json_t *result, const char *code) {
    FOR_EACH_ITEM (warning, json_object_get(result, "warnings"))
        if (has_text(warning, "code", code))
            return true;
    return false;
}

bool has_doubt_code(const json_t *record, const char *code) {
    FOR_EACH_ITEM (doubt, json_object_get(record, "doubts"))
        if (text_equal(json_string_value(doubt), code))
            return true;
    return false;
}

bool has_two_cpus(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) || CPU_COUNT(&allowed) > 1;
}

struct label scratch_folder(void) {
    struct label folder =
        label_of("%s/ccbench-test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    ck_assert_ptr_nonnull(mkdtemp(folder.text));
    return folder;
}

void scratch_write(const struct label *folder, const char *path, const char *text) {
    AUTO_FREE char *whole = text_of("%s%s", folder->text, path);
    for (char *slash = whole; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(whole, 0700);
    }
    FILE *file = fopen(whole, "w");
    ck_assert_ptr_nonnull(file);
    fprintf(file, "%s\n", text);
    fclose(file);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

void scratch_remove(struct label *folder) {
    nftw(folder->text, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

int main(void) {
    static const struct {
        const char *name;
        void (*add)(TCase *tests);
    } suites[] = {
        {"base", add_base_tests},
        {"stats", add_stats_tests},
        {"machine", add_machine_tests},
        {"engine", add_engine_tests},
        {"hardware", add_hardware_tests},
        {"studies", add_study_tests},
        {"results", add_result_tests},
        {"windows", add_window_tests},
        {"statistics", add_statistic_tests},
        {"disturbances", add_disturbance_tests},
        {"other machines", add_other_machine_tests},
        {"scenarios", add_scenario_tests},
#ifndef WITHOUT_COUNTERS
        {"counters", add_counter_tests},
#endif
    };
    SRunner *runner = srunner_create(NULL);
    for (size_t i = 0; i < COUNT_OF(suites); i++) {
        Suite *suite = suite_create(suites[i].name);
        TCase *tests = tcase_create(suites[i].name);
        /* Only a hang should time out, however busy the machine. */
        tcase_set_timeout(tests, 300);
        suites[i].add(tests);
        suite_add_tcase(suite, tests);
        srunner_add_suite(runner, suite);
    }
    fflush(stdout);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}

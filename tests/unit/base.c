#include "base/file.h"
#include "base/index.h"
#include "unit/suites.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

START_TEST(integers_are_strict) {
    static const char *const bad[] = {"",    "-",   "1x", " 1", "1 ",  "0x10",
                                      "1.0", "1e3", "+1", "-1", "101", "99999999999999999999999"};
    int64_t value = 0;
    struct error error;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_msg(!parse_integer(bad[i], 0, 100, &value, &error), "took '%s'", bad[i]);
    ck_assert(parse_integer("010", 0, 100, &value, &error));
    ck_assert_int_eq(value, 10);
}
END_TEST

START_TEST(any_size_reads_back) {
    static const char *const suffixes[] = {"k", "KB", "KiB", "m", "MB", "mib", "G", "gb", "GiB"};
    struct random random = {1};
    struct error error;
    int64_t bytes = 0;
    for (int i = 0; i < 2000; i++) {
        int64_t number = 1 + random_below(&random, 100000);
        size_t suffix = random_below(&random, COUNT_OF(suffixes));
        ck_assert(parse_size(label_of("%" PRId64 "%s", number, suffixes[suffix]).text, 1, INT64_MAX,
                             &bytes, &error));
        ck_assert_int_eq(bytes, number << (10 + 10 * (suffix / 3)));
    }
    static const char *const bad[] = {"M", "-1M", "1MM", "1.2.3K", "1e9", "inf", "0", "0x10"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_msg(!parse_size(bad[i], 1, INT64_MAX, &bytes, &error), "took '%s'", bad[i]);
}
END_TEST

START_TEST(percentages_and_times_need_sense) {
    double value = 0;
    struct error error;
    ck_assert(parse_percentage("0.5%", &value, &error));
    ASSERT_NEAR(value, 0.005, 1e-12);
    ck_assert(!parse_percentage("0.5", &value, &error) && !parse_percentage("0%", &value, &error) &&
              !parse_duration("nan", &value, &error));
    ck_assert(parse_duration("250ms", &value, &error));
    ASSERT_NEAR(value, 0.25, 1e-12);
}
END_TEST

START_TEST(any_cpu_list_reads_back_in_order) {
    struct random random = {2};
    struct error error;
    for (int round = 0; round < 1000; round++) {
        AUTO(cpu_list_free) struct cpu_list list = {0};
        AUTO(cpu_list_free) struct cpu_list read = {0};
        for (int id = 0, count = 1 + (int)random_below(&random, 30); count--;)
            cpu_list_add(&list, id = random_below(&random, 5) ? id + round % 4
                                                              : (int)random_below(&random, 500));
        AUTO_FREE char *text = cpu_list_text(&list);
        ASSERT_DONE(cpu_list_parse(text, &read, &error), error);
        ck_assert_uint_eq(read.count, list.count);
        ck_assert_mem_eq(read.ids, list.ids, list.count * sizeof(int));
    }
}
END_TEST

START_TEST(long_even_steps_are_written_as_taskset_takes_them) {
    AUTO(cpu_list_free) struct cpu_list list = {0};
    struct error error;
    ASSERT_DONE(cpu_list_parse("0,2,4,6,8,10,11,12,13,20-25:2,7,8", &list, &error), error);
    AUTO_FREE char *text = cpu_list_text(&list);
    ck_assert_str_eq(text, "0-10:2,11-13,20,22,24,7,8");
}
END_TEST

START_TEST(any_text_is_a_list_or_an_error) {
    struct random random = {3};
    for (int round = 0; round < 5000; round++) {
        char text[8] = "";
        for (size_t i = 0, length = random_below(&random, sizeof text); i < length; i++)
            text[i] = "0159,-x "[random_below(&random, 8)];
        AUTO(cpu_list_free) struct cpu_list list = {0};
        struct error error = {0};
        if (cpu_list_parse(text, &list, &error))
            ck_assert(list.count && list.count <= MAX_CPUS && !strchr(text, 'x') &&
                      !strstr(text, ",,"));
        else
            ck_assert_int_eq(error.status, STATUS_BAD_INPUT);
    }
}
END_TEST

START_TEST(a_near_miss_gets_a_suggestion) {
    const struct event *event = NULL;
    struct error error;
    ck_assert(event_find("load-from-Modified", &event, &error));
    ck_assert_int_eq(event - events, 7);
    ck_assert(!event_find("LOAD_FORM_MODIFED", &event, &error));
    ASSERT_HAS(error.message, "Did you mean LOAD_FROM_MODIFIED?");
}
END_TEST

START_TEST(control_characters_do_not_pass) {
    char text[] = "a\033[2J\tb\xC2\x9B\xC3\xA9\xE2\x82";
    ck_assert_str_eq(make_printable(text), "a?[2J b?\?\xC3\xA9??");
}
END_TEST

START_TEST(an_index_numbers_each_pair_once) {
    AUTO(index_free) struct index index = {0};
    for (size_t i = 0; i < 20000; i++)
        ck_assert_uint_eq(index_of(&index, i % 100, i / 100 % 100), i % 10000);
}
END_TEST

START_TEST(a_failed_write_leaves_the_old_file) {
    AUTO(scratch_remove) struct label folder = scratch_folder();
    struct label path = label_of("%s/old", folder.text);
    scratch_write(&folder, "/old", "whole");
    struct error error;
    ck_assert(!file_check_writable(path.text, false, &error));
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, MIB});
    AUTO_FREE char *bytes = allocate(2, MIB);
    ck_assert(!file_write_whole(path.text, bytes, 2 * MIB, true, &error));
    ck_assert_int_eq(error.status, STATUS_FAILED);
    ck_assert(text_equal(read_first_line("%s", path.text).text, "whole"));
}
END_TEST

START_TEST(a_name_taken_during_the_run_is_left_alone) {
    AUTO(scratch_remove) struct label folder = scratch_folder();
    struct label path = label_of("%s/taken", folder.text);
    struct error error;
    ck_assert(file_check_writable(path.text, false, &error));
    /* A link to nothing passes any test of existence, as a file made a moment later would. */
    ck_assert_int_eq(symlink("nothing", path.text), 0);
    ck_assert(!file_write_whole(path.text, "ours", 4, false, &error));
    char *draft = strstr(error.message, "are in ") + strlen("are in ");
    draft[strlen(draft) - 1] = '\0';
    ck_assert(text_equal(read_first_line("%s", draft).text, "ours") && access(path.text, F_OK));
}
END_TEST

START_TEST(no_command_has_an_option_twice) {
    for (const struct option_row *a = option_rows; a < option_rows + option_row_count; a++) {
        ck_assert(a->type != VALUE_CHOICE || a->choices);
        ck_assert_msg(!strpbrk(a->help, "\"$`[]\\"), "--%s's help would break the completions",
                      a->name);
        for (const struct option_row *b = option_rows; b < a; b++)
            ck_assert_msg(!(a->commands & b->commands) || !(text_equal(a->name, b->name) ||
                                                            (a->letter && a->letter == b->letter)),
                          "--%s", a->name);
    }
}
END_TEST

void add_base_tests(TCase *tests) {
    tcase_add_test(tests, integers_are_strict);
    tcase_add_test(tests, any_size_reads_back);
    tcase_add_test(tests, percentages_and_times_need_sense);
    tcase_add_test(tests, any_cpu_list_reads_back_in_order);
    tcase_add_test(tests, long_even_steps_are_written_as_taskset_takes_them);
    tcase_add_test(tests, any_text_is_a_list_or_an_error);
    tcase_add_test(tests, a_near_miss_gets_a_suggestion);
    tcase_add_test(tests, control_characters_do_not_pass);
    tcase_add_test(tests, an_index_numbers_each_pair_once);
    tcase_add_test(tests, a_failed_write_leaves_the_old_file);
    tcase_add_test(tests, a_name_taken_during_the_run_is_left_alone);
    tcase_add_test(tests, no_command_has_an_option_twice);
}

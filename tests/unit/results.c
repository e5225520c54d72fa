#include "results/compare.h"
#include "results/matrix.h"
#include "results/read.h"
#include "stats/summary.h"
#include "studies/record.h"
#include "unit/suites.h"

#include <stdlib.h>

static char *written(const json_t *document) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&text, &length));
    document_write(document, out);
    fclose(out);
    return text;
}

static const char *const command_lines[] = {"-t 4,27,9 -p 3 -m 1M -r 50", "matrix --passes 1",
                                            "memory --max 64K --loaded", "contend --threads 1,2",
                                            "table --pairs 1"};

static json_t *sample_document(int which) {
    struct machine_model model = {
        .shape = "numa:1 l3:2(size=32MiB) l2:2(size=1MiB) l1:1(size=48KiB) core:1 pu:1",
        .step_ns = 10};
    return must_simulate(
        &model,
        label_of("%s --seed %d", command_lines[(size_t)which % COUNT_OF(command_lines)], which)
            .text);
}

START_TEST(writing_what_was_read_changes_nothing) {
    AUTO_JSON json_t *document = sample_document(_i);
    AUTO_FREE char *first = written(document);
    AUTO_JSON json_t *read = NULL;
    struct error error;
    ASSERT_DONE(result_parse(first, strlen(first), &read, &error), error);
    AUTO_FREE char *second = written(read);
    ck_assert(text_equal(first, second) && json_equal(document, read));
}
END_TEST

/* Whatever is accepted must also be drawn in every format, and compared. */
static void read_and_use(const char *text) {
    AUTO(sources_free) struct sources sources = {0};
    json_t *document = NULL;
    struct error error = {0};
    if (!result_parse(text, strlen(text), &document, &error)) {
        ck_assert(error.status == STATUS_BAD_INPUT && error.message[0]);
        return;
    }
    sources_add(&sources, document, "damaged");
    sources_name(&sources, false);
    AUTO(page_free) struct page page = {0};
    ASSERT_DONE(page_build(&sources, UNIT_NS, NULL, (struct table_choice){0}, &page, &error),
                error);
    FILE *sink = allocated(fopen("/dev/null", "w"));
    for (size_t format = 0; format < FORMAT_COUNT; format++)
        formats[format].render(&(struct rendering){.out = sink,
                                                   .sources = &sources,
                                                   .page = &page,
                                                   .columns = 20,
                                                   .rows = 12,
                                                   .is_terminal = true},
                               &error);
    fclose(sink);
    reduce_to_figures(document, true);
    sources_add(&sources, json_incref(document), "again");
    compare_sources(&sources, 0.05, NULL, &(struct slowdown){0}, &error);
}

static void spoil_a_value(json_t *value, struct random *random) {
    static const char *const junk[] = {"null",    "0",           "-1",       "1e300",
                                       "-1e-300", "99999999999", "\"\"",     "\"%s\\u001b\"",
                                       "[]",      "{}",          "[[null]]", "true"};
    size_t place = random_below(random, json_is_array(value) ? json_array_size(value)
                                                             : json_object_size(value));
    void *member = json_object_iter(value);
    for (size_t i = 0; member && i < place; i++)
        member = json_object_iter_next(value, member);
    json_t *inner = member ? json_object_iter_value(member) : json_array_get(value, place);
    if ((json_array_size(inner) || json_object_size(inner)) && random_below(random, 8)) {
        spoil_a_value(inner, random);
        return;
    }
    json_t *replacement =
        json_loads(junk[random_below(random, COUNT_OF(junk))], JSON_DECODE_ANY, NULL);
    if (member)
        json_object_iter_set_new(value, member, replacement);
    else
        json_array_set_new(value, place, replacement);
}

START_TEST(damaged_documents_never_crash) {
    AUTO_JSON json_t *document = sample_document(_i);
    struct random random = {(uint64_t)_i};
    for (int round = 0; round < 60; round++) {
        AUTO_JSON json_t *damaged = json_deep_copy(document);
        for (int i = 0; i < 1 + round % 12; i++)
            spoil_a_value(first_result(damaged), &random);
        AUTO_FREE char *text = written(damaged);
        if (round % 10 == 0)
            text[random_below(&random, strlen(text))] = (char)random_below(&random, 256);
        read_and_use(text);
    }
}
END_TEST

START_TEST(damaged_matrices_never_crash) {
    struct random random = {9};
    for (int round = 0; round < 3000; round++) {
        struct label text =
            label_of("%s", round % 2 ? ",,,\n10.5,,,\n80,81,,\n82,83,11,\n"
                                     : "cpu,0,1,2\n0,x,5,60\n1,5,x,61\n2,60,61,x\n");
        for (int i = 0; i < 1 + round % 3; i++)
            text.text[random_below(&random, strlen(text.text))] =
                "0,;\n\"x.-9 \r"[random_below(&random, 11)];
        read_and_use(text.text);
    }
}
END_TEST

START_TEST(every_layout_gives_the_same_matrix) {
    static const char *const spellings[] = {
        ",,\n10.5,,\n80,81,\n",
        "\xEF\xBB\xBF,,\r\n10.5,,\r\n\r\n80,81,\r\n",
        "My server, 2 sockets\n\n;;\n10,5;;\n80;81;\n",
        "10.5,\n80,81",
        "x,10.5,80\n10.5,x,81\n80,81,x\n",
        "0\t10.5\t80\n10.5\t0\t81\n80\t81\t0\n",
        ",0,1,2\n0,,10.5,80\n1,10.5,,81\n2,80,81,\n",
        "CPU,CPU0,CPU1,CPU2\nCPU0,,,\nCPU1,10.5,,\nCPU2,80,81,\n",
        "0,1,2\n,10.5,80\n10.5,,81\n80,81,\n",
        ",0.0,1.0,2.0\n0.0,,10.5,80.0\n1.0,10.5,,81.0\n2.0,80.0,81.0,\n",
        "0,x,10.5,80\n1,10.5,x,81\n2,80,81,x\n",
        "\"\",\"\",\"\"\n\"10,5\",\"\",\"\"\n 80 , 81 ,\n",
        ",10.5,80\n10.5,,81\n80,81,\n",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        AUTO_JSON json_t *document = NULL;
        struct error error;
        ck_assert_msg(result_parse(spellings[i], strlen(spellings[i]), &document, &error),
                      "%zu: %s", i, error.message);
        AUTO_FREE char *rows =
            json_dumps(json_object_get(first_result(document), "latency_ns"), JSON_COMPACT);
        ck_assert_msg(text_equal(rows, "[[null,10.5,80.0],[10.5,null,81.0],[80.0,81.0,null]]"),
                      "%zu: %s", i, rows);
    }
}
END_TEST

START_TEST(round_latencies_are_not_taken_for_labels) {
    static const char *const squares[] = {
        "0,25,26,27\n25,0,28,33\n26,28,0,29\n27,33,29,0\n",
        ",25.0,31.0,40.0\n25.0,,28.0,33.0\n31.0,28.0,,29.0\n40.0,33.0,29.0,\n"};
    AUTO_JSON json_t *document = NULL;
    struct error error;
    ASSERT_DONE(result_parse(squares[_i], strlen(squares[_i]), &document, &error), error);
    ck_assert_uint_eq(json_array_size(json_object_get(first_result(document), "cpus")), 4);
}
END_TEST

START_TEST(bad_files_get_their_place) {
    static const char *const cases[][2] = {
        {" \n", "empty"},
        {"{\"format\":1,\n\"results\":[", "line 2, column 11: the file is cut off"},
        {"{\"format\":2}", "newer ccbench"},
        {"{}", "not a ccbench result"},
        {"{\"format\":1,\"machine\":{},\"results\":[{\"kind\":\"matrix\",\"cpus\":[0,1],\"latency_"
         "ns\":[[null,1],[2]]}]}",
         "results[0].latency_ns[1] has 1 values"},
        {",,,,\n10.5,,,,\n80.5,81,,,\n", "cut off"},
        {",,,,\n1.5,,,,\n2.5,3,,,\n4.5,5,6,,\n7.5,8,9,1", "line 5"},
        {",,\n10.5,,\n80,abc,\n", "line 3: field 2"},
        {";;\n1.050;;\n80,5;81;\n", "decimal mark"},
        {",20,35\n20,,41\n35,41,\n", "CPU numbers or latencies"},
        {"   0   1\n0\n1  576\n", "console text"},
        {",,\n10.5,,\n80,-81,\n", "line 3"},
        {",n/a,1,2\n0,,10.5,80\n1,10.5,,81\n2,80,81,\n", "line 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *document = NULL;
        struct error error;
        ck_assert_msg(!result_parse(cases[i][0], strlen(cases[i][0]), &document, &error),
                      "took case %zu", i);
        ASSERT_HAS(error.message, cases[i][1]);
    }
}
END_TEST

/* A hundred figures, each from five runs that scatter by 4%, and one of them scaled. */
static void add_noisy_machine(struct sources *sources, struct random *random, double scale) {
    json_t *document = document_new();
    for (int figure = 0; figure < 100; figure++) {
        double runs[5] = {0};
        for (size_t run = 0; run < 5; run++)
            for (int draw = 0; draw < 12; draw++)
                runs[run] += (figure ? 1 : scale) *
                             (100.0 / 12 + 4 * (random_below(random, 1000) / 1000.0 - 0.5));
        json_t *result = document_add_result(document, "event");
        put_text(result, "event", label_of("E%d", figure).text);
        AUTO(tally_free) struct tally tally = tally_of_runs(&(struct values){runs, 5});
        put_count(result, "runs", 5);
        put_number(result, "latency_ns", tally.value);
        put_number(result, "latency_spread_ns", deviation_of(runs, 5));
    }
    reduce_to_figures(document, true);
    sources_add(sources, document, NULL);
}

START_TEST(only_the_real_change_is_called_different) {
    size_t machines = _i ? 40 : 2;
    struct random random = {11};
    AUTO(sources_free) struct sources sources = {0};
    for (size_t i = 0; i < machines; i++)
        add_noisy_machine(&sources, &random, i == 1 ? 1.5 : 1);
    sources_name(&sources, false);
    AUTO_JSON json_t *document = document_new();
    struct error error;
    struct slowdown worst;
    ASSERT_DONE(compare_sources(&sources, 0.05, document, &worst, &error), error);
    ASSERT_NEAR(1 + worst.fraction, 1.5, 0.1);
    size_t different = 0;
    FOR_EACH_ITEM (record, json_object_get(first_result(document), _i ? "outliers" : "figures")) {
        different += has_text(record, "verdict", "slower") || has_text(record, "verdict", "faster");
        if (!record_index)
            ck_assert(has_text(record, "verdict", "slower") &&
                      text_starts_with(get_text(record, "figure"), "E0") &&
                      (!_i || has_text(record, "machine", "machine 2")));
    }
    ck_assert_uint_le(different, _i ? 1 : 6);
}
END_TEST

void add_result_tests(TCase *tests) {
    tcase_add_loop_test(tests, writing_what_was_read_changes_nothing, 0,
                        2 * COUNT_OF(command_lines));
    tcase_add_loop_test(tests, damaged_documents_never_crash, 0, 2 * COUNT_OF(command_lines));
    tcase_add_test(tests, damaged_matrices_never_crash);
    tcase_add_test(tests, every_layout_gives_the_same_matrix);
    tcase_add_loop_test(tests, round_latencies_are_not_taken_for_labels, 0, 2);
    tcase_add_test(tests, bad_files_get_their_place);
    tcase_add_loop_test(tests, only_the_real_change_is_called_different, 0, 2);
}

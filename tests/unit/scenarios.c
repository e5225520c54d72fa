/* Named lines, groups, waits, widths and the spread over addresses. */

#include "engine/block.h"
#include "support/recorder.h"
#include "unit/suites.h"

#include <stdlib.h>

#define TRANSFER_NS 25.0
#define HANDOVER_NS (2 * TRANSFER_NS + MODEL_WRITE_NS)

/* The simulator parts words at spaces, so these use commas. */
static const struct {
    const char *command_line;
    double latency_ns;
} known[] = {
    {"-t HANDOVER", HANDOVER_NS},
    {"--steps x:fai@lock,y:wait@lock", HANDOVER_NS},
    {"--steps (y:store@next){x:load@next,x:store@node,y:wait@node}", HANDOVER_NS + TRANSFER_NS},
    {"--steps (x:store@data*16){x:store@flag,y:wait@flag,y:load@data*16}",
     HANDOVER_NS + TRANSFER_NS + 15 * MODEL_LINE_NS},
    {"--steps (x:store@a,x:store@b){y:load@a,y:load@b}", TRANSFER_NS},
    {"--steps x:store@a,y:store@b,y:load@a", TRANSFER_NS},
    {"--steps x:store@a,y:store@b,y:load@b", MODEL_L1_NS},
    {"--steps x:store@d*64,y:load@d*64", TRANSFER_NS},
    {"--steps x:store,(y:prefetchw),y:store", MODEL_L1_NS + MODEL_WRITE_NS},
    {"--steps x:store_nt,y:load_acquire", 100},
    {"--steps x:store,(x:demote),y:load", MODEL_L3_NS},
    {"--steps x:store,all:wait -c 5", HANDOVER_NS + 3 * MODEL_WAITER_NS},
};

START_TEST(a_scenario_costs_the_sum_of_its_transfers) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = EIGHT_CORES, .protocol = MOESI, .step_ns = 10},
        known[_i].command_line);
    ASSERT_NEAR(get_number(first_result(document), "latency_ns"), known[_i].latency_ns, 0.03);
    ck_assert_uint_eq(json_array_size(json_object_get(first_result(document), "warnings")), 0);
}
END_TEST

START_TEST(many_waiters_give_the_first_and_the_last) {
    AUTO_JSON json_t *document = must_simulate(&(struct machine_model){.shape = SERVER},
                                               "--steps x:store,rest:wait --cpus 0,1,2,12 -r 500");
    const json_t *result = first_result(document);
    ck_assert(has_text(result, "distance", "other_package") && has_text(result, "poll", "pause"));
    ASSERT_NEAR(get_number(result, "latency_ns") - get_number(result, "first_waiter_ns"),
                190 - TRANSFER_NS + MODEL_WAITER_NS, 0.03);
}
END_TEST

START_TEST(an_offset_between_the_timers_is_taken_out) {
    static const double offsets_ns[] = {0, 12, -40, 1e6};
    for (int back = 0; back < 2; back++) {
        AUTO_JSON json_t *document = must_simulate(
            &(struct machine_model){
                .shape = EIGHT_CORES, .step_ns = 10, .clock_offset_ns = offsets_ns[_i]},
            back ? "-t HANDOVER -x 1 -y 0" : "-t HANDOVER");
        ASSERT_NEAR(get_number(first_result(document), "latency_ns"), HANDOVER_NS, 0.02);
        ck_assert_int_eq(json_object_get(first_result(document), "clock_offset_ns") != NULL,
                         _i > 0);
    }
}
END_TEST

START_TEST(the_spread_over_addresses_is_the_machines) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = EIGHT_CORES, .address_spread = 0.2 * _i}, "-t 7");
    for (size_t i = 0; i < 3; i++)
        ASSERT_NEAR(get_number_at(first_result(document), "address_spread_ns", i),
                    TRANSFER_NS * (1 + 0.2 * _i * ((double)i - 1)), 0.02);
}
END_TEST

START_TEST(a_line_that_migrates_is_said_to) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = EIGHT_CORES, .protocol = _i ? MIGRATORY : MOESI},
        "--steps x:store,y:load,y:store -r 500");
    const json_t *result = first_result(document);
    ck_assert_int_eq(get_flag(result, "migrated"), _i);
    ck_assert(has_text(result, "observed_level", "l1") &&
              !json_array_size(json_object_get(result, "warnings")));
}
END_TEST

START_TEST(a_survey_tells_the_protocol_and_the_cost_of_messages) {
    struct machine_model model = {.shape = EIGHT_CORES,
                                  .protocol = _i ? MIGRATORY : MOESI,
                                  .far_atomics = _i,
                                  .memory_serves_clean = _i};
    AUTO_JSON json_t *document = must_simulate(&model, "survey");
    const json_t *result = document_find(document, "transfers");
    const json_t *protocol = json_array_get(json_object_get(result, "protocol"), 0);
    ck_assert(json_object_get(protocol, "dirty_line_migrates") == json_boolean(_i) &&
              json_object_get(protocol, "atomic_moves_line") == json_boolean(!_i));
    ck_assert_str_eq(get_text(protocol, "clean_line_source"), _i ? "memory" : "cache");
    const json_t *longest = json_array_get(json_object_get(result, "messages"), 6);
    ASSERT_NEAR(get_number(longest, "gb_per_s"),
                4096 / (HANDOVER_NS + TRANSFER_NS + 63 * MODEL_LINE_NS), 0.02);
    const json_t *most = json_array_get(json_object_get(result, "waiters"), 5);
    ck_assert(get_number(most, "waiter_count") == 7);
    ASSERT_NEAR(get_number(most, "latency_ns") - get_number(most, "first_waiter_ns"),
                6 * MODEL_WAITER_NS, 0.03);
}
END_TEST

START_TEST(locks_cancel_an_offset_and_drop_a_lock_that_loses_updates) {
    struct error error;
    AUTO_JSON json_t *document = simulate(&(struct machine_model){.shape = EIGHT_CORES,
                                                                  .step_ns = 10,
                                                                  .clock_offset_ns = 300,
                                                                  .loses_updates = true,
                                                                  .interrupts_empty_windows = true},
                                          "locks --locks ttas,ticket", &error);
    const json_t *handovers = json_object_get(first_result(document), "handovers");
    ck_assert(error.status == STATUS_CHECK_FAILED && json_array_size(handovers) == 1);
    ASSERT_HAS(error.message, "'ttas' let two threads in");
    ASSERT_NEAR(get_number(json_array_get(handovers, 0), "latency_ns"), HANDOVER_NS, 0.02);
}
END_TEST

START_TEST(readers_are_counted_apart_from_writers) {
    AUTO_JSON json_t *document =
        must_simulate(&(struct machine_model){.shape = EIGHT_CORES},
                      "contend --operations load --writers 2 --threads 8 --think 0,50");
    const json_t *points = json_object_get(first_result(document), "points");
    ck_assert(json_array_size(points) == 2 &&
              get_number(json_array_get(points, 1), "think_ns") == 50);
    ASSERT_NEAR(get_number(json_array_get(points, 0), "ops_per_s") /
                    get_number(json_array_get(points, 0), "writes_per_s"),
                3, 1e-3);
}
END_TEST

START_TEST(bad_steps_are_pointed_at) {
    static const char *const cases[][2] = {
        {"x:store y:lod", "step 2, 'y:lod': "},
        {"x:store@a y:wait@b", "step 2, 'y:wait@b': no earlier step writes"},
        {"x:store x:wait", "step 2, 'x:wait': a thread cannot wait for its own"},
        {"x:tas y:wait", "could miss it"},
        {"x:store@d*2 y:wait@d", "polls one line"},
        {"{x:store y:load}", "step 2, 'y:load': a group can pass to another thread only by a wait"},
        {"{x:store x:load} y:wait", "Put both in that group"},
        {"all:store y:wait", "step 1, 'all:store'"},
        {"{x:store rest:wait rest:store}", "only x, y or z may write"},
        {"x:load@d*65", "step 1, 'x:load@d*65': the number of lines"},
        {"x:load@", "a line's name"},
        {"x:mfence@a", "mfence touches no line"},
        {"{x:load {x:load}}", "the '{' at column 9"},
        {"x:load}", "the '}' at column 7 closes nothing"},
        {"x:load {}", "empty group"},
        {"(x:load y:load", "never closed"},
        {"x:store rest:load", "step 2, 'rest:load': the last timed step"},
        {"x:load@a x:load@b x:load@c x:load@d x:load@e x:load@f x:load@g x:load@h x:load",
         "step 9"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct scenario scenario;
        struct error error;
        ck_assert_msg(!scenario_of_steps(cases[i][0], &scenario, &error), "%s", cases[i][0]);
        ASSERT_HAS(error.message, cases[i][1]);
    }
}
END_TEST

static struct label random_steps(struct random *random) {
    static const char *const words[] = {"store", "store", "wait", "wait",   "wait",         "load",
                                        "cas",   "fai",   "swap", "mfence", "store_release"};
    struct label steps = {""};
    bool is_open = false;
    for (size_t left = 2 + random_below(random, 6); left--;) {
        const char *word = words[random_below(random, COUNT_OF(words))];
        bool opens = !is_open && !random_below(random, 4);
        bool closes = (is_open || opens) && (!left || !random_below(random, 3));
        label_add(&steps, " ", "%s%c:%s%s%s", opens ? "{" : "", "xy"[random_below(random, 2)], word,
                  word[0] == 'm' ? ""
                                 : (const char *[]){"", "", "@b", "@d*3"}[random_below(random, 4)],
                  closes ? "}" : "");
        is_open = (is_open || opens) && !closes;
    }
    return steps;
}

/* A hang here ends as the test's time-out. */
START_TEST(no_scenario_that_is_accepted_hangs_on_real_threads) {
    AUTO(topology_free) struct topology topology = {0};
    AUTO(engine_close) struct engine engine = {0};
    struct port port;
    struct error error;
    port_open(NULL, &port);
    ASSERT_DONE(topology_discover(&topology, &error) &&
                    engine_open(&engine,
                                hardware_rig_open(&topology, &port,
                                                  (struct cpu_policy){.quota_cpus = INFINITY}),
                                1, &error),
                error);
    struct random random = {10};
    for (size_t waited = 0; waited < 60;) {
        struct label steps = random_steps(&random);
        struct scenario scenario;
        struct trial_settings settings = DEFAULT_TRIAL_SETTINGS;
        settings.width_bytes = (size_t)1 << random_below(&random, 4);
        settings.poll = (enum poll_way)random_below(&random, POLL_PREFETCHW);
        settings.keeps_clock_offset = true;
        AUTO(trial_free) struct trial trial = {0};
        if (!scenario_of_steps(steps.text, &scenario, &error) || !strstr(steps.text, "wait") ||
            !trial_plan(&topology, &port, &scenario, &NO_ROLE_REQUEST, &settings, &trial, &error))
            continue;
        AUTO(script_free) struct script script;
        script_write(&script, &engine, &trial);
        struct block block;
        /* Enough rounds for a one-byte value to wrap. */
        script.play.live_lines = 1;
        ASSERT_DONE(block_play(&engine, &script, waited++, 300, engine_now_ns(&engine) + 1e8,
                               &block, &error),
                    error);
        ck_assert_msg(script.play.rounds_played > 0, "%s", steps.text);
    }
}
END_TEST

static void play_on_one_cpu(struct recorder *recorder, const char *steps, size_t width_bytes,
                            struct measurement *measurement) {
    struct scenario scenario;
    struct trial_settings settings = DEFAULT_TRIAL_SETTINGS;
    settings.width_bytes = width_bytes;
    AUTO(trial_free) struct trial trial = {0};
    struct error error;
    ASSERT_DONE(scenario_of_steps(steps, &scenario, &error) &&
                    trial_plan(&recorder->topology, &recorder->engine.rig->port, &scenario,
                               &NO_ROLE_REQUEST, &settings, &trial, &error) &&
                    measure(&recorder->engine, &trial,
                            &(struct sampling){.samples = 16, .limit_s = 10, .blocks = 1},
                            measurement, &error),
                error);
}

static const struct kernel_call *last_call_of(const struct recorder *recorder, enum kernel kernel) {
    const struct kernel_call *call = recorder->calls + recorder->call_count - 1;
    while (call->kernel != kernel || !call->is_on_pool)
        call--;
    return call;
}

START_TEST(a_group_is_one_window_with_no_barrier_over_a_packed_buffer) {
    AUTO(recorder_close) struct recorder *recorder = recorder_open();
    AUTO(measurement_free) struct measurement measurement = {0};
    play_on_one_cpu(recorder, "{x:load@data*4 x:fai@flag}", 8, &measurement);
    ASSERT_NEAR(measurement.latency_ns, (5.0 * SCRIPT_MISS - SCRIPT_CYCLE) / SCRIPT_TICKS_PER_NS,
                1e-3);
    const struct kernel_call *loads = last_call_of(recorder, KERNEL_LOAD);
    ck_assert(!loads->is_timed && loads->count == 4 && loads->width_bytes == 8);
    ck_assert_uint_eq(loads->offsets[3] - loads->offsets[0],
                      3 * recorder_hardware(recorder)->least_line_bytes);
    ck_assert(labs(loads->base - last_call_of(recorder, KERNEL_FAI)->base) >= 64L * 1024);
}
END_TEST

START_TEST(lines_that_are_timed_one_by_one_lie_a_page_apart) {
    AUTO(recorder_close) struct recorder *recorder = recorder_open();
    AUTO(measurement_free) struct measurement measurement = {0};
    play_on_one_cpu(recorder, "x:tas@data*20", 0, &measurement);
    ASSERT_NEAR(measurement.latency_ns, (double)SCRIPT_MISS / SCRIPT_TICKS_PER_NS, 3e-3);
    const struct kernel_call *call = last_call_of(recorder, KERNEL_TAS);
    ck_assert(call->is_timed && call->count == 20 && call->width_bytes == 1 && call->sum == 0);
    for (size_t i = 0; i < 20; i++)
        for (size_t j = 0; j < i; j++)
            ck_assert_uint_ne(call->offsets[i] / base_page_bytes(),
                              call->offsets[j] / base_page_bytes());
}
END_TEST

START_TEST(what_a_port_lacks_is_refused_with_its_reason) {
    struct kernel_forms none[PORT_WIDTH_COUNT * KERNEL_COUNT] = {0};
    struct port port = {.name = "bare",
                        .kernels = none,
                        .lacks = {[KERNEL_DEMOTE] = "it is too old"},
                        .widest_bytes = 16};
    struct error error;
    ck_assert(!check_port_has(&port, OP_DEMOTE, 4, &error) && error.status == STATUS_UNSUPPORTED);
    ck_assert_str_eq(error.message, "needs a demotion, and it is too old");
    ck_assert(!check_port_has(&port, OP_CAS, 16, &error));
    ASSERT_HAS(error.message, "CAS of 16 bytes");
    ck_assert_ptr_null(
        simulate(&(struct machine_model){.shape = EIGHT_CORES}, "-t FAI --width 16", &error));
    ASSERT_HAS(error.message, "for CAS alone");
}
END_TEST

void add_scenario_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_scenario_costs_the_sum_of_its_transfers, 0, COUNT_OF(known));
    tcase_add_test(tests, many_waiters_give_the_first_and_the_last);
    tcase_add_loop_test(tests, an_offset_between_the_timers_is_taken_out, 0, 4);
    tcase_add_loop_test(tests, the_spread_over_addresses_is_the_machines, 0, 2);
    tcase_add_loop_test(tests, a_line_that_migrates_is_said_to, 0, 2);
    tcase_add_loop_test(tests, a_survey_tells_the_protocol_and_the_cost_of_messages, 0, 2);
    tcase_add_test(tests, locks_cancel_an_offset_and_drop_a_lock_that_loses_updates);
    tcase_add_test(tests, readers_are_counted_apart_from_writers);
    tcase_add_test(tests, bad_steps_are_pointed_at);
    if (has_two_cpus())
        tcase_add_test(tests, no_scenario_that_is_accepted_hangs_on_real_threads);
    else
        skip_tests("random scenarios on real threads", "they need two CPUs");
    tcase_add_test(tests, a_group_is_one_window_with_no_barrier_over_a_packed_buffer);
    tcase_add_test(tests, lines_that_are_timed_one_by_one_lie_a_page_apart);
    tcase_add_test(tests, what_a_port_lacks_is_refused_with_its_reason);
}

/* The method, on the simulated machine. */

#include "engine/block.h"
#include "unit/suites.h"

/* What the name promises, read from the name and not from the plan. */
static enum line_state promised_state(const char *name) {
    for (enum line_state state = 0; state < STATE_COUNT; state++)
        if (strcasestr(name, state_names[state]) && !strstr(name, "NO_SYNC"))
            return state;
    return text_equal(name, "CAS") || text_equal(name, "FAI") || text_equal(name, "TAS") ||
                   text_equal(name, "SWAP")
               ? STATE_MODIFIED
               : STATE_NONE;
}

static void check_states(const struct rig *rig, const struct trial *trial, size_t thread_count,
                         enum protocol protocol) {
    const char *name = trial->event.name;
    enum line_state promised = promised_state(name);
    size_t requester = trial_headline(trial)->role;
    bool keeps_copy = trial_headline(trial)->operation != OP_LOAD && !strstr(name, "NO_COPY");
    size_t owners = 0;
    for (size_t thread = 0; thread < thread_count; thread++) {
        enum line_state state = simulator_state_before(rig, trial->headline, thread);
        enum line_state expected = thread == 0 ? promised : STATE_INVALID;
        if (promised == STATE_SHARED || promised == STATE_OWNED)
            expected = thread != requester || keeps_copy ? STATE_SHARED : STATE_INVALID;
        owners += state == STATE_OWNED;
        ck_assert_msg((state == STATE_OWNED ? STATE_SHARED : state) == expected,
                      "%s: thread %zu of %zu is %s", name, thread, thread_count,
                      state_names[state]);
    }
    ck_assert_uint_eq(owners, promised == STATE_OWNED && protocol != MESI);
    if (promised == STATE_SHARED || promised == STATE_OWNED)
        ck_assert_uint_eq(thread_count, trial->cpus.count);
}

START_TEST(every_event_starts_in_its_state) {
    static const size_t thread_counts[] = {2, 3, 8};
    struct machine_model model = {.shape = EIGHT_CORES, .protocol = (enum protocol)(_i / 3)};
    struct role_request roles = NO_ROLE_REQUEST;
    roles.thread_count = thread_counts[_i % 3];
    AUTO(topology_free) struct topology topology = {0};
    AUTO(engine_close) struct engine engine = {0};
    struct error error;
    ASSERT_DONE(topology_from_synthetic(model.shape, &topology, &error) &&
                    engine_open(&engine, simulator_open(&topology, &model), 1, &error),
                error);
    size_t checked = 0;
    for (const struct event *event = events; event < events + event_count; event++) {
        struct scenario scenario = scenario_of_event(event);
        if (promised_state(event->name) == STATE_NONE ||
            scenario.least_threads > roles.thread_count)
            continue;
        AUTO(trial_free) struct trial trial = {0};
        ASSERT_DONE(trial_plan(&topology, &engine.rig->port, &scenario, &roles,
                               &DEFAULT_TRIAL_SETTINGS, &trial, &error),
                    error);
        ck_assert_int_eq(trial.state, promised_state(event->name));
        AUTO(script_free) struct script script;
        script_write(&script, &engine, &trial);
        struct block block;
        ASSERT_DONE(block_play(&engine, &script, 0, 4, INFINITY, &block, &error), error);
        check_states(engine.rig, &trial, script.play.thread_count, model.protocol);
        checked++;
    }
    ck_assert_uint_eq(checked, roles.thread_count == 2 ? 33 : 40);
}
END_TEST

static const struct {
    double step_ns, interrupts_per_ms;
} timers[] = {{0, 0}, {10, 0}, {42, 0}, {0, 20}, {10, 20}, {42, 20}};

START_TEST(the_latencies_are_recovered) {
    static const struct {
        const char *options;
        double ns;
    } cases[] = {
        {"-t LOAD_FROM_MODIFIED -x 0 -y 2", 25},
        {"-t 8 -x 0 -y 6", 80},
        {"-t CAS_ON_MODIFIED -x 0 -y 12", 195},
        {"-t STORE_ON_SHARED --cpus 0,2,4,12", 195},
        {"-t LOAD_FROM_OWNED --cpus 0,2,6", 80},
        {"-t LOAD_FROM_INVALID", 100},
        {"-t FAI_ON_INVALID --home 1", 215},
        {"-t 7 -x 0 -y 2 --level l3", MODEL_L3_NS},
        {"-t 7 -x 3 -y 3 --level l2", MODEL_L2_NS},
        {"-t FAI -x 3 -y 3", MODEL_L1_NS + MODEL_WRITE_NS},
        {"-t LOAD_FROM_L1", MODEL_L1_NS},
        {"-t 27 -m 8M", MODEL_L3_NS},
        {"-t PINGPONG_CAS -x 0 -y 6", 85},
        {"-t 7 -x 0 -y 2 --batch 1 -r 40000", 25},
        {"-t 7 -x 0 -y 6 -s 1", 80},
        {"--steps x:store,(y:load),z:cas --cpus 0,2,6", 85},
    };
    struct machine_model model = {.shape = SERVER,
                                  .protocol = MOESI,
                                  .step_ns = timers[_i].step_ns,
                                  .interrupts_per_ms = timers[_i].interrupts_per_ms};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_JSON json_t *document = must_simulate(&model, cases[i].options);
        const json_t *result = first_result(document);
        ck_assert_msg(fabs(get_number(result, "latency_ns") / cases[i].ns - 1) < 0.02, "%s gave %g",
                      cases[i].options, get_number(result, "latency_ns"));
        ASSERT_NEAR(get_number(result, "core_ghz"), MODEL_GHZ, 0.01);
        ck_assert_msg(has_text(result, "observed_state", get_text(result, "state")) &&
                          !has_warning(result, "state_differs"),
                      "%s saw %s", cases[i].options, get_text(result, "observed_state"));
        ck_assert_int_eq(get_number(result, "retaken") > 0, model.interrupts_per_ms > 0);
        if (model.step_ns > 0)
            ASSERT_NEAR(get_number(json_object_get(json_object_get(document, "machine"), "timer"),
                                   "step_ns"),
                        model.step_ns, 0.03);
    }
}
END_TEST

START_TEST(a_megahertz_timer_gives_the_mean_or_a_refusal) {
    AUTO_JSON json_t *document =
        must_simulate(&(struct machine_model){.shape = EIGHT_CORES, .step_ns = 1000},
                      "-t LOAD_FROM_MODIFIED,LOAD_FROM_L1");
    ASSERT_NEAR(get_number(first_result(document), "latency_ns"), 25, 0.02);
    ASSERT_NEAR(get_number(json_array_get(json_object_get(document, "results"), 1), "latency_ns"),
                MODEL_L1_NS, 0.02);
    struct error error;
    ck_assert_ptr_null(simulate(&(struct machine_model){.shape = EIGHT_CORES, .step_ns = 1000},
                                "-t 7 --batch 1 -r 20", &error));
    ASSERT_HAS(error.message, "too coarse");
    ck_assert_ptr_null(
        simulate(&(struct machine_model){.shape = EIGHT_CORES, .step_ns = 1e6}, "-t 7", &error));
    ck_assert_int_eq(error.status, STATUS_UNSUPPORTED);
}
END_TEST

START_TEST(each_fault_gets_its_warning) {
    static const struct {
        struct machine_model model;
        const char *options, *code, *state;
    } cases[] = {
        {{.protocol = MESI}, "-t STORE_ON_OWNED", NULL, "shared"},
        {{.protocol = MIGRATORY}, "-t STORE_ON_OWNED", NULL, "owned"},
        {{.protocol = MIGRATORY}, "--steps x:store,y:load,x:load", "state_differs", "modified"},
        {{.far_atomics = true}, "-t FAI", "state_differs", "invalid"},
        {{.system_cache = true}, "-t LOAD_FROM_INVALID", "state_differs", "system cache"},
        {{.is_one_core = true}, "-t 7", "remote_as_local", NULL},
        {{.hides_placement = true}, "-t 7", "placement_unverified", "modified"},
        {{.slowdown_at_ns = 0.5e6}, "-t 7", "blocks_disagree", "modified"},
        {{.interrupts_per_ms = 1500}, "-t 7", "busy_cpu", "modified"},
        {{.step_ns = 42},
         "-t 7 --precision 0.001% --time-limit 20ms",
         "precision_not_reached",
         "modified"},
        {{.step_ns = 0}, "-t 7 --time-limit 1ms", "time_limit", "modified"},
        {{.step_ns = 42}, "-t 7 --batch 1", "coarse_timer", "modified"},
    };
    struct machine_model model = cases[_i].model;
    model.shape = EIGHT_CORES;
    AUTO_JSON json_t *document = must_simulate(&model, cases[_i].options);
    const json_t *result = first_result(document);
    ck_assert_msg(cases[_i].code ? has_warning(result, cases[_i].code)
                                 : !json_array_size(json_object_get(result, "warnings")),
                  "%g ns, %g retaken", get_number(result, "latency_ns"),
                  get_number(result, "retaken"));
    if (cases[_i].state)
        ck_assert_str_eq(get_text(result, "observed_state"), cases[_i].state);
    if (model.far_atomics)
        ck_assert(json_is_false(json_object_get(result, "line_moved")));
}
END_TEST

START_TEST(a_rising_clock_is_waited_for) {
    AUTO_JSON json_t *document = must_simulate(
        &(struct machine_model){.shape = EIGHT_CORES, .scheduler.governor = (enum governor)_i},
        "-t 7");
    ASSERT_NEAR(get_number(first_result(document), "latency_ns"), 25, 0.02);
    ASSERT_NEAR(get_number(first_result(document), "core_ghz"), MODEL_GHZ, 0.01);
}
END_TEST

START_TEST(precision_and_runs_are_honoured) {
    AUTO_JSON json_t *document =
        must_simulate(&(struct machine_model){.shape = EIGHT_CORES, .step_ns = 42},
                      "-t 7 --precision 0.1% --runs 4");
    const json_t *result = first_result(document);
    ck_assert_double_le(get_number_at(result, "interval_ns", 1) / get_number(result, "latency_ns"),
                        1.00101);
    ck_assert(get_number(result, "samples") > 4 * 1024 && get_number(result, "runs") == 4 &&
              get_number(result, "latency_spread_ns") > 0);
}
END_TEST

START_TEST(a_seed_repeats_a_run) {
    struct machine_model model = {.shape = EIGHT_CORES, .step_ns = 10};
    AUTO_JSON json_t *first = must_simulate(&model, "matrix --seed 7 --passes 1");
    AUTO_JSON json_t *again = must_simulate(&model, "matrix --seed 7 --passes 1");
    AUTO_JSON json_t *other = must_simulate(&model, "matrix --seed 8 --passes 1");
    ck_assert(json_equal(first_result(first), first_result(again)) &&
              !json_equal(first_result(first), first_result(other)));
}
END_TEST

START_TEST(placements_that_change_the_event_are_refused) {
    static const char *const cases[][2] = {
        {"-t STORE_ON_SHARED -x 2 -y 2", "is not shared"},
        {"-t CAS_ON_OWNED -x 0 -y 1", "is not shared or owned"},
        {"-t CAS_CONCURRENT -x 2 -y 2", "cannot contend"},
        {"-t PINGPONG_CAS -x 2 -y 2", "cannot contend"},
        {"-t FAI_ON_SHARED_NO_COPY --cpus 0,1,4", "no copy"},
        {"-t 9 -c 2", "needs 3 threads"},
        {"-t 3 -c 25", "needs 25 CPUs"},
        {"-t 11 --level l2", "no holder"},
        {"-t 7 --home 2", "node 2 does not exist"},
        {"-t 3 -c 4 -o 5", "CPU -2 does not exist"},
    };
    struct error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_ptr_null(simulate(&(struct machine_model){.shape = SERVER}, cases[i][0], &error));
        ASSERT_HAS(error.message, cases[i][1]);
    }
    ck_assert_ptr_null(
        simulate(&(struct machine_model){.shape = SERVER, .has_no_flush = true}, "-t 8", &error));
    ASSERT_HAS(error.message, "needs a flush");
}
END_TEST

START_TEST(threads_go_where_the_classic_flags_say) {
    static const char *const cases[][2] = {{"-t 7", "0,1"},
                                           {"-t 7 -y 0", "1,0"},
                                           {"-t 3", "0,2"},
                                           {"-t 3 -x 0 -y 2 -z 12", "0,2"},
                                           {"-t 3 -c 3 -x 0 -y 2 -z 12", "0,2,12"},
                                           {"-t 3 -c 5 -x 20 -o -4", "20,1,2,7,8"},
                                           {"-t 9 -x2 -y12", "2,12,3"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_JSON json_t *document = must_simulate(&(struct machine_model){.shape = SERVER},
                                                   label_of("%s -r 10", cases[i][0]).text);
        AUTO_FREE char *cpus = ids_text(json_object_get(first_result(document), "cpus"));
        ck_assert_str_eq(cpus, cases[i][1]);
    }
}
END_TEST

START_TEST(the_distance_is_to_the_holder_that_sets_the_cost) {
    static const char *const cases[][2] = {{"-t LOAD_FROM_SHARED --cpus 12,0,2", "same_l3"},
                                           {"-t LOAD_FROM_SHARED --cpus 12,2,2", "same_cpu"},
                                           {"-t STORE_ON_SHARED --cpus 0,2,12", "other_package"},
                                           {"-t CAS_CONCURRENT -c 24", "other_package"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_JSON json_t *document = must_simulate(&(struct machine_model){.shape = SERVER},
                                                   label_of("%s -r 10", cases[i][0]).text);
        ck_assert_str_eq(get_text(first_result(document), "distance"), cases[i][1]);
    }
}
END_TEST

void add_engine_tests(TCase *tests) {
    tcase_add_test(tests, the_distance_is_to_the_holder_that_sets_the_cost);
    tcase_add_loop_test(tests, every_event_starts_in_its_state, 0, 3 * PROTOCOL_COUNT);
    tcase_add_loop_test(tests, the_latencies_are_recovered, 0, COUNT_OF(timers));
    tcase_add_test(tests, a_megahertz_timer_gives_the_mean_or_a_refusal);
    tcase_add_loop_test(tests, each_fault_gets_its_warning, 0, 12);
    tcase_add_loop_test(tests, a_rising_clock_is_waited_for, 0, GOVERNOR_COUNT);
    tcase_add_test(tests, precision_and_runs_are_honoured);
    tcase_add_test(tests, a_seed_repeats_a_run);
    tcase_add_test(tests, placements_that_change_the_event_are_refused);
    tcase_add_test(tests, threads_go_where_the_classic_flags_say);
}

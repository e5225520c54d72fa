/* The real rig from a raw window to a figure, with known answers and no timing. */

#include "base/index.h"
#include "base/stop.h"
#include "engine/block.h"
#include "stats/summary.h"
#include "support/recorder.h"
#include "unit/suites.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

#define RECORDER AUTO(recorder_close) struct recorder *recorder = recorder_open()

static struct trial trial_of(const struct recorder *recorder, const char *name,
                             struct trial_settings settings) {
    const struct event *event = NULL;
    struct trial trial;
    struct error error;
    settings.headline_only = true;
    ASSERT_DONE(event_find(name, &event, &error) &&
                    trial_plan_on(&recorder->topology, &recorder->engine.rig->port, event,
                                  (int[]){recorder->cpu, recorder->cpu}, 2, &settings, &trial,
                                  &error),
                error);
    return trial;
}

static struct measurement measured(struct recorder *recorder, const char *name,
                                   struct trial_settings settings) {
    AUTO(trial_free) struct trial trial = trial_of(recorder, name, settings);
    struct measurement measurement;
    struct error error;
    ASSERT_DONE(measure(&recorder->engine, &trial,
                        &(struct sampling){.samples = 64, .limit_s = 10, .blocks = 4}, &measurement,
                        &error),
                error);
    return measurement;
}

START_TEST(the_timer_is_calibrated) {
    RECORDER;
    ASSERT_NEAR(recorder->engine.timer.ticks_per_ns, SCRIPT_TICKS_PER_NS, 1e-4);
    ASSERT_NEAR(recorder->engine.timer.step_ticks, 1, 0.1);
}
END_TEST

/* A sample is the window less its baseline, for one operation, and the local cost. */
static const struct {
    const char *event;
    size_t batch;
    double ticks, local_ticks, baseline_ticks;
} corrected[] = {
    {"LOAD_FROM_MODIFIED", 1, SCRIPT_MISS - SCRIPT_HIT + SCRIPT_LINK, SCRIPT_LINK,
     SCRIPT_WINDOW + SCRIPT_HIT + SCRIPT_BARRIER},
    {"LOAD_FROM_INVALID", 8, SCRIPT_MISS - SCRIPT_HIT + SCRIPT_LINK, SCRIPT_LINK,
     SCRIPT_WINDOW + 8 * (SCRIPT_HIT + SCRIPT_BARRIER)},
    {"STORE_ON_MODIFIED", 4, SCRIPT_MISS, SCRIPT_HIT,
     SCRIPT_WINDOW + 4 * (SCRIPT_HIT + SCRIPT_BARRIER)},
    {"CAS_ON_EXCLUSIVE", 32, SCRIPT_MISS, SCRIPT_HIT,
     SCRIPT_WINDOW + 32 * (SCRIPT_HIT + SCRIPT_BARRIER)},
    {"LOAD_FROM_L1", 0, SCRIPT_LINK, 0, SCRIPT_WINDOW + SCRIPT_CYCLE},
    {"MFENCE", 0, SCRIPT_LINK, 0, SCRIPT_WINDOW + SCRIPT_CYCLE},
};

START_TEST(a_window_becomes_the_known_figure) {
    RECORDER;
    struct trial_settings settings = DEFAULT_TRIAL_SETTINGS;
    settings.batch = corrected[_i].batch;
    AUTO(measurement_free)
    struct measurement measurement = measured(recorder, corrected[_i].event, settings);
    ASSERT_NEAR(measurement.latency_ns, corrected[_i].ticks / SCRIPT_TICKS_PER_NS, 0.003);
    ck_assert_double_eq_tol(measurement.local_ns, corrected[_i].local_ticks / SCRIPT_TICKS_PER_NS,
                            1e-3);
    ASSERT_NEAR(measurement.steps[0].correction_ticks, corrected[_i].baseline_ticks, 1e-9);
    ASSERT_NEAR(measurement.core_ghz, (double)SCRIPT_TICKS_PER_NS / SCRIPT_CYCLE, 1e-4);
    ck_assert(measurement.steps[0].count == 64 && !measurement.retaken && !measurement.doubts);
}
END_TEST

START_TEST(an_interrupted_window_is_retaken) {
    RECORDER;
    size_t retaken = 0;
    /* Each window in turn, of which some only warm up. */
    for (size_t window = 1; window < 200; window++) {
        recorder->stalled_window = window;
        AUTO(measurement_free)
        struct measurement measurement =
            measured(recorder, "FAI_ON_MODIFIED", DEFAULT_TRIAL_SETTINGS);
        ASSERT_NEAR(measurement.latency_ns, (double)SCRIPT_MISS / SCRIPT_TICKS_PER_NS, 1e-3);
        ck_assert(measurement.retaken <= 1 && measurement.steps[0].count == 64);
        retaken += measurement.retaken;
    }
    ck_assert_uint_ge(retaken, 64);
}
END_TEST

enum { ROUNDS = 20, BATCH = 8 };

/* Plays one block, and leaves only its calls in the record. */
static void play(struct recorder *recorder, const char *name, struct trial_settings settings,
                 size_t line_set) {
    AUTO(trial_free) struct trial trial = trial_of(recorder, name, settings);
    AUTO(script_free) struct script script;
    script_write(&script, &recorder->engine, &trial);
    struct block block;
    struct error error;
    recorder->call_count = 0;
    ASSERT_DONE(block_play(&recorder->engine, &script, line_set, ROUNDS, INFINITY, &block, &error),
                error);
}

/* The windows of the recorded rounds, which are the last. */
static void find_windows(const struct recorder *recorder, const struct kernel_call **windows) {
    size_t found = ROUNDS;
    for (size_t i = recorder->call_count; i-- > 0 && found;)
        if (recorder->calls[i].is_timed && recorder->calls[i].is_on_pool)
            windows[--found] = &recorder->calls[i];
    ck_assert_uint_eq(found, 0);
}

START_TEST(a_window_meets_fresh_lines_in_no_order) {
    RECORDER;
    play(recorder, "STORE_ON_MODIFIED", DEFAULT_TRIAL_SETTINGS, 0);
    const struct kernel_call *windows[ROUNDS];
    find_windows(recorder, windows);
    size_t page_bytes = base_page_bytes();
    size_t rises = 0;
    uint32_t pages_used = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        const struct kernel_call *window = windows[round];
        const struct kernel_call *baseline = window - 1;
        const struct kernel_call *preparation = window - 2;
        ck_assert(window->kernel == KERNEL_STORE && window->count == BATCH);
        ck_assert(baseline->kernel == KERNEL_STORE && baseline->count == BATCH &&
                  baseline->is_timed && !baseline->is_on_pool);
        ck_assert(preparation->count == BATCH && preparation->is_on_pool);
        ck_assert_mem_eq(preparation->offsets, window->offsets, sizeof window->offsets);
        uint32_t pages = 0;
        for (size_t i = 0; i < BATCH; i++) {
            pages |= 1U << window->offsets[i] / page_bytes;
            rises += i && window->offsets[i] > window->offsets[i - 1];
            ck_assert_uint_eq(window->offsets[i] % (2 * recorder->engine.rig->port.line_bytes), 0);
        }
        ck_assert_int_eq(__builtin_popcount(pages), BATCH);
        pages_used |= pages;
    }
    ck_assert_int_gt(__builtin_popcount(pages_used), 28);
    ASSERT_NEAR((double)rises, ROUNDS * (BATCH - 1) / 2.0, 0.25);
}
END_TEST

START_TEST(the_delay_before_a_window_varies) {
    RECORDER;
    recorder->engine.timer.step_ticks = 20;
    play(recorder, "LOAD_FROM_MODIFIED", DEFAULT_TRIAL_SETTINGS, 0);
    const struct kernel_call *windows[ROUNDS];
    find_windows(recorder, windows);
    double delays[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++)
        delays[round] = (double)(windows[round]->start_ticks - windows[round][-1].end_ticks);
    ck_assert_double_gt(quantile_of(delays, ROUNDS, 1) - quantile_of(delays, ROUNDS, 0), 20);
}
END_TEST

START_TEST(each_set_and_each_run_has_other_lines) {
    RECORDER;
    AUTO(index_free) struct index lines = {0};
    struct error error;
    for (size_t set = 0; set < 2 * MOST_LINES / LIVE_LINES; set++) {
        if (set == MOST_LINES / LIVE_LINES)
            engine_renew_memory(&recorder->engine);
        struct line_set chosen;
        ASSERT_DONE(hardware_lines(recorder_hardware(recorder), recorder->cpu, recorder->home,
                                   set % LIVE_LINES, 0, (struct named_lines){.count = 1}, &chosen,
                                   &error),
                    error);
        for (size_t i = 0; i < LIVE_LINES; i++)
            index_of(&lines, (uintptr_t)chosen.base + chosen.offsets[i], 0);
    }
    ck_assert_uint_eq(lines.count, 2UL * MOST_LINES);
    AUTO(measurement_free)
    struct measurement measurement = measured(recorder, "FAI", DEFAULT_TRIAL_SETTINGS);
    AUTO(index_free) struct index bases = {0};
    for (size_t i = 0; i < recorder->call_count; i++)
        if (recorder->calls[i].is_on_pool)
            index_of(&bases, (uintptr_t)recorder->calls[i].base, 0);
    ck_assert(measurement.lines_used == 4UL * LIVE_LINES && bases.count >= 2);
}
END_TEST

START_TEST(a_cas_fails_half_the_time_unless_asked_not_to) {
    RECORDER;
    struct trial_settings settings = DEFAULT_TRIAL_SETTINGS;
    settings.succeed = _i;
    play(recorder, "CAS_ON_MODIFIED", settings, 0);
    const struct kernel_call *windows[ROUNDS];
    find_windows(recorder, windows);
    size_t successes = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        successes += windows[round]->sum == BATCH * windows[round]->expected;
        ck_assert_uint_eq(windows[round][-1].sum, BATCH * windows[round][-1].expected);
    }
    ck_assert_uint_eq(successes, _i ? ROUNDS : ROUNDS / 2);
}
END_TEST

START_TEST(an_invalid_line_has_its_region_flushed_and_time_to_reach_memory) {
    RECORDER;
    play(recorder, "LOAD_FROM_INVALID", DEFAULT_TRIAL_SETTINGS, 0);
    size_t line_bytes = recorder_hardware(recorder)->least_line_bytes;
    for (const struct kernel_call *call = recorder->calls; call < recorder->calls + LIVE_LINES;
         call++) {
        ck_assert(call->kernel == KERNEL_FLUSH && call->is_on_pool &&
                  (uintptr_t)call->base % (4 * KIB) == 0);
        ck_assert(call->count == 4 * KIB / line_bytes && call->offsets[1] == line_bytes);
        ck_assert(call == recorder->calls || call->base > call[-1].base);
    }
    const struct kernel_call *windows[ROUNDS];
    find_windows(recorder, windows);
    const struct kernel_call *flush = windows[0] - 2;
    ck_assert(flush->kernel == KERNEL_FLUSH &&
              flush[1].start_ticks - flush->end_ticks >= 500UL * SCRIPT_TICKS_PER_NS);
}
END_TEST

static void unmap_pages(const struct region *region) {
    ck_assert_int_eq(madvise(region->start, region->bytes, MADV_DONTNEED), 0);
    madvise(region->start, region->bytes, MADV_NOHUGEPAGE);
}

static size_t bytes_touched(const struct region *region) {
    size_t page_count = region->bytes / base_page_bytes();
    AUTO_FREE unsigned char *present = allocate(page_count, 1);
    ck_assert_int_eq(mincore(region->start, region->bytes, present), 0);
    size_t bytes = 0;
    for (size_t i = 0; i < page_count; i++)
        bytes += (present[i] & 1) * base_page_bytes();
    return bytes;
}

START_TEST(an_eviction_walks_past_the_cache) {
    static const size_t walked_bytes[LEVEL_COUNT] = {[LEVEL_L2] = 512 * KIB, [LEVEL_L3] = 6 * MIB};
    RECORDER;
    struct cpu *cpu = recorder->topology.cpu_by_id[recorder->cpu];
    memcpy(cpu->cache_bytes, (size_t[]){48 * KIB, 3 * MIB, 36 * MIB}, sizeof cpu->cache_bytes);
    memset(cpu->cache, 0, sizeof cpu->cache);
    struct trial_settings settings = DEFAULT_TRIAL_SETTINGS;
    settings.level = (enum cache_level)_i;
    play(recorder, "LOAD_FROM_MODIFIED", settings, 0);
    const struct region *evictor = &recorder_hardware(recorder)->evictors[cpu->id];
    unmap_pages(evictor);
    play(recorder, "LOAD_FROM_MODIFIED", settings, 0);
    ck_assert_uint_eq(bytes_touched(evictor), walked_bytes[_i]);
    /* The baseline's lines were pushed out too, and are brought back first. */
    const struct kernel_call *windows[ROUNDS];
    find_windows(recorder, windows);
    ck_assert(!windows[0][-2].is_timed && !windows[0][-2].is_on_pool);
}
END_TEST

START_TEST(a_cycle_meets_each_line_once_a_lap_in_orders_that_differ) {
    static const struct {
        size_t slots, orders;
    } cases[] = {{13, 1}, {4096, 4}, {(1 << 17) + 4, 2}};
    RECORDER;
    size_t slots = cases[_i].slots;
    struct cycle cycle = {
        .cpu = recorder->cpu, .home = recorder->home, .slot_count = slots, .stride_bytes = 64};
    struct error error;
    ASSERT_DONE(engine_lay_cycle(&recorder->engine, &cycle, &error), error);
    const struct hardware *hardware = recorder_hardware(recorder);
    AUTO_FREE size_t *met_at = allocate(slots, sizeof *met_at);
    AUTO(index_free) struct index successions = {0};
    AUTO(index_free) struct index strides = {0};
    char *at = hardware->cycle_cursor;
    size_t least_gap = SIZE_MAX;
    size_t most_gap = 0;
    size_t length = 0;
    for (size_t step = 1; step <= 2 * cases[_i].orders * slots; step++) {
        char *next = *(char **)at;
        size_t line = (size_t)(at - hardware->cycle_memory.start) / 64;
        size_t next_line = (size_t)(next - hardware->cycle_memory.start) / 64;
        least_gap = met_at[line] ? min_size(least_gap, step - met_at[line]) : least_gap;
        most_gap = max_size(most_gap, step - met_at[line]);
        met_at[line] = step;
        index_of(&successions, line, next_line);
        index_of(&strides, next_line - line, 0);
        at = next;
        length = !length && at == hardware->cycle_cursor ? step : length;
    }
    ck_assert_uint_eq(length, cases[_i].orders * slots);
    ck_assert(4 * least_gap >= 3 * slots && 4 * most_gap <= 5 * slots);
    ck_assert_double_gt((double)successions.count, 0.98 * (double)length);
    ck_assert_uint_gt(strides.count, slots / 2);
}
END_TEST

START_TEST(a_chase_goes_on_where_it_stopped) {
    RECORDER;
    struct trial_settings settings = DEFAULT_TRIAL_SETTINGS;
    settings.chase_bytes = MIB;
    AUTO(measurement_free)
    struct measurement measurement = measured(recorder, "LOAD_FROM_MEM_SIZE", settings);
    ck_assert(measurement.step_count > 0);
    const struct hardware *hardware = recorder_hardware(recorder);
    ck_assert_uint_eq(hardware->cycle_slots * recorder->engine.rig->port.line_bytes, MIB);
    char *at = hardware->cycle_cursor;
    play(recorder, "LOAD_FROM_MEM_SIZE", settings, 0);
    size_t steps = 0;
    for (; at != hardware->cycle_cursor; steps++)
        at = *(char **)at;
    ck_assert_uint_ge(steps, (size_t)ROUNDS * PORT_UNROLL);
}
END_TEST

START_TEST(bandwidth_is_the_bytes_that_were_read) {
    enum { STRETCH_BYTES = 8 * TRAFFIC_BURST_BYTES, STRETCHES = 40 };
    RECORDER;
    struct rig *rig = recorder->engine.rig;
    struct traffic traffic = {&recorder->cpu, 1, recorder->home, 4 * MIB,
                              .duration_ticks = STRETCHES * SCRIPT_READING};
    struct error error;
    ASSERT_DONE(rig->operations->run_traffic(rig, &traffic, &error), error);
    const struct region *memory = &recorder_hardware(recorder)->traffic_memory;
    unmap_pages(memory);
    for (int run = 0; run < 2; run++)
        ASSERT_DONE(rig->operations->run_traffic(rig, &traffic, &error), error);
    ck_assert_uint_eq(bytes_touched(memory), 2UL * STRETCHES * STRETCH_BYTES);
    ASSERT_NEAR(traffic.bytes_per_tick, (double)STRETCH_BYTES / SCRIPT_READING, 1e-9);
    ck_assert_double_eq(traffic.lost_ticks, 0);

    recorder->stalled_reading = 10;
    ASSERT_DONE(rig->operations->run_traffic(rig, &traffic, &error), error);
    ASSERT_NEAR(traffic.lost_ticks, 1e6, 1e-3);
    traffic.pause_cycles = 4800;
    ASSERT_DONE(rig->operations->run_traffic(rig, &traffic, &error), error);
    ASSERT_NEAR(traffic.bytes_per_tick, TRAFFIC_BURST_BYTES / 4800.0, 1e-3);
}
END_TEST

START_TEST(a_loaded_chase_gives_the_time_of_one_load) {
    RECORDER;
    struct rig *rig = recorder->engine.rig;
    struct traffic traffic = {&recorder->cpu, 1, recorder->home, .chasing = true,
                              .duration_ticks = 1e5};
    struct error error;
    ASSERT_DONE(engine_lay_cycle(
                    &recorder->engine,
                    &(struct cycle){recorder->cpu, recorder->home, 1024, 64, .small_pages = true},
                    &error) &&
                    rig->operations->run_traffic(rig, &traffic, &error),
                error);
    ASSERT_NEAR(traffic.chase_ticks, SCRIPT_LINK + SCRIPT_READING / 128.0, 1e-9);
    ck_assert_double_eq(traffic.bytes_per_tick, 0);
}
END_TEST

static struct contender *contend(struct recorder *recorder, enum operation operation,
                                 double think_ticks, bool *adds_up) {
    struct contest contest = {&recorder->cpu,
                              1,
                              recorder->home,
                              .operation = operation,
                              .think_ticks = think_ticks,
                              .duration_ticks = 2e7,
                              .contenders = allocate_apart(1, sizeof(struct contender))};
    struct error error;
    ASSERT_DONE(
        recorder->engine.rig->operations->run_contest(recorder->engine.rig, &contest, &error),
        error);
    *adds_up = contest.adds_up;
    return contest.contenders;
}

START_TEST(a_contest_counts_and_times_its_operations) {
    RECORDER;
    bool adds_up = false;
    double think_ticks = _i * 1000;
    AUTO_FREE struct contender *one = contend(recorder, OP_FAI, think_ticks, &adds_up);
    ck_assert(adds_up && one->attempts == one->operations &&
              one->window_count == CONTENDER_WINDOWS);
    /* With time to think, more operations are timed. */
    ASSERT_NEAR(one->elapsed_ticks / (double)one->operations,
                SCRIPT_MISS + think_ticks + 2.0 * SCRIPT_READING / (_i ? 6 : 128), 0.005);
    ASSERT_NEAR(one->elapsed_ticks, 2e7, 0.005);
    ASSERT_NEAR(mean_of(one->window_ticks, one->window_count), SCRIPT_MISS, 1e-6);
}
END_TEST

START_TEST(threads_at_once_all_keep_to_one_line) {
    RECORDER;
    AUTO(trial_free) struct trial trial = trial_of(recorder, "FAI", DEFAULT_TRIAL_SETTINGS);
    trial.event.manner = AT_ONCE;
    trial.actions[0] = trial.actions[1];
    trial.action_count = 1;
    trial.headline = 0;
    AUTO(script_free) struct script script;
    script_write(&script, &recorder->engine, &trial);
    struct block block;
    struct error error;
    ASSERT_DONE(block_play(&recorder->engine, &script, 0, 4, INFINITY, &block, &error), error);
    const struct kernel_call *call = &recorder->calls[recorder->call_count - 1];
    ck_assert(call->is_on_pool && call->count > 1 &&
              call->offsets[0] == call->offsets[call->count - 1]);
}
END_TEST

START_TEST(a_contest_sees_retries_and_lost_updates) {
    RECORDER;
    bool adds_up = true;
    recorder->drops_updates = true;
    free(contend(recorder, OP_FAI, 0, &adds_up));
    ck_assert(!adds_up);
    recorder->spoils_cas = true;
    AUTO_FREE struct contender *retrying = contend(recorder, OP_CAS, 0, &adds_up);
    ck_assert_uint_gt(retrying->attempts, 1000 + retrying->operations);
}
END_TEST

/* Two readings lie 15 ns apart, and the one after a walk comes 6,400 ns later still. */
static double clock_of_chain(void) {
    static size_t readings;
    size_t reading = readings++;
    size_t walks = (reading + 1) / 3;
    return 15.0 * (double)reading + 6400.0 * (double)walks + (walks >= 9 ? 1e6 : 0);
}

START_TEST(the_plain_chain_divides_its_time_by_its_steps) {
    static const struct {
        enum operation operation;
        enum line_state state;
        double steps;
        size_t flushes;
    } cases[] = {{OP_LOAD, STATE_MODIFIED, 1024, 0},
                 {OP_FAI, STATE_EXCLUSIVE, 1024, 32UL * 32},
                 {OP_TAS, STATE_INVALID, 32, 32UL * 32},
                 {OP_CHASE, STATE_NONE, 1024, 0}};
    RECORDER;
    struct rig *rig = recorder->engine.rig;
    recorder_hardware(recorder)->clock_ns = clock_of_chain;
    struct chain chain = {cases[_i].operation,     cases[_i].state, recorder->cpu,
                          recorder->cpu,           recorder->home,  .rounds = 32,
                          .cycle_bytes = 64 * KIB, .order_count = 4};
    struct error error;
    ASSERT_DONE(rig->operations->run_chain(rig, &chain, &error), error);
    ASSERT_NEAR(chain.latency_ns, 6400 / cases[_i].steps, 1e-9);
    size_t region_flushes = cases[_i].state == STATE_INVALID
                                ? recorder_hardware(recorder)->chain_memory.bytes / (4 * KIB)
                                : 0;
    ck_assert_uint_eq(recorder->call_count, cases[_i].flushes + region_flushes);
    if (cases[_i].operation != OP_CHASE)
        return;
    char *start = recorder_hardware(recorder)->cycle_memory.start;
    size_t length = 1;
    size_t neighbours = 0;
    for (char *at = *(char **)start; at != start; at = *(char **)at, length++)
        neighbours += labs(*(char **)at - at) <= 256;
    ck_assert(length == 4 * chain.cycle_bytes / rig->port.line_bytes && neighbours < length / 20);
}
END_TEST

START_TEST(the_flush_probe_flushes_what_it_then_loads) {
    RECORDER;
    ck_assert_double_eq(engine_flush_effect_ns(&recorder->engine), 0);
    const struct kernel_call *load = &recorder->calls[recorder->call_count - 1];
    ck_assert(load->kernel == KERNEL_LOAD && load->is_timed && load[-1].kernel == KERNEL_FLUSH &&
              load[-1].base == load->base);
    ck_assert_mem_eq(load->offsets, load[-1].offsets, sizeof load->offsets);
    ck_assert_int_eq(recorder->calls[0].kernel, KERNEL_LOAD);
}
END_TEST

/* One thread that waits for ever more windows, as it would for a partner that had stalled. */
START_TEST(a_play_at_once_ends_at_its_deadline_or_on_a_signal) {
    RECORDER;
    enum { WANTED = 100000 };
    AUTO_FREE double *ticks = allocate(3UL * WANTED, sizeof *ticks);
    struct move move = {.operation = &operations[OP_FAI],
                        .kernel = KERNEL_FAI,
                        .width_bytes = 4,
                        .count = 1,
                        .window_ticks = ticks,
                        .baseline_ticks = ticks + WANTED};
    struct play endless = {&recorder->cpu,
                           1,
                           &move,
                           1,
                           .at_once = true,
                           .home = recorder->home,
                           .live_lines = 1,
                           .name_count = 1,
                           .rounds = WANTED,
                           .gauge_ticks = 10,
                           .limit_ticks = _i ? INFINITY : 1e5,
                           .round_ticks = ticks + 2UL * WANTED,
                           .threads = &(struct thread_report){0}};
    stop_request(_i ? SIGINT : 0);
    struct error error;
    ASSERT_DONE(recorder->engine.rig->operations->play(recorder->engine.rig, &endless, &error),
                error);
    ck_assert(!endless.rounds_played && recorder->call_count < WANTED / 10);
}
END_TEST

void add_window_tests(TCase *tests) {
    tcase_add_test(tests, the_timer_is_calibrated);
    tcase_add_loop_test(tests, a_window_becomes_the_known_figure, 0, COUNT_OF(corrected));
    tcase_add_test(tests, an_interrupted_window_is_retaken);
    tcase_add_test(tests, a_window_meets_fresh_lines_in_no_order);
    tcase_add_test(tests, the_delay_before_a_window_varies);
    tcase_add_test(tests, each_set_and_each_run_has_other_lines);
    tcase_add_loop_test(tests, a_cas_fails_half_the_time_unless_asked_not_to, 0, 2);
    tcase_add_test(tests, an_invalid_line_has_its_region_flushed_and_time_to_reach_memory);
    tcase_add_loop_test(tests, an_eviction_walks_past_the_cache, LEVEL_L2, LEVEL_COUNT);
    tcase_add_loop_test(tests, a_cycle_meets_each_line_once_a_lap_in_orders_that_differ, 0, 3);
    tcase_add_test(tests, a_chase_goes_on_where_it_stopped);
    tcase_add_test(tests, bandwidth_is_the_bytes_that_were_read);
    tcase_add_test(tests, a_loaded_chase_gives_the_time_of_one_load);
    tcase_add_loop_test(tests, a_contest_counts_and_times_its_operations, 0, 2);
    tcase_add_test(tests, threads_at_once_all_keep_to_one_line);
    tcase_add_test(tests, a_contest_sees_retries_and_lost_updates);
    tcase_add_loop_test(tests, the_plain_chain_divides_its_time_by_its_steps, 0, 4);
    tcase_add_test(tests, the_flush_probe_flushes_what_it_then_loads);
    tcase_add_loop_test(tests, a_play_at_once_ends_at_its_deadline_or_on_a_signal, 0, 2);
}

#include "counters/job.h"
#include "counters/l3.h"
#include "counters/tables.h"
#include "counters/validate.h"
#include "counters/verify.h"
#include "engine/hardware.h"
#include "machine/placement.h"
#include "unit/suites.h"

#include <inttypes.h>
#include <stdlib.h>

static struct processor named(const char *name) {
    struct processor processor;
    struct error error;
    ASSERT_DONE(processor_find(name, &processor, &error), error);
    return processor;
}

START_TEST(encodings_match_the_vendors_tables) {
    static const struct {
        const char *model, *event;
        uint64_t config;
    } cases[] = {
        {"sandybridge", "uops_dispatched_port.port_2", 0x0CA1},
        {"haswell", "uops_executed_port.port_0", 0x01A1},
        {"hsw", "uops_executed_port_port_7", 0x80A1},
        {"haswell", "uops_executed_port.port_0:c=1", 0x010001A1},
        {"icelake", "UOPS_DISPATCHED:PORT_4_9", 0x10A1},
        {"graniterapids", "uops_dispatched.port_5_11", 0x20B2},
        {"lunarlake", "mem_load_l3_hit_retired.xsnp_fwd", 0x10D2},
        {"spr", "remote-modified", 0x04D2},
        {"skylakex", "llc-miss", 0x20D1},
        {"zen2", "llc-miss", 0x5843},
        {"zen3", "llc-miss", 0x5C43},
        {"zen5", "llc-miss", 0xDC43},
        {"neoverse-v2", "llc-miss", 0x37},
        {"broadwell", "PAPI_L2_DCW", 0x02F0},
        {"zen5", "r01a1:u", 0x01A1},
        {"spr", "ocr.demand_rfo.l3_hit.snoop_hitm", 0x012A},
        {"zen4", "LLC-load-misses", 0x10002},
        {"broadwell", "uops_dispatched_port.port_1", 0x02A1},
        {"zen3", "ls_dmnd_fills_from_sys.ext_cache_local:pp", 0x0443},
        {"zen2", "ls_refills_from_sys.ls_mabresp_lcl_dram", 0x0843},
        {"zen5", "l3_lookup_state.l3_miss", 0x0300C00000000104},
        {"skylakex", "PAPI_L3_TCM", 0x412E},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct processor processor = named(cases[i].model);
        struct event_code code;
        struct error error;
        /* libpfm4 holds only its own architecture's tables. */
        bool needs_libpfm = strstr(cases[i].event, ":c=") || strstr(cases[i].event, "ocr.");
        if (needs_libpfm && !resolve_with_libpfm(&processor, "uops_issued.any", &code.attr))
            continue;
        ASSERT_DONE(event_resolve(&processor, cases[i].event, &code, &error), error);
        ck_assert_msg(code.attr.config == cases[i].config, "%s is %#" PRIx64, cases[i].event,
                      (uint64_t)code.attr.config);
    }
}
END_TEST

START_TEST(our_table_agrees_with_libpfm) {
    size_t agreed = 0;
    for (const struct model *model = models; model < models + model_count; model++)
        for (const struct native_event *event = native_events;
             event < native_events + native_event_count; event++) {
            struct perf_event_attr attr = {0};
            if (!(model->design & event->designs) ||
                !resolve_with_libpfm(&(struct processor){.model = model, .root = ""}, event->name,
                                     &attr))
                continue;
            /* For these, libpfm4 has the model's own encoding where we use the architectural one.
             */
            if (text_starts_with(event->name, "longest_lat_cache") && model->design & BRIDGES)
                continue;
            ck_assert_msg(attr.config == event->config, "%s on %s is %#" PRIx64 " there",
                          event->name, model->name, (uint64_t)attr.config);
            agreed++;
        }
    ck_assert_uint_gt(agreed, 30);
}
END_TEST

START_TEST(every_set_resolves_on_its_processors) {
    for (const struct model *model = models; model < models + model_count; model++) {
        struct processor processor = {.model = model, .root = ""};
        struct event_code code;
        struct error error;
        for (size_t i = 0; i < alias_count; i++)
            if (aliases[i].designs & model->design)
                ASSERT_DONE(event_resolve(&processor, aliases[i].name, &code, &error), error);
        for (size_t i = 0; i < source_event_count; i++)
            if (source_events[i].designs & model->design)
                ASSERT_DONE(event_resolve(&processor, source_events[i].event, &code, &error),
                            error);
        AUTO_JSON json_t *document = document_new();
        struct counting_job job = {.processor = processor, .dry_run = true, .document = document};
        /* These have no events for their ports, and must say so. */
        bool has_ports = !(model->design & (ATOM_SERVER | AMPERE));
        ck_assert(has_ports ||
                  (!count_command(&job, &(struct stat_request){.ports = true}, &error) &&
                   error.status == STATUS_UNSUPPORTED));
        ASSERT_DONE(
            count_command(&job, &(struct stat_request){.ports = has_ports, .cache = true}, &error),
            error);
        ck_assert_uint_ge(json_array_size(json_object_get(first_result(document), "ports")),
                          has_ports ? 5 : 0);
    }
}
END_TEST

START_TEST(a_model_is_known_or_never_guessed) {
    static const char *const cases[][2] = {
        {"vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel name\t: x\nmodel\t\t: 17", "zen4"},
        {"vendor_id : AuthenticAMD\ncpu family : 25\nmodel : 1", "zen3"},
        {"vendor_id : GenuineIntel\ncpu family : 6\nmodel : 173", "graniterapids"},
        {"CPU implementer\t: 0x41\nCPU part\t: 0xd4f", "neoverse-v2"},
        {"vendor_id : AuthenticAMD\ncpu family : 26\nmodel : 80", NULL},
    };
    AUTO(scratch_remove) struct label root = scratch_folder();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_write(&root, "/proc/cpuinfo", cases[i][0]);
        struct processor processor = processor_under(root.text);
        ck_assert_pstr_eq(processor.model ? processor.model->name : NULL, cases[i][1]);
        struct event_code code;
        struct error error;
        if (!cases[i][1])
            ck_assert(!event_resolve(&processor, "PAPI_L2_DCW", &code, &error) &&
                      error.status == STATUS_UNSUPPORTED);
    }
}
END_TEST

#define DEVICES "/sys/bus/event_source/devices/"

START_TEST(sysfs_formats_and_hybrid_chips_are_read) {
    AUTO(scratch_remove) struct label root = scratch_folder();
    static const char *const files[][2] = {
        {DEVICES "cpu_atom/type", "10"},
        {DEVICES "cpu_atom/cpus", "12-19"},
        {DEVICES "cpu_core/type", "4"},
        {DEVICES "cpu_core/cpus", "0-11"},
        {DEVICES "cpu_core/format/event", "config:0-7,32-35"},
        {DEVICES "cpu_core/format/umask", "config:8-15"},
        {DEVICES "cpu_core/format/filter", "config1:0-63"},
        {DEVICES "cpu_core/events/fills", "event=0x165,umask=0x04"},
        {DEVICES "cpu_core/events/fills.scale", "6.4e-5"},
        {DEVICES "cpu_core/events/fills.unit", "MB"}};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        scratch_write(&root, files[i][0], files[i][1]);
    struct processor processor = processor_under(root.text);
    AUTO(event_codes_free) struct event_codes codes = {0};
    struct error error;
    ASSERT_DONE(
        events_resolve(&processor, "cpu_core/fills,filter=7/u,cycles,r01b2", &codes, &error),
        error);
    ck_assert(codes.count == 3 && codes.items[0].attr.config == 0x100000465 &&
              codes.items[0].attr.config1 == 7 && codes.items[0].attr.exclude_kernel);
    ck_assert(codes.items[0].scale == 6.4e-5 && text_equal(codes.items[0].unit, "MB"));
    ck_assert(text_equal(cpus_that_count(&processor, &codes.items[2]).text, "0-11") &&
              !cpus_that_count(&processor, &codes.items[1]).text[0]);
    ck_assert(!events_resolve(&processor, "cpu_core/umask=0x100/", &codes, &error));
    ASSERT_HAS(error.message, "does not fit its 8 bits");
}
END_TEST

START_TEST(scaling_tells_uncounted_from_zero) {
    ck_assert(reading_estimate((struct reading){10, 400, 100}) == 40 &&
              reading_estimate((struct reading){0, 400, 400}) == 0 &&
              isnan(reading_estimate((struct reading){0, 400, 0})));
}
END_TEST

START_TEST(l3_encodings_match_the_vectors) {
    static const struct {
        const char *model;
        uint64_t configs[L3_SLICE + 1];
    } cases[] = {
        {"zen2",
         {0xFF0F00000000FF04, 0xFF0F000000000104, 0xFF0F000000000090, 0xFF0F000000001F9A, 0, 0,
          0xFF0100000000FF04}},
        {"zen3",
         {0x0300C0000000FF04, 0x0300C00000000104, 0x0300C00000000090, 0x0300C0000000FF9A, 0, 0,
          0x030080000000FF04}},
        {"zen5",
         {0x0300C0000000FF04, 0x0300C00000000104, 0x0303C00000003FAC, 0x0303C00000003FAD,
          0x0303C000000003AD, 0x0303C00000000CAD, 0x030080000000FF04}},
    };
    struct processor processor = named(cases[_i].model);
    for (enum l3_count count = 0; count <= L3_SLICE; count++)
        ck_assert_uint_eq(l3_config(&processor, count), cases[_i].configs[count]);
}
END_TEST

START_TEST(l3_is_discovered_or_its_absence_explained) {
    AUTO(scratch_remove) struct label root = scratch_folder();
    struct processor processor = {.root = root.text};
    AUTO(l3_layout_free) struct l3_layout layout = {0};
    struct error error;
    ck_assert(!l3_discover(&processor, &layout, &error));
    ASSERT_HAS(error.message, "in this VM");
    scratch_write(&root, "/proc/cpuinfo", "flags : fpu perfctr_llc sse");
    ck_assert(!l3_discover(&processor, &layout, &error));
    ASSERT_HAS(error.message, "modprobe amd_uncore");
    scratch_write(&root, DEVICES "amd_l3/type", "11");
    scratch_write(&root, DEVICES "amd_l3/cpumask", "0,8");
    for (int cpu = 0; cpu <= 8; cpu += 8) {
        scratch_write(&root, label_of("/sys/devices/system/cpu/cpu%d/cache/index3/level", cpu).text,
                      "3");
        scratch_write(
            &root, label_of("/sys/devices/system/cpu/cpu%d/cache/index3/shared_cpu_list", cpu).text,
            cpu ? "8-15,24-31" : "0-7,16-23");
    }
    ASSERT_DONE(l3_discover(&processor, &layout, &error), error);
    ck_assert(layout.type == 11 && layout.ccx_count == 2 && layout.ccxs[1].delegate == 8 &&
              layout.ccxs[1].cpus.ids[15] == 31 && !layout.tells_slices_apart);
}
END_TEST

START_TEST(l3_formulas_match_worked_examples) {
    struct processor zen2 = named("zen2");
    struct processor zen4 = named("zen4");
    AUTO_JSON json_t *record = json_object();
    l3_record_figures(
        &zen2, &(struct l3_counts){{4e8, 1e8, 2e9, 1e8, NAN, NAN, 1e8, 3e8, NAN}, 2, 4e9}, record);
    ck_assert(get_number(record, "hit_rate") == 0.75 && get_number(record, "hit_gb_per_s") == 9.6 &&
              get_number(record, "miss_gb_per_s") == 3.2);
    ck_assert(get_number(record, "miss_latency_clocks") == 320 &&
              get_number(record, "miss_latency_ns") == 80 &&
              get_number(record, "outstanding_misses") == 4);
    ck_assert(get_number_at(record, "slice_shares", 1) == 0.75 &&
              isnan(get_number(record, "from_dram_share")));
    l3_record_figures(&zen4, &(struct l3_counts){{0, 0, 9000, 1000, 800, 200, NAN}, 1, NAN},
                      record);
    ck_assert(get_number(record, "miss_latency_ns") == 90 &&
              get_number(record, "from_other_ccx_share") == 0.2);
    ck_assert(json_is_null(json_object_get(record, "hit_rate")) &&
              json_is_null(json_object_get(record, "miss_latency_clocks")));
}
END_TEST

START_TEST(each_verdict_has_its_case) {
    static const struct {
        double counts[2];
        bool is_ceiling;
        unsigned design;
        const char *verdict;
    } cases[] = {{{950, 1100}, false, ZEN5, "pass"},
                 {{800, 900}, false, HSW, "wrong"},
                 {{800, 900}, false, BDW, "known deviation"},
                 {{0, 0}, false, BDW, "wrong"},
                 {{50, 1950}, false, HSW, "suspicious"},
                 {{0, 150}, true, HSW, "pass"},
                 {{100, 150}, true, HSW, "wrong"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_JSON json_t *record = json_object();
        bool is_wrong = judge_counts(&(struct check){.tolerance = 0.1,
                                                     .is_ceiling = cases[i].is_ceiling,
                                                     .deviant_designs = BDW},
                                     cases[i].design, 1000, cases[i].counts, 2, record);
        ck_assert_str_eq(get_text(record, "verdict"), cases[i].verdict);
        ck_assert_int_eq(is_wrong, text_equal(cases[i].verdict, "wrong"));
    }
}
END_TEST

START_TEST(each_event_has_its_origin) {
    static const struct {
        const char *event;
        int requester;
        unsigned origins;
    } cases[] = {{"LOAD_FROM_MODIFIED", 0, 0},
                 {"LOAD_FROM_MODIFIED", 2, FROM_DIRTY_NEIGHBOUR},
                 {"LOAD_FROM_MODIFIED", 6, FROM_FAR_CACHE},
                 {"LOAD_FROM_EXCLUSIVE", 12, FROM_FAR_CACHE | FROM_MEMORY},
                 {"FAI_ON_INVALID", 2, FROM_MEMORY}};
    AUTO(topology_free) struct topology topology = {0};
    struct error error;
    ASSERT_DONE(topology_from_synthetic(SERVER, &topology, &error), error);
    AUTO(engine_close)
    struct engine engine = {.rig = simulator_open(&topology, &(struct machine_model){0})};
    const struct rig *rig = engine.rig;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct event *event = NULL;
        AUTO(trial_free) struct trial trial = {0};
        ASSERT_DONE(event_find(cases[i].event, &event, &error) &&
                        trial_plan_on(&topology, &rig->port, event, (int[]){0, cases[i].requester},
                                      2, &DEFAULT_TRIAL_SETTINGS, &trial, &error),
                    error);
        ck_assert_uint_eq(expected_origins(&topology, &trial), cases[i].origins);
    }
    AUTO(trial_free) struct trial two_holders = {0};
    ASSERT_DONE(trial_plan_on(&topology, &rig->port, event_in_grid(OP_LOAD, STATE_SHARED),
                              (int[]){12, 0, 2}, 3, &DEFAULT_TRIAL_SETTINGS, &two_holders, &error),
                error);
    ck_assert_uint_eq(expected_origins(&topology, &two_holders), BEYOND_L2);
}
END_TEST

static bool watch_word(const void *word, struct event_code *code, struct error *error) {
    return event_resolve(&(struct processor){.root = ""},
                         label_of("mem:%#" PRIxPTR "/4:w:u", (uintptr_t)word).text, code, error);
}

/* A watchpoint on the one fixed line stands in for a counter of fills: the headline hits it once,
 * and its baseline never. */
START_TEST(the_counted_pass_sees_only_the_headline) {
    AUTO(topology_free) struct topology topology = {0};
    AUTO(engine_close) struct engine engine = {0};
    struct error error;
    struct port port;
    port_open(NULL, &port);
    ASSERT_DONE(topology_discover(&topology, &error) &&
                    engine_open(&engine,
                                hardware_rig_open(&topology, &port,
                                                  (struct cpu_policy){.quota_cpus = INFINITY}),
                                1, &error),
                error);
    AUTO(cpu_list_free) struct cpu_list cpus = usable_cpus(&topology, false);
    struct trial_settings settings = DEFAULT_TRIAL_SETTINGS;
    settings.lines = 1;
    AUTO(trial_free) struct trial trial = {0};
    struct line_set lines;
    struct event_code code;
    double count = 0;
    ASSERT_DONE(trial_plan_on(&topology, &port, event_in_grid(OP_FAI, STATE_MODIFIED),
                              (int[]){cpus.ids[0], cpus.ids[0]}, 2, &settings, &trial, &error) &&
                    hardware_lines(hardware_of(engine.rig), cpus.ids[0], trial.settings.home, 0, 0,
                                   (struct named_lines){.count = 1}, &lines, &error) &&
                    watch_word(lines.base + lines.offsets[0], &code, &error) &&
                    count_per_operation(&engine, &trial, &(struct processor){.root = ""}, &code,
                                        &count, &error),
                error);
    ck_assert_double_eq(count, 1);
}
END_TEST

/* The command stops us while it faults, so that a ring of one page must overflow, and then lets us
 * catch up, so that records wrap round its end. */
START_TEST(lost_samples_are_counted) {
    const char *script = "kill -STOP $PPID; for i in 1 2 3 4 5 6 7 8 9; do env true; done; "
                         "kill -CONT $PPID; sleep 0.6; env true";
    const char *const words[] = {"sh", "-c", script};
    AUTO_JSON json_t *document = document_new();
    struct counting_job job = {.processor = processor_under(""),
                               .words = words,
                               .word_count = COUNT_OF(words),
                               .document = document};
    struct error error;
    ASSERT_DONE(sample_command(&job,
                               &(struct profile_request){
                                   .event = "page-faults", .period = 1, .top = 5, .ring_pages = 1},
                               &error),
                error);
    const json_t *result = first_result(document);
    ck_assert(get_number(result, "lost") > 100 && has_warning(result, "samples_lost"));
    ck_assert(get_number(result, "samples") > 20 &&
              get_number(result, "samples") == get_number(result, "events"));
}
END_TEST

void add_counter_tests(TCase *tests) {
    tcase_add_test(tests, encodings_match_the_vendors_tables);
    tcase_add_test(tests, every_set_resolves_on_its_processors);
    tcase_add_test(tests, a_model_is_known_or_never_guessed);
    tcase_add_test(tests, sysfs_formats_and_hybrid_chips_are_read);
    tcase_add_test(tests, scaling_tells_uncounted_from_zero);
    tcase_add_loop_test(tests, l3_encodings_match_the_vectors, 0, 3);
    tcase_add_test(tests, l3_is_discovered_or_its_absence_explained);
    tcase_add_test(tests, l3_formulas_match_worked_examples);
    tcase_add_test(tests, each_verdict_has_its_case);
    tcase_add_test(tests, each_event_has_its_origin);

    struct port port;
    port_open(NULL, &port);
    if (text_equal(port.name, "x86_64") || text_equal(port.name, "aarch64"))
        tcase_add_test(tests, our_table_agrees_with_libpfm);
    else
        skip_tests("the comparison with libpfm4",
                   "it may have none of our processors in this build");
    uint32_t word = 0;
    struct event_code code;
    struct error error;
    AUTO(counter_close) struct counter counter = {0};
    if (!watch_word(&word, &code, &error) ||
        !counter_open(&(struct processor){.root = ""}, &code, THIS_THREAD, &counter, &error)) {
        skip_tests("the tests on real counters", error.message);
        return;
    }
    tcase_add_test(tests, the_counted_pass_sees_only_the_headline);
    tcase_add_test(tests, lost_samples_are_counted);
}

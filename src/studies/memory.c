#include "studies/memory.h"

#include "base/memory.h"
#include "machine/placement.h"
#include "machine/region.h"
#include "stats/plateaus.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

struct point {
    size_t bytes;
    struct runs latency_ns;
};

struct memory_study {
    struct study study;
    struct chaser chaser;
    struct point *points;
    size_t point_count;
    struct runs ways, core_ghz;
    struct routes nodes, loaded;
};

static double point_expected_s(size_t bytes) {
    return 1.5e-3 + (double)bytes / 1.5e9;
}

static bool run_memory(struct study *study, struct session *session, double deadline_s,
                       struct error *error) {
    struct memory_study *memory = (struct memory_study *)study;
    size_t line_bytes = session->port.line_bytes;
    size_t ways = 0;
    /* Each node's own memory comes before the curve, but may take only half of the time. */
    double halfway_s = (session_elapsed_s(session) + deadline_s) / 2;
    memory->nodes.run_count++;
    if (!routes_measure_nodes(&memory->nodes, ROUTE_NEAREST, session, halfway_s, &study->doubts,
                              error) ||
        !chaser_find_ways(&memory->chaser, session, &ways, error))
        return false;
    if (ways)
        runs_add(&memory->ways, (double)ways);
    for (struct point *point = memory->points; point < memory->points + memory->point_count;
         point++) {
        if (session_elapsed_s(session) + 2 * point_expected_s(point->bytes) > deadline_s)
            break;
        double latency_ns = 0;
        if (!chaser_measure(&memory->chaser, session, point->bytes / line_bytes, line_bytes,
                            &latency_ns, error))
            return false;
        runs_add(&point->latency_ns, latency_ns);
        runs_add(&memory->core_ghz, memory->chaser.core_ghz);
        session_advance(session, "memory", point_expected_s(point->bytes));
    }
    study->doubts |=
        memory->chaser.doubts |
        doubt_if(!memory->chaser.small_pages && memory->chaser.page_bytes == base_page_bytes(),
                 DOUBT_SMALL_PAGES);
    return routes_measure_loaded(&memory->loaded, session, &memory->chaser, error) &&
           routes_measure_nodes(&memory->nodes, ROUTE_OTHER, session, deadline_s, &study->doubts,
                                error);
}

static void record_level(const struct memory_study *memory, const struct plateau *plateau,
                         json_t *record) {
    AUTO(runs_free) struct runs runs_ns = {0};
    for (size_t run = 0; run < memory->points[plateau->last].latency_ns.count; run++) {
        AUTO(runs_free) struct runs flat = {0};
        for (size_t i = plateau->first; i <= plateau->last; i++)
            runs_add(&flat, memory->points[i].latency_ns.values[run]);
        runs_add(&runs_ns, runs_figure(&flat));
    }
    record_runs(record, "latency", "ns", &runs_ns);
    put_number(record, "latency_cycles", runs_figure(&runs_ns) * runs_figure(&memory->core_ghz));
}

static void record_levels(const struct memory_study *memory, const struct cpu *cpu,
                          json_t *levels) {
    enum { MOST_LEVELS = 6, FASTEST_MEMORY_NS = 45, SLOWEST_CACHE_NS = 85 };
    AUTO(runs_free) struct runs curve = {0};
    for (size_t i = 0; i < memory->point_count && memory->points[i].latency_ns.count; i++)
        runs_add(&curve, runs_figure(&memory->points[i].latency_ns));
    struct plateau plateaus[MOST_LEVELS];
    if (!curve.count)
        return;
    size_t count = plateaus_of(curve.values, curve.count, plateaus, MOST_LEVELS);
    for (size_t i = 0; i < count; i++) {
        const struct plateau *plateau = &plateaus[i];
        bool is_open = plateau->edge + 1 == curve.count;
        /* A guest may have far less of the last cache than the OS reports. */
        bool is_past_caches = memory->points[plateau->last].bytes > cpu_last_cache_bytes(cpu);
        bool is_memory =
            i + 1 == count &&
            curve.values[plateau->last] > (is_past_caches ? FASTEST_MEMORY_NS : SLOWEST_CACHE_NS);
        /* Further steps come from the TLB, or from others who share the cache. */
        if (!is_memory && i >= LEVEL_COUNT)
            continue;
        json_t *record = append_object(levels);
        put_text(record, "name", is_memory ? "memory" : label_of("L%zu", i + 1).text);
        put_known_count(record, "bytes",
                        is_open || is_memory ? 0 : memory->points[plateau->edge].bytes);
        put_known_count(record, "reported_bytes", is_memory ? 0 : cpu->cache_bytes[i]);
        record_level(memory, plateau, record);
    }
}

static void record_memory(const struct study *study, struct session *session) {
    const struct memory_study *memory = (const struct memory_study *)study;
    const struct cpu *cpu = topology_cpu(session->topology, memory->chaser.cpu);
    json_t *result = study_add_result(study, session, "memory");
    double core_ghz = runs_figure(&memory->core_ghz);
    put_id(result, "cpu", cpu->id);
    put_id(result, "home", memory->chaser.home);
    put_known_count(result, "page_bytes", memory->chaser.page_bytes);
    put_number(result, "core_ghz", core_ghz);
    json_t *points = put_array(result, "points");
    for (const struct point *point = memory->points; point < memory->points + memory->point_count;
         point++) {
        json_t *record = append_object(points);
        put_count(record, "bytes", point->bytes);
        record_runs(record, "latency", "ns", &point->latency_ns);
        put_number(record, "latency_cycles", runs_figure(&point->latency_ns) * core_ghz);
        if (!point->latency_ns.count && !is_dry_run(session))
            record_unmeasured(result, record);
    }
    record_levels(memory, cpu, put_array(result, "levels"));
    put_known_count(result, "l1_ways",
                    memory->ways.count ? (size_t)ceil(runs_figure(&memory->ways)) : 0);
    put_known_count(result, "reported_l1_ways", (size_t)cpu->l1_ways);
    routes_record(&memory->nodes, session, false, result);
    routes_record(&memory->loaded, session, true, result);
}

static void free_memory(struct study *study) {
    struct memory_study *memory = (struct memory_study *)study;
    for (size_t i = 0; i < memory->point_count; i++)
        runs_free(&memory->points[i].latency_ns);
    free(memory->points);
    runs_free(&memory->ways);
    runs_free(&memory->core_ghz);
    routes_free(&memory->nodes);
    routes_free(&memory->loaded);
    free(memory);
}

static bool plan_chaser(const struct topology *topology, const struct memory_request *request,
                        struct chaser *chaser, struct error *error) {
    AUTO(cpu_list_free) struct cpu_list cores = usable_cpus(topology, true);
    *chaser = (struct chaser){.cpu = request->cpu == ABSENT ? cores.ids[0] : request->cpu,
                              .max_bytes = request->max_bytes,
                              .small_pages = request->small_pages};
    if (!check_cpu(topology, chaser->cpu, error))
        return false;
    const struct cpu *cpu = topology_cpu(topology, chaser->cpu);
    chaser->home = request->home == ABSENT ? default_home(topology, cpu) : request->home;
    if (!check_node(topology, chaser->home, error))
        return false;
    AUTO(cpu_list_free) struct cpu_list neighbours = cores_of_node(topology, cpu->node, cpu);
    if (request->loaded && neighbours.count < 2)
        return FAIL(error, STATUS_UNSUPPORTED,
                    "--loaded needs another usable core in CPU %d's node, to make the traffic",
                    cpu->id);
    if (request->max_bytes)
        return check_memory_fits(topology, chaser->home, request->max_bytes, error);
    chaser->max_bytes = max_size(256 * MIB, 8 * cpu_last_cache_bytes(cpu));
    while (chaser->max_bytes > MIB &&
           !check_memory_fits(topology, chaser->home, 2 * chaser->max_bytes, error))
        chaser->max_bytes /= 2;
    return true;
}

struct study *memory_study(const struct session *session, const struct memory_request *request,
                           struct error *error) {
    struct chaser chaser;
    if (!plan_chaser(session->topology, request, &chaser, error))
        return NULL;
    struct memory_study *memory = allocate(1, sizeof *memory);
    *memory = (struct memory_study){
        .study = {session->warm_up_s, run_memory, record_memory, free_memory, 0, 0},
        .chaser = chaser,
        .nodes = routes_between_nodes(session)};
    if (request->loaded)
        memory->loaded = routes_under_load(session, &chaser);
    /* Quarters of each octave, since caches come in such sizes as 48 KiB and 1.25 MiB. */
    for (size_t bytes = 4 * KIB, quarter = KIB; bytes < chaser.max_bytes; bytes += quarter) {
        APPEND(memory->points, memory->point_count)->bytes = bytes;
        if (bytes == 8 * quarter)
            quarter *= 2;
    }
    APPEND(memory->points, memory->point_count)->bytes = chaser.max_bytes;
    for (size_t i = 0; i < memory->point_count; i++)
        memory->study.expected_s += point_expected_s(memory->points[i].bytes);
    memory->study.expected_s +=
        routes_expected_s(session, &memory->nodes) + routes_expected_s(session, &memory->loaded);
    return &memory->study;
}

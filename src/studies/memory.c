#include "studies/memory.h"

#include "base/memory.h"
#include "machine/placement.h"
#include "machine/region.h"
#include "studies/curve.h"
#include "studies/routes.h"

#include <math.h>
#include <stdlib.h>

struct memory_study {
    struct study study;
    struct memory_curve curve;
    struct values ways;
    struct routes nodes, loaded;
};

const char *memory_name(const struct topology *topology, int home, size_t bytes) {
    return bytes <= topology_node(topology, home)->side_cache_bytes ? "memory-side cache"
                                                                    : "memory";
}

static bool run_memory(struct study *study, struct session *session, double deadline_s,
                       struct error *error) {
    struct memory_study *memory = (struct memory_study *)study;
    struct chaser *chaser = &memory->curve.chaser;
    size_t ways = 0;
    /* Each node's own memory comes before the curve, but may take only half of the time. */
    double halfway_s = (session_elapsed_s(session) + deadline_s) / 2;
    if (!routes_run(&memory->nodes, ROUTE_NEAREST, session, halfway_s, error) ||
        !chaser_find_ways(chaser, session, &ways, error) ||
        !curve_run(&memory->curve, session, deadline_s, error))
        return false;
    if (ways)
        values_add(&memory->ways, (double)ways);
    study->doubts |= doubt_if(!chaser->small_pages && chaser->page_bytes == base_page_bytes(),
                              DOUBT_SMALL_PAGES);
    return routes_run(&memory->loaded, ROUTE_OTHER, session, deadline_s, error) &&
           routes_run(&memory->nodes, ROUTE_OTHER, session, deadline_s, error);
}

static void record_memory(struct study *study, struct session *session) {
    const struct memory_study *memory = (const struct memory_study *)study;
    const struct chaser *chaser = &memory->curve.chaser;
    const struct cpu *cpu = topology_cpu(session->topology, chaser->cpu);
    json_t *result = study_add_result(study, session, "memory");
    put_id(result, "cpu", cpu->id);
    put_text(result, "core_kind",
             session->topology->kind_count > 1 ? core_kind_name(session->topology, cpu->kind).text
                                               : NULL);
    put_id(result, "home", chaser->home);
    put_known_count(result, "page_bytes", chaser->page_bytes);
    curve_record(&memory->curve, session, result);
    put_known_count(result, "l1_ways",
                    memory->ways.count ? (size_t)ceil(values_median(&memory->ways)) : 0);
    put_known_count(result, "reported_l1_ways", (size_t)cpu->l1_ways);
    routes_record(&memory->nodes, session, result, put_array(result, "nodes"));
    routes_record(&memory->loaded, session, result, put_array(result, "loaded"));
}

static void free_memory(struct study *study) {
    struct memory_study *memory = (struct memory_study *)study;
    curve_release(&memory->curve);
    values_free(&memory->ways);
    routes_free(&memory->nodes);
    routes_free(&memory->loaded);
    free(memory);
}

struct study *memory_study(const struct session *session, const struct memory_request *request,
                           struct error *error) {
    const struct topology *topology = session->topology;
    struct chaser chaser = {request->cpu, request->home, request->max_bytes, request->small_pages,
                            0};
    if (!chaser_plan(&chaser, topology, error))
        return NULL;
    if (request->ceiling_bytes)
        chaser.max_bytes = min_size(chaser.max_bytes, request->ceiling_bytes);
    const struct cpu *cpu = topology_cpu(topology, chaser.cpu);
    AUTO(cpu_list_free) struct cpu_list neighbours = cores_of_node(topology, cpu->node, cpu);
    if (request->loaded && neighbours.count < 2) {
        error_set(error, STATUS_UNSUPPORTED,
                  "--loaded needs another usable core in CPU %d's node, to make the traffic",
                  cpu->id);
        return NULL;
    }
    struct memory_study *memory = allocate(1, sizeof *memory);
    *memory = (struct memory_study){.study = {0, run_memory, record_memory, free_memory, 0, 0},
                                    .curve = {.chaser = chaser}};
    memory->study.expected_s =
        curve_plan(&memory->curve) + routes_between_nodes(&memory->nodes, session);
    if (request->loaded)
        memory->study.expected_s += routes_under_load(&memory->loaded, session, &chaser);
    return &memory->study;
}

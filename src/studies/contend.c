#include "studies/contend.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

struct contend_study {
    struct study study;
    struct sweep sweep;
    int apart[2]; /* two cores, for false sharing */
    struct sweep_point *points;
    size_t point_count;
};

static bool take_contend_point(struct figure *figure, struct session *session,
                               struct reading *reading, struct error *error) {
    const struct sweep_point *point = (const struct sweep_point *)figure;
    const struct contend_study *contend = figure->study;
    return take_point(point, &contend->sweep, contend->study.run_count, NULL, session, reading,
                      error) ||
           (error->status == STATUS_CHECK_FAILED &&
            FAIL(error, STATUS_FAILED,
                 "the line's final value does not match the %s operations counted, so atomics are "
                 "broken here",
                 operations[point->contest.operation].words));
}

/* In case time runs out, false sharing and the two ends of the sweep go in a first round. */
static bool run_contend(struct study *study, struct session *session, double deadline_s,
                        struct error *error) {
    struct contend_study *contend = (struct contend_study *)study;
    AUTO(schedule_free) struct schedule schedule = {0};
    for (int round = 0; round < 2; round++)
        for (struct sweep_point *point = contend->points;
             point < contend->points + contend->point_count; point++) {
            size_t threads = point->figure.cpus.count;
            if ((point->contest.spacing_bytes || threads == 1 ||
                 threads == contend->sweep.cpus.count) == (round == 0))
                schedule_add(&schedule, &point->figure);
        }
    return schedule_take(&schedule, session, deadline_s, error);
}

/* The least spacing from which every wider one runs about as fast as the typical wide one. */
static double safe_spacing_bytes(const json_t *sweep) {
    size_t count = json_array_size(sweep);
    double rates[16];
    FOR_EACH_ITEM (record, sweep)
        if (isnan(rates[record_index] = get_number(record, "ops_per_s")))
            return 0;
    if (count < 2)
        return 0;
    size_t safe = count - 1;
    while (safe && rates[safe - 1] >= 0.8 * fmin(rates[count - 1], rates[count - 2]))
        safe--;
    return get_number(json_array_get(sweep, safe), "spacing_bytes");
}

static void record_contend(struct study *study, struct session *session) {
    const struct contend_study *contend = (const struct contend_study *)study;
    json_t *result = study_add_result(study, session, "contend");
    record_sweep(result, &contend->sweep);
    put_text(result, "atomics", session->port.atomics);
    json_t *points = put_array(result, "points");
    json_t *spacings = put_array(result, "false_sharing");
    for (const struct sweep_point *point = contend->points;
         point < contend->points + contend->point_count; point++) {
        json_t *record = append_object(point->contest.spacing_bytes ? spacings : points);
        if (point->contest.spacing_bytes) {
            put_ids(record, "cpus", &point->figure.cpus);
            put_count(record, "spacing_bytes", point->contest.spacing_bytes);
        } else {
            put_text(record, "operation", operations[point->contest.operation].name);
        }
        record_point(result, record, session, point);
    }
    put_known_count(result, "safe_spacing_bytes", (uint64_t)safe_spacing_bytes(spacings));
}

static void free_contend(struct study *study) {
    struct contend_study *contend = (struct contend_study *)study;
    for (size_t i = 0; i < contend->point_count; i++)
        figure_free(&contend->points[i].figure);
    sweep_free(&contend->sweep);
    free(contend->points);
    free(contend);
}

static void add_point(struct contend_study *contend, struct cpu_list cpus, struct contest contest,
                      size_t think_ns) {
    static const struct figure_type type = {
        .activity = "contend", .take = take_contend_point, .free_detail = free_point_detail};
    struct sweep_point *point = APPEND(contend->points, contend->point_count);
    *point = point_of(&contend->sweep, &type, contend, cpus, contest, (double)think_ns);
    contend->study.expected_s += point->figure.expected_s;
}

static void plan_threads(struct contend_study *contend, const struct contend_request *request,
                         size_t threads) {
    for (size_t i = 0; i < GRID_OPERATION_COUNT; i++) {
        enum operation operation = grid_operations[i];
        struct contest contest = {.operation = operation,
                                  .writer_count =
                                      writes_word(&operations[operation])
                                          ? 0
                                          : min_size(request->writer_count, threads - 1)};
        for (size_t think = 0;
             !request->leaves_out[operation] && think < contend->sweep.think_ns.count; think++)
            add_point(contend, (struct cpu_list){contend->sweep.cpus.ids, threads}, contest,
                      contend->sweep.think_ns.items[think]);
    }
}

static void plan_false_sharing(struct contend_study *contend, const struct topology *topology) {
    const struct cpu_list *cpus = &contend->sweep.cpus;
    size_t other = 1;
    while (other < cpus->count && topology_cpu(topology, cpus->ids[other])->core ==
                                      topology_cpu(topology, cpus->ids[0])->core)
        other++;
    if (other == cpus->count)
        return;
    contend->apart[0] = cpus->ids[0];
    contend->apart[1] = cpus->ids[other];
    for (size_t spacing_bytes = 8; spacing_bytes <= KIB; spacing_bytes *= 2)
        add_point(contend, (struct cpu_list){contend->apart, 2},
                  (struct contest){.operation = OP_FAI, .spacing_bytes = spacing_bytes}, 0);
}

struct study *contend_study(const struct session *session, const struct contend_request *request,
                            struct error *error) {
    struct contend_study *contend = allocate(1, sizeof *contend);
    contend->study = (struct study){0, run_contend, record_contend, free_contend, 0, 0};
    if (!sweep_plan(&contend->sweep, session->topology, &request->sweep, error)) {
        free_contend(&contend->study);
        return NULL;
    }
    for (size_t i = 0; i < contend->sweep.thread_counts.count; i++) {
        plan_threads(contend, request, contend->sweep.thread_counts.items[i]);
        contend->study.expected_s += session->policy.hold_ns / 1e9;
    }
    plan_false_sharing(contend, session->topology);
    return &contend->study;
}

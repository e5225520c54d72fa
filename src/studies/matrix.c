#include "studies/matrix.h"

#include "base/memory.h"
#include "machine/pairs.h"
#include "machine/placement.h"
#include "machine/region.h"
#include "results/matrix.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

struct by_distance {
    double sum_ns; /* in this run */
    size_t count;
    struct runs runs_ns;
    struct observation observation; /* of its first cell */
};

struct matrix_study {
    struct study study;
    struct matrix_request request;
    struct cpu_list cpus; /* in topology order */
    enum line_state state;
    struct square *passes;
    uint32_t *order; /* of this pass's unordered pairs, each as row * size + column */
    size_t pair_count, pairs_done, runs_done, cells_measured, batch;
    struct distance_classes classes;
    struct by_distance *by_distance;
    double core_ghz_sum;
    size_t doubted[DOUBT_COUNT];
};

double matrix_cell_s(const struct session *session) {
    /* Under the performance governor, a core wakes at full speed. */
    return 0.3e-3 + (session->warm_up_s > 0.02 ? session->warm_up_s / 10 : 0);
}

size_t matrix_cells_done(const struct study *study) {
    return 2 * ((const struct matrix_study *)study)->pairs_done;
}

static struct distance distance_at(const struct matrix_study *matrix,
                                   const struct topology *topology, size_t row, size_t column) {
    return distance_between(topology, topology_cpu(topology, matrix->cpus.ids[column]),
                            topology_cpu(topology, matrix->cpus.ids[row]));
}

static size_t class_at(struct matrix_study *matrix, const struct topology *topology, size_t row,
                       size_t column) {
    struct distance distance = distance_at(matrix, topology, row, column);
    const struct distance_class *class = distance_class_of(&matrix->classes, &distance);
    return (size_t)(class - matrix->classes.items);
}

/* Rows hold the line, and the line is homed on the holder's node. Where x is the one that asks, as
 * for an Invalid line, the roles are given the other way round. */
static bool plan_cell(const struct matrix_study *matrix, const struct session *session, size_t row,
                      size_t column, struct trial *trial, struct error *error) {
    struct scenario scenario = scenario_of_event(matrix->request.event);
    size_t requester_role = scenario.steps[scenario.headline].role == ROLE_Y;
    int cpus[2];
    cpus[requester_role] = matrix->cpus.ids[column];
    cpus[!requester_role] = matrix->cpus.ids[row];
    struct trial_settings settings = matrix->request.settings;
    settings.home =
        default_home(session->topology, topology_cpu(session->topology, matrix->cpus.ids[row]));
    settings.headline_only = true;
    return trial_plan_on(session->topology, &session->port, matrix->request.event, cpus, 2,
                         &settings, trial, error);
}

/* A pair that would change the event's state, as two threads of one core may, is left empty. */
static bool measure_cell(struct matrix_study *matrix, struct session *session, struct square *pass,
                         size_t row, size_t column, struct error *error) {
    enum { ATTEMPTS = 3 };
    static const struct sampling sampling = {
        .samples = 96, .limit_s = 1, .blocks = 6, .least_batch = 8};
    doubt_set worth_retaking = doubt_if(true, DOUBT_BUSY_CPU) |
                               doubt_if(true, DOUBT_BLOCKS_DISAGREE) |
                               doubt_if(true, DOUBT_CLOCK_MOVED);
    AUTO(trial_free) struct trial trial = {0};
    struct error refusal;
    if (!plan_cell(matrix, session, row, column, &trial, &refusal))
        return true;
    AUTO(measurement_free) struct measurement measurement = {0};
    for (int attempt = 0;
         attempt == 0 || (attempt < ATTEMPTS && measurement.doubts & worth_retaking); attempt++) {
        measurement_free(&measurement);
        if (!measure(&session->engine, &trial, &sampling, &measurement, error))
            return false;
    }
    *square_at(pass, row, column) = (float)measurement.latency_ns;
    struct by_distance *tally =
        &matrix->by_distance[class_at(matrix, session->topology, row, column)];
    if (!tally->count && !tally->runs_ns.count &&
        !observe_state(&session->engine, &trial, &tally->observation, error))
        return false;
    matrix->study.doubts |= tally->observation.doubts;
    matrix->batch = measurement.steps[measurement.headline].batch;
    tally->sum_ns += measurement.latency_ns;
    tally->count++;
    matrix->core_ghz_sum += measurement.core_ghz;
    matrix->cells_measured++;
    measurement.doubts |= doubt_if(costs_as_local(&trial, &measurement), DOUBT_REMOTE_AS_LOCAL);
    for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++)
        matrix->doubted[doubt] += has_doubt(measurement.doubts, doubt);
    return true;
}

/* A new order for each pass, so that drift cannot pose as structure. One pair of each distance goes
 * first, in case time runs out. */
static void shuffle_pairs(struct matrix_study *matrix, struct session *session) {
    random_draw(&session->engine.random, matrix->order, matrix->pair_count, matrix->pair_count);
    AUTO_FREE bool *seen = allocate(matrix->classes.count, sizeof *seen);
    for (size_t i = 0, front = 0; i < matrix->pair_count && front < matrix->classes.count; i++) {
        uint32_t pair = matrix->order[i];
        size_t class = class_at(matrix, session->topology, pair / matrix->cpus.count,
                                pair % matrix->cpus.count);
        if (seen[class])
            continue;
        seen[class] = true;
        matrix->order[i] = matrix->order[front];
        matrix->order[front++] = pair;
    }
}

static bool run_matrix(struct study *study, struct session *session, double deadline_s,
                       struct error *error) {
    struct matrix_study *matrix = (struct matrix_study *)study;
    size_t size = matrix->cpus.count;
    size_t total = matrix->pair_count * matrix->request.passes;
    size_t goal = min_size(total, divide_up(total * ++matrix->runs_done, matrix->request.runs));
    bool done = true;
    for (; done && matrix->pairs_done < goal && session_elapsed_s(session) < deadline_s;
         matrix->pairs_done++) {
        struct square *pass = &matrix->passes[matrix->pairs_done / matrix->pair_count];
        if (!pass->values) {
            *pass = square_new(size);
            shuffle_pairs(matrix, session);
        }
        uint32_t pair = matrix->order[matrix->pairs_done % matrix->pair_count];
        done = measure_cell(matrix, session, pass, pair / size, pair % size, error) &&
               measure_cell(matrix, session, pass, pair % size, pair / size, error);
        session_advance(session, "matrix", 2 * matrix_cell_s(session));
    }
    for (struct by_distance *tally = matrix->by_distance;
         tally < matrix->by_distance + matrix->classes.count; tally++) {
        if (tally->count)
            runs_add(&tally->runs_ns, tally->sum_ns / (double)tally->count);
        *tally = (struct by_distance){.runs_ns = tally->runs_ns, .observation = tally->observation};
    }
    return done;
}

struct cell_counts {
    size_t empty;
    size_t unsteady; /* their passes lie far apart */
};

static struct square median_over_passes(const struct matrix_study *matrix,
                                        struct cell_counts *counts) {
    size_t size = matrix->cpus.count;
    struct square medians = square_new(size);
    AUTO_FREE double *values = allocate(matrix->request.passes, sizeof *values);
    for (size_t i = 0; i < size * size; i++) {
        size_t count = 0;
        for (const struct square *pass = matrix->passes;
             pass < matrix->passes + matrix->request.passes && pass->values; pass++)
            if (!isnan(pass->values[i]))
                values[count++] = pass->values[i];
        medians.values[i] = (float)quantile_in_place(values, count, 0.5);
        counts->empty += !count && i / size != i % size;
        counts->unsteady += are_far_apart(quantile_in_place(values, count, 0.1),
                                          quantile_in_place(values, count, 0.9), 0);
    }
    return medians;
}

static void record_matrix(const struct study *study, struct session *session) {
    const struct matrix_study *matrix = (const struct matrix_study *)study;
    json_t *result = study_add_result(study, session, "matrix");
    record_event(result, session, matrix->request.event, &matrix->request.settings);
    put_text(result, "homed", "holder");
    for (size_t i = 0; i < matrix->cpus.count; i++)
        warn_of_other_home(result, session->topology, matrix->cpus.ids[i]);
    put_text(result, "state", state_names[matrix->state]);
    put_known_count(result, "batch", matrix->batch);
    put_count(result, "passes",
              is_dry_run(session) ? matrix->request.passes
                                  : divide_up(matrix->pairs_done, matrix->pair_count));
    put_id(result, "sampled_from",
           matrix->request.sampled_from ? (int)matrix->request.sampled_from : ABSENT);
    put_number(result, "core_ghz", matrix->core_ghz_sum / (double)matrix->cells_measured);
    struct cell_counts counts = {0};
    AUTO(square_free) struct square medians = median_over_passes(matrix, &counts);
    put_count(result, "empty_cells", counts.empty);
    warn_of_doubts(result,
                   doubt_if(counts.unsteady > matrix->pair_count / 10, DOUBT_BLOCKS_DISAGREE));
    record_matrix_figures(result, &matrix->cpus, &medians, matrix->request.tightest_count);
    if (matrix->cells_measured)
        record_os_claims(result, session->topology, &matrix->cpus);

    json_t *distances = put_array(result, "distances");
    for (size_t i = 0; i < matrix->classes.count; i++) {
        json_t *record = append_object(distances);
        record_distance(record, session->topology, &matrix->classes.items[i].distance);
        put_count(record, "pair_count", matrix->classes.items[i].population);
        record_runs(record, "latency", "ns", &matrix->by_distance[i].runs_ns);
        record_observation(record, &matrix->by_distance[i].observation);
    }
    /* The median over passes outvotes a rare disturbance, but nothing outvotes a shared core. */
    for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++)
        warn_of_doubts(result,
                       doubt_if(matrix->doubted[doubt] >
                                    (doubt == DOUBT_REMOTE_AS_LOCAL || matrix->request.passes < 3
                                         ? 0
                                         : matrix->cells_measured / 20),
                                doubt));
}

static void free_matrix(struct study *study) {
    struct matrix_study *matrix = (struct matrix_study *)study;
    for (size_t i = 0; i < matrix->request.passes; i++)
        square_free(&matrix->passes[i]);
    for (size_t i = 0; matrix->by_distance && i < matrix->classes.count; i++) {
        runs_free(&matrix->by_distance[i].runs_ns);
        observation_free(&matrix->by_distance[i].observation);
    }
    cpu_list_free(&matrix->cpus);
    distance_classes_free(&matrix->classes);
    free(matrix->passes);
    free(matrix->order);
    free(matrix->by_distance);
    free(matrix);
}

static bool check_request(struct matrix_study *matrix, const struct session *session,
                          struct error *error) {
    const struct event *event = matrix->request.event;
    size_t size = matrix->cpus.count;
    struct scenario scenario = scenario_of_event(event);
    if (scenario.least_threads != 2)
        return FAIL(error, STATUS_BAD_INPUT, "%s is not an event between two CPUs", event->name);
    if (size < 2)
        return FAIL(error, STATUS_UNSUPPORTED,
                    "a matrix needs two CPUs, and has %zu. By default it takes one for each core; "
                    "--cpus all takes every usable one.",
                    size);
    AUTO(trial_free) struct trial trial = {0};
    if (!plan_cell(matrix, session, 0, size - 1, &trial, error))
        return FAIL(error, error->status, "%s: %s", event->name, error->message);
    matrix->state = trial.state;
    return is_dry_run(session) ||
           check_memory_fits(session->topology, ABSENT,
                             size * size * (64 + matrix->request.passes * sizeof(float)), error);
}

struct study *matrix_study(const struct session *session, const struct matrix_request *request,
                           struct error *error) {
    struct matrix_study *matrix = allocate(1, sizeof *matrix);
    *matrix = (struct matrix_study){.study = {0, run_matrix, record_matrix, free_matrix, 0, 0},
                                    .request = *request,
                                    .passes = allocate(request->passes, sizeof(struct square))};
    size_t size = request->cpus->count;
    for (size_t i = 0; i < size; i++)
        cpu_list_add(&matrix->cpus, request->cpus->ids[i]);
    sort_by_topology(session->topology, &matrix->cpus);
    if (!check_request(matrix, session, error)) {
        free_matrix(&matrix->study);
        return NULL;
    }
    matrix->order = allocate(size * size / 2, sizeof *matrix->order);
    for (size_t row = 0; row < size; row++)
        for (size_t column = 0; column < size; column++) {
            if (row == column)
                continue;
            size_t class = class_at(matrix, session->topology, row, column);
            matrix->classes.items[class].population++;
            if (row < column)
                matrix->order[matrix->pair_count++] = (uint32_t)(row * size + column);
        }
    distance_classes_sort(&matrix->classes);
    matrix->by_distance = allocate(matrix->classes.count, sizeof *matrix->by_distance);
    matrix->study.expected_s = 2 * (double)(matrix->pair_count * request->passes) *
                               matrix_cell_s(session) / (double)request->runs;
    return &matrix->study;
}

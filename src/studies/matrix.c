#include "studies/matrix.h"

#include "base/memory.h"
#include "machine/pairs.h"
#include "machine/placement.h"
#include "machine/region.h"
#include "results/matrix.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A reading has both directions: first from the row's cache to the column, then the other way. */
struct pair_figure {
    struct figure figure;
    uint32_t row, column; /* places in the list of CPUs; the row is the lower */
    bool column_holds_first;
};

struct by_distance {
    struct observation observation; /* of its first cell */
    bool is_observed, is_refused;
};

struct clock_sum {
    double ghz, count;
};

struct matrix_study {
    struct study study;
    struct matrix_request request;
    struct cpu_list cpus; /* in topology order */
    struct scenario scenario;
    enum line_state state;
    struct pair_figure *pairs; /* null until the first run */
    struct schedule pass;
    size_t pair_count, pairs_scheduled, runs_done;
    struct distance_classes classes;
    struct by_distance *by_distance;
    struct clock_sum *clocks; /* by requester's place */
};

static size_t pairs_taken(const struct matrix_study *matrix) {
    size_t taken = 0;
    for (size_t i = 0; matrix->pairs && i < matrix->pair_count; i++)
        taken += matrix->pairs[i].figure.run_count;
    return taken;
}

size_t matrix_cells_done(const struct study *study) {
    return 2 * pairs_taken((const struct matrix_study *)study);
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
    size_t requester_role = matrix->scenario.steps[matrix->scenario.headline].role == ROLE_Y;
    int cpus[2];
    cpus[requester_role] = matrix->cpus.ids[column];
    cpus[!requester_role] = matrix->cpus.ids[row];
    struct trial_settings settings = matrix->request.settings;
    settings.home =
        default_home(session->topology, topology_cpu(session->topology, matrix->cpus.ids[row]));
    settings.headline_only = true;
    struct role_request roles = NO_ROLE_REQUEST;
    roles.listed = &(struct cpu_list){cpus, 2};
    return trial_plan(session->topology, &session->port, &matrix->scenario, &roles, &settings,
                      trial, error);
}

/* A pair that would change the event's state, as two threads of one core may, is left empty. */
static bool measure_cell(struct matrix_study *matrix, struct session *session, size_t row,
                         size_t column, struct reading *reading, struct error *error) {
    static const struct sampling sampling = {
        .samples = 48, .limit_s = 1, .blocks = 4, .least_batch = 8, .is_brief = true};
    struct by_distance *class =
        &matrix->by_distance[class_at(matrix, session->topology, row, column)];
    AUTO(trial_free) struct trial trial = {0};
    struct error refusal;
    reading->values[0] = NAN;
    if (!plan_cell(matrix, session, row, column, &trial, &refusal))
        return class->is_refused = true;
    AUTO(measurement_free) struct measurement measurement = {0};
    if (!measure(&session->engine, &trial, &sampling, &measurement, error) ||
        (!class->is_observed &&
         !observe_state(&session->engine, &trial, &class->observation, error)))
        return false;
    class->is_observed = true;
    read_trial(reading, session->topology, &trial, &measurement);
    matrix->clocks[column].ghz += measurement.core_ghz;
    matrix->clocks[column].count++;
    return true;
}

static bool take_pair(struct figure *figure, struct session *session, struct reading *reading,
                      struct error *error) {
    const struct pair_figure *pair = (const struct pair_figure *)figure;
    double values[2];
    for (size_t turn = 0; turn < 2; turn++) {
        bool is_back = turn != pair->column_holds_first;
        if (!measure_cell(figure->study, session, is_back ? pair->column : pair->row,
                          is_back ? pair->row : pair->column, reading, error))
            return false;
        values[is_back] = reading->values[0];
    }
    memcpy(reading->values, values, sizeof values);
    return true;
}

static struct pair_figure *pair_at(const struct matrix_study *matrix, size_t a, size_t b) {
    size_t column = max_size(a, b);
    return &matrix->pairs[column * (column - 1) / 2 + min_size(a, b)];
}

static void make_pairs(struct matrix_study *matrix) {
    static const struct figure_type type = {
        .activity = "matrix", .take = take_pair, .is_own_anchor = true};
    matrix->pairs = allocate(matrix->pair_count, sizeof *matrix->pairs);
    for (uint32_t column = 0; column < matrix->cpus.count; column++)
        for (uint32_t row = 0; row < column; row++) {
            struct pair_figure *pair = pair_at(matrix, row, column);
            *pair = (struct pair_figure){
                .figure = {.type = &type,
                           .study = matrix,
                           .cpus = {pair->figure.pair, 2},
                           .pair = {matrix->cpus.ids[row], matrix->cpus.ids[column]},
                           .expected_s = 2 * MATRIX_CELL_S},
                .row = row,
                .column = column};
        }
}

/* A new order for each pass, so that drift cannot pose as structure. The CPUs at each distance from
 * the first come early, in case time runs out. */
static void shuffle_cpus(struct matrix_study *matrix, struct session *session, uint32_t *order) {
    random_order(&session->engine.random, order, matrix->cpus.count);
    AUTO_FREE bool *seen = allocate(matrix->classes.count, sizeof *seen);
    for (size_t i = 1, front = 1; i < matrix->cpus.count; i++) {
        uint32_t place = order[i];
        size_t class = class_at(matrix, session->topology, order[0], place);
        if (seen[class])
            continue;
        seen[class] = true;
        order[i] = order[front];
        order[front++] = place;
    }
}

/* A band of CPUs stays awake while each later CPU meets all of them in turn. So a CPU that has been
 * woken does many cells, and few need be rising at a time. */
static void plan_pass(struct matrix_study *matrix, struct session *session) {
    size_t size = matrix->cpus.count;
    size_t band = session->policy.ramps ? 20 : 8;
    AUTO_FREE uint32_t *order = allocate(size, sizeof *order);
    shuffle_cpus(matrix, session, order);
    schedule_free(&matrix->pass);
    for (size_t first = 0; first < size; first += band)
        for (size_t visitor = first + 1; visitor < size; visitor++)
            for (size_t host = first; host < min_size(first + band, visitor); host++) {
                struct pair_figure *pair = pair_at(matrix, order[host], order[visitor]);
                /* The calling thread goes to the first holder, and so moves once for each visitor.
                 */
                pair->column_holds_first = pair->column == order[visitor];
                schedule_add(&matrix->pass, &pair->figure);
            }
}

static bool run_matrix(struct study *study, struct session *session, double deadline_s,
                       struct error *error) {
    struct matrix_study *matrix = (struct matrix_study *)study;
    size_t total = matrix->pair_count * matrix->request.passes;
    size_t goal = min_size(total, divide_up(total * ++matrix->runs_done, matrix->request.runs));
    if (!matrix->pairs)
        make_pairs(matrix);
    while (matrix->pairs_scheduled < goal) {
        size_t first = matrix->pairs_scheduled % matrix->pair_count;
        size_t count = min_size(matrix->pair_count - first, goal - matrix->pairs_scheduled);
        if (!first)
            plan_pass(matrix, session);
        matrix->pairs_scheduled += count;
        if (!schedule_take(&(struct schedule){matrix->pass.figures + first, count}, session,
                           deadline_s, error))
            return false;
    }
    return true;
}

/* What the cells come to. */
struct digest {
    struct square medians;
    size_t empty_cells, batch, bystanders;
    doubt_set doubts;
    json_t *doubtful_pairs;
    struct index runs; /* of a distance's place and a run's number */
    struct run_sum {
        double ns, ghz, count;
    } * sums; /* by place in `runs` */
};

static void digest_free(struct digest *digest) {
    square_free(&digest->medians);
    index_free(&digest->runs);
    free(digest->sums);
}

static void note_doubts(struct digest *digest, const struct figure *figure, doubt_set doubts) {
    digest->doubts |= doubts;
    for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++) {
        if (!has_doubt(doubts, doubt))
            continue;
        json_t *listed = json_object_get(digest->doubtful_pairs, doubt_infos[doubt].code);
        json_array_append_new(listed ? listed
                                     : put_array(digest->doubtful_pairs, doubt_infos[doubt].code),
                              ids_value(&figure->cpus));
    }
}

static void digest_cell(struct digest *digest, struct matrix_study *matrix,
                        const struct session *session, size_t row, size_t column) {
    const struct figure *figure = &pair_at(matrix, row, column)->figure;
    AUTO(tally_free) struct tally tally = tally_of(figure, session, row > column);
    size_t class = class_at(matrix, session->topology, row, column);
    *square_at(&digest->medians, row, column) = (float)tally.value;
    digest->empty_cells += !tally.values.count;
    digest->batch = max_size(digest->batch, tally.batch);
    digest->bystanders = max_size(digest->bystanders, tally.bystanders);
    if (row < column)
        note_doubts(digest, figure, tally.doubts);
    for (size_t i = 0; i < tally.values.count; i++) {
        size_t known = digest->runs.count;
        size_t run = index_of(&digest->runs, class, tally.readings[i]->run);
        struct run_sum *sum = run == known ? APPEND(digest->sums, known) : &digest->sums[run];
        sum->ns += tally.values.items[i];
        sum->ghz += matrix->clocks[column].ghz / matrix->clocks[column].count;
        sum->count++;
    }
}

static void record_distances(const struct matrix_study *matrix, const struct session *session,
                             const struct digest *digest, json_t *result) {
    json_t *distances = put_array(result, "distances");
    for (size_t class = 0; class < matrix->classes.count; class ++) {
        AUTO(values_free) struct values runs_ns = {0};
        AUTO(values_free) struct values runs_ghz = {0};
        for (size_t run = 0; run < digest->runs.count; run++)
            if (digest->runs.keys[run].first == class) {
                values_add(&runs_ns, digest->sums[run].ns / digest->sums[run].count);
                values_add(&runs_ghz, digest->sums[run].ghz / digest->sums[run].count);
            }
        AUTO(tally_free) struct tally tally = tally_of_runs(&runs_ns);
        tally.doubts = matrix->by_distance[class].observation.doubts;
        tally.bystanders = digest->bystanders;
        if (matrix->by_distance[class].is_refused && !runs_ns.count)
            tally.skipped = "the event's state cannot be made at this distance";
        json_t *record = append_object(distances);
        record_distance(record, session->topology, &matrix->classes.items[class].distance);
        put_count(record, "pair_count", matrix->classes.items[class].population);
        record_tally(result, record, session, "latency", "ns", &tally);
        put_number(record, "core_ghz", values_median(&runs_ghz));
        record_observation(record, &matrix->by_distance[class].observation);
    }
}

/* A string for each row, with a letter for each cell: A is the first of `distances`. */
static void record_distance_letters(struct matrix_study *matrix, const struct session *session,
                                    json_t *result) {
    size_t size = matrix->cpus.count;
    json_t *rows = put_array(result, "distance_letters");
    AUTO_FREE char *letters = allocate(size + 1, 1);
    for (size_t row = 0; row < size; row++) {
        for (size_t column = 0; column < size; column++) {
            size_t class =
                row == column ? SIZE_MAX : class_at(matrix, session->topology, row, column);
            letters[column] = (char)(class <= 'z' - 'A' ? 'A' + class : '-');
        }
        json_array_append_new(rows, json_string(letters));
    }
}

static void record_clocks(const struct matrix_study *matrix, json_t *result) {
    AUTO(values_free) struct values clocks_ghz = {0};
    struct clock_sum all = {0};
    for (const struct clock_sum *clock = matrix->clocks;
         clock < matrix->clocks + matrix->cpus.count; clock++) {
        values_add(&clocks_ghz, clock->ghz / clock->count);
        all = (struct clock_sum){all.ghz + clock->ghz, all.count + clock->count};
    }
    put_number(result, "core_ghz", all.ghz / all.count);
    put_numbers(result, "requester_ghz", clocks_ghz.items, clocks_ghz.count);
}

static void record_matrix(struct study *study, struct session *session) {
    struct matrix_study *matrix = (struct matrix_study *)study;
    size_t size = matrix->cpus.count;
    json_t *result = study_add_result(study, session, "matrix");
    record_event(result, session, matrix->request.event, &matrix->request.settings);
    put_text(result, "homed", "holder");
    for (size_t i = 0; i < size; i++)
        warn_of_other_home(result, session->topology, matrix->cpus.ids[i]);
    put_text(result, "state", state_names[matrix->state]);
    put_count(result, "passes",
              is_dry_run(session) ? matrix->request.passes
                                  : divide_up(pairs_taken(matrix), matrix->pair_count));
    put_known_count(result, "sampled_from", matrix->request.sampled_from);
    record_clocks(matrix, result);

    AUTO(digest_free)
    struct digest digest = {.medians = square_new(size),
                            .empty_cells = matrix->pairs ? 0 : 2 * matrix->pair_count,
                            .doubtful_pairs = put_object(result, "doubtful_pairs")};
    for (size_t cell = 0; matrix->pairs && cell < size * size; cell++)
        if (cell / size != cell % size)
            digest_cell(&digest, matrix, session, cell / size, cell % size);
    put_known_count(result, "batch", digest.batch);
    put_count(result, "empty_cells", digest.empty_cells);
    warn_of_doubts(result, digest.doubts |
                               doubt_if(matrix->pairs && pairs_taken(matrix) < matrix->pair_count,
                                        DOUBT_UNFINISHED));
    record_matrix_figures(result, &matrix->cpus, &digest.medians, matrix->request.tightest_count);
    if (digest.runs.count)
        record_os_claims(result, session->topology, &matrix->cpus);
    record_distances(matrix, session, &digest, result);
    record_distance_letters(matrix, session, result);
}

static void free_matrix(struct study *study) {
    struct matrix_study *matrix = (struct matrix_study *)study;
    for (size_t i = 0; matrix->pairs && i < matrix->pair_count; i++)
        figure_free(&matrix->pairs[i].figure);
    for (size_t i = 0; matrix->by_distance && i < matrix->classes.count; i++)
        observation_free(&matrix->by_distance[i].observation);
    cpu_list_free(&matrix->cpus);
    distance_classes_free(&matrix->classes);
    schedule_free(&matrix->pass);
    free(matrix->pairs);
    free(matrix->clocks);
    free(matrix->by_distance);
    free(matrix);
}

static bool check_request(struct matrix_study *matrix, const struct session *session,
                          struct error *error) {
    const struct event *event = matrix->request.event;
    size_t size = matrix->cpus.count;
    if (matrix->scenario.least_threads != 2)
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
                             size * size * (192 + matrix->request.passes * sizeof(struct reading)),
                             error);
}

struct study *matrix_study(const struct session *session, const struct matrix_request *request,
                           struct error *error) {
    struct matrix_study *matrix = allocate(1, sizeof *matrix);
    *matrix =
        (struct matrix_study){.study = {0, run_matrix, record_matrix, free_matrix, 0, 0},
                              .request = *request,
                              .scenario = scenario_of_event(request->event),
                              .clocks = allocate(request->cpus->count, sizeof(struct clock_sum))};
    size_t size = request->cpus->count;
    for (size_t i = 0; i < size; i++)
        cpu_list_add(&matrix->cpus, request->cpus->ids[i]);
    sort_by_topology(session->topology, &matrix->cpus);
    if (!check_request(matrix, session, error)) {
        free_matrix(&matrix->study);
        return NULL;
    }
    matrix->pair_count = size * (size - 1) / 2;
    for (size_t row = 0; row < size; row++)
        for (size_t column = 0; column < size; column++) {
            if (row == column)
                continue;
            size_t class = class_at(matrix, session->topology, row, column);
            matrix->classes.items[class].population++;
        }
    distance_classes_sort(&matrix->classes);
    matrix->by_distance = allocate(matrix->classes.count, sizeof *matrix->by_distance);
    matrix->study.expected_s =
        2 * (double)(matrix->pair_count * request->passes) * MATRIX_CELL_S / (double)request->runs +
        session->policy.hold_ns / 1e9;
    return &matrix->study;
}

#include "studies/survey.h"

#include "base/memory.h"
#include "base/stop.h"
#include "machine/pairs.h"
#include "machine/placement.h"
#include "results/matrix.h"
#include "studies/contend.h"
#include "studies/matrix.h"
#include "studies/memory.h"
#include "studies/table.h"
#include "studies/transfers.h"
#include "studies/validate.h"

#include <math.h>

/* The most valuable first. The shares leave some of the budget for overruns and for writing. */
enum part_id {
    PART_TABLE,
    PART_VALIDATE,
    PART_MEMORY,
    PART_MATRIX,
    PART_CONTEND,
    PART_TRANSFERS,
    PART_COUNT
};
static const struct {
    const char *name;
    double share;
    size_t runs;
} plans[PART_COUNT] = {
    {"table", 0.18, SPREAD_RUNS},  {"validate", 0.07, 1},          {"memory", 0.21, 3},
    {"matrix", 0.33, SPREAD_RUNS}, {"contend", 0.09, SPREAD_RUNS}, {"transfers", 0.05, 3}};

struct part {
    struct study *study;
    struct error skipped; /* why it has no study, or why that stopped */
    bool has_stopped;
    size_t runs;
    double spent_s, last_s;
};

static double share_s(const struct session *session, enum part_id id) {
    return plans[id].share * session->budget_s;
}

static void add_once(struct cpu_list *list, int cpu) {
    if (!cpu_list_has(list, cpu))
        cpu_list_add(list, cpu);
}

/* A pair at every distance, then neighbouring cores from all over, so that groups still show. */
static struct cpu_list sample_of_cores(const struct topology *topology,
                                       const struct cpu_list *cores, size_t wanted) {
    struct cpu_list sample = {0};
    AUTO(distance_classes_free)
    struct distance_classes classes = distances_between_cpus(topology, 1);
    for (const struct distance_class *class = classes.items; class < classes.items + classes.count;
         class ++) {
        if (class->distance.reach <= REACH_SAME_CORE)
            continue;
        add_once(&sample, class->pairs[0].holder);
        add_once(&sample, class->pairs[0].requester);
    }
    size_t couples = wanted > sample.count ? (wanted - sample.count) / 2 : 0;
    for (size_t i = 0; i < 2 * couples; i++)
        add_once(&sample, cores->ids[i / 2 * (cores->count / 2) / couples * 2 + i % 2]);
    return sample;
}

/* Waking idle cores may cost far more than measuring them, and only trying can tell. */
static bool time_a_cell(struct session *session, const struct matrix_request *request,
                        double *cell_s, struct error *error) {
    struct study *pilot = matrix_study(session, request, error);
    if (!pilot)
        return false;
    /* The first cores are waited for only once. */
    double start_s =
        session_elapsed_s(session) + (session->policy.ramps ? session->policy.hold_ns / 1e9 : 0);
    bool done = pilot->run(pilot, session, start_s + 0.02 * session->budget_s, error);
    forget_figures(session);
    *cell_s =
        fmax((session_elapsed_s(session) - start_s) / (double)max_size(matrix_cells_done(pilot), 1),
             MATRIX_CELL_S / 4);
    pilot->free(pilot);
    return done;
}

static struct study *plan_matrix(struct session *session, struct error *error) {
    AUTO(cpu_list_free) struct cpu_list cores = usable_cpus(session->topology, true);
    struct matrix_request request = {.event = event_in_grid(OP_LOAD, STATE_MODIFIED),
                                     .settings = DEFAULT_TRIAL_SETTINGS,
                                     .cpus = &cores,
                                     .passes = 1,
                                     .runs = 1,
                                     .tightest_count = DEFAULT_TIGHTEST};
    double cell_s = MATRIX_CELL_S;
    double full_s = SPREAD_RUNS * 10 * cell_s * (double)(cores.count * cores.count);
    if (!is_dry_run(session) && full_s > share_s(session, PART_MATRIX) &&
        !time_a_cell(session, &request, &cell_s, error))
        return NULL;
    double affordable_cells = 0.85 * share_s(session, PART_MATRIX) / cell_s;
    double passes = affordable_cells / (double)(cores.count * (cores.count - 1));
    AUTO(cpu_list_free) struct cpu_list sample = {0};
    if (passes < 1)
        sample = sample_of_cores(session->topology, &cores, (size_t)sqrt(affordable_cells));
    if (sample.count && sample.count < cores.count) {
        request.cpus = &sample;
        request.sampled_from = cores.count;
    }
    request.passes = (size_t)fmax(1, fmin(passes, SPREAD_RUNS));
    request.runs = SPREAD_RUNS;
    return matrix_study(session, &request, error);
}

static struct study *plan_memory(const struct session *session, struct error *error) {
    struct memory_request request = {.cpu = ABSENT, .home = ABSENT};
    struct study *study = memory_study(session, &request, error);
    if (!study ||
        (double)plans[PART_MEMORY].runs * study->expected_s < share_s(session, PART_MEMORY))
        return study;
    /* Mapping the largest set cannot be cut short, so it is sized to the time. */
    study->free(study);
    size_t wanted_bytes =
        max_size(4 * cpu_last_cache_bytes(leading_cpu(session->topology)), 256 * MIB);
    request.ceiling_bytes =
        min_size(wanted_bytes, max_size((size_t)(share_s(session, PART_MEMORY) * 200e6), MIB));
    return memory_study(session, &request, error);
}

static struct study *plan_contend(const struct session *session, struct error *error) {
    struct contend_request request = DEFAULT_CONTEND_REQUEST;
    request.sweep.duration_s = 0.008;
    return contend_study(session, &request, error);
}

static void plan_parts(struct session *session, struct part *parts) {
    parts[PART_TABLE].study =
        table_study(session, &DEFAULT_TABLE_REQUEST, &parts[PART_TABLE].skipped);
    parts[PART_VALIDATE].study = validate_study(session, NULL, &parts[PART_VALIDATE].skipped);
    parts[PART_MEMORY].study = plan_memory(session, &parts[PART_MEMORY].skipped);
    parts[PART_MATRIX].study = plan_matrix(session, &parts[PART_MATRIX].skipped);
    parts[PART_CONTEND].study = plan_contend(session, &parts[PART_CONTEND].skipped);
    parts[PART_TRANSFERS].study = transfers_study(session, &parts[PART_TRANSFERS].skipped);
    for (enum part_id id = 0; id < PART_COUNT; id++) {
        struct study *study = parts[id].study;
        if (!study)
            continue;
        study->run_count = id == PART_MATRIX
                               ? SPREAD_RUNS
                               : (size_t)fmax(1, fmin((double)plans[id].runs,
                                                      share_s(session, id) / study->expected_s));
        session->expected_s +=
            fmin(study->expected_s * (double)study->run_count, share_s(session, id));
    }
    session->done_s = 0;
}

/* A part is repeated only if the whole of it fits again. The matrix goes on where it stopped. */
static void run_part(struct session *session, enum part_id id, struct part *part, size_t round) {
    double start_s = session_elapsed_s(session);
    double allowed_s =
        fmin(share_s(session, id) - part->spent_s, 0.95 * session->budget_s - start_s);
    bool is_due = part->runs * SPREAD_RUNS <= round * plans[id].runs + plans[id].runs / 2;
    if (!part->study || part->has_stopped || !is_due || allowed_s <= 0 ||
        (id != PART_MATRIX && allowed_s < part->last_s))
        return;
    part->runs++;
    part->has_stopped = !study_run_once(part->study, session, start_s + allowed_s, &part->skipped);
    part->last_s = session_elapsed_s(session) - start_s;
    part->spent_s += part->last_s;
}

/* A part that fails stops, and the others go on. Returns false if one failed while running. */
static bool run_parts(struct session *session, struct part *parts, struct error *error) {
    for (size_t round = 0; round < SPREAD_RUNS; round++)
        for (enum part_id id = 0; !stop_signal() && id < PART_COUNT; id++)
            run_part(session, id, &parts[id], round);
    bool done = keep_going(error);
    for (enum part_id id = 0; done && id < PART_COUNT; id++)
        if (parts[id].skipped.status == STATUS_FAILED &&
            (parts[id].has_stopped || !parts[id].study))
            done = FAIL(error, STATUS_FAILED, "%s: %s", plans[id].name, parts[id].skipped.message);
    return settle_figures(session,
                          done ? fmin(0.96 * session->budget_s, retake_deadline_s(session, 0)) : 0,
                          error) &&
           done;
}

bool study_survey(struct session *session, double budget_s, struct error *error) {
    session->budget_s = budget_s;
    json_t *result = document_add_result(session->document, "survey");
    study_doctor(session);
    struct part parts[PART_COUNT] = {0};
    plan_parts(session, parts);
    bool done = is_dry_run(session) || run_parts(session, parts, error);

    put_number(result, "budget_s", budget_s);
    put_number(result, is_dry_run(session) ? "expected_s" : "elapsed_s",
               is_dry_run(session) ? session->expected_s : session_elapsed_s(session));
    json_t *listed = put_array(result, "parts");
    for (enum part_id id = 0; id < PART_COUNT; id++) {
        struct study *study = parts[id].study;
        json_t *record = append_object(listed);
        put_text(record, "kind", plans[id].name);
        put_count(record, "runs", parts[id].runs);
        if (study && (parts[id].runs || is_dry_run(session)))
            study->record(study, session);
        else
            put_text(record, "skipped",
                     study ? "the survey ended before its turn" : parts[id].skipped.message);
        if (parts[id].has_stopped)
            put_text(record, "stopped", parts[id].skipped.message);
    }
    mark_disputed(session->document);
    forget_figures(session);
    for (enum part_id id = 0; id < PART_COUNT; id++)
        if (parts[id].study)
            parts[id].study->free(parts[id].study);
    return done;
}

#include "studies/event.h"

#include "base/memory.h"
#include "machine/placement.h"
#include "machine/region.h"
#include "stats/summary.h"
#include "studies/addresses.h"
#include "studies/memory.h"
#include "studies/pool.h"
#include "studies/steps.h"
#include "studies/study.h"

#include <math.h>
#include <stdlib.h>

enum { DEFAULT_SAMPLES = 10000, BLOCKS = MOST_LINES / LIVE_LINES };

static struct sampling sampling_for(const struct event_request *request,
                                    const struct trial *trial) {
    size_t samples = request->samples         ? request->samples
                     : request->precision > 0 ? 1024
                                              : DEFAULT_SAMPLES;
    /* A thousand times what a quiet machine needs, so that only a very busy one runs out. */
    double limit_s = request->precision > 0 ? 2 : 10;
    limit_s *= fmax(1, (double)samples / DEFAULT_SAMPLES) * fmax(1, (double)trial->cpus.count / 32);
    return (struct sampling){.samples = samples,
                             .precision = request->precision,
                             .limit_s = request->limit_s > 0 ? request->limit_s : limit_s,
                             .blocks = BLOCKS};
}

static double expected_s(const struct session *session, const struct event_request *request,
                         const struct trial *trial) {
    double round_s = 0;
    for (size_t i = 0; i < trial->action_count; i++) {
        const struct cpu *cpu =
            topology_cpu(session->topology, trial->cpus.ids[trial->actions[i].role]);
        round_s += operations[trial->actions[i].operation].kind == MOVE_EVICT
                       ? (double)cpu->cache_bytes[trial->settings.level - 1] / 20e9
                   : trial->actions[i].group ? 1e-6
                                             : 0.6e-6;
    }
    double laying_s = trial_headline(trial)->operation == OP_CHASE
                          ? (double)(trial->settings.chase_bytes * trial->action_count) / 1e9
                          : 0;
    return (double)request->runs * (session->policy.hold_ns / 1e9 + laying_s +
                                    round_s * (double)sampling_for(request, trial).samples);
}

/* The header and the last lines of the classic layout. */
static void record_classic(json_t *result, const struct session *session,
                           const struct event_request *request, const struct trial *trial,
                           const struct measurement *measurement) {
    json_t *classic = put_object(result, "classic");
    put_ids(classic, "cpus", &trial->cpus);
    put_count(classic, "stride", measurement->lines_used);
    put_count(classic, "stride_bytes", measurement->lines_used * session->port.line_bytes);
    put_text(classic, "fence", fences[trial->settings.fence].classic_words);
    if (request->shows_size)
        put_count(classic, "data_bytes", trial->settings.chase_bytes);
    put_count(classic, "final_value", measurement->final_value);
    json_t *sums = put_array(classic, "sums");
    for (size_t role = 0; role < min_size(trial->cpus.count, NAMED_ROLE_COUNT); role++)
        json_array_append_new(sums,
                              json_integer((json_int_t)(measurement->sums[role] & INT64_MAX)));
}

/* Goes by the OS's sizes, but says so where the latency belies them: an L3 may be shared with
 * other guests, or a cycle may half fit. */
static void record_level_reached(json_t *result, const struct session *session,
                                 const struct trial *trial, const struct measurement *measurement) {
    const struct cpu *cpu = topology_cpu(session->topology, trial->cpus.ids[0]);
    size_t level = 0;
    while (level < LEVEL_COUNT && cpu->cache_bytes[level] < trial->settings.chase_bytes)
        level++;
    static const double slowest_cycles[LEVEL_COUNT] = {7, 30, 200};
    bool slower = level < LEVEL_COUNT &&
                  measurement->latency_ns * measurement->core_ghz > slowest_cycles[level];
    struct label reached = level < LEVEL_COUNT
                               ? label_of(slower ? "L%zu and beyond" : "L%zu", level + 1)
                               : label_of("%s", memory_name(session->topology, trial->settings.home,
                                                            trial->settings.chase_bytes));
    put_text(result, "level_reached", cpu_last_cache_bytes(cpu) ? reached.text : NULL);
    put_count(result, "page_bytes", measurement->page_bytes);
}

static bool fence_matters(const struct trial *trial) {
    enum operation operation = trial_headline(trial)->operation;
    return trial->settings.fence != FENCE_AUTO && (operation == OP_LOAD || operation == OP_STORE);
}

static bool measure_true_latency(struct session *session, const struct trial *trial,
                                 const struct sampling *sampling, double *latency_ns,
                                 struct error *error) {
    struct trial plain = *trial;
    plain.settings.fence = FENCE_AUTO;
    plain.settings.headline_only = true;
    AUTO(measurement_free) struct measurement measurement = {0};
    if (!measure_undisturbed(&session->engine, &plain, sampling, &measurement, error))
        return false;
    *latency_ns = measurement.latency_ns;
    return true;
}

struct event_figure {
    struct figure figure;
    const struct event_request *request;
    const struct trial *trial;
};

static void event_figure_free(struct event_figure *event) {
    figure_free(&event->figure);
}

static bool take_event(struct figure *figure, struct session *session, struct reading *reading,
                       struct error *error) {
    const struct event_figure *event = (const struct event_figure *)figure;
    struct sampling sampling = sampling_for(event->request, event->trial);
    struct measurement *measurement = reading->detail = allocate(1, sizeof *measurement);
    if (!measure(&session->engine, event->trial, &sampling, measurement, error) ||
        !verify_placement(session, &measurement->doubts, error))
        return false;
    read_trial(reading, session->topology, event->trial, measurement);
    thin_for_pooling(measurement, event->request->runs);
    return true;
}

static void free_event_detail(void *measurement) {
    measurement_free(measurement);
    free(measurement);
}

static bool take_runs(struct session *session, struct event_figure *event, struct error *error) {
    struct figure *figure = &event->figure;
    double start_s = session_elapsed_s(session);
    bool done = true;
    for (size_t run = 0; done && run < event->request->runs && !figure->skipped; run++) {
        if (run)
            engine_renew_memory(&session->engine);
        done = figure_take(figure, session, error);
    }
    done &= settle_figures(session, done ? retake_deadline_s(session, start_s) : 0, error);
    return done && (!figure->skipped || FAIL(error, STATUS_UNSUPPORTED, "%s", figure->skipped));
}

static json_t *add_result(struct session *session, const struct event_figure *event,
                          const struct tally *tally, const struct observation *observation) {
    json_t *result = document_add_result(session->document, "event");
    record_trial(result, session, event->trial);
    put_text(result, "description", event->trial->event.description);
    record_observation(result, observation);
    record_latency(result, result, session, tally);
    record_doubts(result, result, observation->doubts);
    AUTO(values_free) struct values runs_ns = {0};
    for (size_t i = 0; i < event->figure.reading_count; i++)
        values_add(&runs_ns, event->figure.readings[i].values[0]);
    put_numbers(result, "run_latencies_ns", runs_ns.items, runs_ns.count);
    return result;
}

/* Runs that finished before an error or a signal are still recorded. */
static bool run_trial(struct session *session, const struct event_request *request,
                      const struct trial *trial, struct error *error) {
    const struct figure_type type = {trial->event.name, take_event, free_event_detail, false};
    /* A lone run has no other to share a placement with. */
    size_t far_role = request->runs > 1 && trial->state != STATE_INVALID &&
                      trial->event.manner != ONE_BY_ONE && trial_uses_role(trial, ROLE_Y);
    AUTO(event_figure_free)
    struct event_figure event = {
        {.type = &type,
         .cpus = trial->cpus,
         .pair = {trial->cpus.ids[0], trial->cpus.ids[far_role]},
         .expected_s = expected_s(session, request, trial) / (double)request->runs},
        request,
        trial};
    AUTO(observation_free) struct observation observation = {0};
    double true_ns = NAN;
    struct sampling sampling = sampling_for(request, trial);
    bool done =
        is_dry_run(session) || (take_runs(session, &event, error) &&
                                observe_state(&session->engine, trial, &observation, error) &&
                                (!fence_matters(trial) ||
                                 measure_true_latency(session, trial, &sampling, &true_ns, error)));
    AUTO(tally_free) struct tally tally = tally_of(&event.figure, session, 0);
    forget_figures(session);
    if (!tally.values.count && !is_dry_run(session))
        return false;
    json_t *result = add_result(session, &event, &tally, &observation);
    if (is_dry_run(session)) {
        put_array(result, "steps");
        put_number(result, "expected_s", expected_s(session, request, trial));
        return true;
    }
    AUTO(measurement_free) struct measurement shown = pool_measurements(&tally);
    bool chases = trial_headline(trial)->operation == OP_CHASE;
    warn_of_doubts(result, doubt_if(chases && shown.page_bytes == base_page_bytes() &&
                                        trial->settings.chase_bytes > MIB,
                                    DOUBT_SMALL_PAGES));
    warn_of_doubts(result,
                   doubt_if(request->settings.fence != trial->settings.fence, DOUBT_FENCE_IGNORED));
    if (fence_matters(trial))
        put_number(result, "auto_latency_ns", true_ns);
    if (chases)
        record_level_reached(result, session, trial, &shown);
    double spread_ns[3] = {NAN, NAN, NAN};
    done = done && measure_address_spread(&session->engine, trial, &shown, spread_ns, error);
    if (!isnan(spread_ns[1]))
        put_numbers(result, "address_spread_ns", spread_ns, COUNT_OF(spread_ns));
    record_waiters(result, &shown);
    record_steps(result, trial, &shown, &session->engine.timer, request->printed_samples);
    record_classic(result, session, request, trial, &shown);
    return done &&
           (!request->verifier || request->verifier(&session->engine, trial, result, error));
}

static bool plan(const struct session *session, const struct event_request *request, size_t index,
                 struct trial *trial, struct error *error) {
    return trial_plan(session->topology, &session->port, &request->scenarios[index],
                      &request->roles, &request->settings, trial, error);
}

static bool check_plans(struct session *session, const struct event_request *request,
                        struct error *error) {
    if (!roles_check(session->topology, &request->roles, error))
        return false;
    if (request->settings.home != ABSENT &&
        !check_node(session->topology, request->settings.home, error))
        return false;
    size_t runnable = 0;
    for (size_t i = 0; i < request->scenario_count; i++) {
        AUTO(trial_free) struct trial trial = {0};
        if (plan(session, request, i, &trial, error)) {
            if (request->verifier && !is_dry_run(session) &&
                !request->verifier(&session->engine, &trial, NULL, error))
                return false;
            runnable++;
            session->expected_s += expected_s(session, request, &trial);
        } else if (!request->skip_what_cannot_run ||
                   (!runnable && i + 1 == request->scenario_count)) {
            return FAIL(error, error->status, "%s: %s", request->scenarios[i].event.name,
                        error->message);
        }
    }
    size_t sample_bytes =
        request->samples * (NAMED_ROLE_COUNT + 2) * sizeof(double) * min_size(request->runs, 2);
    return sample_bytes < 64 * MIB ||
           check_memory_fits(session->topology, ABSENT, sample_bytes, error) ||
           FAIL(error, STATUS_UNSUPPORTED, "too many repetitions: %s", error->message);
}

bool study_events(struct session *session, const struct event_request *request,
                  struct error *error) {
    if (!check_plans(session, request, error))
        return false;
    for (size_t i = 0; i < request->scenario_count; i++) {
        AUTO(trial_free) struct trial trial = {0};
        struct error reason;
        if (plan(session, request, i, &trial, &reason) &&
            run_trial(session, request, &trial, &reason))
            continue;
        /* A timer too coarse for an event shows only when it is tried. */
        bool was_refused = reason.status != STATUS_FAILED &&
                           json_array_size(json_object_get(session->document, "results")) == i;
        if (!was_refused || !request->skip_what_cannot_run)
            return FAIL(error, reason.status, "%s: %s", request->scenarios[i].event.name,
                        reason.message);
        json_t *result = document_add_result(session->document, "event");
        record_event(result, session, &request->scenarios[i].event, &request->settings);
        put_text(result, "description", request->scenarios[i].event.description);
        put_text(result, "skipped", reason.message);
    }
    return true;
}

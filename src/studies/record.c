#include "studies/record.h"

#include "base/memory.h"
#include "machine/placement.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

void runs_add(struct runs *runs, double value) {
    *APPEND(runs->values, runs->count) = value;
}

void runs_free(struct runs *runs) {
    free(runs->values);
    *runs = (struct runs){0};
}

double runs_figure(const struct runs *runs) {
    return median_of(runs->values, runs->count);
}

struct runs usual_runs(const struct runs *runs) {
    double figure = runs_figure(runs);
    struct runs near = {0};
    for (size_t i = 0; i < runs->count; i++)
        if (runs->values[i] < 1.5 * figure && 1.5 * runs->values[i] > figure)
            runs_add(&near, runs->values[i]);
    if (near.count >= 2 && 2 * near.count > runs->count)
        return near;
    runs_free(&near);
    for (size_t i = 0; i < runs->count; i++)
        runs_add(&near, runs->values[i]);
    return near;
}

bool are_far_apart(double a_ns, double b_ns, double grain_ns) {
    return fabs(a_ns - b_ns) > 0.4 * fmax(fmin(a_ns, b_ns), 10) + grain_ns;
}

void record_runs(json_t *record, const char *name, const char *unit, const struct runs *runs) {
    put_number(record, label_of("%s_%s", name, unit).text, runs_figure(runs));
    AUTO(runs_free) struct runs usual = usual_runs(runs);
    put_number(record, label_of("%s_spread_%s", name, unit).text,
               deviation_of(usual.values, usual.count));
    put_count(record, "runs", runs->count);
    if (usual.count < runs->count)
        put_count(record, "outlying_runs", runs->count - usual.count);
}

void latency_add(struct latency *latency, const struct trial *trial,
                 const struct measurement *measurement) {
    const struct step_samples *headline = &measurement->steps[measurement->headline];
    runs_add(&latency->runs_ns, measurement->latency_ns);
    latency->interval_squares_ns += measurement->half_interval_ns * measurement->half_interval_ns;
    latency->core_ghz_sum += measurement->core_ghz;
    latency->samples += headline->count;
    latency->retaken += measurement->retaken;
    latency->batch = headline->batch;
    doubt_set doubts =
        measurement->doubts | doubt_if(costs_as_local(trial, measurement), DOUBT_REMOTE_AS_LOCAL);
    for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++)
        latency->doubted_runs[doubt] += has_doubt(doubts, doubt);
}

doubt_set latency_doubts(const struct latency *latency) {
    doubt_set doubts = 0;
    for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++)
        doubts |= doubt_if(latency->doubted_runs[doubt] &&
                               2 * latency->doubted_runs[doubt] >= latency->runs_ns.count,
                           doubt);
    return doubts;
}

void latency_free(struct latency *latency) {
    runs_free(&latency->runs_ns);
}

void record_event(json_t *record, const struct session *session, const struct event *event,
                  const struct trial_settings *settings) {
    static const char *const outcome_names[] = {[OUTCOME_SUCCEEDS] = "succeeds",
                                                [OUTCOME_FAILS] = "fails",
                                                [OUTCOME_HALF] = "half",
                                                [OUTCOME_LOSES] = "fails",
                                                [OUTCOME_UNKNOWN] = NULL};
    struct scenario scenario = scenario_of_event(event);
    enum operation operation = scenario.steps[scenario.headline].operation;
    put_text(record, "event", event->name);
    put_text(record, "scenario", event->steps);
    put_text(record, "operation", operations[operation].name);
    put_text(record, "outcome",
             operation == OP_CAS || operation == OP_TAS
                 ? outcome_names[outcome_under(event, settings)]
                 : NULL);
    put_text(record, "level", cache_level_names[settings->level]);
    put_text(record, "fence", fences[settings->fence].name);
    put_flag(record, "flush", settings->flush_first);
    put_text(record, "atomics", session->port.atomics);
    if (operation == OP_CHASE)
        put_count(record, "bytes", settings->chase_bytes);
}

void record_distance(json_t *record, const struct topology *topology,
                     const struct distance *distance) {
    put_text(record, "distance", reach_key(distance->reach));
    put_text(record, "distance_label", distance_label(topology, distance).text);
    put_id(record, "numa_distance", distance->numa_distance ? distance->numa_distance : ABSENT);
}

void record_trial(json_t *record, const struct session *session, const struct trial *trial) {
    const struct topology *topology = session->topology;
    record_event(record, session, &trial->event, &trial->settings);
    put_text(record, "state", state_names[trial->state]);
    if (trial->state >= STATE_INVALID)
        put_text(record, "level", NULL);
    size_t requester = trial_headline(trial)->role;
    struct cpu_list used = trial->cpus;
    while (!trial_uses_role(trial, used.count - 1))
        used.count--;
    put_ids(record, "cpus", &used);
    put_id(record, "requester", trial->cpus.ids[requester]);
    record_distance(record, topology, &trial->distance);
    json_t *holders = put_array(record, "holders");
    for (size_t role = 0; role < trial->cpus.count; role++) {
        if (!trial->holds[role] || role == requester)
            continue;
        json_t *holder = append_object(holders);
        put_id(holder, "cpu", trial->cpus.ids[role]);
        put_text(holder, "distance", reach_key(trial_distance_to(topology, trial, role).reach));
    }
    put_id(record, "home", trial->settings.home);
    put_text(
        record, "home_distance",
        reach_key(distance_to_node(topology, topology_cpu(topology, trial->cpus.ids[requester]),
                                   trial->settings.home)
                      .reach));
}

void record_latency(json_t *record, const struct session *session, const struct latency *latency) {
    double runs = (double)latency->runs_ns.count;
    double latency_ns = runs_figure(&latency->runs_ns);
    double half_interval_ns = sqrt(latency->interval_squares_ns / runs);
    record_runs(record, "latency", "ns", &latency->runs_ns);
    put_range(record, "interval_ns", latency_ns - half_interval_ns, latency_ns + half_interval_ns);
    put_number(record, "latency_cycles", latency_ns * latency->core_ghz_sum / runs);
    put_number(record, "latency_ticks", latency_ns * session->engine.timer.ticks_per_ns);
    put_number(record, "core_ghz", latency->core_ghz_sum / runs);
    put_id(record, "batch", latency->batch ? (int)latency->batch : ABSENT);
    put_count(record, "samples", latency->samples);
    put_count(record, "retaken", latency->retaken);
}

void record_observation(json_t *record, const struct observation *observation) {
    put_text(record, "observed_state", observation->state);
    put_text(record, "observed_level", observation->level);
    if (observation->state)
        put_ids(record, "observed_copies", &observation->copies);
    if (observation->line_moved_is_known)
        put_flag(record, "line_moved", observation->line_moved);
}

void record_doubts(json_t *record, doubt_set doubts) {
    json_t *codes = put_array(record, "doubts");
    for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++)
        if (has_doubt(doubts, doubt))
            json_array_append_new(codes, json_string(doubt_infos[doubt].code));
}

void warn_of_doubts(json_t *result, doubt_set doubts) {
    for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++)
        if (has_doubt(doubts, doubt))
            result_warn(result, doubt_infos[doubt].code, doubt_infos[doubt].message);
}

void record_unmeasured(json_t *result, json_t *record) {
    put_text(record, "skipped", "the run ended before its turn");
    warn_of_doubts(result, doubt_if(true, DOUBT_UNFINISHED));
}

void warn_of_other_home(json_t *result, const struct topology *topology, int holder) {
    const struct cpu *cpu = topology_cpu(topology, holder);
    warn_of_doubts(result,
                   doubt_if(default_home(topology, cpu) != cpu->node, DOUBT_HOMED_ELSEWHERE));
}

bool verify_placement(struct session *session, doubt_set *doubts, struct error *error) {
    struct rig *rig = session->engine.rig;
    bool verified = false;
    if (!rig->operations->verify_memory(rig, &verified, error))
        return false;
    *doubts |= doubt_if(!verified, DOUBT_PLACEMENT_UNVERIFIED);
    return true;
}

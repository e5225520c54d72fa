#include "studies/record.h"

#include "base/memory.h"
#include "machine/placement.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

void record_tally(json_t *result, json_t *record, const struct session *session, const char *name,
                  const char *unit, const struct tally *tally) {
    size_t counted = tally->values.count;
    put_number(record, label_of("%s_%s", name, unit).text, tally->value);
    put_number(record, label_of("%s_spread_%s", name, unit).text,
               deviation_of(tally->values.items, counted));
    put_count(record, "runs", tally->runs);
    if (counted && counted < tally->runs)
        put_count(record, "outlying_runs", tally->runs - counted);
    record_doubts(result, record, tally->doubts);
    if (tally->skipped)
        put_text(record, "skipped", tally->skipped);
    if (is_dry_run(session))
        return;
    put_count(result, "other_cores_awake",
              (uint64_t)fmax(get_number(result, "other_cores_awake"), (double)tally->bystanders));
    if (counted || tally->skipped)
        return;
    put_text(record, "skipped", "the run ended before its turn");
    warn_of_doubts(result, doubt_if(true, DOUBT_UNFINISHED));
}

double record_figure(json_t *result, json_t *record, const struct session *session,
                     const char *name, const char *unit, const struct figure *figure,
                     size_t which) {
    AUTO(tally_free) struct tally tally = tally_of(figure, session, which);
    record_tally(result, record, session, name, unit, &tally);
    return tally.value;
}

doubt_set doubts_of_home(const struct topology *topology, int home) {
    return doubt_if(topology_node(topology, home)->side_cache_bytes, DOUBT_SIDE_CACHE);
}

void read_trial(struct reading *reading, const struct topology *topology, const struct trial *trial,
                const struct measurement *measurement) {
    read_measurement(reading, measurement);
    reading->doubts |=
        doubt_if(costs_as_local(trial, measurement), DOUBT_REMOTE_AS_LOCAL) |
        (trial->state == STATE_INVALID ? doubts_of_home(topology, trial->settings.home) : 0);
}

void record_event(json_t *record, const struct session *session, const struct event *event,
                  const struct trial_settings *settings) {
    static const char *const outcome_names[] = {[OUTCOME_SUCCEEDS] = "succeeds",
                                                [OUTCOME_FAILS] = "fails",
                                                [OUTCOME_HALF] = "half",
                                                [OUTCOME_LOSES] = "fails",
                                                [OUTCOME_UNKNOWN] = NULL};
    struct scenario scenario = scenario_of_event(event);
    const struct step *headline = &scenario.steps[scenario.headline];
    enum operation operation = headline->operation;
    bool is_group = headline->group && (operations[operation].kind == MOVE_LINES ||
                                        operations[operation].kind == MOVE_CHAIN);
    put_text(record, "event", event->name);
    put_text(record, "scenario", event->steps);
    put_text(record, "operation", is_group ? "group" : operations[operation].name);
    put_text(record, "outcome",
             operations[operation].access == ACCESS_CONDITIONAL
                 ? outcome_names[outcome_under(event, settings)]
                 : NULL);
    put_known_count(record, "width_bytes",
                    operations[operation].widths
                        ? operand_bytes(operation, settings->width_bytes)
                        : settings->width_bytes * (scenario.name_count > 0));
    enum poll_way poll = poll_under(&scenario, settings);
    put_text(record, "poll", poll == POLL_USUAL ? NULL : polls[poll].name);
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
    if (!is_cached(trial->state))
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

void record_latency(json_t *result, json_t *record, const struct session *session,
                    const struct tally *tally) {
    record_tally(result, record, session, "latency", "ns", tally);
    put_range(record, "interval_ns", tally->value - tally->half_interval,
              tally->value + tally->half_interval);
    put_number(record, "latency_cycles", tally->value * tally->core_ghz);
    put_number(record, "latency_ticks", tally->value * session->engine.timer.ticks_per_ns);
    put_number(record, "core_ghz", tally->core_ghz);
    put_known_count(record, "batch", tally->batch);
    put_count(record, "samples", tally->samples);
    put_count(record, "retaken", tally->retaken);
}

void record_interval(json_t *record, const struct session *session, const char *key,
                     const struct figure *figure) {
    AUTO(tally_free) struct tally tally = tally_of(figure, session, 0);
    put_range(record, key, tally.value - tally.half_interval, tally.value + tally.half_interval);
}

void record_waiters(json_t *record, const struct measurement *measurement) {
    if (!isnan(measurement->lead_ns))
        put_number(record, "first_waiter_ns", measurement->latency_ns - measurement->lead_ns);
    if (measurement->clock_offset_ns > 0)
        put_number(record, "clock_offset_ns", measurement->clock_offset_ns);
}

void record_observation(json_t *record, const struct observation *observation) {
    put_text(record, "observed_state", observation->state);
    put_text(record, "observed_level", observation->level);
    if (observation->state)
        put_ids(record, "observed_copies", &observation->copies);
    if (observation->has_migrated)
        put_flag(record, "migrated", true);
    if (observation->line_moved_is_known)
        put_flag(record, "line_moved", observation->line_moved);
}

void record_doubts(json_t *result, json_t *record, doubt_set doubts) {
    FOR_EACH_ITEM (code, json_object_get(record, "doubts"))
        for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++)
            doubts |= doubt_if(text_equal(json_string_value(code), doubt_infos[doubt].code), doubt);
    json_t *codes = put_array(record, "doubts");
    for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++)
        if (has_doubt(doubts, doubt))
            json_array_append_new(codes, json_string(doubt_infos[doubt].code));
    warn_of_doubts(result, doubts);
}

void warn_of_doubts(json_t *result, doubt_set doubts) {
    for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++)
        if (has_doubt(doubts, doubt))
            result_warn(result, doubt_infos[doubt].code, doubt_infos[doubt].message);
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

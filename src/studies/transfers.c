#include "studies/transfers.h"

#include "base/memory.h"
#include "machine/pairs.h"
#include "machine/placement.h"
#include "studies/cell.h"

#include <math.h>
#include <stdlib.h>

#define PRECISION 0.02

enum probe {
    PROBE_DIRTY,
    PROBE_CLEAN,
    PROBE_MEMORY,
    PROBE_OWN_STORE,
    PROBE_STORE_AFTER_LOAD,
    PROBE_LOAD_AFTER_ATOMIC,
    PROBE_COUNT
};

static const struct {
    const char *key, *steps;
} probes[PROBE_COUNT] = {
    [PROBE_DIRTY] = {"dirty_load_ns", "x:store y:load"},
    [PROBE_CLEAN] = {"clean_load_ns", "(y:flush) x:load y:load"},
    [PROBE_MEMORY] = {"memory_load_ns", "y:flush y:load"},
    [PROBE_OWN_STORE] = {"own_store_ns", "y:store"},
    [PROBE_STORE_AFTER_LOAD] = {"store_after_load_ns", "x:store y:load y:store"},
    [PROBE_LOAD_AFTER_ATOMIC] = {"load_after_atomic_ns", "x:store y:fai y:load"},
};

enum list { WAITERS, MESSAGES, PROTOCOL };

struct slot {
    struct cell cell;
    char *steps;
    enum list list;
    size_t number; /* of waiters, of lines, or of the probe */
    struct distance distance;
};

struct transfers_study {
    struct study study;
    struct slot *slots;
    size_t slot_count;
};

static void add_slot(struct transfers_study *transfers, const struct session *session,
                     struct slot planned, const int *cpus, size_t cpu_count) {
    struct slot *slot = APPEND(transfers->slots, transfers->slot_count);
    struct trial_settings settings = DEFAULT_TRIAL_SETTINGS;
    settings.headline_only = true;
    *slot = planned;
    struct event event = {.name = slot->list == WAITERS ? "HANDOVER" : "MESSAGE",
                          .steps = slot->steps};
    slot->cell.event = &event;
    cell_add_part(&slot->cell, session, cpus, cpu_count, &settings);
    slot->cell.event = NULL;
}

static bool run_transfers(struct study *study, struct session *session, double deadline_s,
                          struct error *error) {
    struct transfers_study *transfers = (struct transfers_study *)study;
    AUTO(schedule_free) struct schedule schedule = {0};
    for (size_t i = 0; i < transfers->slot_count; i++)
        if (transfers->slots[i].cell.part_count)
            schedule_add(&schedule, &transfers->slots[i].cell.parts->figure);
    return schedule_take(&schedule, session, deadline_s, error);
}

static void put_verdict(json_t *record, const char *key, double extra_cycles) {
    json_object_set_new(record, key,
                        isnan(extra_cycles) ? json_null()
                                            : json_boolean(extra_cycles < SHARED_EXTRA_CYCLES));
}

/* Where a cache and memory take about as long, timing cannot tell which answered. */
static const char *clean_source(const double *ns) {
    double share = (ns[PROBE_CLEAN] - ns[PROBE_DIRTY]) / (ns[PROBE_MEMORY] - ns[PROBE_DIRTY]);
    if (!(fabs(ns[PROBE_MEMORY] - ns[PROBE_DIRTY]) > 0.2 * ns[PROBE_MEMORY]))
        return ns[PROBE_CLEAN] < 0.7 * fmin(ns[PROBE_MEMORY], ns[PROBE_DIRTY]) ? "cache" : NULL;
    return share < 0.35 ? "cache" : share > 0.65 ? "memory" : NULL;
}

/* `slots` are the probes of one distance. */
static void record_protocol(json_t *result, json_t *record, const struct session *session,
                            const struct slot *slots) {
    double ns[PROBE_COUNT];
    double core_ghz = NAN;
    record_distance(record, session->topology, &slots->distance);
    for (size_t i = 0; i < PROBE_COUNT; i++) {
        AUTO(tally_free) struct tally tally = {.value = NAN, .core_ghz = NAN};
        if (slots[i].cell.part_count)
            tally = tally_of(&slots[i].cell.parts->figure, session, 0);
        put_number(record, probes[i].key, ns[i] = tally.value);
        core_ghz = fmax(core_ghz, tally.core_ghz);
        record_doubts(result, record, tally.doubts & PASSING_DOUBTS);
    }
    put_verdict(record, "dirty_line_migrates",
                (ns[PROBE_STORE_AFTER_LOAD] - ns[PROBE_OWN_STORE]) * core_ghz);
    put_text(record, "clean_line_source", clean_source(ns));
    put_verdict(record, "atomic_moves_line", ns[PROBE_LOAD_AFTER_ATOMIC] * core_ghz);
}

static void record_transfers(struct study *study, struct session *session) {
    const struct transfers_study *transfers = (const struct transfers_study *)study;
    json_t *result = study_add_result(study, session, "transfers");
    json_t *lists[] = {[WAITERS] = put_array(result, "waiters"),
                       [MESSAGES] = put_array(result, "messages"),
                       [PROTOCOL] = put_array(result, "protocol")};
    size_t line_bytes =
        session->topology->least_line_bytes ? session->topology->least_line_bytes : 64;
    for (const struct slot *slot = transfers->slots;
         slot < transfers->slots + transfers->slot_count; slot++) {
        if (slot->list == PROTOCOL && slot->number == 0)
            record_protocol(result, append_object(lists[PROTOCOL]), session, slot);
        if (slot->list == PROTOCOL || !slot->cell.part_count)
            continue;
        json_t *record = append_object(lists[slot->list]);
        cell_record(&slot->cell, session, PRECISION, result, record);
        json_object_del(record, "pairs");
        put_count(record, slot->list == WAITERS ? "waiter_count" : "lines", slot->number);
        if (slot->list == MESSAGES)
            put_number(record, "gb_per_s",
                       (double)(slot->number * line_bytes) / get_number(record, "latency_ns"));
        if (!isnan(get_number(record, "core_ghz")))
            put_number(result, "core_ghz", get_number(record, "core_ghz"));
    }
}

static void free_transfers(struct study *study) {
    struct transfers_study *transfers = (struct transfers_study *)study;
    for (size_t i = 0; i < transfers->slot_count; i++) {
        cell_free(&transfers->slots[i].cell);
        free(transfers->slots[i].steps);
    }
    free(transfers->slots);
    free(transfers);
}

static void plan_distance(struct transfers_study *transfers, const struct session *session,
                          const struct distance_class *class) {
    int cpus[] = {class->pairs[0].holder, class->pairs[0].requester};
    for (size_t i = 0; class->distance.reach > REACH_SHARED_L2 && i < PROBE_COUNT; i++)
        add_slot(
            transfers, session,
            (struct slot){.steps = text_of("%s", probes[i].steps), PROTOCOL, i, class->distance},
            cpus, 2);
    for (size_t lines = 1; class->distance.reach > REACH_SAME_CORE && lines <= MOST_NAMED_LINES;
         lines *= 2)
        add_slot(transfers, session,
                 (struct slot){.steps = text_of(
                                   "(x:store@data*%zu) {x:store@flag y:wait@flag y:load@data*%zu}",
                                   lines, lines),
                               MESSAGES,
                               lines,
                               class->distance},
                 cpus, 2);
}

struct study *transfers_study(const struct session *session, struct error *error) {
    AUTO(cpu_list_free) struct cpu_list cores = usable_cpus(session->topology, true);
    if (cores.count < 2) {
        error_set(error, STATUS_UNSUPPORTED, "it needs two cores, and there is one.");
        return NULL;
    }
    struct transfers_study *transfers = allocate(1, sizeof *transfers);
    transfers->study = (struct study){
        session->policy.hold_ns / 1e9, run_transfers, record_transfers, free_transfers, 0, 0};
    AUTO(distance_classes_free)
    struct distance_classes classes = distances_between_cpus(session->topology, 1);
    for (size_t i = 0; i < classes.count; i++)
        plan_distance(transfers, session, &classes.items[i]);
    for (size_t waiters = 1; waiters < cores.count; waiters = next_count(waiters, cores.count - 1))
        add_slot(transfers, session,
                 (struct slot){.steps = text_of("x:store all:wait"), WAITERS, waiters, {0}},
                 cores.ids, waiters + 1);
    for (struct slot *slot = transfers->slots; slot < transfers->slots + transfers->slot_count;
         slot++) {
        transfers->study.expected_s +=
            cell_finish_plan(&slot->cell, slot->list == PROTOCOL ? 2 * PRECISION : PRECISION);
        if (slot->cell.part_count)
            slot->cell.parts->observation = NULL;
    }
    return &transfers->study;
}

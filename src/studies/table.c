#include "studies/table.h"

#include "base/memory.h"
#include "machine/pairs.h"
#include "machine/placement.h"
#include "studies/cell.h"

#include <stdlib.h>

const char *const homing_names[HOMING_COUNT] = {"holder", "requester", "third"};

struct table_cell {
    struct cell cell;
    enum homing homing;
    enum line_state state;
    struct distance distance;
    size_t sharer_count; /* in the sweep of sharers; 0 in the grid */
};

struct table_study {
    struct study study;
    struct table_request request;
    struct table_cell *cells;
    size_t cell_count;
};

static struct trial_settings settings_of(const struct table_study *table, enum line_state state,
                                         int home) {
    struct trial_settings settings = table->request.settings;
    if (!is_cached(state))
        settings.level = LEVEL_L1;
    settings.home = home;
    settings.headline_only = true;
    return settings;
}

static int home_of(const struct topology *topology, struct pair pair, enum homing homing) {
    if (homing == HOMED_AT_THIRD)
        return third_node(topology, pair);
    return default_home(
        topology, topology_cpu(topology, homing == HOMED_AT_HOLDER ? pair.holder : pair.requester));
}

static void place_pair(const struct table_study *table, const struct session *session,
                       struct table_cell *slot, enum operation operation, struct pair pair) {
    bool uncached = slot->state == STATE_INVALID;
    bool needs_two_holders = operations[operation].access == ACCESS_LOAD &&
                             (slot->state == STATE_SHARED || slot->state == STATE_OWNED);
    int home = uncached ? pair.holder : home_of(session->topology, pair, slot->homing);
    int cpus[] = {uncached ? pair.requester : pair.holder,
                  needs_two_holders ? second_holder(session->topology, pair) : pair.requester,
                  pair.requester};
    struct trial_settings settings = settings_of(table, slot->state, home);
    if (home == ABSENT)
        slot->cell.skipped = label_of("there is no third node");
    else if (cpus[1] == ABSENT)
        slot->cell.skipped =
            label_of("it needs two holders, on two cores, at this distance from the requester");
    else
        cell_add_part(&slot->cell, session, cpus, needs_two_holders ? 3 : 2, &settings);
}

static void plan_cell(struct table_study *table, const struct session *session,
                      struct table_cell cell, enum operation operation,
                      const struct distance_class *class) {
    struct table_cell *slot = APPEND(table->cells, table->cell_count);
    *slot = cell;
    slot->distance = class->distance;
    for (size_t i = 0; i < class->pair_count; i++)
        place_pair(table, session, slot, operation, class->pairs[i]);
}

static void plan_state(struct table_study *table, const struct session *session, enum homing homing,
                       enum line_state state, const struct distance_class *class) {
    for (size_t i = 0; i < GRID_OPERATION_COUNT; i++)
        plan_cell(table, session,
                  (struct table_cell){.cell = {.event = event_in_grid(grid_operations[i], state)},
                                      .homing = homing,
                                      .state = state},
                  grid_operations[i], class);
}

static void plan_distance(struct table_study *table, const struct session *session,
                          enum homing homing, const struct distance_class *class) {
    for (enum line_state state = 0; is_cached(state); state++)
        plan_state(table, session, homing, state, class);
    if (class->distance.reach != REACH_SAME_CPU)
        plan_cell(table, session,
                  (struct table_cell){.cell = {.event = event_named("HANDOVER")},
                                      .homing = homing,
                                      .state = STATE_NONE},
                  OP_WAIT, class);
}

/* The writer comes first in the machine, and its sharers are the cores that follow. */
static void plan_sharers(struct table_study *table, const struct session *session,
                         enum homing homing) {
    AUTO(cpu_list_free) struct cpu_list cores = usable_cpus(session->topology, true);
    if (cores.count < 2)
        return;
    int writer = cores.ids[0];
    cores.ids[0] = cores.ids[1];
    cores.ids[1] = writer;
    enum line_state state = session->port.lacks[KERNEL_FLUSH] ? STATE_OWNED : STATE_SHARED;
    int home = home_of(session->topology,
                       (struct pair){.holder = cores.ids[0], .requester = writer}, homing);
    struct trial_settings settings = settings_of(table, state, home);
    settings.level = LEVEL_L1;
    for (size_t sharers = 1; home != ABSENT && sharers < cores.count;
         sharers = next_count(sharers, cores.count - 1)) {
        struct table_cell *slot = APPEND(table->cells, table->cell_count);
        *slot = (struct table_cell){.cell = {.event = event_in_grid(OP_STORE, state)},
                                    .homing = homing,
                                    .state = state,
                                    .sharer_count = sharers};
        cell_add_part(&slot->cell, session, cores.ids, sharers + 1, &settings);
    }
}

/* Every cell gets its first pair before any gets its second, in case time runs out. */
static bool run_table(struct study *study, struct session *session, double deadline_s,
                      struct error *error) {
    struct table_study *table = (struct table_study *)study;
    AUTO(schedule_free) struct schedule schedule = {0};
    for (size_t pair = 0; pair < table->request.pairs; pair++)
        for (struct table_cell *slot = table->cells; slot < table->cells + table->cell_count;
             slot++)
            if (pair < slot->cell.part_count)
                schedule_add(&schedule, &slot->cell.parts[pair].figure);
    return schedule_take(&schedule, session, deadline_s, error);
}

static void record_cell(const struct table_study *table, const struct session *session,
                        const struct table_cell *slot, json_t *result, json_t *record) {
    for (size_t i = 0; slot->state != STATE_INVALID && slot->homing != HOMED_AT_THIRD &&
                       i < slot->cell.part_count;
         i++) {
        const struct trial *trial = &slot->cell.parts[i].trial;
        warn_of_other_home(
            result, session->topology,
            trial->cpus.ids[slot->homing == HOMED_AT_HOLDER ? 0 : trial_headline(trial)->role]);
    }
    if (slot->cell.part_count) {
        cell_record(&slot->cell, session, table->request.precision, result, record);
        if (slot->sharer_count)
            put_count(record, "sharer_count", slot->sharer_count);
        /* The list of CPUs has them all, and a sweep may have hundreds. */
        if (slot->sharer_count > 2)
            json_object_del(record, "holders");
        if (slot->sharer_count)
            json_object_del(record, "pairs");
        return;
    }
    struct trial_settings settings = settings_of(table, slot->state, ABSENT);
    record_event(record, session, slot->cell.event, &settings);
    put_text(record, "state", state_names[slot->state]);
    record_distance(record, session->topology, &slot->distance);
    put_text(record, "skipped", slot->cell.skipped.text);
}

static void record_table(struct study *study, struct session *session) {
    const struct table_study *table = (const struct table_study *)study;
    bool is_first = true;
    for (enum homing homing = 0; homing < HOMING_COUNT; homing++) {
        if (!table->request.homings[homing])
            continue;
        json_t *result = study_add_result(study, session, "table");
        if (!is_first)
            json_object_del(result, "expected_s");
        is_first = false;
        put_text(result, "homed", homing_names[homing]);

        put_number(result, "precision", table->request.precision);
        json_t *cells = put_array(result, "cells");
        json_t *sharers = put_array(result, "sharers");
        AUTO(values_free) struct values core_ghz = {0};
        for (const struct table_cell *slot = table->cells; slot < table->cells + table->cell_count;
             slot++) {
            if (slot->homing != homing)
                continue;
            json_t *record = append_object(slot->sharer_count ? sharers : cells);
            record_cell(table, session, slot, result, record);
            /* The waiter has a copy when the store begins. */
            if (slot->state == STATE_NONE)
                put_text(record, "state", state_names[STATE_SHARED]);
            if (get_number(record, "core_ghz") > 0)
                values_add(&core_ghz, get_number(record, "core_ghz"));
        }
        put_number(result, "core_ghz", values_median(&core_ghz));
    }
}

static void free_table(struct study *study) {
    struct table_study *table = (struct table_study *)study;
    for (size_t i = 0; i < table->cell_count; i++)
        cell_free(&table->cells[i].cell);
    free(table->cells);
    free(table);
}

struct study *table_study(const struct session *session, const struct table_request *request,
                          struct error *error) {
    struct table_study *table = allocate(1, sizeof *table);
    *table = (struct table_study){
        .study = {session->policy.hold_ns / 1e9, run_table, record_table, free_table, 0, 0},
        .request = *request};
    AUTO(distance_classes_free)
    struct distance_classes between = distances_between_cpus(session->topology, request->pairs);
    AUTO(distance_classes_free)
    struct distance_classes to_memory = distances_to_memory(session->topology, request->pairs);
    enum homing first = HOMING_COUNT;
    for (enum homing homing = 0; homing < HOMING_COUNT; homing++) {
        if (!request->homings[homing])
            continue;
        for (size_t i = 0; i < between.count; i++)
            plan_distance(table, session, homing, &between.items[i]);
        if (first != HOMING_COUNT)
            continue;
        first = homing;
        /* An Invalid line has no holder to be homed at, so those rows are measured once. */
        for (size_t i = 0; i < to_memory.count; i++)
            plan_state(table, session, homing, STATE_INVALID, &to_memory.items[i]);
        plan_sharers(table, session, homing);
    }
    bool has_cached_cell = false;
    for (struct table_cell *slot = table->cells; slot < table->cells + table->cell_count; slot++) {
        has_cached_cell |= slot->cell.part_count && is_cached(slot->state) && !slot->sharer_count;
        table->study.expected_s += cell_finish_plan(&slot->cell, request->precision);
    }
    if (has_cached_cell)
        return &table->study;
    error_set(error, STATUS_UNSUPPORTED, "no cell of this table can be measured here: %s",
              table->cell_count ? table->cells[0].cell.skipped.text : "no CPU is usable");
    free_table(&table->study);
    return NULL;
}

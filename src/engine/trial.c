#include "engine/trial.h"

#include "base/memory.h"
#include "base/text.h"
#include "engine/holders.h"
#include "machine/placement.h"
#include "machine/region.h"

#include <stdlib.h>
#include <string.h>

const struct fence fences[FENCE_COUNT] = {
    {"none", "none", KERNEL_LOAD, KERNEL_STORE_BUFFERED},
    {"load/store", "load & store", KERNEL_LOAD_LFENCE, KERNEL_STORE_SFENCE},
    {"full", "full", KERNEL_LOAD_MFENCE, KERNEL_STORE_MFENCE},
    {"load", "load", KERNEL_LOAD_LFENCE, KERNEL_STORE_BUFFERED},
    {"store", "store", KERNEL_LOAD, KERNEL_STORE_SFENCE},
    {"full/none", "full/none", KERNEL_LOAD_MFENCE, KERNEL_STORE_BUFFERED},
    {"none/full", "none/full", KERNEL_LOAD, KERNEL_STORE_MFENCE},
    {"full/store", "full/store", KERNEL_LOAD_MFENCE, KERNEL_STORE_SFENCE},
    {"load/full", "load/full", KERNEL_LOAD_LFENCE, KERNEL_STORE_MFENCE},
    {"double-write", "double write", KERNEL_LOAD, KERNEL_STORE_DOUBLE},
    [FENCE_AUTO] = {"auto", "auto", KERNEL_LOAD, KERNEL_STORE},
};

void trial_free(struct trial *trial) {
    cpu_list_free(&trial->cpus);
    free(trial->actions);
    free(trial->holds);
    *trial = (struct trial){0};
}

bool trial_uses_role(const struct trial *trial, size_t role) {
    for (size_t i = 0; i < trial->action_count; i++)
        if (trial->actions[i].role == role)
            return true;
    return false;
}

enum outcome outcome_under(const struct event *event, const struct trial_settings *settings) {
    bool is_ours = event->outcome == OUTCOME_FAILS || event->outcome == OUTCOME_HALF;
    return settings->succeed && is_ours ? OUTCOME_SUCCEEDS : event->outcome;
}

enum poll_way poll_under(const struct scenario *scenario, const struct trial_settings *settings) {
    for (size_t i = 0; i < scenario->step_count; i++) {
        const struct operation_info *operation = &operations[scenario->steps[i].operation];
        if (operation->kind == MOVE_WAIT ||
            (operation->kind == MOVE_VOLLEY && !is_atomic(operation)))
            return settings->poll != POLL_USUAL   ? settings->poll
                   : operation->kind == MOVE_WAIT ? POLL_PAUSE
                                                  : POLL_TIGHT;
    }
    return POLL_USUAL;
}

static bool is_joined_to_last(const struct trial *trial, size_t place) {
    return place && place < trial->action_count && trial->actions[place].group &&
           trial->actions[place].group == trial->actions[place - 1].group;
}

size_t group_start(const struct trial *trial, size_t place) {
    while (is_joined_to_last(trial, place))
        place--;
    return place;
}

struct distance trial_distance_to(const struct topology *topology, const struct trial *trial,
                                  size_t role) {
    return distance_between(topology,
                            topology_cpu(topology, trial->cpus.ids[trial_headline(trial)->role]),
                            topology_cpu(topology, trial->cpus.ids[role]));
}

static void insert_action(struct trial *trial, size_t place, struct action action) {
    APPEND(trial->actions, trial->action_count);
    memmove(&trial->actions[place + 1], &trial->actions[place],
            (trial->action_count - 1 - place) * sizeof action);
    trial->actions[place] = action;
    trial->headline += place <= trial->headline;
}

static void expand_steps(struct trial *trial, const struct scenario *scenario) {
    static const size_t first_role[ROLE_COUNT] = {
        0, 1, 2, [ROLE_REST] = 2, [ROLE_OTHERS] = 3, [ROLE_ALL] = 0};
    size_t thread_count = scenario->event.manner == ONE_BY_ONE
                              ? min_size(trial->cpus.count, NAMED_ROLE_COUNT)
                              : trial->cpus.count;
    for (size_t i = 0; i < scenario->step_count; i++) {
        const struct step *step = &scenario->steps[i];
        size_t first = first_role[step->role];
        size_t start = trial->action_count;
        for (size_t role = first; role < (is_one_thread(step->role) ? first + 1 : thread_count);
             role++)
            if (role != step->but_role || step->but_role == ROLE_COUNT)
                *APPEND(trial->actions, trial->action_count) =
                    (struct action){role,
                                    step->operation,
                                    step->timed && role < NAMED_ROLE_COUNT && !step->group,
                                    step->name,
                                    step->line_count,
                                    step->group};
        if (step->group && (i + 1 == scenario->step_count || step[1].group != step->group)) {
            start = trial->action_count - 1;
            trial->actions[start].timed = step->timed;
        }
        if (i == scenario->headline)
            trial->headline = start;
    }
}

/* An untimed action on all the lines of a name. */
static struct action on_every_line(const struct trial *trial, size_t role, enum operation operation,
                                   size_t name) {
    struct action action = {role, operation, false, name, 1, 0};
    for (size_t i = 0; i < trial->action_count; i++)
        if (trial->actions[i].name == name)
            action.line_count = max_size(action.line_count, trial->actions[i].line_count);
    return action;
}

/* A CAS or TAS must find the same value in every round, so a line that is never stored to gets a
 * store where it changes no state: straight after its last write, by the same thread. A line that
 * is waited on needs none, as its values are counted. */
static void add_reset(struct trial *trial, size_t name) {
    bool needed = false;
    size_t last_write = 0;
    for (size_t i = 0; i < trial->action_count; i++) {
        const struct operation_info *operation = &operations[trial->actions[i].operation];
        if (trial->actions[i].name != name)
            continue;
        if (operation->access == ACCESS_STORE || operation->kind == MOVE_WAIT)
            return;
        needed |= operation->access == ACCESS_CONDITIONAL;
        if (writes_word(operation))
            last_write = i;
    }
    size_t place = last_write + 1;
    while (is_joined_to_last(trial, place))
        place++;
    struct action reset = on_every_line(trial, trial->actions[last_write].role, OP_STORE, name);
    reset.line_count = trial->actions[last_write].line_count;
    if (needed)
        insert_action(trial, place, reset);
}

/* Threads that work at the same time cannot share a CPU. */
static bool check_contention(const struct topology *topology, const struct trial *trial,
                             struct error *error) {
    struct user {
        size_t role, group;
    };
    AUTO_FREE struct user *users = allocate(topology->id_limit, sizeof *users);
    for (const struct action *action = trial->actions;
         action < trial->actions + trial->action_count; action++) {
        int cpu = trial->cpus.ids[action->role];
        size_t group = trial->event.manner == AT_ONCE ? 1 : action->group;
        if (group && users[cpu].group == group && users[cpu].role != action->role)
            return FAIL(error, STATUS_BAD_INPUT,
                        "threads that share CPU %d cannot contend. Give each a CPU of its own.",
                        cpu);
        users[cpu] = (struct user){action->role, group};
    }
    return true;
}

/* A requester that shares the line keeps its own copy near: the level is that of the others'. */
static bool add_evictions(const struct topology *topology, struct trial *trial,
                          struct error *error) {
    enum cache_level level = trial->settings.level;
    if (!is_cached(trial->state))
        return FAIL(error, STATUS_BAD_INPUT, "has no holder, so --level does not apply");
    size_t requester = trial_headline(trial)->role;
    bool shared = trial->state == STATE_SHARED || trial->state == STATE_OWNED;
    for (size_t role = 0; role < trial->cpus.count; role++) {
        if (!trial->holds[role] || (shared && role == requester))
            continue;
        const struct cpu *cpu = topology_cpu(topology, trial->cpus.ids[role]);
        if (cpu->cache[level] == ABSENT || !cpu->cache_bytes[level - 1])
            return FAIL(error, STATUS_UNSUPPORTED,
                        "the OS reports no %s cache for CPU %d, or no size for the one before it",
                        cache_level_names[level], cpu->id);
        insert_action(trial, trial->headline,
                      on_every_line(trial, role, OP_EVICT, trial_headline(trial)->name));
    }
    return true;
}

static bool check_abilities(const struct topology *topology, const struct port *port,
                            const struct trial *trial, struct error *error) {
    const struct trial_settings *settings = &trial->settings;
    size_t widths = 0;
    for (size_t i = 0; i < trial->action_count; i++) {
        enum operation operation = trial->actions[i].operation;
        size_t width_bytes = operand_bytes(operation, settings->width_bytes);
        widths |= operations[operation].widths;
        if (operations[operation].widths && !(operations[operation].widths & width_bytes))
            return FAIL(error, STATUS_BAD_INPUT, "%s has no form of %zu byte%s",
                        operations[operation].name, width_bytes, plural(width_bytes));
        if (!check_port_has(port, operation, width_bytes, error))
            return false;
    }
    if (widths && settings->width_bytes > widths)
        return FAIL(error, STATUS_BAD_INPUT, "has no CAS, and --width %zu is for CAS alone",
                    settings->width_bytes);
    if (settings->poll != POLL_USUAL) {
        const struct poll_info *poll = &polls[settings->poll];
        if (!check_port_has(port, poll->before, PORT_USUAL_WIDTH, error) ||
            !check_port_has(port, poll->reads, operand_bytes(poll->reads, settings->width_bytes),
                            error))
            return FAIL(error, error->status, "--poll %s %s", poll->name, error->message);
    }
    size_t chase_bytes = trial->settings.chase_bytes;
    return trial_headline(trial)->operation != OP_CHASE || !chase_bytes ||
           check_memory_fits(topology, trial->settings.home, chase_bytes, error);
}

static bool plan_actions(const struct topology *topology, const struct port *port,
                         const struct scenario *scenario, struct trial *trial,
                         struct error *error) {
    struct trial_settings *settings = &trial->settings;
    if (settings->home == ABSENT)
        settings->home = default_home(topology, topology_cpu(topology, trial->cpus.ids[0]));
    if (!check_node(topology, settings->home, error))
        return false;

    expand_steps(trial, scenario);
    settings->poll = poll_under(scenario, settings);
    struct action *headline = &trial->actions[trial->headline];
    /* A fence goes between single loads, and a chain has no room for one. */
    if (headline->operation == OP_RELOAD && fences[settings->fence].load != KERNEL_LOAD)
        headline->operation = OP_LOAD;
    enum move_kind kind = operations[headline->operation].kind;
    if (headline->operation == OP_CHASE || (headline->group && kind != MOVE_VOLLEY))
        settings->fence = FENCE_AUTO;
    bool has_rounds = scenario->event.manner != AT_ONCE && kind != MOVE_VOLLEY &&
                      (kind != MOVE_CHAIN || headline->group);
    settings->flush_first &= has_rounds;
    for (size_t name = 0; has_rounds && name < max_size(scenario->name_count, 1); name++) {
        add_reset(trial, name);
        if (settings->flush_first)
            insert_action(trial, 0, on_every_line(trial, trial->actions[0].role, OP_FLUSH, name));
    }
    if (!check_contention(topology, trial, error) || !find_holders(topology, trial, error))
        return false;
    return (settings->level == LEVEL_L1 || add_evictions(topology, trial, error)) &&
           check_abilities(topology, port, trial, error);
}

bool trial_plan(const struct topology *topology, const struct port *port,
                const struct scenario *scenario, const struct role_request *request,
                const struct trial_settings *settings, struct trial *trial, struct error *error) {
    /* CPUs 0 and 1 may be one core. If that spoils the state, choose again; the first error stands.
     */
    struct error second_error;
    for (int attempt = 0; attempt < 2; attempt++) {
        struct error *into = attempt ? &second_error : error;
        *trial = (struct trial){.event = scenario->event, .settings = *settings};
        if (roles_place(topology, scenario, request, attempt, &trial->cpus, into) &&
            plan_actions(topology, port, scenario, trial, into))
            return true;
        trial_free(trial);
    }
    return false;
}

bool trial_plan_on(const struct topology *topology, const struct port *port,
                   const struct event *event, const int *cpus, size_t cpu_count,
                   const struct trial_settings *settings, struct trial *trial,
                   struct error *error) {
    AUTO(cpu_list_free) struct cpu_list listed = {0};
    for (size_t i = 0; i < cpu_count; i++)
        cpu_list_add(&listed, cpus[i]);
    struct role_request request = NO_ROLE_REQUEST;
    request.listed = &listed;
    struct scenario scenario = scenario_of_event(event);
    return trial_plan(topology, port, &scenario, &request, settings, trial, error);
}

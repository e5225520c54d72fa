#include "engine/trial.h"

#include "base/memory.h"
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
    return settings->succeed && event->outcome < OUTCOME_LOSES ? OUTCOME_SUCCEEDS : event->outcome;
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
        if (i == scenario->headline)
            trial->headline = trial->action_count;
        for (size_t role = first; role < (step->role <= ROLE_Z ? first + 1 : thread_count); role++)
            *APPEND(trial->actions, trial->action_count) =
                (struct action){role, step->operation, step->timed && role < NAMED_ROLE_COUNT};
    }
}

/* A CAS or TAS must find the same value in every round, so a scenario that never stores gets a
 * store where it changes no state: straight after its last write, by the same thread. */
static void add_reset(struct trial *trial) {
    bool needed = false;
    size_t last_write = 0;
    for (size_t i = 0; i < trial->action_count; i++) {
        enum operation operation = trial->actions[i].operation;
        if (operation == OP_STORE)
            return;
        needed |= operation == OP_CAS || operation == OP_TAS;
        if (operations[operation].writes)
            last_write = i;
    }
    if (needed)
        insert_action(trial, last_write + 1,
                      (struct action){trial->actions[last_write].role, OP_STORE, false});
}

static const struct cpu *cpu_of(const struct topology *topology, const struct trial *trial,
                                size_t role) {
    return topology_cpu(topology, trial->cpus.ids[role]);
}

static int core_of(const struct topology *topology, const struct trial *trial, size_t role) {
    return cpu_of(topology, trial, role)->core;
}

/* Plays the actions under MOESI up to the headline of the second round, since each round starts
 * from what the last one left. Returns whether the line is dirty then. */
static bool find_holders(struct trial *trial) {
    bool dirty = false;
    for (size_t i = 0; i < trial->action_count + trial->headline; i++) {
        const struct action *action = &trial->actions[i % trial->action_count];
        const struct operation_info *operation = &operations[action->operation];
        if (operation->kind == MOVE_CHAIN)
            continue;
        if (action->operation != OP_LOAD) {
            memset(trial->holds, 0, trial->cpus.count * sizeof *trial->holds);
            dirty = operation->writes;
        }
        trial->holds[action->role] = action->operation != OP_FLUSH;
    }
    return dirty;
}

static bool check_copies_stay_apart(const struct topology *topology, const struct trial *trial,
                                    size_t first_holder, struct error *error) {
    size_t requester = trial_headline(trial)->role;
    bool apart = false;
    for (size_t role = 0; role < trial->cpus.count; role++) {
        if (!trial->holds[role])
            continue;
        apart |= core_of(topology, trial, role) != core_of(topology, trial, first_holder);
        if (trial->event.requester_has_no_copy &&
            core_of(topology, trial, role) == core_of(topology, trial, requester))
            return FAIL(error, STATUS_BAD_INPUT,
                        "y must have no copy, but shares a core with a holder (CPU %d). Give y a "
                        "core of its own.",
                        trial->cpus.ids[role]);
    }
    return apart || FAIL(error, STATUS_BAD_INPUT,
                         "a line that one core alone holds is not shared or owned. Put its holders "
                         "on two cores.");
}

static bool find_state(const struct topology *topology, struct trial *trial, struct error *error) {
    bool dirty = find_holders(trial);
    size_t holder_count = 0;
    size_t first_holder = 0;
    for (size_t role = 0; role < trial->cpus.count; role++)
        if (trial->holds[role] && !holder_count++)
            first_holder = role;
    static const enum line_state by_copies[3][2] = {{STATE_INVALID, STATE_INVALID},
                                                    {STATE_EXCLUSIVE, STATE_MODIFIED},
                                                    {STATE_SHARED, STATE_OWNED}};
    trial->state = by_copies[min_size(holder_count, 2)][dirty];
    return holder_count < 2 || check_copies_stay_apart(topology, trial, first_holder, error);
}

static bool check_contention(const struct trial *trial, struct error *error) {
    for (size_t i = 0; i < trial->action_count; i++) {
        size_t role = trial->actions[i].role;
        if (cpu_list_find(&trial->cpus, trial->cpus.ids[role]) < role)
            return FAIL(error, STATUS_BAD_INPUT,
                        "threads that share CPU %d cannot contend. Give each a CPU of its own.",
                        trial->cpus.ids[role]);
    }
    return true;
}

struct distance trial_distance_to(const struct topology *topology, const struct trial *trial,
                                  size_t role) {
    return distance_between(topology, cpu_of(topology, trial, trial_headline(trial)->role),
                            cpu_of(topology, trial, role));
}

static bool is_further(const struct distance *a, const struct distance *b) {
    return a->reach != b->reach ? a->reach > b->reach : a->numa_distance > b->numa_distance;
}

static void find_distance(const struct topology *topology, struct trial *trial, bool contended) {
    const struct action *headline = trial_headline(trial);
    if (trial->state == STATE_INVALID || headline->operation == OP_CHASE) {
        trial->distance = distance_to_node(topology, cpu_of(topology, trial, headline->role),
                                           trial->settings.home);
        return;
    }
    bool loads = headline->operation == OP_LOAD;
    trial->distance = trial_distance_to(topology, trial, headline->role);
    for (size_t role = 0, seen = 0; role < trial->cpus.count; role++) {
        if (role == headline->role ||
            !(contended ? trial_uses_role(trial, role) : trial->holds[role]))
            continue;
        struct distance distance = trial_distance_to(topology, trial, role);
        if (!seen++ || (loads ? is_further(&trial->distance, &distance)
                              : is_further(&distance, &trial->distance)))
            trial->distance = distance;
    }
}

/* A requester that shares the line keeps its own copy near: the level is that of the others'. */
static bool add_evictions(const struct topology *topology, struct trial *trial,
                          struct error *error) {
    enum cache_level level = trial->settings.level;
    if (trial->state >= STATE_INVALID)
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
        insert_action(trial, trial->headline, (struct action){role, OP_EVICT, false});
    }
    return true;
}

static bool check_abilities(const struct topology *topology, const struct port *port,
                            const struct trial *trial, struct error *error) {
    for (size_t i = 0; i < trial->action_count; i++) {
        enum operation operation = trial->actions[i].operation;
        if (operation == OP_FLUSH && port->no_flush_reason)
            return FAIL(error, STATUS_UNSUPPORTED, "needs a flush, and %s", port->no_flush_reason);
        if (operation == OP_PAUSE && port->no_pause_reason)
            return FAIL(error, STATUS_UNSUPPORTED, "%s", port->no_pause_reason);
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

    trial->holds = allocate(trial->cpus.count, sizeof *trial->holds);
    trial->state = STATE_NONE;
    expand_steps(trial, scenario);
    /* A fence goes between single loads, and a chain has no room for one. */
    if (trial_headline(trial)->operation == OP_RELOAD &&
        fences[settings->fence].load != KERNEL_LOAD)
        trial->actions[trial->headline].operation = OP_LOAD;
    if (trial_headline(trial)->operation == OP_CHASE)
        settings->fence = FENCE_AUTO;
    enum move_kind kind = operations[trial_headline(trial)->operation].kind;
    bool contended = kind == MOVE_VOLLEY || scenario->event.manner == AT_ONCE;
    if (contended && !check_contention(trial, error))
        return false;
    if (contended || kind != MOVE_LINES)
        settings->flush_first = false;
    else {
        add_reset(trial);
        if (settings->flush_first)
            insert_action(trial, 0, (struct action){trial->actions[0].role, OP_FLUSH, false});
        if (!find_state(topology, trial, error))
            return false;
    }
    find_distance(topology, trial, contended);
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

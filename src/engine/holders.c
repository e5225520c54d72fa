#include "engine/holders.h"

#include "base/memory.h"

#include <string.h>

struct line_model {
    bool *holds; /* by role */
    size_t role_count;
    bool is_dirty;
    size_t last_reader; /* of a line that another had just written; the role count if none */
};

static void apply(struct line_model *line, const struct action *action) {
    static const struct {
        bool drops_others, gives_copy, cleans, dirties;
    } effects[] = {
        [EFFECT_COPIES] = {.gives_copy = true},
        [EFFECT_DIRTIES] = {.drops_others = true, .gives_copy = true, .dirties = true},
        [EFFECT_CLAIMS] = {.drops_others = true, .gives_copy = true},
        [EFFECT_FLUSHES] = {.drops_others = true, .cleans = true},
        [EFFECT_CLEANS] = {.cleans = true},
        [EFFECT_DEMOTES] = {0},
    };
    enum effect effect = operations[action->operation].effect;
    if (effects[effect].drops_others)
        memset(line->holds, 0, line->role_count * sizeof *line->holds);
    if (action->role != line->last_reader || effect != EFFECT_COPIES)
        line->last_reader = effect == EFFECT_COPIES && line->is_dirty && !line->holds[action->role]
                                ? action->role
                                : line->role_count;
    line->holds[action->role] |= effects[effect].gives_copy;
    line->is_dirty = (line->is_dirty && !effects[effect].cleans) || effects[effect].dirties;
}

/* The `index`th line of an action, as that action finds it in the second round, since each round
 * starts from what the last one left. */
static struct line_model line_before(const struct trial *trial, size_t place, size_t index,
                                     bool *holds) {
    struct line_model line = {holds, trial->cpus.count, false, trial->cpus.count};
    memset(holds, 0, trial->cpus.count * sizeof *holds);
    for (size_t i = 0; i < trial->action_count + place; i++) {
        const struct action *action = &trial->actions[i % trial->action_count];
        if (operations[action->operation].effect != EFFECT_NONE &&
            action->name == trial->actions[place].name && index < action->line_count)
            apply(&line, action);
    }
    return line;
}

static enum line_state state_of(const struct line_model *line) {
    static const enum line_state by_copies[3][2] = {{STATE_INVALID, STATE_INVALID},
                                                    {STATE_EXCLUSIVE, STATE_MODIFIED},
                                                    {STATE_SHARED, STATE_OWNED}};
    size_t copies = 0;
    for (size_t role = 0; role < line->role_count; role++)
        copies += line->holds[role];
    return by_copies[min_size(copies, 2)][line->is_dirty];
}

static const struct cpu *cpu_of(const struct topology *topology, const struct trial *trial,
                                size_t role) {
    return topology_cpu(topology, trial->cpus.ids[role]);
}

static bool check_copies_stay_apart(const struct topology *topology, const struct trial *trial,
                                    struct error *error) {
    int requester_core = cpu_of(topology, trial, trial_headline(trial)->role)->core;
    int first_core = ABSENT;
    bool apart = false;
    for (size_t role = 0; role < trial->cpus.count; role++) {
        if (!trial->holds[role])
            continue;
        int core = cpu_of(topology, trial, role)->core;
        first_core = first_core == ABSENT ? core : first_core;
        apart |= core != first_core;
        if (trial->event.requester_has_no_copy && core == requester_core)
            return FAIL(error, STATUS_BAD_INPUT,
                        "y must have no copy, but shares a core with a holder (CPU %d). Give y a "
                        "core of its own.",
                        trial->cpus.ids[role]);
    }
    return apart || FAIL(error, STATUS_BAD_INPUT,
                         "a line that one core alone holds is not shared or owned. Put its holders "
                         "on two cores.");
}

static bool is_further(const struct distance *a, const struct distance *b) {
    return a->reach != b->reach ? a->reach > b->reach : a->numa_distance > b->numa_distance;
}

/* To the nearest or the farthest of the other roles that are marked; with none, to itself. */
static struct distance distance_among(const struct topology *topology, const struct trial *trial,
                                      size_t from, const bool *is_marked, bool takes_nearest) {
    const struct cpu *own = cpu_of(topology, trial, from);
    struct distance best = distance_between(topology, own, own);
    for (size_t role = 0, seen = 0; role < trial->cpus.count; role++) {
        if (role == from || !is_marked[role])
            continue;
        struct distance distance = distance_between(topology, own, cpu_of(topology, trial, role));
        if (!seen++ ||
            (takes_nearest ? is_further(&best, &distance) : is_further(&distance, &best)))
            best = distance;
    }
    return best;
}

static struct distance distance_home(const struct topology *topology, const struct trial *trial) {
    return distance_to_node(topology, cpu_of(topology, trial, trial_headline(trial)->role),
                            trial->settings.home);
}

/* A window of several lines or threads has no one state. Its distance is that to the farthest
 * thread that takes part or holds one of its lines. */
static void find_reach_of_window(const struct topology *topology, struct trial *trial, size_t first,
                                 size_t last) {
    AUTO_FREE bool *is_concerned = allocate(trial->cpus.count, sizeof *is_concerned);
    AUTO_FREE bool *holds = allocate(trial->cpus.count, sizeof *holds);
    size_t opener = trial->actions[first].role;
    bool has_other = false;
    for (size_t place = first; place <= last; place++) {
        const struct action *action = &trial->actions[place];
        is_concerned[action->role] = true;
        if (action->role != opener || operations[action->operation].access == ACCESS_NONE)
            continue;
        struct line_model line = line_before(trial, place, action->line_count - 1, holds);
        trial->meets_memory |= state_of(&line) == STATE_INVALID;
        for (size_t role = 0; role < trial->cpus.count; role++)
            is_concerned[role] |= holds[role];
    }
    for (size_t role = 0; role < trial->cpus.count; role++)
        has_other |= role != opener && is_concerned[role];
    trial->distance = trial->meets_memory && !has_other
                          ? distance_home(topology, trial)
                          : distance_among(topology, trial, opener, is_concerned, false);
}

bool find_holders(const struct topology *topology, struct trial *trial, struct error *error) {
    const struct action *headline = trial_headline(trial);
    const struct operation_info *operation = &operations[headline->operation];
    trial->holds = allocate(trial->cpus.count, sizeof *trial->holds);
    trial->state = STATE_NONE;
    if (operation->access == ACCESS_NONE && !headline->group) {
        trial->distance = headline->operation == OP_CHASE
                              ? distance_home(topology, trial)
                              : trial_distance_to(topology, trial, headline->role);
        return true;
    }
    AUTO_FREE bool *last_holds = allocate(trial->cpus.count, sizeof *last_holds);
    struct line_model last =
        line_before(trial, trial->headline, headline->line_count - 1, last_holds);
    struct line_model line = line_before(trial, trial->headline, 0, trial->holds);
    bool is_at_once = trial->event.manner == AT_ONCE;
    if (is_at_once || headline->group || last.is_dirty != line.is_dirty ||
        memcmp(last_holds, trial->holds, trial->cpus.count * sizeof *last_holds) != 0) {
        memset(trial->holds, 0, trial->cpus.count * sizeof *trial->holds);
        find_reach_of_window(topology, trial, group_start(trial, trial->headline),
                             is_at_once ? trial->action_count - 1 : trial->headline);
        return true;
    }
    trial->state = state_of(&line);
    trial->meets_memory = trial->state == STATE_INVALID;
    trial->may_migrate = line.last_reader == headline->role;
    trial->distance = trial->meets_memory
                          ? distance_home(topology, trial)
                          : distance_among(topology, trial, headline->role, trial->holds,
                                           operation->effect == EFFECT_COPIES);
    return (trial->state != STATE_SHARED && trial->state != STATE_OWNED) ||
           check_copies_stay_apart(topology, trial, error);
}

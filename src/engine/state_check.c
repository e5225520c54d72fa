#include "engine/state_check.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

void observation_free(struct observation *observation) {
    cpu_list_free(&observation->copies);
}

struct probe {
    double latency_ns, extra_cycles, noise_cycles;
};

/* An action on the lines of the headline. */
static struct action on_its_lines(const struct trial *trial, size_t role, enum operation operation,
                                  bool timed) {
    return (struct action){
        role, operation, timed, trial_headline(trial)->name, trial_headline(trial)->line_count, 0};
}

/* Plays the trial untimed, with `added` put in at `place`. The last of those is timed. */
static bool probe(struct engine *engine, const struct trial *trial, size_t place,
                  const struct action *added, size_t added_count, struct probe *result,
                  struct error *error) {
    struct trial probed = *trial;
    AUTO_FREE struct action *actions = allocate(trial->action_count + added_count, sizeof *actions);
    memcpy(actions, trial->actions, place * sizeof *actions);
    memcpy(actions + place, added, added_count * sizeof *actions);
    memcpy(actions + place + added_count, trial->actions + place,
           (trial->action_count - place) * sizeof *actions);
    probed.actions = actions;
    probed.action_count += added_count;
    probed.headline = place + added_count - 1;
    probed.settings.headline_only = true;
    probed.settings.fence = FENCE_AUTO;
    probed.settings.lines = MOST_LINES;
    double step_ns = engine->timer.step_ticks / engine->timer.ticks_per_ns;
    probed.settings.batch = step_ns > 12 ? LIVE_LINES : 8;
    double batch = (double)probed.settings.batch;
    for (size_t i = 0; i < trial->action_count; i++)
        if (trial->actions[i].group || trial->actions[i].line_count > 1 || trial->actions[i].name)
            batch = fmin(batch, (double)added->line_count);

    struct sampling sampling = {.samples =
                                    (size_t)fmin(fmax(pow(5 * step_ns / batch, 2), 32), 16384),
                                .limit_s = 0.5,
                                .takes_any_noise = true,
                                .blocks = step_ns > 50 ? 8 : 2};
    AUTO(measurement_free) struct measurement measurement = {0};
    if (!measure_undisturbed(engine, &probed, &sampling, &measurement, error))
        return false;
    const struct step_samples *step = &measurement.steps[0];
    double cycles_per_tick = measurement.core_ghz / engine->timer.ticks_per_ns;
    *result = (struct probe){measurement.latency_ns,
                             (measurement.latency_ns - measurement.local_ns) * measurement.core_ghz,
                             engine->timer.step_ticks * cycles_per_tick / (double)step->batch /
                                 sqrt((double)step->count)};
    return true;
}

static bool probe_with(struct engine *engine, const struct trial *trial, size_t place, size_t role,
                       enum operation operation, struct probe *result, struct error *error) {
    struct action added = on_its_lines(trial, role, operation, true);
    return probe(engine, trial, place, &added, 1, result, error);
}

static enum cache_level level_of(const struct probe *load) {
    if (load->extra_cycles < L2_EXTRA_CYCLES)
        return LEVEL_L1;
    return load->extra_cycles < SHARED_EXTRA_CYCLES ? LEVEL_L2 : LEVEL_L3;
}

/* The nearest that `role` is to any thread that should hold the line. */
static enum reach reach_to_holders(const struct topology *topology, const struct trial *trial,
                                   size_t role) {
    enum reach nearest = REACH_COUNT;
    for (size_t other = 0; other < trial->cpus.count; other++) {
        if (!trial->holds[other])
            continue;
        enum reach reach = distance_between(topology, topology_cpu(topology, trial->cpus.ids[role]),
                                            topology_cpu(topology, trial->cpus.ids[other]))
                               .reach;
        nearest = reach < nearest ? reach : nearest;
    }
    return nearest;
}

/* The cache that the role's copy was pushed to before the headline; LEVEL_L1 if it was left alone.
 */
static enum cache_level level_wanted(const struct trial *trial, size_t role) {
    for (size_t i = trial->headline; i-- > 0;) {
        const struct action *action = &trial->actions[i];
        const struct operation_info *operation = &operations[action->operation];
        if (trial->cpus.ids[action->role] != trial->cpus.ids[role] ||
            action->name != trial_headline(trial)->name)
            continue;
        if (operation->kind == MOVE_EVICT)
            return trial->settings.level;
        if (operation->effect != EFFECT_NONE)
            return operation->effect == EFFECT_DEMOTES ? LEVEL_L3 : LEVEL_L1;
    }
    return LEVEL_L1;
}

static bool is_evicted(const struct trial *trial, size_t role) {
    return level_wanted(trial, role) != LEVEL_L1;
}

struct findings {
    size_t first_holder, copy_count;
    struct probe first_holder_load, requester_load;
    bool differs, too_coarse;
};

static bool probe_role(struct engine *engine, const struct trial *trial, size_t role,
                       struct findings *found, struct observation *observation,
                       struct error *error) {
    struct probe load;
    if (!probe_with(engine, trial, trial->headline, role, OP_LOAD, &load, error))
        return false;
    enum cache_level level = level_of(&load);
    bool has_copy = level != LEVEL_L3;
    found->too_coarse |= load.noise_cycles > L2_EXTRA_CYCLES / 2;
    if (has_copy && !cpu_list_has(&observation->copies, trial->cpus.ids[role]))
        cpu_list_add(&observation->copies, trial->cpus.ids[role]);
    if (role == trial_headline(trial)->role)
        found->requester_load = load;
    if (!trial->holds[role]) {
        /* Through a cache that it shares with a holder, a thread hits without a copy of its own. */
        bool stray =
            has_copy && reach_to_holders(engine->rig->topology, trial, role) > REACH_SHARED_L2;
        found->differs |= stray;
        found->copy_count += stray;
        return true;
    }
    bool evicted = is_evicted(trial, role);
    /* Unless asked otherwise, either private cache will do: some L1s do not keep written lines. */
    found->differs |= evicted ? level != level_wanted(trial, role) : !has_copy;
    found->copy_count += has_copy || evicted;
    if ((has_copy || evicted) &&
        (!observation->level || (evicted && !is_evicted(trial, found->first_holder)))) {
        observation->level = cache_level_names[level];
        found->first_holder = role;
        found->first_holder_load = load;
    }
    return true;
}

/* A flush that stops at a system cache leaves a line as near as one merely pushed out of L2. */
static bool check_flush_reaches_memory(struct engine *engine, const struct trial *trial,
                                       const struct findings *found,
                                       struct observation *observation, struct error *error) {
    enum { SLOWEST_CACHE_NS = 60 };
    size_t role = trial_headline(trial)->role;
    if (found->requester_load.latency_ns > SLOWEST_CACHE_NS ||
        !topology_cpu(engine->rig->topology, trial->cpus.ids[role])->cache_bytes[LEVEL_L2])
        return true;
    struct trial evicting = *trial;
    evicting.settings.level = LEVEL_L3;
    struct probe cached;
    const struct action added[] = {on_its_lines(trial, role, OP_LOAD, false),
                                   on_its_lines(trial, role, OP_EVICT, false),
                                   on_its_lines(trial, role, OP_LOAD, true)};
    if (!probe(engine, &evicting, trial->headline, added, COUNT_OF(added), &cached, error))
        return false;
    if (found->requester_load.latency_ns < 1.3 * cached.latency_ns) {
        observation->state = "system cache";
        observation->doubts |= doubt_if(true, DOUBT_STATE_DIFFERS);
    }
    return true;
}

/* A line pushed out of L2 may have fallen past the L3, which only its cost can show. */
static bool check_stays_in_l3(struct engine *engine, const struct trial *trial,
                              const struct findings *found, struct observation *observation,
                              struct error *error) {
    struct probe flushed;
    const struct action added[] = {on_its_lines(trial, found->first_holder, OP_FLUSH, false),
                                   on_its_lines(trial, found->first_holder, OP_LOAD, true)};
    if (!probe(engine, trial, trial->headline, added, COUNT_OF(added), &flushed, error))
        return false;
    if (found->first_holder_load.latency_ns > 0.75 * flushed.latency_ns) {
        observation->state = state_names[STATE_INVALID];
        observation->level = NULL;
        observation->doubts |= doubt_if(true, DOUBT_STATE_DIFFERS);
    }
    return true;
}

/* A lone clean copy is Exclusive only if its holder may write without asking. */
static bool check_exclusive(struct engine *engine, const struct trial *trial,
                            const struct findings *found, struct observation *observation,
                            struct error *error) {
    struct probe write;
    if (!probe_with(engine, trial, trial->headline, found->first_holder, OP_STORE, &write, error))
        return false;
    if (level_of(&write) == LEVEL_L3) {
        observation->state = state_names[STATE_SHARED];
        observation->doubts |= doubt_if(true, DOUBT_STATE_DIFFERS);
    }
    return true;
}

/* An atomic may be done at the line, far away, and leave the requester no copy. */
static bool check_line_moves(struct engine *engine, const struct trial *trial,
                             struct observation *observation, struct error *error) {
    struct probe load;
    if (!probe_with(engine, trial, trial->headline + 1, trial_headline(trial)->role, OP_LOAD, &load,
                    error))
        return false;
    observation->line_moved_is_known = true;
    observation->line_moved = level_of(&load) != LEVEL_L3;
    return true;
}

static enum line_state state_seen(const struct trial *trial, const struct findings *found,
                                  const struct port *port) {
    bool dirty = trial->state == STATE_MODIFIED || trial->state == STATE_OWNED;
    if (found->copy_count == 0)
        return STATE_INVALID;
    if (found->copy_count == 1)
        return dirty ? STATE_MODIFIED : STATE_EXCLUSIVE;
    return dirty && !port->lacks_owned_state ? STATE_OWNED : STATE_SHARED;
}

bool observe_state(struct engine *engine, const struct trial *trial,
                   struct observation *observation, struct error *error) {
    *observation = (struct observation){0};
    if (trial->state == STATE_NONE)
        return true;
    const struct port *port = &engine->rig->port;
    struct findings found = {0};
    /* The first and last of many sharers stand for those between. */
    for (size_t role = 0; role < trial->cpus.count; role++)
        if ((role <= NAMED_ROLE_COUNT || role + 1 == trial->cpus.count) &&
            trial_uses_role(trial, role) &&
            !probe_role(engine, trial, role, &found, observation, error))
            return false;
    if (found.too_coarse) {
        observation_free(observation);
        *observation = (struct observation){0};
        return true;
    }
    observation->state = state_names[state_seen(trial, &found, port)];
    observation->has_migrated =
        trial->may_migrate && found.copy_count == 1 && level_of(&found.requester_load) != LEVEL_L3;
    observation->doubts =
        doubt_if(found.differs && !observation->has_migrated, DOUBT_STATE_DIFFERS);
    if (!found.copy_count)
        observation->level = NULL;

    if (is_atomic(&operations[trial_headline(trial)->operation]) &&
        !check_line_moves(engine, trial, observation, error))
        return false;
    if (found.differs)
        return true;
    if (trial->state == STATE_INVALID)
        return !port->flush_may_stop_short ||
               check_flush_reaches_memory(engine, trial, &found, observation, error);
    if (trial->settings.level == LEVEL_L3)
        return port->lacks[KERNEL_FLUSH] ||
               check_stays_in_l3(engine, trial, &found, observation, error);
    return trial->state != STATE_EXCLUSIVE ||
           check_exclusive(engine, trial, &found, observation, error);
}

/* Whether it exceeds the local cost by less than so many transfers between cores can take. */
static bool is_near_local(const struct measurement *measurement, double transfers) {
    return (measurement->latency_ns - measurement->local_ns) * measurement->core_ghz <
           SHARED_EXTRA_CYCLES * transfers;
}

bool costs_as_local(const struct trial *trial, const struct measurement *measurement) {
    const struct action *headline = trial_headline(trial);
    const struct operation_info *operation = &operations[headline->operation];
    if (trial->distance.reach <= REACH_SHARED_L2)
        return false;
    if (operation->kind == MOVE_VOLLEY || operation->kind == MOVE_WAIT)
        return is_near_local(measurement, 2);
    bool may_hit =
        operation->access == ACCESS_LOAD ? trial->holds[headline->role] : trial->may_migrate;
    bool buffered = headline->operation == OP_STORE && trial->settings.fence != FENCE_AUTO;
    bool is_remote =
        is_cached(trial->state) && !may_hit && !buffered && operation->access != ACCESS_HINT;
    for (size_t role = 0; role < trial->cpus.count; role++)
        is_remote &= role == headline->role || !trial->holds[role] ||
                     trial->cpus.ids[role] != trial->cpus.ids[headline->role];
    return is_remote && is_near_local(measurement, 1);
}

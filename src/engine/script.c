#include "engine/script.h"

#include "base/memory.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

enum { FIRST_BATCH = 8, FIRST_CHAIN_TURNS = 8, LEAST_VOLLEYS = 32, MOST_TURNS = 1 << 16 };

/* Whichever byte a TAS takes for the flag, it is set. */
#define FLAG_SET 0x01010101U

size_t move_batch(const struct move *move) {
    if (move->kind == MOVE_VOLLEY)
        return 2 * move->count;
    return move->kind == MOVE_CHAIN && move->kernel != KERNEL_EMPTY ? move->count * PORT_UNROLL
                                                                    : move->count;
}

static size_t most_lines_in_window(const struct script *script) {
    return script->play.at_once ? LIVE_LINES : script->play.live_lines;
}

static size_t first_count(const struct script *script, const struct move *move) {
    size_t batch = script->trial->settings.batch;
    if (move->kind == MOVE_VOLLEY)
        return LEAST_VOLLEYS;
    if (move->kind == MOVE_CHAIN)
        return move->kernel == KERNEL_EMPTY ? 1 : FIRST_CHAIN_TURNS;
    return min_size(batch ? batch : FIRST_BATCH, most_lines_in_window(script));
}

/* Caches do not evict in strict order of use; twice their size is enough. Lion Cove has a cache of
 * 192 KiB, which the OS does not report, between its L1 and its L2. */
static size_t eviction_bytes(const struct cpu *cpu, enum cache_level level) {
    size_t bytes = 2 * cpu->cache_bytes[level - 1];
    return level == LEVEL_L2 ? max_size(bytes, min_size(cpu->cache_bytes[LEVEL_L2] / 6, 512 * KIB))
                             : bytes;
}

static struct move move_of(const struct script *script, const struct engine *engine, size_t index) {
    const struct trial *trial = script->trial;
    const struct action *action = &trial->actions[index];
    int cpu = trial->cpus.ids[action->role];
    struct move move = {
        .thread = cpu_list_find(&script->cpus, cpu),
        .kind = operations[action->operation].kind,
        .kernel = operations[action->operation].kernel,
        /* At once, a CAS writes back what it expects, so that every one succeeds. */
        .value =
            action->operation == OP_STORE || script->play.at_once ? script->play.initial_value : 1,
        .fails_odd_rounds = action->operation == OP_CAS &&
                            outcome_under(&trial->event, &trial->settings) == OUTCOME_HALF,
        .on_cycle = action->operation == OP_CHASE,
        .watcher = index == trial->headline ? trial->settings.watcher : NULL,
    };
    const struct fence *fence = &fences[action->timed ? trial->settings.fence : FENCE_AUTO];
    bool timed = action->timed && (index == trial->headline || !trial->settings.headline_only);
    if (action->operation == OP_LOAD)
        move.kernel = fence->load;
    /* The hand-over orders an untimed store, so it need not be drained. */
    if (action->operation == OP_STORE)
        move.kernel = timed || script->play.at_once ? fence->store : KERNEL_STORE_BUFFERED;
    if (action->operation == OP_EVICT)
        move.evict_bytes =
            eviction_bytes(topology_cpu(engine->rig->topology, cpu), trial->settings.level);
    /* A flush is over before memory has the line, and a request that meets it on its way waits. */
    if (action->operation == OP_FLUSH && trial->state == STATE_INVALID)
        move.pause_ticks = 600 * engine->timer.ticks_per_ns;
    move.count = first_count(script, &move);
    if (timed) {
        move.window_ticks = allocate_apart(MOST_BLOCK_ROUNDS, sizeof(double));
        move.baseline_ticks = allocate_apart(MOST_BLOCK_ROUNDS, sizeof(double));
    }
    return move;
}

/* The headline decides how many lines a round has; other steps time no more than those. */
static void agree_on_counts(struct script *script) {
    struct play *play = &script->play;
    const struct move *headline = &play->moves[script->trial->headline];
    play->lines_per_round =
        headline->kind == MOVE_LINES ? min_size(headline->count, play->live_lines) : 1;
    for (size_t i = 0; i < play->move_count; i++) {
        struct move *move = &play->moves[i];
        if (move->kind == MOVE_VOLLEY || play->at_once)
            move->count = headline->count;
        else if (move->kind == MOVE_LINES)
            move->count = min_size(move->count, play->lines_per_round);
    }
}

void script_write(struct script *script, const struct engine *engine, const struct trial *trial) {
    const struct timer *timer = &engine->timer;
    double step_ns = timer->step_ticks / timer->ticks_per_ns;
    bool at_once = trial->event.manner == AT_ONCE;
    bool flag_is_set = trial_headline(trial)->operation == OP_TAS &&
                       outcome_under(&trial->event, &trial->settings) == OUTCOME_FAILS;
    *script = (struct script){
        .trial = trial,
        .gauged_at_ns = -INFINITY,
        .line_set_count = at_once ? min_size(trial->settings.lines, MOST_LINES / LIVE_LINES)
                                  : divide_up(trial->settings.lines, LIVE_LINES),
        .play =
            {
                .moves = allocate_apart(trial->action_count, sizeof(struct move)),
                .move_count = trial->action_count,
                .at_once = at_once,
                .starts_uncached = trial->state == STATE_INVALID,
                .home = trial->settings.home,
                .live_lines = at_once ? 1 : min_size(trial->settings.lines, LIVE_LINES),
                .initial_value = flag_is_set ? FLAG_SET : 0,
                .longest_delay = (uint32_t)fmin(ceil(4 * step_ns), 512),
                .gauge_ticks = engine_gauge_ticks(engine),
                .round_ticks = allocate_apart(MOST_BLOCK_ROUNDS, sizeof(double)),
            },
    };
    /* Roles on one CPU share a thread. */
    for (size_t role = 0; role < trial->cpus.count; role++)
        if (trial_uses_role(trial, role) && !cpu_list_has(&script->cpus, trial->cpus.ids[role]))
            cpu_list_add(&script->cpus, trial->cpus.ids[role]);
    script->play.cpus = script->cpus.ids;
    script->play.thread_count = script->cpus.count;
    script->play.threads = allocate_apart(script->cpus.count, sizeof(struct thread_report));
    for (size_t i = 0; i < trial->action_count; i++)
        script->play.moves[i] = move_of(script, engine, i);
    agree_on_counts(script);
}

void script_free(struct script *script) {
    for (size_t i = 0; i < script->play.move_count; i++) {
        free(script->play.moves[i].window_ticks);
        free(script->play.moves[i].baseline_ticks);
    }
    free(script->play.moves);
    free(script->play.round_ticks);
    free(script->play.threads);
    cpu_list_free(&script->cpus);
}

void script_fit_batches(struct script *script, const struct timer *timer, size_t least_batch) {
    /* The step is at most 5% of a window, and a chain's ends are a small part of it. */
    double wanted_ticks = 20 * timer->step_ticks;
    double wanted_chain_ticks = fmax(wanted_ticks, 200 * timer->ticks_per_ns);
    for (size_t i = 0; i < script->play.move_count; i++) {
        struct move *move = &script->play.moves[i];
        if (!move->window_ticks || move->kernel == KERNEL_EMPTY)
            continue;
        double each_ticks =
            fmax(median_of(move->window_ticks, script->play.rounds_played), timer->step_ticks / 2) /
            (double)move->count;
        size_t count = (size_t)fmin(
            ceil((move->kind == MOVE_LINES ? wanted_ticks : wanted_chain_ticks) / each_ticks),
            MOST_TURNS);
        if (move->kind != MOVE_LINES)
            move->count = max_size(count, move->kind == MOVE_VOLLEY ? LEAST_VOLLEYS : 1);
        if (move->kind != MOVE_LINES || script->trial->settings.batch)
            continue;
        /* At once, the time between windows is free of contention, so windows must be long. */
        count = max_size(count, script->play.at_once ? LIVE_LINES / 2 : least_batch);
        for (move->count = 1; move->count < min_size(count, most_lines_in_window(script));)
            move->count *= 2;
    }
    agree_on_counts(script);
}

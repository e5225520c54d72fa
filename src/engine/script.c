#include "engine/script.h"

#include "base/memory.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

enum { FIRST_BATCH = 8, FIRST_CHAIN_TURNS = 8, LEAST_VOLLEYS = 32, MOST_TURNS = 1 << 16 };

/* Whichever byte a TAS takes for the flag, it is set. */
#define FLAG_SET 0x01010101U

size_t move_batch(const struct move *move) {
    if (move->operation->kind == MOVE_VOLLEY)
        return 2 * move->count;
    if (move->is_in_group)
        return 1;
    return move->operation->kind == MOVE_CHAIN && move->kernel != KERNEL_EMPTY
               ? move->count * PORT_UNROLL
               : move->count;
}

static size_t most_lines_in_window(const struct script *script) {
    return script->play.at_once           ? LIVE_LINES
           : script->play.is_line_by_line ? 1
                                          : script->play.live_lines;
}

static size_t first_count(const struct script *script, const struct move *move) {
    size_t batch = script->trial->settings.batch;
    if (move->operation->kind == MOVE_VOLLEY)
        return LEAST_VOLLEYS;
    if (move->operation->kind == MOVE_CHAIN)
        return move->kernel == KERNEL_EMPTY ? 1 : FIRST_CHAIN_TURNS;
    if (move->line_count)
        return move->line_count;
    return min_size(batch ? batch : FIRST_BATCH, most_lines_in_window(script));
}

/* Caches do not evict in strict order of use; twice their size is enough. Lion Cove has a cache of
 * 192 KiB, which the OS does not report, between its L1 and its L2. */
static size_t eviction_bytes(const struct cpu *cpu, enum cache_level level) {
    size_t bytes = 2 * cpu->cache_bytes[level - 1];
    return level == LEVEL_L2 ? max_size(bytes, min_size(cpu->cache_bytes[LEVEL_L2] / 6, 512 * KIB))
                             : bytes;
}

static double *by_round(void) {
    return allocate_apart(MOST_BLOCK_ROUNDS, sizeof(double));
}

static struct move move_of(const struct script *script, const struct engine *engine, size_t index) {
    const struct trial *trial = script->trial;
    const struct action *action = &trial->actions[index];
    const struct operation_info *operation = &operations[action->operation];
    int cpu = trial->cpus.ids[action->role];
    /* At once, a CAS writes back what it expects, so that every one succeeds. */
    bool restores = operation->access == ACCESS_STORE || script->play.at_once;
    struct move move = {
        .thread = cpu_list_find(&script->cpus, cpu),
        .operation = operation,
        .kernel = operation->kernel,
        .width_bytes = operand_bytes(action->operation, trial->settings.width_bytes),
        .name = action->name,
        .line_count = script->play.names[action->name].count > 1 ? action->line_count : 0,
        .value = restores ? script->play.initial_value : 1,
        .is_in_group = action->group,
        .fails_odd_rounds = operation->kernel == KERNEL_CAS &&
                            outcome_under(&trial->event, &trial->settings) == OUTCOME_HALF,
        .on_cycle = action->operation == OP_CHASE,
        .watcher = index == trial->headline ? trial->settings.watcher : NULL,
    };
    const struct fence *fence = &fences[action->timed ? trial->settings.fence : FENCE_AUTO];
    bool timed = action->timed && (index == trial->headline || !trial->settings.headline_only);
    if (action->operation == OP_LOAD && !action->group)
        move.kernel = fence->load;
    /* Passing the turn orders an untimed store, so it need not be drained. */
    if (action->operation == OP_STORE && !action->group)
        move.kernel = timed || script->play.at_once ? fence->store : KERNEL_STORE_BUFFERED;
    if (operation->kind == MOVE_EVICT)
        move.evict_bytes =
            eviction_bytes(topology_cpu(engine->rig->topology, cpu), trial->settings.level);
    /* A hint is over before its work is, and a request that meets the line on its way waits. */
    if (operation->effect == EFFECT_FLUSHES ? trial->meets_memory
                                            : operation->access == ACCESS_HINT)
        move.pause_ticks = 600 * engine->timer.ticks_per_ns;
    move.count = first_count(script, &move);
    if (timed) {
        move.window_ticks = by_round();
        move.baseline_ticks = by_round();
    }
    return move;
}

/* Lines that a step times one by one are kept a page apart, so that no prefetcher fetches them. */
static void lay_out_names(struct play *play, const struct trial *trial) {
    enum { LINE_BY_LINE_LIVE = 8, LEAST_LIVE = 4 };
    for (size_t name = 0; name < MOST_NAMES; name++)
        play->names[name] = (struct named_lines){1, MOST_NAMED_LINES, true, 0};
    for (const struct action *action = trial->actions;
         action < trial->actions + trial->action_count; action++) {
        struct named_lines *lines = &play->names[action->name];
        play->is_line_by_line |=
            action->line_count > 1 ||
            (action->group && operations[action->operation].kind != MOVE_VOLLEY);
        play->name_count = max_size(play->name_count, action->name + 1);
        if (operations[action->operation].access == ACCESS_NONE)
            continue;
        lines->count = max_size(lines->count, action->line_count);
        lines->shuffled_count = min_size(lines->shuffled_count, action->line_count);
        lines->is_packed &= !action->timed || action->group;
    }
    for (struct named_lines *lines = play->names; lines < play->names + MOST_NAMES; lines++) {
        lines->is_packed &= lines->count > 1;
        if (lines->is_packed || lines->count == 1)
            lines->shuffled_count = 0;
    }
    /* The pages of all names together must fit the TLB. */
    size_t most = play->is_line_by_line ? LINE_BY_LINE_LIVE : LIVE_LINES;
    while (most > LEAST_LIVE && most * play->name_count > LIVE_LINES)
        most /= 2;
    play->live_lines = min_size(play->live_lines, most);
}

static void number_writes(struct play *play) {
    bool is_awaited[MOST_NAMES] = {false};
    for (size_t i = 0; i < play->move_count; i++)
        is_awaited[play->moves[i].name] |= play->moves[i].operation->kind == MOVE_WAIT;
    for (struct move *move = play->moves; move < play->moves + play->move_count; move++) {
        bool writes = writes_word(move->operation);
        if (is_awaited[move->name] && (writes || move->operation->kind == MOVE_WAIT))
            move->write_number = play->names[move->name].writes_per_round += writes;
    }
}

/* A timed group ends when the last of its other threads does, or with its last move. */
static void mark_group(struct play *play, size_t first, size_t last) {
    struct move *moves = play->moves;
    moves[first].group_size = last + 1 - first;
    if (!moves[last].window_ticks || moves[last].operation->kind == MOVE_VOLLEY)
        return;
    moves[first].begin_ticks = by_round();
    AUTO_FREE bool *has_ended = allocate(play->thread_count, sizeof *has_ended);
    for (size_t i = last + 1; i-- > first;) {
        if (!has_ended[moves[i].thread] && (i == last || moves[i].thread != moves[first].thread))
            moves[i].end_ticks = by_round();
        has_ended[moves[i].thread] = true;
    }
}

/* The headline decides how many lines a round has; other steps time no more than those. */
static void agree_on_counts(struct script *script) {
    struct play *play = &script->play;
    const struct move *headline = &play->moves[script->trial->headline];
    play->lines_per_round = headline->operation->kind == MOVE_LINES && !play->is_line_by_line
                                ? min_size(headline->count, play->live_lines)
                                : 1;
    for (struct move *move = play->moves; move < play->moves + play->move_count; move++) {
        if (move->operation->kind == MOVE_VOLLEY || play->at_once)
            move->count = headline->count;
        else if (move->operation->kind == MOVE_LINES && !move->line_count)
            move->count = min_size(move->count, play->lines_per_round);
    }
}

void script_write(struct script *script, const struct engine *engine, const struct trial *trial) {
    const struct timer *timer = &engine->timer;
    bool at_once = trial->event.manner == AT_ONCE;
    bool has_one_line = at_once || trial->settings.one_line_a_block;
    bool flag_is_set = trial_headline(trial)->operation == OP_TAS &&
                       outcome_under(&trial->event, &trial->settings) == OUTCOME_FAILS;
    *script = (struct script){
        .trial = trial,
        .gauged_at_ns = -INFINITY,
        .offset_ticks = allocate(trial->action_count, sizeof(double)),
        .line_set_count = has_one_line ? min_size(trial->settings.lines, MOST_LINES / LIVE_LINES)
                                       : divide_up(trial->settings.lines, LIVE_LINES),
        .play =
            {
                .moves = allocate_apart(trial->action_count, sizeof(struct move)),
                .move_count = trial->action_count,
                .at_once = at_once,
                .starts_uncached =
                    trial->meets_memory && !engine->rig->port.lacks[KERNEL_FLUSH] && !at_once,
                .poll = trial->settings.poll,
                .settle_ticks = 1200 * timer->ticks_per_ns,
                .home = trial->settings.home,
                .live_lines = has_one_line ? 1 : min_size(trial->settings.lines, LIVE_LINES),
                .initial_value = flag_is_set ? FLAG_SET : 0,
                .longest_delay = engine_longest_delay(engine),
                .gauge_ticks = engine_gauge_ticks(engine),
                .round_ticks = by_round(),
            },
    };
    /* Roles on one CPU share a thread. */
    for (size_t role = 0; role < trial->cpus.count; role++)
        if (trial_uses_role(trial, role) && !cpu_list_has(&script->cpus, trial->cpus.ids[role]))
            cpu_list_add(&script->cpus, trial->cpus.ids[role]);
    script->play.cpus = script->cpus.ids;
    script->play.thread_count = script->cpus.count;
    script->play.threads = allocate_apart(script->cpus.count, sizeof(struct thread_report));
    lay_out_names(&script->play, trial);
    for (size_t i = 0; i < trial->action_count; i++)
        script->play.moves[i] = move_of(script, engine, i);
    for (size_t last = trial->action_count; last-- > 0; last = group_start(trial, last))
        if (trial->actions[last].group)
            mark_group(&script->play, group_start(trial, last), last);
    number_writes(&script->play);
    agree_on_counts(script);
}

void script_free(struct script *script) {
    for (size_t i = 0; i < script->play.move_count; i++) {
        free(script->play.moves[i].window_ticks);
        free(script->play.moves[i].baseline_ticks);
        free(script->play.moves[i].begin_ticks);
        free(script->play.moves[i].end_ticks);
    }
    free(script->play.moves);
    free(script->offset_ticks);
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
        enum move_kind kind = move->operation->kind;
        if (!move->window_ticks || move->kernel == KERNEL_EMPTY || move->line_count ||
            move->end_ticks)
            continue;
        double each_ticks =
            fmax(median_of(move->window_ticks, script->play.rounds_played), timer->step_ticks / 2) /
            (double)move->count;
        size_t count = (size_t)fmin(
            ceil((kind == MOVE_LINES ? wanted_ticks : wanted_chain_ticks) / each_ticks),
            MOST_TURNS);
        if (kind != MOVE_LINES)
            move->count = max_size(count, kind == MOVE_VOLLEY ? LEAST_VOLLEYS : 1);
        if (kind != MOVE_LINES || script->trial->settings.batch)
            continue;
        /* At once, the time between windows is free of contention, so windows must be long. */
        count = max_size(count, script->play.at_once ? LIVE_LINES / 2 : least_batch);
        for (move->count = 1; move->count < min_size(count, most_lines_in_window(script));)
            move->count *= 2;
    }
    agree_on_counts(script);
}

#include "support/simulator.h"

#include "base/memory.h"
#include "machine/region.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const double model_transfer_ns[REACH_COUNT] = {MODEL_L1_NS, MODEL_L1_NS, 9, 25, 80, 40, 110, 190};
const double model_memory_ns[REACH_COUNT] = {
    [REACH_SAME_NODE] = 100, [REACH_OTHER_NODE] = 125, [REACH_OTHER_PACKAGE] = 210};

#define TICKS_PER_NS 2.5
#define CLOCK_READS_NS 11.0
#define SEPARATOR_NS 2.7
#define INTERRUPT_NS 6000.0
#define WAKING_NS 60e3

struct copy {
    enum line_state state;
    enum cache_level level;
    bool is_in_middle;
};

/* Every line of a round is treated alike, so one stands for all. Threads of a core share a copy. */
struct simulator {
    struct rig rig;
    struct machine_model model;
    struct random random;
    struct scheduler scheduler;
    struct cpu_list working, spinning;
    double now_ns, lost_ns;
    double slowness;    /* of the slowest core that works */
    double line_factor; /* of the play's set of lines */
    const struct play *play;
    struct copy *copies; /* of the name in hand, by the core's first thread in the play */
    struct copy *all_copies;
    enum line_state *states_before;
    struct cycle cycle;
};

static double chance(struct simulator *sim) {
    return random_below(&sim->random, 1U << 30) / 0x1p30;
}

static double read_ticks(const struct simulator *sim) {
    double step_ns = sim->model.step_ns > 0 ? sim->model.step_ns : 1 / TICKS_PER_NS;
    return round(floor(sim->now_ns / step_ns) * step_ns * TICKS_PER_NS);
}

static double slowness_of(const struct simulator *sim, int cpu) {
    return (1 + sim->model.drift_per_ms * sim->now_ns / 1e6) /
           scheduler_speed(&sim->scheduler, cpu);
}

static void pass_real(struct simulator *sim, double ns) {
    double end_ns = scheduler_end_ns(&sim->scheduler, sim->now_ns, ns);
    sim->lost_ns += end_ns - (sim->now_ns + ns);
    sim->now_ns = end_ns;
}

/* All work takes longer on a slow core, which is the worst case. */
static void pass(struct simulator *sim, double ns) {
    bool is_interrupted =
        sim->model.interrupts_per_ms > 0 && chance(sim) < sim->model.interrupts_per_ms * ns / 1e6;
    pass_real(sim, ns * sim->slowness + (is_interrupted ? INTERRUPT_NS : 0));
}

static void start_work(struct simulator *sim, const int *cpus, size_t count) {
    if (count != sim->working.count || memcmp(cpus, sim->working.ids, count * sizeof *cpus) != 0) {
        cpu_list_free(&sim->working);
        for (size_t i = 0; i < count; i++)
            cpu_list_add(&sim->working, cpus[i]);
        if (scheduler_run(&sim->scheduler, &sim->working, &sim->spinning))
            pass_real(sim, WAKING_NS);
    }
    sim->slowness = 0;
    sim->lost_ns = 0;
    for (size_t i = 0; i < count; i++)
        sim->slowness = fmax(sim->slowness, slowness_of(sim, cpus[i]));
}

static bool keep_awake(struct rig *rig, const struct cpu_list *cpus, struct error *error) {
    (void)error;
    struct simulator *sim = (struct simulator *)rig;
    cpu_list_free(&sim->spinning);
    for (size_t i = 0; i < cpus->count; i++)
        cpu_list_add(&sim->spinning, cpus->ids[i]);
    /* Only the calling thread is sure to go on running. */
    sim->working.count = min_size(sim->working.count, cpus->count ? 1 : SIZE_MAX);
    scheduler_run(&sim->scheduler, &sim->working, &sim->spinning);
    return true;
}

static struct thread_report gauge(const struct simulator *sim, int cpu) {
    double ghz = MODEL_GHZ * (1 - 0.2 * topology_cpu(sim->rig.topology, cpu)->kind) *
                 fmax(sim->model.false_clock_ratio, 1);
    return (struct thread_report){TICKS_PER_NS / ghz * slowness_of(sim, cpu), 0};
}

static bool gauge_clocks(struct rig *rig, const int *cpus, size_t count, double gauge_ticks,
                         struct thread_report *threads, struct error *error) {
    (void)error;
    struct simulator *sim = (struct simulator *)rig;
    start_work(sim, cpus, count);
    for (size_t i = 0; i < count; i++)
        threads[i] = gauge(sim, cpus[i]);
    pass_real(sim, 5 * gauge_ticks / TICKS_PER_NS + 300 * (double)count);
    return true;
}

static double window(struct simulator *sim, double ns, uint32_t longest_delay) {
    pass(sim, (1 + random_below(&sim->random, longest_delay)) / MODEL_GHZ);
    double start_ticks = read_ticks(sim);
    pass(sim, CLOCK_READS_NS + ns);
    return read_ticks(sim) - start_ticks;
}

static const struct cpu *cpu_of(const struct simulator *sim, size_t thread) {
    return topology_cpu(sim->rig.topology, sim->play->cpus[thread]);
}

static struct copy *copy_of(const struct simulator *sim, size_t thread) {
    size_t first = 0;
    while (!sim->model.is_one_core && cpu_of(sim, first)->core != cpu_of(sim, thread)->core)
        first++;
    return &sim->copies[first];
}

static double remote_ns(const struct simulator *sim, int cpu, int holder) {
    const struct topology *topology = sim->rig.topology;
    enum reach reach =
        distance_between(topology, topology_cpu(topology, cpu), topology_cpu(topology, holder))
            .reach;
    bool is_slow =
        sim->model.slow_cpu > 0 && (cpu == sim->model.slow_cpu || holder == sim->model.slow_cpu);
    bool is_in_slowdown =
        sim->model.slowdown_at_ns > 0 &&
        fmod(sim->now_ns, 2 * sim->model.slowdown_at_ns) > sim->model.slowdown_at_ns;
    bool has_moved = sim->model.moves_at_ns > 0 && sim->now_ns > sim->model.moves_at_ns;
    return model_transfer_ns[reach] *
           (reach <= REACH_SAME_CORE
                ? 1
                : (is_slow ? 1.5 : 1) * (is_in_slowdown ? 2 : 1) * (has_moved ? 5 : 1));
}

static double transfer_ns(struct simulator *sim, size_t thread, size_t holder) {
    bool is_in_shared_l3 =
        sim->copies[holder].level == LEVEL_L3 &&
        distance_between(sim->rig.topology, cpu_of(sim, thread), cpu_of(sim, holder)).reach <=
            REACH_SAME_L3;
    return (is_in_shared_l3 ? MODEL_L3_NS
                            : remote_ns(sim, sim->play->cpus[thread], sim->play->cpus[holder])) *
           sim->line_factor * (0.96 + 0.08 * chance(sim));
}

static double memory_ns(const struct simulator *sim, int cpu, int node) {
    const struct topology *topology = sim->rig.topology;
    bool is_asleep = sim->model.sockets_sleep;
    for (size_t i = 0; is_asleep && i < sim->scheduler.running.count; i++)
        is_asleep = topology_cpu(topology, sim->scheduler.running.ids[i])->package !=
                    topology_node(topology, node)->package;
    return model_memory_ns[distance_to_node(topology, topology_cpu(topology, cpu), node).reach] *
           (is_asleep ? 1.5 : 1);
}

/* A read is served by the nearest copy; a write waits for the farthest. */
static double access_line(struct simulator *sim, size_t thread, bool writes, bool is_far) {
    static const double hit_ns[LEVEL_COUNT] = {MODEL_L1_NS, MODEL_L2_NS, MODEL_L3_NS};
    struct copy *own = copy_of(sim, thread);
    bool has_copy = own->state != STATE_INVALID;
    double ns = !has_copy ? NAN : own->is_in_middle ? MODEL_MIDDLE_NS : hit_ns[own->level];
    enum line_state next = writes ? STATE_MODIFIED : has_copy ? own->state : STATE_EXCLUSIVE;
    for (size_t other = 0; other < sim->play->thread_count && (writes || !has_copy); other++) {
        struct copy *copy = &sim->copies[other];
        if (copy == own || copy->state == STATE_INVALID)
            continue;
        bool is_clean = copy->state == STATE_EXCLUSIVE || copy->state == STATE_SHARED;
        ns = (writes ? fmax : fmin)(ns,
                                    !writes && is_clean && sim->model.memory_serves_clean
                                        ? memory_ns(sim, sim->play->cpus[thread], sim->play->home)
                                        : transfer_ns(sim, thread, other));
        bool migrates = copy->state == STATE_MODIFIED && sim->model.protocol == MIGRATORY;
        bool stays_dirty = copy->state <= STATE_OWNED && sim->model.protocol != MESI;
        if (!writes)
            next = migrates ? STATE_OWNED : STATE_SHARED;
        copy->state = writes || migrates ? STATE_INVALID : stays_dirty ? STATE_OWNED : STATE_SHARED;
    }
    if (isnan(ns))
        ns = sim->model.system_cache ? MODEL_L3_NS
                                     : memory_ns(sim, sim->play->cpus[thread], sim->play->home);
    *own = (struct copy){next, is_far ? LEVEL_L3 : LEVEL_L1, false};
    return ns;
}

static double cycle_ns(const struct simulator *sim, const struct cycle *cycle) {
    const struct machine_model *model = &sim->model;
    const struct cpu *cpu = topology_cpu(sim->rig.topology, cycle->cpu);
    size_t bytes = cycle->slot_count * cycle->stride_bytes;
    if (cycle->stride_bytes >= 4 * KIB)
        return cycle->slot_count <= MODEL_L1_WAYS ? MODEL_L1_NS : MODEL_L2_NS;
    if (bytes <= cpu->cache_bytes[LEVEL_L1])
        return MODEL_L1_NS;
    if (bytes > cpu_last_cache_bytes(cpu))
        return memory_ns(sim, cpu->id, cycle->home);
    bool has_neighbour = bytes == model->slow_set_bytes || (sim->now_ns > model->neighbour_ns[0] &&
                                                            sim->now_ns < model->neighbour_ns[1]);
    return (bytes <= model->middle_cache_bytes    ? MODEL_MIDDLE_NS
            : bytes <= cpu->cache_bytes[LEVEL_L2] ? MODEL_L2_NS
                                                  : MODEL_L3_NS) *
           (has_neighbour ? 6 : 1) * (cycle->order_count <= model->learnt_orders ? 0.5 : 1);
}

static double local_ns(const struct move *move) {
    if (move->operation->baseline != BASELINE_TWIN &&
        move->operation->baseline != BASELINE_LOAD_TWIN)
        return 0;
    return MODEL_L1_NS + (writes_word(move->operation) ? MODEL_WRITE_NS : 0);
}

static double act_on_line(struct simulator *sim, const struct move *move) {
    enum effect effect = move->operation->effect;
    if (effect == EFFECT_COPIES || effect == EFFECT_DIRTIES || effect == EFFECT_CLAIMS)
        return SEPARATOR_NS +
               access_line(sim, move->thread, effect != EFFECT_COPIES,
                           sim->model.far_atomics && is_atomic(move->operation)) +
               (writes_word(move->operation) ? MODEL_WRITE_NS : 0);
    if (effect == EFFECT_DEMOTES)
        copy_of(sim, move->thread)->level = LEVEL_L3;
    for (struct copy *copy = sim->copies; copy < sim->copies + sim->play->thread_count; copy++) {
        if (effect == EFFECT_FLUSHES && !sim->model.flush_does_nothing)
            copy->state = STATE_INVALID;
        if (effect == EFFECT_CLEANS && copy->state <= STATE_OWNED)
            copy->state = copy->state == STATE_MODIFIED ? STATE_EXCLUSIVE : STATE_SHARED;
    }
    return 50;
}

/* What one of the move's counts takes. */
static double make_move(struct simulator *sim, const struct move *move) {
    sim->copies = sim->all_copies + move->name * sim->play->thread_count;
    if (move->operation->kind == MOVE_VOLLEY)
        return 2 * (transfer_ns(sim, 0, 1) + MODEL_WRITE_NS);
    if (move->operation->kind == MOVE_CHAIN)
        return move->kernel == KERNEL_EMPTY
                   ? 0
                   : PORT_UNROLL * (move->on_cycle ? cycle_ns(sim, &sim->cycle) : MODEL_L1_NS);
    if (move->operation->kind == MOVE_EVICT) {
        copy_of(sim, move->thread)->level =
            move->evict_bytes > cpu_of(sim, move->thread)->cache_bytes[LEVEL_L2] ? LEVEL_L3
                                                                                 : LEVEL_L2;
        copy_of(sim, move->thread)->is_in_middle =
            move->evict_bytes < 2 * sim->model.middle_cache_bytes;
        return 100;
    }
    return act_on_line(sim, move);
}

static double clock_of(const struct simulator *sim, size_t thread, double after_ns) {
    struct simulator later = {.model = sim->model,
                              .now_ns = sim->now_ns + after_ns +
                                        sim->model.clock_offset_ns * sim->play->cpus[thread]};
    return read_ticks(&later);
}

/* A thread's loads overlap, each further line taking MODEL_LINE_NS, and a write waits for them. The
 * waiters, which have polled, are served one after another. */
static void play_group(struct simulator *sim, struct move *moves, size_t round) {
    struct progress {
        double issue_ns, done_ns;
    };
    AUTO_FREE struct progress *threads = allocate(sim->play->thread_count, sizeof *threads);
    double written_ns[MOST_NAMES] = {0};
    double waiters = 0;
    struct move *end = moves + moves->group_size;
    for (struct move *move = moves; move < end; move++) {
        sim->copies = sim->all_copies + move->name * sim->play->thread_count;
        if (move->operation->kind != MOVE_WAIT)
            continue;
        copy_of(sim, move->thread)->state = STATE_SHARED;
        for (size_t thread = 0; thread < sim->play->thread_count && move == moves + 1; thread++)
            sim->copies[thread].state =
                sim->copies[thread].state == STATE_INVALID ? STATE_INVALID : STATE_SHARED;
    }
    pass(sim, sim->play->settle_ticks / TICKS_PER_NS + 100 * (double)moves->group_size);
    if (end[-1].baseline_ticks)
        end[-1].baseline_ticks[round] = window(sim, 0, sim->play->longest_delay);
    pass(sim, random_below(&sim->random, 1 + sim->play->longest_delay) / MODEL_GHZ);
    if (moves->begin_ticks)
        moves->begin_ticks[round] = clock_of(sim, moves->thread, 0);
    double longest_ns = 0;
    for (struct move *move = moves; move < end; move++) {
        struct progress *own = &threads[move->thread];
        bool waits = move->operation->kind == MOVE_WAIT;
        if (waits || writes_word(move->operation))
            own->issue_ns = fmax(own->done_ns,
                                 waits ? written_ns[move->name] + MODEL_WAITER_NS * waiters++ : 0);
        double ns = move->operation->kind == MOVE_CHAIN
                        ? MODEL_L1_NS
                        : make_move(sim, move) - SEPARATOR_NS +
                              MODEL_LINE_NS * (double)(max_size(move->line_count, 1) - 1);
        own->done_ns = fmax(own->done_ns, own->issue_ns + ns);
        own->issue_ns = waits ? own->done_ns : own->issue_ns;
        if (writes_word(move->operation))
            written_ns[move->name] = own->done_ns;
        if (move->end_ticks)
            move->end_ticks[round] =
                clock_of(sim, move->thread, (CLOCK_READS_NS + own->done_ns) * sim->slowness);
        longest_ns = fmax(longest_ns, own->done_ns);
    }
    pass(sim, longest_ns);
}

static void play_round(struct simulator *sim, struct play *play, size_t round) {
    double start_ticks = read_ticks(sim);
    for (size_t i = 0; i < play->move_count; i++) {
        struct move *move = &play->moves[i];
        if (move->group_size && move->operation->kind != MOVE_VOLLEY)
            play_group(sim, move, round);
        if (move->is_in_group && move->operation->kind != MOVE_VOLLEY)
            continue;
        sim->copies = sim->all_copies + move->name * play->thread_count;
        for (size_t thread = 0; thread < play->thread_count && play->thread_count <= 8; thread++)
            sim->states_before[i * play->thread_count + thread] = copy_of(sim, thread)->state;
        double ns = (double)move->count * make_move(sim, move);
        pass(sim, 40 + move->pause_ticks / TICKS_PER_NS + (move->window_ticks ? 0 : ns / 4));
        if (!move->window_ticks)
            continue;
        if (!play->keeps_gauges)
            move->local_ticks = local_ns(move) * sim->slowness * TICKS_PER_NS;
        double twin_ns = local_ns(move) > 0 ? (double)move->count * (SEPARATOR_NS + local_ns(move) +
                                                                     sim->model.baseline_excess_ns)
                                            : 0;
        move->baseline_ticks[round] =
            move->operation->kind == MOVE_VOLLEY ? 0 : window(sim, twin_ns, play->longest_delay);
        move->window_ticks[round] = window(sim, ns, play->longest_delay);
    }
    play->round_ticks[round] = read_ticks(sim) - start_ticks;
}

static bool play_moves(struct rig *rig, struct play *play, struct error *error) {
    (void)error;
    struct simulator *sim = (struct simulator *)rig;
    AUTO_FREE struct copy *copies = allocate(play->thread_count * play->name_count, sizeof *copies);
    for (size_t i = 0; i < play->thread_count * play->name_count; i++)
        copies[i].state = STATE_INVALID;
    free(sim->states_before);
    sim->states_before =
        allocate(play->move_count * play->thread_count, sizeof *sim->states_before);
    sim->play = play;
    sim->all_copies = copies;
    sim->line_factor =
        1 + sim->model.line_spread * (2 * chance(sim) - 1) +
        (play->live_lines == 1 ? sim->model.address_spread * ((double)(play->line_set % 3) - 1)
                               : 0);
    start_work(sim, play->cpus, play->thread_count);
    for (size_t thread = 0; thread < play->thread_count; thread++)
        if (!play->keeps_gauges)
            play->threads[thread] = gauge(sim, play->cpus[thread]);
    pass(sim, play->keeps_gauges ? 4e3 : 10e3);
    /* The opening rounds, of which the first takes in every line. */
    for (int round = 0; round < 4; round++)
        play_round(sim, play, 0);
    for (play->rounds_played = 0; play->rounds_played < play->rounds; play->rounds_played++)
        play_round(sim, play, play->rounds_played);
    return true;
}

enum line_state simulator_state_before(const struct rig *rig, size_t move, size_t thread) {
    const struct simulator *sim = (const struct simulator *)rig;
    return sim->states_before[move * sim->play->thread_count + thread];
}

static struct instant now(struct rig *rig) {
    struct simulator *sim = (struct simulator *)rig;
    pass_real(sim, 100 * (1 + chance(sim)));
    return (struct instant){read_ticks(sim), sim->now_ns};
}

static void time_delays(struct rig *rig, uint32_t longest_delay, double *ticks, size_t count) {
    struct simulator *sim = (struct simulator *)rig;
    for (size_t i = 0; i < count; i++)
        ticks[i] = window(sim, random_below(&sim->random, longest_delay) / MODEL_GHZ, 64);
}

static void time_reloads(struct rig *rig, bool flushed, double *ticks, size_t count) {
    struct simulator *sim = (struct simulator *)rig;
    double each_ns = !flushed || sim->model.flush_does_nothing ? MODEL_L1_NS
                     : sim->model.system_cache                 ? MODEL_L3_NS
                                                               : model_memory_ns[REACH_SAME_NODE];
    for (size_t i = 0; i < count; i++)
        ticks[i] = window(sim, LIVE_LINES * (SEPARATOR_NS + each_ns), 4096);
}

static bool can_map(const struct simulator *sim, size_t bytes, struct error *error) {
    return !sim->model.most_mapped_bytes || bytes <= sim->model.most_mapped_bytes ||
           FAIL(error, STATUS_UNSUPPORTED, "cannot map so much");
}

static bool lay_cycle(struct rig *rig, struct cycle *cycle, struct error *error) {
    struct simulator *sim = (struct simulator *)rig;
    cycle->page_bytes = sim->model.has_no_huge_pages ? base_page_bytes() : 32 * MIB;
    sim->cycle = *cycle;
    start_work(sim, &cycle->cpu, 1);
    pass_real(sim, 25 * (double)cycle->slot_count);
    return can_map(sim, cycle->reserve_bytes, error);
}

/* It gives the model's own latency, whatever a play's windows and baselines would. */
static bool run_chain(struct rig *rig, struct chain *chain, struct error *error) {
    struct simulator *sim = (struct simulator *)rig;
    start_work(sim, (int[]){chain->requester, chain->holder},
               chain->state < STATE_INVALID && chain->holder != chain->requester ? 2 : 1);
    struct cycle cycle = {.cpu = chain->requester,
                          .home = chain->home,
                          .slot_count = chain->cycle_bytes / 64,
                          .stride_bytes = 64,
                          .order_count = chain->order_count};
    double ns = chain->operation == OP_CHASE    ? cycle_ns(sim, &cycle)
                : chain->state == STATE_INVALID ? memory_ns(sim, chain->requester, chain->home)
                                                : remote_ns(sim, chain->requester, chain->holder);
    chain->latency_ns =
        (ns + (chain->operation == OP_LOAD || chain->operation == OP_CHASE ? 0 : MODEL_WRITE_NS)) *
        sim->slowness;
    pass(sim, 20 * (double)(cycle.slot_count * chain->order_count) +
                  (double)chain->rounds * ns * (cycle.slot_count ? 1024 : 80));
    return can_map(sim, chain->cycle_bytes, error);
}

/* A core reads 10 GB/s from its own node, and a node gives at most 200. */
static bool run_traffic(struct rig *rig, struct traffic *traffic, struct error *error) {
    struct simulator *sim = (struct simulator *)rig;
    start_work(sim, traffic->cpus, traffic->thread_count);
    double duration_ns = traffic->duration_ticks / TICKS_PER_NS;
    double latency_ns = memory_ns(sim, traffic->cpus[0], traffic->home) * sim->slowness;
    double each = TRAFFIC_BURST_BYTES / (TRAFFIC_BURST_BYTES * latency_ns / 1000 +
                                         (double)traffic->pause_cycles / MODEL_GHZ);
    double gb_per_s = fmin(200, each * (double)(traffic->thread_count - traffic->chasing));
    pass_real(sim, duration_ns);
    double running_share = duration_ns / (duration_ns + sim->lost_ns);
    traffic->bytes_per_tick = gb_per_s * running_share / TICKS_PER_NS;
    traffic->chase_ticks = latency_ns * (1 + gb_per_s / 200) / running_share * TICKS_PER_NS;
    traffic->lost_ticks = sim->lost_ns * TICKS_PER_NS;
    return can_map(sim, traffic->bytes, error);
}

/* Threads on one line take equal turns at it, and each CAS or TAS needs a try for each thread. A
 * quarter of the operations are hand-overs. Words fight if they are in one 128-byte pair. Single
 * operations take from half a turn to one and a half. The last thread sees the end a turn late for
 * each thread. */
static bool run_contest(struct rig *rig, struct contest *contest, struct error *error) {
    (void)error;
    struct simulator *sim = (struct simulator *)rig;
    size_t threads = contest->thread_count;
    start_work(sim, contest->cpus, threads);
    bool retries = contest->operation == OP_CAS || contest->operation == OP_TAS;
    double turn_ns = MODEL_WRITE_NS * (retries ? 2 : 1);
    for (size_t i = 1; i < threads && contest->spacing_bytes < 128; i++)
        turn_ns += MODEL_WRITE_NS + remote_ns(sim, contest->cpus[0], contest->cpus[i]);
    turn_ns *= sim->slowness;
    double duration_ns = contest->duration_ticks / TICKS_PER_NS;
    pass_real(sim, duration_ns);
    bool is_late = sim->model.late_lines_are_slow && contest->line_set >= 4;
    for (size_t i = 0; i < threads; i++) {
        struct contender *one = &contest->contenders[i];
        one->running_ns = duration_ns + (threads > 100 && i + 1 == threads ? 16 * turn_ns : 0);
        one->elapsed_ticks = (one->running_ns + sim->lost_ns) * TICKS_PER_NS;
        one->operations =
            1 + (uint64_t)(duration_ns / turn_ns) * (sim->model.slow_cpu > 0 && i == 0 ? 3 : 1);
        one->attempts = one->operations * (retries ? threads : 1);
        one->handovers = threads > 1 ? one->operations / 4 : 0;
        one->window_count =
            min_size(one->operations, sim->model.late_lines_are_slow ? CONTENDER_WINDOWS : 101);
        for (size_t at = 0; at < one->window_count; at++)
            one->window_ticks[at] =
                turn_ns * (0.5 + (double)(at * 37 % 101) / 100) * (is_late ? 2 : 1) * TICKS_PER_NS;
    }
    contest->adds_up =
        !sim->model.loses_updates || (contest->lock && !text_equal(contest->lock->name, "ttas"));
    return true;
}

/* A lock takes one transfer to get, and two to hand over; MCS takes three. */
static bool run_lock_turns(struct rig *rig, struct lock_turns *turns, struct error *error) {
    (void)error;
    struct simulator *sim = (struct simulator *)rig;
    start_work(sim, turns->cpus, turns->thread_count);
    double transfers = !turns->hands_over ? 1 : text_equal(turns->lock->name, "mcs") ? 3 : 2;
    for (size_t round = 0; round < turns->rounds; round++) {
        int from = turns->cpus[round % turns->thread_count];
        int to = turns->cpus[(round + 1) % turns->thread_count];
        pass(sim, turns->hands_over ? turns->settle_ticks / TICKS_PER_NS : 300);
        turns->window_ticks[round] =
            window(sim, transfers * remote_ns(sim, to, from) + MODEL_WRITE_NS,
                   turns->longest_delay) +
            TICKS_PER_NS * ((turns->hands_over ? sim->model.clock_offset_ns * (to - from) : 0) -
                            CLOCK_READS_NS -
                            (sim->model.interrupts_empty_windows && round % 40 == 9 ? 50e3 : 0));
    }
    turns->excludes = true;
    return true;
}

static bool verify_memory(struct rig *rig, bool *verified, struct error *error) {
    (void)error;
    *verified = !((struct simulator *)rig)->model.hides_placement;
    return true;
}

static void renew_memory(struct rig *rig) {
    pass_real((struct simulator *)rig, 300e3);
}

static void close_rig(struct rig *rig) {
    struct simulator *sim = (struct simulator *)rig;
    scheduler_close(&sim->scheduler);
    cpu_list_free(&sim->working);
    cpu_list_free(&sim->spinning);
    free(sim->states_before);
    free(sim);
}

static struct identity identity_of(const struct machine_model *model) {
    return (struct identity){.host = {"simulated"},
                             .model = {"a simulated machine"},
                             .hypervisor =
                                 label_of("%s", model->scheduler.governor ? "" : "simulated"),
                             .governor = label_of("%s", governor_names[model->scheduler.governor]),
                             .quota_cpus = model->scheduler.quota_cpus};
}

static uint64_t never_called(void *base, const uint32_t *offsets, uint64_t count, uint64_t value,
                             uint64_t expected, uint64_t *sum) {
    return *sum = (uintptr_t)base + (uintptr_t)offsets + count + value + expected;
}

struct rig *simulator_open(const struct topology *topology, const struct machine_model *model) {
    static const struct rig_operations simulated = {
        now,        time_delays,   time_reloads, gauge_clocks, keep_awake,
        play_moves, lay_cycle,     run_traffic,  run_contest,  run_lock_turns,
        run_chain,  verify_memory, renew_memory, close_rig};
    struct simulator *sim = allocate(1, sizeof *sim);
    struct identity identity = identity_of(model);
    static struct kernel_forms every_kernel[PORT_WIDTH_COUNT * KERNEL_COUNT];
    for (size_t i = 0; i < COUNT_OF(every_kernel); i++)
        every_kernel[i].timed = never_called;
    struct port port = {.name = "simulated",
                        .kernels = every_kernel,
                        .widest_bytes = 16,
                        .timer = "a simulated timer",
                        .atomics = "simulated",
                        .cycles_per_link = 1,
                        .line_bytes = 64,
                        .lacks[KERNEL_FLUSH] = model->has_no_flush ? "the model has none" : NULL,
                        .flush_may_stop_short = model->system_cache,
                        .lacks_owned_state = model->protocol == MESI};
    *sim = (struct simulator){.rig = {&simulated, topology, port, cpu_policy_on(&identity)},
                              .model = *model,
                              .random = {model->seed << 32},
                              .slowness = 1};
    scheduler_open(&sim->scheduler, topology, model->scheduler);
    return &sim->rig;
}

json_t *simulate(const struct machine_model *model, const char *command_line, struct error *error) {
    AUTO_FREE char *words = text_of("ccbench %s", command_line);
    AUTO_FREE char **argv = NULL;
    size_t argc = 0;
    for (char *rest = words; rest;)
        *APPEND(argv, argc) = strsep(&rest, " ");
    AUTO(options_free) struct options options = {0};
    AUTO(topology_free) struct topology topology = {0};
    if (!options_parse((int)argc, argv, &options, error) ||
        !(strstr(model->shape, ".xml") ? topology_from_file
                                       : topology_from_synthetic)(model->shape, &topology, error))
        return NULL;
    AUTO_JSON json_t *document = document_new();
    struct invocation invocation = {.options = &options, .document = document};
    struct rig *rig = simulator_open(&topology, model);
    AUTO(session_close) struct session session = {0};
    struct identity identity = identity_of(model);
    struct session_request request = {
        &topology,          &rig->port, &identity, rig, (uint64_t)given_or(options.seed, 1),
        options.trust_flush};
    bool done = session_open(&session, &request, document, error) &&
                commands[options.command].study(&invocation, &session, error);
    put_flag(document, "complete", done);
    put_number(document, "simulated_s", ((struct simulator *)rig)->now_ns / 1e9);
    return json_array_size(json_object_get(document, "results")) ? json_incref(document) : NULL;
}

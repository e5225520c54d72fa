#include "support/simulator.h"

#include "base/memory.h"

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

struct copy {
    enum line_state state;
    enum cache_level level;
};

/* Every line of a round is treated alike, so one stands for all. Threads of a core share a copy. */
struct simulator {
    struct rig rig;
    struct machine_model model;
    struct random random;
    double now_ns;
    const struct play *play;
    struct copy *copies; /* by the core's first thread in the play */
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

static double slowness(const struct simulator *sim) {
    return sim->now_ns < sim->model.ramp_ns ? 2 : 1;
}

static void pass(struct simulator *sim, double ns) {
    sim->now_ns += ns * slowness(sim) +
                   (chance(sim) < sim->model.interrupts_per_ms * ns / 1e6 ? INTERRUPT_NS : 0);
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

static double transfer_ns(struct simulator *sim, size_t thread, size_t holder) {
    enum reach reach =
        distance_between(sim->rig.topology, cpu_of(sim, thread), cpu_of(sim, holder)).reach;
    double ns = reach <= REACH_SAME_L3 && sim->copies[holder].level == LEVEL_L3
                    ? MODEL_L3_NS
                    : model_transfer_ns[reach];
    bool is_slow = sim->model.slow_cpu > 0 && (sim->play->cpus[thread] == sim->model.slow_cpu ||
                                               sim->play->cpus[holder] == sim->model.slow_cpu);
    bool has_moved = sim->model.slowdown_at_ns > 0 &&
                     fmod(sim->now_ns, 2 * sim->model.slowdown_at_ns) > sim->model.slowdown_at_ns;
    return ns * (is_slow ? 1.5 : 1) * (has_moved ? 2 : 1) * (0.96 + 0.08 * chance(sim));
}

static double memory_ns(const struct simulator *sim, int cpu, int node) {
    return model_memory_ns
        [distance_to_node(sim->rig.topology, topology_cpu(sim->rig.topology, cpu), node).reach];
}

/* A read is served by the nearest copy; a write waits for the farthest. */
static double access_line(struct simulator *sim, size_t thread, bool writes, bool is_far) {
    static const double hit_ns[LEVEL_COUNT] = {MODEL_L1_NS, MODEL_L2_NS, MODEL_L3_NS};
    struct copy *own = copy_of(sim, thread);
    bool has_copy = own->state != STATE_INVALID;
    double ns = has_copy ? hit_ns[own->level] : NAN;
    enum line_state next = writes ? STATE_MODIFIED : has_copy ? own->state : STATE_EXCLUSIVE;
    for (size_t other = 0; other < sim->play->thread_count && (writes || !has_copy); other++) {
        struct copy *copy = &sim->copies[other];
        if (copy == own || copy->state == STATE_INVALID)
            continue;
        ns = (writes ? fmax : fmin)(ns, transfer_ns(sim, thread, other));
        bool migrates = copy->state == STATE_MODIFIED && sim->model.protocol == MIGRATORY;
        bool stays_dirty = copy->state <= STATE_OWNED && sim->model.protocol != MESI;
        if (!writes)
            next = migrates ? STATE_OWNED : STATE_SHARED;
        copy->state = writes || migrates ? STATE_INVALID : stays_dirty ? STATE_OWNED : STATE_SHARED;
    }
    if (isnan(ns))
        ns = sim->model.system_cache ? MODEL_L3_NS
                                     : memory_ns(sim, sim->play->cpus[thread], sim->play->home);
    *own = (struct copy){next, is_far ? LEVEL_L3 : LEVEL_L1};
    return ns;
}

static double cycle_ns(const struct simulator *sim) {
    const struct cpu *cpu = topology_cpu(sim->rig.topology, sim->cycle.cpu);
    size_t bytes = sim->cycle.slot_count * sim->cycle.stride_bytes;
    if (sim->cycle.stride_bytes >= 4 * KIB)
        return sim->cycle.slot_count <= MODEL_L1_WAYS ? MODEL_L1_NS : MODEL_L2_NS;
    if (bytes <= cpu->cache_bytes[LEVEL_L2])
        return bytes <= cpu->cache_bytes[LEVEL_L1] ? MODEL_L1_NS : MODEL_L2_NS;
    return bytes <= cpu->cache_bytes[LEVEL_L3] ? MODEL_L3_NS
                                               : memory_ns(sim, cpu->id, sim->cycle.home);
}

static double local_ns(const struct move *move) {
    if (move->kind != MOVE_LINES || move->kernel == KERNEL_FLUSH)
        return 0;
    return MODEL_L1_NS + (move->kernel >= KERNEL_STORE ? MODEL_WRITE_NS : 0);
}

/* What one of the move's counts takes. */
static double make_move(struct simulator *sim, const struct move *move) {
    if (move->kind == MOVE_VOLLEY)
        return 2 * (transfer_ns(sim, 0, 1) + MODEL_WRITE_NS);
    if (move->kind == MOVE_CHAIN)
        return move->kernel == KERNEL_EMPTY
                   ? 0
                   : PORT_UNROLL * (move->on_cycle ? cycle_ns(sim) : MODEL_L1_NS);
    if (move->kind == MOVE_EVICT) {
        copy_of(sim, move->thread)->level =
            move->evict_bytes > cpu_of(sim, move->thread)->cache_bytes[LEVEL_L2] ? LEVEL_L3
                                                                                 : LEVEL_L2;
        return 100;
    }
    if (move->kernel != KERNEL_FLUSH)
        return SEPARATOR_NS +
               access_line(sim, move->thread, move->kernel >= KERNEL_STORE,
                           sim->model.far_atomics && move->kernel >= KERNEL_CAS) +
               local_ns(move) - MODEL_L1_NS;
    for (size_t thread = 0; thread < sim->play->thread_count; thread++)
        sim->copies[thread].state = STATE_INVALID;
    return 50;
}

static void play_round(struct simulator *sim, struct play *play, size_t round) {
    double start_ticks = read_ticks(sim);
    for (size_t i = 0; i < play->move_count; i++) {
        struct move *move = &play->moves[i];
        for (size_t thread = 0; thread < play->thread_count && play->thread_count <= 8; thread++)
            sim->states_before[i * play->thread_count + thread] = copy_of(sim, thread)->state;
        double ns = (double)move->count * make_move(sim, move);
        pass(sim, 40 + (move->window_ticks ? 0 : ns / 4));
        if (!move->window_ticks)
            continue;
        move->local_ticks = local_ns(move) * slowness(sim) * TICKS_PER_NS;
        double twin_ns =
            local_ns(move) > 0 ? (double)move->count * (SEPARATOR_NS + local_ns(move)) : 0;
        move->baseline_ticks[round] =
            move->kind == MOVE_VOLLEY ? 0 : window(sim, twin_ns, play->longest_delay);
        move->window_ticks[round] = window(sim, ns, play->longest_delay);
    }
    play->round_ticks[round] = read_ticks(sim) - start_ticks;
}

static bool play_moves(struct rig *rig, struct play *play, struct error *error) {
    (void)error;
    struct simulator *sim = (struct simulator *)rig;
    AUTO_FREE struct copy *copies = allocate(play->thread_count, sizeof *copies);
    free(sim->states_before);
    sim->states_before =
        allocate(play->move_count * play->thread_count, sizeof *sim->states_before);
    sim->play = play;
    sim->copies = copies;
    for (size_t thread = 0; thread < play->thread_count; thread++) {
        copies[thread].state = STATE_INVALID;
        play->threads[thread] = (struct thread_report){TICKS_PER_NS / MODEL_GHZ * slowness(sim), 0};
    }
    pass(sim, 10e3);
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
    sim->now_ns += 100 * (1 + chance(sim));
    return (struct instant){read_ticks(sim), sim->now_ns};
}

static void time_delays(struct rig *rig, uint32_t longest_delay, double *ticks, size_t count) {
    struct simulator *sim = (struct simulator *)rig;
    for (size_t i = 0; i < count; i++)
        ticks[i] = window(sim, random_below(&sim->random, longest_delay) / MODEL_GHZ, 64);
}

static bool lay_cycle(struct rig *rig, struct cycle *cycle, struct error *error) {
    (void)error;
    struct simulator *sim = (struct simulator *)rig;
    cycle->page_bytes = 2 * MIB;
    sim->cycle = *cycle;
    sim->now_ns += 25 * (double)cycle->slot_count;
    return true;
}

/* A core reads 10 GB/s from its own node, and a node gives at most 200. */
static bool run_traffic(struct rig *rig, struct traffic *traffic, struct error *error) {
    (void)error;
    struct simulator *sim = (struct simulator *)rig;
    double latency_ns = memory_ns(sim, traffic->cpus[0], traffic->home);
    double each = TRAFFIC_BURST_BYTES / (TRAFFIC_BURST_BYTES * latency_ns / 1000 +
                                         (double)traffic->pause_cycles / MODEL_GHZ);
    double gb_per_s = fmin(200, each * (double)(traffic->thread_count - traffic->chasing));
    traffic->bytes_per_tick = gb_per_s / TICKS_PER_NS;
    traffic->chase_ticks = latency_ns * (1 + gb_per_s / 200) * TICKS_PER_NS;
    sim->now_ns += traffic->duration_ticks / TICKS_PER_NS;
    return true;
}

/* Threads on one line take equal turns at it. Words fight if they are in one 128-byte pair. */
static bool run_contest(struct rig *rig, struct contest *contest, struct error *error) {
    (void)error;
    const struct cpu *first = topology_cpu(rig->topology, contest->cpus[0]);
    double turn_ns =
        MODEL_WRITE_NS * (contest->operation == OP_CAS || contest->operation == OP_TAS ? 2 : 1);
    for (size_t i = 1; i < contest->thread_count && contest->spacing_bytes < 128; i++)
        turn_ns += MODEL_WRITE_NS +
                   model_transfer_ns[distance_between(rig->topology, first,
                                                      topology_cpu(rig->topology, contest->cpus[i]))
                                         .reach];
    double duration_ns = contest->duration_ticks / TICKS_PER_NS;
    for (size_t i = 0; i < contest->thread_count; i++) {
        uint64_t done = 1 + (uint64_t)(duration_ns / turn_ns);
        contest->contenders[i] = (struct contender){done,        done, contest->duration_ticks,
                                                    duration_ns, 1,    {turn_ns * TICKS_PER_NS}};
    }
    contest->adds_up = true;
    ((struct simulator *)rig)->now_ns += duration_ns;
    return true;
}

static bool verify_memory(struct rig *rig, bool *verified, struct error *error) {
    (void)error;
    *verified = !((struct simulator *)rig)->model.hides_placement;
    return true;
}

static void renew_memory(struct rig *rig) {
    ((struct simulator *)rig)->now_ns += 300e3;
}

static void close_rig(struct rig *rig) {
    free(((struct simulator *)rig)->states_before);
    free(rig);
}

struct rig *simulator_open(const struct topology *topology, const struct machine_model *model) {
    static const struct rig_operations simulated = {now,           time_delays,  play_moves,
                                                    lay_cycle,     run_traffic,  run_contest,
                                                    verify_memory, renew_memory, close_rig};
    struct simulator *sim = allocate(1, sizeof *sim);
    struct port port = {.name = "simulated",
                        .timer = "a simulated timer",
                        .atomics = "simulated",
                        .cycles_per_link = 1,
                        .line_bytes = 64,
                        .no_flush_reason = model->has_no_flush ? "the model has none" : NULL,
                        .flush_may_stop_short = true,
                        .lacks_owned_state = model->protocol == MESI};
    *sim = (struct simulator){.rig = {&simulated, topology, port, 1.2 * model->ramp_ns},
                              .model = *model};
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
        !topology_from_synthetic(model->shape, &topology, error))
        return NULL;
    AUTO_JSON json_t *document = document_new();
    struct invocation invocation = {.options = &options, .document = document};
    struct rig *rig = simulator_open(&topology, model);
    AUTO(session_close) struct session session = {0};
    struct identity identity = {.host = {"simulated"}, .model = {"a simulated machine"}};
    bool done = session_open(&session, &topology, &rig->port, &identity, rig,
                             (uint64_t)given_or(options.seed, 1), document, error) &&
                commands[options.command].study(&invocation, &session, error);
    return done ? json_incref(document) : NULL;
}

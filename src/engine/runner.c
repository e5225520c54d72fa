/* The one runner: it plays any list of moves on real threads, in turn or at once. */

#include "base/stop.h"
#include "engine/worker.h"
#include "machine/placement.h"

#include <math.h>
#include <string.h>

/* These rounds are not recorded. The first takes in every line, to fill the TLB and to leave each
 * line as a round leaves it. */
enum { OPENING_ROUNDS = 3 };

#define END_TICKET UINT64_MAX

/* A thread waits on a line of its own, so a hand-over concerns two threads and no measured line. */
struct mailbox {
    alignas(APART_BYTES) _Atomic uint64_t ticket;
};

struct play_run {
    struct hardware *hardware;
    struct play *play;
    struct line_set lines;
    struct mailbox *mailboxes;
    size_t *first_move;    /* by thread */
    size_t *next_own_move; /* by move; the move count ends the chain */
    alignas(APART_BYTES) _Atomic uint64_t arrivals;
    alignas(APART_BYTES) _Atomic uint64_t finishers;
    atomic_bool stalled;
};

static void post(struct play_run *run, size_t thread, uint64_t ticket) {
    atomic_store_explicit(&run->mailboxes[thread].ticket, ticket, memory_order_release);
}

/* Only the thread of the first move ends a play, and only between rounds, so no thread is ever left
 * waiting for one that has gone. */
struct leader {
    uint64_t start_ticks, round_start_ticks;
};

static bool open_round(struct play_run *run, struct leader *leader, size_t round) {
    struct play *play = run->play;
    uint64_t now_ticks = run->hardware->ticks();
    if (round == 0)
        leader->start_ticks = now_ticks;
    if (round > OPENING_ROUNDS)
        play->round_ticks[round - OPENING_ROUNDS - 1] =
            (double)(now_ticks - leader->round_start_ticks);
    leader->round_start_ticks = now_ticks;
    bool overdue =
        round > OPENING_ROUNDS && (double)(now_ticks - leader->start_ticks) > play->limit_ticks;
    if (round < OPENING_ROUNDS + play->rounds && !overdue && !stop_signal())
        return true;
    play->rounds_played = round > OPENING_ROUNDS ? round - OPENING_ROUNDS : 0;
    for (size_t thread = 0; thread < play->thread_count; thread++)
        post(run, thread, END_TICKET);
    return false;
}

static void make_move(struct worker *worker, const struct move *move, size_t line_count,
                      size_t round) {
    struct watcher *watcher = round < OPENING_ROUNDS ? NULL : move->watcher;
    if (watcher)
        watcher->mark(watcher, BEFORE_BASELINE);
    uint64_t baseline_ticks = move->window_ticks ? worker_baseline(worker, move) : 0;
    if (watcher)
        watcher->mark(watcher, BEFORE_WINDOW);
    uint64_t window_ticks = worker_move(worker, move, line_count, round);
    if (watcher)
        watcher->mark(watcher, AFTER_WINDOW);
    if (!move->window_ticks || round < OPENING_ROUNDS)
        return;
    move->window_ticks[round - OPENING_ROUNDS] = (double)window_ticks;
    move->baseline_ticks[round - OPENING_ROUNDS] = (double)baseline_ticks;
}

static void play_in_turn(struct play_run *run, struct worker *worker, size_t thread) {
    const struct play play = *run->play;
    struct team *team = run->hardware->team;
    struct leader leader = {0};
    /* Every thread draws the same lines from the same seed, so none has to tell another. */
    struct random draws = {play.seed};
    for (size_t round = 0;; round++) {
        size_t line_count = round ? play.lines_per_round : play.live_lines;
        random_draw(&draws, worker->lines.offsets, play.live_lines, line_count);
        for (size_t i = run->first_move[thread]; i < play.move_count; i = run->next_own_move[i]) {
            const struct move *move = &play.moves[i];
            uint64_t ticket = round * play.move_count + i;
            if (play.moves[(i ? i : play.move_count) - 1].thread != thread) {
                if (team_await(team, &run->mailboxes[thread].ticket, ticket) == END_TICKET)
                    return;
                port_wait();
            }
            if (i == 0 && !open_round(run, &leader, round))
                return;
            size_t next_thread = play.moves[i + 1 < play.move_count ? i + 1 : 0].thread;
            bool needs_partner = move->kind == MOVE_VOLLEY && i == 0;
            if (needs_partner)
                post(run, next_thread, ticket + 1);
            make_move(worker, move, line_count, round);
            if (next_thread != thread && !needs_partner)
                post(run, next_thread, ticket + 1);
        }
    }
}

/* Every thread keeps at the line until all have their windows. While one is descheduled the others
 * meet less contention than they should, so a long stall voids the whole play. */
static void play_at_once(struct play_run *run, struct worker *worker, size_t thread) {
    struct play *play = run->play;
    /* Baselines cannot be interleaved without pausing the contention, so a few stand for all. */
    enum { BASELINES = 32 };
    const struct move *move = &play->moves[thread];
    for (size_t i = 0; i < LIVE_LINES; i++)
        worker->lines.offsets[i] = run->lines.offsets[0];
    for (size_t round = 0; move->window_ticks && round < play->rounds; round++)
        move->baseline_ticks[round] = round < BASELINES ? (double)worker_baseline(worker, move)
                                                        : move->baseline_ticks[round % BASELINES];
    worker->longest_delay = 0;
    team_meet(run->hardware->team, &run->arrivals, play->thread_count);

    size_t rounds = OPENING_ROUNDS + play->rounds;
    double stall_ticks = 20 * play->gauge_ticks * (double)play->thread_count;
    uint64_t start_ticks = run->hardware->ticks();
    uint64_t last_ticks = start_ticks;
    uint64_t longest_ticks = 0;
    for (size_t round = 0;
         atomic_load_explicit(&run->finishers, memory_order_relaxed) < play->thread_count;
         round++) {
        uint64_t window_ticks = worker_move(worker, move, move->count, 0);
        if (move->window_ticks && round >= OPENING_ROUNDS && round < rounds)
            move->window_ticks[round - OPENING_ROUNDS] = (double)window_ticks;
        if (round + 1 == (move->window_ticks ? rounds : 1))
            atomic_fetch_add(&run->finishers, 1);
        uint64_t now_ticks = run->hardware->ticks();
        longest_ticks =
            now_ticks - last_ticks > longest_ticks ? now_ticks - last_ticks : longest_ticks;
        last_ticks = now_ticks;
        if ((double)(now_ticks - start_ticks) > fmax(play->limit_ticks, 100 * stall_ticks) ||
            stop_signal()) {
            atomic_store(&run->stalled, true);
            return;
        }
    }
    if (last_ticks == start_ticks ||
        (double)longest_ticks > stall_ticks + 0.1 * (double)(last_ticks - start_ticks))
        atomic_store(&run->stalled, true);
}

/* Bookkeeping since the last play has pushed part of a small cycle out of the nearest caches. */
static void rewarm_cycle(const struct hardware *hardware, struct worker *worker) {
    enum { SMALL_CYCLE_SLOTS = 4096 };
    if (hardware->cycle_slots > SMALL_CYCLE_SLOTS)
        return;
    worker_move(worker,
                &(struct move){.kind = MOVE_CHAIN,
                               .kernel = KERNEL_CHASE,
                               .on_cycle = true,
                               .count = divide_up(2 * hardware->cycle_slots, PORT_UNROLL)},
                0, 0);
}

static uint32_t *word_of(const struct play_run *run, size_t line) {
    return (uint32_t *)(run->lines.base + run->lines.offsets[line]);
}

/* AMD's directory tracks regions. If another die holds any line of one, as it may from zeroing the
 * page or from an earlier play, a load from memory waits for that die to answer. */
static void flush_regions(const struct play_run *run) {
    enum { REGION_BYTES = 4096, MOST_REGION_LINES = REGION_BYTES / 16 };
    const struct port *port = &run->hardware->rig.port;
    uint32_t offsets[MOST_REGION_LINES];
    size_t count = min_size(REGION_BYTES / run->hardware->least_line_bytes, MOST_REGION_LINES);
    for (size_t i = 0; i < count; i++)
        offsets[i] = (uint32_t)(i * run->hardware->least_line_bytes);
    uint64_t sum = 0;
    for (size_t line = 0; line < run->play->live_lines; line++)
        port->kernels[KERNEL_FLUSH].bare(run->lines.base +
                                             (run->lines.offsets[line] & -(uint32_t)REGION_BYTES),
                                         offsets, count, 0, 0, &sum);
}

static void play_thread(void *context, size_t thread) {
    struct play_run *run = context;
    struct play *play = run->play;
    struct worker worker;
    worker_prepare(&worker, run->hardware, play, &run->lines, thread);
    if (!play->keeps_gauges)
        play->threads[thread].ticks_per_cycle = worker_ticks_per_cycle(&worker, play->gauge_ticks);
    for (size_t i = run->first_move[thread]; i < play->move_count; i = run->next_own_move[i]) {
        struct move *move = &play->moves[i];
        if (!move->window_ticks)
            continue;
        if (!play->keeps_gauges)
            move->local_ticks = worker_local_ticks(&worker, move, play->gauge_ticks);
        /* Owning these lines now keeps a miss out of each round. */
        memset(move->window_ticks, 0, play->rounds * sizeof *move->window_ticks);
        memset(move->baseline_ticks, 0, play->rounds * sizeof *move->baseline_ticks);
    }
    if (play->moves[0].thread == thread)
        memset(play->round_ticks, 0, play->rounds * sizeof *play->round_ticks);
    if (play->moves[0].on_cycle)
        rewarm_cycle(run->hardware, &worker);

    (play->at_once ? play_at_once : play_in_turn)(run, &worker, thread);
    play->threads[thread].sum = worker.sum;
    if (play->moves[0].on_cycle)
        run->hardware->cycle_cursor = worker.cycle_cursor;
}

static void gauge_clock(void *context, size_t thread) {
    const struct play_run *run = context;
    struct worker worker;
    worker_prepare(&worker, run->hardware, run->play, &run->lines, thread);
    run->play->threads[thread].ticks_per_cycle =
        worker_ticks_per_cycle(&worker, run->play->gauge_ticks);
}

bool hardware_gauge_clocks(struct rig *rig, const int *cpus, size_t count, double gauge_ticks,
                           struct thread_report *threads, struct error *error) {
    struct play_run run = {
        .hardware = hardware_of(rig),
        .play = &(struct play){.cpus = cpus, .gauge_ticks = gauge_ticks, .threads = threads}};
    return team_run(run.hardware->team, cpus, count, gauge_clock, &run, error);
}

static bool make_evictors(struct hardware *hardware, const struct play *play, struct error *error) {
    /* Where base pages are larger, they are enough, and a huge page may be 512 MiB for each CPU. */
    bool huge_pages = base_page_bytes() <= 4 * KIB;
    for (size_t i = 0; i < play->move_count; i++) {
        const struct move *move = &play->moves[i];
        const struct cpu *cpu = topology_cpu(hardware->rig.topology, play->cpus[move->thread]);
        if (move->kind == MOVE_EVICT &&
            !hardware_region(hardware, &hardware->evictors[cpu->id], cpu->id,
                             default_home(hardware->rig.topology, cpu), move->evict_bytes,
                             huge_pages, error))
            return false;
    }
    return true;
}

bool hardware_play(struct rig *rig, struct play *play, struct error *error) {
    AUTO_FREE struct mailbox *mailboxes = allocate_apart(play->thread_count, sizeof *mailboxes);
    AUTO_FREE size_t *first_move =
        allocate_apart(play->thread_count + play->move_count, sizeof *first_move);
    struct play_run run = {.hardware = hardware_of(rig),
                           .play = play,
                           .mailboxes = mailboxes,
                           .first_move = first_move,
                           .next_own_move = first_move + play->thread_count};
    if (!hardware_lines(run.hardware, play->cpus[0], play->home, play->line_set, &run.lines,
                        error) ||
        !make_evictors(run.hardware, play, error))
        return false;
    for (size_t thread = 0; thread < play->thread_count; thread++)
        first_move[thread] = play->move_count;
    for (size_t i = play->move_count; i-- > 0;) {
        run.next_own_move[i] = first_move[play->moves[i].thread];
        first_move[play->moves[i].thread] = i;
    }
    for (size_t line = 0; line < play->live_lines; line++)
        *word_of(&run, line) = play->initial_value;
    if (play->starts_uncached)
        flush_regions(&run);

    if (!team_run(run.hardware->team, play->cpus, play->thread_count, play_thread, &run, error))
        return false;
    if (play->at_once)
        play->rounds_played = atomic_load(&run.stalled) ? 0 : play->rounds;
    play->final_value = 0;
    for (size_t line = 0; line < play->live_lines; line++)
        play->final_value += *word_of(&run, line);
    return true;
}

/* The one runner: it plays any list of moves on real threads, in turn or at once. */

#include "base/stop.h"
#include "engine/group.h"
#include "machine/placement.h"

#include <math.h>
#include <string.h>

#define END_TICKET UINT64_MAX

/* A thread waits on a line of its own, so passing the turn concerns two threads and no measured
 * line. The threads of a group answer its first on another. */
struct mailbox {
    alignas(APART_BYTES) _Atomic uint64_t ticket;
    alignas(APART_BYTES) _Atomic uint64_t reply;
};

struct play_run {
    struct hardware *hardware;
    struct play *play;
    struct line_set lines[MOST_NAMES];
    struct mailbox *mailboxes;
    size_t *first_move;    /* by thread */
    size_t *next_own_move; /* by move; the move count ends the chain */
    size_t *turn_start;    /* by move: the first of its group, or itself */
    uint64_t epoch_ticks;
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
    size_t opening = opening_rounds(play);
    uint64_t now_ticks = run->hardware->ticks();
    if (round == 0)
        leader->start_ticks = now_ticks;
    if (round > opening)
        play->round_ticks[round - opening - 1] = (double)(now_ticks - leader->round_start_ticks);
    leader->round_start_ticks = now_ticks;
    bool overdue = round > opening && (double)(now_ticks - leader->start_ticks) > play->limit_ticks;
    if (round < opening + play->rounds && !overdue && !stop_signal())
        return true;
    play->rounds_played = round > opening ? round - opening : 0;
    for (size_t thread = 0; thread < play->thread_count; thread++)
        post(run, thread, END_TICKET);
    return false;
}

/* Does nothing in an opening round, or if there is no list. */
static void note(const struct worker *worker, double *by_round, double ticks) {
    if (by_round && worker->round >= opening_rounds(&worker->play))
        by_round[worker->round - opening_rounds(&worker->play)] = ticks;
}

static double since_epoch(const struct play_run *run, uint64_t ticks) {
    return (double)(int64_t)(ticks - run->epoch_ticks);
}

static void make_move(struct worker *worker, const struct move *move) {
    struct watcher *watcher = worker->round < opening_rounds(&worker->play) ? NULL : move->watcher;
    if (watcher)
        watcher->mark(watcher, BEFORE_BASELINE);
    uint64_t baseline_ticks = move->window_ticks ? worker_baseline(worker, move) : 0;
    if (watcher)
        watcher->mark(watcher, BEFORE_WINDOW);
    uint64_t window_ticks = worker_move(worker, move);
    if (watcher)
        watcher->mark(watcher, AFTER_WINDOW);
    note(worker, move->window_ticks, (double)window_ticks);
    note(worker, move->baseline_ticks, (double)baseline_ticks);
}

/* Returns when the part began. */
static uint64_t play_part(const struct play_run *run, const struct group_part *part) {
    const struct move *last = part->calls[part->call_count - 1].move;
    struct span span = group_part_play(part);
    note(part->worker, last->end_ticks, since_epoch(run, span.end_ticks));
    if (last->operation->kind == MOVE_VOLLEY)
        note(part->worker, last->window_ticks, (double)(span.end_ticks - span.begin_ticks));
    return span.begin_ticks;
}

/* A thread's replies are twice its ticket plus one when it is ready, and plus two when it is done.
 */
static void await_replies(struct play_run *run, const struct play *play, size_t first,
                          uint64_t ticket, uint64_t stage) {
    for (size_t i = first + 1; i < first + play->moves[first].group_size; i++)
        if (play->moves[i].thread != play->moves[first].thread)
            team_await(run->hardware->team, &run->mailboxes[play->moves[i].thread].reply,
                       2 * ticket + stage);
}

static void lead_group(struct play_run *run, struct worker *worker, size_t first, uint64_t ticket) {
    const struct move *moves = worker->play.moves;
    size_t end = first + moves[first].group_size;
    bool has_others = false;
    for (size_t i = first + 1; i < end; i++) {
        has_others |= moves[i].thread != moves[first].thread;
        if (moves[i].thread != moves[first].thread)
            post(run, moves[i].thread, ticket);
    }
    struct group_part part;
    group_part_prepare(&part, worker, first, end, run->next_own_move);
    await_replies(run, &worker->play, first, ticket, 1);
    if (has_others && moves[first].operation->kind != MOVE_VOLLEY)
        worker_pause(worker, worker->play.settle_ticks);
    port_drain();
    uint64_t baseline_ticks = group_baseline(worker);
    uint64_t begin_ticks = play_part(run, &part);
    await_replies(run, &worker->play, first, ticket, 2);
    note(worker, moves[first].begin_ticks, since_epoch(run, begin_ticks));
    if (moves[first].begin_ticks)
        note(worker, moves[end - 1].baseline_ticks, (double)baseline_ticks);
}

static void join_group(struct play_run *run, struct worker *worker, size_t own, size_t end,
                       uint64_t ticket) {
    _Atomic uint64_t *reply = &run->mailboxes[worker->play.moves[own].thread].reply;
    struct group_part part;
    group_part_prepare(&part, worker, own, end, run->next_own_move);
    atomic_store_explicit(reply, 2 * ticket + 1, memory_order_release);
    play_part(run, &part);
    atomic_store_explicit(reply, 2 * ticket + 2, memory_order_release);
}

/* A turn is one move or a group. The thread of its first move starts it, and passes the turn on. */
static void play_in_turn(struct play_run *run, struct worker *worker, size_t thread) {
    const struct move *moves = worker->play.moves;
    size_t count = worker->play.move_count;
    struct leader leader = {0};
    for (size_t round = 0;; round++) {
        worker_begin_round(worker, round);
        for (size_t i = run->first_move[thread], end = 0; i < count; i = run->next_own_move[i]) {
            if (i < end)
                continue;
            size_t first = run->turn_start[i];
            end = first + max_size(moves[first].group_size, 1);
            uint64_t ticket = round * count + first + 1;
            if (i != first ||
                (ticket > 1 && moves[run->turn_start[(i ? i : count) - 1]].thread != thread)) {
                if (team_await(worker->team, &run->mailboxes[thread].ticket, ticket) == END_TICKET)
                    return;
                port_wait();
            }
            if (i != first) {
                join_group(run, worker, i, end, ticket);
                continue;
            }
            if (i == 0 && !open_round(run, &leader, round))
                return;
            if (moves[i].group_size)
                lead_group(run, worker, first, ticket);
            else
                make_move(worker, &moves[i]);
            if (moves[end % count].thread != thread)
                post(run, moves[end % count].thread, round * count + end + 1);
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
        worker->lines->offsets[i] = run->lines->offsets[0];
    for (size_t round = 0; move->window_ticks && round < play->rounds; round++)
        move->baseline_ticks[round] = round < BASELINES ? (double)worker_baseline(worker, move)
                                                        : move->baseline_ticks[round % BASELINES];
    worker->play.longest_delay = 0;
    worker->line_count = move->count;
    team_meet(run->hardware->team, &run->arrivals, play->thread_count);

    size_t opening = opening_rounds(play);
    size_t rounds = opening + play->rounds;
    double stall_ticks = 20 * play->gauge_ticks * (double)play->thread_count;
    uint64_t start_ticks = run->hardware->ticks();
    uint64_t last_ticks = start_ticks;
    uint64_t longest_ticks = 0;
    for (size_t round = 0;
         atomic_load_explicit(&run->finishers, memory_order_relaxed) < play->thread_count;
         round++) {
        uint64_t window_ticks = worker_move(worker, move);
        if (move->window_ticks && round >= opening && round < rounds)
            move->window_ticks[round - opening] = (double)window_ticks;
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
    worker_move(worker, &(struct move){.operation = &operations[OP_CHASE],
                                       .kernel = KERNEL_CHASE,
                                       .width_bytes = PORT_USUAL_WIDTH,
                                       .on_cycle = true,
                                       .count = divide_up(2 * hardware->cycle_slots, PORT_UNROLL)});
}

static size_t lines_in_use(const struct play *play, size_t name) {
    return play->names[name].count > 1 ? play->names[name].count : play->live_lines;
}

/* AMD's directory tracks regions. If another die holds any line of one, as it may from zeroing the
 * page or from an earlier play, a load from memory waits for that die to answer. */
static void flush_regions(const struct play_run *run, const struct line_set *lines,
                          size_t line_count) {
    enum { REGION_BYTES = 4096, MOST_REGION_LINES = REGION_BYTES / 16 };
    const struct port *port = &run->hardware->rig.port;
    uint32_t offsets[MOST_REGION_LINES];
    size_t count = min_size(REGION_BYTES / run->hardware->least_line_bytes, MOST_REGION_LINES);
    for (size_t i = 0; i < count; i++)
        offsets[i] = (uint32_t)(i * run->hardware->least_line_bytes);
    uint64_t sum = 0;
    for (size_t line = 0; line < line_count; line++)
        port->kernels[KERNEL_FLUSH].bare(lines->base +
                                             (lines->offsets[line] & -(uint32_t)REGION_BYTES),
                                         offsets, count, 0, 0, &sum);
}

static bool set_out_lines(struct play_run *run, struct error *error) {
    enum { WIDEST_BYTES = 16 };
    const struct play *play = run->play;
    for (size_t name = 0; name < play->name_count; name++) {
        struct line_set *lines = &run->lines[name];
        if (!hardware_lines(run->hardware, play->cpus[0], play->home, play->line_set, name,
                            play->names[name], lines, error))
            return false;
        for (size_t line = 0; line < lines_in_use(play, name); line++) {
            memset(lines->base + lines->offsets[line], 0, WIDEST_BYTES);
            memcpy(lines->base + lines->offsets[line], &play->initial_value,
                   sizeof play->initial_value);
        }
        if (play->starts_uncached)
            flush_regions(run, lines, lines_in_use(play, name));
    }
    return true;
}

static void play_thread(void *context, size_t thread) {
    struct play_run *run = context;
    struct play *play = run->play;
    struct worker worker;
    worker_prepare(&worker, run->hardware, play, run->lines, thread);
    if (!play->keeps_gauges)
        play->threads[thread].ticks_per_cycle = worker_ticks_per_cycle(&worker);
    for (size_t i = run->first_move[thread]; i < play->move_count; i = run->next_own_move[i]) {
        struct move *move = &play->moves[i];
        if (!move->window_ticks)
            continue;
        if (!play->keeps_gauges)
            move->local_ticks = worker_local_ticks(&worker, move);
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
    worker_prepare(&worker, run->hardware, run->play, run->lines, thread);
    run->play->threads[thread].ticks_per_cycle = worker_ticks_per_cycle(&worker);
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
        if (move->evict_bytes && !hardware_region(hardware, &hardware->evictors[cpu->id], cpu->id,
                                                  default_home(hardware->rig.topology, cpu),
                                                  move->evict_bytes, huge_pages, error))
            return false;
    }
    return true;
}

bool hardware_play(struct rig *rig, struct play *play, struct error *error) {
    AUTO_FREE struct mailbox *mailboxes = allocate_apart(play->thread_count, sizeof *mailboxes);
    AUTO_FREE size_t *first_move =
        allocate_apart(play->thread_count + 2 * play->move_count, sizeof *first_move);
    struct play_run run = {.hardware = hardware_of(rig),
                           .play = play,
                           .mailboxes = mailboxes,
                           .first_move = first_move,
                           .next_own_move = first_move + play->thread_count,
                           .turn_start = first_move + play->thread_count + play->move_count,
                           .epoch_ticks = hardware_of(rig)->ticks()};
    if (!make_evictors(run.hardware, play, error) || !set_out_lines(&run, error))
        return false;
    for (size_t thread = 0; thread < play->thread_count; thread++)
        first_move[thread] = play->move_count;
    for (size_t i = play->move_count; i-- > 0;) {
        run.next_own_move[i] = first_move[play->moves[i].thread];
        first_move[play->moves[i].thread] = i;
    }
    for (size_t i = 0; i < play->move_count; i++)
        run.turn_start[i] =
            play->moves[i].is_in_group && !play->moves[i].group_size ? run.turn_start[i - 1] : i;
    if (!team_run(run.hardware->team, play->cpus, play->thread_count, play_thread, &run, error))
        return false;
    if (play->at_once)
        play->rounds_played = atomic_load(&run.stalled) ? 0 : play->rounds;
    play->final_value = 0;
    for (size_t line = 0; line < lines_in_use(play, 0); line++)
        play->final_value += *(const uint32_t *)(run.lines->base + run.lines->offsets[line]);
    return true;
}

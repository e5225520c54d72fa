/* The one runner: it plays any list of moves on real threads, in turn or at once. */

#include "base/stop.h"
#include "engine/actor.h"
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

struct performance {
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

static void post(struct performance *show, size_t thread, uint64_t ticket) {
    atomic_store_explicit(&show->mailboxes[thread].ticket, ticket, memory_order_release);
}

/* Only the thread of the first move ends a play, and only between rounds, so no thread is ever left
 * waiting for one that has gone. */
struct leader {
    uint64_t start_ticks, round_start_ticks;
};

static bool open_round(struct performance *show, struct leader *leader, size_t round) {
    struct play *play = show->play;
    uint64_t now_ticks = show->hardware->ticks();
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
        post(show, thread, END_TICKET);
    return false;
}

static void make_move(struct actor *actor, const struct move *move, size_t line_count,
                      size_t round) {
    struct watcher *watcher = round < OPENING_ROUNDS ? NULL : move->watcher;
    if (watcher)
        watcher->mark(watcher, BEFORE_BASELINE);
    uint64_t baseline_ticks = move->window_ticks ? actor_baseline(actor, move) : 0;
    if (watcher)
        watcher->mark(watcher, BEFORE_WINDOW);
    uint64_t window_ticks = actor_move(actor, move, line_count, round);
    if (watcher)
        watcher->mark(watcher, AFTER_WINDOW);
    if (!move->window_ticks || round < OPENING_ROUNDS)
        return;
    move->window_ticks[round - OPENING_ROUNDS] = (double)window_ticks;
    move->baseline_ticks[round - OPENING_ROUNDS] = (double)baseline_ticks;
}

static void play_in_turn(struct performance *show, struct actor *actor, size_t thread) {
    const struct play play = *show->play;
    struct team *team = show->hardware->team;
    struct leader leader = {0};
    /* Every thread draws the same lines from the same seed, so none has to tell another. */
    struct random draws = {play.seed};
    for (size_t round = 0;; round++) {
        size_t line_count = round ? play.lines_per_round : play.live_lines;
        random_draw(&draws, actor->lines.offsets, play.live_lines, line_count);
        for (size_t i = show->first_move[thread]; i < play.move_count; i = show->next_own_move[i]) {
            const struct move *move = &play.moves[i];
            uint64_t ticket = round * play.move_count + i;
            if (play.moves[(i ? i : play.move_count) - 1].thread != thread) {
                if (team_await(team, &show->mailboxes[thread].ticket, ticket) == END_TICKET)
                    return;
                port_wait();
            }
            if (i == 0 && !open_round(show, &leader, round))
                return;
            size_t next_thread = play.moves[i + 1 < play.move_count ? i + 1 : 0].thread;
            bool needs_partner = move->kind == MOVE_VOLLEY && i == 0;
            if (needs_partner)
                post(show, next_thread, ticket + 1);
            make_move(actor, move, line_count, round);
            if (next_thread != thread && !needs_partner)
                post(show, next_thread, ticket + 1);
        }
    }
}

/* Every thread keeps at the line until all have their windows. While one is descheduled the others
 * meet less contention than they should, so a long stall voids the whole play. */
static void play_at_once(struct performance *show, struct actor *actor, size_t thread) {
    struct play *play = show->play;
    /* Baselines cannot be interleaved without pausing the contention, so a few stand for all. */
    enum { BASELINES = 32 };
    const struct move *move = &play->moves[thread];
    for (size_t i = 0; i < LIVE_LINES; i++)
        actor->lines.offsets[i] = show->lines.offsets[0];
    for (size_t round = 0; move->window_ticks && round < play->rounds; round++)
        move->baseline_ticks[round] = round < BASELINES ? (double)actor_baseline(actor, move)
                                                        : move->baseline_ticks[round % BASELINES];
    actor->longest_delay = 0;
    team_meet(show->hardware->team, &show->arrivals, play->thread_count);

    size_t rounds = OPENING_ROUNDS + play->rounds;
    double stall_ticks = 20 * play->gauge_ticks * (double)play->thread_count;
    uint64_t start_ticks = show->hardware->ticks();
    uint64_t last_ticks = start_ticks;
    uint64_t longest_ticks = 0;
    for (size_t round = 0;
         atomic_load_explicit(&show->finishers, memory_order_relaxed) < play->thread_count;
         round++) {
        uint64_t window_ticks = actor_move(actor, move, move->count, 0);
        if (move->window_ticks && round >= OPENING_ROUNDS && round < rounds)
            move->window_ticks[round - OPENING_ROUNDS] = (double)window_ticks;
        if (round + 1 == (move->window_ticks ? rounds : 1))
            atomic_fetch_add(&show->finishers, 1);
        uint64_t now_ticks = show->hardware->ticks();
        longest_ticks =
            now_ticks - last_ticks > longest_ticks ? now_ticks - last_ticks : longest_ticks;
        last_ticks = now_ticks;
        if ((double)(now_ticks - start_ticks) > fmax(play->limit_ticks, 100 * stall_ticks) ||
            stop_signal()) {
            atomic_store(&show->stalled, true);
            return;
        }
    }
    if (last_ticks == start_ticks ||
        (double)longest_ticks > stall_ticks + 0.1 * (double)(last_ticks - start_ticks))
        atomic_store(&show->stalled, true);
}

/* Bookkeeping since the last play has pushed part of a small cycle out of the nearest caches. */
static void rewarm_cycle(const struct hardware *hardware, struct actor *actor) {
    enum { SMALL_CYCLE_SLOTS = 4096 };
    if (hardware->cycle_slots > SMALL_CYCLE_SLOTS)
        return;
    actor_move(actor,
               &(struct move){.kind = MOVE_CHAIN,
                              .kernel = KERNEL_CHASE,
                              .on_cycle = true,
                              .count = divide_up(2 * hardware->cycle_slots, PORT_UNROLL)},
               0, 0);
}

static uint32_t *word_of(const struct performance *show, size_t line) {
    return (uint32_t *)(show->lines.base + show->lines.offsets[line]);
}

/* AMD's directory tracks regions. If another die holds any line of one, as it may from zeroing the
 * page or from an earlier play, a load from memory waits for that die to answer. */
static void flush_regions(const struct performance *show) {
    enum { REGION_BYTES = 4096, MOST_REGION_LINES = REGION_BYTES / 16 };
    const struct port *port = &show->hardware->rig.port;
    uint32_t offsets[MOST_REGION_LINES];
    size_t count = min_size(REGION_BYTES / show->hardware->least_line_bytes, MOST_REGION_LINES);
    for (size_t i = 0; i < count; i++)
        offsets[i] = (uint32_t)(i * show->hardware->least_line_bytes);
    uint64_t sum = 0;
    for (size_t line = 0; line < show->play->live_lines; line++)
        port->kernels[KERNEL_FLUSH].bare(show->lines.base +
                                             (show->lines.offsets[line] & -(uint32_t)REGION_BYTES),
                                         offsets, count, 0, 0, &sum);
}

static void perform(void *context, size_t thread) {
    struct performance *show = context;
    struct play *play = show->play;
    struct actor actor;
    actor_prepare(&actor, show->hardware, play, &show->lines, thread);
    if (!play->keeps_gauges)
        play->threads[thread].ticks_per_cycle = actor_ticks_per_cycle(&actor, play->gauge_ticks);
    for (size_t i = show->first_move[thread]; i < play->move_count; i = show->next_own_move[i]) {
        struct move *move = &play->moves[i];
        if (!move->window_ticks)
            continue;
        if (!play->keeps_gauges)
            move->local_ticks = actor_local_ticks(&actor, move, play->gauge_ticks);
        /* Owning these lines now keeps a miss out of each round. */
        memset(move->window_ticks, 0, play->rounds * sizeof *move->window_ticks);
        memset(move->baseline_ticks, 0, play->rounds * sizeof *move->baseline_ticks);
    }
    if (play->moves[0].thread == thread)
        memset(play->round_ticks, 0, play->rounds * sizeof *play->round_ticks);
    if (play->moves[0].on_cycle)
        rewarm_cycle(show->hardware, &actor);

    (play->at_once ? play_at_once : play_in_turn)(show, &actor, thread);
    play->threads[thread].sum = actor.sum;
    if (play->moves[0].on_cycle)
        show->hardware->cycle_cursor = actor.cycle_cursor;
}

static void gauge_clock(void *context, size_t thread) {
    const struct performance *show = context;
    struct actor actor;
    actor_prepare(&actor, show->hardware, show->play, &show->lines, thread);
    show->play->threads[thread].ticks_per_cycle =
        actor_ticks_per_cycle(&actor, show->play->gauge_ticks);
}

bool hardware_gauge_clocks(struct rig *rig, const int *cpus, size_t count, double gauge_ticks,
                           struct thread_report *threads, struct error *error) {
    struct performance show = {
        .hardware = hardware_of(rig),
        .play = &(struct play){.cpus = cpus, .gauge_ticks = gauge_ticks, .threads = threads}};
    return team_run(show.hardware->team, cpus, count, gauge_clock, &show, error);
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
    struct performance show = {.hardware = hardware_of(rig),
                               .play = play,
                               .mailboxes = mailboxes,
                               .first_move = first_move,
                               .next_own_move = first_move + play->thread_count};
    if (!hardware_lines(show.hardware, play->cpus[0], play->home, play->line_set, &show.lines,
                        error) ||
        !make_evictors(show.hardware, play, error))
        return false;
    for (size_t thread = 0; thread < play->thread_count; thread++)
        first_move[thread] = play->move_count;
    for (size_t i = play->move_count; i-- > 0;) {
        show.next_own_move[i] = first_move[play->moves[i].thread];
        first_move[play->moves[i].thread] = i;
    }
    for (size_t line = 0; line < play->live_lines; line++)
        *word_of(&show, line) = play->initial_value;
    if (play->starts_uncached)
        flush_regions(&show);

    if (!team_run(show.hardware->team, play->cpus, play->thread_count, perform, &show, error))
        return false;
    if (play->at_once)
        play->rounds_played = atomic_load(&show.stalled) ? 0 : play->rounds;
    play->final_value = 0;
    for (size_t line = 0; line < play->live_lines; line++)
        play->final_value += *word_of(&show, line);
    return true;
}

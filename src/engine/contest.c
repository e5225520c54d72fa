/* The harness for threads that fight for one line, for neighbouring words, or for a lock. */

#include "base/random.h"
#include "engine/contest_ways.h"

#include <math.h>
#include <string.h>
#include <time.h>

struct contest_run {
    struct hardware *hardware;
    struct contest *contest;
    struct placed_lock placed; /* with no lock, its data is the first word */
    struct contest_counts *counts;
    alignas(APART_BYTES) _Atomic uint64_t arrivals;
    alignas(APART_BYTES) atomic_bool is_over;
};

struct pace {
    const struct contest_way *way;
    port_kernel *idles;
    uint64_t think_turns;
    double empty_ticks;
};

static void finish_and_think(struct contest_thread *thread, const struct pace *pace) {
    uint64_t sum = 0;
    if (pace->way->finish)
        pace->way->finish(thread);
    thread->counts.operations++;
    if (!pace->think_turns)
        return;
    port_wait();
    pace->idles(&sum, NULL, pace->think_turns, 0, 0, &sum);
}

/* The fastest of a few tries, since an interrupt can only add. */
static double ticks_per_turn(const struct port *port, uint64_t turns) {
    double fastest = INFINITY;
    uint64_t sum = 0;
    for (int attempt = 0; attempt < 3; attempt++)
        fastest =
            fmin(fastest, (double)port->kernels[KERNEL_EMPTY].timed(&sum, NULL, turns, 0, 0, &sum) /
                              (double)turns);
    return fastest;
}

static double empty_window_ticks(const struct contest_thread *thread) {
    enum { TRIES = 256 };
    double fastest = INFINITY;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t start = thread->ticks();
        for (int i = 0; i < TRIES; i++)
            thread->ticks();
        fastest = fmin(fastest, (double)(thread->ticks() - start) / (TRIES + 1));
    }
    return fastest;
}

/* Reading the clock takes as long as several operations, so one in a stretch is timed. */
static void measure(struct contest_thread *thread, const struct contest *contest,
                    struct contender *out, const struct pace *pace) {
    enum { LONGEST_STRETCH = 128 };
    struct random random = {thread->mark};
    size_t stretch =
        (size_t)fmin(200 * pace->empty_ticks / (contest->think_ticks + 1e-9), LONGEST_STRETCH);
    stretch = max_size(1, stretch / min_size(divide_up(contest->thread_count, 4), 8));
    size_t stretches = 0;
    uint64_t start_ticks = thread->ticks();
    thread->end_ticks = start_ticks + (uint64_t)contest->duration_ticks;
    /* The first stretch is cut at random, so that a starved thread is sampled like the others. */
    for (size_t untimed = random_below(&random, stretch); !is_over(thread); untimed = stretch - 1) {
        for (size_t done = 0; done < untimed && !is_over(thread) && pace->way->operate(thread);
             done++)
            finish_and_think(thread, pace);
        uint64_t before_ticks = look_at_clock(thread);
        if (is_over(thread))
            break;
        double window_ticks =
            pace->way->operate(thread) ? (double)(thread->ticks() - before_ticks) : INFINITY;
        if (isfinite(window_ticks))
            finish_and_think(thread, pace);
        /* A reservoir: every timed operation is as likely to be kept as any other. */
        size_t place =
            stretches < CONTENDER_WINDOWS ? stretches : random_below(&random, stretches + 1);
        if (place < CONTENDER_WINDOWS)
            out->window_ticks[place] = window_ticks - pace->empty_ticks;
        stretches++;
    }
    out->elapsed_ticks = (double)(thread->ticks() - start_ticks);
    out->window_count = min_size(stretches, CONTENDER_WINDOWS);
    out->operations = thread->counts.operations;
    out->attempts = thread->counts.operations + thread->counts.retries;
    out->handovers = thread->counts.handovers;
}

static double cpu_time_ns(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

static void contend(void *context, size_t rank) {
    struct contest_run *run = context;
    const struct contest *contest = run->contest;
    struct contender *out = &contest->contenders[rank];
    const struct port *port = &run->hardware->rig.port;
    enum operation operation = contest_operation(contest, rank);
    struct contest_thread thread = {
        .forms = port_forms(port, operations[operation].kernel, operand_bytes(operation, 0)),
        .ticks = run->hardware->ticks,
        .word = run->placed.data + rank * contest->spacing_bytes,
        .mark = (uint32_t)rank + 1,
        .lock_type = contest->lock ? *contest->lock : (struct lock_type){0},
        .lock = run->placed.lock,
        .critical_lines = contest->critical_lines,
        .line_bytes = run->hardware->least_line_bytes,
        .is_over = &run->is_over};
    struct pace pace = {contest_way_of(contest, rank), port->kernels[KERNEL_EMPTY].bare, 0,
                        empty_window_ticks(&thread)};
    if (contest->think_ticks > 0)
        pace.think_turns = (uint64_t)ceil(contest->think_ticks / ticks_per_turn(port, 1U << 16));
    memset(out, 0, sizeof *out);

    team_meet(run->hardware->team, &run->arrivals, contest->thread_count);
    double cpu_before_ns = cpu_time_ns();
    measure(&thread, contest, out, &pace);
    out->running_ns = cpu_time_ns() - cpu_before_ns;
    run->counts[rank] = thread.counts;
}

/* A TAS counts in the second word, and leaves the first clear. */
static bool adds_up(const struct contest_run *run) {
    const struct contest *contest = run->contest;
    uint32_t added = 0;
    uint32_t held = 0;
    bool met_intruder = false;
    for (size_t rank = 0; rank < contest->thread_count; rank++) {
        const uint32_t *words =
            (const uint32_t *)(run->placed.data + rank * contest->spacing_bytes);
        added += run->counts[rank].added;
        held += rank == 0 || contest->spacing_bytes ? words[0] + words[1] : 0;
        met_intruder |= run->counts[rank].met_intruder;
    }
    if (!contest->lock && operations[contest->operation].access == ACCESS_STORE)
        return (held >= 1 || !run->counts->operations) && held <= contest->thread_count;
    return held == added && !met_intruder;
}

static bool place_words(struct contest_run *run, struct error *error) {
    const struct contest *contest = run->contest;
    struct line_set lines;
    if (!hardware_lines(run->hardware, contest->cpus[0], contest->home, contest->line_set, 0,
                        (struct named_lines){.count = 1}, &lines, error))
        return false;
    /* Spaced words start at a page, so that whether two share a line depends on the spacing alone.
     */
    run->placed.data = lines.base + (contest->spacing_bytes ? 0 : lines.offsets[0]);
    for (size_t rank = 0; rank < contest->thread_count; rank++)
        memset(run->placed.data + rank * contest->spacing_bytes, 0, 2 * sizeof(uint32_t));
    return true;
}

bool hardware_run_contest(struct rig *rig, struct contest *contest, struct error *error) {
    AUTO_FREE struct contest_counts *counts = allocate_apart(contest->thread_count, sizeof *counts);
    struct contest_run run = {.hardware = hardware_of(rig), .contest = contest, .counts = counts};
    bool is_placed =
        contest->lock
            ? hardware_place_lock(run.hardware, contest->lock, contest->cpus, contest->thread_count,
                                  contest->home, contest->line_set,
                                  max_size(contest->critical_lines, 1), &run.placed, error)
            : place_words(&run, error);
    if (!is_placed ||
        !team_run(run.hardware->team, contest->cpus, contest->thread_count, contend, &run, error))
        return false;
    contest->adds_up = adds_up(&run);
    return true;
}

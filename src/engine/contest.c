/* Threads that fight for one line, or for neighbouring words. */

#include "base/memory.h"
#include "base/random.h"
#include "engine/hardware.h"

#include <math.h>
#include <stdalign.h>
#include <string.h>
#include <time.h>

struct tally {
    alignas(APART_BYTES) uint64_t operations, attempts;
    uint32_t taken_minus_given; /* by SWAP, modulo 2^32 */
};

struct contest_run {
    struct hardware *hardware;
    struct contest *contest;
    char *base;
    struct tally *tallies;
    alignas(APART_BYTES) _Atomic uint64_t arrivals;
    /* The first thread to see that time is up ends it for all, so that all count over one span. */
    alignas(APART_BYTES) atomic_bool is_over;
};

struct contest_thread {
    const struct kernel_pair *kernels;
    uint64_t (*ticks)(void);
    char *word;
    uint32_t mark; /* its rank plus one */
    uint64_t think_turns, end_ticks;
    atomic_bool *is_over;
    struct tally tally;
};

enum { LONGEST_STRETCH = 128 };

/* Returns the sum of what the operations read. */
static uint32_t apply(const struct contest_thread *thread, enum kernel kernel, size_t count,
                      uint32_t value, uint32_t expected) {
    static const uint32_t one_word[LONGEST_STRETCH] = {0};
    uint64_t sum = 0;
    thread->kernels[kernel].bare(thread->word, one_word, count, value, expected, &sum);
    return (uint32_t)sum;
}

static bool is_over(const struct contest_thread *thread) {
    return atomic_load_explicit(thread->is_over, memory_order_relaxed);
}

static uint64_t look_at_clock(const struct contest_thread *thread) {
    uint64_t now_ticks = thread->ticks();
    if (now_ticks >= thread->end_ticks)
        atomic_store_explicit(thread->is_over, true, memory_order_relaxed);
    return now_ticks;
}

/* Among hundreds of threads, one success may take longer than the whole contest. */
static bool may_retry(struct contest_thread *thread, size_t *failures) {
    thread->tally.attempts++;
    if (++*failures % 32 == 0)
        look_at_clock(thread);
    return !is_over(thread);
}

/* Each of these returns how many of `count` operations it finished. */

static size_t increment(struct contest_thread *thread, size_t count) {
    apply(thread, KERNEL_FAI, count, 0, 0);
    return count;
}

static size_t increment_by_cas(struct contest_thread *thread, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t expected =
            atomic_load_explicit((_Atomic uint32_t *)thread->word, memory_order_relaxed);
        size_t failures = 0;
        for (uint32_t seen;
             (seen = apply(thread, KERNEL_CAS, 1, expected + 1, expected)) != expected;
             expected = seen)
            if (!may_retry(thread, &failures))
                return i;
    }
    return count;
}

/* A lock round a plain counter on the same line: the count is right only if the lock held. */
static size_t increment_under_tas(struct contest_thread *thread, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (size_t failures = 0; apply(thread, KERNEL_TAS, 1, 0, 0);)
            if (!may_retry(thread, &failures))
                return i;
        ++*(volatile uint32_t *)(thread->word + sizeof(uint32_t));
        atomic_store_explicit((_Atomic uint32_t *)thread->word, 0, memory_order_release);
    }
    return count;
}

static size_t swap(struct contest_thread *thread, size_t count) {
    thread->tally.taken_minus_given +=
        apply(thread, KERNEL_SWAP, count, thread->mark, 0) - (uint32_t)count * thread->mark;
    return count;
}

static size_t store(struct contest_thread *thread, size_t count) {
    apply(thread, KERNEL_STORE, count, thread->mark, 0);
    return count;
}

static bool operate(struct contest_thread *thread, enum operation operation, size_t count) {
    static size_t (*const ways[GRID_OPERATION_COUNT])(struct contest_thread *,
                                                      size_t) = {[OP_FAI] = increment,
                                                                 [OP_CAS] = increment_by_cas,
                                                                 [OP_TAS] = increment_under_tas,
                                                                 [OP_SWAP] = swap,
                                                                 [OP_STORE] = store};
    size_t done = ways[operation](thread, count);
    thread->tally.operations += done;
    thread->tally.attempts += done;
    return done == count;
}

static void think(const struct contest_thread *thread) {
    uint64_t sum = 0;
    if (!thread->think_turns)
        return;
    port_wait();
    thread->kernels[KERNEL_EMPTY].bare(&sum, NULL, thread->think_turns, 0, 0, &sum);
}

/* The fastest of a few tries, since an interrupt can only add. */
static double ticks_per_turn(const struct contest_thread *thread, uint64_t turns) {
    double fastest = INFINITY;
    uint64_t sum = 0;
    for (int attempt = 0; attempt < 3; attempt++)
        fastest = fmin(fastest,
                       (double)thread->kernels[KERNEL_EMPTY].timed(&sum, NULL, turns, 0, 0, &sum) /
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
                    struct contender *out, double empty_ticks) {
    struct random random = {thread->mark};
    size_t stretch = contest->think_ticks > 16 * empty_ticks ? 1 : LONGEST_STRETCH;
    stretch = max_size(1, stretch / min_size(divide_up(contest->thread_count, 4), 8));
    size_t at_a_time = thread->think_turns ? 1 : stretch;
    size_t stretches = 0;
    uint64_t start_ticks = thread->ticks();
    thread->end_ticks = start_ticks + (uint64_t)contest->duration_ticks;
    /* The first stretch is cut at random, so that a starved thread is sampled like the others. */
    for (size_t untimed = random_below(&random, stretch); !is_over(thread); untimed = stretch - 1) {
        for (size_t done = 0; done < untimed && !is_over(thread); done += at_a_time) {
            operate(thread, contest->operation, min_size(at_a_time, untimed));
            think(thread);
        }
        uint64_t before_ticks = look_at_clock(thread);
        if (is_over(thread))
            break;
        double window_ticks = operate(thread, contest->operation, 1)
                                  ? (double)(thread->ticks() - before_ticks)
                                  : INFINITY;
        think(thread);
        /* A reservoir: every timed operation is as likely to be kept as any other. */
        size_t place =
            stretches < CONTENDER_WINDOWS ? stretches : random_below(&random, stretches + 1);
        if (place < CONTENDER_WINDOWS)
            out->window_ticks[place] = window_ticks - empty_ticks;
        stretches++;
    }
    out->elapsed_ticks = (double)(thread->ticks() - start_ticks);
    out->window_count = min_size(stretches, CONTENDER_WINDOWS);
    out->operations = thread->tally.operations;
    out->attempts = thread->tally.attempts;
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
    struct contest_thread thread = {.kernels = run->hardware->rig.port.kernels,
                                    .ticks = run->hardware->ticks,
                                    .word = run->base + rank * contest->spacing_bytes,
                                    .mark = (uint32_t)rank + 1,
                                    .is_over = &run->is_over};
    if (contest->think_ticks > 0)
        thread.think_turns =
            (uint64_t)ceil(contest->think_ticks / ticks_per_turn(&thread, 1U << 16));
    double empty_ticks = empty_window_ticks(&thread);
    memset(out, 0, sizeof *out);

    team_meet(run->hardware->team, &run->arrivals, contest->thread_count);
    double cpu_before_ns = cpu_time_ns();
    measure(&thread, contest, out, empty_ticks);
    out->running_ns = cpu_time_ns() - cpu_before_ns;

    run->tallies[rank] = thread.tally;
}

static bool adds_up(const struct contest_run *run) {
    const struct contest *contest = run->contest;
    uint32_t done = 0;
    uint32_t swapped = 0;
    uint32_t words[2] = {0};
    for (size_t rank = 0; rank < contest->thread_count; rank++) {
        done += (uint32_t)run->tallies[rank].operations;
        swapped += run->tallies[rank].taken_minus_given;
        const uint32_t *word = (const uint32_t *)(run->base + rank * contest->spacing_bytes);
        for (size_t i = 0; i < 2 && (rank == 0 || contest->spacing_bytes); i++)
            words[i] += word[i];
    }
    if (contest->operation == OP_STORE)
        return (words[0] >= 1 || !done) && words[0] <= contest->thread_count;
    if (contest->operation == OP_SWAP)
        return words[0] + swapped == 0;
    return words[contest->operation == OP_TAS] == done;
}

bool hardware_run_contest(struct rig *rig, struct contest *contest, struct error *error) {
    struct hardware *hardware = hardware_of(rig);
    struct line_set lines;
    if (!hardware_lines(hardware, contest->cpus[0], contest->home, contest->line_set, &lines,
                        error))
        return false;
    AUTO_FREE struct tally *tallies = allocate_apart(contest->thread_count, sizeof *tallies);
    /* Spaced words start at a page, so that whether two share a line depends on the spacing alone.
     */
    struct contest_run run = {.hardware = hardware,
                              .contest = contest,
                              .base = lines.base + (contest->spacing_bytes ? 0 : lines.offsets[0]),
                              .tallies = tallies};
    for (size_t rank = 0; rank < contest->thread_count; rank++)
        memset(run.base + rank * contest->spacing_bytes, 0, 2 * sizeof(uint32_t));
    if (!team_run(hardware->team, contest->cpus, contest->thread_count, contend, &run, error))
        return false;
    contest->adds_up = adds_up(&run);
    return true;
}

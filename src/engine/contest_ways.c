#include "engine/contest_ways.h"

/* Returns what it read. */
static uint32_t apply(const struct contest_thread *thread, uint32_t value, uint32_t expected) {
    static const uint32_t here = 0;
    uint64_t sum = 0;
    thread->forms->bare(thread->word, &here, 1, value, expected, &sum);
    return (uint32_t)sum;
}

/* The line changed hands if the word is not as this thread left it. */
static bool found_and_left(struct contest_thread *thread, uint32_t found, uint32_t left) {
    thread->counts.handovers += found != thread->last_left;
    thread->counts.added += left - found;
    thread->last_left = left;
    return true;
}

/* Among hundreds of threads, one success may take longer than the whole contest. */
static bool may_retry(struct contest_thread *thread, size_t *failures) {
    thread->counts.retries++;
    if (++*failures % 32 == 0)
        look_at_clock(thread);
    return !is_over(thread);
}

/* As in a program, what follows needs the value, so loads do not overlap. */
static bool load(struct contest_thread *thread) {
    uint32_t found = apply(thread, 0, 0);
    port_wait();
    return found_and_left(thread, found, found);
}

static bool increment(struct contest_thread *thread) {
    uint32_t found = apply(thread, 1, 0);
    return found_and_left(thread, found, found + 1);
}

static bool increment_by_cas(struct contest_thread *thread) {
    uint32_t expected =
        atomic_load_explicit((_Atomic uint32_t *)thread->word, memory_order_relaxed);
    size_t failures = 0;
    for (uint32_t seen; (seen = apply(thread, expected + 1, expected)) != expected; expected = seen)
        if (!may_retry(thread, &failures))
            return false;
    return found_and_left(thread, expected, expected + 1);
}

/* A lock round a plain counter on the same line: the count is right only if the lock held. */
static bool increment_under_tas(struct contest_thread *thread) {
    for (size_t failures = 0; apply(thread, 0, 0);)
        if (!may_retry(thread, &failures))
            return false;
    uint32_t found = ((volatile uint32_t *)thread->word)[1]++;
    atomic_store_explicit((_Atomic uint32_t *)thread->word, 0, memory_order_release);
    return found_and_left(thread, found, found + 1);
}

static bool swap(struct contest_thread *thread) {
    return found_and_left(thread, apply(thread, thread->mark, 0), thread->mark);
}

/* A store cannot tell what it replaces. */
static bool store(struct contest_thread *thread) {
    apply(thread, thread->mark, 0);
    return true;
}

static bool acquire(struct contest_thread *thread) {
    thread->lock_type.acquire(thread->lock, thread->mark - 1);
    return true;
}

/* Each line has a plain counter. Another thread inside at the same time would lose an update, or
 * leave the first changed. */
static void work_and_release(struct contest_thread *thread) {
    volatile uint32_t *first = (volatile uint32_t *)thread->word;
    if (thread->critical_lines) {
        uint32_t found = (*first)++;
        for (size_t line = 1; line < thread->critical_lines; line++)
            ++*(volatile uint32_t *)(thread->word + line * thread->line_bytes);
        thread->counts.met_intruder |= *first != found + 1;
        found_and_left(thread, found, found + 1);
    }
    thread->lock_type.release(thread->lock, thread->mark - 1);
}

const struct contest_way *contest_way_of(const struct contest *contest, size_t rank) {
    static const struct contest_way locking = {acquire, work_and_release};
    static const struct contest_way ways[OP_COUNT] = {[OP_LOAD] = {load, NULL},
                                                      [OP_STORE] = {store, NULL},
                                                      [OP_CAS] = {increment_by_cas, NULL},
                                                      [OP_FAI] = {increment, NULL},
                                                      [OP_TAS] = {increment_under_tas, NULL},
                                                      [OP_SWAP] = {swap, NULL}};
    return contest->lock ? &locking : &ways[contest_operation(contest, rank)];
}

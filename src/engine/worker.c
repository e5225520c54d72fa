#include "engine/worker.h"

#include <math.h>
#include <string.h>

/* In a line of our own, CAS has a word to itself: it stays 0, so baseline and chain both succeed.
 */
enum { OWN_CAS_WORD_BYTES = 8, OWN_POINTER_BYTES = 16 };

void worker_prepare(struct worker *worker, const struct hardware *hardware, const struct play *play,
                    const struct line_set *lines, size_t thread) {
    worker->lines = *lines;
    worker->port = hardware->rig.port;
    worker->ticks = hardware->ticks;
    worker->least_line_bytes = hardware->least_line_bytes;
    worker->delays = (struct random){play->seed + thread + 1};
    worker->longest_delay = play->longest_delay;
    worker->cycle_cursor = hardware->cycle_cursor;
    worker->evictor = &hardware->evictors[play->cpus[thread]];
    worker->page_bytes = base_page_bytes();
    worker->sum = 0;

    /* The pointers form a cycle in no steady stride, which a core could learn and run ahead of. */
    uint32_t order[LIVE_LINES];
    random_order(&worker->delays, order, LIVE_LINES);
    size_t slot_bytes = 2 * worker->port.line_bytes;
    /* Measured lines are even and these are odd, so the two never meet in a set of the L1. */
    worker->own_lines = worker->own_memory + worker->port.line_bytes;
    for (size_t i = 0; i < LIVE_LINES; i++) {
        worker->own_offsets[i] = (uint32_t)(i * slot_bytes);
        char *line = worker->own_lines + order[i] * slot_bytes;
        worker->own_cursor =
            worker->own_lines + order[(i + 1) % LIVE_LINES] * slot_bytes + OWN_POINTER_BYTES;
        memset(line, 0, OWN_POINTER_BYTES);
        memcpy(line + OWN_POINTER_BYTES, &worker->own_cursor, sizeof worker->own_cursor);
    }
}

/* A kernel's arguments. */
struct operands {
    void *base;
    const uint32_t *offsets;
    uint64_t count, value, expected;
};

static struct operands own_operands(struct worker *worker, const struct move *move,
                                    const uint32_t *offsets, size_t count) {
    if (move->kernel == KERNEL_CAS)
        return (struct operands){worker->own_lines + OWN_CAS_WORD_BYTES, offsets, count, 0, 0};
    return (struct operands){worker->own_lines, offsets, count, move->value,
                             worker->port.line_bytes};
}

static uint64_t apply(port_kernel *kernel, struct operands operands, uint64_t *sum) {
    return kernel(operands.base, operands.offsets, operands.count, operands.value,
                  operands.expected, sum);
}

enum { GAUGE_LINKS = 128 };

static double gauge_once(struct worker *worker, const struct move *move, size_t calls) {
    static const uint32_t one_line[GAUGE_LINKS] = {0};
    port_kernel *bare = worker->port.kernels[move->kernel].bare;
    uint64_t sum = 0;
    uint64_t before = worker->ticks();
    uint64_t start = worker->ticks();
    if (move->kind == MOVE_CHAIN)
        bare(worker->own_cursor, NULL, calls * GAUGE_LINKS / PORT_UNROLL, 0, 0, &sum);
    for (size_t i = 0; move->kind == MOVE_LINES && i < calls; i++)
        apply(bare, own_operands(worker, move, one_line, GAUGE_LINKS), &sum);
    return (double)(worker->ticks() - start) - (double)(start - before);
}

/* The ticks that one link of a long chain takes: the median of three tries. */
static double gauge(struct worker *worker, const struct move *move, double gauge_ticks) {
    size_t calls = 1;
    double a = gauge_once(worker, move, calls);
    double b = gauge_once(worker, move, calls);
    while (fmin(a, b) < gauge_ticks && calls < (1U << 20)) {
        calls *= fmin(a, b) < gauge_ticks / 4 ? 4 : 2;
        a = gauge_once(worker, move, calls);
        b = a < gauge_ticks ? a : gauge_once(worker, move, calls);
    }
    double c = gauge_once(worker, move, calls);
    return fmax(fmin(a, b), fmin(fmax(a, b), c)) / (double)(calls * GAUGE_LINKS);
}

double worker_ticks_per_cycle(struct worker *worker, double gauge_ticks) {
    return gauge(worker, &(struct move){.kind = MOVE_CHAIN, .kernel = KERNEL_CYCLES}, gauge_ticks) /
           worker->port.cycles_per_link;
}

static bool has_local_twin(const struct move *move) {
    return move->kind == MOVE_LINES && move->kernel != KERNEL_FLUSH;
}

double worker_local_ticks(struct worker *worker, const struct move *move, double gauge_ticks) {
    /* Plain loads would overlap, unless each needs the last one's result. */
    static const struct move chase = {.kind = MOVE_CHAIN, .kernel = KERNEL_CHASE};
    return has_local_twin(move)
               ? gauge(worker, move->kernel == KERNEL_LOAD ? &chase : move, gauge_ticks)
               : 0;
}

/* Every window and every baseline is reached by this one path, through a loop long enough to hide
 * what came before. Otherwise the end of the kernel's loop may be predicted in one and not in the
 * other, which is worth several nanoseconds. */
__attribute__((noinline)) static uint64_t time_after_delay(struct worker *worker,
                                                           enum kernel kernel,
                                                           struct operands operands,
                                                           uint64_t *sum) {
    enum { LEAST_DELAY = 64 };
    spin(&worker->port, KERNEL_EMPTY,
         worker->longest_delay ? LEAST_DELAY + random_below(&worker->delays, worker->longest_delay)
                               : 1);
    return apply(worker->port.kernels[kernel].timed, operands, sum);
}

uint64_t worker_baseline(struct worker *worker, const struct move *move) {
    if (move->kind == MOVE_VOLLEY)
        return 0;
    if (move->kind == MOVE_CHAIN)
        return worker_move(
            worker, &(struct move){.kind = MOVE_CHAIN, .kernel = KERNEL_EMPTY, .count = 1}, 0, 0);
    enum kernel kernel = has_local_twin(move) ? move->kernel : KERNEL_EMPTY;
    struct operands own =
        own_operands(worker, move, worker->own_offsets, has_local_twin(move) ? move->count : 1);
    uint64_t sum = 0;
    /* An eviction takes our own lines too. */
    if (worker->evictor->start)
        apply(worker->port.kernels[kernel].bare, own, &sum);
    return time_after_delay(worker, kernel, own, &sum);
}

static uint64_t move_lines(struct worker *worker, const struct move *move, size_t line_count,
                           size_t round) {
    const struct kernel_pair *kernel = &worker->port.kernels[move->kernel];
    uint64_t expected = move->kernel == KERNEL_STORE_DOUBLE ? worker->port.line_bytes
                                                            : move->fails_odd_rounds && round % 2;
    size_t timed_count = move->window_ticks ? move->count : 0;
    uint64_t sum = 0;
    uint64_t ticks = 0;
    if (timed_count) {
        ticks = time_after_delay(worker, move->kernel,
                                 (struct operands){worker->lines.base, worker->lines.offsets,
                                                   timed_count, move->value, expected},
                                 &sum);
        worker->sum += sum;
    }
    if (line_count > timed_count) {
        kernel->bare(worker->lines.base, worker->lines.offsets + timed_count,
                     line_count - timed_count, move->value, expected, &sum);
        worker->sum += sum;
    }
    if (move->pause_ticks > 0)
        for (uint64_t start = worker->ticks();
             (double)(worker->ticks() - start) < move->pause_ticks;) {
        }
    return ticks;
}

static uint64_t move_chain(struct worker *worker, const struct move *move) {
    void **cursor = move->on_cycle ? &worker->cycle_cursor : &worker->own_cursor;
    uint64_t end = 0;
    uint64_t ticks = time_after_delay(
        worker, move->kernel, (struct operands){.base = *cursor, .count = move->count}, &end);
    if (move->kernel == KERNEL_CHASE)
        *cursor = (void *)(uintptr_t)end; // NOLINT(performance-no-int-to-ptr)
    return ticks;
}

/* The untimed side serves from 0. The timed side returns the first two before it starts the clock,
 * so that the window runs from one of its own returns to another; then it clears the line. */
static uint64_t move_volley(struct worker *worker, const struct move *move) {
    enum { LEAD_IN = 2 };
    const struct kernel_pair *kernel = &worker->port.kernels[move->kernel];
    char *line = worker->lines.base + worker->lines.offsets[0];
    uint64_t sum = 0;
    if (!move->window_ticks) {
        kernel->bare(line, NULL, LEAD_IN + move->count + 1, 0, 0, &sum);
        return 0;
    }
    kernel->bare(line, NULL, LEAD_IN, 0, 1, &sum);
    uint64_t ticks = kernel->timed(line, NULL, move->count, 0, 1 + 2 * LEAD_IN, &sum);
    while (atomic_load((_Atomic uint32_t *)line) != 2 * (LEAD_IN + move->count) + 1) {
    }
    atomic_store((_Atomic uint32_t *)line, 0);
    return ticks;
}

/* The walk also evicts the lines' TLB entries. A far line of each page brings them back. */
static void evict(struct worker *worker, const struct move *move, size_t line_count) {
    const volatile char *walk = worker->evictor->start;
    for (size_t at = 0; at < move->evict_bytes; at += worker->least_line_bytes)
        (void)walk[at];
    const volatile char *base = worker->lines.base;
    for (size_t i = 0; i < line_count; i++)
        (void)base[worker->lines.offsets[i] ^ worker->page_bytes / 2];
}

uint64_t worker_move(struct worker *worker, const struct move *move, size_t line_count,
                     size_t round) {
    switch (move->kind) {
    case MOVE_LINES:
        return move_lines(worker, move, line_count, round);
    case MOVE_CHAIN:
        return move_chain(worker, move);
    case MOVE_VOLLEY:
        return move_volley(worker, move);
    case MOVE_EVICT:
        evict(worker, move, line_count);
    }
    return 0;
}

#include "engine/actor.h"

#include <math.h>
#include <string.h>

/* In a line of our own, CAS has a word to itself: it stays 0, so baseline and chain both succeed.
 */
enum { OWN_CAS_WORD_BYTES = 8, OWN_POINTER_BYTES = 16 };

void actor_prepare(struct actor *actor, const struct hardware *hardware, const struct play *play,
                   const struct line_set *lines, size_t thread) {
    actor->lines = *lines;
    actor->port = hardware->rig.port;
    actor->ticks = hardware->ticks;
    actor->least_line_bytes = hardware->least_line_bytes;
    actor->delays = (struct random){play->seed + thread + 1};
    actor->longest_delay = play->longest_delay;
    actor->cycle_cursor = hardware->cycle_cursor;
    actor->evictor = &hardware->evictors[play->cpus[thread]];
    actor->page_bytes = base_page_bytes();
    actor->sum = 0;

    /* The pointers form a cycle in no steady stride, which a core could learn and run ahead of. */
    uint32_t order[LIVE_LINES];
    random_order(&actor->delays, order, LIVE_LINES);
    size_t slot_bytes = 2 * actor->port.line_bytes;
    /* Measured lines are even and these are odd, so the two never meet in a set of the L1. */
    actor->own_lines = actor->own_memory + actor->port.line_bytes;
    for (size_t i = 0; i < LIVE_LINES; i++) {
        actor->own_offsets[i] = (uint32_t)(i * slot_bytes);
        char *line = actor->own_lines + order[i] * slot_bytes;
        actor->own_cursor =
            actor->own_lines + order[(i + 1) % LIVE_LINES] * slot_bytes + OWN_POINTER_BYTES;
        memset(line, 0, OWN_POINTER_BYTES);
        memcpy(line + OWN_POINTER_BYTES, &actor->own_cursor, sizeof actor->own_cursor);
    }
}

/* A kernel's arguments. */
struct operands {
    void *base;
    const uint32_t *offsets;
    uint64_t count, value, expected;
};

static struct operands own_operands(struct actor *actor, const struct move *move,
                                    const uint32_t *offsets, size_t count) {
    if (move->kernel == KERNEL_CAS)
        return (struct operands){actor->own_lines + OWN_CAS_WORD_BYTES, offsets, count, 0, 0};
    return (struct operands){actor->own_lines, offsets, count, move->value, actor->port.line_bytes};
}

static uint64_t apply(port_kernel *kernel, struct operands operands, uint64_t *sum) {
    return kernel(operands.base, operands.offsets, operands.count, operands.value,
                  operands.expected, sum);
}

enum { GAUGE_LINKS = 128 };

static double gauge_once(struct actor *actor, const struct move *move, size_t calls) {
    static const uint32_t one_line[GAUGE_LINKS] = {0};
    port_kernel *bare = actor->port.kernels[move->kernel].bare;
    uint64_t sum = 0;
    uint64_t before = actor->ticks();
    uint64_t start = actor->ticks();
    if (move->kind == MOVE_CHAIN)
        bare(actor->own_cursor, NULL, calls * GAUGE_LINKS / PORT_UNROLL, 0, 0, &sum);
    for (size_t i = 0; move->kind == MOVE_LINES && i < calls; i++)
        apply(bare, own_operands(actor, move, one_line, GAUGE_LINKS), &sum);
    return (double)(actor->ticks() - start) - (double)(start - before);
}

/* The ticks that one link of a long chain takes: the median of three tries. */
static double gauge(struct actor *actor, const struct move *move, double gauge_ticks) {
    size_t calls = 1;
    double a = gauge_once(actor, move, calls);
    double b = gauge_once(actor, move, calls);
    while (fmin(a, b) < gauge_ticks && calls < (1U << 20)) {
        calls *= fmin(a, b) < gauge_ticks / 4 ? 4 : 2;
        a = gauge_once(actor, move, calls);
        b = a < gauge_ticks ? a : gauge_once(actor, move, calls);
    }
    double c = gauge_once(actor, move, calls);
    return fmax(fmin(a, b), fmin(fmax(a, b), c)) / (double)(calls * GAUGE_LINKS);
}

double actor_ticks_per_cycle(struct actor *actor, double gauge_ticks) {
    return gauge(actor, &(struct move){.kind = MOVE_CHAIN, .kernel = KERNEL_CYCLES}, gauge_ticks) /
           actor->port.cycles_per_link;
}

static bool has_local_twin(const struct move *move) {
    return move->kind == MOVE_LINES && move->kernel != KERNEL_FLUSH;
}

double actor_local_ticks(struct actor *actor, const struct move *move, double gauge_ticks) {
    /* Plain loads would overlap, unless each needs the last one's result. */
    static const struct move chase = {.kind = MOVE_CHAIN, .kernel = KERNEL_CHASE};
    return has_local_twin(move)
               ? gauge(actor, move->kernel == KERNEL_LOAD ? &chase : move, gauge_ticks)
               : 0;
}

/* Every window and every baseline is reached by this one path, through a loop long enough to hide
 * what came before. Otherwise the end of the kernel's loop may be predicted in one and not in the
 * other, which is worth several nanoseconds. */
__attribute__((noinline)) static uint64_t
time_after_delay(struct actor *actor, enum kernel kernel, struct operands operands, uint64_t *sum) {
    enum { LEAST_DELAY = 64 };
    spin(&actor->port, KERNEL_EMPTY,
         actor->longest_delay ? LEAST_DELAY + random_below(&actor->delays, actor->longest_delay)
                              : 1);
    return apply(actor->port.kernels[kernel].timed, operands, sum);
}

uint64_t actor_baseline(struct actor *actor, const struct move *move) {
    if (move->kind == MOVE_VOLLEY)
        return 0;
    if (move->kind == MOVE_CHAIN)
        return actor_move(
            actor, &(struct move){.kind = MOVE_CHAIN, .kernel = KERNEL_EMPTY, .count = 1}, 0, 0);
    enum kernel kernel = has_local_twin(move) ? move->kernel : KERNEL_EMPTY;
    struct operands own =
        own_operands(actor, move, actor->own_offsets, has_local_twin(move) ? move->count : 1);
    uint64_t sum = 0;
    /* An eviction takes our own lines too. */
    if (actor->evictor->start)
        apply(actor->port.kernels[kernel].bare, own, &sum);
    return time_after_delay(actor, kernel, own, &sum);
}

static uint64_t move_lines(struct actor *actor, const struct move *move, size_t line_count,
                           size_t round) {
    const struct kernel_pair *kernel = &actor->port.kernels[move->kernel];
    uint64_t expected = move->kernel == KERNEL_STORE_DOUBLE ? actor->port.line_bytes
                                                            : move->fails_odd_rounds && round % 2;
    size_t timed_count = move->window_ticks ? move->count : 0;
    uint64_t sum = 0;
    uint64_t ticks = 0;
    if (timed_count) {
        ticks = time_after_delay(actor, move->kernel,
                                 (struct operands){actor->lines.base, actor->lines.offsets,
                                                   timed_count, move->value, expected},
                                 &sum);
        actor->sum += sum;
    }
    if (line_count > timed_count) {
        kernel->bare(actor->lines.base, actor->lines.offsets + timed_count,
                     line_count - timed_count, move->value, expected, &sum);
        actor->sum += sum;
    }
    if (move->pause_ticks > 0)
        for (uint64_t start = actor->ticks();
             (double)(actor->ticks() - start) < move->pause_ticks;) {
        }
    return ticks;
}

static uint64_t move_chain(struct actor *actor, const struct move *move) {
    void **cursor = move->on_cycle ? &actor->cycle_cursor : &actor->own_cursor;
    uint64_t end = 0;
    uint64_t ticks = time_after_delay(
        actor, move->kernel, (struct operands){.base = *cursor, .count = move->count}, &end);
    if (move->kernel == KERNEL_CHASE)
        *cursor = (void *)(uintptr_t)end; // NOLINT(performance-no-int-to-ptr)
    return ticks;
}

/* The untimed side serves from 0. The timed side returns the first two before it starts the clock,
 * so that the window runs from one of its own returns to another; then it clears the line. */
static uint64_t move_volley(struct actor *actor, const struct move *move) {
    enum { LEAD_IN = 2 };
    const struct kernel_pair *kernel = &actor->port.kernels[move->kernel];
    char *line = actor->lines.base + actor->lines.offsets[0];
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
static void evict(struct actor *actor, const struct move *move, size_t line_count) {
    const volatile char *walk = actor->evictor->start;
    for (size_t at = 0; at < move->evict_bytes; at += actor->least_line_bytes)
        (void)walk[at];
    const volatile char *base = actor->lines.base;
    for (size_t i = 0; i < line_count; i++)
        (void)base[actor->lines.offsets[i] ^ actor->page_bytes / 2];
}

uint64_t actor_move(struct actor *actor, const struct move *move, size_t line_count, size_t round) {
    switch (move->kind) {
    case MOVE_LINES:
        return move_lines(actor, move, line_count, round);
    case MOVE_CHAIN:
        return move_chain(actor, move);
    case MOVE_VOLLEY:
        return move_volley(actor, move);
    case MOVE_EVICT:
        evict(actor, move, line_count);
    }
    return 0;
}

#include "engine/worker.h"

#include <math.h>
#include <string.h>

/* In a line of our own, CAS has a word to itself: it stays 0, so baseline and chain both succeed.
 */
enum { OWN_CAS_WORD_BYTES = 16, OWN_POINTER_BYTES = 32 };

void worker_prepare(struct worker *worker, const struct hardware *hardware, const struct play *play,
                    const struct line_set *lines, size_t thread) {
    worker->play = *play;
    for (size_t name = 0; name < play->name_count; name++)
        worker->lines[name] = lines[name];
    worker->draws = (struct random){play->seed};
    worker->round = worker->first_line = 0;
    worker->line_count = play->lines_per_round;
    memset(worker->earlier_rounds, 0, sizeof worker->earlier_rounds);
    worker->team = hardware->team;
    worker->port = hardware->rig.port;
    worker->ticks = hardware->ticks;
    worker->least_line_bytes = hardware->least_line_bytes;
    worker->delays = (struct random){play->seed + thread + 1};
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
        worker->own_offsets[i] = worker->own_offsets[LIVE_LINES + i] = (uint32_t)(i * slot_bytes);
        char *line = worker->own_lines + order[i] * slot_bytes;
        worker->own_cursor =
            worker->own_lines + order[(i + 1) % LIVE_LINES] * slot_bytes + OWN_POINTER_BYTES;
        memset(line, 0, OWN_POINTER_BYTES);
        memcpy(line + OWN_POINTER_BYTES, &worker->own_cursor, sizeof worker->own_cursor);
    }
}

size_t opening_rounds(const struct play *play) {
    return 2 + (play->is_line_by_line ? play->live_lines : 1);
}

void worker_begin_round(struct worker *worker, size_t round) {
    const struct play *play = &worker->play;
    worker->round = round;
    worker->line_count = round || play->is_line_by_line ? play->lines_per_round : play->live_lines;
    if (play->is_line_by_line) {
        worker->earlier_rounds[worker->first_line] += round > 0;
        worker->first_line =
            round < play->live_lines ? round : random_below(&worker->draws, play->live_lines);
    }
    for (size_t name = 0; name < play->name_count; name++) {
        size_t shuffled = play->names[name].shuffled_count;
        if (play->is_line_by_line)
            random_draw(&worker->draws, worker->lines[name].offsets, shuffled, shuffled);
        else
            random_draw(&worker->draws, worker->lines[name].offsets, play->live_lines,
                        worker->line_count);
    }
}

struct operands worker_operands(const struct worker *worker, const struct move *move) {
    const struct line_set *lines = &worker->lines[move->name];
    uint64_t value = move->value;
    uint64_t expected = move->fails_odd_rounds && worker->round % 2;
    if (move->write_number) {
        expected = worker->earlier_rounds[worker->first_line] *
                       worker->play.names[move->name].writes_per_round +
                   move->write_number - 1;
        value = move->kernel == KERNEL_FAI ? 1 : expected + 1;
    }
    return (struct operands){
        lines->base, lines->offsets + (move->line_count ? 0 : worker->first_line),
        move->line_count ? move->line_count : worker->line_count,
        fitted_to(move->width_bytes, value),
        move->kernel == KERNEL_STORE_DOUBLE ? worker->port.line_bytes
                                            : fitted_to(move->width_bytes, expected)};
}

static const struct kernel_forms *forms_of(const struct worker *worker, const struct move *move) {
    return port_forms(&worker->port, move->kernel, move->width_bytes);
}

static struct operands own_operands(struct worker *worker, const struct move *move,
                                    const uint32_t *offsets, size_t count) {
    if (move->kernel == KERNEL_CAS)
        return (struct operands){worker->own_lines + OWN_CAS_WORD_BYTES, offsets, count, 0, 0};
    return (struct operands){worker->own_lines, offsets, count,
                             fitted_to(move->width_bytes, move->value), worker->port.line_bytes};
}

static struct move chain_of(enum kernel kernel) {
    return (struct move){.operation = &operations[OP_EMPTY],
                         .kernel = kernel,
                         .width_bytes = PORT_USUAL_WIDTH,
                         .count = 1};
}

enum { GAUGE_LINKS = 128 };

static double gauge_once(struct worker *worker, const struct move *move, size_t calls) {
    static const uint32_t one_line[GAUGE_LINKS] = {0};
    port_kernel *bare = forms_of(worker, move)->bare;
    bool is_chain = move->operation->kind == MOVE_CHAIN;
    uint64_t sum = 0;
    uint64_t before = worker->ticks();
    uint64_t start = worker->ticks();
    if (is_chain)
        bare(worker->own_cursor, NULL, calls * GAUGE_LINKS / PORT_UNROLL, 0, 0, &sum);
    for (size_t i = 0; !is_chain && i < calls; i++)
        call_kernel(bare, own_operands(worker, move, one_line, GAUGE_LINKS), &sum);
    return (double)(worker->ticks() - start) - (double)(start - before);
}

/* The ticks that one link of a long chain takes: the median of three tries. */
static double gauge(struct worker *worker, struct move move) {
    double gauge_ticks = worker->play.gauge_ticks;
    size_t calls = 1;
    double a = gauge_once(worker, &move, calls);
    double b = gauge_once(worker, &move, calls);
    while (fmin(a, b) < gauge_ticks && calls < (1U << 20)) {
        calls *= fmin(a, b) < gauge_ticks / 4 ? 4 : 2;
        a = gauge_once(worker, &move, calls);
        b = a < gauge_ticks ? a : gauge_once(worker, &move, calls);
    }
    double c = gauge_once(worker, &move, calls);
    return fmax(fmin(a, b), fmin(fmax(a, b), c)) / (double)(calls * GAUGE_LINKS);
}

double worker_ticks_per_cycle(struct worker *worker) {
    return gauge(worker, chain_of(KERNEL_CYCLES)) / worker->port.cycles_per_link;
}

static bool has_twin(const struct move *move) {
    return !move->is_in_group && (move->operation->baseline == BASELINE_TWIN ||
                                  move->operation->baseline == BASELINE_LOAD_TWIN);
}

double worker_local_ticks(struct worker *worker, const struct move *move) {
    bool overlaps =
        move->operation->baseline == BASELINE_LOAD_TWIN && move->kernel == move->operation->kernel;
    return has_twin(move) ? gauge(worker, overlaps ? chain_of(KERNEL_CHASE) : *move) : 0;
}

void worker_delay(struct worker *worker) {
    enum { LEAST_DELAY = 64 };
    uint32_t longest_delay = worker->play.longest_delay;
    spin(&worker->port, KERNEL_EMPTY,
         longest_delay ? LEAST_DELAY + random_below(&worker->delays, longest_delay) : 1);
}

void worker_pause(const struct worker *worker, double ticks) {
    if (ticks > 0)
        for (uint64_t start = worker->ticks(); (double)(worker->ticks() - start) < ticks;) {
        }
}

/* Every window and every baseline is reached by this one path, through a loop long enough to hide
 * what came before. Otherwise the end of the kernel's loop may be predicted in one and not in the
 * other, which is worth several nanoseconds. */
__attribute__((noinline)) static uint64_t time_after_delay(struct worker *worker,
                                                           port_kernel *timed,
                                                           struct operands operands,
                                                           uint64_t *sum) {
    worker_delay(worker);
    return call_kernel(timed, operands, sum);
}

static uint64_t move_chain(struct worker *worker, const struct move *move) {
    void **cursor = move->on_cycle ? &worker->cycle_cursor : &worker->own_cursor;
    uint64_t end = 0;
    uint64_t ticks =
        time_after_delay(worker, forms_of(worker, move)->timed,
                         (struct operands){.base = *cursor, .count = move->count}, &end);
    if (move->kernel == KERNEL_CHASE)
        *cursor = (void *)(uintptr_t)end; // NOLINT(performance-no-int-to-ptr)
    return ticks;
}

uint64_t worker_baseline(struct worker *worker, const struct move *move) {
    if (!has_twin(move)) {
        struct move empty = chain_of(KERNEL_EMPTY);
        return move_chain(worker, &empty);
    }
    struct operands own = own_operands(worker, move, worker->own_offsets, move->count);
    uint64_t sum = 0;
    /* An eviction takes our own lines too. */
    if (worker->evictor->start)
        call_kernel(forms_of(worker, move)->bare, own, &sum);
    return time_after_delay(worker, forms_of(worker, move)->timed, own, &sum);
}

static uint64_t move_lines(struct worker *worker, const struct move *move) {
    struct operands timed = worker_operands(worker, move);
    struct operands rest = timed;
    timed.count = move->window_ticks ? move->count : 0;
    uint64_t sum = 0;
    uint64_t ticks = 0;
    if (timed.count) {
        ticks = time_after_delay(worker, forms_of(worker, move)->timed, timed, &sum);
        worker->sum += sum;
    }
    if (rest.count > timed.count) {
        rest.offsets += timed.count;
        rest.count -= timed.count;
        call_kernel(forms_of(worker, move)->bare, rest, &sum);
        worker->sum += sum;
    }
    worker_pause(worker, move->pause_ticks);
    return ticks;
}

/* The walk also evicts the lines' TLB entries. A far line of each page brings them back. */
static uint64_t evict(struct worker *worker, const struct move *move) {
    const volatile char *walk = worker->evictor->start;
    for (size_t at = 0; at < move->evict_bytes; at += worker->least_line_bytes)
        (void)walk[at];
    struct operands lines = worker_operands(worker, move);
    const volatile char *base = lines.base;
    for (size_t i = 0; i < lines.count; i++)
        (void)base[lines.offsets[i] ^ worker->page_bytes / 2];
    return 0;
}

uint64_t worker_move(struct worker *worker, const struct move *move) {
    static uint64_t (*const ways[])(struct worker *, const struct move *) = {
        [MOVE_LINES] = move_lines, [MOVE_CHAIN] = move_chain, [MOVE_EVICT] = evict};
    return ways[move->operation->kind](worker, move);
}

#include "engine/group.h"

/* Seldom enough that no settled wait meets it. */
enum { POLLS_PER_LOOK = 1 << 16 };

static port_kernel *plain_kernel(const struct worker *worker, enum kernel kernel,
                                 size_t width_bytes) {
    return port_forms(&worker->port, kernel, width_bytes)->plain;
}

static port_kernel *poll_kernel(const struct worker *worker, const struct move *move) {
    return plain_kernel(worker, operations[polls[worker->play.poll].reads].kernel,
                        move->width_bytes);
}

void group_part_prepare(struct group_part *part, struct worker *worker, size_t first, size_t end,
                        const size_t *next_own) {
    const struct poll_info *poll =
        &polls[worker->play.poll == POLL_USUAL ? POLL_TIGHT : worker->play.poll];
    part->worker = worker;
    part->call_count = 0;
    part->relaxes = poll->relaxes;
    part->before_poll =
        poll->before == OP_EMPTY
            ? NULL
            : plain_kernel(worker, operations[poll->before].kernel, PORT_USUAL_WIDTH);
    part->ends_in_write = false;
    for (size_t i = first; i < end; i = next_own[i]) {
        const struct move *move = &worker->play.moves[i];
        const struct operation_info *operation = move->operation;
        part->calls[part->call_count++] = (struct plain_call){
            move,
            operation->kind == MOVE_WAIT ? poll_kernel(worker, move)
                                         : plain_kernel(worker, move->kernel, move->width_bytes),
            operation->kind == MOVE_CHAIN ? (struct operands){.base = worker, .count = 1}
                                          : worker_operands(worker, move),
            operation->kind == MOVE_WAIT, writes_word(operation)};
        if (operation->access != ACCESS_NONE && operation->access != ACCESS_LOAD)
            part->ends_in_write |= operation->kind == MOVE_LINES && !is_atomic(operation);
        part->ends_in_write &= operation->kind != MOVE_WAIT;
    }
    const struct plain_call *opening = part->calls;
    uint64_t seen = 0;
    if (opening->is_wait)
        opening->kernel(opening->operands.base, opening->operands.offsets, 1, 0, 0, &seen);
}

/* A later write may have come already, so any value a little beyond `wanted` will do. */
static void await_value(const struct group_part *part, port_kernel *reads, struct operands line,
                        uint64_t wanted) {
    struct patience patience = {0};
    for (size_t count = 1;; count++) {
        uint64_t seen = 0;
        if (part->before_poll)
            part->before_poll(line.base, line.offsets, 1, 0, 0, &seen);
        reads(line.base, line.offsets, 1, 0, 0, &seen);
        if ((uint8_t)(seen - wanted) < 128)
            return;
        if (part->relaxes)
            port_relax();
        if (count % POLLS_PER_LOOK == 0)
            team_bide(part->worker->team, &patience);
    }
}

/* `count` times: waits until the word is `*next`, and makes it one more. A CAS does both. */
static void return_volleys(const struct group_part *part, size_t count, uint64_t *next) {
    const struct plain_call *call = part->calls;
    struct operands line = call->operands;
    line.count = 1;
    size_t width_bytes = call->move->width_bytes;
    port_kernel *reads =
        is_atomic(call->move->operation) ? NULL : poll_kernel(part->worker, call->move);
    for (size_t i = 0; i < count; i++, *next += 2) {
        line.expected = fitted_to(width_bytes, *next);
        line.value = fitted_to(width_bytes, *next + 1);
        if (reads)
            await_value(part, reads, line, *next);
        struct patience patience = {0};
        uint64_t seen = 0;
        for (size_t tries = 1;
             call_kernel(call->kernel, line, &seen), !reads && seen != line.expected; tries++)
            if (tries % POLLS_PER_LOOK == 0)
                team_bide(part->worker->team, &patience);
    }
}

/* The first thread serves from 0. The other returns two before it starts the clock, so that the
 * window runs from one of its own returns to another; then it clears the line. */
static struct span play_volleys(const struct group_part *part) {
    enum { LEAD_IN = 2 };
    const struct worker *worker = part->worker;
    const struct move *move = part->calls->move;
    uint64_t next = !move->group_size;
    if (move->group_size) {
        return_volleys(part, LEAD_IN + move->count + 1, &next);
        return (struct span){0};
    }
    return_volleys(part, LEAD_IN, &next);
    struct span span = {worker->ticks(), 0};
    return_volleys(part, move->count, &next);
    span.end_ticks = worker->ticks();
    struct operands line = part->calls->operands;
    size_t width_bytes = operand_bytes(OP_STORE, move->width_bytes);
    await_value(part, plain_kernel(worker, KERNEL_LOAD, width_bytes), line, next);
    plain_kernel(worker, KERNEL_STORE, width_bytes)(line.base, line.offsets, 1, 0, 0, &next);
    return span;
}

/* A program's write needs what it has just loaded, as an address or for a test, so ours do too.
 * What follows a wait must not start on a guess that the wait is over. */
__attribute__((noinline)) static struct span play_calls(const struct group_part *part) {
    /* The second holds what has been loaded. An index, unlike a test, leaves loads free of it. */
    uint64_t needed[2] = {0};
    uint64_t zero = part->call_count / COUNT_OF(part->calls);
    const struct plain_call *end = part->calls + part->call_count;
    worker_delay(part->worker);
    uint64_t begin_ticks = part->worker->ticks();
    for (const struct plain_call *call = part->calls; call < end; call++) {
        struct operands operands = call->operands;
        uint64_t sum = 0;
        if (call->is_wait) {
            await_value(part, call->kernel, operands, operands.value);
            if (call + 1 < end)
                port_wait();
            continue;
        }
        operands.base = (char *)operands.base + (needed[call->writes] & zero);
        call_kernel(call->kernel, operands, &sum);
        needed[1] |= sum;
    }
    if (part->ends_in_write)
        port_drain();
    return (struct span){begin_ticks, part->worker->ticks()};
}

struct span group_part_play(const struct group_part *part) {
    return (part->calls->move->operation->kind == MOVE_VOLLEY ? play_volleys : play_calls)(part);
}

uint64_t group_baseline(struct worker *worker) {
    struct group_part idle;
    idle.worker = worker;
    idle.call_count = 1;
    idle.ends_in_write = false;
    idle.calls[0] = (struct plain_call){.kernel = worker->port.kernels[KERNEL_EMPTY].plain,
                                        .operands = {.base = worker, .count = 1}};
    struct span span = play_calls(&idle);
    return span.end_ticks - span.begin_ticks;
}

#include "engine/operation.h"

#include "base/memory.h"

#define CHAIN(name, words, KERNEL, is_internal)                                                    \
    {                                                                                              \
        name, words, MOVE_CHAIN, KERNEL_##KERNEL, ACCESS_NONE, EFFECT_NONE, 0, BASELINE_EMPTY,     \
            is_internal                                                                            \
    }

const struct operation_info operations[OP_COUNT] = {
#define OPERATION(NAME, name, words, access, effect, widths, baseline, finish)                     \
    {#name,           words,  MOVE_LINES,          KERNEL_##NAME, ACCESS_##access,                 \
     EFFECT_##effect, widths, BASELINE_##baseline, false},
#include "operations.def"
    [OP_WAIT] = {"wait", "hand-over", MOVE_WAIT, KERNEL_LOAD, ACCESS_LOAD, EFFECT_COPIES,
                 1 + 2 + 4 + 8, BASELINE_EMPTY, false},
    [OP_LFENCE] = CHAIN("lfence", "load fence", LFENCE, false),
    [OP_SFENCE] = CHAIN("sfence", "store fence", SFENCE, false),
    [OP_MFENCE] = CHAIN("mfence", "full fence", MFENCE, false),
    [OP_PAUSE] = CHAIN("pause", "spin hint", PAUSE, false),
    [OP_NOP] = CHAIN("nop", "no-op", NOP, false),
    [OP_EMPTY] = CHAIN("empty", "empty window", EMPTY, true),
    [OP_RELOAD] = CHAIN("reload", "load from L1", CHASE, true),
    [OP_CHASE] = CHAIN("chase", "load in a random cycle", CHASE, true),
    [OP_PINGPONG_CAS] = {"pingpong_cas", "CAS ping-pong, one way", MOVE_VOLLEY, KERNEL_CAS,
                         ACCESS_ATOMIC, EFFECT_DIRTIES, 1 + 2 + 4 + 8 + 16, BASELINE_NONE, true},
    [OP_PINGPONG_STORE] = {"pingpong_store", "store ping-pong, one way", MOVE_VOLLEY, KERNEL_STORE,
                           ACCESS_STORE, EFFECT_DIRTIES, 1 + 2 + 4 + 8, BASELINE_NONE, true},
    [OP_EVICT] = {"evict", "eviction", MOVE_EVICT, KERNEL_LOAD, ACCESS_NONE, EFFECT_NONE, 0,
                  BASELINE_NONE, true},
};

const enum operation grid_operations[GRID_OPERATION_COUNT] = {OP_LOAD, OP_STORE, OP_CAS,
                                                              OP_FAI,  OP_TAS,   OP_SWAP};

const struct poll_info polls[POLL_COUNT] = {
    [POLL_PAUSE] = {"pause", OP_EMPTY, OP_LOAD, true},
    [POLL_TIGHT] = {"tight", OP_EMPTY, OP_LOAD, false},
    [POLL_RMW] = {"rmw", OP_EMPTY, OP_FAI, false},
    [POLL_PREFETCHW] = {"prefetchw", OP_PREFETCHW, OP_LOAD, false},
};

size_t operand_bytes(enum operation operation, size_t wanted_bytes) {
    size_t widths = operations[operation].widths;
    if (!widths || !wanted_bytes)
        return operation == OP_TAS ? 1 : PORT_USUAL_WIDTH;
    return wanted_bytes > widths ? wanted_bytes / 2 : wanted_bytes;
}

bool check_port_has(const struct port *port, enum operation operation, size_t width_bytes,
                    struct error *error) {
    const struct operation_info *info = &operations[operation];
    if (port->lacks[info->kernel])
        return FAIL(error, STATUS_UNSUPPORTED, "needs a %s, and %s",
                    operation == OP_FLUSH ? info->name : info->words, port->lacks[info->kernel]);
    return (width_bytes <= port->widest_bytes &&
            port_forms(port, info->kernel, width_bytes)->timed) ||
           FAIL(error, STATUS_UNSUPPORTED,
                "needs a %s of %zu byte%s, and the %s port has none on this processor", info->words,
                width_bytes, width_bytes == 1 ? "" : "s", port->name);
}

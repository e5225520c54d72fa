#pragma once

/* What each operation does. Code asks the row, and never which operation it has. */

#include "base/error.h"
#include "port.h"

enum operation {
#define OPERATION(NAME, ...) OP_##NAME,
#include "operations.def"
    OP_WAIT,
    OP_LFENCE,
    OP_SFENCE,
    OP_MFENCE,
    OP_PAUSE,
    OP_NOP,
    OP_EMPTY,
    OP_RELOAD,
    OP_CHASE,
    OP_PINGPONG_CAS,
    OP_PINGPONG_STORE,
    OP_EVICT,
    OP_COUNT,
};

enum move_kind {
    MOVE_LINES,  /* on each of its lines */
    MOVE_CHAIN,  /* many times over, touching none of them */
    MOVE_WAIT,   /* polls a line until a write arrives */
    MOVE_VOLLEY, /* many times over: waits for the other thread's write, and answers it */
    MOVE_EVICT,  /* pushes the lines out of this core's nearer caches */
};

enum access {
    ACCESS_NONE,
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_ATOMIC,
    ACCESS_CONDITIONAL,
    ACCESS_HINT
};

enum effect {
    EFFECT_NONE,
    EFFECT_COPIES,  /* the thread gains a copy */
    EFFECT_DIRTIES, /* it is left with the only copy, which is dirty */
    EFFECT_CLAIMS,  /* it is left with the only copy */
    EFFECT_FLUSHES, /* no cache keeps a copy */
    EFFECT_CLEANS,  /* memory is brought up to date */
    EFFECT_DEMOTES, /* the thread's copy leaves its core's own caches */
};

enum baseline {
    BASELINE_EMPTY,     /* an empty window */
    BASELINE_TWIN,      /* the same code on lines in L1; a long chain of it is added back */
    BASELINE_LOAD_TWIN, /* the same, but a chase is added back, as plain loads would overlap */
    BASELINE_NONE,
};

struct operation_info {
    const char *name, *words;
    enum move_kind kind;
    enum kernel kernel;
    enum access access;
    enum effect effect;
    size_t widths; /* the sum of its operand sizes; 0 if it has no operand */
    enum baseline baseline;
    bool is_internal; /* events use it, and --steps does not take it */
};
extern const struct operation_info operations[OP_COUNT];

/* Those of `table` and `contend`, in the order in which they are shown. */
enum { GRID_OPERATION_COUNT = 6 };
extern const enum operation grid_operations[GRID_OPERATION_COUNT];

static inline bool is_atomic(const struct operation_info *operation) {
    return operation->access == ACCESS_ATOMIC || operation->access == ACCESS_CONDITIONAL;
}

static inline bool writes_word(const struct operation_info *operation) {
    return operation->access == ACCESS_STORE || is_atomic(operation);
}

/* The operand's size when `wanted_bytes` is asked for, or 0 for the usual one. An operation that is
 * not so wide takes its widest, and one with no operand counts as usual. */
size_t operand_bytes(enum operation operation, size_t wanted_bytes);

/* Fails, with the reason, if the port or the processor lacks it. */
bool check_port_has(const struct port *port, enum operation operation, size_t width_bytes,
                    struct error *error);

/* How a waiter looks at its line. */
enum poll_way { POLL_PAUSE, POLL_TIGHT, POLL_RMW, POLL_PREFETCHW, POLL_COUNT, POLL_USUAL };
struct poll_info {
    const char *name;
    enum operation before; /* OP_EMPTY for nothing */
    enum operation reads;  /* with a value of 0 */
    bool relaxes;
};
extern const struct poll_info polls[POLL_COUNT];

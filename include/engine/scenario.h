#pragma once

/* A scenario is data: steps, each a role and an operation. One runner plays them all. */

#include "base/error.h"
#include "port.h"

enum operation {
    OP_LOAD,
    OP_STORE,
    OP_CAS,
    OP_FAI,
    OP_TAS,
    OP_SWAP,
    OP_FLUSH,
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

/* The six operations of the grid come first, then the rest of those that --steps takes. */
enum { GRID_OPERATION_COUNT = OP_SWAP + 1, USER_OPERATION_COUNT = OP_NOP + 1 };

enum move_kind {
    MOVE_LINES,  /* on each of the round's lines */
    MOVE_CHAIN,  /* many times over, touching none of them */
    MOVE_VOLLEY, /* to and fro with the other thread */
    MOVE_EVICT,  /* pushes the lines out of this core's nearer caches */
};

struct operation_info {
    const char *name, *words;
    enum move_kind kind;
    enum kernel kernel;
    bool writes;
};
extern const struct operation_info operations[OP_COUNT];

enum line_state {
    STATE_MODIFIED,
    STATE_OWNED,
    STATE_EXCLUSIVE,
    STATE_SHARED,
    STATE_INVALID,
    STATE_COUNT,
    STATE_NONE = STATE_COUNT
};

/* Lower case; null for STATE_NONE, which is that of events with no line in a known state. */
extern const char *const state_names[STATE_COUNT + 1];

enum role {
    ROLE_X,
    ROLE_Y,
    ROLE_Z,
    ROLE_REST,   /* z and any further threads */
    ROLE_OTHERS, /* threads from 3 up */
    ROLE_ALL,
    ROLE_COUNT,
};
enum { NAMED_ROLE_COUNT = ROLE_Z + 1 };
extern const char *const role_names[ROLE_COUNT];

enum manner {
    IN_TURN,
    AT_ONCE,    /* every thread keeps at the one line */
    ONE_BY_ONE, /* each of x, y and z is measured alone */
};

/* What becomes of a CAS or TAS unless --success is given. */
enum outcome {
    OUTCOME_SUCCEEDS,
    OUTCOME_FAILS,
    OUTCOME_HALF,
    OUTCOME_LOSES,  /* to an earlier step, always */
    OUTCOME_UNKNOWN /* it depends on a user's own steps */
};

struct event {
    const char *name;
    const char *steps; /* as --steps takes them */
    const char *description;
    enum outcome outcome;
    enum manner manner;
    bool requester_has_no_copy;
};

/* An event's number is its place here. */
enum { CLASSIC_EVENT_COUNT = 34 };
extern const struct event events[];
extern const size_t event_count;

/* By name or number. */
bool event_find(const char *text, const struct event **event, struct error *error);
const struct event *event_in_grid(enum operation operation, enum line_state state);

enum { MAX_STEPS = 32 };

struct step {
    enum role role;
    enum operation operation;
    bool timed;
};

struct scenario {
    struct event event;
    struct step steps[MAX_STEPS];
    size_t step_count;
    size_t headline; /* the last timed step */
    size_t least_threads;
};

struct scenario scenario_of_event(const struct event *event);

/* 'x:store (y:load) z:cas'. Steps in brackets are not timed. `steps` must outlive the scenario. */
bool scenario_of_steps(const char *steps, struct scenario *scenario, struct error *error);

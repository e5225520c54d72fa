#pragma once

/* A scenario is data: steps, each a role and an operation. One runner plays them all. */

#include "engine/operation.h"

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

static inline bool is_cached(enum line_state state) {
    return state != STATE_INVALID && state != STATE_NONE;
}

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

static inline bool is_one_thread(enum role role) {
    return (size_t)role < NAMED_ROLE_COUNT;
}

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

const struct event *event_named(const char *name);

enum { MAX_STEPS = 32, MOST_NAMES = 8, LONGEST_NAME = 23, MOST_NAMED_LINES = 64 };

struct step {
    enum role role;
    enum role but_role; /* left out where `role` is many threads; ROLE_COUNT if none is */
    enum operation operation;
    bool timed;
    size_t name, line_count;        /* it acts on so many lines of one of the scenario's names */
    size_t group;                   /* neighbours with the same number, unless 0, share a window */
    size_t word_start, word_length; /* in the text */
};

struct scenario {
    struct event event;
    struct step steps[MAX_STEPS];
    size_t step_count;
    char names[MOST_NAMES][LONGEST_NAME + 1]; /* of lines; "" is the unnamed one */
    size_t name_count;
    size_t headline; /* the last timed step */
    size_t least_threads;
};

struct scenario scenario_of_event(const struct event *event);

/* '(x:store@data*16) {x:store@flag y:wait@flag y:load@data*16}'. Steps in brackets are not timed,
 * and those in braces are timed together. `steps` must outlive the scenario. */
bool scenario_of_steps(const char *steps, struct scenario *scenario, struct error *error);

/* For the reader: makes a group of each wait and the write that it is for, and checks all groups.
 */
bool join_waits(struct scenario *scenario, struct error *error);

/* Puts the step's place and word before the error's message. Returns false. */
bool blame_step(const struct scenario *scenario, size_t index, struct error *error);

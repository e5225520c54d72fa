#include "engine/scenario.h"

#include "base/memory.h"
#include "base/parse.h"
#include "base/text.h"

#include <assert.h>
#include <string.h>

const struct operation_info operations[OP_COUNT] = {
    [OP_LOAD] = {"load", "load", MOVE_LINES, KERNEL_LOAD, false},
    [OP_STORE] = {"store", "store", MOVE_LINES, KERNEL_STORE, true},
    [OP_CAS] = {"cas", "CAS", MOVE_LINES, KERNEL_CAS, true},
    [OP_FAI] = {"fai", "FAI", MOVE_LINES, KERNEL_FAI, true},
    [OP_TAS] = {"tas", "TAS", MOVE_LINES, KERNEL_TAS, true},
    [OP_SWAP] = {"swap", "SWAP", MOVE_LINES, KERNEL_SWAP, true},
    [OP_FLUSH] = {"flush", "cache line flush", MOVE_LINES, KERNEL_FLUSH, false},
    [OP_LFENCE] = {"lfence", "load fence", MOVE_CHAIN, KERNEL_LFENCE, false},
    [OP_SFENCE] = {"sfence", "store fence", MOVE_CHAIN, KERNEL_SFENCE, false},
    [OP_MFENCE] = {"mfence", "full fence", MOVE_CHAIN, KERNEL_MFENCE, false},
    [OP_PAUSE] = {"pause", "spin hint", MOVE_CHAIN, KERNEL_PAUSE, false},
    [OP_NOP] = {"nop", "no-op", MOVE_CHAIN, KERNEL_NOP, false},
    [OP_EMPTY] = {"empty", "empty window", MOVE_CHAIN, KERNEL_EMPTY, false},
    [OP_RELOAD] = {"reload", "load from L1", MOVE_CHAIN, KERNEL_CHASE, false},
    [OP_CHASE] = {"chase", "load in a random cycle", MOVE_CHAIN, KERNEL_CHASE, false},
    [OP_PINGPONG_CAS] = {"pingpong_cas", "CAS ping-pong, one way", MOVE_VOLLEY, KERNEL_VOLLEY_CAS,
                         true},
    [OP_PINGPONG_STORE] = {"pingpong_store", "store ping-pong, one way", MOVE_VOLLEY,
                           KERNEL_VOLLEY_STORE, true},
    [OP_EVICT] = {"evict", "eviction", MOVE_EVICT, KERNEL_LOAD, false},
};

const char *const state_names[STATE_COUNT + 1] = {"modified", "owned",   "exclusive",
                                                  "shared",   "invalid", NULL};
const char *const role_names[ROLE_COUNT] = {"x", "y", "z", "rest", "others", "all"};

static bool parse_step(char *word, size_t known_operations, struct step *step,
                       struct error *error) {
    size_t length = strlen(word);
    step->timed = word[0] != '(' || word[length - 1] != ')';
    if (!step->timed)
        word++ [length - 1] = '\0';
    char *colon = strchr(word, ':');
    if (!colon)
        return FAIL(error, STATUS_BAD_INPUT, "'%s' is not a step such as x:store or (y:load)",
                    word);
    *colon = '\0';
    size_t role = 0;
    size_t operation = 0;
    if (!parse_name(word, NAMES(role_names, ROLE_COUNT), "role", &role, error) ||
        !parse_name(colon + 1, NAMES_IN(operations, known_operations, name), "operation",
                    &operation, error))
        return false;
    step->role = (enum role)role;
    step->operation = (enum operation)operation;
    return true;
}

static bool parse_scenario(const struct event *event, size_t known_operations,
                           struct scenario *scenario, struct error *error) {
    *scenario = (struct scenario){
        .event = *event, .headline = MAX_STEPS, .least_threads = event->manner == AT_ONCE ? 2 : 1};
    AUTO_FREE char *copy = text_of("%s", event->steps);
    for (char *rest = copy; rest;) {
        char *word = strsep(&rest, " ,;\t\r\n");
        if (!word[0])
            continue;
        if (scenario->step_count == MAX_STEPS)
            return FAIL(error, STATUS_BAD_INPUT, "a scenario has at most %d steps", MAX_STEPS);
        struct step *step = &scenario->steps[scenario->step_count];
        if (!parse_step(word, known_operations, step, error))
            return false;
        if (step->timed)
            scenario->headline = scenario->step_count;
        if (step->role <= ROLE_Z)
            scenario->least_threads = max_size(scenario->least_threads, (size_t)step->role + 1);
        scenario->step_count++;
    }
    return scenario->headline < MAX_STEPS ||
           FAIL(error, STATUS_BAD_INPUT, "a scenario needs a step outside brackets, to be timed");
}

struct scenario scenario_of_event(const struct event *event) {
    struct scenario scenario;
    struct error error;
    __attribute__((unused)) bool parsed = parse_scenario(event, OP_COUNT, &scenario, &error);
    assert(parsed);
    return scenario;
}

bool scenario_of_steps(const char *steps, struct scenario *scenario, struct error *error) {
    struct event event = {.name = "CUSTOM",
                          .steps = steps,
                          .description = "the last timed step of your scenario",
                          .outcome = OUTCOME_UNKNOWN};
    if (!parse_scenario(&event, USER_OPERATION_COUNT, scenario, error))
        return false;
    return scenario->steps[scenario->headline].role <= ROLE_Z ||
           FAIL(error, STATUS_BAD_INPUT,
                "the last timed step gives the answer, so it must be that of x, y or z");
}

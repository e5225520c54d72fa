/* Reads steps. An error quotes the word that it is about. */

#include "engine/scenario.h"

#include "base/memory.h"
#include "base/parse.h"
#include "base/text.h"

#include <assert.h>
#include <string.h>

const char *const state_names[STATE_COUNT + 1] = {"modified", "owned",   "exclusive",
                                                  "shared",   "invalid", NULL};
const char *const role_names[ROLE_COUNT] = {"x", "y", "z", "rest", "others", "all"};

#define SEPARATORS " ,;\t\r\n"
#define BRACKETS "(){}"

struct reader {
    struct scenario *scenario;
    const char *operation_names[OP_COUNT];
    size_t group; /* 0 outside braces */
    size_t group_count;
    bool is_in_brackets;
};

bool blame_step(const struct scenario *scenario, size_t index, struct error *error) {
    const struct step *step = &scenario->steps[index];
    return FAIL(error, STATUS_BAD_INPUT, "step %zu, '%.*s': %s", index + 1,
                (int)min_size(step->word_length, 80), scenario->event.steps + step->word_start,
                error->message);
}

static bool read_name(struct scenario *scenario, const char *text, struct step *step,
                      struct error *error) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    if (text && (!text[0] || text[strspn(text, letters)] || strlen(text) > LONGEST_NAME))
        return FAIL(error, STATUS_BAD_INPUT,
                    "a line's name is 1 to %d letters, digits or underscores", LONGEST_NAME);
    while (step->name < scenario->name_count &&
           !text_equal(scenario->names[step->name], text ? text : ""))
        step->name++;
    if (step->name == MOST_NAMES)
        return FAIL(error, STATUS_BAD_INPUT, "a scenario has at most %d names of lines",
                    MOST_NAMES);
    snprintf(scenario->names[step->name], LONGEST_NAME + 1, "%s", text ? text : "");
    scenario->name_count = max_size(scenario->name_count, step->name + 1);
    return true;
}

/* ROLE:OPERATION[@NAME][*COUNT] */
static bool read_step(struct reader *reader, char *word, struct step *step, struct error *error) {
    char *count_text = word;
    char *name = strsep(&count_text, "*");
    char *operation_text = strsep(&name, "@");
    const char *role_text = strsep(&operation_text, ":");
    if (!operation_text)
        return FAIL(error, STATUS_BAD_INPUT,
                    "it is not a step such as x:store, (y:load) or y:load@data*16");
    size_t role = 0;
    size_t operation = 0;
    int64_t count = 1;
    if (!parse_name(role_text, NAMES(role_names, ROLE_COUNT), "role", &role, error) ||
        !parse_name(operation_text, NAMES(reader->operation_names, OP_COUNT), "operation",
                    &operation, error))
        return false;
    if (count_text && !parse_integer(count_text, 1, MOST_NAMED_LINES, &count, error))
        return FAIL(error, STATUS_BAD_INPUT, "the number of lines: %s", error->message);
    step->role = (enum role)role;
    step->operation = (enum operation)operation;
    step->line_count = (size_t)count;
    if (operations[operation].access != ACCESS_NONE)
        return read_name(reader->scenario, name, step, error);
    return (!name && !count_text) ||
           FAIL(error, STATUS_BAD_INPUT, "%s touches no line", operations[operation].name);
}

/* Returns what is wrong with it there, or null. */
static const char *read_bracket(struct reader *reader, char bracket) {
    const struct scenario *scenario = reader->scenario;
    if (reader->group && bracket != '}')
        return "is inside a group, which is timed as a whole and holds only steps";
    if ((bracket == '}' && !reader->group) || (bracket == ')' && !reader->is_in_brackets))
        return "closes nothing";
    if (bracket == '(' && reader->is_in_brackets)
        return "is inside other brackets";
    if (bracket == '}' &&
        (!scenario->step_count || scenario->steps[scenario->step_count - 1].group != reader->group))
        return "closes an empty group";
    if (bracket == '(' || bracket == ')')
        reader->is_in_brackets = bracket == '(';
    else
        reader->group = bracket == '{' ? ++reader->group_count : 0;
    return NULL;
}

static bool read_words(struct reader *reader, struct error *error) {
    struct scenario *scenario = reader->scenario;
    const char *text = scenario->event.steps;
    for (size_t at = strspn(text, SEPARATORS); text[at]; at += strspn(text + at, SEPARATORS)) {
        size_t length = strcspn(text + at, SEPARATORS BRACKETS);
        const char *fault = length ? NULL : read_bracket(reader, text[at]);
        if (fault)
            return FAIL(error, STATUS_BAD_INPUT, "the '%c' at column %zu %s", text[at], at + 1,
                        fault);
        if (!length) {
            at++;
            continue;
        }
        if (scenario->step_count == MAX_STEPS)
            return FAIL(error, STATUS_BAD_INPUT, "a scenario has at most %d steps", MAX_STEPS);
        struct step *step = &scenario->steps[scenario->step_count];
        *step = (struct step){.timed = !reader->is_in_brackets,
                              .group = reader->group,
                              .but_role = ROLE_COUNT,
                              .word_start = at,
                              .word_length = length};
        AUTO_FREE char *word = text_of("%.*s", (int)length, text + at);
        if (!read_step(reader, word, step, error))
            return blame_step(scenario, scenario->step_count, error);
        scenario->step_count++;
        at += length;
    }
    return (!reader->group && !reader->is_in_brackets) ||
           FAIL(error, STATUS_BAD_INPUT, "the last '%c' is never closed",
                reader->group ? '{' : '(');
}

static bool parse_scenario(const struct event *event, bool is_users, struct scenario *scenario,
                           struct error *error) {
    *scenario = (struct scenario){
        .event = *event, .headline = MAX_STEPS, .least_threads = event->manner == AT_ONCE ? 2 : 1};
    struct reader reader = {.scenario = scenario};
    for (size_t i = 0; i < OP_COUNT; i++)
        reader.operation_names[i] =
            is_users && operations[i].is_internal ? NULL : operations[i].name;
    if (!read_words(&reader, error) || !join_waits(scenario, error))
        return false;
    for (size_t i = 0; i < scenario->step_count; i++) {
        const struct step *step = &scenario->steps[i];
        if (step->timed)
            scenario->headline = i;
        if (is_one_thread(step->role))
            scenario->least_threads = max_size(scenario->least_threads, (size_t)step->role + 1);
    }
    return scenario->headline < MAX_STEPS ||
           FAIL(error, STATUS_BAD_INPUT, "a scenario needs a step outside brackets, to be timed");
}

struct scenario scenario_of_event(const struct event *event) {
    struct scenario scenario;
    struct error error;
    __attribute__((unused)) bool parsed = parse_scenario(event, false, &scenario, &error);
    assert(parsed);
    return scenario;
}

bool scenario_of_steps(const char *steps, struct scenario *scenario, struct error *error) {
    struct event event = {.name = "CUSTOM",
                          .steps = steps,
                          .description = "the last timed step of your scenario",
                          .outcome = OUTCOME_UNKNOWN};
    if (!parse_scenario(&event, true, scenario, error))
        return false;
    const struct step *headline = &scenario->steps[scenario->headline];
    if (is_one_thread(headline->role) || headline->group)
        return true;
    error_set(error, STATUS_BAD_INPUT,
              "the last timed step gives the answer, so it must be that of x, y or z, or a wait");
    return blame_step(scenario, scenario->headline, error);
}

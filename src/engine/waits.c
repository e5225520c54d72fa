/* The rules for groups and waits. In a group, each thread makes its own steps in order, and every
 * wait is for a write that comes earlier. So no scenario can hang. */

#include "base/memory.h"
#include "engine/scenario.h"

/* Groups that a wait makes are numbered above those in braces. */
static bool is_in_braces(const struct step *step) {
    return step->group && step->group <= MAX_STEPS;
}

/* The place of the step that a wait is for, or MAX_STEPS. A volley waits for its partner. */
static size_t awaited_step(const struct scenario *scenario, size_t wait) {
    for (size_t i = wait; i-- > 0;)
        if (writes_word(&operations[scenario->steps[i].operation]) &&
            scenario->steps[i].name == scenario->steps[wait].name)
            return i;
    return MAX_STEPS;
}

static bool waits(const struct scenario *scenario, size_t index) {
    enum move_kind kind = operations[scenario->steps[index].operation].kind;
    return kind == MOVE_WAIT || (kind == MOVE_VOLLEY && index > 0);
}

/* Each of these returns what is wrong with the step, or null. */

static const char *join_wait(struct scenario *scenario, size_t index) {
    struct step *steps = scenario->steps;
    struct step *wait = &steps[index];
    size_t write = awaited_step(scenario, index);
    if (write == MAX_STEPS)
        return "no earlier step writes to this line, so the wait would never end";
    if (steps[write].role == wait->role)
        return "a thread cannot wait for its own write";
    for (const struct step *other = steps; other < steps + scenario->step_count; other++) {
        if (other->name == wait->name && other->line_count > 1)
            return "a wait polls one line, so no step may give that line's name a count";
        if (other->name == wait->name && other->operation == OP_TAS)
            return "a TAS may leave its line as it was, so a waiter could miss it. Use swap";
    }
    wait->but_role = steps[write].role;
    if (wait->group && wait->group == steps[write].group)
        return NULL;
    size_t group = wait->group ? wait->group : MAX_STEPS + 1 + index;
    size_t first = write;
    while (first && steps[first].group && steps[first - 1].group == steps[first].group)
        first--;
    for (struct step *step = &steps[first]; step <= wait; step++) {
        if (is_in_braces(step) && step->group != group)
            return "a group lies between this wait and its write. Put both in that group";
        step->group = group;
        step->timed = wait->timed;
    }
    return NULL;
}

static const char *check_member(struct scenario *scenario, size_t index) {
    static const size_t threads_for[ROLE_COUNT] = {
        [ROLE_REST] = 3, [ROLE_OTHERS] = 4, [ROLE_ALL] = 2};
    struct step *step = &scenario->steps[index];
    const struct step *before = index && step[-1].group == step->group ? step - 1 : NULL;
    if (!before)
        return is_one_thread(step->role)
                   ? NULL
                   : "a group, or the write that is waited for, must start with x, y or z";
    if (!is_one_thread(step->role) && writes_word(&operations[step->operation]))
        return "in a group, only x, y or z may write";
    if (!waits(scenario, index)) {
        step->but_role = before->but_role;
        return before->role == step->role ? NULL
                                          : "a group can pass to another thread only by a wait";
    }
    /* After another waiter, these are only further ones, and there may be none. */
    if (!waits(scenario, index - 1))
        scenario->least_threads = max_size(scenario->least_threads, threads_for[step->role]);
    return NULL;
}

bool join_waits(struct scenario *scenario, struct error *error) {
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < scenario->step_count; i++) {
            const char *fault = NULL;
            if (pass == 0 && waits(scenario, i))
                fault = join_wait(scenario, i);
            else if (pass == 1 && scenario->steps[i].group)
                fault = check_member(scenario, i);
            if (!fault)
                continue;
            error_set(error, STATUS_BAD_INPUT, "%s", fault);
            return blame_step(scenario, i, error);
        }
    return true;
}

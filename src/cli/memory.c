#include "studies/memory.h"

#include "cli/command.h"

bool command_memory(struct invocation *invocation, struct session *session, struct error *error) {
    const struct options *options = invocation->options;
    struct memory_request request = {.cpu = (int)given_or(options->cpu[0], ABSENT),
                                     .home = (int)given_or(options->home, ABSENT),
                                     .max_bytes = count_or(options->memory_bytes, 0),
                                     .small_pages = options->small_pages,
                                     .loaded = options->loaded};
    return study_carry_out(memory_study(session, &request, error), session,
                           count_or(options->runs, 1), error);
}

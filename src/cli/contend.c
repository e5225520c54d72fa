#include "studies/contend.h"

#include "base/memory.h"
#include "cli/sweep.h"

bool command_contend(struct invocation *invocation, struct session *session, struct error *error) {
    const struct options *options = invocation->options;
    struct contend_request request = DEFAULT_CONTEND_REQUEST;
    request.writer_count = count_or(options->writers, request.writer_count);
    const char *names[GRID_OPERATION_COUNT];
    bool chosen[GRID_OPERATION_COUNT];
    for (size_t i = 0; i < GRID_OPERATION_COUNT; i++)
        names[i] = operations[grid_operations[i]].name;
    if (!parse_name_set(options->operations ? options->operations : "all",
                        NAMES(names, GRID_OPERATION_COUNT), "operation", chosen, error))
        return FAIL(error, STATUS_BAD_INPUT, "--operations: %s", error->message);
    for (size_t i = 0; i < GRID_OPERATION_COUNT; i++)
        request.leaves_out[grid_operations[i]] = !chosen[i];
    AUTO(sweep_options_free) struct sweep_options sweep = {0};
    if (!sweep_options_read(options, session->topology, &sweep, error))
        return false;
    request.sweep = sweep.request;
    return study_carry_out(contend_study(session, &request, error), session,
                           count_or(options->runs, 1), error);
}

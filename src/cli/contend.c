#include "studies/contend.h"

#include "base/memory.h"
#include "cli/command.h"

bool command_contend(struct invocation *invocation, struct session *session, struct error *error) {
    const struct options *options = invocation->options;
    struct contend_request request = DEFAULT_CONTEND_REQUEST;
    request.spacing = (enum spacing)given_or(options->placement, SPACING_COMPACT);
    request.home = (int)given_or(options->home, ABSENT);
    request.think_ns = (double)given_or(options->think_ns, 0);
    if (options->duration_s > 0)
        request.duration_s = options->duration_s;

    struct name_table writes =
        NAMES_IN(operations + OP_STORE, GRID_OPERATION_COUNT - OP_STORE, name);
    if (options->operations && !parse_name_set(options->operations, writes, "operation",
                                               request.operations + OP_STORE, error))
        return FAIL(error, STATUS_BAD_INPUT, "--operations: %s", error->message);
    AUTO(number_list_free) struct number_list counts = {0};
    if (options->threads_list &&
        !number_list_parse(options->threads_list, MAX_CPUS, &counts, error))
        return FAIL(error, STATUS_BAD_INPUT, "--threads: %s", error->message);
    if (options->cpus && options->placement != UNSET)
        return FAIL(error, STATUS_BAD_INPUT, "give --cpus or --placement, not both");
    AUTO(cpu_list_free) struct cpu_list cpus = {0};
    if (options->cpus && !names_match(options->cpus, "all") &&
        !read_distinct_cpus(options->cpus, session->topology, &cpus, error))
        return false;
    request.thread_counts = counts.count ? &counts : NULL;
    request.cpus = cpus.count ? &cpus : NULL;
    return study_carry_out(contend_study(session, &request, error), session,
                           count_or(options->runs, 1), error);
}

#include "studies/matrix.h"

#include "base/memory.h"
#include "cli/command.h"
#include "machine/placement.h"
#include "results/matrix.h"

bool command_matrix(struct invocation *invocation, struct session *session, struct error *error) {
    const struct options *options = invocation->options;
    AUTO(cpu_list_free) struct cpu_list cpus = {0};
    if (!options->cpus || names_match(options->cpus, "all"))
        cpus = usable_cpus(session->topology, !options->cpus);
    else if (!read_distinct_cpus(options->cpus, session->topology, &cpus, error))
        return false;

    size_t passes = count_or(options->passes, 3);
    size_t runs = min_size(passes, SPREAD_RUNS);
    struct matrix_request request = {.event = event_in_grid(OP_LOAD, STATE_MODIFIED),
                                     .settings = common_settings(options),
                                     .cpus = &cpus,
                                     .passes = passes,
                                     .runs = runs,
                                     .tightest_count =
                                         count_or(options->set_size, DEFAULT_TIGHTEST)};
    struct scenario own;
    if (options->steps && options->events.count)
        return FAIL(error, STATUS_BAD_INPUT, "give -t or --steps, not both");
    if (options->steps && !scenario_of_steps(options->steps, &own, error))
        return FAIL(error, STATUS_BAD_INPUT, "--steps: %s", error->message);
    if (options->steps)
        request.event = &own.event;
    if (options->events.count &&
        !event_find(options->events.items[options->events.count - 1], &request.event, error))
        return FAIL(error, STATUS_BAD_INPUT, "-t: %s", error->message);
    if (options->set_size != UNSET && request.tightest_count > cpus.count)
        return FAIL(error, STATUS_BAD_INPUT, "--tightest %zu is more than the matrix's %zu CPUs",
                    request.tightest_count, cpus.count);
    return study_carry_out(matrix_study(session, &request, error), session, runs, error);
}

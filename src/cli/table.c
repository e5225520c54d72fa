#include "studies/table.h"

#include "base/memory.h"
#include "cli/command.h"

bool command_table(struct invocation *invocation, struct session *session, struct error *error) {
    const struct options *options = invocation->options;
    struct table_request request = DEFAULT_TABLE_REQUEST;
    request.settings = common_settings(options);
    request.pairs = count_or(options->pairs, request.pairs);
    if (options->precision > 0)
        request.precision = options->precision;
    if (options->homes && !parse_name_set(options->homes, NAMES(homing_names, HOMING_COUNT), "home",
                                          request.homings, error))
        return FAIL(error, STATUS_BAD_INPUT, "--home: %s", error->message);
    return study_carry_out(table_study(session, &request, error), session,
                           count_or(options->runs, 1), error);
}

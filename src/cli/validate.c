#include "studies/validate.h"

#include "base/memory.h"
#include "cli/command.h"

#include <string.h>

/* The names after -e that are meant for the timing checks, or for the counters. Empty if none. */
static char *names_for(const struct options *options, bool timing) {
    char *names = text_of("%s", "");
    for (size_t i = 0; i < options->events.count; i++) {
        AUTO_FREE char *list = text_of("%s", options->events.items[i]);
        for (char *rest = list; rest;) {
            const char *name = strsep(&rest, ",");
            if (timing && names_match(name, "all"))
                name = "timing";
            if (is_timing_check(name) != timing)
                continue;
            AUTO_FREE char *before = names;
            names = text_of("%s%s%s", before, before[0] ? "," : "", name[0] ? name : " ");
        }
    }
    return names;
}

bool command_validate_timing(struct invocation *invocation, struct session *session,
                             struct error *error) {
    AUTO_FREE char *names = names_for(invocation->options, true);
    return study_carry_out(validate_study(session, names[0] ? names : NULL, error), session, 1,
                           error);
}

/* A check that was asked for by name has to be had. */
static bool check_verdicts(const json_t *result, bool were_named, struct error *error) {
    size_t wrong = 0;
    size_t skipped = 0;
    const char *reason = "";
    FOR_EACH_ITEM (check, json_object_get(result, "checks")) {
        wrong += has_text(check, "verdict", "wrong");
        skipped += has_text(check, "verdict", "skipped");
        reason = has_text(check, "verdict", "skipped") ? get_text(check, "reason") : reason;
    }
    if (wrong)
        return FAIL(error, STATUS_CHECK_FAILED, "%zu of the checks did not hold", wrong);
    return !were_named || skipped < json_array_size(json_object_get(result, "checks")) ||
           FAIL(error, STATUS_UNSUPPORTED, "%s", reason);
}

bool command_validate(struct invocation *invocation, struct error *error) {
    const struct options *options = invocation->options;
    AUTO_FREE char *counter_names = names_for(options, false);
    AUTO_FREE char *timing_names = names_for(options, true);
    bool were_named = options->events.count;
    /* Another processor's counters can be planned from here, but not its timing. */
    return ((were_named && !counter_names[0]) ||
            validate_with_counters(invocation, were_named ? counter_names : NULL, error)) &&
           ((were_named && !timing_names[0]) || options->cpu_model ||
            run_on_machine(invocation, error)) &&
           check_verdicts(document_find(invocation->document, "validate"), were_named, error);
}

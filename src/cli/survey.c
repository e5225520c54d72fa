#include "studies/survey.h"

#include "cli/command.h"

bool command_survey(struct invocation *invocation, struct session *session, struct error *error) {
    double budget_s = invocation->options->budget_s > 0 ? invocation->options->budget_s : 60;
    if (budget_s < 1)
        return FAIL(error, STATUS_BAD_INPUT, "--budget: a survey needs at least 1 s");
    return study_survey(session, budget_s, error);
}

bool command_doctor(struct invocation *invocation, struct session *session, struct error *error) {
    (void)invocation;
    (void)error;
    study_doctor(session);
    return true;
}

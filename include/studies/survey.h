#pragma once

#include "studies/session.h"

/* Every study, inside a time budget, each repeated on fresh memory at different moments. */
bool study_survey(struct session *session, double budget_s, struct error *error);

/* Adds the doctor's result. It reads, and changes nothing. */
void study_doctor(struct session *session);

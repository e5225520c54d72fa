#pragma once

/* A hand-over to many waiters, a message of many lines, and what timing shows of the protocol. */

#include "studies/study.h"

struct study *transfers_study(const struct session *session, struct error *error);

#pragma once

/* The timing checks: the engine's figures against a second method, and what the method assumes. */

#include "studies/study.h"

/* Whether a name given to `validate -e` is meant for these checks. */
bool is_timing_check(const char *name);

/* `names`, parted by commas, picks checks by how their names begin; null for all. The checks are
 * added to the document's validate result, if it has one. */
struct study *validate_study(const struct session *session, const char *names, struct error *error);

/* Marks, in every result of the document, the figures that a failed timing check speaks for. */
void mark_disputed(json_t *document);

#pragma once

/* Counts where the headline step's data came from, in passes of their own. */

#include "counters/counter.h"
#include "engine/engine.h"
#include "engine/trial.h"

/* The event's count for one operation of the headline step, less that on a line in L1. */
bool count_per_operation(struct engine *engine, const struct trial *trial,
                         const struct processor *processor, struct event_code *code, double *count,
                         struct error *error);

/* The origins from which the trial's data may rightly come; 0 if it should hit in L1. */
unsigned expected_origins(const struct topology *topology, const struct trial *trial);

/* An event_verifier. Fails with STATUS_CHECK_FAILED if the counts do not fit the event. */
bool verify_sources(const struct processor *processor, struct engine *engine,
                    const struct trial *trial, json_t *result, struct error *error);

#pragma once

#include "engine/sampler.h"
#include "engine/script.h"

/* Plays the script until its batches fit the timer, and the core clocks and the headline's latency
 * have settled. */
bool warm_up(struct engine *engine, struct script *script, const struct sampling *sampling,
             struct error *error);

#pragma once

#include "engine/script.h"

/* Plays the script until its batches fit the timer, every core is at speed, and the core clock and
 * the headline's latency have settled. */
bool warm_up(struct engine *engine, struct script *script, size_t least_batch, double deadline_ns,
             struct error *error);

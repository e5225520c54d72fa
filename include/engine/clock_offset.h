#pragma once

/* A window that starts on one CPU and ends on another is read from two clocks, which may be set
 * apart. That adds to a hand-over one way what it takes from the other. */

#include "engine/script.h"

/* Fills in the script's offsets. Each pair of CPUs is measured once in a run. */
bool find_clock_offsets(struct engine *engine, struct script *script, struct error *error);

#pragma once

#include "base/random.h"
#include "engine/rig.h"

struct timer {
    double ticks_per_ns;
    double step_ticks; /* the least that it moves by */
};

/* A rig with its calibration. One engine serves a whole run. */
struct engine {
    struct rig *rig;
    struct timer timer;
    struct random random;
    double *settled_ticks_per_cycle; /* by CPU number; 0 until the CPU has been warmed up */
};

/* Takes over the rig, even if it fails, and measures the timer's rate and step. */
bool engine_open(struct engine *engine, struct rig *rig, uint64_t seed, struct error *error);
void engine_close(struct engine *engine);

double engine_now_ns(const struct engine *engine);

/* From the readings of delays of random length, which it sorts. NaN if they span too few steps. */
double timer_step_of(double *ticks, size_t count);

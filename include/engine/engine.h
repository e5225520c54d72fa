#pragma once

#include "base/index.h"
#include "base/random.h"
#include "engine/doubt.h"
#include "engine/rig.h"

struct timer {
    double ticks_per_ns;
    double step_ticks; /* the least that it moves by */
};

struct core_clock {
    double settled_ticks_per_cycle; /* 0 until the CPU has been warmed up */
    double awake_since_ns;
};

/* A rig with its calibration. One engine serves a whole run. */
struct engine {
    struct rig *rig;
    struct timer timer;
    struct random random;
    struct core_clock *clocks;    /* by CPU number */
    double *kind_ticks_per_cycle; /* by kind of core: the fastest that one has settled at, or 0 */
    size_t cycles_laid;           /* it changes whenever the last cycle is lost */
    struct index offset_pairs;    /* of CPUs, the lower first */
    double *offsets_ns;           /* by pair: how far the second's timer is ahead */
    struct cpu_list awake;
    struct cpu_list upcoming; /* CPUs that will soon be needed, soonest first */
    size_t bystanders;        /* how many of those awake have no part in the present work */
};

/* Takes over the rig, even if it fails, and measures the timer's rate and step. */
bool engine_open(struct engine *engine, struct rig *rig, uint64_t seed, struct error *error);
void engine_close(struct engine *engine);

double engine_now_ns(const struct engine *engine);

/* How long to time a chain for, so that the timer's step hardly matters. */
double engine_gauge_ticks(const struct engine *engine);

/* The most loop turns of the random delay before a window, which makes a coarse timer round evenly.
 */
uint32_t engine_longest_delay(const struct engine *engine);

/* What a flush adds to the load that follows it. The port must have a flush. */
double engine_flush_effect_ns(struct engine *engine);

/* Firmware may turn a flush into a no-op. Any cache beyond the core's own takes longer than this.
 */
#define LEAST_FLUSH_EFFECT_NS 5.0

/* What follows uses memory that has not been used before. */
void engine_renew_memory(struct engine *engine);

/* Lays a cycle in as many orders as it takes to keep a prefetcher from learning it. */
bool engine_lay_cycle(struct engine *engine, struct cycle *cycle, struct error *error);

/* From the readings of delays of random length, which it sorts. NaN if they span too few steps. */
double timer_step_of(double *ticks, size_t count);

/* The one rule for disturbed work: it is done again, a few times and while that costs little. */
struct attempts {
    double start_ns;
    size_t made;
};

struct attempts attempts_begin(const struct engine *engine);

/* Call after each attempt, with its doubts. */
bool should_try_again(struct engine *engine, struct attempts *attempts, doubt_set doubts);

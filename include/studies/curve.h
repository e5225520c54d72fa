#pragma once

/* Latency against working-set size, and the levels that it shows. */

#include "studies/chaser.h"

struct curve_point {
    struct figure figure;
    size_t bytes;
};

struct memory_curve {
    struct chaser chaser;
    struct curve_point *points; /* by size */
    size_t point_count;
};

/* For a curve whose chaser is planned, and which will move no more. Returns the seconds that a run
 * should take. */
double curve_plan(struct memory_curve *curve);
bool curve_run(struct memory_curve *curve, struct session *session, double deadline_s,
               struct error *error);
void curve_record(const struct memory_curve *curve, const struct session *session, json_t *result);
void curve_release(struct memory_curve *curve);

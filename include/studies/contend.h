#pragma once

/* 1 to N threads on one line, and how far apart two hot variables must be. */

#include "studies/sweep.h"

struct contend_request {
    struct sweep_request sweep;
    bool leaves_out[OP_COUNT]; /* of the grid's operations */
    size_t writer_count;       /* beside readers, as far as one thread is left to read */
};

#define DEFAULT_CONTEND_REQUEST                                                                    \
    ((struct contend_request){.sweep = DEFAULT_SWEEP_REQUEST, .writer_count = 1})

struct study *contend_study(const struct session *session, const struct contend_request *request,
                            struct error *error);

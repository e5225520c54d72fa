#pragma once

/* The main job: one operation on a line in one state and place. */

#include "engine/trial.h"
#include "studies/session.h"

/* Adds to an event's result what a further pass finds. With a null result, it only checks that it
 * can. */
typedef bool event_verifier(struct engine *engine, const struct trial *trial, json_t *result,
                            struct error *error);

struct event_request {
    event_verifier *verifier; /* may be null */
    const struct scenario *scenarios;
    size_t scenario_count;
    bool skip_what_cannot_run;
    struct role_request roles;
    struct trial_settings settings;
    size_t samples;            /* 0: the default */
    double precision, limit_s; /* 0: none; the default */
    size_t runs;
    size_t printed_samples;
    bool shows_size; /* the classic "Data size" line */
};

/* Plans every scenario before it measures any, and adds one result for each. */
bool study_events(struct session *session, const struct event_request *request,
                  struct error *error);

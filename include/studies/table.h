#pragma once

/* Every operation, on every state, at every distance. */

#include "studies/study.h"

enum homing { HOMED_AT_HOLDER, HOMED_AT_REQUESTER, HOMED_AT_THIRD, HOMING_COUNT };
extern const char *const homing_names[HOMING_COUNT];

struct table_request {
    bool homings[HOMING_COUNT]; /* a table for each */
    struct trial_settings settings;
    size_t pairs;
    double precision;
};

#define DEFAULT_TABLE_REQUEST                                                                      \
    ((struct table_request){                                                                       \
        .homings = {true}, .settings = DEFAULT_TRIAL_SETTINGS, .pairs = 3, .precision = 0.01})

struct study *table_study(const struct session *session, const struct table_request *request,
                          struct error *error);

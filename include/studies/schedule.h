#pragma once

/* When figures are taken. */

#include "studies/figure.h"

/* Zeroed, it is empty. */
struct schedule {
    struct figure **figures;
    size_t count;
};

void schedule_add(struct schedule *schedule, struct figure *figure);
void schedule_free(struct schedule *schedule);

/* Takes the figures in order, and passes over those that would end after `deadline_s`. The cores of
 * those to come are woken early enough to be at speed by their turn. */
bool schedule_take(const struct schedule *schedule, struct session *session, double deadline_s,
                   struct error *error);

/* Ends the measuring. Chooses one placement for each pair of CPUs, and retakes, until `deadline_s`,
 * the session's figures that are not from it or were always disturbed. */
bool settle_figures(struct session *session, double deadline_s, struct error *error);

/* For when they have been recorded, before they are freed. */
void forget_figures(struct session *session);

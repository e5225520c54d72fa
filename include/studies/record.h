#pragma once

/* Writes the measurement record, which is the same wherever an event is timed. */

#include "engine/state_check.h"
#include "studies/tally.h"

/* Writes the figure as NAME_UNIT, its spread between runs as NAME_spread_UNIT, and its doubts,
 * which also become warnings of `result`. One that has no value says why. */
void record_tally(json_t *result, json_t *record, const struct session *session, const char *name,
                  const char *unit, const struct tally *tally);

/* The same for one of a figure's values. Returns that value. */
double record_figure(json_t *result, json_t *record, const struct session *session,
                     const char *name, const char *unit, const struct figure *figure, size_t which);

/* What is measured, less the CPUs. */
void record_event(json_t *record, const struct session *session, const struct event *event,
                  const struct trial_settings *settings);
void record_distance(json_t *record, const struct topology *topology,
                     const struct distance *distance);

/* The event, and where it runs. */
void record_trial(json_t *record, const struct session *session, const struct trial *trial);

/* How much it costs; nulls if nothing has been measured. */
void record_latency(json_t *result, json_t *record, const struct session *session,
                    const struct tally *tally);
/* For a window that crosses threads: the first waiter's time, and the clocks' offset, if any. */
void record_waiters(json_t *record, const struct measurement *measurement);

void record_observation(json_t *record, const struct observation *observation);

/* Adds their codes to the record's `doubts`, and their remedies to the result's warnings. */
void record_doubts(json_t *result, json_t *record, doubt_set doubts);
void warn_of_doubts(json_t *result, doubt_set doubts);

/* Adds to `doubts` if the kernel will not say where the memory is. */
bool verify_placement(struct session *session, doubt_set *doubts, struct error *error);

/* Fills a reading from a trial's measurement, with the doubts that only the trial can raise. */
void read_trial(struct reading *reading, const struct topology *topology, const struct trial *trial,
                const struct measurement *measurement);

/* For a figure of memory on this node. */
doubt_set doubts_of_home(const struct topology *topology, int home);

/* For a result that says its lines are homed at this CPU. */
void warn_of_other_home(json_t *result, const struct topology *topology, int holder);

/* The 95% interval of the figure's first value, within a run. */
void record_interval(json_t *record, const struct session *session, const char *key,
                     const struct figure *figure);

#pragma once

/* Writes the measurement record, which is the same wherever an event is timed. */

#include "engine/state_check.h"
#include "studies/session.h"

/* One figure's values, a run each. Zeroed, it is empty. */
struct runs {
    double *values;
    size_t count;
};

void runs_add(struct runs *runs, double value);
void runs_free(struct runs *runs);

/* The median, so that one run at a bad moment does not move it. */
double runs_figure(const struct runs *runs);

/* A copy without the few that lie far from the median. It outvotes a run on a machine that had
 * changed; left in the spread, that run would hide every real difference from a comparison. */
struct runs usual_runs(const struct runs *runs);

/* Whether two readings of one thing differ as only a change in the machine explains. `grain_ns` is
 * what the timer may add. */
bool are_far_apart(double a_ns, double b_ns, double grain_ns);

/* Writes the figure as NAME_UNIT and its spread between runs as NAME_spread_UNIT. */
void record_runs(json_t *record, const char *name, const char *unit, const struct runs *runs);

/* What the runs of one trial have found. */
struct latency {
    struct runs runs_ns;
    double interval_squares_ns, core_ghz_sum; /* summed over the runs */
    size_t samples, retaken, batch;
    size_t doubted_runs[DOUBT_COUNT];
};

void latency_add(struct latency *latency, const struct trial *trial,
                 const struct measurement *measurement);
/* The median outvotes a doubt that few of the runs had. */
doubt_set latency_doubts(const struct latency *latency);
void latency_free(struct latency *latency);

/* What is measured, less the CPUs. */
void record_event(json_t *record, const struct session *session, const struct event *event,
                  const struct trial_settings *settings);
void record_distance(json_t *record, const struct topology *topology,
                     const struct distance *distance);

/* The event, and where it runs. */
void record_trial(json_t *record, const struct session *session, const struct trial *trial);

/* How much it costs; nulls if nothing has been measured. */
void record_latency(json_t *record, const struct session *session, const struct latency *latency);
void record_observation(json_t *record, const struct observation *observation);

/* The codes alone, for a cell; and as warnings with their remedies, for a result. */
void record_doubts(json_t *record, doubt_set doubts);
void warn_of_doubts(json_t *result, doubt_set doubts);

/* Adds to `doubts` if the kernel will not say where the memory is. */
bool verify_placement(struct session *session, doubt_set *doubts, struct error *error);

void record_unmeasured(json_t *result, json_t *record);

/* For a result that says its lines are homed at this CPU. */
void warn_of_other_home(json_t *result, const struct topology *topology, int holder);

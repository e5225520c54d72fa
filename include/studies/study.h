#pragma once

/* A whole-machine study is planned once, run any number of times, and recorded once. That lets a
 * survey interleave studies, so that each figure is repeated at different moments. */

#include "studies/record.h"
#include "studies/schedule.h"

/* So many runs, each on fresh memory, are enough to give a figure its spread. */
enum { SPREAD_RUNS = 5 };

struct study {
    double expected_s; /* for one run */
    /* Stops between figures once the session's elapsed time passes `deadline_s`. */
    bool (*run)(struct study *study, struct session *session, double deadline_s,
                struct error *error);
    /* Adds results for whatever has been measured, which may be nothing. */
    void (*record)(struct study *study, struct session *session);
    void (*free)(struct study *study);
    doubt_set doubts;
    size_t run_count; /* how many runs are planned, for the estimate */
};

/* One run, on fresh memory whose placement is checked afterwards. */
bool study_run_once(struct study *study, struct session *session, double deadline_s,
                    struct error *error);

/* When the retakes of work that began at `start_s` must end, where no budget says. */
double retake_deadline_s(const struct session *session, double start_s);

/* Runs, settles, records and frees. Fails at once for a null study, whose maker has set the error.
 */
bool study_carry_out(struct study *study, struct session *session, size_t runs,
                     struct error *error);

/* A result with the study's warnings and, in a dry run, its estimate. */
json_t *study_add_result(const struct study *study, struct session *session, const char *kind);

/* 1, 2, 3, 4, 6, 8, 12 ... and then `most`; after that, something larger. */
size_t next_count(size_t count, size_t most);

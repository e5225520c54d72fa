#pragma once

/* What the counter commands share. */

#include "counters/child.h"
#include "counters/counter.h"

struct counting_job {
    struct processor processor;
    const char *const *words; /* the command; none for a dry run or a live watch */
    size_t word_count;
    bool dry_run;
    json_t *document;
    double interval_s; /* 0: none */
    /* Given a result of the same kind that holds one interval. May be null. */
    bool (*show_interval)(void *context, json_t *result, struct error *error);
    void *context;
    int exit_status; /* out: the command's */
    bool is_partial; /* out: the command crashed, or left processes running */
};

/* A result that names the processor and the command, and is in no document yet. */
json_t *job_new_result(const struct counting_job *job, const char *kind);
void job_add_result(const struct counting_job *job, json_t *result);

/* Writes the exit status of a command that has ended, and warns if its run was not whole. */
void job_end(struct counting_job *job, const struct child *child, json_t *result);

/* Where an event exists on only one kind of core, keeps the command there and says so. */
bool job_confine(const struct counting_job *job, const struct child *child,
                 const struct event_code *code, json_t *result, struct error *error);

struct stat_request {
    const char *const *lists;
    size_t list_count;
    bool ports, cache;
};
bool count_command(struct counting_job *job, const struct stat_request *request,
                   struct error *error);

struct profile_request {
    const char *event;
    uint64_t period; /* 0: a steady rate */
    size_t top;
    size_t ring_pages; /* a power of two; 0: as large as is allowed */
};
bool sample_command(struct counting_job *job, const struct profile_request *request,
                    struct error *error);
bool simulate_command(struct counting_job *job, const struct profile_request *request,
                      struct error *error);

/* Finds the lines that the command's threads fight over. */
bool find_sharing(struct counting_job *job, bool uses_watchpoints, struct error *error);

/* Until the command ends, `duration_s` passes (if above 0) or a signal comes. */
bool watch_l3(struct counting_job *job, double duration_s, struct error *error);

/* `names` picks checks; null for all. */
bool validate_counters(struct counting_job *job, const char *names, size_t runs,
                       struct error *error);

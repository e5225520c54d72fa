#pragma once

#include "cli/options.h"
#include "cli/output.h"
#include "studies/event.h"

/* One run of the program. */
struct invocation {
    const struct options *options;
    struct outputs outputs;
    json_t *document;          /* a command adds its results here */
    struct sources shown;      /* or, to show other documents, puts them here */
    bool is_written;           /* the command has seen to its own output */
    struct lock_run *lock_run; /* what `locks` shares with its child */
    json_t *listed_events;     /* from --event-file */
    bool is_partial;           /* a wrapped command did not run to its end */
    int exit_status;           /* of a wrapped command */
};

struct command {
    const char *name;     /* null for the main job */
    const char *operands; /* for the usage line; null if it takes none */
    const char *summary;
    const char *kinds; /* of the results that it can give, parted by spaces; null if that depends on
                          its input */
    bool wraps_a_command;
    /* `run` if it has one, which may go on to the study. A study is given a session on the machine.
     */
    bool (*study)(struct invocation *invocation, struct session *session, struct error *error);
    bool (*run)(struct invocation *invocation, struct error *error);
};
extern const struct command commands[COMMAND_COUNT];

/* "ccbench", "ccbench table". */
struct label command_invocation(enum command_id command);

bool command_event(struct invocation *invocation, struct session *session, struct error *error);
bool command_table(struct invocation *invocation, struct session *session, struct error *error);
bool command_matrix(struct invocation *invocation, struct session *session, struct error *error);
bool command_memory(struct invocation *invocation, struct session *session, struct error *error);
bool command_contend(struct invocation *invocation, struct session *session, struct error *error);
bool command_survey(struct invocation *invocation, struct session *session, struct error *error);
bool command_doctor(struct invocation *invocation, struct session *session, struct error *error);
bool command_locks(struct invocation *invocation, struct error *error);
bool command_locks_here(struct invocation *invocation, struct session *session,
                        struct error *error);
bool command_report(struct invocation *invocation, struct error *error);
bool command_compare(struct invocation *invocation, struct error *error);
bool command_stat(struct invocation *invocation, struct error *error);
bool command_profile(struct invocation *invocation, struct error *error);
bool command_sharing(struct invocation *invocation, struct error *error);
bool command_l3(struct invocation *invocation, struct error *error);
bool command_validate(struct invocation *invocation, struct error *error);
bool command_generate(struct invocation *invocation, struct error *error);

/* The two halves of `validate`. `names` picks checks; null for all that this build has. */
bool validate_with_counters(struct invocation *invocation, const char *names, struct error *error);
bool command_validate_timing(struct invocation *invocation, struct session *session,
                             struct error *error);

/* For --verify. */
event_verifier verify_with_counters;

/* Runs a study on this machine, or plans it for the one in --topology. */
bool run_on_machine(struct invocation *invocation, struct error *error);

/* What --level, -u, --width and --poll ask for. */
struct trial_settings common_settings(const struct options *options);

/* Reads --cpus where each CPU must be usable and named once. */
bool read_distinct_cpus(const char *text, const struct topology *topology, struct cpu_list *cpus,
                        struct error *error);

/* On stderr. It uses up the message. */
void print_error(struct error *error);
void print_help(enum command_id id);

/* Such as "Zen 5"; null if the counters' tables do not know it, or were left out. */
const char *microarchitecture_here(void);

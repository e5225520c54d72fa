#pragma once

/* What every study of one run shares: the machine, the engine, and the document being filled. */

#include "engine/sampler.h"
#include "machine/identity.h"
#include "results/document.h"

struct progress {
    /* Called between samples, never during one. May be null. */
    void (*show)(void *context, const char *activity, double elapsed_s, double remaining_s);
    void *context;
};

struct session {
    const struct topology *topology;
    struct port port;
    struct engine engine; /* has no rig in a dry run */
    double warm_up_s;     /* the least that waking an idle core may take, for estimates */
    json_t *document;
    struct progress progress;
    /* Studies count work in the seconds that they expect it to take. */
    double start_ns, expected_s, done_s, budget_s;
};

/* Takes over `rig`, which is null for a dry run, and describes the machine in `document`. */
bool session_open(struct session *session, const struct topology *topology, const struct port *port,
                  const struct identity *identity, struct rig *rig, uint64_t seed, json_t *document,
                  struct error *error);
void session_close(struct session *session);

static inline bool is_dry_run(const struct session *session) {
    return !session->engine.rig;
}

double session_elapsed_s(const struct session *session);

/* Plans the event on two CPUs, and times its headline step alone. `home` may be ABSENT. */
bool session_measure_pair(struct session *session, const struct event *event, const int *cpus,
                          int home, const struct sampling *sampling,
                          struct measurement *measurement, struct error *error);

/* Notes that work which was expected to take `expected_s` is done. */
void session_advance(struct session *session, const char *activity, double expected_s);

/* Writes what is known of a machine without its topology. */
void describe_identity(json_t *document, const struct identity *identity);

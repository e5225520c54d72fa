#pragma once

/* What every study of one run shares: the machine, the engine, and the document being filled. */

#include "engine/sampler.h"
#include "machine/identity.h"
#include "results/document.h"
#include "studies/anchor.h"

struct progress {
    /* Called between samples, never during one. May be null. */
    void (*show)(void *context, const char *activity, double elapsed_s, double remaining_s);
    void *context;
};

struct session {
    const struct topology *topology;
    struct port port;
    struct engine engine; /* has no rig in a dry run */
    struct cpu_policy policy;
    double flush_effect_ns; /* NaN if the port has no flush */
    json_t *document;
    struct progress progress;
    /* Studies count work in the seconds that they expect it to take. */
    double start_ns, expected_s, done_s, budget_s;
    /* The figures that have been taken and not yet recorded, and the anchors of their CPUs. */
    struct figure **figures;
    size_t figure_count;
    struct anchors anchors;
    size_t run; /* how many runs of studies have begun */
};

struct session_request {
    const struct topology *topology;
    const struct port *port;
    const struct identity *identity;
    struct rig *rig; /* null for a dry run */
    uint64_t seed;
    bool trusts_flush; /* even if timing shows no effect of it, as in an emulator */
};

/* Takes over the rig, and describes the machine in `document`. */
bool session_open(struct session *session, const struct session_request *request, json_t *document,
                  struct error *error);
void session_close(struct session *session);

static inline bool is_dry_run(const struct session *session) {
    return !session->engine.rig;
}

double session_elapsed_s(const struct session *session);

/* Notes that work which was expected to take `expected_s` is done. */
void session_advance(struct session *session, const char *activity, double expected_s);

/* Writes what is known of a machine without its topology. */
void describe_identity(json_t *document, const struct identity *identity);

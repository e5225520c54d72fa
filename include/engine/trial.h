#pragma once

/* A trial is a scenario placed on a machine: who does what, where, and what state that should give.
 * Planning one is a pure function of the topology and the options. */

#include "engine/roles.h"
#include "machine/distance.h"

/* The fences of the classic -e, by their numbers. */
enum { FENCE_NUMBER_COUNT = 10, FENCE_AUTO = FENCE_NUMBER_COUNT, FENCE_COUNT };
struct fence {
    const char *name, *classic_words;
    enum kernel load, store;
};
extern const struct fence fences[FENCE_COUNT];

/* One line in each of so many pages fits every first-level TLB. */
enum { LIVE_LINES = 32, MOST_LINES = 1024 };

struct trial_settings {
    enum cache_level level;
    int home; /* ABSENT: x's node */
    size_t fence;
    size_t batch;       /* operations in a window; 0: chosen from the timer's step */
    size_t lines;       /* a power of two */
    size_t width_bytes; /* 0: each operation's usual one */
    enum poll_way poll;
    bool flush_first, succeed;
    size_t chase_bytes;

    bool headline_only;      /* time no other step */
    bool one_line_a_block;   /* so that each block is of one address */
    bool keeps_clock_offset; /* a window that crosses threads is not corrected for it */
    struct watcher *watcher; /* of the headline step */
};

#define DEFAULT_TRIAL_SETTINGS                                                                     \
    ((struct trial_settings){.home = ABSENT,                                                       \
                             .fence = FENCE_AUTO,                                                  \
                             .lines = MOST_LINES,                                                  \
                             .poll = POLL_USUAL,                                                   \
                             .chase_bytes = (size_t)64 << 20})

/* One step, by one thread. A role here is a place in the trial's CPU list. */
struct action {
    size_t role;
    enum operation operation;
    bool timed; /* of a group, only the last is */
    size_t name, line_count, group;
};

struct trial {
    struct event event;
    struct trial_settings settings; /* with the home filled in */
    struct cpu_list cpus;           /* in role order; some may have no part */
    struct action *actions;
    size_t action_count, headline;
    /* When the headline step starts: */
    enum line_state state;
    bool *holds; /* by role: it has a copy */
    /* From the requester to the holder that sets the cost: the nearest for a load, and the farthest
     * for a write. With no holder, to the home. */
    struct distance distance;
    bool meets_memory; /* a line of the headline is in no cache */
    bool may_migrate; /* the requester has just read a dirty line, and may have been given all of it
                       */
};

bool trial_plan(const struct topology *topology, const struct port *port,
                const struct scenario *scenario, const struct role_request *request,
                const struct trial_settings *settings, struct trial *trial, struct error *error);

/* The same for an event on exactly these CPUs. */
bool trial_plan_on(const struct topology *topology, const struct port *port,
                   const struct event *event, const int *cpus, size_t cpu_count,
                   const struct trial_settings *settings, struct trial *trial, struct error *error);

void trial_free(struct trial *trial);

static inline const struct action *trial_headline(const struct trial *trial) {
    return &trial->actions[trial->headline];
}

/* The first action of the group that the one at `place` is in; `place` if it is in none. */
size_t group_start(const struct trial *trial, size_t place);

/* How the scenario's waiters poll; POLL_USUAL if it has none. */
enum poll_way poll_under(const struct scenario *scenario, const struct trial_settings *settings);

/* From the requester. */
struct distance trial_distance_to(const struct topology *topology, const struct trial *trial,
                                  size_t role);

bool trial_uses_role(const struct trial *trial, size_t role);

/* What the headline CAS or TAS does, --success considered. */
enum outcome outcome_under(const struct event *event, const struct trial_settings *settings);

#pragma once

/* The command under measurement. It is held before its exec, so that counters can be attached. */

#include "base/error.h"

#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <sys/types.h>

struct child {
    pid_t pid;                    /* 0 if there is none, or once it has been reaped */
    int gate, exec_report, ended; /* descriptors */
    sigset_t first_mask;
    const char *program;
    bool is_forked, has_ended, was_told_to_stop;
    bool left_processes; /* some that it started were still running at its end */
    int fatal_signal;
    int exit_status; /* as a shell would give it */
};

bool child_fork(struct child *child, const char *const *words, size_t word_count,
                struct error *error);

/* Keeps it on these CPUs, of those that it may use. Nothing happens for an empty list. */
bool child_confine(const struct child *child, const char *cpu_list, struct error *error);

bool child_release(struct child *child, struct error *error);

/* Waits until it ends, the time passes, a signal comes or one of `others` is ready; the last entry
 * of `others` is room for our own. Returns whether it is still running. With no child, it only
 * waits, and returns false once a signal has asked us to stop. */
bool child_wait(struct child *child, double limit_s, struct pollfd *others, size_t other_count);

/* Kills one that was never released, and waits for one that was. */
void child_close(struct child *child);

double monotonic_s(void);

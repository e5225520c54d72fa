#pragma once

#include "cli/command.h"
#include "studies/sweep.h"

/* The options that `contend` and `locks` share. The request points into the rest. */
struct sweep_options {
    struct sweep_request request;
    struct cpu_list cpus;
    struct number_list thread_counts, think_ns;
};

bool sweep_options_read(const struct options *options, const struct topology *topology,
                        struct sweep_options *sweep, struct error *error);
void sweep_options_free(struct sweep_options *sweep);

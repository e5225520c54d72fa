#pragma once

#include "base/text.h"

/* What tells this machine, and its software, from another. Whatever is unknown is empty, or 0. */
struct identity {
    struct label host, model, microcode, firmware, kernel, architecture, hypervisor, governor;
    double governor_period_ns; /* how often the governor may change the clock */
    double quota_cpus;         /* of the control group */
};

/* `cpu` is the one whose governor is read. `root` is put before /sys and /proc. */
struct identity identity_read(const char *root, int cpu);

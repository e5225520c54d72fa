#pragma once

/* Read-only checks of the settings that change the numbers. */

#include "machine/topology.h"

enum health {
    HEALTH_OK,
    HEALTH_NOTE /* worth knowing */,
    HEALTH_WARNING /* worth fixing */,
    HEALTH_UNKNOWN,
    HEALTH_COUNT
};
extern const char *const health_names[HEALTH_COUNT];

struct patient {
    const char *root; /* put before /sys and /proc */
    const struct topology *topology;
    const char *hypervisor;
    double timer_step_ns;
};

struct finding {
    enum health health;
    struct label value;
    const char *fix; /* null if there is none */
};

struct health_check {
    const char *name;
    struct finding (*examine)(const struct patient *patient);
    const char *effect;
};

extern const struct health_check health_checks[];
extern const size_t health_check_count;

#pragma once

#include "base/text.h"

/* What tells this machine, and its software, from another. Whatever is unknown is empty. */
struct identity {
    struct label host, model, microcode, firmware, kernel, architecture, hypervisor, governor;
};

/* `cpu` is the one whose governor is read. */
struct identity identity_read(int cpu);

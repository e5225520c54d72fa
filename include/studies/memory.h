#pragma once

/* Latency against working-set size, the cache levels, node to node, and latency under load. */

#include "studies/study.h"

struct memory_request {
    int cpu, home;        /* ABSENT: the CPU that best stands for the machine; its node */
    size_t max_bytes;     /* 0: well past the last cache */
    size_t ceiling_bytes; /* if above 0, the most that such a choice of ours may be */
    bool small_pages, loaded;
};

struct study *memory_study(const struct session *session, const struct memory_request *request,
                           struct error *error);

/* What a chase through so many bytes meets once it is past the CPU's own caches. */
const char *memory_name(const struct topology *topology, int home, size_t bytes);

#pragma once

/* Samples a command: one event and one ring for each CPU, since an inherited event cannot be mapped
 * otherwise. */

#include "counters/job.h"
#include "counters/samples.h"

struct ring {
    struct counter counter;
    struct perf_event_mmap_page *control;
    size_t data_bytes;
};

struct rings {
    struct ring *items;
    size_t count;
};

/* Adds to a sampled event what following a command takes: its mappings, forks and execs. */
void ask_for_tasks(struct perf_event_attr *attr);

/* `pages` is a power of two, or 0 for as many as are allowed. */
bool rings_open(struct rings *rings, const struct processor *processor, struct event_code *code,
                pid_t pid, size_t pages, struct error *error);
void rings_free(struct rings *rings);

/* For a ring whose counter is open. */
bool ring_map(struct ring *ring, size_t pages);

/* Feeds `samples` until the command ends. If `after_sweep` is not null, it is called often. */
void rings_collect(const struct rings *rings, struct child *child, struct samples *samples,
                   void (*after_sweep)(struct samples *samples));

/* Writes `samples` and `lost`, and warns of losses. */
void record_sampling(json_t *result, const struct samples *samples, const char *remedy);

#pragma once

/* Takes the kernel's records, in any order, and keeps a weight for each distinct call stack.
 * Memory grows with those stacks, not with the samples. */

#include "base/index.h"
#include "results/document.h"

#include <linux/perf_event.h>

#define SAMPLE_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN)

struct mapping {
    uint64_t start, end, file_offset;
    size_t object;
    bool is_code;
    uint64_t shared_file; /* tells its file from all others, if processes may share it; else 0 */
};

struct address_space {
    struct mapping *mappings; /* the newest last */
    size_t mapping_count;
    uint64_t number; /* new after each fork and exec */
    bool has_shared;
};

/* Null if the address is in none. */
const struct mapping *mapping_at(const struct address_space *space, uint64_t address);

struct pending_record {
    uint64_t time;
    size_t at; /* in `pending_words` */
};

/* Zeroed, it is empty. */
struct samples {
    /* If not null, this takes the samples, which then carry their CPU, and the starts of threads.
     */
    void (*divert)(struct samples *samples, const struct perf_event_header *record);
    uint64_t space_count;
    uint64_t fixed_period; /* 0 if each sample has its own, after its time */
    json_t *objects;       /* a file's path, to its number from 1; 0 is for addresses in no file */
    struct index processes;
    struct address_space *spaces; /* by process */
    struct index frames;          /* an object and an offset in its file */
    struct index stacks;          /* the caller's stack plus one, or 0, and a frame */
    double *weights;              /* by stack */
    size_t weight_count;
    uint64_t sample_count, lost_count, throttle_count;
    uint64_t exact_count; /* samples that the PMU says are at the very instruction */

    uint64_t *pending_words;
    size_t pending_word_count, pending_capacity;
    struct pending_record *pending;
    size_t pending_count;
    uint64_t latest_time, settled_time;
};

/* The pointer lasts until another process is met. */
struct address_space *samples_space(struct samples *samples, uint32_t pid);
const char *samples_path(const struct samples *samples, size_t object);

/* Room for a record of `bytes`, which the caller fills and then passes to samples_accept. */
void *samples_room(struct samples *samples, size_t bytes);
void samples_accept(struct samples *samples, const struct perf_event_header *record);

/* Call after each sweep of all rings. A mapping and its samples may be in different rings, so
 * records are used in order of time, one sweep late; or all of them, after the last. */
void samples_settle(struct samples *samples, bool is_last);

void samples_free(struct samples *samples);

/* Looks up names and lines, and writes `functions`, `lines` and `stacks`. */
void samples_record(const struct samples *samples, size_t top, json_t *result);

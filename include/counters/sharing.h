#pragma once

/* What `sharing` keeps while a command runs. Its size does not grow with the samples. */

#include "counters/processor.h"
#include "counters/samples.h"
#include "counters/site.h"

#define SHARING_FIELDS                                                                             \
    (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_REGS_USER)

enum {
    SHARING_PERIOD_NS = 500000,
    MOST_LINE_USES = 32,
    LINE_TABLE_SIZE = 1 << 13,
    MOST_LINE_BYTES = 256
};

/* A sample with SHARING_FIELDS, after its header. */
struct register_sample {
    uint64_t place;
    uint32_t pid, tid;
    uint64_t time_ns;
    uint32_t cpu, unused;
    uint64_t abi;
    uint64_t registers[];
};

/* One instruction's access to some bytes of a line, by one thread. */
struct line_use {
    uint64_t file_offset; /* of the instruction */
    uint32_t thread, object;
    uint32_t seen, blamed; /* samples that showed it, and that it delayed */
    uint16_t offset, bytes;
    bool writes;
    bool is_busy; /* a watchpoint found it repeated without a pause */
};

struct line_visit {
    uint64_t time_ns;
    uint32_t thread, cpu;
    bool writes;
};

struct shared_line {
    uint64_t owner, key; /* an address space and an address, or a shared file and an offset */
    uint64_t address;    /* in the process that was seen last */
    uint32_t heat;       /* it keeps its place in the table while this is above 0 */
    uint32_t seen, blamed, lately_blamed;
    uint32_t encounters;       /* samples that came just after another thread's, on another CPU */
    uint32_t probes, meetings; /* by watchpoints: those that found two busy threads, one writing */
    uint64_t first_ns;
    struct line_visit visits[2]; /* the last, and the last by another thread */
    struct line_use uses[MOST_LINE_USES];
    size_t use_count;
    /* Where it lies, once that has been needed: */
    uint32_t image; /* the object whose data it is, or 0 */
    uint64_t image_address;
    char mapping[64];
};

enum { REMEMBERED_ACCESSES = 16 };

struct sharing_thread {
    uint32_t pid, tid;
    uint64_t last_ns, stack_pointer, samples;
    /* Where instructions went lately, for samples whose own registers cannot tell. */
    struct {
        uint64_t place, address;
        uint32_t repeats;
    } remembered[REMEMBERED_ACCESSES];
};

struct sharing {
    struct samples samples;
    size_t line_bytes;
    struct shared_line *lines;
    struct shared_line *hot[1024]; /* those that were blamed since the last probe */
    size_t hot_count;
    struct index thread_numbers, site_numbers;
    struct sharing_thread *threads;
    struct site *sites;
    struct symbols **symbols; /* by object; null until it is needed */
    size_t symbol_count;
    uint64_t placed_count; /* samples that were put down to a line */
    uint64_t undecoded_count;
    const struct processor *processor;
    struct error no_watchpoints; /* why the last was refused, while none has been had */
    size_t probe_count;          /* of a thread, on a part of a line */
    double probing_s, start_s;
};

void sharing_open(struct sharing *sharing, size_t line_bytes);
void sharing_close(struct sharing *sharing);

struct symbols *sharing_symbols(struct sharing *sharing, size_t object);

/* The site of a sample, and in `use` its object and offset. Null where no file has the code. */
const struct site *sharing_site(struct sharing *sharing, const struct register_sample *sample,
                                struct line_use *use);

/* Adds to the line's like use, or makes it a new one. */
void line_add_use(struct shared_line *line, struct line_use use);

/* Notes in which variable or mapping of its last visitor's process it lies. */
void line_locate(struct sharing *sharing, struct shared_line *line);

/* Sets watchpoints on a hot line for a moment, if that is due. */
void probe_hot_line(struct samples *samples);

/* Writes `lines`. */
void record_findings(struct sharing *sharing, json_t *result);

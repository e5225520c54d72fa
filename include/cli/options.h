#pragma once

/* Every option is a row of one table. The parser, the help, the manual page and the shell
 * completions all read it. */

#include "base/cpu_list.h"
#include "base/parse.h"

enum command_id {
    COMMAND_EVENT,
    COMMAND_TABLE,
    COMMAND_MATRIX,
    COMMAND_MEMORY,
    COMMAND_CONTEND,
    COMMAND_LOCKS,
    COMMAND_SURVEY,
    COMMAND_DOCTOR,
    COMMAND_REPORT,
    COMMAND_COMPARE,
    COMMAND_STAT,
    COMMAND_PROFILE,
    COMMAND_SHARING,
    COMMAND_L3,
    COMMAND_VALIDATE,
    COMMAND_GENERATE,
    COMMAND_COUNT,
};

struct text_list {
    const char **items;
    size_t count;
};

/* A number that was not given. */
#define UNSET INT64_MIN

/* Numbers and choices start as UNSET; all else starts as zero. */
struct options {
    enum command_id command;
    struct text_list operands, outputs, events;
    bool help, version, force, anonymous, dry_run, list;
    bool flush, success, verbose, verify, loaded, small_pages, ports, cache, simulate, trust_flush,
        no_watchpoints, transpose;
    const char *steps, *topology, *atomics, *select, *cpus, *fence, *operations, *threads_list,
        *cpu_model, *homes, *think_list, *locks, *event_file, *shown_operations, *states,
        *distances;
    int64_t format, unit, level, placement, width, poll;
    int64_t threads, cpu[3], others_offset, samples, stride, printed, batch, home, runs, seed,
        pairs, passes, set_size, writers, critical_lines, interval_ms, period, top;
    int64_t memory_bytes;
    double precision, limit_s, budget_s, duration_s, fail_above, least_effect;
};

static inline int64_t given_or(int64_t value, int64_t fallback) {
    return value == UNSET ? fallback : value;
}

static inline size_t count_or(int64_t value, size_t fallback) {
    return value == UNSET ? fallback : (size_t)value;
}

enum value_type {
    VALUE_FLAG,
    VALUE_INTEGER,
    VALUE_SIZE,
    VALUE_PERCENTAGE,
    VALUE_DURATION,
    VALUE_CHOICE,
    VALUE_TEXT,
    VALUE_TEXTS
};

struct option_row {
    unsigned commands; /* a bit for each command that has it */
    char letter;       /* 0 if it has none */
    const char *name, *value_name;
    enum value_type type;
    size_t offset; /* in struct options */
    const char *help;
    int64_t low, high;
    struct name_table (*choices)(void); /* required of a choice; a hint for completion otherwise */
};

extern const struct option_row option_rows[];
extern const size_t option_row_count;

static inline bool row_applies(const struct option_row *row, enum command_id command) {
    return row->commands >> command & 1;
}

bool options_parse(int argc, char **argv, struct options *options, struct error *error);
void options_free(struct options *options);

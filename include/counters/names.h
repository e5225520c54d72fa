#pragma once

/* From an event's name to what perf_event_open is told. */

#include "counters/processor.h"
#include "results/document.h"

#include <linux/perf_event.h>

#define UNKNOWN_PMU_TYPE UINT32_MAX

struct event_code {
    struct label name;
    struct label counted_as; /* the processor's own event, where the name is an alias */
    struct label pmu;        /* in sysfs; empty for the core's and the kernel's own */
    struct perf_event_attr attr;
    uint64_t added_config; /* of a second raw event whose counts belong with this one's; or 0 */
    bool has_modifier;     /* :u or :k */
    bool is_raw_number;
    bool joins_last; /* it is divided by the event before it, so they must run at the same time */
    double scale;    /* from a count to `unit`; 0 for a plain count */
    char unit[16];
};

/* Tries generic names, rNNNN, mem:ADDRESS, pmu/field=value/, our table and then libpfm4. */
bool event_resolve(const struct processor *processor, const char *name, struct event_code *code,
                   struct error *error);

struct event_codes {
    struct event_code *items;
    size_t count;
};

/* A list in which commas part events, except between a PMU's slashes. */
bool events_resolve(const struct processor *processor, const char *list, struct event_codes *codes,
                    struct error *error);
void event_codes_free(struct event_codes *codes);

bool needs_core_pmu(const struct event_code *code);
bool counts_nanoseconds(const struct event_code *code);

/* Switches and migrations: in user mode alone they would read a false zero. */
bool happens_in_kernel(const struct event_code *code);

/* Writes `event`, `counted_as`, `type` and `config`. */
void record_code(json_t *record, const struct event_code *code);

/* The parts of event_resolve that are in other files. */
bool resolve_in_sysfs(const struct processor *processor, const char *name, struct event_code *code,
                      struct error *error);
bool resolve_with_libpfm(const struct processor *processor, const char *name,
                         struct perf_event_attr *attr);

/* Whether a PMU's folder of events has one with this number. */
bool sysfs_lists_event(const struct processor *processor, const char *pmu, uint64_t number);

/* One name to a line. */
void list_sysfs_events(const struct processor *processor, FILE *out);
void list_libpfm_events(const struct processor *processor, FILE *out);

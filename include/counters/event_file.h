#pragma once

/* The vendors' JSON lists of events, as intel/perfmon and Linux's pmu-events publish them. */

#include "counters/names.h"

/* Reads a file, a folder of them, or a tree whose mapfile.csv says which are this processor's. The
 * result has each event's entry under its name in lower case. */
json_t *event_file_read(const char *path, const struct processor *processor, struct error *error);

/* Null if the list has no such name. */
const json_t *event_file_entry(const json_t *events, const char *name);

/* Fails for an event that needs what cannot be programmed through the core's PMU. */
bool event_file_encode(const json_t *entry, struct perf_event_attr *attr, struct error *error);

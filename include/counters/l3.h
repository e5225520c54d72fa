#pragma once

/* AMD's L3 counters: their encodings, where they are, and what follows from their counts. */

#include "counters/names.h"

enum { MOST_SLICES = 8 };

enum l3_count {
    L3_ACCESSES,
    L3_MISSES,
    L3_LATENCY,  /* summed: in 16 clocks up to Zen 3, and in 10 ns from Zen 4 */
    L3_REQUESTS, /* those whose latency is in that sum */
    L3_FROM_DRAM,
    L3_FROM_OTHER_CCX, /* of those; from Zen 4 */
    L3_SLICE,          /* the first slice's accesses */
    L3_COUNT_COUNT = L3_SLICE + MOST_SLICES,
};

/* 0 where this generation has no such count. */
uint64_t l3_config(const struct processor *processor, enum l3_count count);
struct label l3_count_name(enum l3_count count);

/* perf's names for those that stat can count. */
struct l3_event {
    const char *name;
    enum l3_count count;
};
extern const struct l3_event l3_events[];
extern const size_t l3_event_count;
bool resolve_l3_event(const struct processor *processor, enum l3_count count,
                      struct event_code *code, struct error *error);

struct ccx {
    int delegate; /* the CPU through which it is counted */
    struct cpu_list cpus;
};

struct l3_layout {
    uint32_t type;
    bool tells_slices_apart;
    struct ccx *ccxs;
    size_t ccx_count;
};

bool l3_discover(const struct processor *processor, struct l3_layout *layout, struct error *error);
void l3_layout_free(struct l3_layout *layout);

/* NaN for whatever was not counted. */
struct l3_counts {
    double counts[L3_COUNT_COUNT];
    double seconds, clock_hz;
};

void l3_record_figures(const struct processor *processor, const struct l3_counts *counts,
                       json_t *record);

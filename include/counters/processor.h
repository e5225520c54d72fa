#pragma once

/* Which processor's encodings apply, and which PMUs the kernel offers. */

#include "base/cpu_list.h"
#include "base/parse.h"
#include "base/text.h"

#include <jansson.h>

/* A bit for each design whose events differ, so that a row can name several. */
enum design {
    SNB = 1 << 0,
    IVB = 1 << 1,
    IVT = 1 << 2,
    HSW = 1 << 3,
    HSX = 1 << 4,
    BDW = 1 << 5,
    SKL = 1 << 6,
    SKX = 1 << 7,
    ICL = 1 << 8,
    ICX = 1 << 9,
    ADL = 1 << 10,
    SPR = 1 << 11,
    LNC = 1 << 12,
    ZEN1 = 1 << 13,
    ZEN2 = 1 << 14,
    ZEN3 = 1 << 15,
    ZEN4 = 1 << 16,
    ZEN5 = 1 << 17,
    N1 = 1 << 18,
    SVE_NEOVERSE = 1 << 19,
    ATOM_SERVER = 1 << 20,
    AMPERE = 1 << 21,

    BRIDGES = SNB | IVB | IVT,
    WELLS = HSW | HSX | BDW,
    SKYLAKES = SKL | SKX,
    ICE_LAKES = ICL | ICX,
    GOLDEN_COVES = ADL | SPR,
    SKYLAKE_ON = SKYLAKES | ICE_LAKES | GOLDEN_COVES,
    INTEL = BRIDGES | WELLS | SKYLAKE_ON | LNC,
    ZEN4_ON = ZEN4 | ZEN5,
    ZEN = ZEN1 | ZEN2 | ZEN3 | ZEN4_ON,
    NEOVERSE = N1 | SVE_NEOVERSE,
    ARM_COMMON = NEOVERSE | AMPERE,
    INTEL_SERVERS = IVT | HSX | SKX | ICX | SPR,
};

struct model {
    const char *name, *words;
    unsigned design;
    const char *pfm_name; /* libpfm4's table for it; null if Debian's has none */
    const char *vendor;   /* as /proc/cpuinfo has it: x86's vendor_id, or Arm's implementer */
    int family;
    const char *numbers; /* x86's models or Arm's parts, in decimal */
};
extern const struct model models[];
extern const size_t model_count;

struct processor {
    const struct model *model; /* null if unknown: no encoding is ever guessed */
    bool is_this_machine;
    const char *root; /* put before /sys and /proc */
    struct label id;  /* as the vendors' lists name it: "GenuineIntel-6-8F-4", or Arm's MIDR */
    const json_t *listed_events; /* from --event-file; may be null */
};

/* This machine's, or the named one. */
bool processor_find(const char *name, struct processor *processor, struct error *error);
struct processor processor_under(const char *root);

static inline bool is_design(const struct processor *processor, unsigned designs) {
    return processor->model && processor->model->design & designs;
}

static inline const char *processor_words(const struct processor *processor) {
    return processor->model ? processor->model->words : "a processor that ccbench has no table for";
}

/* A line of /sys/bus/event_source/devices/PMU/FILE; empty if there is none. */
struct label pmu_file(const struct processor *processor, const char *pmu, const char *file);

enum { MOST_CORE_PMUS = 4 };

/* One for each kind of core. On Intel's hybrid chips, that of the P-cores is first. */
struct core_pmus {
    struct label names[MOST_CORE_PMUS];
    uint32_t types[MOST_CORE_PMUS];
    size_t count;
};
struct core_pmus core_pmus_of(const struct processor *processor);

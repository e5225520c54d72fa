#pragma once

/* A site is an instruction at which samples land. From a sample's registers, it gives the addresses
 * that the straight run of code round it has just used, or is about to. */

#include "counters/symbols.h"
#include "instructions.h"

enum { MOST_SITE_ACCESSES = 12, MOST_SITE_VALUES = 160 };

struct site_access {
    int32_t distance; /* of its instruction from the site, in bytes */
    uint8_t bytes;
    bool writes;
    uint8_t value; /* the place of its address among the values; 0 if registers cannot give it */
};

/* values[target] = values[base] + values[index] * scale + constant */
struct site_step {
    uint8_t target, base, index;
    int64_t scale, constant;
};

struct site {
    uint64_t address; /* in its file */
    struct site_access accesses[MOST_SITE_ACCESSES];
    size_t access_count;
    /* Places among the accesses, or -1: that of the instruction before, and of the site's own. */
    int before, own;
    struct site_step *steps;
    size_t step_count;
    uint8_t register_values[IMAGE_BASE + 1];
};

/* It has no accesses if `address` is not that of an instruction of `code`. */
struct site site_at(struct code code, uint64_t address);
void site_free(struct site *site);

/* `place` is where the site is in memory. */
void site_evaluate(const struct site *site, uint64_t place, const uint64_t *registers,
                   uint64_t values[MOST_SITE_VALUES]);

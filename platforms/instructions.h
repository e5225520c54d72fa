#pragma once

/* What `sharing` needs to know of a machine instruction. A register's number is its place among
 * those that a sample carries. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOST_SAMPLED_REGISTERS = 32,
    IMAGE_BASE = MOST_SAMPLED_REGISTERS, /* what is added to the file's addresses in memory */
    NO_REGISTER,
    REGISTER_COUNT,
};

struct instruction_set {
    const char *lack;       /* why there is no decoder; null if there is one */
    uint64_t register_mask; /* for perf_event_open */
    uint8_t stack_pointer, frame_pointer;
    bool watchpoint_stops_before; /* at the instruction that made the access, and not the next */
};
extern const struct instruction_set instruction_set;

/* base + index * scale + constant */
struct register_sum {
    uint8_t base, index;
    int64_t scale, constant;
};

enum flow { FLOW_ON, FLOW_MAY_JUMP, FLOW_LEAVES };

struct instruction {
    size_t length;
    enum flow flow;      /* a call leaves, as it may change any register */
    uint64_t target;     /* of a direct jump; else 0 */
    size_t access_bytes; /* 0 if it makes no access whose address registers give */
    bool writes;
    struct register_sum address;
    uint64_t changed_registers; /* a bit for each */
    uint8_t summed;             /* one of those that becomes `sum`, or NO_REGISTER */
    struct register_sum sum;
    uint8_t loaded; /* one that becomes the eight bytes at the address, or NO_REGISTER */
};

/* `address` is that of the code in its file. False if the bytes are no instruction. */
bool instruction_decode(const uint8_t *code, size_t code_bytes, uint64_t address,
                        struct instruction *instruction);

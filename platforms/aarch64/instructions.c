/* The few classes of A64 that matter here are decoded by hand, as Capstone 4 knows none of the
 * atomics of Armv8.1. */

#include "instructions.h"

#include <string.h>

/* x0 to x30, and sp. */
const struct instruction_set instruction_set = {NULL, 0xFFFFFFFF, 31, 29, true};

static uint32_t bits(uint32_t word, int lowest, int count) {
    return word >> lowest & ((1U << count) - 1);
}

static int64_t signed_bits(uint32_t word, int lowest, int count) {
    return (int64_t)bits(word, lowest, count) -
           ((int64_t)bits(word, lowest + count - 1, 1) << count);
}

/* In most places, 31 is a register that reads as zero. */
static uint8_t or_zero(uint32_t number) {
    return number == 31 ? NO_REGISTER : (uint8_t)number;
}

static void change(struct instruction *instruction, uint32_t number) {
    instruction->changed_registers |= (uint64_t)1 << or_zero(number);
}

static void assign(struct instruction *instruction, uint8_t number, struct register_sum sum) {
    instruction->changed_registers |= (uint64_t)1 << number;
    instruction->summed = number;
    instruction->sum = sum;
}

/* 1 and 3 add the offset to the base register, after the access or before it. */
static void add_offset(struct instruction *instruction, int64_t offset, uint32_t mode) {
    instruction->address.constant = mode == 1 ? 0 : offset;
    if (mode % 2)
        assign(instruction, instruction->address.base,
               (struct register_sum){instruction->address.base, NO_REGISTER, 0, offset});
}

static void decode_exclusive(uint32_t word, struct instruction *instruction) {
    bool is_ordered = bits(word, 23, 1);
    bool loads = bits(word, 22, 1);
    bool is_paired = bits(word, 21, 1);
    bool is_cas = is_paired && (is_ordered || !bits(word, 31, 1));
    instruction->access_bytes =
        is_paired && !is_ordered ? 8U << bits(word, 30, 1) : 1U << bits(word, 30, 2);
    instruction->writes = is_cas || !loads;
    if (!instruction->writes)
        change(instruction, bits(word, 0, 5));
    change(instruction, instruction->writes ? bits(word, 16, 5) : bits(word, 10, 5));
    if (is_cas && !is_ordered)
        change(instruction, bits(word, 16, 5) | 1);
}

static void decode_single(uint32_t word, struct instruction *instruction) {
    bool is_vector = bits(word, 26, 1);
    uint32_t kind = bits(word, 22, 2);
    uint32_t size = bits(word, 30, 2) + (is_vector && kind > 1 ? 4 : 0);
    bool has_register = !bits(word, 24, 1) && bits(word, 21, 1);
    bool is_atomic = has_register && bits(word, 10, 2) == 0;
    bool loads = is_atomic || (is_vector ? kind % 2 : kind > 0);
    bool is_prefetch = !is_atomic && !is_vector && size == 3 && kind == 2;
    instruction->access_bytes = is_prefetch ? 0 : 1U << size;
    /* ldapr is filed among the atomics. */
    instruction->writes = is_atomic ? bits(word, 12, 4) != 0xC : !loads;
    if (bits(word, 24, 1)) {
        add_offset(instruction, (int64_t)bits(word, 10, 12) << size, 0);
    } else if (!has_register) {
        add_offset(instruction, signed_bits(word, 12, 9), bits(word, 10, 2));
    } else if (!is_atomic) {
        /* A 32-bit index is taken to be whole, which it is unless it is negative. */
        instruction->address.index = or_zero(bits(word, 16, 5));
        instruction->address.scale = bits(word, 12, 1) ? (int64_t)1 << size : 1;
    }
    if (loads && !is_vector && !is_prefetch)
        change(instruction, bits(word, 0, 5));
    if (!is_atomic && !is_vector && size == 3 && kind == 1)
        instruction->loaded = or_zero(bits(word, 0, 5));
}

static void decode_pair(uint32_t word, struct instruction *instruction) {
    bool is_vector = bits(word, 26, 1);
    size_t each_bytes = 4U << (is_vector ? bits(word, 30, 2) : bits(word, 31, 1));
    instruction->access_bytes = 2 * each_bytes;
    instruction->writes = !bits(word, 22, 1);
    add_offset(instruction, signed_bits(word, 15, 7) * (int64_t)each_bytes, bits(word, 23, 2));
    if (instruction->writes || is_vector)
        return;
    change(instruction, bits(word, 0, 5));
    change(instruction, bits(word, 10, 5));
}

static void decode_memory(uint32_t word, struct instruction *instruction) {
    instruction->address = (struct register_sum){(uint8_t)bits(word, 5, 5), NO_REGISTER, 0, 0};
    if (bits(word, 24, 6) == 0x08) {
        decode_exclusive(word, instruction);
    } else if (bits(word, 27, 3) == 5) {
        decode_pair(word, instruction);
    } else if (bits(word, 27, 3) == 7) {
        decode_single(word, instruction);
    } else {
        change(instruction, bits(word, 0, 5));
        change(instruction, bits(word, 5, 5));
    }
}

static void decode_branch(uint32_t word, uint64_t address, struct instruction *instruction) {
    int offset_bits = bits(word, 26, 5) == 5                                   ? 26
                      : bits(word, 25, 6) == 0x1B                              ? 14
                      : bits(word, 25, 6) == 0x1A || bits(word, 24, 8) == 0x54 ? 19
                                                                               : 0;
    bool is_system = bits(word, 22, 10) == 0x354;
    if (offset_bits)
        instruction->target =
            address + (uint64_t)(4 * signed_bits(word, offset_bits == 26 ? 0 : 5, offset_bits));
    instruction->flow = is_system                         ? FLOW_ON
                        : offset_bits && offset_bits < 26 ? FLOW_MAY_JUMP
                                                          : FLOW_LEAVES;
    if (is_system)
        change(instruction, bits(word, 0, 5));
}

static void decode_arithmetic(uint32_t word, uint64_t address, struct instruction *instruction) {
    uint32_t target = bits(word, 0, 5);
    int64_t sign = bits(word, 30, 1) ? -1 : 1;
    change(instruction, target);
    if (bits(word, 24, 5) == 0x10) {
        int64_t offset = 4 * signed_bits(word, 5, 19) + bits(word, 29, 2);
        assign(instruction, or_zero(target),
               (struct register_sum){IMAGE_BASE, NO_REGISTER, 0,
                                     bits(word, 31, 1)
                                         ? (int64_t)(address / 4096 * 4096) + 4096 * offset
                                         : (int64_t)address + offset});
    } else if ((word & 0x9F800000) == 0x91000000) {
        assign(
            instruction, bits(word, 29, 1) ? or_zero(target) : (uint8_t)target,
            (struct register_sum){(uint8_t)bits(word, 5, 5), NO_REGISTER, 0,
                                  sign * ((int64_t)bits(word, 10, 12) << 12 * bits(word, 22, 1))});
    } else if (((word & 0x9FE00000) == 0x8B000000 && bits(word, 10, 6) < 32) ||
               (word & 0xFFE0FFE0) == 0xAA0003E0) {
        /* The second is a move, which has the zero register for a base. */
        assign(instruction, or_zero(target),
               (struct register_sum){or_zero(bits(word, 5, 5)), or_zero(bits(word, 16, 5)),
                                     sign * ((int64_t)1 << bits(word, 10, 6)), 0});
    }
}

bool instruction_decode(const uint8_t *code, size_t code_bytes, uint64_t address,
                        struct instruction *instruction) {
    uint32_t word = 0;
    if (code_bytes < sizeof word)
        return false;
    memcpy(&word, code, sizeof word);
    *instruction =
        (struct instruction){.length = sizeof word, .summed = NO_REGISTER, .loaded = NO_REGISTER};
    if (bits(word, 26, 3) == 5)
        decode_branch(word, address, instruction);
    else if (bits(word, 27, 1) && !bits(word, 25, 1))
        decode_memory(word, instruction);
    else
        decode_arithmetic(word, address, instruction);
    return true;
}

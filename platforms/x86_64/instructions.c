#include "instructions.h"

#include <Zydis/Zydis.h>

/* Ubuntu 22.04 has version 3, whose interface is another. */
#if __has_include(<Zydis/Disassembler.h>)

/* ax, bx, cx, dx, si, di, bp, sp, and r8 to r15. */
const struct instruction_set instruction_set = {NULL, 0xFF00FF, 7, 6, false};

static uint8_t number_of(ZydisRegister name) {
    static const uint8_t numbers[] = {0, 2, 3, 1, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
               ? numbers[whole - ZYDIS_REGISTER_RAX]
               : NO_REGISTER;
}

static uint8_t whole_register(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size == 64
               ? number_of(operand->reg.value)
               : NO_REGISTER;
}

static struct register_sum address_of(const ZydisDecodedOperandMem *memory, uint64_t next_address) {
    if (memory->base == ZYDIS_REGISTER_RIP)
        return (struct register_sum){IMAGE_BASE, NO_REGISTER, 0,
                                     (int64_t)next_address + memory->disp.value};
    return (struct register_sum){number_of(memory->base), number_of(memory->index), memory->scale,
                                 memory->disp.value};
}

/* Only what compilers use to make an address. */
static void find_sum(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                     uint64_t next_address, struct instruction *instruction) {
    uint8_t target = whole_register(&operands[0]);
    uint8_t source =
        decoded->operand_count_visible == 2 ? whole_register(&operands[1]) : NO_REGISTER;
    bool is_constant =
        decoded->operand_count_visible == 2 && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    int64_t constant = is_constant ? operands[1].imm.value.s : 0;
    int64_t sign = decoded->mnemonic == ZYDIS_MNEMONIC_SUB ? -1 : 1;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_MOV && instruction->access_bytes == 8 &&
        !instruction->writes)
        instruction->loaded = target;
    bool is_address = decoded->mnemonic == ZYDIS_MNEMONIC_LEA && decoded->address_width == 64;
    if (!is_address && source == NO_REGISTER && !is_constant)
        return;
    if (is_address)
        instruction->sum = address_of(&operands[1].mem, next_address);
    else if (decoded->mnemonic == ZYDIS_MNEMONIC_MOV)
        instruction->sum = (struct register_sum){source, NO_REGISTER, 0, constant};
    else if (decoded->mnemonic == ZYDIS_MNEMONIC_ADD || decoded->mnemonic == ZYDIS_MNEMONIC_SUB)
        instruction->sum = (struct register_sum){target, source, sign,
                                                 (int64_t)((uint64_t)sign * (uint64_t)constant)};
    else if (decoded->mnemonic == ZYDIS_MNEMONIC_SHL && is_constant && constant >= 0 &&
             constant < 32)
        instruction->sum = (struct register_sum){NO_REGISTER, target, (int64_t)1 << constant, 0};
    else
        return;
    instruction->summed = target;
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded) {
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return FLOW_MAY_JUMP;
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_INTERRUPT:
        return FLOW_LEAVES;
    default:
        return FLOW_ON;
    }
}

bool instruction_decode(const uint8_t *code, size_t code_bytes, uint64_t address,
                        struct instruction *instruction) {
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, code_bytes, &decoded, operands)))
        return false;
    uint64_t next_address = address + decoded.length;
    *instruction = (struct instruction){.length = decoded.length,
                                        .flow = flow_of(&decoded),
                                        .summed = NO_REGISTER,
                                        .loaded = NO_REGISTER};
    /* A masked access may leave any of its bytes alone. */
    bool is_plain =
        decoded.meta.category != ZYDIS_CATEGORY_WIDENOP &&
        decoded.meta.category != ZYDIS_CATEGORY_NOP &&
        decoded.meta.category != ZYDIS_CATEGORY_PREFETCH &&
        decoded.meta.category != ZYDIS_CATEGORY_PREFETCHWT1 && decoded.address_width == 64 &&
        (decoded.avx.mask.reg == ZYDIS_REGISTER_NONE || decoded.avx.mask.reg == ZYDIS_REGISTER_K0);
    for (const ZydisDecodedOperand *operand = operands; operand < operands + decoded.operand_count;
         operand++) {
        bool is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && is_written)
            instruction->changed_registers |= (uint64_t)1 << number_of(operand->reg.value);
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
            instruction->target = next_address + operand->imm.value.u;
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || !is_plain ||
            operand->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT ||
            operand->mem.type != ZYDIS_MEMOP_TYPE_MEM ||
            operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
            continue;
        instruction->access_bytes = operand->size / 8;
        instruction->writes = is_written;
        instruction->address = address_of(&operand->mem, next_address);
    }
    if (decoded.operand_count_visible && whole_register(operands) != NO_REGISTER)
        find_sum(&decoded, operands, next_address, instruction);
    return true;
}

#else

const struct instruction_set instruction_set = {
    .lack = "it was built with Zydis 3, and needs version 4"};

bool instruction_decode(const uint8_t *code, size_t code_bytes, uint64_t address,
                        struct instruction *instruction) {
    (void)code, (void)code_bytes, (void)address, (void)instruction;
    return false;
}

#endif

#include "instructions.h"

const struct instruction_set instruction_set = {
    .lack = "it decodes only x86-64 and AArch64 code, and this build is for neither"};

bool instruction_decode(const uint8_t *code, size_t code_bytes, uint64_t address,
                        struct instruction *instruction) {
    (void)code, (void)code_bytes, (void)address, (void)instruction;
    return false;
}

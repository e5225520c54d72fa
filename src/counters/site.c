/* Each result in the run of code is numbered as a value. Sums relate them, and so lead from those
 * that are in registers at the site to others, forwards and backwards. That recovers the base of a
 * load that has overwritten it. */

#include "counters/site.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_BEFORE = 16, MOST_AFTER = 8, MOST_RUN = MOST_BEFORE + MOST_AFTER };

struct run {
    struct instruction instructions[MOST_RUN];
    uint64_t addresses[MOST_RUN];
    size_t count, site; /* the site's place */
};

/* The run starts after the last place that control may reach by a jump, and ends at a jump. But
 * where a compiler has moved a rare branch out of a loop, the jump back from it hides nothing. */
static bool find_run(struct code code, uint64_t address, struct run *run) {
    uint64_t start = code.address;
    struct instruction instruction;
    uint64_t recent[MOST_BEFORE];
    size_t before = 0;
    bool is_on_boundary = false;
    bool is_rejoined = false;
    bool is_inside_loop = false;
    for (uint64_t at = code.address; instruction_decode(
             code.bytes + (at - code.address), code.length - (at - code.address), at, &instruction);
         at += instruction.length) {
        is_on_boundary |= at == address;
        if (at < address)
            recent[before++ % MOST_BEFORE] = at;
        if (at < address && instruction.flow == FLOW_LEAVES && at + instruction.length > start)
            start = at + instruction.length;
        is_inside_loop |= at >= address && instruction.target && instruction.target < address &&
                          instruction.target >= code.address;
        if (at > address && instruction.flow == FLOW_LEAVES && instruction.target == address)
            is_rejoined = true;
        else if (instruction.target > start && instruction.target <= address)
            start = instruction.target;
    }
    if (is_rejoined && !is_inside_loop)
        start = address;
    uint64_t at = before >= MOST_BEFORE && recent[before % MOST_BEFORE] > start
                      ? recent[before % MOST_BEFORE]
                      : start;
    for (run->count = 0, run->site = MOST_RUN;
         is_on_boundary && run->count < MOST_RUN && run->count < run->site + MOST_AFTER;
         at += instruction.length) {
        if (!instruction_decode(code.bytes + (at - code.address), code.length - (at - code.address),
                                at, &instruction))
            break;
        run->site = at == address ? run->count : run->site;
        run->addresses[run->count] = at;
        run->instructions[run->count++] = instruction;
        if (at >= address && instruction.flow != FLOW_ON)
            break;
    }
    return run->site < MOST_RUN;
}

/* A word of the stack or of the image, which holds one value until it is written. */
struct slot {
    uint8_t base, value;
    int64_t constant;
};

struct numbering {
    uint8_t registers[REGISTER_COUNT]; /* value 0 is zero */
    size_t value_count;
    struct site_step sums[2 * MOST_RUN];
    size_t sum_count;
    struct slot slots[MOST_RUN];
    size_t slot_count;
};

static uint8_t new_value(struct numbering *numbering) {
    return (uint8_t)numbering->value_count++;
}

static uint8_t value_of_sum(struct numbering *numbering, struct register_sum sum) {
    struct site_step step = {0, numbering->registers[sum.base], numbering->registers[sum.index],
                             sum.scale, sum.constant};
    step.target = new_value(numbering);
    numbering->sums[numbering->sum_count++] = step;
    return step.target;
}

/* Unoptimised code loads a pointer from its slot again for each use. */
static uint8_t value_loaded(struct numbering *numbering, const struct instruction *instruction) {
    struct register_sum address = instruction->address;
    bool is_slot = address.index == NO_REGISTER &&
                   (address.base == IMAGE_BASE || address.base == instruction_set.stack_pointer ||
                    address.base == instruction_set.frame_pointer);
    uint8_t base = numbering->registers[address.base];
    for (struct slot *slot = numbering->slots;
         is_slot && slot < numbering->slots + numbering->slot_count; slot++) {
        bool overlaps = slot->base == base &&
                        slot->constant < address.constant + (int64_t)instruction->access_bytes &&
                        address.constant < slot->constant + 8;
        if (overlaps && instruction->writes)
            slot->value = 0;
        if (overlaps && slot->value && slot->constant == address.constant)
            return slot->value;
    }
    if (instruction->loaded == NO_REGISTER)
        return 0;
    uint8_t value = new_value(numbering);
    if (is_slot)
        numbering->slots[numbering->slot_count++] = (struct slot){base, value, address.constant};
    return value;
}

static void number_results(struct numbering *numbering, const struct instruction *instruction) {
    uint8_t summed =
        instruction->summed == NO_REGISTER ? 0 : value_of_sum(numbering, instruction->sum);
    uint8_t loaded = instruction->access_bytes ? value_loaded(numbering, instruction) : 0;
    for (size_t number = 0; number < MOST_SAMPLED_REGISTERS; number++)
        if (instruction->changed_registers >> number & 1)
            numbering->registers[number] = number == instruction->loaded   ? loaded
                                           : number == instruction->summed ? summed
                                                                           : new_value(numbering);
}

/* Orders the sums that can be solved, each for the one value that it lacks. */
static void solve(const struct numbering *numbering, struct site *site, bool *is_known) {
    for (size_t before = SIZE_MAX; before != site->step_count;) {
        before = site->step_count;
        for (const struct site_step *sum = numbering->sums;
             sum < numbering->sums + numbering->sum_count; sum++) {
            struct site_step step = *sum;
            if (is_known[sum->target] + is_known[sum->base] + is_known[sum->index] != 2 ||
                (!is_known[sum->index] && sum->scale != 1))
                continue;
            if (!is_known[sum->base])
                step = (struct site_step){sum->base, sum->target, sum->index, -sum->scale,
                                          -sum->constant};
            if (!is_known[sum->index])
                step = (struct site_step){sum->index, sum->target, sum->base, -1, -sum->constant};
            is_known[step.target] = true;
            *APPEND(site->steps, site->step_count) = step;
        }
    }
}

struct site site_at(struct code code, uint64_t address) {
    enum { MOST_NEW_VALUES = 20 };
    struct site site = {.address = address, .before = -1, .own = -1};
    struct run run;
    if (!code.length || !find_run(code, address, &run))
        return site;
    struct numbering numbering = {.value_count = 1};
    for (size_t number = 0; number <= IMAGE_BASE; number++)
        numbering.registers[number] = new_value(&numbering);
    bool is_known[MOST_SITE_VALUES] = {true};
    for (size_t i = 0; i < run.count && numbering.value_count + MOST_NEW_VALUES < MOST_SITE_VALUES;
         i++) {
        const struct instruction *instruction = &run.instructions[i];
        if (i == run.site)
            memcpy(site.register_values, numbering.registers, sizeof site.register_values);
        /* Room is kept for the two that matter most. */
        if (instruction->access_bytes &&
            site.access_count + (i + 1 < run.site ? 4 : 0) < MOST_SITE_ACCESSES) {
            site.before = i + 1 == run.site ? (int)site.access_count : site.before;
            site.own = i == run.site ? (int)site.access_count : site.own;
            site.accesses[site.access_count++] = (struct site_access){
                (int32_t)(run.addresses[i] - address),
                (uint8_t)min_size(instruction->access_bytes, 64), instruction->writes,
                value_of_sum(&numbering, instruction->address)};
        }
        number_results(&numbering, instruction);
    }
    for (size_t number = 0; number <= IMAGE_BASE; number++)
        is_known[site.register_values[number]] = true;
    solve(&numbering, &site, is_known);
    for (struct site_access *access = site.accesses; access < site.accesses + site.access_count;
         access++)
        access->value = is_known[access->value] && site.register_values[0] ? access->value : 0;
    return site;
}

void site_free(struct site *site) {
    free(site->steps);
}

void site_evaluate(const struct site *site, uint64_t place, const uint64_t *registers,
                   uint64_t values[MOST_SITE_VALUES]) {
    size_t count = (size_t)__builtin_popcountll(instruction_set.register_mask);
    for (size_t number = 0; number < count; number++)
        values[site->register_values[number]] = registers[number];
    values[site->register_values[IMAGE_BASE]] = place - site->address;
    values[0] = 0;
    for (const struct site_step *step = site->steps; step < site->steps + site->step_count; step++)
        values[step->target] = values[step->base] + values[step->index] * (uint64_t)step->scale +
                               (uint64_t)step->constant;
}

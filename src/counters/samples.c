#include "counters/samples.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct task_ids {
    uint32_t pid, other;
};

struct address_space *samples_space(struct samples *samples, uint32_t pid) {
    size_t known = samples->processes.count;
    size_t process = index_of(&samples->processes, pid, 0);
    if (process == known)
        APPEND(samples->spaces, known)->number = ++samples->space_count;
    return &samples->spaces[process];
}

const char *samples_path(const struct samples *samples, size_t object) {
    const char *path = NULL;
    json_t *number = NULL;
    json_object_foreach (samples->objects, path, number)
        if ((size_t)json_integer_value(number) == object)
            return path;
    return "";
}

static void take_mapping(struct samples *samples, const struct perf_event_header *header) {
    const struct {
        struct task_ids ids;
        uint64_t start, length, file_offset, identity[3];
        uint32_t protection, flags;
        char path[];
    } *record = (const void *)(header + 1);
    if (!samples->objects)
        samples->objects = json_object();
    /* A path need not be UTF-8, and has to be opened as it is. */
    if (!json_object_get(samples->objects, record->path))
        json_object_set_new_nocheck(
            samples->objects, record->path,
            json_integer((json_int_t)json_object_size(samples->objects) + 1));
    struct address_space *space = samples_space(samples, record->ids.pid);
    struct mapping fresh = {
        record->start,
        record->start + record->length,
        record->file_offset,
        (size_t)json_integer_value(json_object_get(samples->objects, record->path)),
        record->protection & PROT_EXEC,
        record->flags & MAP_SHARED
            ? (record->identity[0] * 0x9E3779B97F4A7C15U + record->identity[1]) | 1ULL << 63
            : 0};
    /* Unmappings are not reported, so a mapping goes when another covers it. */
    size_t kept = 0;
    for (size_t i = 0; i < space->mapping_count; i++)
        if (space->mappings[i].start < fresh.start || space->mappings[i].end > fresh.end)
            space->mappings[kept++] = space->mappings[i];
    space->mapping_count = kept;
    *APPEND(space->mappings, space->mapping_count) = fresh;
    space->has_shared |= fresh.shared_file && record->protection & PROT_WRITE;
}

static void clear_space(struct samples *samples, struct address_space *space) {
    free(space->mappings);
    *space = (struct address_space){.number = ++samples->space_count};
}

static void take_fork(struct samples *samples, const struct task_ids *ids) {
    if (ids->pid == ids->other)
        return;
    struct address_space parent = *samples_space(samples, ids->other);
    struct address_space *space = samples_space(samples, ids->pid);
    clear_space(samples, space);
    space->has_shared = parent.has_shared;
    for (size_t i = 0; i < parent.mapping_count; i++)
        *APPEND(space->mappings, space->mapping_count) = parent.mappings[i];
}

const struct mapping *mapping_at(const struct address_space *space, uint64_t address) {
    for (size_t i = space->mapping_count; i-- > 0;)
        if (address >= space->mappings[i].start && address < space->mappings[i].end)
            return &space->mappings[i];
    return NULL;
}

static struct index_key frame_at(const struct address_space *space, uint64_t address) {
    const struct mapping *mapping = mapping_at(space, address);
    return mapping ? (struct index_key){mapping->object,
                                        address - mapping->start + mapping->file_offset}
                   : (struct index_key){0, 0};
}

static void take_sample(struct samples *samples, const struct perf_event_header *header) {
    enum { DEEPEST = 128 };
    const uint64_t *words = (const uint64_t *)(header + 1);
    const uint64_t *end = (const uint64_t *)((const char *)header + header->size);
    const struct address_space *space =
        samples_space(samples, ((const struct task_ids *)&words[1])->pid);
    const uint64_t *chain = words + 4 + !samples->fixed_period;
    struct index_key frames[DEEPEST] = {frame_at(space, words[0])};
    size_t depth = 1;
    /* The chain starts with a marker and the sampled place itself. Without frame pointers it soon
     * leaves the code, and is cut there. A return address lies just past its call. */
    for (bool past_own = false; chain < end && depth < DEEPEST; chain++) {
        if (*chain >= PERF_CONTEXT_MAX)
            continue;
        if (past_own && !(frames[depth] = frame_at(space, *chain - 1)).first)
            break;
        depth += past_own;
        past_own = true;
    }
    size_t stack = 0;
    while (depth--)
        stack = 1 + index_of(&samples->stacks, stack,
                             index_of(&samples->frames, frames[depth].first, frames[depth].second));
    while (samples->weight_count < samples->stacks.count)
        APPEND(samples->weights, samples->weight_count);
    samples->weights[stack - 1] +=
        (double)(samples->fixed_period ? samples->fixed_period : words[3]);
    samples->sample_count++;
    samples->exact_count += (header->misc & PERF_RECORD_MISC_EXACT_IP) != 0;
}

static void use_record(struct samples *samples, const struct perf_event_header *header) {
    const struct task_ids *ids = (const struct task_ids *)(header + 1);
    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        if ((header->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
            (samples->divert ? samples->divert : take_sample)(samples, header);
        break;
    case PERF_RECORD_MMAP2:
        take_mapping(samples, header);
        break;
    case PERF_RECORD_FORK:
        take_fork(samples, ids);
        if (samples->divert)
            samples->divert(samples, header);
        break;
    case PERF_RECORD_COMM:
        if (header->misc & PERF_RECORD_MISC_COMM_EXEC)
            clear_space(samples, samples_space(samples, ids->pid));
        break;
    case PERF_RECORD_LOST:
        samples->lost_count += ((const uint64_t *)(header + 1))[1];
        break;
    case PERF_RECORD_THROTTLE:
        samples->throttle_count++;
        break;
    default:
        break;
    }
}

void *samples_room(struct samples *samples, size_t bytes) {
    size_t needed = samples->pending_word_count + divide_up(bytes, sizeof(uint64_t));
    if (needed > samples->pending_capacity) {
        samples->pending_capacity = 2 * needed;
        samples->pending_words = allocated(
            reallocarray(samples->pending_words, samples->pending_capacity, sizeof(uint64_t)));
    }
    return samples->pending_words + samples->pending_word_count;
}

/* A sample has its time after the address and the ids; every other record ends with it, or with it
 * and the CPU. */
void samples_accept(struct samples *samples, const struct perf_event_header *record) {
    size_t word_count = record->size / sizeof(uint64_t);
    uint64_t time =
        ((const uint64_t *)
             record)[record->type == PERF_RECORD_SAMPLE ? 3
                                                        : word_count - (samples->divert ? 2 : 1)];
    *APPEND(samples->pending, samples->pending_count) =
        (struct pending_record){time, samples->pending_word_count};
    samples->pending_word_count += word_count;
    if (time > samples->latest_time)
        samples->latest_time = time;
}

static int by_time(const void *a, const void *b) {
    const struct pending_record *left = a;
    const struct pending_record *right = b;
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    return left->at < right->at ? -1 : 1;
}

void samples_settle(struct samples *samples, bool is_last) {
    AUTO_FREE uint64_t *words = samples->pending_words;
    AUTO_FREE struct pending_record *pending = samples->pending;
    size_t count = samples->pending_count;
    samples->pending_words = NULL;
    samples->pending = NULL;
    samples->pending_count = samples->pending_word_count = samples->pending_capacity = 0;
    if (count)
        qsort(pending, count, sizeof *pending, by_time);
    for (size_t i = 0; i < count; i++) {
        const struct perf_event_header *record =
            (const struct perf_event_header *)&words[pending[i].at];
        if (is_last || pending[i].time <= samples->settled_time)
            use_record(samples, record);
        else
            samples_accept(samples,
                           memcpy(samples_room(samples, record->size), record, record->size));
    }
    samples->settled_time = samples->latest_time;
}

void samples_free(struct samples *samples) {
    for (size_t i = 0; i < samples->processes.count; i++)
        free(samples->spaces[i].mappings);
    free(samples->spaces);
    json_decref(samples->objects);
    index_free(&samples->processes);
    index_free(&samples->frames);
    index_free(&samples->stacks);
    free(samples->weights);
    free(samples->pending_words);
    free(samples->pending);
}

/* Puts samples down to the lines that their code uses. */

#include "base/memory.h"
#include "counters/sharing.h"

#include <stdlib.h>
#include <string.h>

static struct sharing_thread *thread_of(struct sharing *sharing, uint32_t pid, uint32_t tid) {
    size_t known = sharing->thread_numbers.count;
    size_t number = index_of(&sharing->thread_numbers, pid, tid);
    if (number == known)
        *APPEND(sharing->threads, known) = (struct sharing_thread){.pid = pid, .tid = tid};
    return &sharing->threads[number];
}

struct symbols *sharing_symbols(struct sharing *sharing, size_t object) {
    while (sharing->symbol_count <= object)
        sharing->symbols =
            grow_by_one(sharing->symbols, sharing->symbol_count++, sizeof(struct symbols *));
    if (!sharing->symbols[object])
        sharing->symbols[object] = symbols_open(samples_path(&sharing->samples, object));
    return sharing->symbols[object];
}

const struct site *sharing_site(struct sharing *sharing, const struct register_sample *sample,
                                struct line_use *use) {
    const struct mapping *code =
        mapping_at(samples_space(&sharing->samples, sample->pid), sample->place);
    if (!code || sample->abi != PERF_SAMPLE_REGS_ABI_64)
        return NULL;
    use->object = (uint32_t)code->object;
    use->file_offset = sample->place - code->start + code->file_offset;
    size_t known = sharing->site_numbers.count;
    size_t number = index_of(&sharing->site_numbers, use->object, use->file_offset);
    if (number == known) {
        struct symbols *symbols = sharing_symbols(sharing, use->object);
        *APPEND(sharing->sites, known) = site_at(symbols_code(symbols, use->file_offset),
                                                 symbols_address(symbols, use->file_offset));
    }
    return &sharing->sites[number];
}

/* A line that is seen once cools the coldest of those that could give it room, and takes that
 * room only when it is cold. So the lines that are seen often stay. Null if there is no room. */
static struct shared_line *line_at(struct sharing *sharing, const struct address_space *space,
                                   uint64_t address) {
    enum { WAYS = 4 };
    const struct mapping *mapping = space->has_shared ? mapping_at(space, address) : NULL;
    bool is_shared = mapping && mapping->shared_file;
    uint64_t owner = is_shared ? mapping->shared_file : space->number;
    uint64_t key = is_shared ? address - mapping->start + mapping->file_offset : address;
    struct shared_line *set =
        &sharing->lines[((key + owner * 0x9E3779B1U) * 0x9E3779B97F4A7C15U >> 40) %
                        (LINE_TABLE_SIZE / WAYS) * WAYS];
    struct shared_line *coldest = set;
    for (struct shared_line *line = set; line < set + WAYS; line++) {
        if (line->owner == owner && line->key == key)
            return line;
        coldest = line->heat < coldest->heat ? line : coldest;
    }
    if (coldest->heat && --coldest->heat)
        return NULL;
    memset(coldest, 0, offsetof(struct shared_line, uses));
    coldest->use_count = coldest->image = 0;
    coldest->mapping[0] = '\0';
    coldest->owner = owner;
    coldest->key = key;
    return coldest;
}

void line_add_use(struct shared_line *line, struct line_use use) {
    struct line_use *rarest = line->uses;
    for (struct line_use *old = line->uses; old < line->uses + line->use_count; old++) {
        if (old->thread == use.thread && old->offset == use.offset &&
            old->file_offset == use.file_offset && old->object == use.object) {
            old->seen += use.seen;
            old->blamed += use.blamed;
            old->is_busy |= use.is_busy;
            return;
        }
        rarest = old->seen + 8U * old->is_busy < rarest->seen + 8U * rarest->is_busy ? old : rarest;
    }
    *(line->use_count < MOST_LINE_USES ? &line->uses[line->use_count++] : rarest) = use;
}

static struct label mapping_in_words(struct sharing *sharing, const struct mapping *mapping,
                                     uint32_t pid) {
    const char *path = mapping ? samples_path(&sharing->samples, mapping->object) : "";
    for (size_t i = 0; mapping && i < sharing->thread_numbers.count; i++) {
        const struct sharing_thread *thread = &sharing->threads[i];
        if (thread->pid == pid &&
            (text_equal(path, "[stack]") ||
             mapping_at(samples_space(&sharing->samples, pid), thread->stack_pointer) == mapping))
            return label_of("stack of thread %zu", i);
    }
    if (mapping && mapping->shared_file &&
        (text_starts_with(path, "/dev/zero") || text_starts_with(path, "/SYSV")))
        return label_of("shared memory");
    return label_of("%s", !mapping                           ? "unknown memory"
                          : path[0] == '/' && path[1] != '/' ? basename(path)
                                                             : "heap");
}

void line_locate(struct sharing *sharing, struct shared_line *line) {
    uint32_t pid = sharing->threads[line->visits[0].thread].pid;
    const struct address_space *space = samples_space(&sharing->samples, pid);
    if (line->mapping[0])
        return;
    /* A file's data follows its code, so only the last code below the line can be that of its file.
     */
    const struct mapping *code = NULL;
    for (const struct mapping *mapping = space->mappings;
         mapping < space->mappings + space->mapping_count; mapping++)
        if (mapping->is_code && mapping->start <= line->address &&
            (!code || mapping->start >= code->start))
            code = mapping;
    struct symbols *symbols = code ? sharing_symbols(sharing, code->object) : NULL;
    uint64_t address =
        code ? symbols_page_address(symbols, code->file_offset) + line->address - code->start : 0;
    if (code && symbols_cover(symbols, address)) {
        line->image = (uint32_t)code->object;
        line->image_address = address;
    }
    struct label words =
        line->image ? label_of("data of %s", basename(samples_path(&sharing->samples, line->image)))
                    : mapping_in_words(sharing, mapping_at(space, line->address), pid);
    snprintf(line->mapping, sizeof line->mapping, "%.63s", words.text);
}

static void visit(struct sharing *sharing, struct shared_line *line, struct line_visit now) {
    struct line_visit *last = line->visits;
    if (line->seen && last->thread == now.thread && last->time_ns == now.time_ns) {
        now.writes |= last->writes;
        if (now.writes == last->writes)
            return;
    } else {
        line->first_ns = line->seen ? line->first_ns : now.time_ns;
        if (line->seen && last->thread != now.thread)
            last[1] = last[0];
        line->seen++;
        line->heat++;
        last->writes = false;
    }
    bool was_counted = last->time_ns == now.time_ns && last->thread == now.thread && last[1].writes;
    *last = now;
    if (was_counted || !last[1].time_ns || now.time_ns - last[1].time_ns > SHARING_PERIOD_NS ||
        last[1].cpu == now.cpu || !(now.writes || last[1].writes))
        return;
    line->encounters++;
    line->heat += 8;
    line_locate(sharing, line);
}

/* Returns the access's address, or 0. One that has lately always been the same stands in. */
static uint64_t address_of(struct sharing_thread *thread, uint64_t place,
                           const struct site_access *access, const uint64_t *values) {
    __typeof__(*thread->remembered) *memory =
        &thread->remembered[(place ^ place >> 4) % REMEMBERED_ACCESSES];
    if (!access->value)
        return memory->place == place && memory->repeats > 1 ? memory->address : 0;
    bool is_repeat = memory->place == place && memory->address == values[access->value];
    memory->repeats = is_repeat ? memory->repeats + 1 : 0;
    memory->place = place;
    return memory->address = values[access->value];
}

/* A sample lands on the instruction after the slow one. */
static void take_sample(struct sharing *sharing, const struct register_sample *sample) {
    struct sharing_thread *thread = thread_of(sharing, sample->pid, sample->tid);
    struct line_use place = {.thread = (uint32_t)(thread - sharing->threads), .seen = 1};
    const struct site *site = sharing_site(sharing, sample, &place);
    sharing->samples.sample_count++;
    thread->samples++;
    thread->last_ns = sample->time_ns;
    sharing->undecoded_count += !site || !site->register_values[0];
    if (!site)
        return;
    thread->stack_pointer = sample->registers[instruction_set.stack_pointer];
    uint64_t values[MOST_SITE_VALUES];
    site_evaluate(site, sample->place, sample->registers, values);
    const struct address_space *space = samples_space(&sharing->samples, sample->pid);
    for (int i = 0; i < (int)site->access_count; i++) {
        const struct site_access *access = &site->accesses[i];
        uint64_t address =
            address_of(thread, sample->place + (uint64_t)access->distance, access, values);
        struct line_use use = place;
        use.file_offset += (uint64_t)access->distance;
        use.offset = (uint16_t)(address % sharing->line_bytes);
        use.bytes = (uint16_t)min_size(access->bytes, sharing->line_bytes - use.offset);
        use.writes = access->writes;
        use.blamed = i == (site->before >= 0 ? site->before : site->own);
        sharing->placed_count += use.blamed && address;
        struct shared_line *line = address ? line_at(sharing, space, address - use.offset) : NULL;
        if (!line)
            continue;
        line->address = address - use.offset;
        line->blamed += use.blamed;
        if (use.blamed && sharing->hot_count < COUNT_OF(sharing->hot) && !line->lately_blamed)
            sharing->hot[sharing->hot_count++] = line;
        line->lately_blamed +=
            use.blamed && (line->lately_blamed || sharing->hot_count < COUNT_OF(sharing->hot));
        line_add_use(line, use);
        visit(sharing, line,
              (struct line_visit){sample->time_ns, use.thread, sample->cpu, use.writes});
    }
}

/* Threads are numbered as they start. */
static void take_record(struct samples *samples, const struct perf_event_header *record) {
    struct sharing *sharing = (struct sharing *)samples;
    const struct { uint32_t pid, parent_pid, tid, parent_tid; } *start = (const void *)(record + 1);
    if (record->type == PERF_RECORD_SAMPLE) {
        take_sample(sharing, (const struct register_sample *)(record + 1));
        return;
    }
    thread_of(sharing, start->parent_pid, start->parent_tid);
    thread_of(sharing, start->pid, start->tid);
}

void sharing_open(struct sharing *sharing, size_t line_bytes) {
    *sharing = (struct sharing){.samples = {.divert = take_record},
                                .line_bytes = min_size(line_bytes, MOST_LINE_BYTES),
                                .lines = allocate(LINE_TABLE_SIZE, sizeof(struct shared_line))};
}

void sharing_close(struct sharing *sharing) {
    for (size_t i = 0; i < sharing->site_numbers.count; i++)
        site_free(&sharing->sites[i]);
    for (size_t i = 0; i < sharing->symbol_count; i++)
        if (sharing->symbols[i])
            symbols_close(sharing->symbols[i]);
    free(sharing->sites);
    free(sharing->symbols);
    free(sharing->threads);
    free(sharing->lines);
    index_free(&sharing->thread_numbers);
    index_free(&sharing->site_numbers);
    samples_free(&sharing->samples);
}

/* A plain store waits in a buffer and draws few samples, so a hot line may show only one of its
 * threads. Watchpoints show the rest, and whether each is busy at the line or only looks in. */

#include "base/memory.h"
#include "counters/rings.h"
#include "counters/sharing.h"
#include "machine/region.h"
#include "stats/summary.h"

#include <linux/hw_breakpoint.h>
#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>

enum {
    WATCHPOINTS = 4,
    WORD_BYTES = 8,
    HITS_PER_WORD = 18,
    LEAST_HITS = 7,
    MOST_HITS = WATCHPOINTS * HITS_PER_WORD,
    MOST_WATCHED = 64
};
enum { DWELL_NS = 2000000, LATELY_NS = 40000000, MOST_PROBES = 4 };

struct watched_thread {
    size_t number;
    uint64_t address; /* of the line, in its process */
    double gap_ns;    /* between hits, the least that any part of the line had */
    double wait_ns;   /* until the first of those */
    double armed_ns;  /* hits before this were held up by the arming itself */
    uint32_t cpu;
    struct line_use uses[MOST_LINE_BYTES / WORD_BYTES * HITS_PER_WORD];
    size_t use_count;
};

/* Where the thread's process has the line; 0 if it has not. */
static uint64_t address_for(struct sharing *sharing, const struct shared_line *line, uint32_t pid) {
    const struct address_space *space = samples_space(&sharing->samples, pid);
    for (const struct mapping *mapping = space->mappings;
         mapping < space->mappings + space->mapping_count; mapping++)
        if (mapping->shared_file == line->owner &&
            line->key - mapping->file_offset < mapping->end - mapping->start)
            return mapping->start + line->key - mapping->file_offset;
    return space->number == line->owner ? line->key : 0;
}

/* The watchpoints start off, and share the first one's ring. */
static bool open_watchpoints(struct sharing *sharing, const struct watched_thread *watched,
                             size_t offset, struct ring *ring) {
    for (size_t word = 0; word < WATCHPOINTS; word++) {
        struct event_code code = {.name = {"a watchpoint"},
                                  .attr = {.size = sizeof code.attr,
                                           .type = PERF_TYPE_BREAKPOINT,
                                           .bp_type = HW_BREAKPOINT_RW,
                                           .bp_addr = watched->address + offset + word * WORD_BYTES,
                                           .bp_len = WORD_BYTES,
                                           .sample_period = 1,
                                           .sample_type = SHARING_FIELDS | PERF_SAMPLE_IDENTIFIER,
                                           .sample_regs_user = instruction_set.register_mask,
                                           .exclude_kernel = true,
                                           .use_clockid = true,
                                           .clockid = CLOCK_MONOTONIC}};
        struct counter one;
        struct error error;
        if (!counter_open(
                sharing->processor, &code,
                (struct target){(pid_t)sharing->threads[watched->number].tid, -1, -1, true}, &one,
                &error)) {
            /* A thread may have ended, or its program may use some of the registers. */
            if (!sharing->probe_count)
                sharing->no_watchpoints = error;
            return word;
        }
        int descriptor = *APPEND(ring->counter.descriptors, ring->counter.descriptor_count) =
            one.descriptors[0];
        free(one.descriptors);
        if (word ? ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->counter.descriptors[0]) != 0
                 : !ring_map(ring, max_size(32 * KIB / base_page_bytes(), 1)))
            return false;
    }
    return true;
}

/* A hit tells only the watched word, so the bytes come from the instruction where they can. */
static void note_hit(struct sharing *sharing, struct watched_thread *watched, size_t word_offset,
                     const struct register_sample *hit) {
    struct line_use use = {
        .thread = (uint32_t)watched->number, .offset = (uint16_t)word_offset, .is_busy = true};
    const struct site *site = sharing_site(sharing, hit, &use);
    int place = !site ? -1 : instruction_set.watchpoint_stops_before ? site->own : site->before;
    if (place < 0)
        return;
    const struct site_access *access = &site->accesses[place];
    uint64_t values[MOST_SITE_VALUES];
    site_evaluate(site, hit->place, hit->registers, values);
    if (access->value && values[access->value] - watched->address < sharing->line_bytes)
        use.offset = (uint16_t)(values[access->value] - watched->address);
    /* Which part of a word an unknown address meant cannot be guessed. */
    use.bytes = (uint16_t)(access->value || access->bytes >= WORD_BYTES
                               ? min_size(access->bytes, sharing->line_bytes - use.offset)
                               : 0);
    use.file_offset += (uint64_t)access->distance;
    use.writes = access->writes;
    watched->uses[watched->use_count++] = use;
}

/* So few hits never fill the ring, so none wraps. */
static void read_hits(struct sharing *sharing, struct watched_thread *watched, size_t offset,
                      const struct ring *ring, double armed_ns) {
    uint64_t ids[WATCHPOINTS] = {0};
    for (size_t word = 0; word < ring->counter.descriptor_count; word++) {
        ioctl(ring->counter.descriptors[word], PERF_EVENT_IOC_DISABLE, 0);
        ioctl(ring->counter.descriptors[word], PERF_EVENT_IOC_ID, &ids[word]);
    }
    const char *data = (const char *)ring->control + base_page_bytes();
    uint64_t head =
        min_size(__atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE), ring->data_bytes);
    double times_ns[MOST_HITS];
    size_t count = 0;
    size_t earlier_uses = watched->use_count;
    uint32_t cpu = 0;
    for (const struct perf_event_header *record = (const void *)data;
         (const char *)record < data + head && count < MOST_HITS;
         record = (const void *)((const char *)record + record->size)) {
        const uint64_t *id = (const uint64_t *)(record + 1);
        const struct register_sample *hit = (const void *)(id + 1);
        for (size_t word = 0; record->type == PERF_RECORD_SAMPLE && word < WATCHPOINTS; word++) {
            if (*id != ids[word] || (double)hit->time_ns < watched->armed_ns)
                continue;
            note_hit(sharing, watched, offset + word * WORD_BYTES, hit);
            times_ns[count++] = (double)hit->time_ns;
            cpu = hit->cpu;
        }
    }
    if (count < LEAST_HITS) {
        watched->use_count = earlier_uses;
        return;
    }
    watched->wait_ns = fmin(watched->wait_ns, times_ns[0] - armed_ns);
    /* Several accesses may come together once in a long while, so the longer gaps decide. */
    for (size_t i = 0; i + 1 < count; i++)
        times_ns[i] = times_ns[i + 1] - times_ns[i];
    watched->gap_ns = fmin(watched->gap_ns, quantile_in_place(times_ns, count - 1, 0.7));
    watched->cpu = cpu;
}

static void watch_part(struct sharing *sharing, struct watched_thread *watched, size_t count,
                       size_t offset) {
    AUTO(rings_free) struct rings rings = {allocate(count, sizeof(struct ring)), count};
    bool is_open[MOST_WATCHED];
    for (size_t i = 0; i < count; i++)
        sharing->probe_count += is_open[i] =
            open_watchpoints(sharing, &watched[i], offset, &rings.items[i]);
    for (size_t i = 0; i < count; i++) {
        for (size_t word = 0; is_open[i] && word < rings.items[i].counter.descriptor_count; word++)
            ioctl(rings.items[i].counter.descriptors[word], PERF_EVENT_IOC_REFRESH, HITS_PER_WORD);
        watched[i].armed_ns = monotonic_s() * 1e9;
    }
    double armed_ns = monotonic_s() * 1e9;
    nanosleep(&(struct timespec){.tv_nsec = DWELL_NS}, NULL);
    for (size_t i = 0; i < count; i++)
        if (is_open[i])
            read_hits(sharing, &watched[i], offset, &rings.items[i], armed_ns);
}

/* A hit stops its thread for some microseconds. A thread is busy at the line if its hits came about
 * as fast as anyone's, and from the start. */
static void judge_probe(struct shared_line *line, const struct watched_thread *watched,
                        size_t count) {
    double least_gap_ns = INFINITY;
    for (size_t i = 0; i < count; i++)
        least_gap_ns = fmin(least_gap_ns, watched[i].gap_ns);
    const struct watched_thread *first = NULL;
    bool has_two = false;
    bool has_writer = false;
    for (const struct watched_thread *one = watched; one < watched + count; one++) {
        if (!one->use_count || one->gap_ns > 1.7 * least_gap_ns ||
            one->wait_ns > fmax(400e3, 20 * least_gap_ns))
            continue;
        has_two |= first && first->cpu != one->cpu;
        first = first ? first : one;
        for (size_t i = 0; i < one->use_count; i++) {
            has_writer |= one->uses[i].writes;
            if (one->uses[i].bytes)
                line_add_use(line, one->uses[i]);
        }
    }
    line->probes += first != NULL;
    line->meetings += has_two && has_writer;
}

static void probe(struct sharing *sharing, struct shared_line *line) {
    AUTO_FREE struct watched_thread *watched = allocate(MOST_WATCHED, sizeof *watched);
    size_t thread_count = sharing->thread_numbers.count;
    size_t count = 0;
    /* Neighbours in a line are often neighbours in number. */
    size_t first = line->visits[0].thread + thread_count - min_size(thread_count, MOST_WATCHED) / 2;
    for (size_t i = 0; i < thread_count && count < MOST_WATCHED; i++) {
        size_t number = (first + i) % thread_count;
        const struct sharing_thread *thread = &sharing->threads[number];
        uint64_t address = thread->last_ns + LATELY_NS > sharing->samples.latest_time
                               ? address_for(sharing, line, thread->pid)
                               : 0;
        if (address)
            watched[count++] = (struct watched_thread){
                .number = number, .address = address, .gap_ns = INFINITY, .wait_ns = INFINITY};
    }
    if (count < 2)
        return;
    line_locate(sharing, line);
    for (size_t offset = 0; offset < sharing->line_bytes;
         offset += (size_t)WATCHPOINTS * WORD_BYTES)
        watch_part(sharing, watched, count, offset);
    judge_probe(line, watched, count);
}

void probe_hot_line(struct samples *samples) {
    enum { LEAST_BLAMED = 3 };
    struct sharing *sharing = (struct sharing *)samples;
    double start_s = monotonic_s();
    /* A probe mostly sleeps, and slows the program for about a third of its length. */
    if (sharing->thread_numbers.count < 2 ||
        sharing->probing_s > 0.03 + 0.06 * (start_s - sharing->start_s))
        return;
    struct shared_line *hottest = NULL;
    double most = 0;
    for (size_t i = 0; i < sharing->hot_count; i++) {
        struct shared_line *line = sharing->hot[i];
        /* A line earns further probes by drawing more samples, as a program's phases may differ. */
        bool is_due = line->probes < MOST_PROBES + log2(1 + line->blamed / 1000.0);
        double priority = (double)line->lately_blamed *
                          (line->encounters || line->meetings ? 4 : 1) / pow(3, line->probes);
        if (is_due && line->blamed >= LEAST_BLAMED && priority > most) {
            hottest = line;
            most = priority;
        }
        line->lately_blamed = 0;
    }
    sharing->hot_count = 0;
    if (hottest)
        probe(sharing, hottest);
    sharing->probing_s += monotonic_s() - start_s;
}

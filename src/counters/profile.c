/* Samples a command: one event and one ring for each CPU, since an inherited event cannot be mapped
 * otherwise. */

#include "base/memory.h"
#include "counters/job.h"
#include "counters/samples.h"
#include "machine/region.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* PERF_FORMAT_LOST, from Linux 6.0. Without it, losses at the end of a run are never announced. */
#define FORMAT_LOST (1U << 4)

struct ring {
    struct counter counter;
    struct perf_event_mmap_page *control;
    size_t data_bytes;
};

struct rings {
    struct ring *items;
    size_t count;
};

static void unmap_rings(const struct rings *rings) {
    for (struct ring *ring = rings->items; ring < rings->items + rings->count; ring++) {
        if (ring->control)
            munmap(ring->control, base_page_bytes() + ring->data_bytes);
        ring->control = NULL;
    }
}

static void rings_free(struct rings *rings) {
    unmap_rings(rings);
    for (struct ring *ring = rings->items; ring < rings->items + rings->count; ring++)
        counter_close(&ring->counter);
    free(rings->items);
}

static bool is_hardware(const struct event_code *code) {
    return needs_core_pmu(code) || code->pmu.text[0];
}

static bool check_can_sample(const struct event_code *code, uint64_t period, struct error *error) {
    enum { SHORTEST_TIMER_NS = 10000 };
    if (code->has_modifier && !code->attr.exclude_kernel)
        return FAIL(error, STATUS_BAD_INPUT, "profile samples user mode only, so leave out :k");
    if (happens_in_kernel(code))
        return FAIL(
            error, STATUS_BAD_INPUT,
            "%s happens only in the kernel, and profile samples user mode. stat can count it.",
            code->name.text);
    return !counts_nanoseconds(code) || !period || period >= SHORTEST_TIMER_NS ||
           FAIL(error, STATUS_BAD_INPUT, "the --period of a clock is in ns, and at least %d",
                SHORTEST_TIMER_NS);
}

static void ask_for_samples(struct event_code *code, const struct profile_request *request) {
    struct perf_event_attr *attr = &code->attr;
    uint64_t allowed_rate =
        strtoull(read_first_line("/proc/sys/kernel/perf_event_max_sample_rate").text, NULL, 10);
    /* With a fixed period, asking for it too would make a software event sample every occurrence.
     */
    attr->sample_type = SAMPLE_FIELDS | (request->period ? 0 : PERF_SAMPLE_PERIOD);
    attr->freq = !request->period;
    attr->sample_period =
        request->period ? request->period : min_size(4000, max_size(allowed_rate, 1));
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = attr->sample_id_all =
        attr->exclude_callchain_kernel = attr->watermark = true;
    /* With no mark of ours, the kernel wakes us when a ring is half full. */
    attr->wakeup_watermark = 0;
    attr->exclude_kernel = true;
    attr->precise_ip = is_hardware(code) ? 3 : 0;
    attr->read_format = FORMAT_LOST;
}

/* Steps down to what this kernel and PMU accept: first in precision, then in the count of losses.
 */
static bool open_sampler(const struct processor *processor, struct event_code *code,
                         struct target target, struct counter *counter, struct error *error) {
    unsigned first_precision = code->attr.precise_ip;
    while (!counter_open(processor, code, target, counter, error)) {
        if (code->attr.precise_ip)
            code->attr.precise_ip = (code->attr.precise_ip - 1U) & 3;
        else if (!code->attr.read_format)
            return false;
        else {
            code->attr.read_format = 0;
            code->attr.precise_ip = first_precision & 3;
        }
    }
    return true;
}

static bool map_ring(struct ring *ring, size_t pages) {
    ring->data_bytes = pages * base_page_bytes();
    void *mapped = mmap(NULL, base_page_bytes() + ring->data_bytes, PROT_READ | PROT_WRITE,
                        MAP_SHARED, ring->counter.descriptors[0], 0);
    ring->control = mapped == MAP_FAILED ? NULL : mapped;
    return ring->control;
}

/* The rings share one limit on locked memory, so all shrink together. */
static bool map_rings(const struct rings *rings, size_t pages, struct error *error) {
    for (; pages; pages /= 2) {
        unmap_rings(rings);
        size_t mapped = 0;
        while (mapped < rings->count && map_ring(&rings->items[mapped], pages))
            mapped++;
        if (mapped == rings->count)
            return true;
    }
    return FAIL(error, STATUS_UNSUPPORTED,
                "cannot map a buffer for samples: %s. Raise it with: sudo sysctl "
                "kernel.perf_event_mlock_kb=2048",
                strerror(errno));
}

static bool open_rings(const struct counting_job *job, const struct profile_request *request,
                       struct event_code *code, pid_t pid, struct rings *rings,
                       struct error *error) {
    AUTO(cpu_list_free) struct cpu_list online = {0};
    if (!cpu_list_parse(read_first_line("/sys/devices/system/cpu/online").text, &online, error))
        return FAIL(error, STATUS_UNSUPPORTED, "cannot read which CPUs are online");
    for (size_t i = 0; i < online.count; i++) {
        struct ring *ring = APPEND(rings->items, rings->count);
        if (!open_sampler(&job->processor, code, (struct target){pid, online.ids[i], -1},
                          &ring->counter, error))
            return false;
        if (!ring->counter.descriptor_count)
            rings->count--;
    }
    return map_rings(rings,
                     request->ring_pages ? request->ring_pages
                                         : max_size(512 * KIB / base_page_bytes(), 1),
                     error);
}

static void drain(const struct ring *ring, struct samples *samples) {
    const char *data = (const char *)ring->control + base_page_bytes();
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->control->data_tail; tail < head;) {
        size_t at = tail % ring->data_bytes;
        size_t bytes = ((const struct perf_event_header *)(data + at))->size;
        if (bytes < sizeof(struct perf_event_header))
            break;
        /* A record may straddle the ring's end. */
        size_t before_end = min_size(bytes, ring->data_bytes - at);
        char *record = memcpy(samples_room(samples, bytes), data + at, before_end);
        memcpy(record + before_end, data, bytes - before_end);
        samples_accept(samples, (const struct perf_event_header *)record);
        tail += bytes;
    }
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
}

static void collect(struct child *child, const struct rings *rings, struct samples *samples) {
    AUTO_FREE struct pollfd *waited = allocate(rings->count + 1, sizeof *waited);
    for (size_t i = 0; i < rings->count; i++)
        waited[i] = (struct pollfd){.fd = rings->items[i].counter.descriptors[0], .events = POLLIN};
    for (bool running = true; running;) {
        running = child_wait(child, INFINITY, waited, rings->count);
        for (size_t i = 0; i < rings->count; i++) {
            if (waited[i].revents & POLLHUP)
                waited[i].fd = -1;
            drain(&rings->items[i], samples);
        }
        samples_settle(samples, !running);
    }
    uint64_t lost_count = 0;
    for (size_t i = 0; i < rings->count; i++) {
        uint64_t words[4] = {0};
        if (read(rings->items[i].counter.descriptors[0], words, sizeof words) > 0)
            lost_count += words[3];
    }
    samples->lost_count = max_size(samples->lost_count, lost_count);
}

bool sample_command(struct counting_job *job, const struct profile_request *request,
                    struct error *error) {
    struct event_code code;
    if (!event_resolve(&job->processor, request->event, &code, error) ||
        !check_can_sample(&code, request->period, error))
        return false;
    ask_for_samples(&code, request);
    AUTO_JSON json_t *result = job_new_result(job, "profile");
    AUTO(samples_free) struct samples samples = {.fixed_period = request->period};
    if (!job->dry_run) {
        AUTO(child_close) struct child child = {0};
        AUTO(rings_free) struct rings rings = {0};
        if (!child_fork(&child, job->words, job->word_count, error))
            return false;
        if (!open_rings(job, request, &code, child.pid, &rings, error))
            return FAIL(error, error->status, "%s%s", error->message,
                        needs_core_pmu(&code) ? "\nWith no counters, use a simulated cache: "
                                                "ccbench profile --simulate -- COMMAND"
                                              : "");
        if (!job_confine(job, &child, &code, result, error) || !child_release(&child, error))
            return false;
        collect(&child, &rings, &samples);
        put_id(result, "exit_status", job->exit_status = child.exit_status);
    }
    record_code(result, &code);
    put_flag(result, "simulated", false);
    put_flag(result, "may_skid",
             is_hardware(&code) && samples.exact_count < samples.sample_count / 10 * 9 + 1);
    put_known_count(result, "period", request->period);
    put_count(result, "samples", samples.sample_count);
    put_count(result, "lost", samples.lost_count);
    samples_record(&samples, request->top, result);
    if (samples.lost_count)
        result_warn(
            result, "samples_lost",
            label_of(
                "%" PRIu64
                " samples were lost, as they came faster than they could be read. Raise --period.",
                samples.lost_count)
                .text);
    if (samples.throttle_count)
        result_warn(
            result, "sampling_throttled",
            "The kernel held sampling back, so busy stretches are under-counted. Raise --period.");
    job_add_result(job, result);
    return true;
}

#include "counters/rings.h"

#include "base/memory.h"
#include "machine/region.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

/* PERF_FORMAT_LOST, from Linux 6.0. Without it, losses at the end of a run are never announced. */
#define FORMAT_LOST (1U << 4)

static void unmap_rings(const struct rings *rings) {
    for (struct ring *ring = rings->items; ring < rings->items + rings->count; ring++) {
        if (ring->control)
            munmap(ring->control, base_page_bytes() + ring->data_bytes);
        ring->control = NULL;
    }
}

void rings_free(struct rings *rings) {
    unmap_rings(rings);
    for (struct ring *ring = rings->items; ring < rings->items + rings->count; ring++)
        counter_close(&ring->counter);
    free(rings->items);
}

void ask_for_tasks(struct perf_event_attr *attr) {
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = attr->sample_id_all =
        attr->exclude_callchain_kernel = attr->watermark = attr->exclude_kernel = true;
    /* With no mark of ours, the kernel wakes us when a ring is half full. */
    attr->wakeup_watermark = 0;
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

bool ring_map(struct ring *ring, size_t pages) {
    ring->data_bytes = pages * base_page_bytes();
    void *mapped = mmap(NULL, base_page_bytes() + ring->data_bytes, PROT_READ | PROT_WRITE,
                        MAP_SHARED, ring->counter.descriptors[0], 0);
    ring->control = mapped == MAP_FAILED ? NULL : mapped;
    for (size_t i = 1; ring->control && i < ring->counter.descriptor_count; i++)
        ioctl(ring->counter.descriptors[i], PERF_EVENT_IOC_SET_OUTPUT,
              ring->counter.descriptors[0]);
    return ring->control;
}

/* The rings share one limit on locked memory, so all shrink together. */
static bool map_rings(const struct rings *rings, size_t pages, struct error *error) {
    for (; pages; pages /= 2) {
        unmap_rings(rings);
        size_t mapped = 0;
        while (mapped < rings->count && ring_map(&rings->items[mapped], pages))
            mapped++;
        if (mapped == rings->count)
            return true;
    }
    return FAIL(error, STATUS_UNSUPPORTED,
                "cannot map a buffer for samples: %s. Raise it with: sudo sysctl "
                "kernel.perf_event_mlock_kb=2048",
                strerror(errno));
}

bool rings_open(struct rings *rings, const struct processor *processor, struct event_code *code,
                pid_t pid, size_t pages, struct error *error) {
    AUTO(cpu_list_free) struct cpu_list online = {0};
    if (!cpu_list_parse(read_first_line("/sys/devices/system/cpu/online").text, &online, error))
        return FAIL(error, STATUS_UNSUPPORTED, "cannot read which CPUs are online");
    for (size_t i = 0; i < online.count; i++) {
        struct ring *ring = APPEND(rings->items, rings->count);
        if (!open_sampler(processor, code, (struct target){pid, online.ids[i], -1, false},
                          &ring->counter, error))
            return false;
        if (!ring->counter.descriptor_count)
            rings->count--;
    }
    return map_rings(rings, pages ? pages : max_size(512 * KIB / base_page_bytes(), 1), error);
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

void rings_collect(const struct rings *rings, struct child *child, struct samples *samples,
                   void (*after_sweep)(struct samples *samples)) {
    AUTO_FREE struct pollfd *waited = allocate(rings->count + 1, sizeof *waited);
    for (size_t i = 0; i < rings->count; i++)
        waited[i] = (struct pollfd){.fd = rings->items[i].counter.descriptors[0], .events = POLLIN};
    for (bool running = true; running;) {
        running = child_wait(child, after_sweep ? 0.015 : INFINITY, waited, rings->count);
        for (size_t i = 0; i < rings->count; i++) {
            if (waited[i].revents & POLLHUP)
                waited[i].fd = -1;
            drain(&rings->items[i], samples);
        }
        samples_settle(samples, !running);
        if (running && after_sweep)
            after_sweep(samples);
    }
    uint64_t lost_count = 0;
    for (size_t i = 0; i < rings->count; i++) {
        uint64_t words[4] = {0};
        if (read(rings->items[i].counter.descriptors[0], words, sizeof words) > 0)
            lost_count += words[3];
    }
    samples->lost_count = max_size(samples->lost_count, lost_count);
}

void record_sampling(json_t *result, const struct samples *samples, const char *remedy) {
    put_count(result, "samples", samples->sample_count);
    put_count(result, "lost", samples->lost_count);
    if (samples->lost_count)
        result_warn(result, "samples_lost",
                    label_of("%" PRIu64
                             " samples were lost, as they came faster than they could be read.%s",
                             samples->lost_count, remedy)
                        .text);
    if (samples->throttle_count)
        result_warn(
            result, "sampling_throttled",
            label_of("The kernel held sampling back, so busy stretches are under-counted.%s",
                     remedy)
                .text);
}

#include "machine/region.h"

#include "base/memory.h"
#include "base/stop.h"
#include "machine/limits.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <numaif.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

size_t base_page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t huge_page_bytes(void) {
    size_t bytes = strtoull(
        read_first_line("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size").text, NULL, 10);
    return max_size(bytes, base_page_bytes());
}

/* Zero stands for a limit that is unknown or not set. */
static double lower_limit(double limit_bytes, double other_bytes) {
    return other_bytes > 0 ? fmin(limit_bytes, other_bytes) : limit_bytes;
}

/* What `ulimit -v` leaves. */
static double address_space_left_bytes(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return (double)limit.rlim_cur -
           1024 * strtod(read_keyed_value("/proc/self/status", "VmSize").text, NULL);
}

/* Bound pages cannot spill to another node: the kernel would kill something instead. */
static double available_on_node_bytes(int node) {
    static const char *const fields[] = {"MemFree", "Active(file)", "Inactive(file)",
                                         "SReclaimable"};
    struct label path = label_of("/sys/devices/system/node/node%d/meminfo", node);
    double bytes = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        bytes +=
            1024 *
            strtod(read_keyed_value(path.text, label_of("Node %d %s", node, fields[i]).text).text,
                   NULL);
    return bytes;
}

bool check_memory_fits(const struct topology *topology, int node, size_t bytes,
                       struct error *error) {
    const struct node *home = topology_node(topology, node);
    double limit_bytes = lower_limit(INFINITY, home ? (double)home->bytes : 0);
    if (topology->is_this_machine) {
        limit_bytes = lower_limit(
            limit_bytes,
            1024 * strtod(read_keyed_value("/proc/meminfo", "MemAvailable").text, NULL));
        limit_bytes =
            fmin(limit_bytes, fmin(limit_of_memory_bytes(""), address_space_left_bytes()));
        if (home)
            limit_bytes = lower_limit(limit_bytes, available_on_node_bytes(node));
    }
    /* The rest is for bookkeeping, such as the order of a chase, and for other programs. */
    limit_bytes *= 0.75;
    return (double)bytes <= limit_bytes ||
           FAIL(error, STATUS_UNSUPPORTED,
                "%s is more memory than can be spared here. Ask for at most %s.",
                label_of_bytes((double)bytes).text, label_of_bytes(limit_bytes).text);
}

static bool bind_to_node(const struct region *region) {
    enum { WORD_BITS = 8 * sizeof(unsigned long) };
    size_t node = (size_t)region->node;
    size_t words = node / WORD_BITS + 2;
    AUTO_FREE unsigned long *mask = allocate(words, sizeof *mask);
    mask[node / WORD_BITS] = 1UL << node % WORD_BITS;
    return mbind(region->start, region->bytes, MPOL_BIND, mask, words * WORD_BITS, 0) == 0;
}

static size_t huge_bytes_in_process(void) {
    return KIB *
           strtoull(read_keyed_value("/proc/self/smaps_rollup", "AnonHugePages").text, NULL, 10);
}

static char *map_aligned(size_t bytes, size_t alignment) {
    size_t slack = alignment - base_page_bytes();
    char *mapped =
        mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)mapped % alignment;
    if (before)
        munmap(mapped, before);
    if (slack > before)
        munmap(mapped + before + bytes, slack - before);
    return mapped + before;
}

static void touch_pages(struct region *region, bool huge_pages) {
    size_t small_bytes = base_page_bytes();
    size_t huge_before = huge_pages ? huge_bytes_in_process() : 0;
#ifdef MADV_POPULATE_WRITE
    /* One call is cheaper than a fault for each page, but Ctrl-C would have to wait for it. */
    if (region->bytes <= 16 * MIB)
        madvise(region->start, region->bytes, MADV_POPULATE_WRITE);
#endif
    /* Each page gets a mark of its own, or a hypervisor could merge them. */
    for (size_t at = 0; at < region->bytes && !stop_signal(); at += small_bytes)
        *(volatile uintptr_t *)(region->start + at + small_bytes - sizeof(uintptr_t)) =
            (uintptr_t)region->start + at;
    if (huge_pages && huge_bytes_in_process() < huge_before + region->bytes / 10 * 9)
        region->page_bytes = small_bytes;
}

bool region_create(struct region *region, size_t bytes, int node, int near_node, bool huge_pages,
                   struct error *error) {
    size_t page_bytes = huge_pages ? huge_page_bytes() : base_page_bytes();
    bytes = divide_up(bytes, page_bytes) * page_bytes;
    *region = (struct region){.start = map_aligned(bytes, page_bytes),
                              .bytes = bytes,
                              .node = node,
                              .page_bytes = page_bytes};
    if (!region->start)
        return FAIL(error, STATUS_UNSUPPORTED, "cannot map %s: %s",
                    label_of_bytes((double)bytes).text, strerror(errno));
    madvise(region->start, bytes, huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    if (!bind_to_node(region) && node != near_node) {
        error_set(
            error, STATUS_UNSUPPORTED,
            "cannot place memory on node %d: %s. A container needs --cap-add SYS_NICE for that.",
            node, strerror(errno));
        region_free(region);
        return false;
    }
    touch_pages(region, huge_pages);
    if (region_verify(region, error))
        return true;
    region_free(region);
    return false;
}

/* Docker allows get_mempolicy with SYS_NICE, and move_pages never. */
bool region_verify(struct region *region, struct error *error) {
    enum { MOST_PAGES = 64 };
    size_t page_count = region->bytes / region->page_bytes;
    size_t asked = min_size(page_count, MOST_PAGES);
    region->verified = true;
    for (size_t i = 0; region->verified && i < asked; i++) {
        int node = ABSENT;
        char *page = region->start + i * page_count / asked * region->page_bytes;
        region->verified = get_mempolicy(&node, NULL, 0, page, MPOL_F_NODE | MPOL_F_ADDR) == 0;
        if (region->verified && node != region->node)
            return FAIL(error, STATUS_FAILED,
                        "memory meant for node %d is on node %d. Is node %d full?", region->node,
                        node, region->node);
    }
    return true;
}

void region_free(struct region *region) {
    if (region->start)
        munmap(region->start, region->bytes);
    *region = (struct region){0};
}

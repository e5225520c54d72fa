#include "counters/workloads.h"

#include "base/random.h"
#include "machine/region.h"

#include <sys/mman.h>

enum {
    MILLION = 1000000,
    FRESH_PAGES = 256,
    WATCHED_STORES = 100,
    RANDOM_READS = 200000,
    OVERFLOW = 8
};

static void run_chain(const struct workbench *bench, enum kernel kernel, uint64_t turns) {
    uint64_t sum = 0;
    bench->port.kernels[kernel].bare(&sum, NULL, turns, 0, 0, &sum);
}

/* The two loops differ by their no-ops alone. */
static void run_nops(struct workbench *bench, bool is_control) {
    run_chain(bench, is_control ? KERNEL_EMPTY : KERNEL_NOP, MILLION / PORT_UNROLL);
}

static void run_loop(struct workbench *bench, bool is_control) {
    run_chain(bench, KERNEL_EMPTY, is_control ? 1 : 1 + MILLION);
}

static void touch_fresh_pages(struct workbench *bench, bool is_control) {
    (void)bench;
    size_t page_bytes = base_page_bytes();
    char *pages = mmap(NULL, FRESH_PAGES * page_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return;
    madvise(pages, FRESH_PAGES * page_bytes, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < FRESH_PAGES && !is_control; i++)
        ((volatile char *)pages)[i * page_bytes] = 1;
    munmap(pages, FRESH_PAGES * page_bytes);
}

static void store_to_watched_word(struct workbench *bench, bool is_control) {
    for (uint64_t i = 0; i < WATCHED_STORES && !is_control; i++)
        *(volatile uint64_t *)&bench->watched_word = i;
}

static void write_array(struct workbench *bench, bool is_control) {
    volatile uint64_t *array = bench->memory;
    for (size_t i = 0, count = is_control ? 0 : bench->l2_bytes / sizeof *array; i < count; i++)
        array[i] = i;
}

static void read_array(struct workbench *bench, bool is_control) {
    const volatile uint64_t *array = bench->memory;
    for (size_t i = 0, count = is_control ? 0 : bench->l2_bytes / sizeof *array; i < count; i++)
        (void)array[i];
}

/* Whatever a cache keeps, it can hold only one in OVERFLOW of these words. */
static void read_at_random(struct workbench *bench, size_t cache_bytes, bool is_control) {
    const volatile uint64_t *array = bench->memory;
    size_t count = is_control ? 1 : OVERFLOW * cache_bytes / sizeof *array;
    struct random random = {bench->watched_word++};
    for (size_t i = 0; i < RANDOM_READS; i++)
        (void)array[random_below(&random, count)];
}

static void overflow_l1(struct workbench *bench, bool is_control) {
    read_at_random(bench, bench->l1_bytes, is_control);
}

static void overflow_l2(struct workbench *bench, bool is_control) {
    read_at_random(bench, bench->l2_bytes, is_control);
}

#define CONSTANT(name, value)                                                                      \
    static double name(const struct workbench *bench) {                                            \
        (void)bench;                                                                               \
        return value;                                                                              \
    }
CONSTANT(a_million, MILLION)
CONSTANT(page_count, FRESH_PAGES)
CONSTANT(store_count, WATCHED_STORES)
CONSTANT(miss_count, (1 - 1.0 / OVERFLOW) * RANDOM_READS)

static double l2_lines(const struct workbench *bench) {
    return (double)bench->l2_bytes / (double)bench->line_bytes;
}

const struct workload known_instructions = {run_nops, a_million};
const struct workload known_branches = {run_loop, a_million};
const struct workload fresh_pages = {touch_fresh_pages, page_count};
const struct workload watched_stores = {store_to_watched_word, store_count};
const struct workload l2_sized_write = {write_array, l2_lines};
const struct workload l2_sized_read = {read_array, l2_lines};
const struct workload l1_overflow = {overflow_l1, miss_count};
const struct workload l2_overflow = {overflow_l2, miss_count};

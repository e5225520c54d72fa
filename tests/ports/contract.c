/* Holds a port to port.h. It needs only libc, so it runs wherever a cross compiler does.
 * The argument, if any, is the kind of atomics to ask for. */

#include "port.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BYTES = 4096, ROUNDS = 20000 };

/* Its top bit is set at every width, to catch a sign extension. */
#define FIRST 0x8182838485868788U

struct bench {
    alignas(512) unsigned char memory[BYTES];
    struct port port;
    int passed, failed;
};

static void check(struct bench *bench, bool holds, const char *what, int kernel) {
    bench->passed += holds;
    bench->failed += !holds;
    if (!holds)
        printf("FAILED on %s: %s (kernel %d)\n", bench->port.name, what, kernel);
}

static uint64_t fitted(uint64_t value, size_t width) {
    return width < 8 ? value % ((uint64_t)1 << 8 * width) : value;
}

/* At 16 bytes, the upper half is 0. */
static void put(unsigned char *at, size_t width, uint64_t value) {
    const void *forms[] = {[1] = &(uint8_t){(uint8_t)value},
                           [2] = &(uint16_t){(uint16_t)value},
                           [4] = &(uint32_t){(uint32_t)value},
                           [8] = &value,
                           [16] = (uint64_t[]){value, 0}};
    memcpy(at, forms[width], width);
}

struct line_case {
    enum kernel kernel;
    bool reads;
    uint64_t expected, leaves;
};

static void check_line_kernel(struct bench *bench, struct line_case test, size_t width,
                              port_kernel *kernel) {
    static const uint32_t offsets[] = {2048, 0, 1024};
    unsigned char wanted[BYTES];
    memset(bench->memory, 0x55, BYTES);
    memset(wanted, 0x55, BYTES);
    for (size_t i = 0; i < 3; i++) {
        put(bench->memory + offsets[i], width, FIRST);
        put(wanted + offsets[i], width, i < 2 ? test.leaves : FIRST);
        if (test.kernel == KERNEL_STORE_DOUBLE && i < 2)
            put(wanted + offsets[i] + test.expected, width, test.leaves);
        if (test.kernel == KERNEL_STORE_NT && i < 2 && strcmp(bench->port.name, "aarch64") == 0)
            put(wanted + offsets[i] + width, width, 0);
    }
    uint64_t sum = 1;
    kernel(bench->memory, offsets, 2, 9, fitted(test.expected, width), &sum);
    check(bench, memcmp(bench->memory, wanted, BYTES) == 0,
          "it changes the bytes that it should, and no others", (int)test.kernel);
    check(bench, sum == (test.reads ? 2 * fitted(FIRST, width) : 0), "the sum is of what was read",
          (int)test.kernel);
}

static void check_line_kernels(struct bench *bench) {
    static const struct line_case cases[] = {
        {KERNEL_LOAD, true, 0, FIRST},        {KERNEL_LOAD_LFENCE, true, 0, FIRST},
        {KERNEL_LOAD_MFENCE, true, 0, FIRST}, {KERNEL_LOAD_ACQUIRE, true, 0, FIRST},
        {KERNEL_STORE, false, 0, 9},          {KERNEL_STORE_BUFFERED, false, 0, 9},
        {KERNEL_STORE_SFENCE, false, 0, 9},   {KERNEL_STORE_MFENCE, false, 0, 9},
        {KERNEL_STORE_DOUBLE, false, 64, 9},  {KERNEL_STORE_RELEASE, false, 0, 9},
        {KERNEL_STORE_NT, false, 0, 9},       {KERNEL_CAS, true, FIRST, 9},
        {KERNEL_CAS, true, 4, FIRST},         {KERNEL_FAI, true, 0, FIRST + 9},
        {KERNEL_TAS, true, 0, 0xFF},          {KERNEL_SWAP, true, 0, 9},
        {KERNEL_FLUSH, false, 0, FIRST},      {KERNEL_PREFETCH, false, 0, FIRST},
        {KERNEL_PREFETCHW, false, 0, FIRST},  {KERNEL_WRITEBACK, false, 0, FIRST},
        {KERNEL_DEMOTE, false, 0, FIRST},
    };
    for (const struct line_case *test = cases; test < cases + sizeof cases / sizeof *cases;
         test++) {
        if (bench->port.lacks[test->kernel]) {
            printf("skipped on %s: kernel %d, as %s\n", bench->port.name, (int)test->kernel,
                   bench->port.lacks[test->kernel]);
            continue;
        }
        check(bench,
              port_forms(&bench->port, test->kernel, test->kernel == KERNEL_TAS ? 1 : 4)->timed,
              "it is there at its usual width, or the port says why not", (int)test->kernel);
        for (size_t width = 1; width <= bench->port.widest_bytes; width *= 2) {
            const struct kernel_forms *forms = port_forms(&bench->port, test->kernel, width);
            port_kernel *const each[] = {forms->timed, forms->bare, forms->plain};
            for (size_t form = 0; forms->timed && form < 3; form++)
                check_line_kernel(bench, *test, width, each[form]);
        }
    }
}

static void check_wide_cas_compares_both_halves(struct bench *bench) {
    uint64_t before[2] = {0, 1};
    uint64_t sum = 0;
    memcpy(bench->memory, before, sizeof before);
    port_forms(&bench->port, KERNEL_CAS, 16)->bare(bench->memory, &(uint32_t){0}, 1, 9, 0, &sum);
    check(bench, memcmp(bench->memory, before, sizeof before) == 0,
          "a wide CAS compares both halves", KERNEL_CAS);
}

static void check_chains(struct bench *bench) {
    void *ring[7];
    for (size_t i = 0; i < 7; i++)
        ring[i] = &ring[(i + 1) % 7];
    uint64_t end = 0;
    bench->port.kernels[KERNEL_CHASE].timed(ring, NULL, 3, 0, 0, &end);
    check(bench, end == (uintptr_t)&ring[3 * PORT_UNROLL % 7],
          "a chase takes PORT_UNROLL steps a turn", KERNEL_CHASE);
    bench->port.kernels[KERNEL_CHASE].plain(ring, NULL, 3, 0, 0, &end);
    check(bench, end == (uintptr_t)&ring[3], "a plain chain takes one", KERNEL_CHASE);
    for (int kernel = KERNEL_CHASE; kernel <= KERNEL_EMPTY; kernel++) {
        if (bench->port.lacks[kernel])
            continue;
        uint64_t before = port_ticks();
        uint64_t window = bench->port.kernels[kernel].timed(ring, NULL, 50000, 0, 0, &end);
        port_wait();
        port_relax();
        port_drain();
        check(bench, window > 0 && window <= port_ticks() - before,
              "a window lies within the readings round it", kernel);
    }
}

static void *increment_both(void *context) {
    struct bench *bench = context;
    port_kernel *cas = port_forms(&bench->port, KERNEL_CAS, bench->port.widest_bytes)->bare;
    uint64_t seen = 0;
    for (int i = 0; i < ROUNDS; i++) {
        port_forms(&bench->port, KERNEL_FAI, 8)
            ->bare(bench->memory, &(uint32_t){512}, 1, 1, 0, &seen);
        for (uint64_t expected = 0;
             cas(bench->memory, &(uint32_t){0}, 1, expected + 1, expected, &seen),
                      seen != expected;)
            expected = seen;
    }
    return NULL;
}

static void check_two_threads(struct bench *bench) {
    memset(bench->memory, 0, BYTES);
    pthread_t other;
    pthread_create(&other, NULL, increment_both, bench);
    increment_both(bench);
    pthread_join(other, NULL);
    uint64_t total = 2 * (uint64_t)ROUNDS;
    check(bench,
          memcmp(bench->memory, &total, 8) == 0 && memcmp(bench->memory + 512, &total, 8) == 0,
          "no atomic update is lost", KERNEL_FAI);
}

int main(int argc, char **argv) {
    static struct bench bench;
    alarm(60);
    check(&bench, !port_open("no such atomics", &bench.port), "unknown atomics are refused", -1);
    check(&bench, port_open(argc > 1 ? argv[1] : NULL, &bench.port), "the port opens", -1);
    check(&bench,
          (bench.port.line_bytes & (bench.port.line_bytes - 1)) == 0 && bench.port.cycles_per_link,
          "its sizes make sense", -1);
    check_line_kernels(&bench);
    check_chains(&bench);
    if (bench.port.widest_bytes == 16)
        check_wide_cas_compares_both_halves(&bench);
    check_two_threads(&bench);
    printf("%s: %d passed, %d failed\n", bench.port.name, bench.passed, bench.failed);
    return bench.failed != 0;
}

/* Holds a port to port.h. It needs only libc, so it runs wherever a cross compiler does.
 * The argument, if any, is the kind of atomics to ask for. */

#include "port.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { WORDS = 1024, ROUNDS = 20000, VOLLEYS = 50 };

/* Its top bit is set, to catch a sign extension. */
#define FIRST 0x80000005U

struct bench {
    alignas(512) uint32_t words[WORDS];
    struct port port;
    int passed, failed;
    enum kernel volley;
};

static void check(struct bench *bench, bool holds, const char *what, int kernel) {
    bench->passed += holds;
    bench->failed += !holds;
    if (!holds)
        printf("FAILED on %s: %s (kernel %d)\n", bench->port.name, what, kernel);
}

struct line_case {
    enum kernel kernel;
    uint32_t expected, leaves;
    bool reads;
};

static void check_line_kernel(struct bench *bench, struct line_case test, bool timed) {
    static const uint32_t offsets[] = {2048, 0, 1024};
    const struct kernel_pair *pair = &bench->port.kernels[test.kernel];
    for (size_t i = 0; i < WORDS; i++)
        bench->words[i] = FIRST;
    uint32_t after_tas = FIRST;
    uint8_t first_byte = *(uint8_t *)&after_tas;
    *(uint8_t *)&after_tas = 0xFF;
    uint64_t sum = 1;
    (timed ? pair->timed : pair->bare)(bench->words, offsets, 2, 9, test.expected, &sum);

    bool is_tas = test.kernel == KERNEL_TAS;
    bool right = true;
    for (size_t i = 0; i < WORDS; i++) {
        bool is_target =
            i == 0 || i == 512 || (test.kernel == KERNEL_STORE_DOUBLE && (i == 16 || i == 528));
        right &= bench->words[i] == (!is_target ? FIRST : is_tas ? after_tas : test.leaves);
    }
    check(bench, right, "it changes the words that it should, and no others", (int)test.kernel);
    check(bench, sum == (test.reads ? 2 * (uint64_t)(is_tas ? first_byte : FIRST) : 0),
          "the sum is of what was read", (int)test.kernel);
}

static void check_line_kernels(struct bench *bench) {
    static const struct line_case cases[] = {
        {KERNEL_LOAD, 0, FIRST, true},
        {KERNEL_LOAD_LFENCE, 0, FIRST, true},
        {KERNEL_LOAD_MFENCE, 0, FIRST, true},
        {KERNEL_STORE, 0, 9, false},
        {KERNEL_STORE_BUFFERED, 0, 9, false},
        {KERNEL_STORE_SFENCE, 0, 9, false},
        {KERNEL_STORE_MFENCE, 0, 9, false},
        {KERNEL_STORE_DOUBLE, 64, 9, false},
        {KERNEL_CAS, FIRST, 9, true},
        {KERNEL_CAS, 4, FIRST, true},
        {KERNEL_FAI, 0, FIRST + 1, true},
        {KERNEL_TAS, 0, 0, true},
        {KERNEL_SWAP, 0, 9, true},
        {KERNEL_FLUSH, 0, FIRST, false},
    };
    for (size_t i = 0; i < 2 * sizeof cases / sizeof *cases; i++) {
        if (cases[i / 2].kernel != KERNEL_FLUSH || !bench->port.no_flush_reason)
            check_line_kernel(bench, cases[i / 2], i % 2);
        else if (i % 2)
            printf("skipped on %s: flush, as %s\n", bench->port.name, bench->port.no_flush_reason);
    }
}

static void check_chains(struct bench *bench) {
    void *ring[7];
    for (size_t i = 0; i < 7; i++)
        ring[i] = &ring[(i + 1) % 7];
    uint64_t end = 0;
    bench->port.kernels[KERNEL_CHASE].timed(ring, NULL, 3, 0, 0, &end);
    check(bench, end == (uintptr_t)&ring[3 * PORT_UNROLL % 7],
          "a chase takes PORT_UNROLL steps a turn", KERNEL_CHASE);
    for (int kernel = KERNEL_CHASE; kernel <= KERNEL_EMPTY; kernel++) {
        if (kernel == KERNEL_PAUSE && bench->port.no_pause_reason)
            continue;
        uint64_t before = port_ticks();
        uint64_t window = bench->port.kernels[kernel].timed(ring, NULL, 50000, 0, 0, &end);
        port_wait();
        port_relax();
        check(bench, window > 0 && window <= port_ticks() - before,
              "a window lies within the readings round it", kernel);
    }
}

static void take_part(struct bench *bench, uint32_t side) {
    const struct kernel_pair *kernels = bench->port.kernels;
    static const uint32_t first = 0;
    uint64_t seen = 0;
    kernels[bench->volley].timed(&bench->words[0], NULL, VOLLEYS, 0, side, &seen);
    for (int i = 0; i < ROUNDS; i++) {
        kernels[KERNEL_FAI].bare(&bench->words[128], &first, 1, 0, 0, &seen);
        for (uint64_t expected = 0;
             kernels[KERNEL_CAS].bare(&bench->words[256], &first, 1, expected + 1, expected, &seen),
                      seen != expected;)
            expected = seen;
    }
}

static void *second_player(void *bench) {
    take_part(bench, 1);
    return NULL;
}

static void check_two_threads(struct bench *bench, enum kernel volley) {
    memset(bench->words, 0, sizeof bench->words);
    bench->volley = volley;
    pthread_t other;
    pthread_create(&other, NULL, second_player, bench);
    take_part(bench, 0);
    pthread_join(other, NULL);
    check(bench, bench->words[0] == 2 * VOLLEYS, "a volley takes turns", (int)volley);
    check(bench, bench->words[128] == 2 * ROUNDS && bench->words[256] == 2 * ROUNDS,
          "no atomic update is lost", KERNEL_FAI);
}

int main(int argc, char **argv) {
    static struct bench bench;
    alarm(120);
    check(&bench, !port_open("no such atomics", &bench.port), "unknown atomics are refused", -1);
    check(&bench, port_open(argc > 1 ? argv[1] : NULL, &bench.port), "the port opens", -1);
    check(&bench,
          (bench.port.line_bytes & (bench.port.line_bytes - 1)) == 0 && bench.port.cycles_per_link,
          "its sizes make sense", -1);
    check_line_kernels(&bench);
    check_chains(&bench);
    check_two_threads(&bench, KERNEL_VOLLEY_CAS);
    check_two_threads(&bench, KERNEL_VOLLEY_STORE);
    printf("%s: %d passed, %d failed\n", bench.port.name, bench.passed, bench.failed);
    return bench.failed != 0;
}

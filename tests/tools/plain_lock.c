/* A plain harness, which shares only the timer with ccbench, to hold its lock figures against.
 *
 *   plain_lock flag|ticket|mcs X Y        nanoseconds for a settled hand-over
 *   plain_lock ticket|mcs X Y THINK_NS    acquisitions a second, over one second */

#include "port.h"

#include <ck_spinlock.h>
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 8192, PLACES = 16 };

struct place {
    alignas(4096) ck_spinlock_ticket_t ticket;
    ck_spinlock_mcs_t mcs;
    atomic_int flag;
    struct {
        alignas(1024) ck_spinlock_mcs_context_t node;
    } threads[2];
    alignas(2048) volatile long counter;
};

struct harness {
    struct place places[PLACES];
    alignas(512) atomic_int called;
    alignas(512) atomic_int waiting;
    alignas(512) atomic_int place;
    alignas(512) double stamps[2][ROUNDS];
    char kind;
    int cpus[2];
    double think_ns;
    atomic_int ranks;
};

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline void acquire(char kind, struct place *place, int rank) {
    if (kind == 't')
        ck_spinlock_ticket_lock(&place->ticket);
    if (kind == 'm')
        ck_spinlock_mcs_lock(&place->mcs, &place->threads[rank].node);
    while (kind == 'f' && atomic_load(&place->flag) != rank)
        ck_pr_stall();
}

static inline void release(char kind, struct place *place, int rank) {
    if (kind == 't')
        ck_spinlock_ticket_unlock(&place->ticket);
    if (kind == 'm')
        ck_spinlock_mcs_unlock(&place->mcs, &place->threads[rank].node);
    if (kind == 'f')
        atomic_store_explicit(&place->flag, !rank, memory_order_release);
}

static void idle(long turns) {
    for (long i = 0; i < turns; i++)
        atomic_signal_fence(memory_order_seq_cst);
}

static void hand_over(struct harness *harness, int rank) {
    char kind = harness->kind;
    unsigned seed = 1;
    for (int i = 0; rank == 0 && i < PLACES; i++)
        acquire(kind, &harness->places[i], 0);
    for (int round = 0; round < ROUNDS; round++) {
        struct place *place = &harness->places[round / (ROUNDS / PLACES)];
        if (round % 2 != rank) {
            while (atomic_load(&harness->called) <= round) {
            }
            atomic_store(&harness->waiting, round + 1);
            acquire(kind, place, rank);
            harness->stamps[rank][round] = (double)port_ticks();
            continue;
        }
        atomic_store(&harness->called, round + 1);
        while (atomic_load(&harness->waiting) <= round) {
        }
        idle(8000 + rand_r(&seed) % 500);
        uint64_t before = port_ticks();
        uint64_t start = port_ticks();
        release(kind, place, rank);
        harness->stamps[rank][round] = -(double)(2 * start - before);
    }
}

static void take_often(struct harness *harness, int rank) {
    double least_ns = 1e9;
    for (int i = 0; i < 5; i++) {
        double start_ns = now_ns();
        idle(1000000);
        least_ns = now_ns() - start_ns < least_ns ? now_ns() - start_ns : least_ns;
    }
    long turns = (long)(harness->think_ns * 1e6 / least_ns);
    char kind = harness->kind;
    for (int at; (at = atomic_load(&harness->place)) < PLACES;) {
        acquire(kind, &harness->places[at], rank);
        harness->places[at].counter++;
        release(kind, &harness->places[at], rank);
        port_wait();
        idle(turns);
    }
}

static void *run(void *context) {
    struct harness *harness = context;
    int rank = atomic_fetch_add(&harness->ranks, 1);
    cpu_set_t only = {0};
    CPU_SET((size_t)harness->cpus[rank], &only);
    if (sched_setaffinity(0, sizeof only, &only))
        abort();
    (harness->think_ns > 0 ? take_often : hand_over)(harness, rank);
    return NULL;
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    static struct harness harness;
    if (argc < 4)
        return 2;
    harness.kind = argv[1][0];
    harness.cpus[0] = (int)strtol(argv[2], NULL, 10);
    harness.cpus[1] = (int)strtol(argv[3], NULL, 10);
    harness.think_ns = argc > 4 ? strtod(argv[4], NULL) : 0;
    double start_ns = now_ns();
    uint64_t start_ticks = port_ticks();
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, run, &harness);
    for (int i = 0; argc > 4 && i < PLACES; i++) {
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / PLACES}, NULL);
        atomic_fetch_add(&harness.place, 1);
    }
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    double elapsed_ns = now_ns() - start_ns;
    double sum = 0;
    for (int i = 0; i < PLACES; i++)
        sum += (double)harness.places[i].counter;
    if (argc > 4)
        return printf("%f\n", sum / elapsed_ns * 1e9) < 0;
    /* The slowest 2% met interrupts. */
    enum { KEPT = ROUNDS - ROUNDS / 50 };
    for (int round = 0; round < ROUNDS; round++)
        harness.stamps[0][round] += harness.stamps[1][round];
    qsort(harness.stamps[0], ROUNDS, sizeof(double), by_size);
    for (int round = 0; round < KEPT; round++)
        sum += harness.stamps[0][round] / KEPT;
    return printf("%f\n", sum * elapsed_ns / (double)(port_ticks() - start_ticks)) < 0;
}

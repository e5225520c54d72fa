/* sharers PROGRAM MILLISECONDS: small threaded programs, as users write them. With -DPADDED, each
 * that shares falsely has its fault mended. Prints how many steps were made in all. */

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef PADDED
#define OWN_LINE alignas(128)
#else
#define OWN_LINE
#endif
#define LINE_START __attribute__((aligned(128)))

static volatile int stop LINE_START;
static volatile long sink[32] LINE_START;

struct stats {
    OWN_LINE atomic_long hits;
    volatile long bytes;
};
static struct stats stats[2] LINE_START;
static struct stats *elsewhere LINE_START;

static struct {
    atomic_ulong head;
    OWN_LINE atomic_ulong tail;
    alignas(128) char slots[1 << 20];
} queue LINE_START;

static struct {
    pthread_spinlock_t lock;
    OWN_LINE volatile long limit;
} config LINE_START;

static struct {
    volatile long progress;
    OWN_LINE volatile long scale;
} job LINE_START;

static atomic_long total LINE_START;
static volatile long table[512] LINE_START;

static struct {
    pthread_mutex_t mutex;
    long balance;
} account LINE_START = {PTHREAD_MUTEX_INITIALIZER, 0};

static unsigned long mixed(unsigned long number, int rounds) {
    for (int i = 0; i < rounds; i++)
        number = (number ^ number >> 31) * 0x9E3779B97F4A7C15U;
    return number;
}

#define PROGRAM(name, step)                                                                        \
    static long name(int rank) {                                                                   \
        unsigned long number = (unsigned long)rank + 1;                                            \
        __attribute__((unused)) struct stats *own = &elsewhere[rank];                              \
        long steps = 0;                                                                            \
        for (; !stop; steps++) {                                                                   \
            step;                                                                                  \
        }                                                                                          \
        sink[16L * rank] = (long)number;                                                           \
        return steps;                                                                              \
    }

// clang-format off
PROGRAM(counters, atomic_fetch_add(&stats[rank].hits, 1))
PROGRAM(plain_counters, stats[rank].bytes += 3)
PROGRAM(counters_amid_work, number = mixed(number, 20); atomic_fetch_add(&stats[rank].hits, 1))
PROGRAM(through_pointer, own->bytes++)
PROGRAM(lock_beside_data, if (rank) { pthread_spin_lock(&config.lock); pthread_spin_unlock(&config.lock); } else number = mixed(number + (unsigned long)config.limit, 2))
PROGRAM(store_beside_load, if (rank) job.progress = steps; number = mixed(number + (unsigned long)(rank ? 0 : job.scale), 6))
PROGRAM(one_counter, atomic_fetch_add(&total, 1))
PROGRAM(one_mutex, pthread_mutex_lock(&account.mutex); account.balance++; pthread_mutex_unlock(&account.mutex))
PROGRAM(read_only, number = mixed(number + (unsigned long)table[number % 16], 1))
PROGRAM(rare_look, if (rank) atomic_fetch_add(&stats[0].hits, 1); else number = mixed(number + (unsigned long)stats[0].bytes, 200000))
// clang-format on

/* Each end remembers the other's index, and looks again only when it must. */
static long head_and_tail(int rank) {
    atomic_ulong *own = rank ? &queue.tail : &queue.head;
    unsigned long limit = 0;
    while (!stop) {
        unsigned long at = atomic_load_explicit(own, memory_order_relaxed);
        if (at == limit) {
            usleep(50);
            limit = rank ? atomic_load(&queue.head) + sizeof queue.slots : atomic_load(&queue.tail);
            continue;
        }
        if (rank)
            queue.slots[at % sizeof queue.slots] = (char)at;
        atomic_store(own, at + 1);
    }
    return (long)*own;
}

/* One thread works on the line and then gives it to the other for good, while both stay busy. */
static long handed_over(int rank) {
    static volatile int owner LINE_START;
    unsigned long number = 1;
    long steps = 0;
    for (; !stop; steps++)
        if (owner != rank)
            number = mixed(number, 100);
        else if (atomic_fetch_add(&total, 1) == 20000000)
            owner = 1;
    sink[16L * rank] = (long)number;
    return steps;
}

static const struct program {
    const char *name;
    long (*run)(int rank);
} programs[] = {{"counters", counters},
                {"plain_counters", plain_counters},
                {"counters_amid_work", counters_amid_work},
                {"heap", through_pointer},
                {"stack", through_pointer},
                {"processes", through_pointer},
                {"head_and_tail", head_and_tail},
                {"lock_beside_data", lock_beside_data},
                {"store_beside_load", store_beside_load},
                {"one_counter", one_counter},
                {"one_mutex", one_mutex},
                {"read_only", read_only},
                {"rare_look", rare_look},
                {"handed_over", handed_over},
                {"private_forks", counters}};

struct task {
    alignas(128) const struct program *program;
    int rank;
    long steps;
};

/* Pinned, since a kernel may leave two new threads on one CPU for longer than a test lasts. */
static void *run(void *argument) {
    struct task *task = argument;
    cpu_set_t cpus;
    cpu_set_t own = {0};
    sched_getaffinity(0, sizeof cpus, &cpus);
    for (size_t cpu = 0, found = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus) && found++ == (size_t)task->rank)
            CPU_SET(cpu, &own);
    sched_setaffinity(0, sizeof own, &own);
    task->steps = task->program->run(task->rank);
    return NULL;
}

int main(int argc, char **argv) {
    const struct program *program = programs;
    while (argc == 3 && program < programs + sizeof programs / sizeof *programs - 1 &&
           strcmp(program->name, argv[1]) != 0)
        program++;
    if (argc != 3 || strcmp(program->name, argv[1]) != 0)
        return 2;
    struct stats on_stack[2] LINE_START = {0};
    int forks = strcmp(argv[1], "processes") == 0 || strcmp(argv[1], "private_forks") == 0;
    elsewhere = forks ? mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)
                : strcmp(argv[1], "stack") == 0 ? on_stack
                                                : memset(aligned_alloc(128, 256), 0, 256);
    pthread_spin_init(&config.lock, 0);
    int first = forks && fork() == 0;
    int count = forks ? 1 : 2;
    pthread_t threads[2];
    struct task tasks[2] = {{program, first, 0}, {program, 1, 0}};
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run, &tasks[i]);
    usleep(1000 * (unsigned)strtol(argv[2], NULL, 10));
    stop = 1;
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    wait(NULL);
    elsewhere = NULL;
    return !first && printf("%ld\n", tasks[0].steps + tasks[1].steps) < 0;
}

/* Plain pointer chases, to hold ccbench's figures against. It shares no code with the engine.
 *
 *   reference OPERATION STATE X Y    such as "fai shared"; X prepares the lines, and Y is timed
 *   reference pingpong - X Y         one way of a CAS ping-pong
 *   reference chase BYTES X Y        a fully warmed random cycle in huge pages, on X
 *
 * Prints nanoseconds. Exits 3 for what needs a flush, on processors where it has none. */

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#if __has_include(<emmintrin.h>) && defined(__SSE2__)
#include <emmintrin.h>
enum { CAN_FLUSH = 1 };
#else
enum { CAN_FLUSH = 0 };
#define _mm_clflush(line) (void)(line)
#define _mm_mfence() atomic_thread_fence(memory_order_seq_cst)
#define _mm_lfence() atomic_thread_fence(memory_order_seq_cst)
#endif

enum { LINES = 32, PAGE = 4096, POOLS = 8, ROUNDS = 2048, ROUNDS_PER_POOL = 64, VOLLEYS = 100 };

struct line {
    struct line *volatile next;
    volatile uint8_t flag;
};

typedef struct line *chase(struct line *at, bool fenced);

#define CHASE(name, step)                                                                          \
    static struct line *name(struct line *at, bool fenced) {                                       \
        for (int i = 0; i < LINES; i++) {                                                          \
            step;                                                                                  \
            if (fenced)                                                                            \
                _mm_lfence();                                                                      \
        }                                                                                          \
        return at;                                                                                 \
    }

CHASE(chase_load, at = at->next)
CHASE(chase_store, at->flag = 1; atomic_thread_fence(memory_order_seq_cst); at = at->next)
CHASE(chase_cas, at = __sync_val_compare_and_swap(&at->next, NULL, NULL))
CHASE(chase_fai, at = __sync_fetch_and_add(&at->next, 0))
/* The old flag is 0 or 1. Unless the next load needs it, that load runs ahead of the TAS. */
CHASE(chase_tas, at = at[__sync_lock_test_and_set(&at->flag, 1) / 2].next)
CHASE(chase_swap, at = __sync_lock_test_and_set(&at->next, at))

struct run {
    const char *state;
    int cpus[2];
    char *memory;
    alignas(256) atomic_int turn;
    struct line *first, *lines[LINES];
};

static double now_ns(void) {
    struct timespec now;
    _mm_lfence();
    clock_gettime(CLOCK_MONOTONIC, &now);
    _mm_lfence();
    return (double)(now.tv_sec % 100000) * 1e9 + (double)now.tv_nsec;
}

static void pin(int cpu) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)cpu, &only);
    if (sched_setaffinity(0, sizeof only, &only))
        exit(2);
}

static void shuffle(size_t *items, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t other = (size_t)lrand48() % (i + 1);
        items[i] = items[other];
        items[other] = i;
    }
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The mean without the slowest 2%, which interrupts account for. */
static double trimmed_mean(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    count -= count / 50;
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

static void link_lines(struct run *run, int round) {
    char *memory = run->memory;
    struct line **lines = run->lines;
    size_t set = (size_t)round / ROUNDS_PER_POOL;
    size_t order[LINES] = {0};
    shuffle(order, LINES);
    for (size_t i = 0; i < LINES; i++)
        lines[i] = (struct line *)(memory + (set % POOLS * LINES + order[i]) * PAGE +
                                   (order[i] * 11 + set) % 32 * 128);
    for (size_t i = 0; i < LINES; i++)
        lines[i]->next = lines[(i + 1) % LINES];
    run->first = lines[0];
}

static void *hold(void *argument) {
    struct run *run = argument;
    pin(run->cpus[0]);
    bool flushes = strcmp(run->state, "modified") != 0;
    bool invalid = strcmp(run->state, "invalid") == 0;
    for (int round = 0; round < ROUNDS; round++) {
        while (run->turn != 2 * round) {
        }
        if (!invalid)
            link_lines(run, round);
        _mm_mfence();
        for (size_t i = 0; flushes && i < LINES; i++)
            _mm_clflush(run->lines[i]);
        _mm_mfence();
        if (flushes && !invalid)
            chase_load(run->first, false);
        run->turn++;
    }
    return NULL;
}

static double time_chase(chase *walk, struct line *first, bool fenced) {
    double before = now_ns();
    double start = now_ns();
    walk(first, fenced);
    return (now_ns() - start - (start - before)) / LINES;
}

/* Upgrades of Shared lines would overlap, so they are fenced, and the fence's cost is taken off. */
static double request(struct run *run, chase *walk) {
    static double times[ROUNDS];
    static double fences[ROUNDS];
    bool shared = strcmp(run->state, "shared") == 0;
    for (int round = 0; round < ROUNDS; round++) {
        while (run->turn != 2 * round + 1) {
        }
        if (shared)
            chase_load(run->first, false);
        times[round] = time_chase(walk, run->first, shared);
        if (shared)
            fences[round] =
                time_chase(chase_fai, run->first, true) - time_chase(chase_fai, run->first, false);

        if (strcmp(run->state, "invalid") == 0)
            link_lines(run, round + 1);
        run->turn++;
    }
    qsort(fences, ROUNDS, sizeof *fences, ascending);
    return trimmed_mean(times, ROUNDS) - fences[ROUNDS / 2];
}

static double volley(struct run *run, int side) {
    static double times[2][ROUNDS / 4];
    for (size_t round = 0; round < ROUNDS / 4; round++) {
        int *ball =
            (int *)(run->memory + round % ((size_t)POOLS * LINES) * PAGE + round / LINES * 128);
        double start = 0;
        for (int i = 0; i <= VOLLEYS; i++) {
            while (!__sync_bool_compare_and_swap(ball, 2 * i + side, 2 * i + side + 1)) {
            }
            if (!i)
                start = now_ns();
        }
        times[side][round] = (now_ns() - start) / (2 * VOLLEYS);
    }
    return trimmed_mean(times[side], ROUNDS / 4);
}

static void *serve(void *argument) {
    pin(((struct run *)argument)->cpus[0]);
    volley(argument, 0);
    return NULL;
}

static double cycle(size_t bytes) {
    enum { HUGE = 2 << 20, STRETCHES = 64, LEAST_LOADS = 1 << 20 };
    size_t count = bytes / 64;
    size_t whole = (bytes + HUGE - 1) / HUGE * HUGE;
    char *memory = aligned_alloc(HUGE, whole);
    size_t *order = calloc(count, sizeof *order);
    if (!memory || !order)
        exit(1);
    madvise(memory, whole, MADV_HUGEPAGE);
    shuffle(order, count);
    for (size_t i = 0; i < count; i++)
        ((struct line *)(memory + 64 * order[i]))->next =
            (struct line *)(memory + 64 * order[(i + 1) % count]);
    struct line *at = (struct line *)memory;
    for (size_t loads = 0; loads < 2 * count + LEAST_LOADS; loads += LINES)
        at = chase_load(at, false);
    double times[STRETCHES];
    for (size_t i = 0; i < STRETCHES; i++) {
        double start = now_ns();
        for (size_t loads = 0; loads < LEAST_LOADS / STRETCHES; loads += LINES)
            at = chase_load(at, false);
        times[i] = (now_ns() - start) * STRETCHES / LEAST_LOADS;
    }
    free(order);
    free(memory);
    return trimmed_mean(times, STRETCHES);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        chase *walk;
    } walks[] = {{"load", chase_load}, {"store", chase_store}, {"cas", chase_cas},
                 {"fai", chase_fai},   {"tas", chase_tas},     {"swap", chase_swap},
                 {"pingpong", NULL}};
    if (argc != 5)
        return 2;
    static struct run run;
    run = (struct run){.state = argv[2],
                       .cpus = {(int)strtol(argv[3], NULL, 10), (int)strtol(argv[4], NULL, 10)}};
    pin(run.cpus[0]);
    if (strcmp(argv[1], "chase") == 0)
        return printf("%f\n", cycle(strtoull(argv[2], NULL, 10))) < 0;

    /* For Invalid lines, only the requester ever holds a line of these pages. On AMD, a load from
     * memory is slower while another die holds any line near it. */
    bool invalid = strcmp(run.state, "invalid") == 0;
    pin(run.cpus[invalid]);
    run.memory = mmap(NULL, (size_t)POOLS * LINES * PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    for (size_t at = 0; invalid && at < (size_t)POOLS * LINES * PAGE; at += 64)
        _mm_clflush(run.memory + at);
    _mm_mfence();
    if (invalid)
        link_lines(&run, 0);
    for (size_t i = 0; i < sizeof walks / sizeof *walks; i++) {
        if (strcmp(argv[1], walks[i].name) != 0)
            continue;
        if (walks[i].walk && !CAN_FLUSH && strcmp(run.state, "modified") != 0)
            return 3;
        pthread_t other;
        pthread_create(&other, NULL, walks[i].walk ? hold : serve, &run);
        pin(run.cpus[1]);
        printf("%f\n", walks[i].walk ? request(&run, walks[i].walk) : volley(&run, 1));
        return pthread_join(other, NULL);
    }
    return 2;
}

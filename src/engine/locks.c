/* Concurrency Kit's spin locks, the pthread mutex, and the user's own. */

#include "engine/locks.h"

#include "base/memory.h"
#include "base/text.h"

#include <ck_cohort.h>
#include <ck_spinlock.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdalign.h>
#include <string.h>

static void lock_ticket(void *lock, void *context) {
    (void)context;
    ck_spinlock_ticket_lock(lock);
}

static void unlock_ticket(void *lock, void *context) {
    (void)context;
    ck_spinlock_ticket_unlock(lock);
}

static bool is_ticket_locked(void *lock, void *context) {
    (void)context;
    return ck_spinlock_ticket_locked(lock);
}

/* A ticket lock for each node, and one for all. */
CK_COHORT_PROTOTYPE(tickets, lock_ticket, unlock_ticket, is_ticket_locked, lock_ticket,
                    unlock_ticket, is_ticket_locked)

/* What a lock keeps for one thread. */
struct seat {
    alignas(APART_BYTES) union {
        ck_spinlock_mcs_context_t mcs;
        ck_spinlock_clh_t clh;
        struct {
            ck_spinlock_ticket_t local;
            CK_COHORT_INSTANCE(tickets) cohort;
        } node; /* used in the seat of a node's first thread */
    };
    alignas(APART_BYTES) union {
        ck_spinlock_anderson_thread_t *anderson_slot;
        ck_spinlock_clh_t *clh_node;
        CK_COHORT_INSTANCE(tickets) * cohort;
    };
};

/* After the seats come Anderson's slots. */
struct lock {
    union {
        ck_spinlock_fas_t fas;
        ck_spinlock_ticket_t ticket;
        ck_spinlock_anderson_t anderson;
        ck_spinlock_mcs_t mcs;
        ck_spinlock_clh_t *clh;
        pthread_mutex_t mutex;
    };
    struct seat spare;
    struct seat seats[];
};

static size_t lock_bytes(unsigned threads) {
    return sizeof(struct lock) +
           threads * (sizeof(struct seat) + sizeof(ck_spinlock_anderson_thread_t));
}

/* NAME(what makes it, what acquires it, what releases it), with `lock` and the thread's `seat`. */
#define LOCK(name, making, acquiring, releasing)                                                   \
    static void name##_init(void *memory, unsigned threads, const int *nodes) {                    \
        struct lock *lock = memory;                                                                \
        (void)threads, (void)nodes;                                                                \
        making;                                                                                    \
    }                                                                                              \
    static void name##_acquire(void *memory, unsigned thread) {                                    \
        struct lock *lock = memory;                                                                \
        __attribute__((unused)) struct seat *seat = &lock->seats[thread];                          \
        acquiring;                                                                                 \
    }                                                                                              \
    static void name##_release(void *memory, unsigned thread) {                                    \
        struct lock *lock = memory;                                                                \
        __attribute__((unused)) struct seat *seat = &lock->seats[thread];                          \
        releasing;                                                                                 \
    }

/* The kit's own fas lock waits by loading, which makes it the test-and-test-and-set one. */
static void swap_until_free(ck_spinlock_fas_t *lock) {
    while (!ck_spinlock_fas_trylock(lock))
        ck_pr_stall();
}

static void make_clh(struct lock *lock, unsigned threads) {
    ck_spinlock_clh_init(&lock->clh, &lock->spare.clh);
    for (unsigned i = 0; i < threads; i++)
        lock->seats[i].clh_node = &lock->seats[i].clh;
}

static void make_cohorts(struct lock *lock, unsigned threads, const int *nodes) {
    ck_spinlock_ticket_init(&lock->ticket);
    for (unsigned i = 0; i < threads; i++) {
        struct seat *first = lock->seats;
        while (nodes[first - lock->seats] != nodes[i])
            first++;
        ck_spinlock_ticket_init(&first->node.local);
        CK_COHORT_INIT(tickets, &first->node.cohort, &lock->ticket, &first->node.local,
                       CK_COHORT_DEFAULT_LOCAL_PASS_LIMIT);
        lock->seats[i].cohort = &first->node.cohort;
    }
}

LOCK(tas, ck_spinlock_fas_init(&lock->fas), swap_until_free(&lock->fas),
     ck_spinlock_fas_unlock(&lock->fas))
LOCK(ttas, ck_spinlock_fas_init(&lock->fas), ck_spinlock_fas_lock(&lock->fas),
     ck_spinlock_fas_unlock(&lock->fas))
LOCK(backoff, ck_spinlock_fas_init(&lock->fas), ck_spinlock_fas_lock_eb(&lock->fas),
     ck_spinlock_fas_unlock(&lock->fas))
LOCK(ticket, ck_spinlock_ticket_init(&lock->ticket), ck_spinlock_ticket_lock(&lock->ticket),
     ck_spinlock_ticket_unlock(&lock->ticket))
LOCK(anderson,
     ck_spinlock_anderson_init(&lock->anderson, (void *)&lock->seats[threads],
                               threads ? threads : 1),
     ck_spinlock_anderson_lock(&lock->anderson, &seat->anderson_slot),
     ck_spinlock_anderson_unlock(&lock->anderson, seat->anderson_slot))
LOCK(mcs, ck_spinlock_mcs_init(&lock->mcs), ck_spinlock_mcs_lock(&lock->mcs, &seat->mcs),
     ck_spinlock_mcs_unlock(&lock->mcs, &seat->mcs))
LOCK(clh, make_clh(lock, threads), ck_spinlock_clh_lock(&lock->clh, seat->clh_node),
     ck_spinlock_clh_unlock(&seat->clh_node))
LOCK(cohort, make_cohorts(lock, threads, nodes), CK_COHORT_LOCK(tickets, seat->cohort, NULL, NULL),
     CK_COHORT_UNLOCK(tickets, seat->cohort, NULL, NULL))
LOCK(mutex, pthread_mutex_init(&lock->mutex, NULL), pthread_mutex_lock(&lock->mutex),
     pthread_mutex_unlock(&lock->mutex))

#define ROW(name)                                                                                  \
    { #name, lock_bytes, name##_init, name##_acquire, name##_release }
const struct lock_type built_in_locks[BUILT_IN_LOCK_COUNT] = {
    ROW(tas), ROW(ttas), ROW(backoff), ROW(ticket), ROW(anderson),
    ROW(mcs), ROW(clh),  ROW(cohort),  ROW(mutex)};

bool lock_load(const char *path, struct lock_type *lock, struct error *error) {
    const struct {
        const char *name;
        void *function;
    } wanted[] = {{"ccbench_lock_bytes", &lock->bytes},
                  {"ccbench_lock_init", &lock->init},
                  {"ccbench_lock_acquire", &lock->acquire},
                  {"ccbench_lock_release", &lock->release}};
    /* A bare name would be looked for among the system's libraries. */
    AUTO_FREE char *local_path = text_of("%s%s", strchr(path, '/') ? "" : "./", path);
    void *object = dlopen(local_path, RTLD_NOW | RTLD_LOCAL);
    if (!object)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s\nA lock is a shared object, as from cc -O2 -shared -fPIC -o mine.so mine.c",
                    dlerror());
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        void *function = dlsym(object, wanted[i].name);
        if (!function)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s has no function %s. Include ccbench_lock.h, and define all four.", path,
                        wanted[i].name);
        memcpy(wanted[i].function, &function, sizeof function);
    }
    return true;
}

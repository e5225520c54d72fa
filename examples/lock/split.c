/* A ticket lock that keeps its two counters on lines of their own. docs/locks.md walks through it.
 */

#include <ccbench_lock.h>
#include <stdalign.h>
#include <stdatomic.h>

struct split_ticket {
    alignas(256) atomic_uint next;
    alignas(256) atomic_uint serving;
};

size_t ccbench_lock_bytes(unsigned threads) {
    (void)threads;
    return sizeof(struct split_ticket);
}

/* The memory is zeroed, which is a free lock. */
void ccbench_lock_init(void *lock, unsigned threads, const int *nodes) {
    (void)lock, (void)threads, (void)nodes;
}

void ccbench_lock_acquire(void *lock, unsigned thread) {
    (void)thread;
    struct split_ticket *ticket = lock;
    unsigned mine = atomic_fetch_add_explicit(&ticket->next, 1, memory_order_relaxed);
    while (atomic_load_explicit(&ticket->serving, memory_order_acquire) != mine) {
    }
}

void ccbench_lock_release(void *lock, unsigned thread) {
    (void)thread;
    struct split_ticket *ticket = lock;
    unsigned mine = atomic_load_explicit(&ticket->serving, memory_order_relaxed);
    atomic_store_explicit(&ticket->serving, mine + 1, memory_order_release);
}

/* A port for any processor, on compiler builtins and the system clock. The Makefile optimises this
 * file whatever CFLAGS says, since its C is what gets timed. */

#include "port.h"

#include <string.h>
#include <time.h>

#define ORDER __ATOMIC_SEQ_CST
/* Hides a value from the optimiser, at no cost. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

PORT_KERNEL_SET(builtins);

uint64_t port_ticks(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* C has no barrier for instructions, but the kernel puts one in its clock read. */
void port_wait(void) {
    port_ticks();
}

void port_relax(void) {
    __atomic_signal_fence(ORDER);
}

static inline void drain(void) {
    __atomic_thread_fence(ORDER);
}

static inline uint32_t load(const uint32_t *word) {
    return __atomic_load_n(word, __ATOMIC_RELAXED);
}

static inline void store(volatile uint32_t *word, uint64_t value) {
    *word = (uint32_t)value;
}

static inline uint32_t compare_and_swap(volatile uint32_t *word, uint64_t expected,
                                        uint64_t value) {
    return __sync_val_compare_and_swap(word, (uint32_t)expected, (uint32_t)value);
}

#define PARAMETERS                                                                                 \
    void *base, __attribute__((unused)) const uint32_t *offsets, uint64_t count,                   \
        __attribute__((unused)) uint64_t value, __attribute__((unused)) uint64_t expected,         \
        uint64_t *total

#define KERNEL(name, first_sum, body, apart)                                                       \
    uint64_t builtins_bare_##name(PARAMETERS) {                                                    \
        uint64_t sum = first_sum;                                                                  \
        for (uint64_t i = 0; i < count; i++) {                                                     \
            body;                                                                                  \
        }                                                                                          \
        *total = sum;                                                                              \
        return 0;                                                                                  \
    }                                                                                              \
    uint64_t builtins_timed_##name(PARAMETERS) {                                                   \
        uint64_t sum = first_sum;                                                                  \
        drain();                                                                                   \
        uint64_t start = port_ticks();                                                             \
        for (uint64_t i = 0; i < count; i++) {                                                     \
            body;                                                                                  \
            apart;                                                                                 \
        }                                                                                          \
        OPAQUE(sum);                                                                               \
        uint64_t ticks = port_ticks() - start;                                                     \
        *total = sum;                                                                              \
        return ticks;                                                                              \
    }

#define FOUR_TIMES(body)                                                                           \
    body;                                                                                          \
    body;                                                                                          \
    body;                                                                                          \
    body
#define LINE_KERNEL(name, operation)                                                               \
    KERNEL(name, 0, uint32_t *word = (uint32_t *)((char *)base + offsets[i]);                      \
           operation, port_wait())
#define CHAIN_KERNEL(name, operation)                                                              \
    KERNEL(name, (uintptr_t)base, FOUR_TIMES(FOUR_TIMES(operation; OPAQUE(sum))), )
#define VOLLEY_KERNEL(name, operation) KERNEL(name, 0, operation; expected += 2, )

/* The macros take statements, which the formatter does not understand. */
// clang-format off
LINE_KERNEL(load, sum += load(word))
LINE_KERNEL(load_lfence, sum += load(word); __atomic_thread_fence(__ATOMIC_ACQUIRE))
LINE_KERNEL(load_mfence, sum += load(word); drain())
LINE_KERNEL(store, store(word, value); drain())
LINE_KERNEL(store_buffered, store(word, value))
LINE_KERNEL(store_sfence, store(word, value); __atomic_thread_fence(__ATOMIC_RELEASE))
LINE_KERNEL(store_mfence, store(word, value); drain())
LINE_KERNEL(store_double, store(word, value); store(word + expected / sizeof *word, value))
LINE_KERNEL(cas, sum += compare_and_swap(word, expected, value))
LINE_KERNEL(fai, sum += __atomic_fetch_add(word, 1, ORDER))
LINE_KERNEL(tas, sum += __atomic_exchange_n((uint8_t *)word, 0xFF, ORDER))
LINE_KERNEL(swap, sum += __atomic_exchange_n(word, (uint32_t)value, ORDER))
LINE_KERNEL(flush, OPAQUE(word); __builtin_trap())
CHAIN_KERNEL(chase, sum = *(const uintptr_t *)(uintptr_t)sum) // NOLINT(performance-no-int-to-ptr)
CHAIN_KERNEL(cycles, sum ^= count)
CHAIN_KERNEL(lfence, __atomic_thread_fence(__ATOMIC_ACQUIRE))
CHAIN_KERNEL(sfence, __atomic_thread_fence(__ATOMIC_RELEASE))
CHAIN_KERNEL(mfence, drain())
CHAIN_KERNEL(pause, __builtin_trap())
CHAIN_KERNEL(nop, __asm__ volatile("nop"))
CHAIN_KERNEL(empty, )
VOLLEY_KERNEL(volley_cas, while (compare_and_swap(base, expected, expected + 1) != expected) {})
VOLLEY_KERNEL(volley_store, while (load(base) != expected) {} store(base, expected + 1))
// clang-format on

bool port_open(const char *atomics, struct port *port) {
    *port = (struct port){
        .name = "generic",
        .timer = "clock_gettime",
        .atomics = "builtin",
        .kernels = builtins,
        .cycles_per_link = 1,
        .no_flush_reason = "C has no instruction that flushes a line",
        .no_pause_reason = "C has no spin hint",
    };
    return !atomics || strcmp(atomics, port->atomics) == 0;
}

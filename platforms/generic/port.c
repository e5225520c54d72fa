/* A port for any processor, on compiler builtins and the system clock. The Makefile optimises this
 * file whatever CFLAGS says, since its C is what gets timed. */

#include "port.h"

#include <string.h>
#include <time.h>

#define ORDER __ATOMIC_SEQ_CST
/* Hides a value from the optimiser, at no cost. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

#define KERNEL_SET builtins
#include "kernel_table.inc"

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

void port_drain(void) {
    __atomic_thread_fence(ORDER);
}

#define PARAMETERS                                                                                 \
    void *base, __attribute__((unused)) const uint32_t *offsets, uint64_t count,                   \
        __attribute__((unused)) uint64_t value, __attribute__((unused)) uint64_t expected,         \
        uint64_t *total

#define UNTIMED(function, first_sum, body)                                                         \
    uint64_t function(PARAMETERS) {                                                                \
        uint64_t sum = first_sum;                                                                  \
        for (uint64_t i = 0; i < count; i++) {                                                     \
            body;                                                                                  \
        }                                                                                          \
        *total = sum;                                                                              \
        return 0;                                                                                  \
    }

#define KERNEL(name, first_sum, plain_body, body, apart)                                           \
    UNTIMED(builtins_plain_##name, first_sum, plain_body)                                          \
    UNTIMED(builtins_bare_##name, first_sum, body)                                                 \
    uint64_t builtins_timed_##name(PARAMETERS) {                                                   \
        uint64_t sum = first_sum;                                                                  \
        DRAIN;                                                                                     \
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

/* The macros take statements and types, which the formatter and the analyser do not understand. */
// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DRAIN __atomic_thread_fence(ORDER)
#define AT_LINE(type) typedef type unit; volatile unit *word = (unit *)((char *)base + offsets[i])
#define SIZED_KERNEL(name, type, operation, finish) \
    KERNEL(name, 0, AT_LINE(type); operation, AT_LINE(type); operation; finish, port_wait())
#define LINE_KERNEL(name, operation, finish) \
    SIZED_KERNEL(name##_1, uint8_t, operation, finish) \
    SIZED_KERNEL(name##_2, uint16_t, operation, finish) \
    SIZED_KERNEL(name##_4, uint32_t, operation, finish) \
    SIZED_KERNEL(name##_8, uint64_t, operation, finish)
#define FOUR_TIMES(body) body; body; body; body
#define CHAIN_KERNEL(name, operation) \
    KERNEL(name##_4, (uintptr_t)base, operation; OPAQUE(sum), FOUR_TIMES(FOUR_TIMES(operation; OPAQUE(sum))), )
// NOLINTEND(bugprone-macro-parentheses)

LINE_KERNEL(load, sum += *word, )
LINE_KERNEL(load_lfence, sum += *word, __atomic_thread_fence(__ATOMIC_ACQUIRE))
LINE_KERNEL(load_mfence, sum += *word, DRAIN)
LINE_KERNEL(store, *word = (unit)value, DRAIN)
LINE_KERNEL(store_buffered, *word = (unit)value, )
LINE_KERNEL(store_sfence, *word = (unit)value, __atomic_thread_fence(__ATOMIC_RELEASE))
LINE_KERNEL(store_mfence, *word = (unit)value, DRAIN)
LINE_KERNEL(store_double, *word = (unit)value; word[expected / sizeof *word] = (unit)value, )
LINE_KERNEL(cas, sum += __sync_val_compare_and_swap(word, (unit)expected, (unit)value), )
LINE_KERNEL(fai, sum += __atomic_fetch_add(word, (unit)value, ORDER), )
LINE_KERNEL(tas, sum += __atomic_exchange_n(word, 0xFF, ORDER), )
LINE_KERNEL(swap, sum += __atomic_exchange_n(word, (unit)value, ORDER), )
LINE_KERNEL(load_acquire, sum += __atomic_load_n(word, __ATOMIC_ACQUIRE), )
LINE_KERNEL(store_release, __atomic_store_n(word, (unit)value, __ATOMIC_RELEASE), DRAIN)
CHAIN_KERNEL(chase, sum = *(const uintptr_t *)(uintptr_t)sum) // NOLINT(performance-no-int-to-ptr)
CHAIN_KERNEL(cycles, sum ^= count)
CHAIN_KERNEL(lfence, __atomic_thread_fence(__ATOMIC_ACQUIRE))
CHAIN_KERNEL(sfence, __atomic_thread_fence(__ATOMIC_RELEASE))
CHAIN_KERNEL(mfence, DRAIN)
CHAIN_KERNEL(nop, __asm__ volatile("nop"))
CHAIN_KERNEL(empty, )
// clang-format on

bool port_open(const char *atomics, struct port *port) {
    const char *no_hints = "C has no cache hint that is sure to be carried out";
    *port = (struct port){
        .name = "generic",
        .timer = "clock_gettime",
        .atomics = "builtin",
        .kernels = builtins,
        .cycles_per_link = 1,
        .lacks = {[KERNEL_FLUSH] = "C has no instruction that flushes a line",
                  [KERNEL_PAUSE] = "C has no spin hint",
                  [KERNEL_PREFETCH] = no_hints,
                  [KERNEL_PREFETCHW] = no_hints,
                  [KERNEL_STORE_NT] = no_hints,
                  [KERNEL_WRITEBACK] = no_hints,
                  [KERNEL_DEMOTE] = no_hints},
        .widest_bytes = 8,
    };
    return !atomics || strcmp(atomics, port->atomics) == 0;
}

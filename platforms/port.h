#pragma once

/* The contract between ccbench and an instruction set. docs/platforms.md says how to fill it. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Line kernels do one operation on the 32-bit word at base + offsets[i], for each i below count.
 *   store...      writes `value`; plain `store` then waits until all CPUs can see it
 *   store_double  also writes `value` at `expected` bytes past the word
 *   cas           replaces `expected` with `value`
 *   fai, swap     adds 1; exchanges with `value`
 *   tas           sets the word's first byte to 0xFF
 *   flush         takes the line out of every cache, and waits for that
 * The sum is that of the values read, zero-extended. */
#define PORT_LINE_KERNELS(X, set)                                                                  \
    X(set, LOAD, load)                                                                             \
    X(set, LOAD_LFENCE, load_lfence)                                                               \
    X(set, LOAD_MFENCE, load_mfence)                                                               \
    X(set, STORE, store)                                                                           \
    X(set, STORE_BUFFERED, store_buffered)                                                         \
    X(set, STORE_SFENCE, store_sfence)                                                             \
    X(set, STORE_MFENCE, store_mfence)                                                             \
    X(set, STORE_DOUBLE, store_double)                                                             \
    X(set, CAS, cas)                                                                               \
    X(set, FAI, fai)                                                                               \
    X(set, TAS, tas)                                                                               \
    X(set, SWAP, swap)                                                                             \
    X(set, FLUSH, flush)

/* Chain kernels do one instruction PORT_UNROLL times `count`.
 *   chase   follows pointers from base; the sum is where it ended
 *   cycles  is dependent arithmetic, which takes `cycles_per_link` core cycles each time */
#define PORT_CHAIN_KERNELS(X, set)                                                                 \
    X(set, CHASE, chase)                                                                           \
    X(set, CYCLES, cycles)                                                                         \
    X(set, LFENCE, lfence)                                                                         \
    X(set, SFENCE, sfence)                                                                         \
    X(set, MFENCE, mfence)                                                                         \
    X(set, PAUSE, pause)                                                                           \
    X(set, NOP, nop)                                                                               \
    X(set, EMPTY, empty)

/* Volley kernels, `count` times: wait until the word at base is `expected`, make it one more, and
 * raise `expected` by two. One waits by trying a CAS, the other by loading. */
#define PORT_VOLLEY_KERNELS(X, set)                                                                \
    X(set, VOLLEY_CAS, volley_cas) X(set, VOLLEY_STORE, volley_store)

#define PORT_KERNELS(X, set)                                                                       \
    PORT_LINE_KERNELS(X, set) PORT_CHAIN_KERNELS(X, set) PORT_VOLLEY_KERNELS(X, set)

#define PORT_ENUMERATE(set, NAME, name) KERNEL_##NAME,
enum kernel { PORT_KERNELS(PORT_ENUMERATE, ) KERNEL_COUNT };

enum { PORT_UNROLL = 16 };

/* `count` is at least 1. Offsets stand in for pointers, which some prefetchers follow. */
typedef uint64_t port_kernel(void *base, const uint32_t *offsets, uint64_t count, uint64_t value,
                             uint64_t expected, uint64_t *sum);

struct kernel_pair {
    /* Returns the ticks between two ordered clock reads. Earlier stores finish before the first,
     * and each operation on a line finishes before the next begins. */
    port_kernel *timed;
    /* The same operations with no clock and nothing to keep them apart. Its result means nothing.
     */
    port_kernel *bare;
};

struct port {
    const char *name, *timer;
    const char *atomics;               /* which instructions the atomic kernels use */
    const struct kernel_pair *kernels; /* by enum kernel */
    unsigned cycles_per_link;
    size_t line_bytes;           /* 0 if the processor does not tell */
    const char *no_flush_reason; /* null if the flush kernel may be called */
    const char *no_pause_reason; /* the same for the pause kernel */
    bool flush_may_stop_short;   /* a cache beyond the point of coherency may keep the line */
    bool lacks_owned_state;
};

/* `atomics` is null for the best that the processor has. False if it lacks those asked for. */
bool port_open(const char *atomics, struct port *port);

/* The timer. Earlier instructions finish before it is read, and later ones start after. */
uint64_t port_ticks(void);

/* Later instructions do not start, even speculatively, until earlier ones have finished. */
void port_wait(void);

/* The hint for a spin loop. */
void port_relax(void);

/* For ports: defines `set`, the table of the functions set_timed_NAME and set_bare_NAME. */
#define PORT_DECLARE(set, NAME, name) port_kernel set##_timed_##name, set##_bare_##name;
#define PORT_ROW(set, NAME, name) {set##_timed_##name, set##_bare_##name},
#define PORT_KERNEL_SET(set)                                                                       \
    PORT_KERNELS(PORT_DECLARE, set)                                                                \
    static const struct kernel_pair set[KERNEL_COUNT] = {PORT_KERNELS(PORT_ROW, set)}

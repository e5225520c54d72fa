#pragma once

/* The contract between ccbench and an instruction set. docs/platforms.md says how to fill it. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A line kernel does one operation of operations.def on the word at base + offsets[i], for each i
 * below count. `value` and `expected` fit the word. The sum is that of the values read.
 *   stores     write `value`
 *   cas        replaces `expected` with `value`; at 16 bytes, the upper halves of both are 0
 *   fai, swap  add `value`; exchange with `value`
 *   tas        exchanges with 0xFF
 *
 * These are the load and the store with the fences of the classic -e. store_double also writes
 * `value` at `expected` bytes past the word. */
#define PORT_FENCED_KERNELS(X)                                                                     \
    X(LOAD_LFENCE, load_lfence)                                                                    \
    X(LOAD_MFENCE, load_mfence)                                                                    \
    X(STORE_BUFFERED, store_buffered)                                                              \
    X(STORE_SFENCE, store_sfence)                                                                  \
    X(STORE_MFENCE, store_mfence)                                                                  \
    X(STORE_DOUBLE, store_double)

/* A chain kernel does one instruction PORT_UNROLL times `count`.
 *   chase   follows pointers from base; the sum is where it ended
 *   cycles  is dependent arithmetic, which takes `cycles_per_link` core cycles each time */
#define PORT_CHAIN_KERNELS(X)                                                                      \
    X(CHASE, chase)                                                                                \
    X(CYCLES, cycles)                                                                              \
    X(LFENCE, lfence)                                                                              \
    X(SFENCE, sfence)                                                                              \
    X(MFENCE, mfence)                                                                              \
    X(PAUSE, pause)                                                                                \
    X(NOP, nop)                                                                                    \
    X(EMPTY, empty)

#define PORT_ENUMERATE(NAME, name) KERNEL_##NAME,
enum kernel {
#define OPERATION(NAME, ...) KERNEL_##NAME,
#include "operations.def"
    PORT_FENCED_KERNELS(PORT_ENUMERATE) PORT_CHAIN_KERNELS(PORT_ENUMERATE) KERNEL_COUNT
};

enum { PORT_UNROLL = 16 };

/* `count` is at least 1. Offsets stand in for pointers, which some prefetchers follow. */
typedef uint64_t port_kernel(void *base, const uint32_t *offsets, uint64_t count, uint64_t value,
                             uint64_t expected, uint64_t *sum);

struct kernel_forms {
    /* Returns the ticks between two ordered clock reads. Earlier stores finish before the first,
     * and each operation on a line finishes before the next begins. */
    port_kernel *timed;
    /* The same operations with no clock and nothing to keep them apart. Its result means nothing.
     */
    port_kernel *bare;
    /* As a program has them: nothing waits for a store or a flush, and a chain is not unrolled. */
    port_kernel *plain;
};

/* A table has a row of KERNEL_COUNT for each of the widths 4, 1, 2, 8 and 16, so that a kernel's
 * number alone gives its usual form. One that has no operand is in the first row. */
enum { PORT_USUAL_WIDTH = 4, PORT_WIDTH_COUNT = 5 };

struct port {
    const char *name, *timer;
    const char *atomics;                /* which instructions the atomic kernels use */
    const struct kernel_forms *kernels; /* null pointers where the port has none */
    const char *lacks[KERNEL_COUNT];    /* why a kernel must not be called; null if it may be */
    size_t widest_bytes;                /* of any operand that this processor takes */
    unsigned cycles_per_link;
    size_t line_bytes;         /* 0 if the processor does not tell */
    bool flush_may_stop_short; /* a cache beyond the point of coherency may keep the line */
    bool lacks_owned_state;
};

static inline const struct kernel_forms *port_forms(const struct port *port, enum kernel kernel,
                                                    size_t width_bytes) {
    static const uint8_t rows[] = {[1] = 1, [2] = 2, [8] = 3, [16] = 4};
    return &port->kernels[(size_t)rows[width_bytes] * KERNEL_COUNT + kernel];
}

/* `atomics` is null for the best that the processor has. False if it lacks those asked for. */
bool port_open(const char *atomics, struct port *port);

/* The timer. Earlier instructions finish before it is read, and later ones start after. */
uint64_t port_ticks(void);

/* Later instructions do not start, even speculatively, until earlier ones have finished. */
void port_wait(void);

/* Makes the next port_ticks wait until earlier stores are visible to all. */
void port_drain(void);

/* The hint for a spin loop. */
void port_relax(void);

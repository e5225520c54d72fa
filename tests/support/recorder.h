#pragma once

/* The real rig, with a scripted clock and kernels that record their calls. Each kernel does its
 * real work and moves the clock by a known amount, so every figure has a known answer. For one
 * thread. */

#include "engine/engine.h"
#include "engine/hardware.h"

/* In ticks, of which two make a nanosecond. */
enum {
    SCRIPT_READING = 30, /* a reading of the clock */
    SCRIPT_WINDOW = 40,  /* the ends of a window */
    SCRIPT_BARRIER = 7,  /* between two operations in a window */
    SCRIPT_HIT = 12,     /* an operation on one of the thread's own lines */
    SCRIPT_MISS = 100,   /* on a measured line */
    SCRIPT_LINK = 4,     /* a link of a chase, or any other chain but the two below */
    SCRIPT_CYCLE = 1,    /* a core cycle, and a turn of the empty loop */
    SCRIPT_TICKS_PER_NS = 2,
};

struct kernel_call {
    enum kernel kernel;
    bool is_timed, is_on_pool;
    size_t width_bytes;
    char *base;
    uint32_t offsets[LIVE_LINES]; /* the first of them */
    uint64_t count, value, expected, sum;
    uint64_t start_ticks, end_ticks;
};

struct recorder {
    struct topology topology;
    struct engine engine;
    int cpu, home;
    uint64_t ticks;
    struct kernel_call *calls; /* of line kernels */
    size_t call_count;
    /* Faults to put in: */
    size_t stalled_reading; /* if above 0, so many readings from now the clock jumps by a million */
    size_t stalled_window;  /* the same for a window on measured lines */
    bool drops_updates;     /* FAI does nothing */
    bool spoils_cas;        /* every other CAS finds that another thread came first */
    struct port real_port;
};

/* There is one, since a kernel has no argument that could point to it. */
struct recorder *recorder_open(void);
void recorder_close(struct recorder **recorder);

static inline struct hardware *recorder_hardware(const struct recorder *recorder) {
    return hardware_of(recorder->engine.rig);
}

#include "support/recorder.h"

#include "base/memory.h"
#include "machine/placement.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STALL_TICKS = 1000000, MOST_CALLS = 1 << 14 };

static struct recorder the_recorder;

static void count_down_to_stall(size_t *countdown) {
    if (*countdown && !--*countdown)
        the_recorder.ticks += STALL_TICKS;
}

static uint64_t scripted_ticks(void) {
    count_down_to_stall(&the_recorder.stalled_reading);
    return the_recorder.ticks += SCRIPT_READING;
}

static double scripted_ns(void) {
    return (double)scripted_ticks() / SCRIPT_TICKS_PER_NS;
}

static bool is_on_pool(const char *base) {
    const struct hardware *hardware = recorder_hardware(&the_recorder);
    for (const struct region *pool = hardware->pools;
         pool < hardware->pools + the_recorder.topology.node_count * MOST_NAMES * POOL_GENERATIONS;
         pool++)
        if (pool->start && base >= pool->start && base < pool->start + pool->bytes)
            return true;
    return false;
}

static uint64_t ticks_of_one(const struct kernel_call *call) {
    if (call->kernel == KERNEL_EMPTY)
        return SCRIPT_CYCLE;
    if (call->kernel == KERNEL_CYCLES)
        return (uint64_t)PORT_UNROLL * SCRIPT_CYCLE * the_recorder.engine.rig->port.cycles_per_link;
    if (call->kernel >= KERNEL_CHASE)
        return (uint64_t)PORT_UNROLL * SCRIPT_LINK;
    return (uint64_t)(call->is_on_pool ? SCRIPT_MISS : SCRIPT_HIT) +
           (call->is_timed ? SCRIPT_BARRIER : 0);
}

static uint64_t play_kernel(struct kernel_call call, const uint32_t *offsets, uint64_t *sum) {
    struct recorder *recorder = &the_recorder;
    bool is_on_lines = call.kernel < KERNEL_CHASE;
    call.is_on_pool = is_on_lines && is_on_pool(call.base);
    call.start_ticks = recorder->ticks;
    if (call.kernel == KERNEL_CAS && recorder->spoils_cas && recorder->call_count % 2 == 0)
        *sum = call.expected + 7;
    else if (call.kernel == KERNEL_CHASE ||
             (is_on_lines && call.kernel != KERNEL_FLUSH &&
              !(call.kernel == KERNEL_FAI && recorder->drops_updates)))
        port_forms(&recorder->real_port, call.kernel, call.width_bytes)
            ->bare(call.base, offsets, call.count, call.value, call.expected, sum);
    else
        *sum = 0;
    if (call.is_timed && call.is_on_pool)
        count_down_to_stall(&recorder->stalled_window);
    recorder->ticks += call.count * ticks_of_one(&call) + (call.is_timed ? SCRIPT_WINDOW : 0);
    call.end_ticks = recorder->ticks;
    call.sum = *sum;
    if (is_on_lines) {
        memcpy(call.offsets, offsets, min_size(call.count, LIVE_LINES) * sizeof *offsets);
        recorder->calls[recorder->call_count++ % MOST_CALLS] = call;
    }
    return call.end_ticks - call.start_ticks;
}

#define RECORDING(NAME, function, timed, width)                                                    \
    static uint64_t function(void *base, const uint32_t *offsets, uint64_t count, uint64_t value,  \
                             uint64_t expected, uint64_t *sum) {                                   \
        return play_kernel((struct kernel_call){KERNEL_##NAME, timed, .width_bytes = (width),      \
                                                .base = base, .count = count, .value = value,      \
                                                .expected = expected},                             \
                           offsets, sum);                                                          \
    }
#define AT_WIDTH(NAME, name, width)                                                                \
    RECORDING(NAME, timed_##name##width, true, width)                                              \
    RECORDING(NAME, bare_##name##width, false, width)
#define RECORDINGS(NAME, name)                                                                     \
    AT_WIDTH(NAME, name, 4) AT_WIDTH(NAME, name, 1) AT_WIDTH(NAME, name, 8)
#define OPERATION(NAME, name, ...) RECORDINGS(NAME, name)
#include "operations.def"
PORT_FENCED_KERNELS(RECORDINGS)
PORT_CHAIN_KERNELS(RECORDINGS)

#define ENTRY(row, NAME, name, width)                                                              \
    [(row)*KERNEL_COUNT + KERNEL_##                                                                \
        NAME] = {timed_##name##width, bare_##name##width, bare_##name##width},
#define ENTRIES(NAME, name) ENTRY(0, NAME, name, 4) ENTRY(1, NAME, name, 1) ENTRY(3, NAME, name, 8)
static const struct kernel_forms recording_kernels[PORT_WIDTH_COUNT * KERNEL_COUNT] = {
#define OPERATION(NAME, name, ...) ENTRIES(NAME, name)
#include "operations.def"
    PORT_FENCED_KERNELS(ENTRIES) PORT_CHAIN_KERNELS(ENTRIES)};

struct recorder *recorder_open(void) {
    struct recorder *recorder = &the_recorder;
    struct port port;
    struct error error;
    port_open(NULL, &port);
    *recorder = (struct recorder){.calls = allocate(MOST_CALLS, sizeof *recorder->calls),
                                  .real_port = port};
    port.kernels = recording_kernels;
    port.lacks[KERNEL_FLUSH] = NULL;
    if (!topology_discover(&recorder->topology, &error))
        abort();
    recorder->cpu = leading_cpu(&recorder->topology)->id;
    recorder->home = default_home(&recorder->topology, leading_cpu(&recorder->topology));
    struct rig *rig =
        hardware_rig_open(&recorder->topology, &port, (struct cpu_policy){.quota_cpus = INFINITY});
    hardware_of(rig)->ticks = scripted_ticks;
    hardware_of(rig)->clock_ns = scripted_ns;
    if (!engine_open(&recorder->engine, rig, 1, &error))
        abort();
    return recorder;
}

void recorder_close(struct recorder **recorder) {
    engine_close(&(*recorder)->engine);
    topology_free(&(*recorder)->topology);
    free((*recorder)->calls);
}

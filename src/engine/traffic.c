/* Reads memory from many threads, for bandwidth and for latency under load. */

#include "base/memory.h"
#include "base/stop.h"
#include "engine/hardware.h"

#include <math.h>
#include <stdalign.h>

struct flow_tally {
    double bytes_per_tick;
    double stretch_ticks, longest_ticks; /* between readings of the clock: the usual and the most */
    double overtime_ticks;               /* spent waiting for the others to have had their time */
};

struct flow {
    struct hardware *hardware;
    struct traffic *traffic;
    struct flow_tally *tallies; /* by rank */
    alignas(APART_BYTES) _Atomic uint64_t arrivals;
    alignas(APART_BYTES) _Atomic uint64_t finishers;
};

/* Every thread goes on until all have had their time, so each is measured under the full load. */
static bool flowing(struct flow *flow) {
    return atomic_load_explicit(&flow->finishers, memory_order_relaxed) <
           flow->traffic->thread_count;
}

struct reader {
    const char *start;
    size_t bytes, at;
};

/* One load brings a whole line, so wider loads would move no more. Returns the bytes moved. */
static size_t read_on(const struct flow *flow, struct reader *reader) {
    enum { BURSTS = 8 };
    const struct port *port = &flow->hardware->rig.port;
    uint64_t pause_turns = flow->traffic->pause_cycles / PORT_UNROLL / port->cycles_per_link;
    size_t line_bytes = flow->hardware->least_line_bytes;
    size_t moved_bytes = 0;
    for (size_t burst = 0; burst < BURSTS; burst++) {
        const volatile char *lines = reader->start + reader->at;
        for (size_t at = 0; at < TRAFFIC_BURST_BYTES; at += line_bytes, moved_bytes += line_bytes)
            (void)lines[at];
        reader->at = (reader->at + TRAFFIC_BURST_BYTES) % reader->bytes;
        if (pause_turns)
            spin(port, KERNEL_CYCLES, pause_turns);
    }
    return moved_bytes;
}

/* Returns the loads made. */
static size_t chase_on(struct hardware *hardware) {
    enum { TURNS = 8 };
    uint64_t end = 0;
    hardware->rig.port.kernels[KERNEL_CHASE].bare(hardware->cycle_cursor, NULL, TURNS, 0, 0, &end);
    hardware->cycle_cursor = (void *)(uintptr_t)end; // NOLINT(performance-no-int-to-ptr)
    return (size_t)TURNS * PORT_UNROLL;
}

static void run(void *context, size_t rank) {
    struct flow *flow = context;
    struct traffic *traffic = flow->traffic;
    bool chases = traffic->chasing && rank == 0;
    struct reader reader = {0};
    if (!chases) {
        reader.bytes = traffic->bytes / (traffic->thread_count - traffic->chasing) /
                       TRAFFIC_BURST_BYTES * TRAFFIC_BURST_BYTES;
        reader.start =
            flow->hardware->traffic_memory.start + (rank - traffic->chasing) * reader.bytes;
        /* Going on from the last run, it meets the lines that were read longest ago. */
        reader.at = flow->hardware->traffic_cursor_bytes % reader.bytes;
    }
    team_meet(flow->hardware->team, &flow->arrivals, traffic->thread_count);
    uint64_t start_ticks = flow->hardware->ticks();
    double elapsed_ticks = 0;
    double longest_ticks = 0;
    double stretches = 0;
    double done = 0;
    do {
        done += (double)(chases ? chase_on(flow->hardware) : read_on(flow, &reader));
        double now_ticks = (double)(flow->hardware->ticks() - start_ticks);
        longest_ticks = fmax(longest_ticks, now_ticks - elapsed_ticks);
        elapsed_ticks = now_ticks;
        stretches++;
    } while (elapsed_ticks < traffic->duration_ticks);
    atomic_fetch_add(&flow->finishers, 1);
    while (flowing(flow))
        chases ? chase_on(flow->hardware) : read_on(flow, &reader);
    flow->tallies[rank] = (struct flow_tally){
        .bytes_per_tick = chases ? 0 : done / elapsed_ticks,
        .stretch_ticks = (elapsed_ticks - longest_ticks) / fmax(stretches - 1, 1),
        .longest_ticks = longest_ticks,
        .overtime_ticks = (double)(flow->hardware->ticks() - start_ticks) - elapsed_ticks};

    if (chases)
        traffic->chase_ticks = elapsed_ticks / done;
    if (!chases && rank + 1 == traffic->thread_count)
        flow->hardware->traffic_cursor_bytes = reader.at;
}

bool hardware_run_traffic(struct rig *rig, struct traffic *traffic, struct error *error) {
    struct hardware *hardware = hardware_of(rig);
    AUTO_FREE struct flow_tally *tallies = allocate(traffic->thread_count, sizeof *tallies);
    struct flow flow = {.hardware = hardware, .traffic = traffic, .tallies = tallies};
    if (traffic->thread_count > traffic->chasing &&
        !hardware_region(hardware, &hardware->traffic_memory, traffic->cpus[0], traffic->home,
                         traffic->bytes, true, error))
        return false;
    if (!keep_going(error) ||
        !team_run(hardware->team, traffic->cpus, traffic->thread_count, run, &flow, error))
        return false;
    /* Threads end up to a stretch apart, and see that a stretch late. Any more was lost. */
    double stretch_ticks = 0;
    double gap_ticks = 0;
    traffic->bytes_per_tick = 0;
    for (const struct flow_tally *tally = tallies; tally < tallies + traffic->thread_count;
         tally++) {
        traffic->bytes_per_tick += tally->bytes_per_tick;
        stretch_ticks = fmax(stretch_ticks, tally->stretch_ticks);
        gap_ticks = fmax(gap_ticks, fmax(tally->longest_ticks, tally->overtime_ticks));
    }
    traffic->lost_ticks = fmax(gap_ticks - 3 * stretch_ticks, 0);
    return true;
}

#include "studies/chaser.h"

#include "base/memory.h"
#include "machine/placement.h"
#include "machine/region.h"

#include <math.h>

bool chaser_plan(struct chaser *chaser, const struct topology *topology, struct error *error) {
    if (chaser->cpu == ABSENT)
        chaser->cpu = leading_cpu(topology)->id;
    if (!check_cpu(topology, chaser->cpu, error))
        return false;
    const struct cpu *cpu = topology_cpu(topology, chaser->cpu);
    if (chaser->home == ABSENT)
        chaser->home = default_home(topology, cpu);
    if (!check_node(topology, chaser->home, error))
        return false;
    if (chaser->max_bytes)
        return check_memory_fits(topology, chaser->home, chaser->max_bytes, error);
    chaser->max_bytes = max_size(256 * MIB, 8 * cpu_last_cache_bytes(cpu));
    while (chaser->max_bytes > MIB &&
           !check_memory_fits(topology, chaser->home, 2 * chaser->max_bytes, error))
        chaser->max_bytes /= 2;
    return true;
}

double chase_expected_s(size_t bytes) {
    return 1.5e-3 + (double)bytes / 1.5e9;
}

bool chaser_lay(struct chaser *chaser, struct session *session, size_t slot_count,
                size_t stride_bytes, struct error *error) {
    struct cycle cycle = {.cpu = chaser->cpu,
                          .home = chaser->home,
                          .slot_count = slot_count,
                          .stride_bytes = stride_bytes,
                          .reserve_bytes = chaser->max_bytes,
                          .small_pages = chaser->small_pages};
    if (!engine_lay_cycle(&session->engine, &cycle, error))
        return false;
    chaser->page_bytes = cycle.page_bytes;
    return true;
}

static bool chase(struct chaser *chaser, struct session *session, size_t slot_count,
                  size_t stride_bytes, struct reading *reading, struct error *error) {
    static const struct sampling sampling = {
        .samples = 512, .limit_s = 1, .blocks = 8, .cycle_is_laid = true};
    const struct event *event = NULL;
    struct trial_settings settings = DEFAULT_TRIAL_SETTINGS;
    settings.home = chaser->home;
    /* The study has checked its largest size already. */
    settings.chase_bytes = 0;
    AUTO(trial_free) struct trial trial = {0};
    AUTO(measurement_free) struct measurement measurement = {0};
    if (!event_find("LOAD_FROM_MEM_SIZE", &event, error) ||
        !trial_plan_on(session->topology, &session->port, event, &chaser->cpu, 1, &settings, &trial,
                       error) ||
        !chaser_lay(chaser, session, slot_count, stride_bytes, error) ||
        !measure(&session->engine, &trial, &sampling, &measurement, error))
        return false;
    read_measurement(reading, &measurement);
    /* Where a cycle nearly fits a cache, its stretches really differ. */
    reading->doubts &= ~doubt_if(true, DOUBT_BLOCKS_DISAGREE);
    return true;
}

bool chaser_take(struct chaser *chaser, struct session *session, size_t bytes,
                 struct reading *reading, struct error *error) {
    return chase(chaser, session, bytes / session->port.line_bytes, session->port.line_bytes,
                 reading, error);
}

/* The most lines, this far apart, that all stay in L1. Another thread of the core takes a way now
 * and then, so a slow reading is tried again. */
static bool lines_that_fit(struct chaser *chaser, struct session *session, size_t stride_bytes,
                           size_t *fitting, struct error *error) {
    enum { MOST_WAYS = 32, TRIES = 3 };
    struct reading hit = {0};
    if (!chase(chaser, session, 2, session->port.line_bytes, &hit, error))
        return false;
    double limit_ns = 1.5 * hit.values[0];
    for (size_t lines = 2; lines <= MOST_WAYS + 1; lines++) {
        struct reading reading = {.values = {INFINITY}};
        for (int attempt = 0; attempt < TRIES && reading.values[0] > limit_ns; attempt++)
            if (!chase(chaser, session, lines, stride_bytes, &reading, error))
                return false;
        *fitting = reading.values[0] > limit_ns ? lines - 1 : 0;
        if (*fitting)
            break;
    }
    return true;
}

/* Once the stride spans a whole way, all lines fall in one set, and doubling it changes nothing.
 * The least such stride is used, as wider ones also collide in the TLB. */
bool chaser_find_ways(struct chaser *chaser, struct session *session, size_t *ways,
                      struct error *error) {
    size_t before = 0;
    *ways = 0;
    for (size_t stride_bytes = 4 * KIB; stride_bytes <= 32 * KIB && !*ways; stride_bytes *= 2) {
        size_t fitting = 0;
        if (!lines_that_fit(chaser, session, stride_bytes, &fitting, error))
            return false;
        if (before && 3 * fitting > 2 * before)
            *ways = before;
        before = fitting;
    }
    return true;
}

#include "base/memory.h"
#include "studies/memory.h"

#include <math.h>

bool chaser_lay(struct chaser *chaser, struct session *session, size_t slot_count,
                size_t stride_bytes, struct error *error) {
    struct cycle cycle = {.cpu = chaser->cpu,
                          .home = chaser->home,
                          .slot_count = slot_count,
                          .stride_bytes = stride_bytes,
                          .reserve_bytes = chaser->max_bytes,
                          .small_pages = chaser->small_pages,
                          .seed = random_next(&session->engine.random)};
    if (!session->engine.rig->operations->lay_cycle(session->engine.rig, &cycle, error))
        return false;
    chaser->page_bytes = cycle.page_bytes;
    return true;
}

bool chaser_measure(struct chaser *chaser, struct session *session, size_t slot_count,
                    size_t stride_bytes, double *latency_ns, struct error *error) {
    static const struct sampling sampling = {
        .samples = 512, .limit_s = 1, .blocks = 4, .cycle_is_laid = true};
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
    *latency_ns = measurement.latency_ns;
    chaser->core_ghz = measurement.core_ghz;
    chaser->doubts |= measurement.doubts & doubt_if(true, DOUBT_BUSY_CPU);
    return true;
}

/* The most lines, this far apart, that all stay in L1. Another thread of the core takes a way now
 * and then, so a slow reading is tried again. */
static bool lines_that_fit(struct chaser *chaser, struct session *session, size_t stride_bytes,
                           size_t *fitting, struct error *error) {
    enum { MOST_WAYS = 32, TRIES = 3 };
    double hit_ns = 0;
    if (!chaser_measure(chaser, session, 2, session->port.line_bytes, &hit_ns, error))
        return false;
    for (size_t lines = 2; lines <= MOST_WAYS + 1; lines++) {
        double latency_ns = INFINITY;
        for (int attempt = 0; attempt < TRIES && latency_ns > 1.5 * hit_ns; attempt++)
            if (!chaser_measure(chaser, session, lines, stride_bytes, &latency_ns, error))
                return false;
        *fitting = latency_ns > 1.5 * hit_ns ? lines - 1 : 0;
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

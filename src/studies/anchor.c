#include "studies/anchor.h"

#include "base/memory.h"
#include "stats/summary.h"
#include "studies/record.h"

#include <math.h>
#include <stdlib.h>

static bool time_load(struct session *session, const int *cpus, double *latency_ns,
                      struct error *error) {
    static const struct sampling sampling = {
        .samples = 32, .limit_s = 1, .blocks = 2, .least_batch = 8, .takes_any_noise = true};
    AUTO(measurement_free) struct measurement measurement = {0};
    if (!session_measure_pair(session, event_in_grid(OP_LOAD, STATE_MODIFIED), cpus, ABSENT,
                              &sampling, &measurement, error))
        return false;
    *latency_ns = measurement.latency_ns;
    return true;
}

static struct anchor *anchor_of(struct anchors *anchors, int holder, int requester) {
    for (struct anchor *anchor = anchors->items; anchor < anchors->items + anchors->count; anchor++)
        if (anchor->cpus[0] == holder && anchor->cpus[1] == requester)
            return anchor;
    struct anchor *anchor = APPEND(anchors->items, anchors->count);
    *anchor = (struct anchor){{holder, requester}, NAN};
    return anchor;
}

bool anchor_check(struct anchors *anchors, struct session *session, int holder, int requester,
                  bool *moved, struct error *error) {
    *moved = false;
    if (holder == requester)
        return true;
    struct anchor *anchor = anchor_of(anchors, holder, requester);
    if (isnan(anchor->latency_ns)) {
        double looks_ns[3];
        for (size_t i = 0; i < COUNT_OF(looks_ns); i++)
            if (!time_load(session, anchor->cpus, &looks_ns[i], error))
                return false;
        anchor->latency_ns = median_of(looks_ns, COUNT_OF(looks_ns));
        return true;
    }
    /* So short a look is rough, most of all with a coarse timer, so it takes two to be sure. */
    double grain_ns = session->engine.timer.step_ticks / session->engine.timer.ticks_per_ns / 50;
    for (int look = 0; look < 2; look++) {
        double now_ns = 0;
        if (!time_load(session, anchor->cpus, &now_ns, error))
            return false;
        if (!are_far_apart(now_ns, anchor->latency_ns, grain_ns))
            return true;
    }
    *moved = true;
    return true;
}

void anchors_free(struct anchors *anchors) {
    free(anchors->items);
    *anchors = (struct anchors){0};
}

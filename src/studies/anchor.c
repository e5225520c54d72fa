#include "studies/anchor.h"

#include "base/memory.h"
#include "engine/sampler.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

size_t anchor_find(struct anchors *anchors, int a, int b) {
    struct anchor fresh = {.cpus = {a < b ? a : b, a < b ? b : a}};
    size_t count = anchors->index.count;
    size_t place = index_of(&anchors->index, (uint64_t)fresh.cpus[0], (uint64_t)fresh.cpus[1]);
    if (place == count)
        *APPEND(anchors->items, count) = fresh;
    return place;
}

void anchors_free(struct anchors *anchors) {
    free(anchors->items);
    index_free(&anchors->index);
    *anchors = (struct anchors){0};
}

/* Whether two readings differ as only a change in the machine explains. */
static bool are_far_apart(double a_ns, double b_ns, const struct timer *timer) {
    return fabs(a_ns - b_ns) >
           0.4 * fmax(fmin(a_ns, b_ns), 10) + timer->step_ticks / timer->ticks_per_ns / 50;
}

static bool is_as_before(const struct anchor *anchor, const struct timer *timer,
                         double latency_ns) {
    return anchor->placement_count &&
           !are_far_apart(anchor->latency_ns[anchor->current], latency_ns, timer);
}

void anchor_note(struct anchor *anchor, const struct timer *timer, double latency_ns) {
    if (is_as_before(anchor, timer, latency_ns))
        return;
    for (uint8_t i = 0; i < anchor->placement_count; i++)
        if (fabs(anchor->latency_ns[i] - latency_ns) <
            fabs(anchor->latency_ns[anchor->current] - latency_ns))
            anchor->current = i;
    if (is_as_before(anchor, timer, latency_ns) || anchor->placement_count == MOST_PLACEMENTS)
        return;
    anchor->current = anchor->placement_count++;
    anchor->latency_ns[anchor->current] = (float)latency_ns;
}

/* So short a look is rough, most of all with a coarse timer, so news takes three. */
bool anchor_look(struct anchor *anchor, struct engine *engine, struct error *error) {
    static const struct sampling sampling = {.samples = 24,
                                             .limit_s = 1,
                                             .blocks = 2,
                                             .least_batch = 8,
                                             .is_brief = true,
                                             .takes_any_noise = true};
    double looks_ns[3];
    for (size_t i = 0; i < COUNT_OF(looks_ns); i++) {
        AUTO(measurement_free) struct measurement measurement = {0};
        if (!measure_on_pair(engine, event_in_grid(OP_LOAD, STATE_MODIFIED), anchor->cpus, ABSENT,
                             &sampling, &measurement, error))
            return false;
        looks_ns[i] = measurement.latency_ns;
        if (is_as_before(anchor, &engine->timer, looks_ns[i]))
            return true;
    }
    anchor_note(anchor, &engine->timer, median_of(looks_ns, COUNT_OF(looks_ns)));
    return true;
}

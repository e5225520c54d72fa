#include "engine/engine.h"

#include "base/memory.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

double engine_now_ns(const struct engine *engine) {
    return engine->rig->operations->now(engine->rig).ns;
}

/* Readings bunch at multiples of the step, give or take a tick where the step is not a whole number
 * of ticks. So the step is the span divided by the number of wide gaps in it. */
double timer_step_of(double *ticks, size_t count) {
    qsort(ticks, count, sizeof *ticks, compare_doubles);
    size_t first = count / 10;
    size_t last = count - 1 - count / 4;

    double span = ticks[last] - ticks[first];
    size_t wide_gaps = 0;
    double wide_span = 0;
    size_t all_gaps = 0;
    for (size_t i = first; i < last; i++) {
        double gap = ticks[i + 1] - ticks[i];
        all_gaps += gap > 0;
        wide_gaps += gap > 2;
        wide_span += gap > 2 ? gap : 0;
    }
    size_t steps = wide_span > span / 2 ? wide_gaps : all_gaps;
    return steps >= 3 ? span / (double)steps : NAN;
}

static double measure_step_ticks(struct rig *rig) {
    enum { READINGS = 512, LONGEST_DELAY = 1 << 18 };
    double ticks[READINGS];
    double step_ticks = NAN;
    for (uint32_t delay = 128; isnan(step_ticks) && delay <= LONGEST_DELAY; delay *= 2) {
        rig->operations->time_delays(rig, delay, ticks, READINGS);
        step_ticks = timer_step_of(ticks, READINGS);
    }
    return step_ticks;
}

bool engine_open(struct engine *engine, struct rig *rig, uint64_t seed, struct error *error) {
    *engine = (struct engine){.rig = rig,
                              .random = {seed},
                              .settled_ticks_per_cycle =
                                  allocate(rig->topology->id_limit, sizeof(double))};
    struct instant start = rig->operations->now(rig);
    double step_ticks = measure_step_ticks(rig);
    if (isnan(step_ticks))
        return FAIL(error, STATUS_UNSUPPORTED,
                    "the timer (%s) stands still for tens of microseconds, which is too coarse to "
                    "time a cache line",
                    rig->port.timer);
    /* Long enough to know the rate within a part in two thousand. */
    struct instant end = start;
    while (end.ns - start.ns < 200e3 || end.ticks - start.ticks < 4000 * step_ticks)
        end = rig->operations->now(rig);
    engine->timer = (struct timer){(end.ticks - start.ticks) / (end.ns - start.ns), step_ticks};
    return true;
}

void engine_close(struct engine *engine) {
    if (engine->rig)
        engine->rig->operations->close(engine->rig);
    free(engine->settled_ticks_per_cycle);
    *engine = (struct engine){0};
}

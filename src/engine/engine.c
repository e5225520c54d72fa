#include "engine/engine.h"

#include "base/memory.h"
#include "engine/cores.h"
#include "engine/trial.h"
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
    *engine = (struct engine){
        .rig = rig,
        .random = {seed},
        .clocks = allocate(rig->topology->id_limit, sizeof(struct core_clock)),
        .kind_ticks_per_cycle = allocate((size_t)rig->topology->kind_count, sizeof(double))};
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
    free(engine->clocks);
    index_free(&engine->offset_pairs);
    free(engine->offsets_ns);
    free(engine->kind_ticks_per_cycle);
    cpu_list_free(&engine->awake);
    cpu_list_free(&engine->upcoming);
    *engine = (struct engine){0};
}

double engine_gauge_ticks(const struct engine *engine) {
    return fmax(500 * engine->timer.ticks_per_ns, 60 * engine->timer.step_ticks);
}

uint32_t engine_longest_delay(const struct engine *engine) {
    return (uint32_t)fmin(ceil(4 * engine->timer.step_ticks / engine->timer.ticks_per_ns), 512);
}

double engine_flush_effect_ns(struct engine *engine) {
    /* A coarse timer needs more windows, and the mean of their middle half. */
    size_t quarter =
        (size_t)fmin(2 + engine->timer.step_ticks / engine->timer.ticks_per_ns / 10, 1024);
    AUTO_FREE double *ticks = allocate(4 * quarter, sizeof *ticks);
    double window_ticks[2];
    for (int flushed = 0; flushed < 2; flushed++) {
        engine->rig->operations->time_reloads(engine->rig, flushed, ticks, 4 * quarter);
        qsort(ticks, 4 * quarter, sizeof *ticks, compare_doubles);
        window_ticks[flushed] = mean_of(ticks + quarter, 2 * quarter);
    }
    return (window_ticks[1] - window_ticks[0]) / LIVE_LINES / engine->timer.ticks_per_ns;
}

void engine_renew_memory(struct engine *engine) {
    engine->cycles_laid++;
    engine->rig->operations->renew_memory(engine->rig);
}

/* A temporal prefetcher, as Neoverse cores have, learns which line follows which. A cycle too short
 * to leave L1 needs no more orders, and nor does one far too long to be remembered. */
bool engine_lay_cycle(struct engine *engine, struct cycle *cycle, struct error *error) {
    static const struct {
        size_t most_slots, orders;
    } lengths[] = {{255, 1}, {1 << 17, 4}, {1 << 20, 2}, {SIZE_MAX, 1}};
    size_t row = 0;
    while (cycle->slot_count > lengths[row].most_slots)
        row++;
    cycle->order_count = min_size(lengths[row].orders, cycle->stride_bytes / sizeof(void *));
    engine->cycles_laid++;
    cycle->seed = random_next(&engine->random);
    return keep_cores_awake(engine, &(struct cpu_list){&cycle->cpu, 1}, cycle->home, error) &&
           engine->rig->operations->lay_cycle(engine->rig, cycle, error);
}

struct attempts attempts_begin(const struct engine *engine) {
    return (struct attempts){engine_now_ns(engine), 0};
}

bool should_try_again(struct engine *engine, struct attempts *attempts, doubt_set doubts) {
    enum { MOST_ATTEMPTS = 4, PATIENCE_NS = 300000000 };
    if (!(doubts & PASSING_DOUBTS) || has_doubt(doubts, DOUBT_TIME_LIMIT) ||
        ++attempts->made == MOST_ATTEMPTS)
        return false;
    /* Cores that were stopped for a while have gone cold. */
    double now_ns = engine_now_ns(engine);
    for (size_t i = 0; has_doubt(doubts, DOUBT_BUSY_CPU) && i < engine->awake.count; i++)
        engine->clocks[engine->awake.ids[i]].awake_since_ns = now_ns;
    return now_ns - attempts->start_ns < PATIENCE_NS;
}

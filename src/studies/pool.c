#include "studies/pool.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_POOLED_SAMPLES = 1 << 21 };

void thin_for_pooling(struct measurement *measurement, size_t runs) {
    size_t most = MOST_POOLED_SAMPLES / runs;
    for (struct step_samples *step = measurement->steps;
         runs > 1 && step < measurement->steps + measurement->step_count; step++) {
        if (step->count <= most)
            continue;
        for (size_t i = 0; i < most; i++)
            step->ticks[i] = step->ticks[i * step->count / most];
        step->count = most;
        step->ticks = allocated(reallocarray(step->ticks, most, sizeof *step->ticks));
    }
}

static void pool_step(struct step_samples *pool, const struct tally *tally, size_t index) {
    size_t total = pool->count;
    for (size_t run = 1; run < tally->values.count; run++)
        total += ((const struct measurement *)tally->readings[run]->detail)->steps[index].count;
    pool->ticks = allocated(reallocarray(pool->ticks, total, sizeof *pool->ticks));
    for (size_t run = 1; run < tally->values.count; run++) {
        const struct step_samples *step =
            &((const struct measurement *)tally->readings[run]->detail)->steps[index];
        memcpy(pool->ticks + pool->count, step->ticks, step->count * sizeof *step->ticks);
        pool->count += step->count;
        pool->batch = max_size(pool->batch, step->batch);
        pool->correction_ticks +=
            (step->correction_ticks - pool->correction_ticks) / (double)(run + 1);
        pool->correction_deviation_ticks +=
            (step->correction_deviation_ticks - pool->correction_deviation_ticks) /
            (double)(run + 1);
    }
}

struct measurement pool_measurements(const struct tally *tally) {
    struct measurement *first = tally->readings[0]->detail;
    struct measurement pool = *first;
    *first = (struct measurement){0};
    for (size_t i = 0; i < pool.step_count; i++)
        pool_step(&pool.steps[i], tally, i);
    for (size_t run = 1; run < tally->values.count; run++) {
        const struct measurement *other = tally->readings[run]->detail;
        pool.final_value += other->final_value;
        pool.lead_ns += (other->lead_ns - pool.lead_ns) / (double)(run + 1);
        for (size_t role = 0; role < NAMED_ROLE_COUNT; role++)
            pool.sums[role] += other->sums[role];
    }
    pool.latency_ns = tally->value;
    pool.core_ghz = tally->core_ghz;
    return pool;
}

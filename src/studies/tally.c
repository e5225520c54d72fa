#include "studies/tally.h"

#include "base/memory.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

void values_add(struct values *values, double value) {
    *APPEND(values->items, values->count) = value;
}

void values_free(struct values *values) {
    free(values->items);
    *values = (struct values){0};
}

double values_median(const struct values *values) {
    return median_of(values->items, values->count);
}

void tally_free(struct tally *tally) {
    free(tally->takes);
    values_free(&tally->values);
}

static bool is_near(double value, double median) {
    return value < 1.5 * median && 1.5 * value > median;
}

/* Left in the spread, a run that the median outvotes would hide every real difference from a
 * comparison. */
static void drop_outvoted(struct tally *tally) {
    struct values *values = &tally->values;
    double median = values_median(values);
    size_t near = 0;
    for (size_t i = 0; i < values->count; i++)
        near += is_near(values->items[i], median);
    if (near >= 2 && 2 * near > values->count) {
        for (size_t i = 0, kept = 0; i < values->count; i++) {
            if (!is_near(values->items[i], median))
                continue;
            if (tally->takes)
                tally->takes[kept] = tally->takes[i];
            values->items[kept++] = values->items[i];
        }
        values->count = near;
    }
    tally->value = values_median(values);
}

struct tally tally_of_runs(const struct values *runs) {
    struct tally tally = {.runs = runs->count, .half_interval = NAN, .core_ghz = NAN};
    for (size_t i = 0; i < runs->count; i++)
        values_add(&tally.values, runs->items[i]);
    drop_outvoted(&tally);
    return tally;
}

/* The best first. */
enum worth { CLEAN, DISTURBED, ELSEWHERE, ELSEWHERE_AND_DISTURBED, WITHHELD };

static enum worth worth_of(const struct take *take, size_t which, size_t placement) {
    if (isnan(take->values[which]))
        return WITHHELD;
    return (enum worth)((take->placement == placement ? CLEAN : ELSEWHERE) +
                        !!(take->doubts & PASSING_DOUBTS));
}

static void add_up(struct tally *tally) {
    size_t count = tally->values.count;
    size_t doubted[DOUBT_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        const struct take *take = tally->takes[i];
        tally->half_interval += take->half_interval * take->half_interval;
        tally->core_ghz += take->core_ghz;
        tally->samples += take->samples;
        tally->retaken += take->retaken;
        tally->batch = max_size(tally->batch, take->batch);
        tally->bystanders = max_size(tally->bystanders, take->bystanders);
        for (enum doubt doubt = 0; take->doubts && doubt < DOUBT_COUNT; doubt++)
            doubted[doubt] += has_doubt(take->doubts, doubt);
    }
    tally->half_interval = sqrt(tally->half_interval / (double)count);
    tally->core_ghz /= (double)count;
    for (enum doubt doubt = 0; count && doubt < DOUBT_COUNT; doubt++)
        tally->doubts |= doubt_if(2 * doubted[doubt] >= count, doubt);
}

struct tally tally_of(const struct figure *figure, const struct session *session, size_t which) {
    const struct take *end = figure->takes + figure->take_count;
    size_t placement = figure->take_count && figure_has_pair(figure)
                           ? session->anchors.items[figure->anchor].chosen
                           : 0;
    struct tally tally = {.takes = allocate(figure->take_count, sizeof(struct take *)),
                          .runs = figure->take_count ? figure->run_count : 0};
    enum worth best = WITHHELD;
    for (const struct take *take = figure->takes; take < end; take++)
        best = worth_of(take, which, placement) < best ? worth_of(take, which, placement) : best;
    for (const struct take *take = figure->takes; take < end; take++) {
        if (best == WITHHELD)
            tally.doubts |= take->doubts;
        if (best == WITHHELD || worth_of(take, which, placement) != best)
            continue;
        tally.takes[tally.values.count] = take;
        values_add(&tally.values, take->values[which]);
    }
    drop_outvoted(&tally);
    add_up(&tally);
    tally.doubts |=
        doubt_if(best == ELSEWHERE || best == ELSEWHERE_AND_DISTURBED, DOUBT_CPUS_MOVED);
    if (best == WITHHELD)
        tally.skipped = figure->skipped ? figure->skipped
                        : has_doubt(tally.doubts, DOUBT_CPU_QUOTA)
                            ? "a CPU quota stopped its threads in every attempt"
                        : has_doubt(tally.doubts, DOUBT_BUSY_CPU)
                            ? "its threads lost their CPUs in every attempt"
                            : NULL;
    return tally;
}

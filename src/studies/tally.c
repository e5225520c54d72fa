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
    free(tally->readings);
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
            if (tally->readings)
                tally->readings[kept] = tally->readings[i];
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

static enum worth worth_of(const struct reading *reading, size_t which, size_t placement) {
    if (isnan(reading->values[which]))
        return WITHHELD;
    return (enum worth)((reading->placement == placement ? CLEAN : ELSEWHERE) +
                        !!(reading->doubts & PASSING_DOUBTS));
}

static void add_up(struct tally *tally) {
    size_t count = tally->values.count;
    size_t doubted[DOUBT_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        const struct reading *reading = tally->readings[i];
        tally->half_interval += reading->half_interval * reading->half_interval;
        tally->core_ghz += reading->core_ghz;
        tally->samples += reading->samples;
        tally->retaken += reading->retaken;
        tally->batch = max_size(tally->batch, reading->batch);
        tally->bystanders = max_size(tally->bystanders, reading->bystanders);
        for (enum doubt doubt = 0; reading->doubts && doubt < DOUBT_COUNT; doubt++)
            doubted[doubt] += has_doubt(reading->doubts, doubt);
    }
    tally->half_interval = sqrt(tally->half_interval / (double)count);
    tally->core_ghz /= (double)count;
    for (enum doubt doubt = 0; count && doubt < DOUBT_COUNT; doubt++)
        tally->doubts |= doubt_if(2 * doubted[doubt] >= count, doubt);
}

/* A retake stands in for an earlier reading. Even if it was no better, it is not another run. */
static void drop_surplus(struct tally *tally) {
    size_t surplus =
        tally->runs ? tally->values.count - min_size(tally->values.count, tally->runs) : 0;
    tally->values.count -= surplus;
    for (size_t i = 0; i < tally->values.count; i++) {
        tally->readings[i] = tally->readings[i + surplus];
        tally->values.items[i] = tally->values.items[i + surplus];
    }
    tally->value = values_median(&tally->values);
}

struct tally tally_of(const struct figure *figure, const struct session *session, size_t which) {
    const struct reading *end = figure->readings + figure->reading_count;
    size_t placement = figure->reading_count && figure_has_pair(figure)
                           ? session->anchors.items[figure->anchor].chosen
                           : 0;
    struct tally tally = {.readings = allocate(figure->reading_count, sizeof(struct reading *)),
                          .runs = figure->reading_count ? figure->run_count : 0};
    enum worth best = WITHHELD;
    for (const struct reading *reading = figure->readings; reading < end; reading++)
        best =
            worth_of(reading, which, placement) < best ? worth_of(reading, which, placement) : best;
    for (const struct reading *reading = figure->readings; reading < end; reading++) {
        if (best == WITHHELD)
            tally.doubts |= reading->doubts;
        if (best == WITHHELD || worth_of(reading, which, placement) != best)
            continue;
        tally.readings[tally.values.count] = reading;
        values_add(&tally.values, reading->values[which]);
    }
    drop_outvoted(&tally);
    drop_surplus(&tally);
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

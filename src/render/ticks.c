/* Where an axis ends, and which values it names. */

#include "base/memory.h"
#include "render/drawing.h"

#include <math.h>

double round_step(double span, double most_steps) {
    double power = pow(10, floor(log10(span / most_steps)));
    double needed = span / most_steps / power;
    return power * (needed <= 1 ? 1 : needed <= 2 ? 2 : needed <= 5 ? 5 : 10);
}

static void add_tick(struct ticks *ticks, double value) {
    if (ticks->count < COUNT_OF(ticks->values) && value >= ticks->low - 1e-9 * fabs(value) &&
        value <= ticks->high + 1e-9 * fabs(value))
        ticks->values[ticks->count++] = value;
}

struct ticks linear_ticks(double low, double high) {
    double step = round_step(fmax(high - low, 1e-6 * fabs(high) + 1e-6), 5);
    struct ticks ticks = {.low = floor(low / step) * step};
    ticks.high = fmax(ceil(high / step) * step, ticks.low + step);
    for (size_t i = 0; i < COUNT_OF(ticks.values); i++)
        add_tick(&ticks, (floor(low / step) + (double)i) * step);
    return ticks;
}

/* Powers of two, so many octaves apart that they have room. */
static struct ticks octave_ticks(double low, double high, double most) {
    struct ticks ticks = {.low = low / 1.15, .high = high * 1.15, .is_log = true};
    double stride = fmax(1, ceil(log2(high / low) / most));
    for (size_t i = 0; i < COUNT_OF(ticks.values); i++)
        add_tick(&ticks, exp2(ceil(log2(low)) + (double)i * stride));
    return ticks;
}

static struct ticks decade_ticks(double low, double high) {
    static const double multiples[] = {1, 2, 5};
    struct ticks ticks = {.low = low / 1.4, .high = high * 1.6, .is_log = true};
    for (int power = (int)floor(log10(ticks.low)); power <= (int)ceil(log10(ticks.high)); power++)
        for (size_t i = 0; i < (high / low > 3000 ? 1 : COUNT_OF(multiples)); i++)
            add_tick(&ticks, multiples[i] * pow(10, power));
    return ticks;
}

static struct ticks ticks_for(const struct axis *axis, double low, double high) {
    if (axis->scale == AXIS_BYTES)
        return octave_ticks(low, high, 4);
    if (axis->scale == AXIS_COUNT)
        return octave_ticks(low, high, 9);
    if (axis->scale == AXIS_LOG)
        return decade_ticks(low, high);
    if (axis->scale == AXIS_LINEAR)
        return linear_ticks(fmin(low, 0), high);
    struct ticks ticks = {.low = -0.5, .high = high + 0.5};
    for (size_t i = 0; i < COUNT_OF(ticks.values); i++)
        add_tick(&ticks, (double)i);
    return ticks;
}

void curve_ticks(const struct curve *curve, struct ticks *x, struct ticks *y) {
    struct point low = {.x = INFINITY, .y = INFINITY};
    struct point high = {.x = -INFINITY, .y = -INFINITY};
    for (const struct series *series = curve->series; series < curve->series + curve->series_count;
         series++)
        for (const struct point *point = series->points;
             point < series->points + series->point_count; point++) {
            low = (struct point){.x = fmin(low.x, point->x), .y = fmin(low.y, point->y)};
            high = (struct point){.x = fmax(high.x, point->x), .y = fmax(high.y, point->y)};
        }
    *x = ticks_for(&curve->x, low.x, high.x);
    *y = ticks_for(&curve->y, low.y, high.y);
}

struct label tick_label(const struct axis *axis, double value) {
    return axis->scale == AXIS_LINEAR || axis->scale == AXIS_LOG
               ? label_of("%g", fabs(value) < 1e-12 ? 0 : value)
               : axis_label(axis, value);
}

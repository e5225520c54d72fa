#pragma once

/* What the formats share in drawing a figure. */

#include "views/page.h"

struct colour {
    int red, green, blue;
};

/* From dark (0) to light (1), so that it survives greyscale and colour blindness. */
struct colour heat_colour(double fraction);

struct colour series_colour(size_t index);

/* "#rrggbb". */
struct label colour_label(struct colour colour);

/* Where a value lies on the map's colour scale, from 0 to 1. */
double heat_fraction(const struct heat_map *map, double value);

/* The mean of a square block of cells, `block` on a side; NaN if none of them has a value. */
double heat_block(const struct heat_map *map, size_t block, size_t row, size_t column);

/* A value on this axis, as a reader expects it: "48 KiB", "12", "1.25". */
struct label axis_label(const struct axis *axis, double value);

struct ticks {
    double low, high; /* the ends of the axis */
    bool is_log;
    double values[MOST_AXIS_NAMES];
    size_t count;
};

/* 1, 2 or 5 times a power of ten. */
double round_step(double span, double most_steps);
struct ticks linear_ticks(double low, double high);
/* The curve has at least one point. */
void curve_ticks(const struct curve *curve, struct ticks *x, struct ticks *y);
struct label tick_label(const struct axis *axis, double value);

/* For formats with no graphics. `with_bars` adds a column of them. The caller frees the shape. */
struct shape *curve_as_table(const struct shape *shape, bool with_bars);

/* Over a name, the series stand side by side, so that none hides another. */
double drawn_x(const struct curve *curve, size_t series, const struct point *point);

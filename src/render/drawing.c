#include "render/drawing.h"

#include "base/memory.h"

#include <math.h>

struct colour heat_colour(double fraction) {
    static const struct colour stops[] = {
        {38, 22, 84}, {48, 84, 146}, {34, 143, 143}, {122, 198, 96}, {252, 236, 112}};
    size_t spans = COUNT_OF(stops) - 1;
    size_t below = min_size((size_t)(fraction * (double)spans), spans - 1);
    double along = fraction * (double)spans - (double)below;
    const struct colour *from = &stops[below];
    return (struct colour){from->red + (int)(along * (from[1].red - from->red)),
                           from->green + (int)(along * (from[1].green - from->green)),
                           from->blue + (int)(along * (from[1].blue - from->blue))};
}

/* Okabe and Ito's colours, and a grey. With five markers, 35 series all differ. */
struct colour series_colour(size_t index) {
    static const struct colour colours[] = {{0, 114, 178},   {213, 94, 0},  {0, 158, 115},
                                            {204, 121, 167}, {230, 159, 0}, {86, 180, 233},
                                            {120, 120, 120}};
    return colours[index % COUNT_OF(colours)];
}

struct label colour_label(struct colour colour) {
    return label_of("#%02x%02x%02x", colour.red, colour.green, colour.blue);
}

double heat_fraction(const struct heat_map *map, double value) {
    return fmin(fmax((value - map->low) / (map->high - map->low), 0), 1);
}

double heat_block(const struct heat_map *map, size_t block, size_t row, size_t column) {
    size_t size = map->cpus.count;
    double sum = 0;
    size_t count = 0;
    for (size_t y = row * block; y < min_size((row + 1) * block, size); y++)
        for (size_t x = column * block; x < min_size((column + 1) * block, size); x++) {
            float value = map->values[y * size + x];
            sum += isnan(value) ? 0 : value;
            count += isnan(value) ? 0 : 1;
        }
    return count ? sum / (double)count : NAN;
}

struct label axis_label(const struct axis *axis, double value) {
    if (axis->scale == AXIS_NAMES)
        return label_of("%s", axis->names[min_size((size_t)value, MOST_AXIS_NAMES - 1)]);
    if (axis->scale == AXIS_BYTES)
        return label_of_bytes(value);
    return axis->scale == AXIS_COUNT ? label_of("%.0f", value) : label_of_number(value);
}

double drawn_x(const struct curve *curve, size_t series, const struct point *point) {
    double side = ((double)series + 0.5) / (double)curve->series_count - 0.5;
    return point->x + (curve->x.scale == AXIS_NAMES ? 0.6 * side : 0);
}

struct shape *curve_as_table(const struct shape *shape, bool with_bars) {
    const struct curve *curve = &shape->curve;
    struct shape *made = allocate(1, sizeof *made);
    *made = (struct shape){.kind = SHAPE_TABLE, .text = text_of("%s", shape->text)};
    struct table *table = &made->table;
    if (curve->series_count > 1)
        table_add_column(table, "series", "", COLUMN_TEXT);
    table_add_column(table, curve->x.title.text, "", COLUMN_NUMBER);
    table_add_column(table, curve->y.title.text, "", COLUMN_NUMBER);
    if (with_bars)
        table_add_column(table, curve->y.scale == AXIS_LOG ? "(log scale)" : "", "", COLUMN_BAR);
    for (const struct series *series = curve->series; series < curve->series + curve->series_count;
         series++) {
        double low = INFINITY;
        double high = 0;
        for (size_t i = 0; i < series->point_count; i++) {
            low = fmin(low, series->points[i].y / 1.5);
            high = fmax(high, series->points[i].y);
        }
        for (const struct point *point = series->points;
             point < series->points + series->point_count; point++) {
            if (curve->series_count > 1)
                table_add_cell(table, "%s", point == series->points ? series->name : "");
            table_add_cell(table, "%s", axis_label(&curve->x, point->x).text);
            table_add_cell(table, "%s%s", point->is_doubtful ? DOUBT_MARK : "",
                           (point->error > 0 ? uncertain_label(point->y, point->error)
                                             : axis_label(&curve->y, point->y))
                               .text);
            if (with_bars)
                table_add_cell(table, "%.3f",
                               curve->y.scale == AXIS_LOG ? log(point->y / low) / log(high / low)
                                                          : point->y / high);
        }
    }
    return made;
}

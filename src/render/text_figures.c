#include "base/memory.h"
#include "render/drawing.h"
#include "render/render.h"

#include <math.h>
#include <string.h>

enum { MARGIN = 6 };

static void paint(const struct rendering *rendering, const struct heat_map *map, double value,
                  const char *text) {
    if (!rendering->colour || isnan(value)) {
        fputs(text, rendering->out);
        return;
    }
    /* The 6 x 6 x 6 cube is what every colour terminal has. */
    double fraction = heat_fraction(map, value);
    struct colour colour = heat_colour(fraction);
    int index = 16 + 36 * (colour.red / 48) + 6 * (colour.green / 48) + colour.blue / 48;
    fprintf(rendering->out, "\033[48;5;%d;38;5;%dm%s\033[0m", index, fraction < 0.55 ? 231 : 16,
            text);
}

static void draw_numbers(const struct rendering *rendering, const struct heat_map *map) {
    size_t size = map->cpus.count;
    fprintf(rendering->out, "%*s", MARGIN, "");
    for (size_t column = 0; column < size; column++)
        fprintf(rendering->out, "%5d", map->cpus.ids[column]);
    for (size_t row = 0; row < size; row++) {
        fprintf(rendering->out, "\n%*d ", MARGIN - 1, map->cpus.ids[row]);
        for (size_t column = 0; column < size; column++) {
            double value = map->values[row * size + column];
            paint(rendering, map, value, label_of("%5s", label_of_number(value).text).text);
        }
    }
    fputc('\n', rendering->out);
}

static void draw_shade(const struct rendering *rendering, const struct heat_map *map, double value,
                       int width) {
    static const char shades[] = ".:-=+*#%@";
    size_t shade_count = strlen(shades);
    int shade = isnan(value) || rendering->colour
                    ? ' '
                    : shades[min_size((size_t)(heat_fraction(map, value) * (double)shade_count),
                                      shade_count - 1)];
    paint(rendering, map, value,
          label_of("%c%.*s", shade, width - 1, label_of("%c", shade).text).text);
}

static void draw_shades(const struct rendering *rendering, const struct heat_map *map,
                        const char *unit) {
    enum { SPARE_ROWS = 6, LABEL_COLUMNS = 8, LEGEND_STEPS = 9 };
    FILE *out = rendering->out;
    size_t room = rendering->columns - MARGIN - 1;
    size_t block = divide_up(map->cpus.count, min_size(room, rendering->rows - SPARE_ROWS));
    size_t size = divide_up(map->cpus.count, block);
    int width = 2 * size <= room ? 2 : 1;
    size_t label_every = LABEL_COLUMNS / (size_t)width;
    for (size_t column = 0; column < size && column * (size_t)width + 5 <= room;
         column += label_every)
        fprintf(out, "%*s%d",
                column ? LABEL_COLUMNS -
                             (int)strlen(
                                 label_of("%d", map->cpus.ids[(column - label_every) * block]).text)
                       : MARGIN,
                "", map->cpus.ids[column * block]);
    for (size_t row = 0; row < size; row++) {
        fprintf(out, "\n%*d ", MARGIN - 1, map->cpus.ids[row * block]);
        for (size_t column = 0; column < size; column++)
            draw_shade(rendering, map, heat_block(map, block, row, column), width);
    }
    fprintf(out, "\n%*s ", MARGIN - 1, label_of_number(map->low).text);
    for (int step = 0; step < LEGEND_STEPS; step++)
        draw_shade(rendering, map, map->low + (map->high - map->low) * (step + 0.5) / LEGEND_STEPS,
                   width);
    fprintf(out, " %s %s\n", label_of_number(map->high).text, unit);
    if (block > 1)
        draw_wrapped(
            rendering,
            label_of("Each cell is the mean of %zu x %zu pairs, and has its first CPU's number.",
                     block, block)
                .text,
            false);
}

void draw_text_heat_map(const struct rendering *rendering, const struct shape *shape) {
    const struct heat_map *map = &shape->heat_map;
    draw_wrapped(
        rendering,
        label_of("%s. Rows: %s; columns: %s.", shape->text, map->row_role, map->column_role).text,
        false);
    if (MARGIN + 5 * map->cpus.count < rendering->columns)
        draw_numbers(rendering, map);
    else
        draw_shades(rendering, map, shape->unit);
}

void draw_text_histogram(const struct rendering *rendering, const struct shape *shape) {
    enum { MOST_ROWS = 10, BAR_WIDTH = 40 };
    const struct histogram *histogram = &shape->histogram;
    size_t merged = divide_up(histogram->bin_count, MOST_ROWS);
    double counts[MOST_ROWS] = {0};
    double tallest = 1;
    for (size_t i = 0; i < histogram->bin_count; i++)
        tallest = fmax(tallest, counts[i / merged] += histogram->counts[i]);
    for (size_t row = 0; row * merged < histogram->bin_count; row++) {
        struct label bar = bar_label(label_of("%f", counts[row] / tallest).text,
                                     min_size(BAR_WIDTH, rendering->columns / 3));
        fprintf(rendering->out, "%8s %s |%s %.0f\n",
                label_of_number(histogram->low +
                                ((double)row + 0.5) * (double)merged * histogram->width)
                    .text,
                shape->unit, bar.text, counts[row]);
    }
}

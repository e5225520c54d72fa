#include "base/memory.h"
#include "render/svg.h"

#include <math.h>

/* More cells than this would be finer than print, and make a file that editors cannot open. */
enum { MOST_CELLS = 256, SHADES = 40, MOST_NUMBERED = 10 };
#define LEFT 28.0
#define TOP 5.0
#define SIDE 168.0

static struct label colour_of_shade(size_t shade) {
    return colour_label(heat_colour(((double)shade + 0.5) / SHADES));
}

/* One path for each shade, in which a run of cells is one stroke. */
static void draw_cells(FILE *out, const struct heat_map *map) {
    size_t block = divide_up(map->cpus.count, MOST_CELLS);
    size_t size = divide_up(map->cpus.count, block);
    AUTO_FREE uint8_t *shades = allocate(size * size, 1);
    for (size_t i = 0; i < size * size; i++) {
        double value = heat_block(map, block, i / size, i % size);
        shades[i] = isnan(value) ? SHADES
                                 : (uint8_t)min_size((size_t)(heat_fraction(map, value) * SHADES),
                                                     SHADES - 1);
    }
    fprintf(out,
            "<g transform=\"translate(%g %g) scale(%f)\" fill=\"none\" stroke-width=\"%.3f\" "
            "shape-rendering=\"crispEdges\">\n",
            LEFT, TOP, SIDE / (double)size, 1 + 0.1 * (double)size / SIDE);
    for (size_t shade = 0; shade < SHADES; shade++) {
        bool begun = false;
        for (size_t i = 0, x = 0, y = 0; i < size * size; i++) {
            if (shades[i] != shade)
                continue;
            size_t run = 1;
            while ((i + run) % size && shades[i + run] == shade)
                run++;
            if (!begun)
                fprintf(out, "<path stroke=\"%s\" d=\"M0 .5", colour_of_shade(shade).text);
            begun = true;
            fprintf(out, "m%td %zuh%zu", (ptrdiff_t)(i % size) - (ptrdiff_t)x, i / size - y, run);
            x = i % size + run;
            y = i / size;
            i += run - 1;
        }
        if (begun)
            fputs("\"/>\n", out);
    }
    fputs("</g>\n", out);
}

static void draw_numbers(FILE *out, const struct heat_map *map, double cell) {
    size_t size = map->cpus.count;
    for (size_t i = 0; i < size * size; i++) {
        size_t row = i / size;
        if (isnan(map->values[i]))
            continue;
        fprintf(out, "<g fill=\"%s\" font-size=\"%.1f\">",
                heat_fraction(map, map->values[i]) < 0.55 ? "#fff" : "#000", fmin(9, cell * 0.4));
        svg_text(out, LEFT + ((double)(i % size) + 0.5) * cell,
                 TOP + ((double)row + 0.5) * cell + 2.5, "middle",
                 label_of_number(map->values[i]).text);
        fputs("</g>", out);
    }
}

/* CPUs are named where their groups start, if there are groups. */
static void draw_axes(FILE *out, const struct heat_map *map, double cell) {
    size_t size = map->cpus.count;
    bool has_borders = false;
    for (size_t i = 0; i < size; i++)
        has_borders |= map->border_before[i];
    size_t every = 1;
    while ((double)every * cell < 15)
        every *= 2;
    double last_named = -INFINITY;
    for (size_t i = 0; i < size; i++) {
        double edge = (double)i * cell;
        if (map->border_before[i])
            fprintf(out,
                    "<path d=\"M%.2f %gv%gM%g %.2fh%g\" stroke=\"#fff\" stroke-width=\"0.4\"/>\n",
                    LEFT + edge, TOP, SIDE, LEFT, TOP + edge, SIDE);
        bool is_named = has_borders && every > 1 ? !i || map->border_before[i] : i % every == 0;
        if (!is_named || edge - last_named < 15)
            continue;
        last_named = edge;
        double middle = edge + cell / 2;
        svg_line(out, LEFT + middle, TOP + SIDE, LEFT + middle, TOP + SIDE + 2, "");
        svg_line(out, LEFT - 2, TOP + middle, LEFT, TOP + middle, "");
        svg_text(out, LEFT + middle, TOP + SIDE + 10, "middle",
                 label_of("%d", map->cpus.ids[i]).text);
        svg_text(out, LEFT - 3.5, TOP + middle + 2.5, "end", label_of("%d", map->cpus.ids[i]).text);
    }
    const char *order = "";
    for (size_t i = 1; i < size; i++)
        if (map->cpus.ids[i] < map->cpus.ids[i - 1])
            order = ", neighbours together";
    svg_text(out, LEFT + SIDE / 2, TOP + SIDE + 21, "middle",
             label_of("%s (%zu in all%s)", map->column_role, size, order).text);
    svg_upright_text(out, 7, TOP + SIDE / 2, map->row_role);
}

static void draw_scale(FILE *out, const struct heat_map *map, const char *unit) {
    double left = LEFT + SIDE + 6;
    for (size_t shade = 0; shade < SHADES; shade++)
        fprintf(out, "<rect x=\"%g\" y=\"%.2f\" width=\"7\" height=\"%.2f\" fill=\"%s\"/>\n", left,
                TOP + SIDE * (double)(SHADES - 1 - shade) / SHADES,
                SIDE / SHADES + (shade ? 0.2 : 0), colour_of_shade(shade).text);
    double step = round_step(map->high - map->low, 6);
    for (int tick = 0; tick < 12; tick++) {
        double value = (ceil(map->low / step) + tick) * step;
        double y = TOP + SIDE * (1 - heat_fraction(map, value));
        if (value > map->high)
            break;
        svg_line(out, left + 7, y, left + 9, y, "");
        svg_text(out, left + 10.5, y + 2.5, "start", label_of("%g", value).text);
    }
    svg_upright_text(out, FIGURE_WIDTH_PT - 3, TOP + SIDE / 2, label_of("latency (%s)", unit).text);
}

void draw_svg_heat_map(FILE *out, const struct shape *shape) {
    const struct heat_map *map = &shape->heat_map;
    double cell = SIDE / (double)map->cpus.count;
    draw_cells(out, map);
    if (map->cpus.count <= MOST_NUMBERED)
        draw_numbers(out, map, cell);
    draw_axes(out, map, cell);
    draw_scale(out, map, shape->unit);
    fprintf(out,
            "<rect class=\"cells\" x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\" fill=\"none\" "
            "stroke=\"currentColor\" stroke-width=\"0.5\" pointer-events=\"all\"/>\n",
            LEFT, TOP, SIDE, SIDE);
}

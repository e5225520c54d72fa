/* Curves and histograms. */

#include "base/memory.h"
#include "render/svg.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* Markers and dashes tell series apart where colour does not. */
static const struct {
    const char *marker, *dashes;
} styles[] = {
    {"m-1.6 0a1.6 1.6 0 1 0 3.2 0a1.6 1.6 0 1 0 -3.2 0", "none"},
    {"m-1.5 -1.5h3v3h-3z", "4 1.5"},
    {"m0 -2l2 3.4h-4z", "1 1.5"},
    {"m0 -2.1l2.1 2.1l-2.1 2.1l-2.1 -2.1z", "4 1.5 1 1.5"},
    {"m0 2l2 -3.4h-4z", "2 2"},
};

struct scale {
    struct axis axis;
    struct ticks ticks;
    double from_pt, to_pt;
};

static double place(const struct scale *scale, double value) {
    const struct ticks *ticks = &scale->ticks;
    double fraction = ticks->is_log ? log(value / ticks->low) / log(ticks->high / ticks->low)
                                    : (value - ticks->low) / (ticks->high - ticks->low);
    return scale->from_pt + fraction * (scale->to_pt - scale->from_pt);
}

/* A name too long for its place is broken at a space. */
static void draw_tick_label(FILE *out, double x, double y, const char *text, size_t room_letters) {
    const char *space = strlen(text) > room_letters ? strchr(text, ' ') : NULL;
    svg_text(out, x, y, "middle", space ? label_of("%.*s", (int)(space - text), text).text : text);
    if (space)
        svg_text(out, x, y + 7.5, "middle", space + 1);
}

static void draw_frame(FILE *out, const struct scale *x, const struct scale *y, double height_pt) {
    bool named = x->axis.scale == AXIS_NAMES;
    double room_pt = (x->to_pt - x->from_pt) / (double)max_size(x->ticks.count, 1);
    fprintf(out, "<g font-size=\"%.1f\">", named ? fmin(7.5, room_pt / 4.5) : 7.5);
    for (size_t i = 0; i < x->ticks.count; i++) {
        double at = place(x, x->ticks.values[i]);
        svg_line(out, at, y->from_pt, at, y->from_pt + 2.5, "");
        draw_tick_label(out, at, y->from_pt + 10.5, tick_label(&x->axis, x->ticks.values[i]).text,
                        named ? (size_t)(room_pt / 4.9) : SIZE_MAX);
    }
    fputs("</g>", out);
    for (size_t i = 0; i < y->ticks.count; i++) {
        double at = place(y, y->ticks.values[i]);
        svg_line(out, x->from_pt, at, x->to_pt, at, "opacity=\"0.15\"");
        svg_text(out, x->from_pt - 3, at + 2.5, "end",
                 tick_label(&y->axis, y->ticks.values[i]).text);
    }
    svg_line(out, x->from_pt, y->from_pt, x->to_pt, y->from_pt, "");
    svg_line(out, x->from_pt, y->from_pt, x->from_pt, y->to_pt, "");
    if (!named)
        svg_text(out, (x->from_pt + x->to_pt) / 2, height_pt - 3, "middle", x->axis.title.text);
    svg_upright_text(out, 7, (y->from_pt + y->to_pt) / 2, y->axis.title.text);
}

enum { LEGEND_ROW_PT = 9 };

struct pen {
    double x, y;
};

/* Where the legend's next entry starts. `next` moves on past it. */
static struct pen legend_place(struct pen *next, const char *name, double key_pt) {
    enum { LEFT_PT = 12 };
    double width_pt = key_pt + 8;
    for (const char *letter = name; *letter; letter++)
        width_pt += isupper((unsigned char)*letter) ? 5.2 : 3.8;
    if (next->x == 0 || (next->x > LEFT_PT && next->x + width_pt > FIGURE_WIDTH_PT))
        *next = (struct pen){LEFT_PT, next->x > 0 ? next->y + LEGEND_ROW_PT : 7};
    struct pen start = *next;
    next->x += width_pt;
    return start;
}

static void draw_error_bars(FILE *out, const struct curve *curve, size_t index,
                            const struct scale *x, const struct scale *y) {
    const struct series *series = &curve->series[index];
    for (const struct point *point = series->points; point < series->points + series->point_count;
         point++)
        if (point->error > 0)
            fprintf(out,
                    "<path class=\"error\" stroke=\"%s\" stroke-width=\"0.6\" d=\"M%.2f %.2fm-1.5 "
                    "0h3m-1.5 0V%.2fm-1.5 0h3\"/>\n",
                    colour_label(series_colour(index)).text, place(x, drawn_x(curve, index, point)),
                    place(y, fmax(point->y - point->error, y->ticks.low)),
                    place(y, fmin(point->y + point->error, y->ticks.high)));
}

static void draw_series(FILE *out, const struct curve *curve, size_t index, const struct scale *x,
                        const struct scale *y, struct pen key) {
    enum { MOST_MARKED = 24 };
    const struct series *series = &curve->series[index];
    struct label hex = colour_label(series_colour(index));
    const char *colour = hex.text;
    if (curve->x.scale != AXIS_NAMES) {
        fprintf(out,
                "<path fill=\"none\" stroke=\"%s\" stroke-dasharray=\"%s\" "
                "stroke-linejoin=\"round\" d=\"M%.1f %.1fh14",
                colour, styles[index % COUNT_OF(styles)].dashes, key.x, key.y);
        for (size_t i = 0; i < series->point_count; i++)
            fprintf(out, "%c%.2f %.2f", i ? 'L' : 'M', place(x, series->points[i].x),
                    place(y, series->points[i].y));
        fputs("\"/>\n", out);
    }
    draw_error_bars(out, curve, index, x, y);
    for (size_t i = 0; i <= series->point_count; i++) {
        const struct point *point = i ? &series->points[i - 1] : NULL;
        struct pen at =
            point ? (struct pen){place(x, drawn_x(curve, index, point)), place(y, point->y)}
                  : (struct pen){key.x + 7, key.y};
        fprintf(out, "<path fill=\"%s\" transform=\"translate(%.2f %.2f) scale(%g)\" d=\"M0 0%s\">",
                colour, at.x, at.y, series->point_count > MOST_MARKED ? 0.65 : 1,
                styles[index % COUNT_OF(styles)].marker);
        if (point) {
            fputs("<title>", out);
            write_xml_text(out, label_of("%s: %s", axis_label(&x->axis, point->x).text,
                                         uncertain_label(point->y, point->error).text)
                                    .text);
            fputs("</title>", out);
        }
        fputs("</path>\n", out);
        if (point && point->is_doubtful)
            svg_text(out, at.x, at.y - 3, "middle", DOUBT_MARK);
    }
    svg_text(out, key.x + 16, key.y + 2.5, "start", series->name);
}

static void draw_curve(FILE *out, const struct curve *curve, struct scale *x, struct scale *y,
                       double height_pt) {
    x->axis = curve->x;
    y->axis = curve->y;
    curve_ticks(curve, &x->ticks, &y->ticks);
    AUTO_FREE struct pen *keys = allocate(curve->series_count + 1, sizeof *keys);
    struct pen next = {0, 7};
    for (size_t i = 0; i < curve->series_count; i++)
        keys[i] = legend_place(&next, curve->series[i].name, 16);
    if (curve_has_errors(curve)) {
        static const char meaning[] = "bars: spread or interval";
        struct pen key = legend_place(&next, meaning, 0);
        svg_text(out, key.x, key.y + 2.5, "start", meaning);
    }
    y->to_pt = fmin(next.y + 10, height_pt / 2);
    draw_frame(out, x, y, height_pt);
    for (const struct mark *mark = curve->marks; mark < curve->marks + curve->mark_count; mark++) {
        svg_line(out, place(x, mark->x), y->from_pt, place(x, mark->x), y->to_pt,
                 "stroke-dasharray=\"2 2\" opacity=\"0.6\"");
        svg_text(out, place(x, mark->x) - 2, y->to_pt + 8, "end", mark->name);
    }
    for (size_t i = 0; i < curve->series_count; i++)
        draw_series(out, curve, i, x, y, keys[i]);
}

static void draw_histogram(FILE *out, const struct shape *shape, struct scale *x, struct scale *y,
                           double height_pt) {
    const struct histogram *histogram = &shape->histogram;
    double tallest = 1;
    for (size_t i = 0; i < histogram->bin_count; i++)
        tallest = fmax(tallest, histogram->counts[i]);
    x->axis.title = label_of("latency (%s)", shape->unit);
    y->axis.title = label_of("samples");
    x->ticks = linear_ticks(histogram->low,
                            histogram->low + histogram->width * (double)histogram->bin_count);
    y->ticks = linear_ticks(0, tallest);
    draw_frame(out, x, y, height_pt);
    for (size_t i = 0; i < histogram->bin_count; i++) {
        double left = place(x, histogram->low + histogram->width * (double)i);
        double top = place(y, histogram->counts[i]);
        fprintf(out, "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\" fill=\"%s\"/>\n",
                left, top,
                0.92 * (place(x, histogram->low + histogram->width * (double)(i + 1)) - left),
                y->from_pt - top, colour_label(series_colour(i + 1 == histogram->bin_count)).text);
        if (i + 1 == histogram->bin_count)
            svg_text(out, left, top - 2, "start", "tail");
    }
}

void draw_svg_plot(FILE *out, const struct shape *shape) {
    double height_pt = figure_height_pt(shape);
    struct scale x = {.from_pt = 32, .to_pt = FIGURE_WIDTH_PT - 17};
    struct scale y = {.from_pt = height_pt - 25, .to_pt = 6};
    if (shape->kind == SHAPE_CURVE)
        draw_curve(out, &shape->curve, &x, &y, height_pt);
    else
        draw_histogram(out, shape, &x, &y, height_pt);
}

#pragma once

/* Figures as SVG, in points, one column of a two-column paper wide. They draw in `currentColor`,
 * so that a page can set them in light or dark. */

#include "render/drawing.h"

#define FIGURE_WIDTH_PT 240.0

bool is_figure(const struct shape *shape);
double figure_height_pt(const struct shape *shape);

/* The elements of a figure, without the <svg> round them. */
void draw_svg_figure(FILE *out, const struct shape *shape);
void draw_svg_heat_map(FILE *out, const struct shape *shape);
void draw_svg_plot(FILE *out, const struct shape *shape);

/* The attributes that every figure's <svg> needs. */
#define SVG_TEXT_STYLE                                                                             \
    "font-family=\"Helvetica, Arial, 'Liberation Sans', sans-serif\" font-size=\"7.5\" "           \
    "fill=\"currentColor\""

/* Safe as XML or HTML text, and inside a quoted attribute. */
void write_xml_text(FILE *out, const char *text);

/* `anchor` is "start", "middle" or "end". */
void svg_text(FILE *out, double x, double y, const char *anchor, const char *text);
void svg_upright_text(FILE *out, double x, double y, const char *text);
void svg_line(FILE *out, double x1, double y1, double x2, double y2, const char *attributes);

#include "render/svg.h"

#include "base/memory.h"
#include "render/render.h"

#include <string.h>

void write_xml_text(FILE *out, const char *text) {
    for (; *text; text++) {
        /* U+FFFE and U+FFFF are UTF-8, but not XML. */
        bool is_forbidden =
            text_starts_with(text, "\xEF\xBF\xBE") || text_starts_with(text, "\xEF\xBF\xBF");
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(is_forbidden ? '?' : *text, out);
        text += is_forbidden ? 2 : 0;
    }
}

void svg_text(FILE *out, double x, double y, const char *anchor, const char *text) {
    fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
    write_xml_text(out, text);
    fputs("</text>\n", out);
}

void svg_upright_text(FILE *out, double x, double y, const char *text) {
    fprintf(out, "<g transform=\"translate(%.1f %.1f) rotate(-90)\">", x, y);
    svg_text(out, 0, 0, "middle", text);
    fputs("</g>\n", out);
}

void svg_line(FILE *out, double x1, double y1, double x2, double y2, const char *attributes) {
    fprintf(out,
            "<path d=\"M%.2f %.2fL%.2f %.2f\" stroke=\"currentColor\" stroke-width=\"0.5\" %s/>\n",
            x1, y1, x2, y2, attributes);
}

bool is_figure(const struct shape *shape) {
    return shape->kind == SHAPE_HEAT_MAP || shape->kind == SHAPE_HISTOGRAM ||
           shape->table.is_byte_map || (shape->kind == SHAPE_CURVE && shape->curve.series_count);
}

enum { BYTE_ROW_PT = 10 };

static void draw_byte_map(FILE *out, const struct shape *shape) {
    enum { LEFT_PT = 40, WORD_BYTES = 8 };
    const struct table *table = &shape->table;
    size_t rows = table_row_count(table);
    if (!rows)
        svg_text(out, FIGURE_WIDTH_PT / 2, BYTE_ROW_PT, "middle", shape->text);
    for (size_t row = 0; row < rows; row++) {
        const char *bytes = table_cell(table, row, 1);
        double width_pt = (FIGURE_WIDTH_PT - LEFT_PT - 2) / (double)max_size(strlen(bytes), 1);
        double top_pt = BYTE_ROW_PT * (double)(row + 1);
        svg_text(out, LEFT_PT - 3, top_pt + 7, "end",
                 label_of("thread %s", table_cell(table, row, 0)).text);
        for (size_t at = 0; bytes[at]; at++) {
            double left_pt = LEFT_PT + width_pt * (double)at;
            /* A read is half as tall, so that the two differ without colour. */
            fprintf(out, "<rect x=\"%.2f\" y=\"%.1f\" width=\"%.2f\" height=\"%d\" %s/>\n", left_pt,
                    top_pt + (bytes[at] == 'r' ? 4 : 0), 0.85 * width_pt, bytes[at] == 'r' ? 4 : 8,
                    bytes[at] == '.' ? "opacity=\"0.12\""
                                     : label_of("fill=\"%s\"",
                                                colour_label(series_colour(bytes[at] == 'W')).text)
                                           .text);
            if (!row && at % WORD_BYTES == 0)
                svg_text(out, left_pt, BYTE_ROW_PT - 2, "start", label_of("%zu", at).text);
        }
    }
    if (rows)
        svg_text(out, LEFT_PT, BYTE_ROW_PT * (double)(rows + 2) - 2, "start",
                 "Bytes of the line: tall bars are written, short ones read.");
}

double figure_height_pt(const struct shape *shape) {
    if (shape->table.is_byte_map)
        return BYTE_ROW_PT * (double)(table_row_count(&shape->table) + 2);
    return shape->kind == SHAPE_HEAT_MAP ? 198 : shape->kind == SHAPE_CURVE ? 160 : 110;
}

void draw_svg_figure(FILE *out, const struct shape *shape) {
    (shape->kind == SHAPE_HEAT_MAP ? draw_svg_heat_map
     : shape->table.is_byte_map    ? draw_byte_map
                                   : draw_svg_plot)(out, shape);
}

/* One figure stands alone, as a paper gives it its caption. Several are stacked, each with its own.
 */
bool render_svg(const struct rendering *rendering, struct error *error) {
    enum { CAPTION_PT = 18, CAPTION_LETTERS = 64 };
    const struct page *page = rendering->page;
    FILE *out = rendering->out;
    size_t count = 0;
    double height_pt = 0;
    for (size_t i = 0; i < page->shape_count; i++) {
        count += is_figure(page->shapes[i]);
        height_pt += is_figure(page->shapes[i]) ? figure_height_pt(page->shapes[i]) : 0;
    }
    if (!count)
        return FAIL(error, STATUS_BAD_INPUT,
                    "there is no figure to draw as SVG%s. Try html or latex.",
                    page->is_selection ? " in what --select names" : "");
    double caption_pt = count > 1 ? CAPTION_PT : 0;
    height_pt += caption_pt * (double)count;
    fprintf(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%gpt\" height=\"%gpt\" viewBox=\"0 0 %g "
        "%g\" color=\"#000\" %s>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
        FIGURE_WIDTH_PT, height_pt, FIGURE_WIDTH_PT, height_pt, SVG_TEXT_STYLE);
    double top_pt = 0;
    for (size_t i = 0; i < page->shape_count; i++) {
        const struct shape *shape = page->shapes[i];
        if (!is_figure(shape))
            continue;
        fprintf(out, "<g transform=\"translate(0 %g)\"><title>", top_pt + caption_pt);
        write_xml_text(out, shape->text);
        fputs("</title>\n", out);
        if (count > 1) {
            fprintf(out, "<g font-size=\"%.1f\">",
                    7.0 * CAPTION_LETTERS / (double)max_size(strlen(shape->text), CAPTION_LETTERS));
            svg_text(out, FIGURE_WIDTH_PT / 2, -3, "middle", shape->text);
            fputs("</g>", out);
        }
        draw_svg_figure(out, shape);
        fputs("</g>\n", out);
        top_pt += caption_pt + figure_height_pt(shape);
    }
    fputs("</svg>\n", out);
    return true;
}

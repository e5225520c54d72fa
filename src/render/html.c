/* One page that needs nothing else: no fonts, scripts or images from anywhere. */

#include "base/memory.h"
#include "render/render.h"
#include "render/svg.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
    "<link rel=\"icon\" href=\"data:,\">\n<style>\n"
    ":root{color-scheme:light "
    "dark;--ink:#1c1e21;--paper:#fff;--faint:#5c626b;--rule:#d5d8dd;--wash:#f3f5f8}\n"
    "@media screen and "
    "(prefers-color-scheme:dark){:root{--ink:#e4e6ea;--paper:#17191c;--faint:#a3a9b3;--rule:#"
    "3b3f46;--wash:#22252a}}\n"
    "body{font:15px/1.5 "
    "system-ui,sans-serif;color:var(--ink);background:var(--paper);max-width:60rem;margin:2rem "
    "auto;padding:0 1rem;overflow-wrap:anywhere}\n"
    "h1{font-size:1.6rem}h2{font-size:1.2rem;margin:2.2rem 0 .6rem;border-bottom:1px solid "
    "var(--rule);break-after:avoid}\n"
    "p{margin:.4rem 0}.note,figcaption{color:var(--faint)}figure{margin:1.2rem "
    "0;overflow-x:auto;break-inside:avoid}\n"
    ".findings{background:var(--wash);padding:.8rem 1rem .8rem "
    "2rem;border-radius:6px}.warning{border-left:3px solid #d55e00;padding-left:.7rem}\n"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums;overflow-wrap:normal;margin-"
    "top:.3rem}th,td{padding:.12rem .7rem;text-align:left}\n"
    "thead{border-block:1px solid var(--ink)}tbody{border-bottom:1px solid var(--ink)}tbody "
    "tr:hover{background:var(--wash)}\n"
    ".number{text-align:right}th[colspan]{text-align:center}.start{border-top:1px solid "
    "var(--rule)}.code{font-family:monospace;white-space:pre}\n"
    ".bar{width:12rem}.bar "
    "div{height:.8em;background:#0072b2;print-color-adjust:exact}svg{display:block;width:100%;max-"
    "width:32rem}.map svg{max-width:42rem}\n"
    "#tip{position:fixed;pointer-events:none;background:var(--ink);color:var(--paper);padding:."
    "2rem .5rem;border-radius:4px;white-space:nowrap;will-change:transform;top:0;left:0}\n"
    "a{color:inherit}nav{columns:15rem;margin:1rem 0}nav a{display:block;padding:.1rem "
    "0}.answer{font-weight:600}input{width:5em;font:inherit}output{display:block}\n"
    "td.number{white-space:nowrap}td:first-child,th:first-child{position:sticky;left:0;background:"
    "var(--paper)}.more{display:none}.wide .more{display:block}\n"
    ".two tr>:nth-child(2){position:sticky;left:var(--first);background:var(--paper)}\n"
    "figcaption{position:sticky;left:0}.cells{touch-action:pinch-zoom}\n"
    "@media "
    "print{nav,.pair{display:none}body{margin:0;font-size:10pt}figure{overflow:visible}svg,.map "
    "svg{max-width:11cm}#tip{display:none}}\n</style>\n";

/* The values are looked up from the pointer's place, so the cells need no elements of their own. */
static const char tail[] =
    "<div id=\"tip\" hidden></div>\n<script>\nconst tip = document.getElementById('tip');\n"
    "const markWide = () => document.querySelectorAll('figure').forEach(one => "
    "one.classList.toggle('wide', one.scrollWidth > one.clientWidth + 1));\n"
    "document.querySelectorAll('.two').forEach(table => table.style.setProperty('--first', "
    "table.rows[0].cells[0].offsetWidth + 'px'));\n"
    "addEventListener('resize', markWide);\nmarkWide();\n"
    "for (const figure of document.querySelectorAll('.map')) {\n"
    "  const cells = figure.querySelector('.cells'), data = "
    "JSON.parse(figure.querySelector('script').textContent);\n"
    "  const fields = [...figure.querySelectorAll('input')], answer = "
    "figure.querySelector('output');\n"
    "  const size = data.cpus.length, within = place => Math.max(0, Math.min(size - 1, "
    "Math.floor(place)));\n"
    "  const places = () => fields.map(field => field.value === '' ? -1 : "
    "data.cpus.indexOf(Number(field.value)));\n"
    "  const words = (row, column) => {\n"
    "    const value = data.values[row * size + column];\n"
    "    return `${data.rows} ${data.cpus[row]}, ${data.columns} ${data.cpus[column]}: ${value === "
    "null ? 'no figure' : value + ' ' + data.unit}`;\n  };\n"
    "  const say = () => answer.textContent = places().includes(-1) ? 'Give two CPUs of this map.' "
    ": words(...places());\n"
    "  const choose = (...pair) => { pair.forEach((place, i) => fields[i].value = "
    "data.cpus[within(place)]); say(); };\n"
    "  const under = event => {\n"
    "    const point = new DOMPoint(event.clientX, "
    "event.clientY).matrixTransform(cells.getScreenCTM().inverse()), box = cells.getBBox();\n"
    "    return [within((point.y - box.y) / box.height * size), within((point.x - box.x) / "
    "box.width * size)];\n  };\n"
    "  fields.forEach(field => field.addEventListener('input', say));\n"
    "  choose(0, 1);\n"
    "  figure.querySelector('svg').addEventListener('keydown', event => {\n"
    "    const move = {ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, "
    "1]}[event.key];\n"
    "    if (move) { event.preventDefault(); choose(...places().map((place, i) => place + "
    "move[i])); }\n  });\n"
    "  cells.addEventListener('pointerdown', event => choose(...under(event)));\n"
    "  let pointer = null;\n"
    "  const leave = () => { pointer = null; tip.hidden = true; };\n"
    "  cells.addEventListener('pointerleave', leave);\n"
    "  addEventListener('scroll', () => {\n"
    "    if (pointer && cells.contains(document.elementFromPoint(pointer.clientX, "
    "pointer.clientY))) tip.textContent = words(...under(pointer));\n"
    "    else if (pointer) leave();\n  });\n"
    "  cells.addEventListener('pointermove', event => {\n"
    "    tip.textContent = words(...under(pointer = event));\n"
    "    tip.hidden = false;\n"
    "    tip.style.transform = `translate(${Math.max(0, Math.min(event.clientX + 12, innerWidth - "
    "tip.offsetWidth - 20))}px, ${Math.min(event.clientY + 16, innerHeight - "
    "tip.offsetHeight)}px)`;\n"
    "  });\n}\n</script>\n</body></html>\n";

static void write_element(FILE *out, const char *tag, const char *attributes, const char *text) {
    fprintf(out, "<%s%s>", tag, attributes);
    for (const char *mark; !text_equal(tag, "title") && (mark = strstr(text, DOUBT_MARK));
         text = mark + strlen(DOUBT_MARK)) {
        AUTO_FREE char *before = text_of("%.*s", (int)(mark - text), text);
        write_xml_text(out, before);
        fputs("<a href=\"#warnings\" title=\"doubtful: see the warnings\">" DOUBT_MARK "</a>", out);
    }
    write_xml_text(out, text);
    fprintf(out, "</%s>", tag);
}

static void draw_table(FILE *out, const struct table *table) {
    static const char *const classes[] = {[COLUMN_TEXT] = "",
                                          [COLUMN_NUMBER] = " class=\"number\"",
                                          [COLUMN_CODE] = " class=\"code\"",
                                          [COLUMN_BAR] = " class=\"bar\""};
    /* Where two columns name a row, both stay in view. */
    bool has_two_names = table->column_count > 2 && table->first_column_groups &&
                         table->columns[1].style == COLUMN_TEXT &&
                         table->columns[2].style == COLUMN_NUMBER;
    fprintf(out, "<table%s><thead><tr>",
            has_two_names && !table_has_groups(table) ? " class=\"two\"" : "");
    for (size_t i = 0; table_has_groups(table) && i < table->column_count;
         i += group_span(table, i))
        write_element(out, "th", label_of(" colspan=\"%zu\"", group_span(table, i)).text,
                      table->columns[i].group);
    if (table_has_groups(table))
        fputs("</tr>\n<tr>", out);
    for (size_t i = 0; i < table->column_count; i++)
        write_element(out, "th", classes[table->columns[i].style], table->columns[i].heading);
    fputs("</tr></thead><tbody>\n", out);
    for (size_t row = 0; row < table_row_count(table); row++) {
        fputs(row_starts_group(table, row) ? "<tr class=\"start\">" : "<tr>", out);
        for (size_t i = 0; i < table->column_count; i++) {
            enum column_style style = table->columns[i].style;
            if (style == COLUMN_BAR)
                fprintf(out, "<td%s><div style=\"width:%zu%%\"></div></td>", classes[style],
                        bar_length(table_cell(table, row, i), 100));
            else
                write_element(out, "td", classes[style], table_cell(table, row, i));
        }
        fputs("</tr>\n", out);
    }
    fputs("</tbody></table>", out);
}

static void write_hover_data(FILE *out, const struct shape *shape) {
    enum { MOST_CELLS = 512 };
    const struct heat_map *map = &shape->heat_map;
    size_t block = divide_up(map->cpus.count, MOST_CELLS);
    size_t size = divide_up(map->cpus.count, block);
    fprintf(out,
            "<script "
            "type=\"application/"
            "json\">{\"rows\":\"%s\",\"columns\":\"%s\",\"unit\":\"%s%s\",\"cpus\":[",
            map->row_role, map->column_role, shape->unit,
            block > 1 ? label_of(" (mean of %zu x %zu from here)", block, block).text : "");
    for (size_t i = 0; i < size; i++)
        fprintf(out, "%s%d", i ? "," : "", map->cpus.ids[i * block]);
    fputs("],\"values\":[", out);
    for (size_t row = 0; row < size; row++)
        for (size_t column = 0; column < size; column++) {
            double value = heat_block(map, block, row, column);
            fprintf(out, "%s%s", row || column ? "," : "",
                    isnan(value) ? "null" : label_of_number(value).text);
        }
    fputs("]}</script>", out);
}

static void draw_figure(FILE *out, const struct shape *shape, size_t number) {
    fputs(shape->kind == SHAPE_HEAT_MAP ? "<figure class=\"map\">" : "<figure>", out);
    write_element(out, "figcaption", label_of(" id=\"caption%zu\"", number).text, shape->text);
    if (shape->kind == SHAPE_HEAT_MAP)
        fprintf(out,
                "<p class=\"pair\"><label>%s <input inputmode=\"numeric\"></label> <label>%s "
                "<input inputmode=\"numeric\"></label><output></output>"
                "<span class=\"note\">Type two CPUs, touch the map, or move over it with the arrow "
                "keys.</span></p>",
                shape->heat_map.row_role, shape->heat_map.column_role);
    if (!is_figure(shape)) {
        fputs("<p class=\"more note\">Scroll sideways for more columns.</p>", out);
        draw_table(out, &shape->table);
    } else {
        fprintf(out,
                "<svg role=\"img\" aria-labelledby=\"caption%zu\"%s viewBox=\"0 0 %g %g\" %s>\n",
                number, shape->kind == SHAPE_HEAT_MAP ? " tabindex=\"0\"" : "", FIGURE_WIDTH_PT,
                figure_height_pt(shape), SVG_TEXT_STYLE);
        draw_svg_figure(out, shape);
        fputs("</svg>", out);
    }
    if (shape->kind == SHAPE_HEAT_MAP)
        write_hover_data(out, shape);
    fputs("</figure>", out);
}

static void draw_all_of_role(FILE *out, const struct page *page, enum text_role role) {
    bool is_finding = role == TEXT_FINDING;
    size_t count = 0;
    for (size_t i = 0; i < page->shape_count; i++) {
        const struct shape *shape = page->shapes[i];
        if (shape->kind != SHAPE_TEXT || shape->role != role)
            continue;
        if (!count++)
            fputs(is_finding ? "<ul class=\"findings\">\n" : "<h2 id=\"warnings\">Warnings</h2>\n",
                  out);
        write_element(out, is_finding ? "li" : "p", is_finding ? "" : " class=\"warning\"",
                      shape->text);
        fputc('\n', out);
    }
    if (count && is_finding)
        fputs("</ul>\n", out);
}

/* The page's parts, in order. */
enum part { PART_OVERVIEW, PART_RESULTS, PART_MACHINE, PART_COUNT };

static bool is_in(const struct shape *shape, enum part part) {
    return !shape->summary_only && !shape->svg_only &&
           part == (shape->is_overview || text_equal(shape->name.text, "uncertainty")
                        ? PART_OVERVIEW
                    : text_equal(shape->name.text, "machine") ? PART_MACHINE
                                                              : PART_RESULTS);
}

static void draw_contents(FILE *out, const struct page *page) {
    fputs("<nav aria-label=\"Contents\">\n", out);
    for (enum part part = PART_RESULTS; part < PART_COUNT; part++)
        for (size_t i = 0; i < page->shape_count; i++) {
            const struct shape *shape = page->shapes[i];
            if (shape->kind != SHAPE_HEADING || !is_in(shape, part))
                continue;
            bool is_event = text_equal(shape->name.text, "event") && !shape->owner_letters.text[0];
            fprintf(out, "<a href=\"#section%zu\">", i);
            AUTO_FREE char *name =
                text_of("%.*s", (int)strcspn(shape->text, is_event ? ":" : ""), shape->text);
            write_xml_text(out, name);
            fputs("</a>\n", out);
        }
    fputs("</nav>\n", out);
}

static void draw_body(FILE *out, const struct page *page, enum part part) {
    for (size_t i = 0; i < page->shape_count; i++) {
        const struct shape *shape = page->shapes[i];
        if (!is_in(shape, part) || is_warning(shape))
            continue;
        if (shape->kind == SHAPE_HEADING)
            write_element(out, "h2", label_of(" id=\"section%zu\"", i).text, shape->text);
        else if (shape->kind == SHAPE_TEXT)
            write_element(out, "p",
                          shape->role == TEXT_NOTE ? " class=\"note\"" : " class=\"answer\"",
                          shape->text);
        else if (shape->kind == SHAPE_TABLE || is_figure(shape))
            draw_figure(out, shape, i);
        else
            continue;
        fputc('\n', out);
    }
}

bool render_html(const struct rendering *rendering, struct error *error) {
    (void)error;
    FILE *out = rendering->out;
    const struct page *page = rendering->page;
    fputs(head, out);
    write_element(out, "title", "", page->title);
    fputs("</head><body>\n", out);
    write_element(out, "h1", "", page->title);
    size_t warnings = 0;
    size_t headings = 0;
    bool has_overview = false;
    for (size_t i = 0; i < page->shape_count; i++) {
        warnings += is_warning(page->shapes[i]);
        headings += page->shapes[i]->kind == SHAPE_HEADING;
        has_overview |= page->shapes[i]->is_overview;
    }
    if (!has_overview)
        draw_all_of_role(out, page, TEXT_FINDING);
    if (warnings)
        fprintf(out,
                "<p class=\"warning\">Read the <a href=\"#warnings\" style=\"color:inherit\">%zu "
                "warning%s</a> before you rely on these figures.</p>\n",
                warnings, plural(warnings));
    draw_body(out, page, PART_OVERVIEW);
    if (headings > 2)
        draw_contents(out, page);
    draw_body(out, page, PART_RESULTS);
    draw_all_of_role(out, page, TEXT_WARNING);
    draw_body(out, page, PART_MACHINE);
    fputs(tail, out);
    return true;
}

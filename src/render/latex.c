/* A file of macros for a paper to \input: one for each table, plot and figure. Compiled by itself,
 * it shows them all beside their names. */

#include "base/memory.h"
#include "render/drawing.h"
#include "render/render.h"
#include "render/svg.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* pdflatex stops at a character that its fonts lack, so all but accented Latin letters are spelt
 * out. */
static const char *write_wide_character(FILE *out, const char *text) {
    const unsigned char *at = (const unsigned char *)text;
    int length = at[0] >= 0xF0 ? 4 : at[0] >= 0xE0 ? 3 : 2;
    unsigned code = at[0] & (0xFFU >> (length + 1));
    for (int i = 1; i < length; i++)
        code = code << 6 | (at[i] & 0x3FU);
    bool is_in_fonts =
        code >= 0xC0 && code <= 0xFF && (code | 0x20) != 0xF0 && (code | 0x20) != 0xFE;
    if (is_in_fonts)
        fprintf(out, "%.2s", text);
    else if (code == 0xB1)
        fputs("\\ensuremath{\\pm}", out);
    else if (code == 0x2020)
        fputs("\\ccbenchDoubtMark{}", out);
    else
        fprintf(out, "{[U+%04X]}", code);
    return text + length - 1;
}

/* Two hyphens must not become a dash, and a long list of CPUs must be able to break. */
static const char *after(const char *letter) {
    if (letter[0] == '-' && letter[1] == '-')
        return "{}";
    return letter[0] == ',' && isdigit((unsigned char)letter[1]) ? "\\allowbreak{}" : "";
}

static void write_escaped(FILE *out, const char *text) {
    static const char *const spelt[128] = {
        ['\\'] = "\\textbackslash{}",
        ['~'] = "\\textasciitilde{}",
        ['^'] = "\\textasciicircum{}",
        ['<'] = "\\textless{}",
        ['>'] = "\\textgreater{}",
        ['|'] = "\\textbar{}",
        ['"'] = "\\texttt{\\char34}",
        ['`'] = "\\textasciigrave{}",
        ['['] = "{[}",
        [']'] = "{]}",
        ['*'] = "{*}",
    };
    for (; *text; text++) {
        unsigned char letter = (unsigned char)*text;
        if (letter >= COUNT_OF(spelt))
            text = write_wide_character(out, text);
        else if (spelt[letter])
            fputs(spelt[letter], out);
        else
            fprintf(out, "%s%c%s", strchr("#$%&_{}", letter) ? "\\" : "", letter, after(text));
    }
}

/* "load modified same L3" becomes ccbenchLoadModifiedSameLThree, and is never one that is taken. */
static struct label macro_name(const char *words, json_t *taken) {
    static const char *const digits[] = {"Zero", "One", "Two",   "Three", "Four",
                                         "Five", "Six", "Seven", "Eight", "Nine"};
    struct label name = label_of("ccbench");
    for (const char *at = words; *at && strlen(name.text) < 120; at++) {
        unsigned char letter = (unsigned char)*at;
        bool starts_word = at == words || !isalpha((unsigned char)at[-1]);
        if (isdigit(letter))
            label_add(&name, "", "%s", digits[letter - '0']);
        else if (isalpha(letter))
            label_add(&name, "", "%c", starts_word ? toupper(letter) : tolower(letter));
    }
    json_int_t uses = json_integer_value(json_object_get(taken, name.text)) + 1;
    put_count(taken, name.text, (uint64_t)uses);
    return uses == 1 ? name
                     : macro_name(label_of("%s no %" JSON_INTEGER_FORMAT,
                                           name.text + strlen("ccbench"), uses)
                                      .text,
                                  taken);
}

static void write_cell(FILE *out, const char *text, enum column_style style) {
    if (style == COLUMN_BAR)
        fprintf(out, "\\rule{%zupt}{1ex}", bar_length(text, 60));
    else if (text_equal(text, "-"))
        fputs("--", out);
    else if (style == COLUMN_NUMBER && strstr(text, PLUS_MINUS)) {
        const char *sign = strstr(text, PLUS_MINUS);
        AUTO_FREE char *figure = text_of("%.*s", (int)(sign - text), text);
        write_escaped(out, figure);
        fputs("{\\scriptsize", out);
        write_escaped(out, sign);
        fputc('}', out);
    } else if (style != COLUMN_CODE)
        write_escaped(out, text);
    else {
        fprintf(out, "\\hspace*{%.1fem}\\texttt{", 0.5 * (double)strspn(text, " "));
        write_escaped(out, text + strspn(text, " "));
        fputc('}', out);
    }
}

static void draw_groups(FILE *out, const struct table *table) {
    for (size_t i = 0; i < table->column_count; i += group_span(table, i)) {
        fprintf(out, "%s\\multicolumn{%zu}{c}{", i ? " & " : "", group_span(table, i));
        write_escaped(out, table->columns[i].group);
        fputc('}', out);
    }
    fputs(" \\\\\n", out);
    for (size_t i = 0; i < table->column_count; i += group_span(table, i))
        if (table->columns[i].group[0])
            fprintf(out, "\\cmidrule(lr){%zu-%zu}\n", i + 1, i + group_span(table, i));
}

/* A number's heading takes two lines, so that it is not far wider than its column. */
static void draw_heading(FILE *out, const struct column *column) {
    const char *space = column->style == COLUMN_NUMBER ? strchr(column->heading, ' ') : NULL;
    if (space) {
        fputs("\\begin{tabular}[b]{@{}r@{}}", out);
        AUTO_FREE char *first = text_of("%.*s", (int)(space - column->heading), column->heading);
        write_escaped(out, first);
        fputs("\\\\", out);
    }
    write_escaped(out, space ? space + 1 : column->heading);
    if (space)
        fputs("\\end{tabular}", out);
}

static void draw_table(FILE *out, const struct table *table) {
    fputs("\\ccbenchFit{\\setlength{\\tabcolsep}{4pt}\\begin{tabular}{@{}", out);
    for (size_t i = 0; i < table->column_count; i++)
        fputc(table->columns[i].style == COLUMN_NUMBER ? 'r' : 'l', out);
    fputs("@{}}\n\\toprule\n", out);
    if (table_has_groups(table))
        draw_groups(out, table);
    for (size_t i = 0; i < table->column_count; i++) {
        draw_heading(out, &table->columns[i]);
        fputs(i + 1 < table->column_count ? " & " : " \\\\\n\\midrule\n", out);
    }
    for (size_t row = 0; row < table_row_count(table); row++) {
        if (row_starts_group(table, row))
            fputs("\\addlinespace\n", out);
        for (size_t i = 0; i < table->column_count; i++) {
            write_cell(out, table_cell(table, row, i), table->columns[i].style);
            fputs(i + 1 < table->column_count ? " & " : " \\\\\n", out);
        }
    }
    fputs("\\bottomrule\n\\end{tabular}}", out);
}

static void write_axis(FILE *out, char letter, const struct axis *axis, const struct ticks *ticks) {
    fprintf(out, "  %cmode=%s, %cmin=%g, %cmax=%g, %clabel={", letter,
            ticks->is_log ? "log" : "normal", letter, ticks->low, letter, ticks->high, letter);
    write_escaped(out, axis->title.text);
    fprintf(out, "},\n  %ctick={", letter);
    for (size_t i = 0; i < ticks->count; i++)
        fprintf(out, "%s%.10g", i ? "," : "", ticks->values[i]);
    fprintf(out, "}, %cticklabels={", letter);
    for (size_t i = 0; i < ticks->count; i++) {
        fputs(i ? ",{" : "{", out);
        write_escaped(out, tick_label(axis, ticks->values[i]).text);
        fputc('}', out);
    }
    fputs(axis->scale == AXIS_NAMES ? "},\n  x tick label style={rotate=30, anchor=north east},\n"
                                    : "},\n",
          out);
}

#define OPEN_AXIS                                                                                  \
    "\\begin{tikzpicture}\n\\begin{axis}[width=0.95\\linewidth, height=0.66\\linewidth, "          \
    "font=\\footnotesize, scaled ticks=false,\n"
#define CLOSE_AXIS "\\end{axis}\n\\end{tikzpicture}"

static void draw_curve(FILE *out, const struct curve *curve) {
    static const char *const styles[] = {"mark=*", "mark=square*, dashed", "mark=triangle*, dotted",
                                         "mark=diamond*, dashdotted", "mark=x, densely dashed"};
    struct ticks x;
    struct ticks y;
    curve_ticks(curve, &x, &y);
    fputs(OPEN_AXIS, out);
    write_axis(out, 'x', &curve->x, &x);
    write_axis(out, 'y', &curve->y, &y);
    fputs(
        "  ymajorgrids, grid style={black!12}, tick pos=left, legend columns=3, legend "
        "style={at={(0.5,1.02)}, anchor=south, draw=none},\n  legend image code/.code={\\draw[mark "
        "repeat=2, mark phase=2] plot coordinates {(0cm,0cm) (0.2cm,0cm) (0.4cm,0cm)};}]\n",
        out);
    for (size_t i = 0; i < curve->series_count; i++) {
        const struct series *series = &curve->series[i];
        struct colour colour = series_colour(i);
        fprintf(out,
                "\\addplot[color={rgb,255:red,%d;green,%d;blue,%d}, semithick, %s, mark "
                "options={solid}, mark size=%gpt%s, error bars/.cd, y dir=both, y explicit, error "
                "bar style={solid}] coordinates {",
                colour.red, colour.green, colour.blue, styles[i % COUNT_OF(styles)],
                series->point_count > 24 ? 0.8 : 1.6,
                curve->x.scale == AXIS_NAMES ? ", only marks" : "");
        for (const struct point *point = series->points;
             point < series->points + series->point_count; point++)
            fprintf(out, " (%.10g,%g) +- (0,%g)", drawn_x(curve, i, point), point->y,
                    point->error > 0 ? fmin(point->error, 0.99 * fabs(point->y)) : 0);
        fputs("};\n\\addlegendentry{", out);
        write_escaped(out, series->name);
        fputs("}\n", out);
        for (const struct point *point = series->points;
             point < series->points + series->point_count; point++)
            if (point->is_doubtful)
                fprintf(out,
                        "\\node[above, inner sep=0] at (axis cs:%.10g,%g) {\\ccbenchDoubtMark};\n",
                        drawn_x(curve, i, point), point->y);
    }
    for (const struct mark *mark = curve->marks; mark < curve->marks + curve->mark_count; mark++) {
        fprintf(out,
                "\\draw[dashed, black!55] (axis cs:%.10g,%g) -- (axis cs:%.10g,%g) node[below "
                "left, black] {",
                mark->x, y.low, mark->x, y.high);
        write_escaped(out, mark->name);
        fputs("};\n", out);
    }
    fputs(CLOSE_AXIS, out);
}

static void draw_histogram(FILE *out, const struct histogram *histogram, const char *unit) {
    fprintf(out,
            OPEN_AXIS "  ymin=0, xlabel={latency (%s)}, ylabel={samples}]\n\\addplot[ybar "
                      "interval, fill=black!35] coordinates {",
            unit);
    for (size_t i = 0; i <= histogram->bin_count; i++)
        fprintf(out, " (%g,%g)", histogram->low + (double)i * histogram->width,
                i < histogram->bin_count ? histogram->counts[i] : 0);
    fputs("};\n" CLOSE_AXIS, out);
}

struct writer {
    FILE *out, *preview;
    json_t *taken;
};

static struct label define_text(const struct writer *writer, const char *words, const char *text) {
    struct label name = macro_name(words, writer->taken);
    fprintf(writer->out, "\\newcommand{\\%s}{", name.text);
    write_escaped(writer->out, text);
    fputs("}\n", writer->out);
    return name;
}

static void define_shape(const struct writer *writer, const struct shape *shape) {
    struct label name = macro_name(
        label_of("%s %s", shape->owner_letters.text, shape->name.text).text, writer->taken);
    fprintf(writer->out, "\n\\newcommand{\\%s}{%%\n", name.text);
    if (shape->kind == SHAPE_TABLE)
        draw_table(writer->out, &shape->table);
    else if (shape->kind == SHAPE_CURVE)
        draw_curve(writer->out, &shape->curve);
    else
        draw_histogram(writer->out, &shape->histogram, shape->unit);
    fputs("}\n", writer->out);
    struct label caption = define_text(
        writer, label_of("%s %s caption", shape->owner_letters.text, shape->name.text).text,
        shape->text);
    fprintf(writer->preview, "\\show@{%s}{\\%s\\par\\smallskip\\fit@{\\%s}}\n", name.text,
            caption.text, name.text);
}

/* Each section's sentences make one paragraph; that of the machine states the method. */
static void define_paragraph(const struct writer *writer, const struct page *page, size_t first) {
    const struct shape *lead = page->shapes[first];
    for (size_t i = first; i-- > 0 && page->shapes[i]->section_number == lead->section_number;)
        if (page->shapes[i]->kind == SHAPE_TEXT && !page->shapes[i]->summary_only)
            return;
    bool is_method = text_equal(lead->name.text, "machine");
    struct label name =
        macro_name(label_of("%s %s%s", lead->owner_letters.text,
                            is_method ? "method" : lead->name.text, is_method ? "" : " notes")
                       .text,
                   writer->taken);
    fprintf(writer->out, "\n\\newcommand{\\%s}{%%", name.text);
    for (size_t i = first;
         i < page->shape_count && page->shapes[i]->section_number == lead->section_number; i++) {
        if (page->shapes[i]->kind != SHAPE_TEXT || page->shapes[i]->summary_only)
            continue;
        fputs(page->shapes[i]->role == TEXT_WARNING ? "\nWarning: " : "\n", writer->out);
        write_escaped(writer->out, page->shapes[i]->text);
    }
    fputs("}\n", writer->out);
    fprintf(writer->preview, "\\show@{%s}{\\%s}\n", name.text, name.text);
}

static const char opening[] =
    "% Written by ccbench. In a paper's preamble, \\input this file after "
    "\\usepackage{booktabs,pgfplots}.\n"
    "% It only defines macros. To see them all, run pdflatex on this file itself.\n"
    "% A heat map is not among them: use --format svg --select matrix-map.\n"
    "\\providecommand{\\ccbenchDoubtMark}{\\ensuremath{^\\dagger}}\n"
    "\\providecommand{\\ccbenchFit}[1]{{\\sbox0{#1}\\ifdim\\wd0>\\linewidth\\resizebox{\\linewidth}"
    "{!}{\\usebox0}\\else\\usebox0\\fi}}\n";

/* \documentclass is this error once a class has been loaded. */
static const char preview_opening[] =
    "\n\\expandafter\\ifx\\csname "
    "@twoclasseserror\\endcsname\\documentclass\\expandafter\\endinput\\fi\n"
    "\\documentclass[twocolumn]{article}\n\\usepackage[margin=18mm]{geometry}\n\\usepackage{"
    "booktabs,pgfplots}\n\\pgfplotsset{compat=1.14}\n\\makeatletter\n"
    "\\newcommand{\\fit@}[1]{\\sbox0{#1}\\ifdim\\wd0>\\linewidth\\sbox0{\\resizebox{\\linewidth}{!}"
    "{\\usebox0}}\\fi\n"
    "  "
    "\\ifdim\\dimexpr\\ht0+\\dp0>0.85\\textheight\\resizebox*{!}{0.85\\textheight}{\\usebox0}"
    "\\else\\usebox0\\fi}\n"
    "\\newcommand{\\show@}[2]{\\par\\bigskip\\noindent\\begin{minipage}{\\linewidth}"
    "\\raggedright\\texttt{\\symbol{92}#1}\\par#2\\end{minipage}\\par}\n"
    "\\newcommand{\\fact@}[1]{\\par\\noindent{\\scriptsize\\texttt{\\symbol{92}#1}"
    "\\dotfill\\csname #1\\endcsname}}\n"
    "\\begin{document}\\small\\raggedbottom\n";

bool render_latex(const struct rendering *rendering, struct error *error) {
    const struct page *page = rendering->page;
    bool has_only_maps = page->is_selection;
    for (size_t i = 0; i < page->shape_count; i++)
        has_only_maps &= page->shapes[i]->kind == SHAPE_HEAT_MAP || is_warning(page->shapes[i]);
    if (has_only_maps)
        return FAIL(
            error, STATUS_BAD_INPUT,
            "a heat map comes only as SVG. Write that, and make a PDF of it with rsvg-convert.");
    AUTO_FREE char *preview = NULL;
    size_t preview_length = 0;
    AUTO_JSON json_t *taken = json_object();
    struct writer writer = {rendering->out, allocated(open_memstream(&preview, &preview_length)),
                            taken};
    fputs(opening, writer.out);
    for (size_t i = 0; i < page->shape_count; i++) {
        const struct shape *shape = page->shapes[i];
        if (shape->summary_only || shape->svg_only || shape->kind == SHAPE_HEAT_MAP)
            continue;
        if (shape->kind == SHAPE_TEXT)
            define_paragraph(&writer, page, i);
        if (shape->kind == SHAPE_TABLE || is_figure(shape))
            define_shape(&writer, shape);
    }
    fputc('\n', writer.out);
    fputs("\\bigskip\n", writer.preview);
    for (const struct fact *fact = page->facts; fact < page->facts + page->fact_count; fact++)
        fprintf(writer.preview, "\\fact@{%s}\n",
                define_text(&writer, fact->name, fact->value).text);
    fclose(writer.preview);
    fprintf(writer.out, "%s%s\\end{document}\n", preview_opening, preview);
    return true;
}

#include "base/memory.h"
#include "render/drawing.h"
#include "render/render.h"

#include <string.h>

static void write_escaped(FILE *out, const char *text) {
    /* At the start of a line, these would begin a list. */
    size_t digits = strspn(text, "0123456789");
    bool starts_list =
        text[digits] && strchr(digits ? ".)" : "-+", text[digits]) && text[digits + 1] == ' ';
    for (const char *at = text; *at; at++) {
        bool is_link = text_starts_with(at, "://") ||
                       (*at == '.' && at - text >= 3 && text_starts_with(at - 3, "www"));
        if (strchr("\\`*_[]<>|#&!~$@", *at) || is_link || (starts_list && at == text + digits))
            fputc('\\', out);
        fputc(*at, out);
    }
}

static void write_line(FILE *out, const char *before, const char *text) {
    fputs(before, out);
    write_escaped(out, text + strspn(text, " "));
    fputs("\n\n", out);
}

static void write_cell(FILE *out, const char *text, enum column_style style) {
    fputs("| ", out);
    for (; style == COLUMN_CODE && *text == ' '; text++)
        fputs("&nbsp;", out);
    if (style == COLUMN_BAR)
        for (size_t i = bar_length(text, 20); i; i--)
            fputs("\xE2\x96\x88", out);
    else
        write_escaped(out, text);
    fputc(' ', out);
}

static void draw_table(FILE *out, const struct shape *shape) {
    const struct table *table = &shape->table;
    write_line(out, "", shape->text);
    for (const struct column *column = table->columns;
         column < table->columns + table->column_count; column++)
        write_cell(
            out,
            label_of("%s%s%s", column->group, column->group[0] ? ": " : "", column->heading).text,
            COLUMN_TEXT);
    fputs("|\n", out);
    for (size_t i = 0; i < table->column_count; i++)
        fputs(table->columns[i].style == COLUMN_NUMBER ? "|--:" : "|---", out);
    fputs("|\n", out);
    for (size_t row = 0; row < table_row_count(table); row++) {
        for (size_t i = 0; i < table->column_count; i++)
            write_cell(out, table_cell(table, row, i), table->columns[i].style);
        fputs("|\n", out);
    }
    fputc('\n', out);
}

/* The caption stays outside the block, where it is escaped and cannot end it. */
static void draw_in_characters(const struct rendering *rendering, const struct shape *shape) {
    struct rendering plain = {.out = rendering->out, .columns = 120, .rows = 64};
    struct shape figure = *shape;
    figure.text = (char[]){"Latency"};
    write_line(plain.out, "", shape->text);
    fputs("```\n", plain.out);
    (shape->kind == SHAPE_HEAT_MAP ? draw_text_heat_map : draw_text_histogram)(&plain, &figure);
    fputs("```\n\n", plain.out);
}

bool render_markdown(const struct rendering *rendering, struct error *error) {
    (void)error;
    FILE *out = rendering->out;
    write_line(out, "# ", rendering->page->title);
    for (size_t i = 0; i < rendering->page->shape_count; i++) {
        const struct shape *shape = rendering->page->shapes[i];
        if (shape->summary_only || shape->svg_only || shape->has_table)
            continue;
        if (shape->kind == SHAPE_HEADING)
            write_line(out, "## ", shape->text);
        if (shape->kind == SHAPE_TEXT)
            write_line(out, shape->role == TEXT_WARNING ? "> **Warning:** " : "", shape->text);
        if (shape->kind == SHAPE_TABLE)
            draw_table(out, shape);
        if (shape->kind == SHAPE_HEAT_MAP || shape->kind == SHAPE_HISTOGRAM)
            draw_in_characters(rendering, shape);
        if (shape->kind != SHAPE_CURVE)
            continue;
        struct shape *table = curve_as_table(shape, false);
        draw_table(out, table);
        shape_free(table);
    }
    return true;
}

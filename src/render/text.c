#include "base/memory.h"
#include "render/drawing.h"
#include "render/render.h"

#include <string.h>

enum { BAR_WIDTH = 30, GAP = 2 };

static size_t width_of(const char *text) {
    size_t width = 0;
    for (; *text; text++)
        width += ((unsigned char)*text & 0xC0) != 0x80;
    return width;
}

/* Only a terminal gets line breaks: elsewhere a sentence stays on one line, for grep. */
void draw_wrapped(const struct rendering *rendering, const char *text, bool bold) {
    FILE *out = rendering->out;
    size_t limit = rendering->is_terminal ? min_size(rendering->columns, 110) - 1 : SIZE_MAX;
    if (bold && rendering->colour)
        fputs("\033[1m", out);
    for (size_t used = 0; *text;) {
        size_t length = strcspn(text, " ");
        if (used && used + 1 + length > limit) {
            fputs("\n ", out);
            used = 1;
        }
        used += (size_t)fprintf(out, "%s%.*s", used ? " " : "", (int)length, text);
        text += length + (text[length] == ' ');
    }
    fputs(bold && rendering->colour ? "\033[0m\n" : "\n", out);
}

static void draw_heading(const struct rendering *rendering, const struct shape *shape) {
    draw_wrapped(rendering, shape->text, true);
}

static void draw_sentence(const struct rendering *rendering, const struct shape *shape) {
    draw_wrapped(rendering, shape->text,
                 shape->role == TEXT_FINDING && !rendering->page->is_summary);
}

/* Padding is held back until something follows it, so that no line ends in spaces. */
static void draw_cell(FILE *out, const char *text, size_t width, bool right, size_t *owed) {
    size_t padding = width - min_size(width, width_of(text));
    *owed += right ? padding : 0;
    if (text[0]) {
        fprintf(out, "%*s%s", (int)*owed, "", text);
        *owed = 0;
    }
    *owed += (right ? 0 : padding) + GAP;
}

static size_t span_width(const size_t *widths, size_t first, size_t span) {
    size_t width = GAP * (span - 1);
    for (size_t i = 0; i < span; i++)
        width += widths[first + i];
    return width;
}

static size_t widest_word(const struct table *table, size_t column) {
    size_t widest = 1;
    for (size_t row = 0; row <= table_row_count(table); row++) {
        AUTO_FREE char *copy = text_of("%s", row ? table_cell(table, row - 1, column)
                                                 : table->columns[column].heading);
        for (char *rest = copy; rest;)
            widest = max_size(widest, width_of(strsep(&rest, " ")));
    }
    return widest;
}

/* Takes the excess from the bars, then from the widest column of words, whose cells go on below,
 * and last from all numbers, whose uncertainties go below them. */
static void fit_widths(const struct table *table, size_t *widths, size_t room) {
    enum { LEAST_BAR = 10, LEAST_TEXT = 16 };
    size_t columns = table->column_count;
    for (size_t total = GAP + span_width(widths, 0, columns); total > room; total--) {
        size_t narrowed = columns;
        for (size_t i = 0; i < columns; i++)
            if (table->columns[i].style != COLUMN_NUMBER && widths[i] > LEAST_TEXT &&
                (narrowed == columns || widths[i] > widths[narrowed]))
                narrowed = i;
        for (size_t i = 0; i < columns; i++)
            if (table->columns[i].style == COLUMN_BAR && widths[i] > LEAST_BAR)
                narrowed = i;
        if (narrowed < columns) {
            widths[narrowed]--;
            continue;
        }
        for (size_t i = 0; i < columns; i++)
            if (table->columns[i].style == COLUMN_NUMBER)
                widths[i] = widest_word(table, i);
        return;
    }
}

/* The bytes of `text` that fill a line of a cell, up to a space or a comma if there is one. */
static size_t bytes_that_fit(const char *text, size_t width) {
    size_t bytes = 0;
    size_t to_break = 0;
    for (size_t used = 0; text[bytes]; bytes++) {
        if (((unsigned char)text[bytes] & 0xC0) != 0x80 && used++ == width)
            return to_break && text[bytes] != ' ' ? to_break : bytes;
        if (strchr(" ,", text[bytes]))
            to_break = bytes + 1;
    }
    return bytes;
}

/* Row 0 is that of the headings. */
static void draw_row(FILE *out, const struct table *table, size_t row, const size_t *widths) {
    AUTO_FREE const char **rests = allocate(table->column_count, sizeof *rests);
    for (size_t i = 0; i < table->column_count; i++)
        rests[i] = row ? table_cell(table, row - 1, i) : table->columns[i].heading;
    for (bool has_more = true; has_more; fputc('\n', out)) {
        size_t owed = GAP;
        has_more = false;
        for (size_t i = 0; i < table->column_count; i++) {
            bool is_bar = row && table->columns[i].style == COLUMN_BAR && rests[i][0];
            size_t bytes = is_bar ? strlen(rests[i]) : bytes_that_fit(rests[i], widths[i]);
            AUTO_FREE char *part = is_bar ? text_of("%s", bar_label(rests[i], widths[i]).text)
                                          : text_of("%.*s", (int)bytes, rests[i]);
            draw_cell(out, trim_end(part), widths[i], table->columns[i].style == COLUMN_NUMBER,
                      &owed);
            rests[i] += bytes + strspn(rests[i] + bytes, " ");
            has_more |= rests[i][0] != '\0';
        }
    }
}

static void draw_table(const struct rendering *rendering, const struct shape *shape) {
    FILE *out = rendering->out;
    const struct table *table = &shape->table;
    size_t columns = table->column_count;
    AUTO_FREE size_t *widths = allocate(columns, sizeof *widths);
    for (size_t i = 0; i < columns; i++) {
        widths[i] = width_of(table->columns[i].heading);
        for (size_t row = 0; row < table_row_count(table); row++)
            widths[i] = max_size(widths[i], table->columns[i].style == COLUMN_BAR
                                                ? BAR_WIDTH
                                                : width_of(table_cell(table, row, i)));
    }
    if (rendering->is_terminal)
        fit_widths(table, widths, rendering->columns);
    if (!rendering->continues)
        draw_wrapped(rendering, shape->text, false);

    size_t owed = GAP;
    for (size_t i = 0; table_has_groups(table) && i < columns; i += group_span(table, i)) {
        size_t width = span_width(widths, i, group_span(table, i));
        widths[i] += max_size(width, width_of(table->columns[i].group)) - width;
        draw_cell(out, table->columns[i].group, max_size(width, width_of(table->columns[i].group)),
                  false, &owed);
    }
    if (table_has_groups(table))
        fputc('\n', out);
    for (size_t row = rendering->continues; row <= table_row_count(table); row++)
        draw_row(out, table, row, widths);
}

static void draw_text_curve(const struct rendering *rendering, const struct shape *shape) {
    struct shape *table = curve_as_table(shape, true);
    draw_table(rendering, table);
    shape_free(table);
}

static void draw_classic_shape(const struct rendering *rendering, const struct shape *shape) {
    draw_classic(rendering->out, shape->result);
}

/* Warnings go to stderr, and the machine is described only on request. */
static bool is_shown(const struct rendering *rendering, const struct shape *shape) {
    const struct page *page = rendering->page;
    if (shape->kind == SHAPE_TEXT && shape->role == TEXT_WARNING)
        return rendering->shows_warnings;
    if (shape->is_log && rendering->log_was_shown)
        return false;
    if (page->is_summary)
        return shape->in_summary;
    if (shape->summary_only || shape->svg_only || shape->has_table ||
        (text_equal(shape->name.text, "machine") && !page->is_selection))
        return false;
    return !shape->screen_only || rendering->is_terminal || page->is_selection;
}

static void draw_shapes(const struct rendering *rendering) {
    static void (*const draw[SHAPE_KIND_COUNT])(const struct rendering *, const struct shape *) = {
        [SHAPE_HEADING] = draw_heading,       [SHAPE_TEXT] = draw_sentence,
        [SHAPE_TABLE] = draw_table,           [SHAPE_HEAT_MAP] = draw_text_heat_map,
        [SHAPE_CURVE] = draw_text_curve,      [SHAPE_HISTOGRAM] = draw_text_histogram,
        [SHAPE_CLASSIC] = draw_classic_shape,
    };
    const struct shape *last = NULL;
    for (size_t i = 0; i < rendering->page->shape_count; i++) {
        const struct shape *shape = rendering->page->shapes[i];
        if (!is_shown(rendering, shape))
            continue;
        bool follows_on = last && shape->kind == SHAPE_TEXT && last->kind == SHAPE_TEXT;
        if (last && !follows_on && last->kind != SHAPE_HEADING)
            fputc('\n', rendering->out);
        draw[shape->kind](rendering, shape);
        last = shape;
    }
}

/* The mark of doubt becomes one that can be typed and searched for. */
bool render_text(const struct rendering *rendering, struct error *error) {
    (void)error;
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    struct rendering drafted = *rendering;
    drafted.out = allocated(open_memstream(&text, &length));
    draw_shapes(&drafted);
    fclose(drafted.out);
    const char *rest = text;
    for (const char *mark; (mark = strstr(rest, DOUBT_MARK)); rest = mark + strlen(DOUBT_MARK))
        fprintf(rendering->out, "%.*s?", (int)(mark - rest), rest);
    fputs(rest, rendering->out);
    return true;
}

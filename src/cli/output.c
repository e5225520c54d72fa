#include "cli/output.h"

#include "base/file.h"
#include "base/memory.h"
#include "cli/command.h"
#include "results/kinds.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

bool is_fancy_terminal(FILE *stream) {
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(no_colour && no_colour[0]) &&
           !(terminal && text_equal(terminal, "dumb"));
}

static char *expand_host(const char *pattern) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    char *path = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&path, &length));
    for (const char *at = pattern; *at; at++) {
        bool escaped = at[0] == '%' && (at[1] == 'h' || at[1] == '%');
        at += escaped;
        if (escaped && *at == 'h')
            fputs(host, out);
        else
            fputc(*at, out);
    }
    fclose(out);
    return allocated(path);
}

/* With no figure to draw, it is better to say so before measuring than after. */
static bool check_format(enum format format, enum command_id command, struct error *error) {
    const struct kind *only = commands[command].kinds ? kind_named(commands[command].kinds) : NULL;
    if (format == FORMAT_SVG && only && !only->has_drawing)
        return FAIL(error, STATUS_BAD_INPUT, "'%s' has no figure to draw as SVG. Try html.",
                    command_invocation(command).text);
    return format != FORMAT_FOLDED || command == COMMAND_PROFILE || command == COMMAND_REPORT ||
           FAIL(error, STATUS_BAD_INPUT, "only a profile has folded stacks");
}

static bool add_file(struct outputs *outputs, const char *pattern, struct error *error) {
    const struct options *options = outputs->options;
    struct output *file = APPEND(outputs->files, outputs->file_count);
    *file = (struct output){expand_host(pattern), format_of_path(pattern)};
    for (const struct output *other = outputs->files; other < file; other++)
        if (text_equal(other->path, file->path))
            return FAIL(error, STATUS_BAD_INPUT, "--output %s is given twice", file->path);
    if (!file_check_writable(file->path, options->force, error))
        return false;
    const char *suffix = strrchr(basename(file->path), '.');
    if (suffix && (names_match(suffix, ".pdf") || names_match(suffix, ".png")))
        return FAIL(error, STATUS_BAD_INPUT,
                    "ccbench writes no %s. Write a .svg, and convert it with rsvg-convert.",
                    suffix);
    if (file->format == FORMAT_COUNT && options->format == UNSET && suffix)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the suffix of %s names no format. Use .json, .csv, .html, .svg, .tex, .md or "
                    ".txt, or add --format.",
                    file->path);
    if (file->format == FORMAT_COUNT)
        file->format = (enum format)given_or(options->format, FORMAT_TEXT);
    return check_format(file->format, options->command, error);
}

static struct table_choice choice_of(const struct options *options) {
    return (struct table_choice){options->shown_operations, options->states, options->distances,
                                 options->transpose};
}

bool outputs_prepare(struct outputs *outputs, const struct options *options, struct error *error) {
    bool beside_a_command =
        commands[options->command].wraps_a_command && options->operands.count && !options->dry_run;
    *outputs =
        (struct outputs){.options = options,
                         .stream = beside_a_command ? stderr : stdout,
                         .stream_format = (enum format)given_or(options->format, FORMAT_TEXT)};
    const char *kind_names = commands[options->command].kinds;
    if (!check_format(outputs->stream_format, options->command, error) ||
        !table_choice_check(choice_of(options), error) ||
        (options->select && kind_names && !check_selection(options->select, kind_names, error)))
        return false;
    bool to_stdout = false;
    bool format_is_taken = options->format == UNSET;
    for (size_t i = 0; i < options->outputs.count; i++) {
        to_stdout |= text_equal(options->outputs.items[i], "-");
        if (text_equal(options->outputs.items[i], "-"))
            continue;
        if (!add_file(outputs, options->outputs.items[i], error))
            return false;
        format_is_taken |= outputs->files[outputs->file_count - 1].format == outputs->stream_format;
    }
    if (to_stdout)
        outputs->stream = stdout;
    if (to_stdout || !outputs->file_count || !format_is_taken)
        return true;
    /* Beside the files, a measurement is still shown as text. */
    outputs->stream_format = FORMAT_TEXT;
    if (options->command == COMMAND_REPORT || beside_a_command)
        outputs->stream = NULL;
    return true;
}

void outputs_free(struct outputs *outputs) {
    for (size_t i = 0; i < outputs->file_count; i++)
        free(outputs->files[i].path);
    free(outputs->files);
}

static struct rendering rendering_for(const struct outputs *outputs, const struct sources *sources,
                                      const struct page *page, FILE *terminal) {
    struct rendering rendering = {.sources = sources,
                                  .page = page,
                                  .selection = outputs->options->select,
                                  .columns = 100,
                                  .rows = 64,
                                  .shows_warnings = !terminal,
                                  .log_was_shown = terminal && outputs->has_streamed};
    struct winsize size = {0};
    if (!terminal || !isatty(fileno(terminal)))
        return rendering;
    rendering.is_terminal = true;
    rendering.colour = is_fancy_terminal(terminal);
    if (ioctl(fileno(terminal), TIOCGWINSZ, &size) == 0 && size.ws_col) {
        rendering.columns = max_size(size.ws_col, 20);
        rendering.rows = max_size(size.ws_row, 12);
    }
    return rendering;
}

struct rendered {
    char *bytes;
    size_t length;
};

static void rendered_free(struct rendered *rendered) {
    free(rendered->bytes);
}

/* Rendering may fail, so it is done before anything is written. */
static bool render(struct rendering rendering, enum format format, struct rendered *rendered,
                   struct error *error) {
    rendering.out = allocated(open_memstream(&rendered->bytes, &rendered->length));
    bool done = formats[format].render(&rendering, error);
    if (fclose(rendering.out))
        out_of_memory();
    return done;
}

static bool write_stream(const struct outputs *outputs, struct rendering rendering,
                         struct error *error) {
    AUTO(rendered_free) struct rendered rendered = {0};
    if (!render(rendering, outputs->stream_format, &rendered, error))
        return false;
    return (fwrite(rendered.bytes, 1, rendered.length, outputs->stream) == rendered.length &&
            fflush(outputs->stream) == 0) ||
           FAIL(error, STATUS_FAILED, "cannot write the results: %s", strerror(errno));
}

static bool write_file(const struct outputs *outputs, const struct output *file,
                       struct rendering rendering, struct error *error) {
    AUTO(rendered_free) struct rendered rendered = {0};
    return render(rendering, file->format, &rendered, error) &&
           file_write_whole(file->path, rendered.bytes, rendered.length, outputs->options->force,
                            error);
}

static bool build_page(const struct outputs *outputs, const struct sources *sources,
                       const char *selection, struct page *page, struct error *error) {
    return page_build(sources, (enum unit)given_or(outputs->options->unit, UNIT_NS), selection,
                      choice_of(outputs->options), page, error);
}

static void print_warnings(const struct page *page) {
    for (size_t i = 0; i < page->shape_count; i++)
        if (is_warning(page->shapes[i]))
            fprintf(stderr, "warning: %s\n", page->shapes[i]->text);
}

/* Keeps a measurement that no JSON file holds: here, or at home, or else on stderr. */
static void rescue(const struct sources *sources) {
    struct error error;
    AUTO(rendered_free) struct rendered json = {0};
    render((struct rendering){.sources = sources}, FORMAT_JSON, &json, &error);
    const char *const folders[] = {".", getenv("HOME")};
    for (size_t i = 0; i < COUNT_OF(folders) && folders[i]; i++) {
        AUTO_FREE char *path =
            text_of("%s/ccbench-%lld-%d.json", folders[i], (long long)time(NULL), getpid());
        if (!file_write_whole(path, json.bytes, json.length, false, &error))
            continue;
        fprintf(stderr, "ccbench: the results are kept in %s\n", make_printable(path));
        return;
    }
    fprintf(stderr, "ccbench: no file could be written, so here are the results:\n%s", json.bytes);
}

bool outputs_write(const struct outputs *outputs, const struct sources *sources,
                   struct error *error) {
    AUTO(page_free) struct page page = {0};
    struct error page_error = {0};
    bool has_page = build_page(outputs, sources, outputs->options->select, &page, &page_error);
    bool all_written = true;
    /* A report, a comparison or a plan can be made again. */
    bool is_safe = sources->items[0].path || outputs->options->command == COMMAND_COMPARE ||
                   get_flag(sources->items[0].document, "dry_run");
    for (size_t i = 0; i < outputs->file_count + (outputs->stream != NULL); i++) {
        bool is_file = i < outputs->file_count;
        enum format format = is_file ? outputs->files[i].format : outputs->stream_format;
        struct error this_error = page_error;
        struct rendering rendering =
            rendering_for(outputs, sources, &page, is_file ? NULL : outputs->stream);
        if ((has_page || !formats[format].draws_page) &&
            (is_file ? write_file(outputs, &outputs->files[i], rendering, &this_error)
                     : write_stream(outputs, rendering, &this_error))) {
            is_safe |= format == FORMAT_JSON;
            continue;
        }
        if (all_written)
            *error = this_error;
        all_written = false;
    }
    if (!all_written && !is_safe)
        rescue(sources);
    print_warnings(&page);
    return all_written;
}

bool outputs_stream(const struct outputs *outputs, const struct sources *sources, bool continues,
                    struct error *error) {
    AUTO(page_free) struct page page = {0};
    if (!build_page(outputs, sources, NULL, &page, error))
        return false;
    struct rendering rendering = rendering_for(outputs, sources, &page, outputs->stream);
    rendering.continues = continues;
    return write_stream(outputs, rendering, error);
}

#include "base/memory.h"
#include "base/parallel.h"
#include "base/stop.h"
#include "cli/command.h"
#include "results/compare.h"
#include "results/read.h"

bool command_report(struct invocation *invocation, struct error *error) {
    const struct text_list *paths = &invocation->options->operands;
    if (!paths->count)
        return FAIL(error, STATUS_BAD_INPUT,
                    "report needs a file, such as 'ccbench survey --output results.json' writes");
    for (size_t i = 0; i < paths->count; i++) {
        json_t *document = NULL;
        if (!result_file_read(paths->items[i], &document, error)) {
            sources_free(&invocation->shown);
            return false;
        }
        sources_add(&invocation->shown, document, paths->items[i]);
    }
    sources_name(&invocation->shown, invocation->options->anonymous);
    return true;
}

struct reading {
    const char *path;
    bool keeps_pairs;
    json_t *figures; /* the reduced document; null if there is an error */
    struct error error;
};

static void read_figures(void *readings, size_t index) {
    struct reading *reading = (struct reading *)readings + index;
    AUTO_JSON json_t *document = NULL;
    if (!keep_going(&reading->error) ||
        !result_file_read(reading->path, &document, &reading->error))
        return;
    if (reduce_to_figures(document, reading->keeps_pairs))
        reading->figures = json_incref(document);
    else
        error_set(&reading->error, STATUS_BAD_INPUT,
                  "%s: it holds no measured latency, bandwidth or throughput to compare",
                  reading->path);
}

/* Prints each bad file's error, but for the one of a pair that is left in `error`. */
static struct sources read_all_figures(const struct text_list *paths, struct error *error) {
    AUTO_FREE struct reading *readings = allocate(paths->count, sizeof *readings);
    for (size_t i = 0; i < paths->count; i++)
        readings[i] = (struct reading){.path = paths->items[i], .keeps_pairs = paths->count == 2};
    for_each_in_parallel(paths->count, read_figures, readings);
    struct sources sources = {0};
    for (const struct reading *reading = readings; reading < readings + paths->count; reading++) {
        if (reading->figures) {
            sources_add(&sources, reading->figures, reading->path);
            continue;
        }
        *error = reading->error;
        if ((paths->count > 2 || (reading == readings && !readings[1].figures)) && !stop_signal())
            print_error(error);
    }
    return sources;
}

/* In a fleet, a bad file is named and fails the command, but the others are still compared. */
bool command_compare(struct invocation *invocation, struct error *error) {
    const struct options *options = invocation->options;
    const struct text_list *paths = &options->operands;
    if (paths->count < 2)
        return FAIL(error, STATUS_BAD_INPUT,
                    "compare needs two files, or three and more for a fleet");
    AUTO(sources_free) struct sources sources = read_all_figures(paths, error);
    size_t bad = paths->count - sources.count;
    if (bad && paths->count == 2)
        return false;
    struct label bad_files = label_of("%zu of %zu files could not be used", bad, paths->count);
    if (!keep_going(error) || (bad && sources.count < 3))
        return FAIL(error, STATUS_BAD_INPUT, "%s", bad_files.text);
    sources_name(&sources, options->anonymous);

    double least_effect = options->least_effect > 0 ? options->least_effect : 0.05;
    if (options->fail_above > 0 && options->fail_above < least_effect)
        least_effect = options->fail_above;
    struct slowdown worst;
    if (!compare_sources(&sources, least_effect, invocation->document, &worst, error))
        return false;
    if (bad)
        return FAIL(error, STATUS_BAD_INPUT, "%s", bad_files.text);
    if (options->fail_above > 0 && worst.fraction <= options->fail_above && worst.missing_count)
        return FAIL(error, STATUS_CHECK_FAILED,
                    "--fail-above cannot pass %zu figure%s that could not be compared, such as %s",
                    worst.missing_count, plural(worst.missing_count), worst.first_missing.text);
    return options->fail_above == 0 || worst.fraction <= options->fail_above ||
           FAIL(error, STATUS_CHECK_FAILED,
                "in %s, \"%s\" is %.1f%% %s, and --fail-above allows %g%%", worst.machine.text,
                worst.figure.text, 100 * worst.fraction,
                text_starts_with(worst.figure.text, "usable size") ? "worse" : "slower",
                100 * options->fail_above);
}

#include "base/stop.h"
#include "cli/command.h"
#include "results/compare.h"
#include "results/read.h"

#include "base/memory.h"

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

static bool add_figures_of(const char *path, struct sources *sources, struct error *error) {
    AUTO_JSON json_t *document = NULL;
    if (!result_file_read(path, &document, error))
        return false;
    reduce_to_figures(document);
    if (!json_object_size(json_object_get(document, "figures")))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: it holds no measured latency, bandwidth or throughput to compare", path);
    sources_add(sources, json_incref(document), path);
    return true;
}

/* In a fleet, a bad file is named and fails the command, but the others are still compared. */
bool command_compare(struct invocation *invocation, struct error *error) {
    const struct options *options = invocation->options;
    const struct text_list *paths = &options->operands;
    if (paths->count < 2)
        return FAIL(error, STATUS_BAD_INPUT,
                    "compare needs two files, or three and more for a fleet");
    AUTO(sources_free) struct sources sources = {0};
    for (size_t i = 0; i < paths->count && keep_going(error); i++) {
        if (add_figures_of(paths->items[i], &sources, error))
            continue;
        if (paths->count == 2)
            return false;
        print_error(error);
    }
    size_t bad = paths->count - sources.count;
    struct label bad_files = label_of("%zu of %zu files could not be used", bad, paths->count);
    if (!keep_going(error) || (bad && sources.count < 3))
        return FAIL(error, STATUS_BAD_INPUT, "%s", bad_files.text);
    sources_name(&sources, options->anonymous);

    double least_effect = options->least_effect > 0 ? options->least_effect : 0.05;
    if (options->fail_above > 0 && options->fail_above < least_effect)
        least_effect = options->fail_above;
    double worst_slowdown = 0;
    if (!compare_sources(&sources, least_effect, invocation->document, &worst_slowdown, error))
        return false;
    if (bad)
        return FAIL(error, STATUS_BAD_INPUT, "%s", bad_files.text);
    return options->fail_above == 0 || worst_slowdown <= options->fail_above ||
           FAIL(error, STATUS_CHECK_FAILED,
                "a figure is %.1f%% slower, and --fail-above allows %g%%", 100 * worst_slowdown,
                100 * options->fail_above);
}

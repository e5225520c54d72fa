#include "cli/sweep.h"

bool sweep_options_read(const struct options *options, const struct topology *topology,
                        struct sweep_options *sweep, struct error *error) {
    enum { LONGEST_THINK_NS = 1000000 };
    struct sweep_request *request = &sweep->request;
    *request = DEFAULT_SWEEP_REQUEST;
    request->spacing = (enum spacing)given_or(options->placement, SPACING_COMPACT);
    request->home = (int)given_or(options->home, ABSENT);
    if (options->duration_s > 0)
        request->duration_s = options->duration_s;
    if (options->threads_list &&
        !number_list_parse(options->threads_list, MAX_CPUS, &sweep->thread_counts, error))
        return FAIL(error, STATUS_BAD_INPUT, "--threads: %s", error->message);
    if (options->think_list &&
        !number_list_parse(options->think_list, LONGEST_THINK_NS, &sweep->think_ns, error))
        return FAIL(error, STATUS_BAD_INPUT, "--think: %s", error->message);
    if (options->cpus && options->placement != UNSET)
        return FAIL(error, STATUS_BAD_INPUT, "give --cpus or --placement, not both");
    if (options->cpus && !names_match(options->cpus, "all") &&
        !read_distinct_cpus(options->cpus, topology, &sweep->cpus, error))
        return false;
    request->thread_counts = sweep->thread_counts.count ? &sweep->thread_counts : NULL;
    request->think_ns = sweep->think_ns.count ? &sweep->think_ns : NULL;
    request->cpus = sweep->cpus.count ? &sweep->cpus : NULL;
    return true;
}

void sweep_options_free(struct sweep_options *sweep) {
    cpu_list_free(&sweep->cpus);
    number_list_free(&sweep->thread_counts);
    number_list_free(&sweep->think_ns);
}

#include "studies/event.h"

#include "base/memory.h"
#include "cli/command.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct scenarios {
    struct scenario *items;
    size_t count;
    bool all;
};

static void scenarios_free(struct scenarios *scenarios) {
    free(scenarios->items);
}

static bool add_named(const char *list, struct scenarios *scenarios, struct error *error) {
    AUTO_FREE char *names = text_of("%s", list);
    for (char *rest = names; rest;) {
        const char *name = strsep(&rest, ",");
        name += strspn(name, " ");
        const struct event *event = events;
        bool all = names_match(name, "all");
        if (!all && !event_find(name, &event, error))
            return FAIL(error, error->status, "-t: %s", error->message);
        for (size_t i = 0; i < (all ? event_count : 1); i++)
            *APPEND(scenarios->items, scenarios->count) = scenario_of_event(event + i);
        scenarios->all |= all;
    }
    return true;
}

static bool find_scenarios(const struct options *options, struct scenarios *scenarios,
                           struct error *error) {
    if (options->steps && options->events.count)
        return FAIL(error, STATUS_BAD_INPUT, "give -t or --steps, not both");
    if (options->steps)
        return scenario_of_steps(options->steps, APPEND(scenarios->items, scenarios->count),
                                 error) ||
               FAIL(error, STATUS_BAD_INPUT, "--steps: %s", error->message);
    /* As with any classic flag, the last one given counts. */
    return add_named(options->events.count ? options->events.items[options->events.count - 1]
                     : options->list       ? "all"
                                           : "0",
                     scenarios, error);
}

static bool find_fence(const char *text, size_t *fence, struct error *error) {
    int64_t number = 0;
    if (!text)
        return true;
    bool found = isalpha((unsigned char)text[0])
                     ? parse_name(text, NAMES_IN(fences, FENCE_COUNT, name), "fence", fence, error)
                     : parse_integer(text, 0, FENCE_NUMBER_COUNT - 1, &number, error);
    if (!isalpha((unsigned char)text[0]))
        *fence = (size_t)number;
    return found || FAIL(error, STATUS_BAD_INPUT, "-e: %s", error->message);
}

static bool read_settings(const struct options *options, struct trial_settings *settings,
                          struct error *error) {
    *settings = common_settings(options);
    settings->home = (int)given_or(options->home, ABSENT);
    settings->batch = count_or(options->batch, 0);
    settings->flush_first = options->flush;

    settings->chase_bytes = count_or(options->memory_bytes, settings->chase_bytes);
    while (settings->lines / 2 >= count_or(options->stride, MOST_LINES))
        settings->lines /= 2;
    if (settings->batch > settings->lines)
        return FAIL(error, STATUS_BAD_INPUT, "--batch %zu needs as many lines, and -s gives %zu",
                    settings->batch, settings->lines);
    return find_fence(options->fence, &settings->fence, error);
}

static bool read_roles(const struct options *options, struct cpu_list *listed,
                       struct role_request *roles, struct error *error) {
    *roles = (struct role_request){.thread_count = count_or(options->threads, 0),
                                   .has_others_offset = options->others_offset != UNSET,
                                   .others_offset = (int)given_or(options->others_offset, 0),
                                   .listed = listed};
    bool named = roles->has_others_offset;
    for (size_t role = 0; role < NAMED_ROLE_COUNT; role++) {
        roles->named[role] = (int)given_or(options->cpu[role], ABSENT);
        named |= roles->named[role] != ABSENT;
    }
    if (!options->cpus)
        return true;
    if (named)
        return FAIL(error, STATUS_BAD_INPUT,
                    "--cpus names every thread's CPU, so leave out -x, -y, -z and -o");
    if (!cpu_list_parse(options->cpus, listed, error))
        return FAIL(error, STATUS_BAD_INPUT, "--cpus: %s", error->message);
    return !roles->thread_count || roles->thread_count == listed->count ||
           FAIL(error, STATUS_BAD_INPUT, "-c asks for %zu threads, and --cpus names %zu",
                roles->thread_count, listed->count);
}

static bool list_events(const struct session *session, const struct event_request *request,
                        struct error *error) {
    if (!roles_check(session->topology, &request->roles, error))
        return false;
    for (const struct scenario *scenario = request->scenarios;
         scenario < request->scenarios + request->scenario_count; scenario++) {
        const struct event *event = NULL;
        struct error reason;
        struct label number = event_find(scenario->event.name, &event, &reason)
                                  ? label_of("%td", event - events)
                                  : label_of("-");
        AUTO(trial_free) struct trial trial = {0};
        bool runs = trial_plan(session->topology, &session->port, scenario, &request->roles,
                               &request->settings, &trial, &reason);
        printf("%2s  %-23s  %s\n", number.text, scenario->event.name, scenario->event.description);
        if (!runs)
            printf("      not here: %s\n", reason.message);
    }
    printf("Each runs here, unless it says otherwise.\n");
    return true;
}

bool command_event(struct invocation *invocation, struct session *session, struct error *error) {
    const struct options *options = invocation->options;
    AUTO(scenarios_free) struct scenarios scenarios = {0};
    AUTO(cpu_list_free) struct cpu_list listed = {0};
    struct event_request request = {
        .samples = count_or(options->samples, 0),
        .precision = options->precision,
        .limit_s = options->limit_s,
        .runs = count_or(options->runs, 1),
        .printed_samples = count_or(options->printed, options->verbose ? 100 : 0),
        .shows_size = options->memory_bytes != UNSET,
        .verifier = options->verify ? verify_with_counters : NULL,
    };
    if (!find_scenarios(options, &scenarios, error) ||
        !read_settings(options, &request.settings, error) ||
        !read_roles(options, &listed, &request.roles, error))
        return false;
    request.scenarios = scenarios.items;
    request.scenario_count = scenarios.count;
    request.skip_what_cannot_run = scenarios.all;
    /* In another format, the list is the plan of every event. */
    invocation->is_written = options->list && invocation->outputs.stream_format == FORMAT_TEXT &&
                             !invocation->outputs.file_count;
    return invocation->is_written ? list_events(session, &request, error)
                                  : study_events(session, &request, error);
}

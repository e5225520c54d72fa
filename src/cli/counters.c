/* The commands that use hardware counters. */

#include "base/memory.h"
#include "cli/command.h"
#include "counters/event_file.h"
#include "counters/job.h"
#include "counters/l3.h"
#include "counters/tables.h"
#include "counters/verify.h"

#include <inttypes.h>

struct streaming {
    struct invocation *invocation;
    size_t pieces;
    bool refreshes;
};

static bool show_interval(void *context, json_t *result, struct error *error) {
    struct streaming *streaming = context;
    struct outputs *outputs = &streaming->invocation->outputs;
    AUTO(sources_free) struct sources piece = {0};
    sources_add(&piece,
                json_pack("{s:O, s:[O]}", "machine",
                          json_object_get(streaming->invocation->document, "machine"), "results",
                          result),
                NULL);
    sources_name(&piece, outputs->options->anonymous);
    if (streaming->refreshes)
        fputs("\033[H\033[J", outputs->stream);
    return outputs_stream(outputs, &piece, streaming->pieces++ > 0 && !streaming->refreshes, error);
}

static bool start_job(struct invocation *invocation, bool needs_command, struct counting_job *job,
                      struct error *error) {
    const struct options *options = invocation->options;
    *job = (struct counting_job){.words = options->operands.items,
                                 .word_count = options->operands.count,
                                 .dry_run = options->dry_run,
                                 .document = invocation->document,
                                 .interval_s = (double)given_or(options->interval_ms, 0) / 1000};
    bool counts = !options->dry_run && !options->list;
    if (options->cpu_model && counts)
        return FAIL(error, STATUS_BAD_INPUT,
                    "--cpu-model goes with --dry-run: another processor's encodings would count "
                    "something else here");
    if (needs_command && counts && !job->word_count)
        return FAIL(error, STATUS_BAD_INPUT, "give the command to measure: %s -- ./program",
                    command_invocation(options->command).text);
    if (!processor_find(options->cpu_model, &job->processor, error))
        return false;
    if (options->event_file && !(job->processor.listed_events = invocation->listed_events =
                                     event_file_read(options->event_file, &job->processor, error)))
        return FAIL(error, error->status, "--event-file: %s", error->message);
    struct identity identity =
        job->processor.is_this_machine
            ? identity_read("", 0)
            : (struct identity){.model = label_of("%s", job->processor.model->words)};
    describe_identity(invocation->document, &identity);
    return true;
}

static void end_job(struct invocation *invocation, const struct counting_job *job) {
    invocation->exit_status = job->exit_status;
    invocation->is_partial = job->is_partial;
}

static void list_events(const struct processor *processor) {
    printf("Generic events:\n");
    for (size_t i = 0; i < generic_event_count; i++)
        printf("  %s\n", generic_events[i].name);
    printf("\nNames for what each processor counts in its own way:\n");
    for (size_t i = 0; i < alias_count; i++) {
        struct event_code code;
        struct error unused;
        if ((!i || !text_equal(aliases[i].name, aliases[i - 1].name)) &&
            event_resolve(processor, aliases[i].name, &code, &unused))
            printf("  %-16s %-12s %s\n", aliases[i].name, aliases[i].other_name,
                   code.counted_as.text);
    }
    printf("\nBuilt in for %s:\n", processor_words(processor));
    for (const struct native_event *event = native_events;
         event < native_events + native_event_count; event++)
        if (is_design(processor, event->designs))
            printf("  %-46s 0x%04" PRIx64 "\n", event->name, event->config);
    for (size_t i = 0; i < l3_event_count && is_design(processor, ZEN); i++)
        printf("  %-46s the whole machine's L3\n", l3_events[i].name);
    if (processor->listed_events)
        printf("\nFrom --event-file:\n");
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach ((json_t *)processor->listed_events, name, entry)
        if (event_file_encode(entry, &(struct perf_event_attr){0}, &(struct error){0}))
            printf("  %s\n", make_printable(label_of("%s", name).text));
    printf("\nFrom libpfm4%s:\n", processor->is_this_machine ? " and the kernel" : "");
    list_libpfm_events(processor, stdout);
    if (processor->is_this_machine)
        list_sysfs_events(processor, stdout);
    printf("\nAlso rNNNN, pmu/field=value/ and mem:ADDRESS/LENGTH:w. Add :u or :k for user or "
           "kernel mode alone.\n\nFor --cpu-model:");
    for (size_t i = 0; i < model_count; i++)
        printf(" %s", models[i].name);
    printf("\n");
}

bool command_stat(struct invocation *invocation, struct error *error) {
    const struct options *options = invocation->options;
    struct counting_job job;
    if (!start_job(invocation, true, &job, error))
        return false;
    if (options->list) {
        list_events(&job.processor);
        return true;
    }
    struct streaming streaming = {.invocation = invocation};
    job.context = &streaming;
    if (invocation->outputs.stream && invocation->outputs.stream_format == FORMAT_TEXT)
        job.show_interval = show_interval;
    bool done = count_command(&job,
                              &(struct stat_request){options->events.items, options->events.count,
                                                     options->ports, options->cache},
                              error);
    invocation->outputs.has_streamed = streaming.pieces;
    end_job(invocation, &job);
    return done;
}

bool command_profile(struct invocation *invocation, struct error *error) {
    const struct options *options = invocation->options;
    struct counting_job job;
    if (!start_job(invocation, true, &job, error))
        return false;
    if (options->events.count > 1)
        return FAIL(error, STATUS_BAD_INPUT, "profile samples one event");
    if (options->simulate && options->period != UNSET)
        return FAIL(error, STATUS_BAD_INPUT,
                    "--simulate counts every miss, so it takes no --period");
    struct profile_request request = {.event = options->events.count ? options->events.items[0]
                                                                     : "llc-miss",
                                      .period = count_or(options->period, 0),
                                      .top = count_or(options->top, 20)};
    bool done = (options->simulate ? simulate_command : sample_command)(&job, &request, error);
    end_job(invocation, &job);
    return done;
}

bool command_sharing(struct invocation *invocation, struct error *error) {
    const struct options *options = invocation->options;
    struct counting_job job;
    if (!start_job(invocation, true, &job, error) ||
        !find_sharing(&job, !options->no_watchpoints, error))
        return false;
    end_job(invocation, &job);
    double share = 0;
    FOR_EACH_ITEM (line, json_object_get(document_find(invocation->document, "sharing"), "lines"))
        share += get_number(line, "share");
    /* The command's own failure comes first. */
    return options->fail_above == 0 || share <= options->fail_above || job.exit_status ||
           FAIL(error, STATUS_CHECK_FAILED,
                "shared lines take %.1f%% of the run, and --fail-above allows %g%%", 100 * share,
                100 * options->fail_above);
}

bool command_l3(struct invocation *invocation, struct error *error) {
    struct outputs *outputs = &invocation->outputs;
    struct counting_job job;
    if (!start_job(invocation, false, &job, error))
        return false;
    if (!job.word_count && job.interval_s == 0)
        job.interval_s = 1;
    bool is_text = outputs->stream_format == FORMAT_TEXT;
    struct streaming streaming = {.invocation = invocation,
                                  .refreshes = outputs->stream && is_text && !job.word_count &&
                                               is_fancy_terminal(outputs->stream)};
    job.context = &streaming;
    if (outputs->stream && (is_text || outputs->stream_format == FORMAT_CSV))
        job.show_interval = show_interval;
    bool done = watch_l3(&job, invocation->options->duration_s, error);
    outputs->has_streamed = streaming.pieces;
    /* A log in CSV has its header and its rows already. */
    if (streaming.pieces && !is_text)
        outputs->stream = NULL;
    end_job(invocation, &job);
    return done;
}

bool validate_with_counters(struct invocation *invocation, const char *names, struct error *error) {
    struct counting_job job;
    return start_job(invocation, false, &job, error) &&
           validate_counters(&job, names, count_or(invocation->options->runs, 100), error);
}

bool verify_with_counters(struct engine *engine, const struct trial *trial, json_t *result,
                          struct error *error) {
    struct processor processor = processor_under("");
    return verify_sources(&processor, engine, trial, result, error);
}

const char *microarchitecture_here(void) {
    struct processor processor;
    struct error error;
    return processor_find(NULL, &processor, &error) && processor.model ? processor.model->words
                                                                       : NULL;
}

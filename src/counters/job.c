#include "counters/job.h"

#include "base/memory.h"

#include <string.h>

json_t *job_new_result(const struct counting_job *job, const char *kind) {
    json_t *result = json_pack("{s:s, s:[]}", "kind", kind, "warnings");
    put_text(result, "processor", job->processor.model ? job->processor.model->words : NULL);
    AUTO_FREE char *command = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&command, &length));
    for (size_t i = 0; i < job->word_count; i++)
        write_shell_word(job->words[i], out);
    fclose(out);
    put_text(result, "command", length ? command + 1 : NULL);
    return result;
}

void job_add_result(const struct counting_job *job, json_t *result) {
    put_flag(job->document, "dry_run", job->dry_run);
    json_array_append(json_object_get(job->document, "results"), result);
}

void job_end(struct counting_job *job, const struct child *child, json_t *result) {
    put_id(result, "exit_status", job->exit_status = child->exit_status);
    if (child->fatal_signal)
        result_warn(
            result, "command_killed",
            label_of(
                "The command was ended by a signal (%s), so this covers only part of its work.",
                strsignal(child->fatal_signal))
                .text);
    if (child->left_processes)
        result_warn(result, "processes_left",
                    "The command left processes running, and what they did after its end is not "
                    "counted. Make it wait for them.");
    job->is_partial = child->fatal_signal || child->left_processes;
}

bool job_confine(const struct counting_job *job, const struct child *child,
                 const struct event_code *code, json_t *result, struct error *error) {
    struct label cpus = cpus_that_count(&job->processor, code);
    if (cpus.text[0])
        result_warn(
            result, "one_kind_of_core",
            label_of(
                "%.60s exists on only one kind of core, so the command was kept on CPUs %.100s.",
                code->name.text, cpus.text)
                .text);
    return child_confine(child, cpus.text, error);
}

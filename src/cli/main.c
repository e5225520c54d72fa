#include "base/memory.h"
#include "base/stop.h"
#include "cli/command.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void out_of_memory(void) {
    fputs("ccbench: out of memory\n", stderr);
    _exit(STATUS_FAILED);
}

static void *allocate_for_json(size_t bytes) {
    return allocated(malloc(bytes));
}

/* A signal lets finished results be written. `timeout` and a closing shell each send theirs twice,
 * so only a second Ctrl-C, which comes from the terminal, ends the program at once. */
static void on_stop_signal(int number, siginfo_t *origin, void *context) {
    (void)context;
    if (!stop_signal()) {
        stop_request(number);
    } else if (number == SIGINT && origin->si_code == SI_KERNEL) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

/* The write that passed `ulimit -f` then fails with an error. Unlike SIG_IGN, this is not passed on
 * to a wrapped command. */
static void on_file_too_large(int number) {
    (void)number;
}

static void catch_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before;
        sigaction(numbers[i], NULL, &before);
        /* Under nohup, the run goes on. */
        if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN)
            sigaction(numbers[i],
                      &(struct sigaction){.sa_sigaction = on_stop_signal, .sa_flags = SA_SIGINFO},
                      NULL);
    }
    signal(SIGXFSZ, on_file_too_large);
}

static char *command_line_of(int argc, char **argv) {
    char *line = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&line, &length));
    fputs("ccbench", out);
    for (int i = 1; i < argc; i++)
        write_shell_word(argv[i], out);
    fclose(out);
    return allocated(line);
}

static json_t *new_document(const char *command_line) {
    json_t *document = document_new();
    json_t *tool = json_object_get(document, "tool");
    char date[32] = "";
    struct tm parts;
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){time(NULL)}, &parts));
    put_text(tool, "version", CCBENCH_VERSION);
    put_text(tool, "compiler", __VERSION__);
    put_text(tool, "command_line", command_line);
    put_text(tool, "date", date);
    return document;
}

/* What has finished is written whatever happened after it. */
static int run(const struct options *options, const char *command_line) {
    const struct command *command = &commands[options->command];
    struct invocation invocation = {.options = options, .document = new_document(command_line)};
    struct error error = {0};
    bool done = outputs_prepare(&invocation.outputs, options, &error) &&
                (command->run ? command->run : run_on_machine)(&invocation, &error);
    if (json_array_size(json_object_get(invocation.document, "results")) &&
        !invocation.shown.count) {
        put_flag(invocation.document, "complete",
                 !stop_signal() && !invocation.is_partial &&
                     (done || error.status == STATUS_CHECK_FAILED));
        json_t *machine = json_object_get(invocation.document, "machine");
        if (get_text(machine, "kernel")[0])
            put_text(machine, "microarchitecture", microarchitecture_here());
        sources_add(&invocation.shown, json_incref(invocation.document), NULL);
        sources_name(&invocation.shown, options->anonymous);
    }
    struct error output_error = {0};
    bool written = invocation.is_written || !invocation.shown.count ||
                   outputs_write(&invocation.outputs, &invocation.shown, &output_error);
    if (!done && !stop_signal())
        print_error(&error);
    if (!written)
        print_error(&output_error);
    sources_free(&invocation.shown);
    json_decref(invocation.document);
    json_decref(invocation.listed_events);
    outputs_free(&invocation.outputs);
    return !written ? (int)output_error.status : !done ? (int)error.status : invocation.exit_status;
}

int main(int argc, char **argv) {
    json_set_alloc_funcs(allocate_for_json, free);
    catch_signals();
    /* Parsing reorders the arguments. */
    AUTO_FREE char *command_line = command_line_of(argc, argv);
    AUTO(options_free) struct options options = {0};
    struct error error;
    if (!options_parse(argc, argv, &options, &error)) {
        print_error(&error);
        return (int)error.status;
    }
    int status = STATUS_DONE;
    if (options.help)
        print_help(options.command);
    else if (options.version)
        puts("ccbench " CCBENCH_VERSION);
    else
        status = run(&options, command_line);
    if (status == STATUS_DONE && (fflush(stdout) || ferror(stdout))) {
        fprintf(stderr, "ccbench: cannot write to standard output: %s\n", strerror(errno));
        status = STATUS_FAILED;
    }
    if (stop_signal()) {
        signal(stop_signal(), SIG_DFL);
        raise(stop_signal());
    }
    return status;
}

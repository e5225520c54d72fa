#include "cli/command.h"
#include "engine/trial.h"

static void print_options(enum command_id command) {
    printf("\nOptions:\n");
    for (const struct option_row *row = option_rows; row < option_rows + option_row_count; row++) {
        if (!row_applies(row, command))
            continue;
        struct label spelling = label_of(
            "%s --%s", row->letter ? label_of("-%c,", row->letter).text : "   ", row->name);
        if (row->value_name)
            label_add(&spelling, " ", "%s", row->value_name);
        printf("  %-26s %s\n", spelling.text, row->help);
    }
}

void print_help(enum command_id id) {
    const struct command *command = &commands[id];
    printf("Usage: %s [OPTION]...%s%s\n  %s\n", command_invocation(id).text,
           command->operands ? " " : "", command->operands ? command->operands : "",
           command->summary);
    if (id != COMMAND_EVENT) {
        print_options(id);
        return;
    }
    printf("\nExamples:\n  ccbench -t LOAD_FROM_MODIFIED -x 0 -y 1\n  ccbench survey --output "
           "results.json --output results.html\n");
    printf("\nCommands, each with its own --help:\n");
    for (size_t i = 1; i < COMMAND_COUNT; i++)
        printf("  %-9s %s\n", commands[i].name, commands[i].summary);
    print_options(id);
    printf("\nFences, after loads / after stores:\n");
    for (size_t i = 0; i < FENCE_NUMBER_COUNT; i++)
        printf("%s%zu: %s", i % 5 ? ", " : i ? ",\n  " : "  ", i, fences[i].name);
    printf("\n\nSupported events: \n");
    for (size_t i = 0; i < event_count; i++)
        printf("      %2zu - %s\n", i, events[i].name);
}

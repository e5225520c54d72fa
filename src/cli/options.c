#include "cli/options.h"

#include "base/memory.h"
#include "base/text.h"
#include "cli/command.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_ROW_KEY = 256 };

static bool store(const struct option_row *row, const char *text, void *field,
                  struct error *error) {
    size_t index = 0;
    switch (row->type) {
    case VALUE_FLAG:
        return *(bool *)field = true;
    case VALUE_INTEGER:
        return parse_integer(text, row->low, row->high, field, error);
    case VALUE_SIZE:
        return parse_size(text, row->low, row->high, field, error);
    case VALUE_PERCENTAGE:
        return parse_percentage(text, field, error);
    case VALUE_DURATION:
        return parse_duration(text, field, error);
    case VALUE_CHOICE:
        if (!parse_name(text, row->choices(), row->name, &index, error))
            return false;
        *(int64_t *)field = (int64_t)index;
        break;
    case VALUE_TEXT:
        *(const char **)field = text;
        break;
    case VALUE_TEXTS:
        *APPEND(((struct text_list *)field)->items, ((struct text_list *)field)->count) = text;
    }
    return text[0] || FAIL(error, STATUS_BAD_INPUT, "the value is empty");
}

static const struct option_row *row_of_key(int key, enum command_id command) {
    if (key >= FIRST_ROW_KEY)
        return &option_rows[key - FIRST_ROW_KEY];
    for (size_t i = 0; key && i < option_row_count; i++)
        if (option_rows[i].letter == key && row_applies(&option_rows[i], command))
            return &option_rows[i];
    return NULL;
}

static struct label spelling_of(const struct option_row *row, int key) {
    return key >= FIRST_ROW_KEY ? label_of("--%s", row->name) : label_of("-%c", key);
}

static bool refuse_option(int key, const char *word, const struct option *known, size_t known_count,
                          enum command_id command, struct error *error) {
    const struct option_row *row = row_of_key(optopt, command);
    if (row)
        return FAIL(error, STATUS_BAD_INPUT, "%s %s", spelling_of(row, optopt).text,
                    key == ':' ? "needs a value" : "takes no value");
    struct label typed =
        optopt ? label_of("-%c", optopt) : label_of("%.*s", (int)strcspn(word, "="), word);
    const char *nearest = optopt == 'o'   ? "output"
                          : optopt == 'f' ? "format"
                          : optopt
                              ? NULL
                              : nearest_name(typed.text + 2, NAMES_IN(known, known_count, name));
    return FAIL(error, STATUS_BAD_INPUT, "unknown option %s.%s\n'%s --help' shows the options.",
                typed.text, nearest ? label_of(" Did you mean --%s?", nearest).text : "",
                command_invocation(command).text);
}

static bool refuse_operand(const char *word, enum command_id command, struct error *error) {
    size_t index = 0;
    if (command == COMMAND_EVENT &&
        parse_name(word, NAMES_IN(commands, COMMAND_COUNT, name), "command", &index, error))
        return FAIL(error, STATUS_BAD_INPUT, "the command comes before its options: ccbench %s ...",
                    word);
    return FAIL(error, STATUS_BAD_INPUT,
                "'%s' belongs to no option.%s\n'%s --help' shows the options.", word,
                format_of_path(word) != FORMAT_COUNT ? " To write that file, use --output." : "",
                command_invocation(command).text);
}

static bool find_command(int argc, char **argv, enum command_id *command, struct error *error) {
    size_t index = COMMAND_EVENT;
    if (argc > 1 && argv[1][0] != '-' &&
        !parse_name(argv[1], NAMES_IN(commands, COMMAND_COUNT, name), "command", &index, error))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s\nTo measure one event, use -t EVENT. 'ccbench --help' shows the rest.",
                    error->message);
    *command = (enum command_id)index;
    return true;
}

bool options_parse(int argc, char **argv, struct options *options, struct error *error) {
    *options = (struct options){0};
    if (!find_command(argc, argv, &options->command, error))
        return false;
    const struct command *command = &commands[options->command];
    argc -= command->name != NULL;
    argv += command->name != NULL;

    /* '+' stops at the first operand, whose own options are not ours. */
    struct label letters = label_of("%s:", command->wraps_a_command ? "+" : "");
    AUTO_FREE struct option *known = allocate(option_row_count + 1, sizeof *known);
    size_t known_count = 0;
    for (size_t i = 0; i < option_row_count; i++) {
        const struct option_row *row = &option_rows[i];
        if (row->type == VALUE_INTEGER || row->type == VALUE_SIZE || row->type == VALUE_CHOICE)
            *(int64_t *)((char *)options + row->offset) = UNSET;
        if (!row_applies(row, options->command))
            continue;
        known[known_count++] =
            (struct option){row->name, row->type == VALUE_FLAG ? no_argument : required_argument,
                            NULL, FIRST_ROW_KEY + (int)i};
        if (row->letter)
            label_add(&letters, "", "%c%s", row->letter, row->type == VALUE_FLAG ? "" : ":");
    }
    optind = 0;
    for (int key; (key = getopt_long(argc, argv, letters.text, known, NULL)) != -1;) {
        const struct option_row *row = row_of_key(key, options->command);
        if (!row)
            return refuse_option(key, argv[optind - 1], known, known_count, options->command,
                                 error);
        if (!store(row, optarg, (char *)options + row->offset, error))
            return FAIL(error, STATUS_BAD_INPUT, "%s: %s", spelling_of(row, key).text,
                        error->message);
    }
    for (int i = optind; i < argc; i++)
        *APPEND(options->operands.items, options->operands.count) = argv[i];
    return command->operands || !options->operands.count ||
           refuse_operand(options->operands.items[0], options->command, error);
}

void options_free(struct options *options) {
    free(options->operands.items);
    free(options->outputs.items);
    free(options->events.items);
}

/* The manual page and the shell completions, from the tables that the parser itself reads. */

#include "base/memory.h"
#include "cli/command.h"
#include "engine/doubt.h"

#include <string.h>

#define FOR_EACH_OPTION(row, command)                                                              \
    for (const struct option_row *(row) = option_rows; (row) < option_rows + option_row_count;     \
         (row)++)                                                                                  \
        if (row_applies(row, command))

static bool takes_a_file(const struct option_row *row) {
    return row->value_name && text_equal(row->value_name, "FILE");
}

static void print_choices(struct name_table choices) {
    for (size_t i = 0; i < choices.count; i++)
        if (name_at(choices, i))
            printf(" %s", name_at(choices, i));
}

static void print_roff(const char *before, const char *text, const char *after) {
    printf("%s\\&", before);
    for (; *text; text++) {
        if (*text == '\'')
            fputs("\\(aq", stdout);
        else
            printf("%s%c", *text == '-' ? "\\" : "", *text);
    }
    fputs(after, stdout);
}

static void print_manual(void) {
    printf(".TH CCBENCH 1 \"\" \"ccbench %s\" \"User Commands\"\n.ad l\n.nh\n.SH NAME\nccbench \\- "
           "measure what it costs to share a cache line\n.SH SYNOPSIS\n.nf\n",
           CCBENCH_VERSION);
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        printf("\\fB%s\\fR [\\fIOPTION\\fR]...", command_invocation(id).text);
        print_roff(" ", commands[id].operands ? commands[id].operands : "", "\n");
    }
    printf(".fi\n.SH DESCRIPTION\nOne core puts a cache line in a chosen coherence state and "
           "place, and another times a load, store or atomic on it.\n"
           "Results go to standard output, and warnings to standard error.\nCPUs and nodes have "
           "their OS numbers.\n"
           "For a new machine, start with\n.BR \"ccbench survey\" .\n.SH COMMANDS\n");
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        printf(".SS %s\n", command_invocation(id).text);
        print_roff("", commands[id].summary, ".\n");
        FOR_EACH_OPTION(row, id) {
            printf(".TP\n%s", row->letter ? label_of("\\fB\\-%c\\fR, ", row->letter).text : "");
            print_roff("\\fB\\-\\-", row->name, "\\fR");
            print_roff(" \\fI", row->value_name ? row->value_name : "", "\\fR\n");
            print_roff("", row->help, "\n");
        }
    }
    printf(".SH EVENTS\n");
    for (size_t i = 0; i < event_count; i++)
        printf(".TP\n%zu \\fB%s\\fR\n%s\n", i, events[i].name, events[i].description);
    printf(".SH WARNINGS\n");
    for (size_t i = 0; i < DOUBT_COUNT; i++)
        print_roff(label_of(".TP\n.B %s\n", doubt_infos[i].code).text, doubt_infos[i].message,
                   "\n");
    printf(".SH EXIT STATUS\n.TP\n0\nDone.\n.TP\n1\nFailed while running.\n.TP\n2\nBad usage or "
           "bad input.\n.TP\n3\nThis machine cannot do it.\n"
           ".TP\n4\nA check that was asked for did not hold.\n.PP\nstat, profile and l3 otherwise "
           "exit as their command did.\n"
           ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nTurns off colour and the progress bar.\n.SH SEE "
           "ALSO\n.BR lstopo (1),\n.BR numactl (8),\n.BR taskset (1).\n"
           "The method and the file format are described in ccbench's documentation folder.\n");
}

static void print_bash(void) {
    printf("# bash completion for ccbench\n_ccbench() {\n  local word=${COMP_WORDS[COMP_CWORD]} "
           "before=${COMP_WORDS[COMP_CWORD-1]} choices=\n  case ${COMP_WORDS[1]} in\n");
    /* The main job has no name, so its pattern takes all the rest and must come last. */
    for (enum command_id id = COMMAND_COUNT; id-- > 0;) {
        printf("  %s)\n    case $before in\n", commands[id].name ? commands[id].name : "*");
        FOR_EACH_OPTION(row, id) {
            if (row->type == VALUE_FLAG)
                continue;
            printf("    --%s%s) choices='", row->name,
                   row->letter ? label_of("|-%c", row->letter).text : "");
            if (row->choices)
                print_choices(row->choices());
            printf("' ;;\n");
        }
        printf("    *) %schoices='", commands[id].operands ? "[[ $word == -* ]] && " : "");
        FOR_EACH_OPTION(row, id) printf(" --%s", row->name);
        printf("' ;;\n    esac ;;\n");
    }
    printf("  esac\n  [[ $COMP_CWORD == 1 && $word != -* ]] && choices='");
    print_choices(NAMES_IN(commands, COMMAND_COUNT, name));
    printf("'\n  mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\")\n}\ncomplete -o "
           "default -F _ccbench ccbench\n");
}

static void print_zsh_option(const struct option_row *row, const char *spelling) {
    printf(" \\\n    \"%s%s[%s]", row->type == VALUE_TEXTS ? "*" : "", spelling, row->help);
    if (row->value_name)
        printf(":%s:%s", row->value_name, takes_a_file(row) ? "_files" : row->choices ? "(" : " ");
    if (row->choices)
        print_choices(row->choices());
    printf("%s\"", row->choices ? ")" : "");
}

static void print_zsh(void) {
    printf("#compdef ccbench\ncase $words[2] in\n");
    for (enum command_id id = COMMAND_COUNT; id-- > 0;) {
        const struct command *command = &commands[id];
        printf("%s)\n%s  _arguments -S", command->name ? command->name : "*",
               command->name ? "  shift words; (( CURRENT-- ))\n" : "");
        FOR_EACH_OPTION(row, id) {
            print_zsh_option(row, label_of("--%s", row->name).text);
            if (row->letter)
                print_zsh_option(row, label_of("-%c", row->letter).text);
        }
        if (command->operands)
            printf(" \\\n    '%s'",
                   command->wraps_a_command ? "*:::command:_normal" : "*:file:_files");
        if (!command->name) {
            printf(" \\\n    '1:command:(");
            print_choices(NAMES_IN(commands, COMMAND_COUNT, name));
            printf(")'");
        }
        printf(" ;;\n");
    }
    printf("esac\n");
}

bool command_generate(struct invocation *invocation, struct error *error) {
    static const struct {
        const char *name;
        void (*print)(void);
    } outputs[] = {{"man", print_manual}, {"bash", print_bash}, {"zsh", print_zsh}};
    const struct text_list *operands = &invocation->options->operands;
    size_t index = 0;
    if (operands->count != 1)
        return FAIL(error, STATUS_BAD_INPUT, "generate needs one of man, bash and zsh");
    if (!parse_name(operands->items[0], NAMES_IN(outputs, COUNT_OF(outputs), name), "file", &index,
                    error))
        return false;
    outputs[index].print();
    return true;
}

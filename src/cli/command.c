#include "cli/command.h"

#include <string.h>

const struct command commands[COMMAND_COUNT] = {
    [COMMAND_EVENT] = {.summary = "time one operation on a cache line in one state and place",
                       .kinds = "event",
                       .study = command_event},
    [COMMAND_TABLE] = {.name = "table",
                       .summary = "every operation, state and distance",
                       .kinds = "table",
                       .study = command_table},
    [COMMAND_MATRIX] = {.name = "matrix",
                        .summary =
                            "one event between every pair of CPUs, and the groups that it reveals",
                        .kinds = "matrix",
                        .study = command_matrix},
    [COMMAND_MEMORY] = {.name = "memory",
                        .summary = "latency against working-set size; cache levels; node to node",
                        .kinds = "memory",
                        .study = command_memory},
    [COMMAND_CONTEND] = {.name = "contend",
                         .summary =
                             "1 to N threads on one line: throughput, fairness, false sharing",
                         .kinds = "contend",
                         .study = command_contend},
    [COMMAND_LOCKS] = {.name = "locks",
                       .summary = "locks, your own included: hand-over, throughput and fairness",
                       .kinds = "locks",
                       .study = command_locks_here,
                       .run = command_locks},
    [COMMAND_SURVEY] =
        {.name = "survey",
         .summary = "table, matrix, memory, contend, doctor and validate inside a time budget",
         .kinds = "survey doctor validate table transfers memory matrix contend",
         .study = command_survey},
    [COMMAND_DOCTOR] = {.name = "doctor",
                        .summary =
                            "whether this machine can give trustworthy numbers, and how to fix it",
                        .kinds = "doctor",
                        .study = command_doctor},
    [COMMAND_REPORT] = {.name = "report",
                        .operands = "FILE...",
                        .summary = "saved results, or another tool's matrix, in any format",
                        .run = command_report},
    [COMMAND_COMPARE] = {.name = "compare",
                         .operands = "FILE FILE...",
                         .summary =
                             "what differs between two runs, or which machine of a fleet is odd",
                         .kinds = "comparison",
                         .run = command_compare},
    [COMMAND_STAT] = {.name = "stat",
                      .operands = "-- COMMAND...",
                      .summary = "count hardware events over a command",
                      .wraps_a_command = true,
                      .kinds = "stat",
                      .run = command_stat},
    [COMMAND_PROFILE] = {.name = "profile",
                         .operands = "-- COMMAND...",
                         .summary = "find the functions and lines that miss the cache",
                         .wraps_a_command = true,
                         .kinds = "profile",
                         .run = command_profile},
    [COMMAND_SHARING] =
        {.name = "sharing",
         .operands = "-- COMMAND...",
         .summary = "find the lines that a program's threads fight over; needs no counters",
         .wraps_a_command = true,
         .kinds = "sharing",
         .run = command_sharing},
    [COMMAND_L3] = {.name = "l3",
                    .operands = "[-- COMMAND...]",
                    .summary = "watch AMD's L3: hit rate, bandwidth and miss latency",
                    .wraps_a_command = true,
                    .kinds = "l3",
                    .run = command_l3},
    [COMMAND_VALIDATE] =
        {.name = "validate",
         .summary = "check that the timing and the counters tell the truth on this machine",
         .study = command_validate_timing,
         .kinds = "validate",
         .run = command_validate},
    [COMMAND_GENERATE] = {.name = "generate",
                          .operands = "man|bash|zsh",
                          .summary = "print the manual page or a shell's completions",
                          .run = command_generate},
};

void print_error(struct error *error) {
    fputs("ccbench: ", stderr);
    for (char *rest = error->message; rest;)
        fprintf(stderr, "%s\n", make_printable(strsep(&rest, "\n")));
}

struct label command_invocation(enum command_id command) {
    return commands[command].name ? label_of("ccbench %s", commands[command].name)
                                  : label_of("ccbench");
}

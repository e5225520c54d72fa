/* Takes the place of counters.c in a build with COUNTERS=no. */

#include "cli/command.h"

static bool refuse(struct error *error) {
    return FAIL(error, STATUS_UNSUPPORTED,
                "this ccbench was built with COUNTERS=no. Build it again with plain 'make'.");
}

#define REFUSE(command)                                                                            \
    bool command(struct invocation *invocation, struct error *error) {                             \
        (void)invocation;                                                                          \
        return refuse(error);                                                                      \
    }
REFUSE(command_stat)
REFUSE(command_profile)
REFUSE(command_sharing)
REFUSE(command_l3)

const char *microarchitecture_here(void) {
    return NULL;
}

bool validate_with_counters(struct invocation *invocation, const char *names, struct error *error) {
    return (!names && !invocation->options->cpu_model) || refuse(error);
}

bool verify_with_counters(struct engine *engine, const struct trial *trial, json_t *result,
                          struct error *error) {
    (void)engine;
    (void)trial;
    (void)result;
    return refuse(error);
}

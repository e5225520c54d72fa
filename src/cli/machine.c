/* Opens a session on the machine for the commands that measure it. */

#include "base/memory.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "machine/placement.h"

#include <sys/random.h>

static bool load_topology(const struct options *options, struct topology *topology,
                          struct error *error) {
    if (!options->topology)
        return topology_discover(topology, error);
    if (!options->dry_run && !options->list)
        return FAIL(error, STATUS_BAD_INPUT,
                    "--topology describes another machine, which cannot be measured from here. Add "
                    "--dry-run to see the plan.");
    return topology_from_file(options->topology, topology, error);
}

static uint64_t seed_of(const struct options *options) {
    uint32_t fresh = 0;
    if (options->seed != UNSET)
        return (uint64_t)options->seed;
    return getrandom(&fresh, sizeof fresh, GRND_NONBLOCK) == sizeof fresh ? fresh : 0;
}

struct trial_settings common_settings(const struct options *options) {
    struct trial_settings settings = DEFAULT_TRIAL_SETTINGS;
    settings.level = (enum cache_level)given_or(options->level, LEVEL_L1);
    settings.succeed = options->success;
    settings.width_bytes = options->width == UNSET ? 0 : (size_t)1 << options->width;
    settings.poll = (enum poll_way)given_or(options->poll, POLL_USUAL);
    return settings;
}

bool read_distinct_cpus(const char *text, const struct topology *topology, struct cpu_list *cpus,
                        struct error *error) {
    if (!cpu_list_parse(text, cpus, error))
        return FAIL(error, STATUS_BAD_INPUT, "--cpus: %s", error->message);
    for (size_t i = 0; i < cpus->count; i++)
        if (cpu_list_find(cpus, cpus->ids[i]) < i)
            return FAIL(error, STATUS_BAD_INPUT, "--cpus names CPU %d twice", cpus->ids[i]);
    return check_cpus(topology, cpus, error);
}

bool run_on_machine(struct invocation *invocation, struct error *error) {
    const struct options *options = invocation->options;
    struct port port;
    if (!port_open(options->atomics, &port))
        return FAIL(
            error, STATUS_UNSUPPORTED,
            "--atomics: this processor has no '%s' atomics. Leave the option out to use '%s'.",
            options->atomics, port.atomics);
    AUTO(topology_free) struct topology topology = {0};
    if (!load_topology(options, &topology, error))
        return false;
    AUTO(cpu_list_free) struct cpu_list usable = usable_cpus(&topology, false);
    if (!usable.count)
        return FAIL(error, STATUS_UNSUPPORTED, "the topology has no CPU that this process may use");

    struct identity identity = {.model = topology.model};
    if (topology.is_this_machine)
        identity = identity_read("", (int)given_or(options->cpu[0], usable.ids[0]));
    struct rig *rig = options->dry_run || options->list
                          ? NULL
                          : hardware_rig_open(&topology, &port, cpu_policy_on(&identity));
    AUTO(session_close) struct session session = {0};
    if (!session_open(&session,
                      &(struct session_request){&topology, &port, &identity, rig, seed_of(options),
                                                options->trust_flush},
                      invocation->document, error))
        return false;
    AUTO(progress_bar_close) struct progress_bar bar = {0};
    session.progress = progress_bar_open(&bar);
    return commands[options->command].study(invocation, &session, error);
}

/* The second method on its own, to hold ccbench's figures against in the benchmark.
 *
 *   reference OPERATION STATE X Y    such as "fai shared"; X prepares the lines, and Y is timed
 *   reference chase BYTES X Y        a random cycle in huge pages, on X
 *   reference pingpong - X Y         one way of a plain CAS ping-pong
 *
 * Prints nanoseconds. Exits 3 for what needs a flush, on processors where it has none. */

#include "base/memory.h"
#include "base/parse.h"
#include "cli/command.h"
#include "engine/cores.h"
#include "engine/hardware.h"
#include "machine/placement.h"
#include "stats/summary.h"

#include <stdlib.h>

enum { RALLIES = 512, VOLLEYS = 100 };

struct rallies {
    struct hardware *hardware;
    char *balls;
    double one_way_ns[RALLIES];
};

static void volley(void *context, size_t side) {
    struct rallies *rallies = context;
    for (size_t rally = 0; rally < RALLIES; rally++) {
        size_t *ball = (size_t *)(rallies->balls + rally * 5 * APART_BYTES);
        double start_ns = 0;
        for (size_t i = 0; i <= VOLLEYS; i++) {
            while (!__sync_bool_compare_and_swap(ball, 2 * i + side, 2 * i + side + 1)) {
            }
            if (!i)
                start_ns = rallies->hardware->clock_ns();
        }
        if (side)
            rallies->one_way_ns[rally] = (rallies->hardware->clock_ns() - start_ns) / (2 * VOLLEYS);
    }
}

static bool time_pingpong(struct rig *rig, struct chain *chain, struct error *error) {
    AUTO_FREE char *balls = allocate_apart((size_t)RALLIES * 5, APART_BYTES);
    struct rallies rallies = {.hardware = hardware_of(rig), .balls = balls};
    if (!team_run(rallies.hardware->team, (int[]){chain->holder, chain->requester}, 2, volley,
                  &rallies, error))
        return false;
    /* The slowest 2% met interrupts. */
    qsort(rallies.one_way_ns, RALLIES, sizeof(double), compare_doubles);
    chain->latency_ns = mean_of(rallies.one_way_ns, RALLIES - RALLIES / 50);
    return true;
}

static bool read_chain(char **words, const struct rig *rig, struct chain *chain,
                       struct error *error) {
    size_t operation = OP_PINGPONG_CAS;
    size_t state = STATE_MODIFIED;
    int64_t cpus[2] = {0};
    int64_t bytes = 0;
    if (!parse_integer(words[2], 0, MAX_CPU_ID, &cpus[0], error) ||
        !parse_integer(words[3], 0, MAX_CPU_ID, &cpus[1], error) ||
        !check_cpus(rig->topology, &(struct cpu_list){(int[]){(int)cpus[0], (int)cpus[1]}, 2},
                    error) ||
        (!text_equal(words[0], "pingpong") &&
         !parse_name(words[0], NAMES_IN(operations, OP_COUNT, name), "operation", &operation,
                     error)) ||
        (operation == OP_CHASE && !parse_size(words[1], KIB, INT64_MAX, &bytes, error)) ||
        (operations[operation].kind == MOVE_LINES &&
         !parse_name(words[1], NAMES(state_names, STATE_COUNT), "state", &state, error)))
        return false;
    /* As in ccbench's own events, it is x that asks for an Invalid line. */
    int requester = (int)cpus[operation != OP_CHASE && state != STATE_INVALID];
    *chain = (struct chain){(enum operation)operation,
                            (enum line_state)state,
                            (int)cpus[0],
                            requester,
                            default_home(rig->topology, topology_cpu(rig->topology, (int)cpus[0])),
                            .rounds = bytes ? 256 : 2048,
                            .cycle_bytes = (size_t)bytes,
                            .order_count = 1};
    return state == STATE_MODIFIED || !rig->port.lacks[KERNEL_FLUSH] ||
           FAIL(error, STATUS_UNSUPPORTED, "%s", rig->port.lacks[KERNEL_FLUSH]);
}

static bool run(char **words, struct error *error) {
    AUTO(topology_free) struct topology topology = {0};
    AUTO(engine_close) struct engine engine = {0};
    struct port port;
    struct chain chain;
    struct identity identity = identity_read("", 0);
    port_open(NULL, &port);
    return topology_discover(&topology, error) &&
           engine_open(&engine, hardware_rig_open(&topology, &port, cpu_policy_on(&identity)), 1,
                       error) &&
           read_chain(words, engine.rig, &chain, error) &&
           wake_cores(&engine,
                      &(struct cpu_list){(int[]){chain.holder, chain.requester},
                                         chain.holder == chain.requester ? 1 : 2},
                      chain.home, error) &&
           (chain.operation == OP_PINGPONG_CAS ? time_pingpong : engine.rig->operations->run_chain)(
               engine.rig, &chain, error) &&
           printf("%f\n", chain.latency_ns) > 0;
}

int main(int argc, char **argv) {
    struct error error = {STATUS_BAD_INPUT, "usage: reference OPERATION STATE X Y"};
    if (argc == 5 && run(argv + 1, &error))
        return 0;
    print_error(&error);
    return (int)error.status;
}

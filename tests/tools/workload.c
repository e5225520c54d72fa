/* workload NAME on|off: runs one of validate's workloads, or its control, for cachegrind to count.
 * The caches are taken to be an L1 of 32 KiB and an L2 of 256 KiB. Prints what validate expects. */

#include "base/memory.h"
#include "base/text.h"
#include "counters/workloads.h"

int main(int argc, char **argv) {
    enum { RUNS = 10 };
    static const struct {
        const char *name;
        const struct workload *workload;
    } named[] = {{"instructions", &known_instructions},
                 {"branches", &known_branches},
                 {"write", &l2_sized_write},
                 {"read", &l2_sized_read},
                 {"l1", &l1_overflow},
                 {"l2", &l2_overflow}};
    AUTO_FREE uint64_t *memory = allocate_apart(8, 256 * KIB);
    struct workbench bench = {
        .line_bytes = 64, .l1_bytes = 32 * KIB, .l2_bytes = 256 * KIB, .memory = memory};
    port_open(NULL, &bench.port);
    for (size_t i = 0; argc == 3 && i < COUNT_OF(named); i++) {
        if (!text_equal(argv[1], named[i].name))
            continue;
        for (int run = 0; run < RUNS; run++)
            named[i].workload->run(&bench, text_equal(argv[2], "off"));
        return printf("%.0f\n", RUNS * named[i].workload->expected(&bench)) < 0;
    }
    return 2;
}

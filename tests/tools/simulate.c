/* simulate SHAPE 'COMMAND LINE' [GOVERNOR]: prints the document of a simulated machine, to try
 * reports and schedules on. */

#include "support/simulator.h"

int main(int argc, char **argv) {
    struct error error = {STATUS_BAD_INPUT, "usage: simulate SHAPE 'COMMAND LINE' [GOVERNOR]"};
    size_t governor = NO_GOVERNOR;
    AUTO_JSON json_t *document = NULL;
    if (argc == 3 || (argc == 4 && parse_name(argv[3], NAMES(governor_names, GOVERNOR_COUNT),
                                              "governor", &governor, &error)))
        document = simulate(&(struct machine_model){.shape = argv[1],
                                                    .protocol = MOESI,
                                                    .scheduler = {(enum governor)governor, 0, 0}},
                            argv[2], &error);
    if (document)
        document_write(document, stdout);
    else
        print_error(&error);
    return document ? 0 : (int)error.status;
}

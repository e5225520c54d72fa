/* simulate SHAPE 'COMMAND LINE': prints the document of a simulated machine, to try reports on. */

#include "support/simulator.h"

int main(int argc, char **argv) {
    struct error error = {STATUS_BAD_INPUT, "usage: simulate SHAPE 'COMMAND LINE'"};
    AUTO_JSON json_t *document =
        argc == 3 ? simulate(&(struct machine_model){.shape = argv[1], .protocol = MOESI}, argv[2],
                             &error)
                  : NULL;
    if (document)
        document_write(document, stdout);
    else
        print_error(&error);
    return document ? 0 : (int)error.status;
}

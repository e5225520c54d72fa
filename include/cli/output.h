#pragma once

/* Where results go. A file is written whole or not at all. */

#include "cli/options.h"
#include "render/render.h"

struct output {
    char *path;
    enum format format;
};

struct outputs {
    const struct options *options;
    struct output *files;
    size_t file_count;
    FILE *stream; /* stdout, or stderr beside a wrapped command; null for none */
    enum format stream_format;
    bool has_streamed; /* intervals have gone to the stream already */
};

/* Checks, before any measuring, that every file can be written. */
bool outputs_prepare(struct outputs *outputs, const struct options *options, struct error *error);

/* Tries every output, even after one has failed, and prints the warnings on stderr. If one fails
 * and no JSON was written, a measurement is saved under a name of its own. */
bool outputs_write(const struct outputs *outputs, const struct sources *sources,
                   struct error *error);

/* One more piece of a running log, to the stream alone. */
bool outputs_stream(const struct outputs *outputs, const struct sources *sources, bool continues,
                    struct error *error);

void outputs_free(struct outputs *outputs);

/* Whether colour and redrawing are welcome there. */
bool is_fancy_terminal(FILE *stream);

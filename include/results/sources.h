#pragma once

/* The documents that a report or a comparison draws on. */

#include "results/document.h"

struct source {
    json_t *document;
    struct label name; /* the host, or the file where that does not tell them apart */
    const char *path;  /* null for a live run */
};

struct sources {
    struct source *items;
    size_t count;
};

/* Takes over the document. */
void sources_add(struct sources *sources, json_t *document, const char *path);

/* Call when all have been added. With `anonymous`, host names leave the documents too. */
void sources_name(struct sources *sources, bool anonymous);

void sources_free(struct sources *sources);

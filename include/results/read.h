#pragma once

#include "results/document.h"

/* A result file, or another tool's matrix as CSV. The error names the file and the place. */
bool result_file_read(const char *path, json_t **document, struct error *error);

/* The same from memory. A NUL follows the bytes. */
bool result_parse(const char *bytes, size_t length, json_t **document, struct error *error);

/* Whether the document has the shape that views and comparisons rely on. Unknown keys pass. */
bool document_validate(const json_t *document, struct error *error);

bool matrix_import(const char *text, json_t **document, struct error *error);

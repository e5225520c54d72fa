#pragma once

#include "base/error.h"

#include <stddef.h>

/* Whether file_write_whole can be expected to succeed. Leaves nothing behind. */
bool file_check_writable(const char *path, bool replace, struct error *error);

/* Afterwards the path holds all the bytes, or what it held before. A device, a pipe or a file
 * that is one of our own outputs is just written. */
bool file_write_whole(const char *path, const char *bytes, size_t length, bool replace,
                      struct error *error);

/* The bytes, and a NUL after them, for the caller to free. Reads pipes too. */
bool file_read_whole(const char *path, size_t limit_bytes, char **bytes, size_t *length,
                     struct error *error);

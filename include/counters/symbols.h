#pragma once

/* From an offset in an executable file to its function and source line. */

#include <stddef.h>
#include <stdint.h>

struct symbols;

/* A file that cannot be read has no symbols. */
struct symbols *symbols_open(const char *path);
void symbols_close(struct symbols *symbols);

/* Null if it is in no function that has a name. The strings last until the file is closed. */
const char *symbols_function(struct symbols *symbols, uint64_t file_offset);

/* The source file's path, for the caller to free; null if unknown. */
char *symbols_line(struct symbols *symbols, uint64_t file_offset, int *line);

#pragma once

/* From an offset in an executable file to its function and source line. */

#include "results/document.h"

struct symbols;

/* A file that cannot be read has no symbols. */
struct symbols *symbols_open(const char *path);
void symbols_close(struct symbols *symbols);

/* Null if it is in no function that has a name. The strings last until the file is closed. */
const char *symbols_function(struct symbols *symbols, uint64_t file_offset);

/* The source file's path, for the caller to free; null if unknown. */
char *symbols_line(struct symbols *symbols, uint64_t file_offset, int *line);

/* The same, but code that was inlined from a system header counts as the line that called it. */
char *symbols_own_line(struct symbols *symbols, uint64_t file_offset, int *line);

/* The address that the file gives to an offset in it; 0 if it gives none. */
uint64_t symbols_address(const struct symbols *symbols, uint64_t file_offset);

/* The address of the start of a mapping of its code, which may lie a little before the code. */
uint64_t symbols_page_address(const struct symbols *symbols, uint64_t file_offset);

/* Machine code that starts at an instruction. It lasts until the file is closed. */
struct code {
    const uint8_t *bytes;
    size_t length;
    uint64_t address;
};

/* The function round an offset or, in a stripped file, the stretch that one unwinding rule covers.
 * Its length is 0 if neither is known. */
struct code symbols_code(struct symbols *symbols, uint64_t file_offset);

/* Whether the address is in one of the file's segments, .bss included. */
bool symbols_cover(const struct symbols *symbols, uint64_t address);

/* The variable that holds an address, and the field, as in "stats[1].hits". Both are empty if
 * unknown. */
struct label symbols_variable(struct symbols *symbols, uint64_t address);
struct label symbols_field(struct symbols *symbols, uint64_t address, size_t bytes);

/* Writes a source line's text, without its indent, as `source`. The entry has `file` and `line`. */
void record_source(json_t *entry);

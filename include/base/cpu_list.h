#pragma once

#include "base/error.h"

#include <stddef.h>

/* The most CPUs in a list or a matrix, and the highest number that one may have. */
enum { MAX_CPUS = 8192, MAX_CPU_ID = 65535 };

/* OS numbers, in an order that matters. Zeroed, it is empty. */
struct cpu_list {
    int *ids;
    size_t count;
};

void cpu_list_add(struct cpu_list *list, int id);
void cpu_list_free(struct cpu_list *list);

/* The first place of `id`, or the count if it is absent. */
size_t cpu_list_find(const struct cpu_list *list, int id);
bool cpu_list_has(const struct cpu_list *list, int id);
void cpu_list_sort(struct cpu_list *list);

/* Appends "0,2,8-11,16-30:2", keeping its order and its repeats. */
bool cpu_list_parse(const char *text, struct cpu_list *list, struct error *error);

/* The list as `taskset -c` takes it. The caller frees the string. */
char *cpu_list_text(const struct cpu_list *list);

#include "base/cpu_list.h"

#include "base/memory.h"
#include "base/number_list.h"

#include <stdio.h>
#include <stdlib.h>

void cpu_list_add(struct cpu_list *list, int id) {
    *APPEND(list->ids, list->count) = id;
}

void cpu_list_free(struct cpu_list *list) {
    free(list->ids);
    *list = (struct cpu_list){0};
}

size_t cpu_list_find(const struct cpu_list *list, int id) {
    size_t place = 0;
    while (place < list->count && list->ids[place] != id)
        place++;
    return place;
}

bool cpu_list_has(const struct cpu_list *list, int id) {
    return cpu_list_find(list, id) < list->count;
}

static int by_number(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

void cpu_list_sort(struct cpu_list *list) {
    if (list->count)
        qsort(list->ids, list->count, sizeof *list->ids, by_number);
}

bool cpu_list_parse(const char *text, struct cpu_list *list, struct error *error) {
    AUTO(number_list_free) struct number_list numbers = {0};
    if (!number_list_parse(text, MAX_CPU_ID, &numbers, error))
        return false;
    for (size_t i = 0; i < numbers.count; i++)
        cpu_list_add(list, (int)numbers.items[i]);
    return true;
}

char *cpu_list_text(const struct cpu_list *list) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&text, &length));
    for (size_t first = 0, last = 0; first < list->count; first = ++last) {
        int step = first + 1 < list->count ? list->ids[first + 1] - list->ids[first] : 0;
        while (step > 0 && last + 1 < list->count && list->ids[last + 1] == list->ids[last] + step)
            last++;
        /* A short run reads better spelt out. */
        if (last - first < (step == 1 ? 2U : 5U))
            last = first;
        fprintf(out, "%s%d", first ? "," : "", list->ids[first]);
        if (last > first)
            fprintf(out, "-%d", list->ids[last]);
        if (last > first && step > 1)
            fprintf(out, ":%d", step);
    }
    fclose(out);
    return allocated(text);
}

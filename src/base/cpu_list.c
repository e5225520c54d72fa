#include "base/cpu_list.h"

#include "base/memory.h"
#include "base/parse.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static bool add_range(char *range, struct cpu_list *list, struct error *error) {
    char *stride = range + strspn(range, " ");
    char *upper = strsep(&stride, ":");
    const char *lower = strsep(&upper, "-");
    int64_t first = 0;
    int64_t last = 0;
    int64_t step = 1;
    if (stride && !upper)
        return FAIL(error, STATUS_BAD_INPUT, "a step needs a range, as in 0-14:2");
    if (!parse_integer(lower, 0, MAX_CPU_ID, &first, error) ||
        !parse_integer(upper ? upper : lower, first, MAX_CPU_ID, &last, error) ||
        (stride && !parse_integer(stride, 1, MAX_CPU_ID, &step, error)))
        return false;
    if (list->count + (size_t)((last - first) / step) >= MAX_CPUS)
        return FAIL(error, STATUS_BAD_INPUT, "it has more than %d entries", MAX_CPUS);
    for (int64_t id = first; id <= last; id += step)
        cpu_list_add(list, (int)id);
    return true;
}

bool cpu_list_parse(const char *text, struct cpu_list *list, struct error *error) {
    AUTO_FREE char *copy = text_of("%s", text);
    for (char *rest = copy; rest;) {
        if (!add_range(strsep(&rest, ","), list, error))
            return FAIL(error, STATUS_BAD_INPUT, "'%.80s' is not a list such as 0,2,8-11: %s", text,
                        error->message);
    }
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

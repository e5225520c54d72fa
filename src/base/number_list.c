#include "base/number_list.h"

#include "base/memory.h"
#include "base/parse.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static bool add_range(char *range, size_t most, struct number_list *list, struct error *error) {
    char *stride = range + strspn(range, " ");
    char *upper = strsep(&stride, ":");
    const char *lower = strsep(&upper, "-");
    int64_t first = 0;
    int64_t last = 0;
    int64_t step = 1;
    if (stride && !upper)
        return FAIL(error, STATUS_BAD_INPUT, "a step needs a range, as in 0-14:2");
    if (!parse_integer(lower, 0, (int64_t)most, &first, error) ||
        !parse_integer(upper ? upper : lower, first, (int64_t)most, &last, error) ||
        (stride && !parse_integer(stride, 1, (int64_t)most, &step, error)))
        return false;
    if (list->count + (size_t)((last - first) / step) >= MOST_LISTED_NUMBERS)
        return FAIL(error, STATUS_BAD_INPUT, "it has more than %d entries", MOST_LISTED_NUMBERS);
    for (int64_t number = first; number <= last; number += step)
        *APPEND(list->items, list->count) = (size_t)number;
    return true;
}

bool number_list_parse(const char *text, size_t most, struct number_list *list,
                       struct error *error) {
    AUTO_FREE char *copy = text_of("%s", text);
    for (char *rest = copy; rest;) {
        if (!add_range(strsep(&rest, ","), most, list, error))
            return FAIL(error, STATUS_BAD_INPUT, "'%.80s' is not a list such as 0,2,8-11: %s", text,
                        error->message);
    }
    return true;
}

bool number_list_has(const struct number_list *list, size_t number) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == number)
            return true;
    return false;
}

void number_list_free(struct number_list *list) {
    free(list->items);
    *list = (struct number_list){0};
}

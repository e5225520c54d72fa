#pragma once

#include "base/error.h"

#include <stddef.h>

enum { MOST_LISTED_NUMBERS = 8192 };

/* Zeroed, it is empty. */
struct number_list {
    size_t *items;
    size_t count;
};

/* Appends "0,2,8-11,16-30:2", keeping its order and its repeats. No number may be above `most`. */
bool number_list_parse(const char *text, size_t most, struct number_list *list,
                       struct error *error);
bool number_list_has(const struct number_list *list, size_t number);
void number_list_free(struct number_list *list);

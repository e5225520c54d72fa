#pragma once

/* The kinds of result. Reading, comparing, drawing, CSV and --select all go by kinds.def. */

#include "results/document.h"

/* A list of records in a result. */
struct record_list {
    const char *key;      /* null where the result itself is the one record */
    const char *required; /* a key that each record must have; null if the list may be absent */
    const char *columns;  /* of its rows in CSV, parted by spaces; null if it has none */
    const char *csv_name; /* null if that is the key */
};

enum { MOST_LISTS = 6 };

/* Adds a result's figures to those that `compare` matches. */
typedef void figure_finder(json_t *figures, const json_t *result);

struct kind {
    const char *name;
    figure_finder *add_figures; /* null if it has none */
    const char *shapes;         /* what may follow "NAME-" in --select, parted by spaces */
    bool has_times;             /* --unit applies */
    bool has_drawing;           /* it can be written as SVG */
    struct record_list lists[MOST_LISTS];
};

/* In the order in which a page shows them. */
extern const struct kind kinds[];
extern const size_t kind_count;

/* Null for a kind that only a later ccbench knows. */
const struct kind *kind_named(const char *name);

/* The name of a list's rows in CSV; "" for the result itself. */
const char *list_csv_name(const struct record_list *list);

#define FOR_EACH_LIST(list, kind)                                                                  \
    for (const struct record_list *(list) = (kind)->lists;                                         \
         (list) < (kind)->lists + MOST_LISTS && ((list)->key || (list)->columns); (list)++)

/* Whether results of these kinds, parted by spaces, could have all that `selection` names. */
bool check_selection(const char *selection, const char *kind_names, struct error *error);

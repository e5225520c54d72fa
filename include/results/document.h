#pragma once

/* The result document, and short ways to read and write its values. docs/results.md defines it.
 * An unknown number is NaN in C and null in JSON; unknown text is "" and null. */

#include "base/cpu_list.h"
#include "base/text.h"

#include <jansson.h>
#include <stdio.h>

enum { RESULT_FORMAT = 1 };

#define AUTO_JSON __attribute__((cleanup(json_decrefp)))

/* Visits nothing if `array` is not one. */
#define FOR_EACH_ITEM(item, array)                                                                 \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                   \
        for (json_t * (item); ((item) = json_array_get(array, item##_index)); item##_index++)

json_t *document_new(void);
void document_write(const json_t *document, FILE *out);

/* Appends a result of this kind to the document, which owns it. */
json_t *document_add_result(json_t *document, const char *kind);

/* The first result of a kind, or null. */
json_t *document_find(const json_t *document, const char *kind);

/* Adds a warning, unless the result has one with this code. */
void result_warn(json_t *result, const char *code, const char *message);

json_t *number_value(double number);
/* Bytes that are not UTF-8 become '?'. */
json_t *text_value(const char *text);

void put_number(json_t *object, const char *key, double number);
void put_count(json_t *object, const char *key, uint64_t count);
/* Null if zero. */
void put_known_count(json_t *object, const char *key, uint64_t count);
/* Null if negative. */
void put_id(json_t *object, const char *key, int id);
void put_text(json_t *object, const char *key, const char *text);
void put_flag(json_t *object, const char *key, bool flag);
void put_numbers(json_t *object, const char *key, const double *numbers, size_t count);
/* Null unless both ends are known. */
void put_range(json_t *object, const char *key, double low, double high);
json_t *ids_value(const struct cpu_list *list);
void put_ids(json_t *object, const char *key, const struct cpu_list *list);

/* These return a new, empty container that its parent owns. */
json_t *put_object(json_t *object, const char *key);
json_t *put_array(json_t *object, const char *key);
json_t *append_object(json_t *array);

/* The readers take anything, null pointers and wrong types included. */
double number_of(const json_t *value);
double get_number(const json_t *object, const char *key);
double get_number_at(const json_t *object, const char *key, size_t index);
const char *get_text(const json_t *object, const char *key);
bool get_flag(const json_t *object, const char *key);
bool has_text(const json_t *object, const char *key, const char *text);
struct cpu_list ids_of(const json_t *array);

/* An array of ids as "0,2,8-11". The caller frees the string. */
char *ids_text(const json_t *array);
/* The same, cut short with "..." if it is long. */
struct label ids_label(const json_t *array);

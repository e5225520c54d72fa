#include "results/document.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum { DIGITS = 6 }; /* significant, of a real */

json_t *document_new(void) {
    return json_pack("{s:i, s:b, s:{}, s:{}, s:[]}", "format", RESULT_FORMAT, "complete", true,
                     "tool", "machine", "results");
}

void document_write(const json_t *document, FILE *out) {
    json_dumpf(document, out, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS));
    fputc('\n', out);
}

json_t *document_add_result(json_t *document, const char *kind) {
    json_t *result = append_object(json_object_get(document, "results"));
    put_text(result, "kind", kind);
    put_array(result, "warnings");
    return result;
}

json_t *document_find(const json_t *document, const char *kind) {
    FOR_EACH_ITEM (result, json_object_get(document, "results"))
        if (has_text(result, "kind", kind))
            return result;
    return NULL;
}

void result_warn(json_t *result, const char *code, const char *message) {
    json_t *warnings = json_object_get(result, "warnings");
    FOR_EACH_ITEM (warning, warnings)
        if (has_text(warning, "code", code))
            return;
    json_t *warning = append_object(warnings);
    put_text(warning, "code", code);
    put_text(warning, "message", message);
}

/* Rounded as it will be written, so that a live run and a report of its file show the same. */
json_t *number_value(double number) {
    if (!isfinite(number))
        return json_null();
    double decimals = DIGITS - 1 - floor(log10(fabs(number)));
    /* Only these powers of ten are exact. */
    if (fabs(decimals) > 22)
        return json_real(number);
    double scale = pow(10, fabs(decimals));
    return json_real(decimals < 0 ? round(number / scale) * scale : round(number * scale) / scale);
}

json_t *text_value(const char *text) {
    json_t *value = json_string(text);
    if (value)
        return value;
    AUTO_FREE char *ascii = text_of("%s", text);
    for (char *at = ascii; *at; at++)
        if ((unsigned char)*at > 127)
            *at = '?';
    return json_string(ascii);
}

void put_number(json_t *object, const char *key, double number) {
    json_object_set_new(object, key, number_value(number));
}

void put_count(json_t *object, const char *key, uint64_t count) {
    json_object_set_new(object, key, json_integer((json_int_t)(count & INT64_MAX)));
}

void put_known_count(json_t *object, const char *key, uint64_t count) {
    if (count)
        put_count(object, key, count);
    else
        put_number(object, key, NAN);
}

void put_id(json_t *object, const char *key, int id) {
    json_object_set_new(object, key, id < 0 ? json_null() : json_integer(id));
}

void put_text(json_t *object, const char *key, const char *text) {
    json_object_set_new(object, key, text && text[0] ? text_value(text) : json_null());
}

void put_flag(json_t *object, const char *key, bool flag) {
    json_object_set_new(object, key, json_boolean(flag));
}

void put_numbers(json_t *object, const char *key, const double *numbers, size_t count) {
    json_t *array = put_array(object, key);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, number_value(numbers[i]));
}

void put_range(json_t *object, const char *key, double low, double high) {
    if (isfinite(low) && isfinite(high))
        put_numbers(object, key, (double[]){low, high}, 2);
    else
        json_object_set_new(object, key, json_null());
}

json_t *ids_value(const struct cpu_list *list) {
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_integer(list->ids[i]));
    return array;
}

void put_ids(json_t *object, const char *key, const struct cpu_list *list) {
    json_object_set_new(object, key, ids_value(list));
}

json_t *put_object(json_t *object, const char *key) {
    json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

json_t *put_array(json_t *object, const char *key) {
    json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

json_t *append_object(json_t *array) {
    json_array_append_new(array, json_object());
    return json_array_get(array, json_array_size(array) - 1);
}

double number_of(const json_t *value) {
    return json_is_number(value) ? json_number_value(value) : NAN;
}

double get_number(const json_t *object, const char *key) {
    return number_of(json_object_get(object, key));
}

double get_number_at(const json_t *object, const char *key, size_t index) {
    return number_of(json_array_get(json_object_get(object, key), index));
}

const char *get_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool get_flag(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

bool has_text(const json_t *object, const char *key, const char *text) {
    return text_equal(get_text(object, key), text);
}

struct cpu_list ids_of(const json_t *array) {
    struct cpu_list list = {0};
    FOR_EACH_ITEM (id, array)
        cpu_list_add(&list, (int)(json_integer_value(id) & MAX_CPU_ID));
    return list;
}

char *ids_text(const json_t *array) {
    AUTO(cpu_list_free) struct cpu_list list = ids_of(array);
    return cpu_list_text(&list);
}

struct label ids_label(const json_t *array) {
    enum { LONGEST = 40 };
    AUTO_FREE char *text = ids_text(array);
    char *cut = strlen(text) > LONGEST ? strchr(text + LONGEST - 8, ',') : NULL;
    return cut ? label_of("%.*s,...", (int)(cut - text), text) : label_of("%s", text);
}

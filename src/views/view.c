#include "views/view.h"

#include "base/memory.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

const char *const unit_names[UNIT_COUNT] = {"ns", "cycles", "ticks"};

double per_ns(const struct view *view, const json_t *record) {
    if (view->unit == UNIT_NS)
        return 1;
    if (view->unit == UNIT_TICKS)
        return get_number(json_object_get(view->machine, "timer"), "ticks_per_ns");
    double core_ghz = get_number(record, "core_ghz");
    return isnan(core_ghz) ? get_number(view->result, "core_ghz") : core_ghz;
}

/* The last digit shown is the first that the uncertainty reaches. */
struct label measured_label(double value, double uncertainty) {
    if (!isfinite(value) || !(uncertainty > 0))
        return label_of_number(value);
    int most_decimals = (fabs(value) < 999.5) + (fabs(value) < 9.995);
    int decimals = (int)fmax(0, fmin(most_decimals, ceil(-log10(uncertainty))));
    if (fabs(value) < 9.5 && decimals == 0)
        decimals = 1;
    return label_of("%.*f", decimals, fabs(value) < 0.5 * pow(10, -decimals) ? 0 : value);
}

struct label latency_label(const struct view *view, const json_t *record) {
    double half_interval_ns =
        (get_number_at(record, "interval_ns", 1) - get_number_at(record, "interval_ns", 0)) / 2;
    double scale = per_ns(view, record);
    return measured_label(get_number(record, "latency_ns") * scale,
                          fmax(half_interval_ns, get_number(record, "latency_spread_ns")) * scale);
}

struct label time_label(const struct view *view, double ns) {
    return label_of_number(ns * per_ns(view, NULL));
}

struct label percent_label(double fraction) {
    return isfinite(fraction) ? label_of("%s%%", label_of_number(100 * fraction).text)
                              : label_of("-");
}

struct label count_label(double count) {
    if (!(fabs(count) < 1e20))
        return label_of("-");
    struct label digits = label_of("%.0f", fabs(count));
    struct label grouped = label_of("%s", count <= -0.5 ? "-" : "");
    for (size_t i = 0, length = strlen(digits.text); i < length; i++)
        label_add(&grouped, i && (length - i) % 3 == 0 ? "," : "", "%c", digits.text[i]);
    return grouped;
}

struct label spoken_name(const char *name) {
    struct label spoken = label_of("%s", name);
    bool is_word = text_equal(name, "load") || text_equal(name, "store") || strlen(name) > 4;
    for (char *at = spoken.text; *at && !is_word; at++)
        *at = (char)toupper((unsigned char)*at);
    return spoken;
}

bool saw_other_state(const json_t *record, const char *state) {
    return get_text(record, "observed_state")[0] && !has_text(record, "observed_state", state);
}

char *keys_joined(json_t *object, const char *separator) {
    char *joined = text_of("%s", "");
    const char *key = NULL;
    json_t *unused = NULL;
    json_object_foreach (object, key, unused) {
        AUTO_FREE char *before = joined;
        joined = text_of("%s%s%s", before, before[0] ? separator : "", key);
    }
    return joined;
}

void view_fact(const struct view *view, const char *value, const char *name_format, ...) {
    char name[sizeof(struct label)];
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(name, sizeof name, name_format, arguments);
    va_end(arguments);
    page_add_fact(view->page, label_of("%s %s", view->page->owner_letters.text, name).text, value);
}

/* The layout of the 2013 ccbench. Scripts pick fields out of these lines by position. */

#include "base/memory.h"
#include "render/render.h"

#include <math.h>

static struct label tenths(double value) {
    return isfinite(value) ? label_of("%.1f", fabs(value) < 0.05 ? 0 : value) : label_of("-");
}

static struct label tenths_at(const json_t *record, const char *key) {
    return tenths(get_number(record, key));
}

static struct label percent(double part, double whole) {
    return isfinite(part / whole) ? label_of("%.1f%%", 100 * fabs(part / whole)) : label_of("-");
}

static struct label word(const json_t *record, const char *key) {
    struct label text = label_of("%s", get_text(record, key));
    make_printable(text.text);
    return text;
}

static long long whole(const json_t *value) {
    return json_integer_value(value);
}

static long long whole_at(const json_t *record, const char *key) {
    return whole(json_object_get(record, key));
}

static void draw_header(FILE *out, const json_t *result, const json_t *classic) {
    const json_t *cpus = json_object_get(classic, "cpus");
    if (json_object_get(classic, "data_bytes"))
        fprintf(out, "Data size : %lld KiB\n", whole_at(classic, "data_bytes") / 1024);
    fprintf(out,
            "test: %20s  / #cores: %zu / #repetitions: %lld / stride: %lld (%lld kiB)%s  / fence:  "
            "%s\n",
            word(result, "event").text, json_array_size(cpus),
            whole_at(json_array_get(json_object_get(result, "steps"), 0), "count"),
            whole_at(classic, "stride"), whole_at(classic, "stride_bytes") / 1024,
            get_flag(result, "flush") ? " / flush" : "", word(classic, "fence").text);
    fprintf(out, "core1: %3lld / core2: %3lld ", whole(json_array_get(cpus, 0)),
            whole(json_array_get(cpus, json_array_size(cpus) > 1)));
    if (json_array_size(cpus) > 2)
        fprintf(out, "/ core3: %3lld", whole(json_array_get(cpus, 2)));
    fputc('\n', out);
}

static void draw_statistics(FILE *out, int thread, const json_t *step) {
    static const char *const band_names[] = {"0-10%", "10-25%", "25-50%", "50-75%", "75-100%"};
    FOR_EACH_ITEM (sample, json_object_get(step, "samples_ticks"))
        fprintf(out, "[%3zu: %4.0f] ", sample_index, round(json_number_value(sample)) + 0.0);
    fprintf(out, "\n ---- statistics:\n");
    fprintf(out, "[%02d]     avg : %-10s abs dev : %-10s std dev : %-10s num     : %lld\n", thread,
            tenths_at(step, "mean_ticks").text, tenths_at(step, "absolute_deviation_ticks").text,
            tenths_at(step, "standard_deviation_ticks").text, whole_at(step, "count"));
    fprintf(out, "[%02d]     min : %-10s (element: %6lld)    max     : %-10s (element: %6lld)\n",
            thread, tenths_at(step, "min_ticks").text, whole_at(step, "min_index"),
            tenths_at(step, "max_ticks").text, whole_at(step, "max_index"));
    for (size_t i = 0; i < COUNT_OF(band_names); i++) {
        const json_t *band = json_array_get(json_object_get(step, "bands"), i);
        fprintf(
            out,
            "[%02d] %7s : %-10lld ( %6s  |  avg:  %6s  |  abs dev: %6s  |  std dev: %6s = %6s )\n",
            thread, band_names[i], whole_at(band, "count"),
            percent(get_number(band, "count"), get_number(step, "count")).text,
            tenths_at(band, "mean_ticks").text, tenths_at(band, "absolute_deviation_ticks").text,
            tenths_at(band, "standard_deviation_ticks").text,
            percent(get_number(band, "standard_deviation_ticks"), get_number(band, "mean_ticks"))
                .text);
    }
    fputc('\n', out);
}

static void draw_thread(FILE *out, int thread, const json_t *steps) {
    bool first = true;
    FOR_EACH_ITEM (step, steps) {
        if (whole_at(step, "thread") != thread)
            continue;
        if (first) {
            double correction_ticks = json_number_value(json_object_get(step, "correction_ticks"));
            fprintf(out, "* set pfd correction: %.0f (std deviation: %s)\n", correction_ticks,
                    percent(get_number(step, "correction_deviation_ticks"),
                            correction_ticks > 0 ? correction_ticks : 1)
                        .text);
            fprintf(out,
                    "[%02d]  *** Core %2d "
                    "******************************************************************************"
                    "******\n",
                    thread, thread);
        }
        first = false;
        draw_statistics(out, thread, step);
    }
}

static void draw_meanings(FILE *out, int thread, const json_t *result) {
    const json_t *steps = json_object_get(result, "steps");
    size_t count = 0;
    FOR_EACH_ITEM (step, steps)
        count += whole_at(step, "thread") == thread;
    size_t number = 0;
    FOR_EACH_ITEM (step, steps) {
        if (whole_at(step, "thread") != thread)
            continue;
        struct label meaning = word(step, "meaning");
        if (get_flag(step, "headline") && get_text(result, "state")[0])
            label_add(&meaning, " ", "%s %s", has_text(step, "operation", "load") ? "from" : "on",
                      word(result, "state").text);
        else if (get_text(result, "state")[0])
            label_add(&meaning, ", ", "to set the state");
        fprintf(out, "[00]  ** Results%s from Core %d : %s\n",
                count > 1 ? label_of(" %zu", ++number).text : "", thread, meaning.text);
    }
}

void draw_classic(FILE *out, const json_t *result) {
    enum { PRINTED_THREADS = 3 };
    const json_t *classic = json_object_get(result, "classic");
    draw_header(out, result, classic);
    for (int thread = 0; thread < PRINTED_THREADS; thread++)
        draw_thread(out, thread, json_object_get(result, "steps"));
    for (int thread = 0; thread < PRINTED_THREADS; thread++)
        draw_meanings(out, thread, result);
    FOR_EACH_ITEM (sum, json_object_get(classic, "sums"))
        fprintf(out, "[%02zu]  value of cl is %-10lld / sum is %lld\n", sum_index,
                whole_at(classic, "final_value"), whole(sum));
}

/* Gives the sampled stacks their names. Each distinct frame is looked up once. */

#include "base/memory.h"
#include "counters/hot_spots.h"
#include "counters/samples.h"
#include "counters/symbols.h"

#include <stdlib.h>
#include <string.h>

struct frame {
    char *function;
    double own_weight;
};

static void name_frames(const struct samples *samples, size_t object, const char *path,
                        struct frame *frames, struct hot_spots *spots) {
    struct symbols *symbols = NULL;
    for (size_t i = 0; i < samples->frames.count; i++) {
        struct index_key key = samples->frames.keys[i];
        if (key.first != object)
            continue;
        if (!symbols)
            symbols = symbols_open(path);
        const char *function = symbols_function(symbols, key.second);
        frames[i].function = function ? text_of("%s", function)
                             : object ? text_of("[unnamed in %s]", basename(path))
                                      : text_of("[unknown]");
        /* Folded stacks part their frames with it. */
        for (char *at = frames[i].function; (at = strchr(at, ';'));)
            *at = ':';
        if (frames[i].own_weight == 0)
            continue;
        int line = 0;
        AUTO_FREE char *file = symbols_line(symbols, key.second, &line);
        hot_spots_add(spots, frames[i].function, basename(path), file, line, frames[i].own_weight);
    }
    if (symbols)
        symbols_close(symbols);
}

static void write_stack(const struct samples *samples, const struct frame *frames, size_t stack,
                        FILE *out) {
    struct index_key key = samples->stacks.keys[stack];
    if (key.first)
        write_stack(samples, frames, key.first - 1, out);
    fprintf(out, "%s%s", key.first ? ";" : "", frames[key.second].function);
}

void samples_record(const struct samples *samples, size_t top, json_t *result) {
    AUTO(hot_spots_free) struct hot_spots spots = hot_spots_new();
    AUTO_FREE struct frame *frames = allocate(samples->frames.count, sizeof *frames);
    for (size_t stack = 0; stack < samples->weight_count; stack++)
        frames[samples->stacks.keys[stack].second].own_weight += samples->weights[stack];
    name_frames(samples, 0, "", frames, &spots);
    const char *path = NULL;
    json_t *number = NULL;
    json_object_foreach (samples->objects, path, number)
        name_frames(samples, (size_t)json_integer_value(number), path, frames, &spots);

    AUTO_FREE char *folded = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&folded, &length));
    for (size_t stack = 0; stack < samples->weight_count; stack++) {
        if (samples->weights[stack] == 0)
            continue;
        rewind(out);
        write_stack(samples, frames, stack, out);
        fputc('\0', out);
        fflush(out);
        hot_spots_add_stack(&spots, folded, samples->weights[stack]);
    }
    fclose(out);
    hot_spots_record(&spots, top, result);
    for (size_t i = 0; i < samples->frames.count; i++)
        free(frames[i].function);
}

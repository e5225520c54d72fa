#include "counters/verify.h"

#include "base/memory.h"
#include "counters/tables.h"
#include "engine/sampler.h"

#include <math.h>

struct counting_watcher {
    struct watcher watcher;
    const struct processor *processor;
    struct event_code *code;
    struct counter counter;
    struct error error;
    struct reading last;
    double baseline_sum, window_sum, windows;
};

/* The counter is opened here, since only here are we on the step's own thread. */
static void mark(struct watcher *watcher, enum watch_mark at) {
    struct counting_watcher *counting = (struct counting_watcher *)watcher;
    if (counting->error.status)
        return;
    if (!counting->counter.descriptor_count &&
        !counter_open(counting->processor, counting->code, THIS_THREAD, &counting->counter,
                      &counting->error))
        return;
    struct reading now = counter_read(&counting->counter);
    if (at == BEFORE_WINDOW)
        counting->baseline_sum += now.value - counting->last.value;
    if (at == AFTER_WINDOW)
        counting->window_sum += now.value - counting->last.value;
    counting->windows += at == AFTER_WINDOW;
    counting->last = now;
}

bool count_per_operation(struct engine *engine, const struct trial *trial,
                         const struct processor *processor, struct event_code *code, double *count,
                         struct error *error) {
    static const struct sampling sampling = {.samples = 256, .limit_s = 2, .blocks = 8};
    struct counting_watcher counting = {.watcher = {mark}, .processor = processor, .code = code};
    struct trial watched = *trial;
    watched.settings.watcher = &counting.watcher;
    watched.settings.headline_only = true;
    /* A full batch, to dwarf what reading the counter does to the caches. */
    watched.settings.batch = min_size(trial->settings.lines, LIVE_LINES);
    AUTO(measurement_free) struct measurement measurement = {0};
    bool done = measure(engine, &watched, &sampling, &measurement, error);
    counter_close(&counting.counter);
    if (counting.error.status)
        *error = counting.error;
    if (!done || counting.error.status)
        return false;
    *count = (counting.window_sum - counting.baseline_sum) / counting.windows /
             (double)watched.settings.batch;
    return reading_share(counting.last) > 0.99 ||
           FAIL(error, STATUS_UNSUPPORTED,
                "%s was not on a counter all the time, so it cannot verify this event",
                code->name.text);
}

static unsigned origins_of_holder(const struct trial *trial, enum reach reach) {
    bool is_clean = trial->state == STATE_EXCLUSIVE || trial->state == STATE_SHARED;
    /* Memory may answer for a clean line as well as a far cache can. */
    if (reach > REACH_SAME_L3)
        return FROM_FAR_CACHE | (is_clean ? FROM_MEMORY : 0) |
               (reach < REACH_OTHER_PACKAGE && reach != REACH_OTHER_L3 ? FROM_NEIGHBOUR | FROM_L3
                                                                       : 0);
    if (trial->settings.level == LEVEL_L3)
        return FROM_L3;
    if (reach <= REACH_SAME_CORE)
        return trial->settings.level == LEVEL_L2 ? FROM_OWN_L2 : 0;
    if (reach == REACH_SHARED_L2)
        return FROM_OWN_L2;
    return trial->state == STATE_MODIFIED ? FROM_DIRTY_NEIGHBOUR : FROM_NEIGHBOUR | FROM_L3;
}

unsigned expected_origins(const struct topology *topology, const struct trial *trial) {
    size_t requester = trial_headline(trial)->role;
    if (trial->state == STATE_INVALID)
        return FROM_MEMORY;
    if (trial->holds[requester] && (trial->state == STATE_SHARED || trial->state == STATE_OWNED))
        return 0;
    unsigned origins = 0;
    for (size_t role = 0; role < trial->cpus.count; role++)
        if (trial->holds[role])
            origins |= origins_of_holder(trial, trial_distance_to(topology, trial, role).reach);
    return origins;
}

static bool fits_operation(const struct source_event *source, enum operation operation) {
    return source->counts == COUNTS_BOTH ||
           (source->counts == COUNTS_STORES) == (operations[operation].access == ACCESS_STORE);
}

/* An upgrade moves no data, and some origins have no event of their own. */
static const char *why_counts_cannot_tell(const struct trial *trial, unsigned expected,
                                          unsigned countable) {
    const struct action *headline = trial_headline(trial);
    if (writes_word(&operations[headline->operation]) && trial->holds[headline->role] &&
        (trial->state == STATE_SHARED || trial->state == STATE_OWNED))
        return "The writer has a copy already, so no data need move, and the counts can neither "
               "confirm nor refute the event.";
    return expected && !(expected & countable)
               ? "This processor has no event for where the data should come from."
               : NULL;
}

/* A count of zero proves a hit only if a miss would have been counted. */
static bool counts_anything(const struct processor *processor, struct engine *engine,
                            const struct trial *trial, struct error *error) {
    AUTO(trial_free) struct trial miss = {0};
    enum operation operation =
        operations[trial_headline(trial)->operation].access == ACCESS_STORE ? OP_STORE : OP_LOAD;
    if (!trial_plan_on(engine->rig->topology, &engine->rig->port,
                       event_in_grid(operation, STATE_INVALID),
                       (int[]){trial->cpus.ids[0], trial->cpus.ids[0]}, 2, &DEFAULT_TRIAL_SETTINGS,
                       &miss, error))
        return false;
    for (const struct source_event *source = source_events;
         source < source_events + source_event_count; source++) {
        struct event_code code;
        double count = 0;
        if (!is_design(processor, source->designs) || !fits_operation(source, operation) ||
            !event_resolve(processor, source->event, &code, error))
            continue;
        code.attr.exclude_kernel = true;
        if (count_per_operation(engine, &miss, processor, &code, &count, error) && count > 0.2)
            return true;
    }
    return false;
}

static const char *why_zero_cannot_tell(const struct processor *processor, struct engine *engine,
                                        const struct trial *trial, unsigned expected,
                                        double count) {
    if (count >= (expected ? 0.02 : 0.2))
        return NULL;
    if (is_atomic(&operations[trial_headline(trial)->operation]) && is_design(processor, INTEL))
        return "Intel's events may put a locked operation down to the L1 whatever its source, so "
               "they can neither confirm nor refute the event.";
    struct error unused;
    return counts_anything(processor, engine, trial, &unused)
               ? NULL
               : "The events read zero even for a line in memory, as when a hypervisor filters "
                 "them. So they can neither confirm nor refute the event.";
}

bool verify_sources(const struct processor *processor, struct engine *engine,
                    const struct trial *trial, json_t *result, struct error *error) {
    enum operation operation = trial_headline(trial)->operation;
    json_t *verify = result ? put_object(result, "verify") : NULL;
    json_t *sources = put_array(verify, "sources");
    bool moves_a_line = trial->state != STATE_NONE && operations[operation].access != ACCESS_HINT &&
                        operations[operation].effect != EFFECT_FLUSHES;
    unsigned expected = moves_a_line ? expected_origins(engine->rig->topology, trial) : 0;
    unsigned countable = 0;
    bool is_vague = false;
    double from_expected = 0;
    double from_anywhere = 0;
    for (const struct source_event *source = source_events;
         source < source_events + source_event_count; source++) {
        if (!is_design(processor, source->designs) || !fits_operation(source, operation))
            continue;
        struct event_code code;
        AUTO(counter_close) struct counter trial_run = {0};
        if (!event_resolve(processor, source->event, &code, error))
            return false;
        code.attr.exclude_kernel = true;
        countable |= source->origins;
        is_vague |= source->origins == BEYOND_L2;
        if (!result && !counter_open(processor, &code, THIS_THREAD, &trial_run, error))
            return FAIL(error, error->status, "--verify: %s", error->message);
        double count = 0;
        if (!result || !moves_a_line)
            continue;
        if (!count_per_operation(engine, trial, processor, &code, &count, error))
            return false;
        json_t *record = append_object(sources);
        record_code(record, &code);
        put_text(record, "source", source->words);
        put_number(record, "per_operation", count);
        put_flag(record, "expected", source->origins & expected);
        from_expected += source->origins & expected ? count : 0;
        from_anywhere += count;
    }
    if (!countable)
        return FAIL(error, STATUS_UNSUPPORTED,
                    "--verify: ccbench knows no events that tell this operation's source on %s",
                    processor_words(processor));
    const char *untold =
        moves_a_line ? why_counts_cannot_tell(trial, expected, countable)
                     : "This event has no line in a known state, so there is nothing to verify.";
    if (!untold && result)
        untold = why_zero_cannot_tell(processor, engine, trial, expected, from_anywhere);
    bool fits = expected ? from_expected > 0.8 : from_anywhere < 0.2;
    if (!untold && fits && expected && is_vague)
        untold = "The data came from beyond the L2, as it should. This processor's counters cannot "
                 "say from where.";
    if (untold)
        put_number(verify, "fits", NAN);
    else
        put_flag(verify, "fits", fits);
    put_text(verify, "verdict",
             untold ? untold
             : fits ? "The counts fit the event."
                    : "The counts do not fit the event.");
    return !result || untold || fits ||
           FAIL(error, STATUS_CHECK_FAILED,
                "--verify: the data of %s did not come from where it should", trial->event.name);
}

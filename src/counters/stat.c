#include "base/memory.h"
#include "counters/job.h"
#include "counters/tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct counting {
    struct event_codes codes;
    struct counter *counters;
    struct reading *last;   /* at the end of the last interval */
    struct error *absences; /* why a default event is missing */
    bool is_default;
};

static void counting_free(struct counting *counting) {
    for (size_t i = 0; counting->counters && i < counting->codes.count; i++)
        counter_close(&counting->counters[i]);
    free(counting->counters);
    free(counting->last);
    free(counting->absences);
    event_codes_free(&counting->codes);
}

/* Adds the event to the codes, and records its place among them. */
static bool place_event(const struct processor *processor, struct event_codes *codes,
                        const char *name, json_t *record, const char *key, struct error *error) {
    put_count(record, key, codes->count);
    return events_resolve(processor, name, codes, error);
}

/* "port_2_3_10" is three ports in one event. */
static size_t ports_in(const char *name) {
    const char *ports = strstr(name, ".port_");
    size_t count = 0;
    for (const char *at = ports; at && (at = strchr(at + 1, '_'));)
        count++;
    return count;
}

static bool add_ports(const struct processor *processor, struct event_codes *codes, json_t *result,
                      struct error *error) {
    json_t *ports = put_array(result, "ports");
    for (const struct native_event *event = native_events;
         event < native_events + native_event_count; event++) {
        if (!event->port_words || !is_design(processor, event->designs))
            continue;
        json_t *port = append_object(ports);
        put_text(port, "executes", event->port_words);
        put_known_count(port, "port_count", ports_in(event->name));
        if (!place_event(processor, codes, event->name, port, "count_index", error))
            return false;
    }
    return json_array_size(ports) ||
           FAIL(error, STATUS_UNSUPPORTED,
                "--ports: this is %s, and an encoding is never guessed. Give raw events with -e.",
                processor_words(processor));
}

static bool add_caches(const struct processor *processor, struct event_codes *codes, json_t *result,
                       struct error *error) {
    json_t *caches = put_array(result, "caches");
    const char *last_level = "";
    for (const struct cache_events *row = cache_events; row < cache_events + cache_event_count;
         row++) {
        if (text_equal(row->level, last_level) ||
            (row->designs && !is_design(processor, row->designs)))
            continue;
        last_level = row->level;
        json_t *cache = append_object(caches);
        put_text(cache, "level", row->level);
        if (!place_event(processor, codes, row->accesses, cache, "accesses_index", error) ||
            !place_event(processor, codes, row->misses, cache, "misses_index", error))
            return false;
        codes->items[codes->count - 1].joins_last = true;
    }
    if (json_array_size(caches) < 3)
        result_warn(result, "level_left_out",
                    "ccbench knows no events for this processor's L2, so that level is left out.");
    return true;
}

static bool check_mode(const struct event_code *code, struct error *error) {
    if (counts_nanoseconds(code) && code->has_modifier)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: the kernel's clocks count both modes, so leave out :u and :k",
                    code->name.text);
    return !happens_in_kernel(code) || !code->attr.exclude_kernel ||
           FAIL(error, STATUS_BAD_INPUT, "%s happens only in the kernel, so leave out :u",
                code->name.text);
}

static bool choose_events(const struct processor *processor, const struct stat_request *request,
                          struct counting *counting, json_t *result, struct error *error) {
    struct event_codes *codes = &counting->codes;
    for (size_t i = 0; i < request->list_count; i++)
        if (!events_resolve(processor, request->lists[i], codes, error))
            return false;
    for (const struct event_code *code = codes->items; code < codes->items + codes->count; code++)
        if (!check_mode(code, error))
            return false;
    if ((request->ports && !add_ports(processor, codes, result, error)) ||
        (request->cache && !add_caches(processor, codes, result, error)))
        return false;
    counting->is_default = !codes->count;
    return codes->count ||
           events_resolve(
               processor,
               "task-clock,page-faults,context-switches,cycles,instructions,branches,branch-misses",
               codes, error);
}

static void record_reading(json_t *record, const struct event_code *code, struct reading reading) {
    double value = reading_estimate(reading);
    if (isnan(value) || code->scale > 0)
        put_number(record, "value", value * code->scale);
    else
        put_count(record, "value", (uint64_t)llround(value));
    put_text(record, "unit", counts_nanoseconds(code) ? "ns" : code->unit);
    put_number(record, "running", reading_share(reading));
}

/* An event that was asked for must be had. Of the defaults, one is enough. */
static bool open_counters(const struct counting_job *job, const struct child *child,
                          struct counting *counting, json_t *result, struct error *error) {
    size_t opened = 0;
    for (size_t i = 0; i < counting->codes.count; i++) {
        struct event_code *code = &counting->codes.items[i];
        const struct counter *leader = code->joins_last ? &counting->counters[i - 1] : NULL;
        int group = leader && leader->descriptor_count == 1 ? leader->descriptors[0] : -1;
        if (counts_whole_machine(&job->processor, code))
            result_warn(result, "whole_machine",
                        "An uncore event counts all that the machine does, not only the command.");
        if (counter_open(&job->processor, code, (struct target){child->pid, -1, group, false},
                         &counting->counters[i], &counting->absences[i]))
            opened++;
        else
            *error = counting->absences[i];
        if (counting->absences[i].status && !counting->is_default)
            return false;
        if (!job_confine(job, child, code, result, error))
            return false;
    }
    if (!opened)
        *error = counting->absences[0];
    return opened;
}

static bool end_interval(struct counting_job *job, struct counting *counting, double time_s,
                         json_t *result, struct error *error) {
    AUTO_JSON json_t *piece = job_new_result(job, "stat");
    json_t *intervals = put_array(piece, "intervals");
    for (size_t i = 0; i < counting->codes.count; i++) {
        if (counting->absences[i].status)
            continue;
        struct reading now = counter_read(&counting->counters[i]);
        json_t *record = append_object(intervals);
        put_number(record, "time_s", time_s);
        put_text(record, "event", counting->codes.items[i].name.text);
        record_reading(record, &counting->codes.items[i], reading_since(now, counting->last[i]));
        counting->last[i] = now;
    }
    json_array_extend(json_object_get(result, "intervals"), intervals);
    return !job->show_interval || job->show_interval(job->context, piece, error);
}

static bool run(struct counting_job *job, struct counting *counting, json_t *result,
                struct error *error) {
    AUTO(child_close) struct child child = {0};
    if (!child_fork(&child, job->words, job->word_count, error) ||
        !open_counters(job, &child, counting, result, error))
        return false;
    double start_s = monotonic_s();
    if (!child_release(&child, error))
        return false;
    double next_s = job->interval_s > 0 ? start_s + job->interval_s : INFINITY;
    for (bool running = true; running;) {
        running = child_wait(&child, next_s - monotonic_s(), NULL, 0);
        double now_s = monotonic_s();
        if (job->interval_s == 0 || (running && now_s < next_s))
            continue;
        if (!end_interval(job, counting, now_s - start_s, result, error))
            return false;
        next_s += job->interval_s * (1 + floor((now_s - next_s) / job->interval_s));
    }
    put_number(result, "elapsed_s", monotonic_s() - start_s);
    job_end(job, &child, result);
    return true;
}

/* Every command executes something and loads something. A hypervisor may open an event and not
 * count it. */
static bool check_set_counted(const struct counting *counting, const json_t *set, const char *key,
                              const char *option, struct error *error) {
    double most = NAN;
    FOR_EACH_ITEM (member, set)
        most = fmax(most, reading_estimate(
                              counter_read(&counting->counters[(size_t)get_number(member, key)])));
    return most != 0 ||
           FAIL(error, STATUS_UNSUPPORTED,
                "%s: every event read zero, so this PMU does not count them. A hypervisor "
                "may filter them.",
                option);
}

bool count_command(struct counting_job *job, const struct stat_request *request,
                   struct error *error) {
    AUTO_JSON json_t *result = job_new_result(job, "stat");
    AUTO(counting_free) struct counting counting = {0};
    if (!choose_events(&job->processor, request, &counting, result, error))
        return false;
    size_t count = counting.codes.count;
    counting.counters = allocate(count, sizeof *counting.counters);
    counting.last = allocate(count, sizeof *counting.last);
    counting.absences = allocate(count, sizeof *counting.absences);
    put_array(result, "intervals");
    if (!job->dry_run && !(run(job, &counting, result, error) &&
                           check_set_counted(&counting, json_object_get(result, "ports"),
                                             "count_index", "--ports", error) &&
                           check_set_counted(&counting, json_object_get(result, "caches"),
                                             "accesses_index", "--cache", error)))
        return false;

    json_t *counts = put_array(result, "counts");
    for (size_t i = 0; i < count; i++) {
        json_t *record = append_object(counts);
        record_code(record, &counting.codes.items[i]);
        record_reading(record, &counting.codes.items[i], counter_read(&counting.counters[i]));
        if (job->dry_run)
            put_number(record, "running", NAN);
        if (!counting.absences[i].status)
            continue;
        put_text(record, "unavailable", counting.absences[i].message);
        result_warn(result, "counter_unavailable", counting.absences[i].message);
    }
    job_add_result(job, result);
    return true;
}

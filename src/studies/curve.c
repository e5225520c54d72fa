#include "studies/curve.h"

#include "base/memory.h"
#include "stats/plateaus.h"
#include "stats/summary.h"
#include "studies/memory.h"

#include <math.h>
#include <stdlib.h>

/* A neighbour in the cache can only add, and a larger set is never faster. So a reading is out of
 * line if it is this much slower than any other of its size or above. */
#define OUT_OF_LINE 1.3

static bool take_point(struct figure *figure, struct session *session, struct reading *reading,
                       struct error *error) {
    struct memory_curve *curve = figure->study;
    const struct curve_point *own = (const struct curve_point *)figure;
    if (!chaser_take(&curve->chaser, session, own->bytes, reading, error))
        return false;
    for (struct curve_point *point = curve->points; point < curve->points + curve->point_count;
         point++)
        for (struct reading *other = point->figure.readings;
             other < point->figure.readings + point->figure.reading_count; other++) {
            reading->doubts |=
                doubt_if(point >= own && reading->values[0] > OUT_OF_LINE * other->values[0],
                         DOUBT_OUT_OF_LINE);
            other->doubts |=
                doubt_if(point <= own && other->values[0] > OUT_OF_LINE * reading->values[0],
                         DOUBT_OUT_OF_LINE);
        }
    return true;
}

static double add_point(struct memory_curve *curve, size_t bytes) {
    static const struct figure_type type = {.activity = "memory", .take = take_point};
    *APPEND(curve->points, curve->point_count) =
        (struct curve_point){{.type = &type,
                              .study = curve,
                              .cpus = {&curve->chaser.cpu, 1},
                              .expected_s = chase_expected_s(bytes)},
                             bytes};
    return chase_expected_s(bytes);
}

/* Quarters of each octave, since caches come in such sizes as 48 KiB and 1.25 MiB. */
double curve_plan(struct memory_curve *curve) {
    double expected_s = 0;
    for (size_t bytes = 4 * KIB, quarter = KIB; bytes < curve->chaser.max_bytes; bytes += quarter) {
        expected_s += add_point(curve, bytes);
        if (bytes == 8 * quarter)
            quarter *= 2;
    }
    return expected_s + add_point(curve, curve->chaser.max_bytes);
}

enum { MOST_LEVELS = 8 };

struct level {
    struct plateau plateau;
    struct label name;
    size_t bytes, reported_bytes; /* 0 if unknown */
    bool is_memory;
};

/* The OS's cache in which the middle of the plateau lies. Where it reports none, the next in turn.
 */
static size_t cache_of(const struct memory_curve *curve, const struct cpu *cpu,
                       const struct plateau *plateau, size_t next) {
    size_t bytes = curve->points[(plateau->first + plateau->last) / 2].bytes;
    for (size_t cache = 0; cache < LEVEL_COUNT; cache++)
        if (cpu->cache_bytes[cache] ? bytes <= cpu->cache_bytes[cache] : cache >= next)
            return cache;
    return LEVEL_COUNT;
}

static bool is_memory(const struct memory_curve *curve, const struct cpu *cpu,
                      const struct plateau *plateau, double latency_ns) {
    enum { FASTEST_MEMORY_NS = 45, SLOWEST_CACHE_NS = 85 };
    /* A guest may have far less of the last cache than the OS reports. */
    bool is_past_caches = curve->points[plateau->last].bytes > cpu_last_cache_bytes(cpu);
    return latency_ns > (is_past_caches ? FASTEST_MEMORY_NS : SLOWEST_CACHE_NS);
}

/* Returns how many there are. */
static size_t find_levels(const struct memory_curve *curve, const struct session *session,
                          struct level *levels) {
    const struct cpu *cpu = topology_cpu(session->topology, curve->chaser.cpu);
    AUTO(values_free) struct values latencies = {0};
    for (size_t i = 0; i < curve->point_count && curve->points[i].figure.reading_count; i++) {
        AUTO(tally_free) struct tally tally = tally_of(&curve->points[i].figure, session, 0);
        values_add(&latencies, tally.value);
    }
    struct plateau plateaus[MOST_LEVELS];
    size_t plateau_count =
        latencies.count ? plateaus_of(latencies.items, latencies.count, plateaus, MOST_LEVELS) : 0;
    size_t count = 0;
    for (size_t i = 0, next = 0; i < plateau_count; i++) {
        const struct plateau *plateau = &plateaus[i];
        size_t edge_bytes =
            plateau->edge + 1 == latencies.count ? 0 : curve->points[plateau->edge].bytes;
        size_t cache = cache_of(curve, cpu, plateau, next);
        bool is_last = i + 1 == plateau_count;
        if (is_last && is_memory(curve, cpu, plateau, latencies.items[plateau->last])) {
            levels[count++] =
                (struct level){*plateau,
                               label_of("%s", memory_name(session->topology, curve->chaser.home,
                                                          curve->points[plateau->last].bytes)),
                               .is_memory = true};
        } else if (cache == LEVEL_L2 && next == LEVEL_L2 && !is_last &&
                   4 * edge_bytes <= cpu->cache_bytes[LEVEL_L2] &&
                   cache_of(curve, cpu, plateau + 1, next) == LEVEL_L2) {
            /* Lion Cove has a cache between the two that the OS reports. */
            levels[count++] = (struct level){*plateau, label_of("L1.5"), .bytes = edge_bytes};
        } else if (cache >= next && cache < LEVEL_COUNT) {
            /* Further steps come from the TLB, or from others who share the cache. */
            levels[count++] = (struct level){*plateau, label_of("L%zu", cache + 1), edge_bytes,
                                             cpu->cache_bytes[cache], false};
            next = cache + 1;
        }
    }
    return count;
}

/* A level that ends short of its reported size may have met a neighbour, so the points after its
 * end are taken again, for as long as that moves the end. */
static bool probe_edges(struct memory_curve *curve, struct session *session, double deadline_s,
                        struct error *error) {
    enum { POINTS_AFTER = 2 };
    AUTO_FREE bool *is_probed = allocate(curve->point_count, sizeof *is_probed);
    for (bool has_probed = true; has_probed;) {
        struct level levels[MOST_LEVELS];
        has_probed = false;
        for (size_t i = find_levels(curve, session, levels); i-- > 0;)
            for (size_t at = levels[i].plateau.edge + 1;
                 at <= levels[i].plateau.edge + POINTS_AFTER && at < curve->point_count; at++) {
                struct figure *figure = &curve->points[at].figure;
                if (is_probed[at] || !figure->reading_count ||
                    curve->points[at].bytes > levels[i].reported_bytes ||
                    session_elapsed_s(session) + figure->cost_s > deadline_s)
                    continue;
                has_probed = is_probed[at] = true;
                if (!figure_retake(figure, session, error))
                    return false;
            }
    }
    return true;
}

bool curve_run(struct memory_curve *curve, struct session *session, double deadline_s,
               struct error *error) {
    AUTO(schedule_free) struct schedule schedule = {0};
    for (size_t i = 0; i < curve->point_count; i++)
        schedule_add(&schedule, &curve->points[i].figure);
    return schedule_take(&schedule, session, deadline_s, error) &&
           probe_edges(curve, session, deadline_s, error);
}

/* The level's nth run is the median, over the flat, of each point's nth reading. */
static struct tally tally_of_level(const struct curve_point *first, size_t count,
                                   const struct session *session) {
    AUTO_FREE struct tally *points = allocate(count, sizeof *points);
    size_t doubted = 0;
    doubt_set doubts = 0;
    for (size_t i = 0; i < count; i++) {
        points[i] = tally_of(&first[i].figure, session, 0);
        doubted += points[i].doubts != 0;
        doubts |= points[i].doubts;
    }
    AUTO(values_free) struct values runs_ns = {0};
    for (size_t run = 0; run < first->figure.run_count; run++) {
        AUTO(values_free) struct values flat_ns = {0};
        for (size_t i = 0; i < count; i++)
            if (run < points[i].values.count)
                values_add(&flat_ns, points[i].values.items[run]);
        if (2 * flat_ns.count > count)
            values_add(&runs_ns, values_median(&flat_ns));
    }
    for (size_t i = 0; i < count; i++)
        tally_free(&points[i]);
    struct tally tally = tally_of_runs(&runs_ns);
    tally.doubts = 2 * doubted >= count ? doubts : 0;
    return tally;
}

static void record_level(const struct memory_curve *curve, const struct session *session,
                         const struct level *level, json_t *result, json_t *record) {
    put_text(record, "name", level->name.text);
    put_known_count(record, "bytes", level->bytes);
    put_known_count(record, "reported_bytes", level->reported_bytes);
    AUTO(tally_free)
    struct tally tally = tally_of_level(&curve->points[level->plateau.first],
                                        level->plateau.last - level->plateau.first + 1, session);
    if (level->is_memory) {
        struct distance distance =
            distance_to_node(session->topology, topology_cpu(session->topology, curve->chaser.cpu),
                             curve->chaser.home);
        record_distance(record, session->topology, &distance);
    }
    record_tally(result, record, session, "latency", "ns", &tally);
    put_number(record, "latency_cycles", tally.value * get_number(result, "core_ghz"));
    /* A level's interval is that of the points on its plateau. */
    AUTO(values_free) struct values points_ns = {0};
    for (size_t i = level->plateau.first; i <= level->plateau.last; i++) {
        double point_ns =
            get_number(json_array_get(json_object_get(result, "points"), i), "latency_ns");
        if (point_ns > 0)
            values_add(&points_ns, point_ns);
    }
    double half_ns = half_interval_of(points_ns.items, points_ns.count);
    put_range(record, "interval_ns", tally.value - half_ns, tally.value + half_ns);
}

void curve_record(const struct memory_curve *curve, const struct session *session, json_t *result) {
    AUTO(values_free) struct values clocks_ghz = {0};
    json_t *points = put_array(result, "points");
    for (const struct curve_point *point = curve->points;
         point < curve->points + curve->point_count; point++) {
        AUTO(tally_free) struct tally tally = tally_of(&point->figure, session, 0);
        json_t *record = append_object(points);
        put_count(record, "bytes", point->bytes);
        record_tally(result, record, session, "latency", "ns", &tally);
        record_interval(record, session, "interval_ns", &point->figure);
        put_number(record, "latency_cycles", tally.value * tally.core_ghz);
        if (tally.values.count)
            values_add(&clocks_ghz, tally.core_ghz);
    }
    put_number(result, "core_ghz", values_median(&clocks_ghz));
    struct level levels[MOST_LEVELS];
    json_t *records = put_array(result, "levels");
    for (size_t i = 0, count = find_levels(curve, session, levels); i < count; i++)
        record_level(curve, session, &levels[i], result, append_object(records));
}

void curve_release(struct memory_curve *curve) {
    for (size_t i = 0; i < curve->point_count; i++)
        figure_free(&curve->points[i].figure);
    free(curve->points);
}

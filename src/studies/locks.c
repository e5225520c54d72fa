#include "studies/locks.h"

#include "base/memory.h"
#include "studies/cell.h"
#include "studies/lock_latency.h"

#include <math.h>
#include <stdlib.h>

/* The first CPU and another, with the remote load that is the unit of their figures. */
struct lock_pair {
    int cpus[2];
    struct distance distance;
    struct cell load;
};

struct lock_latency {
    struct figure figure;
    const struct lock_pair *pair;
    bool hands_over;
};

struct lock_figures {
    struct locks_study *study;
    struct chosen_lock *lock;
    struct lock_latency *latencies;
    struct sweep_point *points;
    size_t latency_count, point_count;
};

struct locks_study {
    struct study study;
    struct locks_request request;
    struct sweep sweep;
    struct lock_pair *pairs;
    size_t pair_count;
    struct lock_figures *by_lock;
};

#define LOAD_PRECISION 0.02

static void beat(void *context) {
    const struct lock_figures *figures = context;
    struct lock_watch *watch = figures->study->request.watch;
    atomic_store(&watch->lock_number, (size_t)(figures - figures->study->by_lock) + 1);
    atomic_fetch_add(&watch->beats, 1);
}

/* A lock that fails its check loses all its figures, and the others go on. */
static bool conclude(struct lock_figures *figures, bool done, struct error *error) {
    atomic_store(&figures->study->request.watch->lock_number, 0);
    if (!done && error->status == STATUS_CHECK_FAILED)
        figures->lock->failure = label_of("%s", error->message);
    return figures->lock->failure.text[0] ? FAIL(error, STATUS_UNSUPPORTED, "it failed") : done;
}

static bool take_latency(struct figure *figure, struct session *session, struct reading *reading,
                         struct error *error) {
    const struct lock_latency *latency = (const struct lock_latency *)figure;
    struct lock_figures *figures = figure->study;
    struct lock_turns turns = {.lock = &figures->lock->type,
                               .cpus = figure->cpus.ids,
                               .thread_count = figure->cpus.count,
                               .home = figures->study->sweep.home,
                               .hands_over = latency->hands_over};
    return conclude(figures,
                    figures->lock->failure.text[0] ||
                        take_lock_latency(figure, &turns, beat, session, reading, error),
                    error);
}

static bool take_lock_point(struct figure *figure, struct session *session, struct reading *reading,
                            struct error *error) {
    struct lock_figures *figures = figure->study;
    const struct locks_study *locks = figures->study;
    return conclude(figures,
                    figures->lock->failure.text[0] ||
                        take_point((const struct sweep_point *)figure, &locks->sweep,
                                   locks->study.run_count, beat, session, reading, error),
                    error);
}

/* Users' locks go first, as one that hangs or crashes makes the whole run start again. */
static bool run_locks(struct study *study, struct session *session, double deadline_s,
                      struct error *error) {
    struct locks_study *locks = (struct locks_study *)study;
    AUTO(schedule_free) struct schedule schedule = {0};
    size_t count = locks->request.lock_count;
    for (size_t i = 0; i < 2 * count; i++) {
        struct lock_figures *figures = &locks->by_lock[i < count ? i : i - count];
        if ((figures->lock->path != NULL) != (i < count))
            continue;
        for (size_t j = 0; j < figures->latency_count; j++)
            schedule_add(&schedule, &figures->latencies[j].figure);
        for (size_t j = 0; j < figures->point_count; j++)
            schedule_add(&schedule, &figures->points[j].figure);
    }
    for (size_t i = 0; i < locks->pair_count; i++)
        if (locks->pairs[i].load.part_count)
            schedule_add(&schedule, &locks->pairs[i].load.parts->figure);
    return schedule_take(&schedule, session, deadline_s, error);
}

static json_t *add_record(json_t *result, const char *list, const struct lock_figures *figures) {
    json_t *record = append_object(json_object_get(result, list));
    put_text(record, "lock", figures->lock->name.text);
    return record;
}

static void record_lock(json_t *result, const struct session *session,
                        const struct lock_figures *figures) {
    for (const struct lock_latency *latency = figures->latencies;
         latency < figures->latencies + figures->latency_count; latency++) {
        json_t *record =
            add_record(result, latency->hands_over ? "handovers" : "uncontended", figures);
        const struct cell *load = &latency->pair->load;
        put_ids(record, "cpus", &latency->figure.cpus);
        record_distance(record, session->topology, &latency->pair->distance);
        AUTO(tally_free) struct tally tally = tally_of(&latency->figure, session, 0);
        record_tally(result, record, session, "latency", "ns", &tally);
        put_range(record, "interval_ns", tally.value - tally.half_interval,
                  tally.value + tally.half_interval);
        put_count(record, "samples", tally.samples);
        AUTO(tally_free) struct tally unit = {.value = NAN};
        if (load->part_count)
            unit = tally_of(&load->parts->figure, session, 0);
        put_number(record, "remote_load_ns", unit.value);
        put_number(record, "transfers", tally.value / unit.value);
        record_doubts(result, record, unit.doubts & PASSING_DOUBTS);
    }
    for (size_t i = 0; i < figures->point_count; i++)
        record_point(result, add_record(result, "points", figures), session, &figures->points[i]);
}

static void record_locks(struct study *study, struct session *session) {
    static const char *const lists[] = {"uncontended", "handovers", "points", "failures"};
    const struct locks_study *locks = (const struct locks_study *)study;
    json_t *result = study_add_result(study, session, "locks");
    record_sweep(result, &locks->sweep);
    put_count(result, "critical_lines", locks->request.critical_lines);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        put_array(result, lists[i]);
    for (const struct lock_figures *figures = locks->by_lock;
         figures < locks->by_lock + locks->request.lock_count; figures++) {
        if (figures->lock->failure.text[0])
            put_text(add_record(result, "failures", figures), "reason",
                     figures->lock->failure.text);
        else
            record_lock(result, session, figures);
    }
}

static void free_locks(struct study *study) {
    struct locks_study *locks = (struct locks_study *)study;
    for (struct lock_figures *figures = locks->by_lock;
         figures < locks->by_lock + locks->request.lock_count; figures++) {
        for (size_t i = 0; i < figures->latency_count; i++)
            figure_free(&figures->latencies[i].figure);
        for (size_t i = 0; i < figures->point_count; i++)
            figure_free(&figures->points[i].figure);
        free(figures->latencies);
        free(figures->points);
    }
    for (size_t i = 0; i < locks->pair_count; i++)
        cell_free(&locks->pairs[i].load);
    sweep_free(&locks->sweep);
    free(locks->pairs);
    free(locks->by_lock);
    free(locks);
}

static int by_distance(const void *a, const void *b) {
    return distance_compare(&((const struct lock_pair *)a)->distance,
                            &((const struct lock_pair *)b)->distance);
}

static void plan_pairs(struct locks_study *locks, const struct session *session) {
    const struct topology *topology = session->topology;
    const struct cpu_list *cpus = &locks->sweep.cpus;
    for (size_t i = 0; i < cpus->count; i++) {
        struct lock_pair pair = {{cpus->ids[0], cpus->ids[i]},
                                 distance_between(topology, topology_cpu(topology, cpus->ids[0]),
                                                  topology_cpu(topology, cpus->ids[i])),
                                 {.event = event_in_grid(OP_LOAD, STATE_MODIFIED)}};
        size_t known = 0;
        while (known < locks->pair_count && by_distance(&pair, &locks->pairs[known]))
            known++;
        if (known == locks->pair_count)
            *APPEND(locks->pairs, locks->pair_count) = pair;
    }
    qsort(locks->pairs, locks->pair_count, sizeof *locks->pairs, by_distance);
    struct trial_settings settings = DEFAULT_TRIAL_SETTINGS;
    settings.home = locks->sweep.home;
    settings.headline_only = true;
    /* Threads of one core share a copy, so nothing is transferred. */
    for (struct lock_pair *pair = locks->pairs; pair < locks->pairs + locks->pair_count; pair++) {
        if (pair->distance.reach > REACH_SAME_CORE)
            cell_add_part(&pair->load, session, pair->cpus, 2, &settings);
        locks->study.expected_s += cell_finish_plan(&pair->load, LOAD_PRECISION);
    }
}

static void plan_lock(struct lock_figures *figures) {
    static const struct figure_type of_latency = {.activity = "locks", .take = take_latency};
    static const struct figure_type of_point = {
        .activity = "locks", .take = take_lock_point, .free_detail = free_point_detail};
    struct locks_study *locks = figures->study;
    const struct sweep *sweep = &locks->sweep;
    for (size_t i = 0; i < 2 * locks->pair_count; i++) {
        struct lock_pair *pair = &locks->pairs[i / 2];
        size_t threads = pair->cpus[0] == pair->cpus[1] ? 1 : 2;
        if (i % 2 && threads == 1)
            continue;
        *APPEND(figures->latencies, figures->latency_count) =
            (struct lock_latency){{.type = &of_latency,
                                   .study = figures,
                                   .cpus = {pair->cpus, threads},
                                   .pair = {pair->cpus[0], pair->cpus[1]},
                                   .expected_s = 0.002},
                                  pair,
                                  i % 2};
        locks->study.expected_s += 0.002;
    }
    struct contest contest = {.lock = &figures->lock->type,
                              .critical_lines = locks->request.critical_lines};
    for (size_t think = 0; think < sweep->think_ns.count; think++)
        for (size_t i = 0; i < sweep->thread_counts.count; i++) {
            struct sweep_point *point = APPEND(figures->points, figures->point_count);
            *point = point_of(sweep, &of_point, figures,
                              (struct cpu_list){sweep->cpus.ids, sweep->thread_counts.items[i]},
                              contest, (double)sweep->think_ns.items[think]);
            locks->study.expected_s += point->figure.expected_s;
        }
}

static bool load_lock(struct lock_figures *figures, struct error *error) {
    beat(figures);
    bool loaded = lock_load(figures->lock->path, &figures->lock->type, error);
    atomic_store(&figures->study->request.watch->lock_number, 0);
    return loaded || FAIL(error, error->status, "--locks: %s", error->message);
}

struct study *locks_study(const struct session *session, const struct locks_request *request,
                          struct error *error) {
    struct locks_study *locks = allocate(1, sizeof *locks);
    *locks =
        (struct locks_study){.study = {0, run_locks, record_locks, free_locks, 0, 0},
                             .request = *request,
                             .by_lock = allocate(request->lock_count, sizeof(struct lock_figures))};
    bool planned = sweep_plan(&locks->sweep, session->topology, &request->sweep, error);
    atomic_store(&request->watch->threads, locks->sweep.cpus.count);
    if (planned)
        plan_pairs(locks, session);
    for (size_t i = 0; planned && i < request->lock_count; i++) {
        struct lock_figures *figures = &locks->by_lock[i];
        *figures = (struct lock_figures){.study = locks, .lock = &request->locks[i]};
        if (figures->lock->failure.text[0])
            continue;
        planned = !figures->lock->path || load_lock(figures, error);
        plan_lock(figures);
    }
    if (planned)
        return &locks->study;
    free_locks(&locks->study);
    return NULL;
}

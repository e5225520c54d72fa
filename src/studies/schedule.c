#include "studies/schedule.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* More spinning cores would lower the turbo clock further from that of a lone pair. */
enum { MOST_UPCOMING = 48 };

void schedule_add(struct schedule *schedule, struct figure *figure) {
    schedule->figures = grow_by_one(schedule->figures, schedule->count, sizeof(struct figure *));
    schedule->figures[schedule->count++] = figure;
}

void schedule_free(struct schedule *schedule) {
    free(schedule->figures);
    *schedule = (struct schedule){0};
}

static void list_upcoming(const struct schedule *schedule, size_t first, double horizon_s,
                          struct cpu_list *upcoming) {
    cpu_list_free(upcoming);
    for (size_t next = first; next < schedule->count && horizon_s > 0; next++) {
        const struct figure *figure = schedule->figures[next];
        for (size_t i = 0; i < figure->cpus.count && upcoming->count < MOST_UPCOMING; i++)
            if (!cpu_list_has(upcoming, figure->cpus.ids[i]))
                cpu_list_add(upcoming, figure->cpus.ids[i]);
        horizon_s -= figure->expected_s;
    }
}

typedef bool figure_taker(struct figure *figure, struct session *session, struct error *error);

static bool take_in_order(const struct schedule *schedule, figure_taker *take,
                          struct session *session, double deadline_s, struct error *error) {
    double rise_s = session->policy.ramps ? session->policy.rise_ns / 1e9 : 0;
    double start_s = session_elapsed_s(session);
    double listed_at_s = -INFINITY;
    double expected_s = 0;
    bool done = true;
    for (size_t next = 0; done && next < schedule->count; next++) {
        struct figure *figure = schedule->figures[next];
        double now_s = session_elapsed_s(session);
        if (now_s + fmax(figure->expected_s, figure->cost_s) > deadline_s)
            continue;
        if (rise_s > 0 && now_s - listed_at_s > rise_s / 16) {
            /* Where figures come faster than was expected, more of them lie within a rise. */
            double pace = fmin(fmax((now_s - start_s) / expected_s, 0.1), 1);
            list_upcoming(schedule, next, rise_s / (expected_s > 0 ? pace : 1),
                          &session->engine.upcoming);
            listed_at_s = now_s;
        }
        done = take(figure, session, error);
        expected_s += figure->expected_s;
    }
    cpu_list_free(&session->engine.upcoming);
    return done;
}

bool schedule_take(const struct schedule *schedule, struct session *session, double deadline_s,
                   struct error *error) {
    return take_in_order(schedule, figure_take, session, deadline_s, error);
}

/* A reading that the pair moved in, or was otherwise disturbed, counts only if `counts_disturbed`.
 */
static size_t readings_in(const struct figure *figure, size_t placement, bool counts_disturbed) {
    size_t count = 0;
    for (const struct reading *reading = figure->readings;
         reading < figure->readings + figure->reading_count; reading++)
        count += reading->placement == placement && !has_doubt(reading->doubts, DOUBT_CPUS_MOVED) &&
                 (counts_disturbed || !(reading->doubts & PASSING_DOUBTS));
    return count;
}

/* Half of its runs are enough to stand for a figure. */
static bool is_covered(const struct figure *figure, size_t placement) {
    return figure->skipped || 2 * readings_in(figure, placement, true) >= figure->run_count;
}

/* A pair's placement is the one that has the most of its readings, among any that cover all its
 * figures. If none does, the rest can only be had where the pair is now. */
static void choose_placements(struct session *session, bool can_retake) {
    struct coverage {
        size_t readings[MOST_PLACEMENTS];
        bool has_gap[MOST_PLACEMENTS];
    };
    AUTO_FREE struct coverage *coverages =
        allocate(session->anchors.index.count, sizeof *coverages);
    for (size_t i = 0; i < session->figure_count; i++) {
        const struct figure *figure = session->figures[i];
        for (size_t placement = 0; figure_has_pair(figure) && placement < MOST_PLACEMENTS;
             placement++) {
            coverages[figure->anchor].readings[placement] += readings_in(figure, placement, true);
            coverages[figure->anchor].has_gap[placement] |= !is_covered(figure, placement);
        }
    }
    for (size_t i = 0; i < session->anchors.index.count; i++) {
        const struct coverage *coverage = &coverages[i];
        struct anchor *anchor = &session->anchors.items[i];
        uint8_t best = anchor->current;
        for (uint8_t other = 0; other < anchor->placement_count; other++)
            if (coverage->has_gap[other] == coverage->has_gap[best]
                    ? coverage->readings[other] > coverage->readings[best]
                    : coverage->has_gap[best])
                best = other;
        anchor->chosen = can_retake && coverage->has_gap[best] ? anchor->current : best;
    }
}

static bool needs_retake(const struct figure *figure, const struct session *session, size_t round) {
    /* A long reading meets some disturbance every time, so another would be no better. */
    enum { ROUNDS_FOR_DISTURBED = 2 };
    size_t placement = figure_has_pair(figure) ? session->anchors.items[figure->anchor].chosen : 0;
    if (figure->skipped ||
        has_doubt(figure->readings[figure->reading_count - 1].doubts, DOUBT_TIME_LIMIT))
        return false;
    return !is_covered(figure, placement) || (!readings_in(figure, placement, false) &&
                                              round < ROUNDS_FOR_DISTURBED && figure->cost_s < 0.3);
}

bool settle_figures(struct session *session, double deadline_s, struct error *error) {
    enum { MOST_ROUNDS = 8 };
    bool done = true;
    for (size_t round = 0; done && round < MOST_ROUNDS && session_elapsed_s(session) < deadline_s;
         round++) {
        choose_placements(session, true);
        AUTO(schedule_free) struct schedule lacking = {0};
        for (size_t i = 0; i < session->figure_count; i++)
            if (needs_retake(session->figures[i], session, round))
                schedule_add(&lacking, session->figures[i]);
        if (!lacking.count)
            break;
        done = take_in_order(&lacking, figure_retake, session, deadline_s, error);
    }
    choose_placements(session, false);
    return done;
}

void forget_figures(struct session *session) {
    free(session->figures);
    session->figures = NULL;
    session->figure_count = 0;
    anchors_free(&session->anchors);
}

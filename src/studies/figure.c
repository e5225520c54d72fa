#include "studies/figure.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void drop_detail(const struct figure *figure, struct reading *reading) {
    if (reading->detail)
        figure->type->free_detail(reading->detail);
    reading->detail = NULL;
}

void figure_free(struct figure *figure) {
    for (size_t i = 0; i < figure->reading_count; i++)
        drop_detail(figure, &figure->readings[i]);
    free(figure->readings);
    free(figure->skipped);
}

void read_measurement(struct reading *reading, const struct measurement *measurement) {
    const struct step_samples *headline = &measurement->steps[measurement->headline];
    reading->values[0] = measurement->latency_ns;
    reading->values[1] = measurement->latency_ns - measurement->lead_ns;
    reading->half_interval = measurement->half_interval_ns;
    reading->core_ghz = measurement->core_ghz;
    reading->samples += headline->count;
    reading->retaken += measurement->retaken;
    reading->batch = headline->batch;
    reading->doubts |= measurement->doubts;
}

/* Under a governor that ramps, threads that are stopped in every period never reach full speed. */
static bool is_throttled(const struct figure *figure, const struct cpu_policy *policy,
                         doubt_set doubts) {
    size_t threads = 0;
    for (size_t i = 0; isfinite(policy->quota_cpus) && i < figure->cpus.count; i++)
        threads += cpu_list_find(&figure->cpus, figure->cpus.ids[i]) == i;
    return (double)threads > policy->quota_cpus &&
           (policy->ramps || has_doubt(doubts, DOUBT_BUSY_CPU));
}

/* A reading is of the placement that its pair had both before it and after. */
static bool attempt(struct figure *figure, struct session *session, struct reading *reading,
                    struct error *error) {
    struct engine *engine = &session->engine;
    struct anchor *anchor =
        figure_has_pair(figure) ? &session->anchors.items[figure->anchor] : NULL;
    bool needs_looks = anchor && !figure->type->is_own_anchor;
    if (needs_looks && !anchor->placement_count && !anchor_look(anchor, engine, error))
        return false;
    size_t before = anchor ? anchor->current : 0;
    double start_s = session_elapsed_s(session);
    *reading = (struct reading){
        .values = {NAN, NAN}, .half_interval = NAN, .core_ghz = NAN, .run = session->run};
    if (!figure->type->take(figure, session, reading, error))
        return false;
    figure->cost_s = session_elapsed_s(session) - start_s;
    reading->bystanders = engine->bystanders;
    reading->doubts |=
        doubt_if(is_throttled(figure, &session->policy, reading->doubts), DOUBT_CPU_QUOTA);
    if (needs_looks && !anchor_look(anchor, engine, error))
        return false;
    if (anchor && !needs_looks && !isnan(reading->values[0]) && !(reading->doubts & PASSING_DOUBTS))
        anchor_note(anchor, &engine->timer, reading->values[0]);
    reading->placement = anchor ? anchor->current : 0;
    reading->doubts |= doubt_if(reading->placement != before, DOUBT_CPUS_MOVED);
    return true;
}

bool figure_retake(struct figure *figure, struct session *session, struct error *error) {
    struct attempts attempts = attempts_begin(&session->engine);
    struct reading reading = {0};
    while (!figure->skipped && attempt(figure, session, &reading, error)) {
        if (!should_try_again(&session->engine, &attempts, reading.doubts)) {
            *APPEND(figure->readings, figure->reading_count) = reading;
            return true;
        }
        drop_detail(figure, &reading);
    }
    drop_detail(figure, &reading);
    if (!figure->skipped && error->status == STATUS_UNSUPPORTED)
        figure->skipped = text_of("%s", error->message);
    return figure->skipped;
}

bool figure_take(struct figure *figure, struct session *session, struct error *error) {
    if (!figure->run_count && figure_has_pair(figure))
        figure->anchor = anchor_find(&session->anchors, figure->pair[0], figure->pair[1]);
    if (!figure_retake(figure, session, error))
        return false;
    if (!figure->run_count++) {
        session->figures =
            grow_by_one(session->figures, session->figure_count, sizeof(struct figure *));
        session->figures[session->figure_count++] = figure;
    }
    session_advance(session, figure->type->activity, figure->expected_s);
    return true;
}

bool slices_go_on(const struct slices *slices, size_t wanted) {
    return slices->clean < wanted && slices->disturbed < 4 * wanted && slices->lost_s < 0.5;
}

bool slices_keep(struct slices *slices, const struct session *session, double start_s,
                 bool was_disturbed) {
    slices->clean += !was_disturbed;
    slices->disturbed += was_disturbed;
    slices->lost_s += was_disturbed ? session_elapsed_s(session) - start_s : 0;
    return !was_disturbed;
}

doubt_set slices_doubts(const struct slices *slices, size_t wanted) {
    return doubt_if(2 * slices->clean < wanted, DOUBT_BUSY_CPU);
}

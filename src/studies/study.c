#include "studies/study.h"

#include "base/memory.h"

#include <math.h>

bool study_run_once(struct study *study, struct session *session, double deadline_s,
                    struct error *error) {
    engine_renew_memory(&session->engine);
    session->run++;
    return study->run(study, session, deadline_s, error) &&
           verify_placement(session, &study->doubts, error);
}

double retake_deadline_s(const struct session *session, double start_s) {
    return 1 + start_s + 4 * (session_elapsed_s(session) - start_s);
}

static bool check_any_was_taken(const struct session *session, struct error *error) {
    for (size_t i = 0; i < session->figure_count; i++)
        if (session->figures[i]->reading_count)
            return true;
    return !session->figure_count ||
           FAIL(error, STATUS_UNSUPPORTED, "%s", session->figures[0]->skipped);
}

bool study_carry_out(struct study *study, struct session *session, size_t runs,
                     struct error *error) {
    if (!study)
        return false;
    study->run_count = runs;
    session->expected_s += study->expected_s * (double)runs;
    double start_s = session_elapsed_s(session);
    bool done = true;
    for (size_t run = 0; done && run < runs && !is_dry_run(session); run++)
        done = study_run_once(study, session, INFINITY, error);
    done &= settle_figures(session, done ? retake_deadline_s(session, start_s) : 0, error);
    if (done && !check_any_was_taken(session, error))
        done = false;
    else if (done || session->figure_count)
        study->record(study, session);
    forget_figures(session);
    study->free(study);
    return done;
}

json_t *study_add_result(const struct study *study, struct session *session, const char *kind) {
    json_t *result = document_add_result(session->document, kind);
    warn_of_doubts(result, study->doubts);
    if (is_dry_run(session))
        put_number(result, "expected_s", study->expected_s * (double)study->run_count);
    return result;
}

size_t next_count(size_t count, size_t most) {
    if (count >= most)
        return most + 1;
    bool is_power_of_two = (count & (count - 1)) == 0;
    return min_size(count + max_size(count / (is_power_of_two ? 2 : 3), 1), most);
}

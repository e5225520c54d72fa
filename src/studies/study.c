#include "studies/study.h"

#include "base/memory.h"

#include <math.h>

bool study_run_once(struct study *study, struct session *session, double deadline_s,
                    struct error *error) {
    session->engine.rig->operations->renew_memory(session->engine.rig);
    return study->run(study, session, deadline_s, error) &&
           verify_placement(session, &study->doubts, error);
}

bool study_carry_out(struct study *study, struct session *session, size_t runs,
                     struct error *error) {
    if (!study)
        return false;
    study->run_count = runs;
    session->expected_s += study->expected_s * (double)runs;
    bool done = true;
    for (size_t run = 0; done && run < runs && !is_dry_run(session); run++)
        done = study_run_once(study, session, INFINITY, error);
    if (done || session->done_s > 0)
        study->record(study, session);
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

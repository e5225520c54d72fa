#include "machine/health.h"
#include "studies/survey.h"

void study_doctor(struct session *session) {
    if (!session->topology->is_this_machine)
        return;
    const json_t *machine = json_object_get(session->document, "machine");
    struct patient patient = {.root = "",
                              .topology = session->topology,
                              .hypervisor = get_text(machine, "hypervisor"),
                              .timer_step_ns =
                                  get_number(json_object_get(machine, "timer"), "step_ns")};
    json_t *checks = put_array(document_add_result(session->document, "doctor"), "checks");
    for (size_t i = 0; i < health_check_count; i++) {
        const struct health_check *check = &health_checks[i];
        struct finding finding = check->examine(&patient);
        json_t *record = append_object(checks);
        put_text(record, "name", check->name);
        put_text(record, "status", health_names[finding.health]);
        put_text(record, "value", finding.value.text);
        put_text(record, "effect", check->effect);
        put_text(record, "fix", finding.health == HEALTH_OK ? NULL : finding.fix);
    }
}

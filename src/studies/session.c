#include "studies/session.h"

#include "base/memory.h"
#include "machine/placement.h"

#include <math.h>
#include <stddef.h>
#include <stdlib.h>

void describe_identity(json_t *document, const struct identity *identity) {
    json_t *machine = json_object_get(document, "machine");
    put_text(machine, "host", identity->host.text);
    put_text(machine, "cpu_model", identity->model.text);
    put_text(machine, "architecture", identity->architecture.text);
    put_text(machine, "microcode", identity->microcode.text);
    put_text(machine, "firmware", identity->firmware.text);
    put_text(machine, "kernel", identity->kernel.text);
    put_text(machine, "hypervisor", identity->hypervisor.text);
    put_text(machine, "governor", identity->governor.text);
    put_number(machine, "quota_cpus", identity->quota_cpus > 0 ? identity->quota_cpus : NAN);
}

static void describe_topology(json_t *out, const struct topology *topology) {
    put_count(out, "cpus", topology->cpu_count);
    AUTO(cpu_list_free) struct cpu_list usable = usable_cpus(topology, false);
    put_count(out, "usable_cpus", usable.count);
    put_count(out, "cores", topology_count(topology, offsetof(struct cpu, core)));
    put_count(out, "packages", topology_count(topology, offsetof(struct cpu, package)));
    put_count(out, "nodes", topology->node_count);
    put_count(out, "l3_caches", topology_count(topology, offsetof(struct cpu, cache[LEVEL_L3])));
    put_count(out, "core_kinds", (size_t)topology->kind_count);
    put_known_count(out, "line_bytes", topology->line_bytes);
    for (size_t level = 0; level < LEVEL_COUNT; level++)
        put_known_count(out, label_of("%s_bytes", cache_level_names[level]).text,
                        leading_cpu(topology)->cache_bytes[level]);
    uint64_t memory_bytes = 0;
    for (size_t i = 0; i < topology->node_count; i++)
        memory_bytes += topology->nodes[i].bytes;
    put_known_count(out, "memory_bytes", memory_bytes);
}

static void try_flush(struct session *session, bool is_trusted) {
    struct port *port = &session->engine.rig->port;
    if (port->lacks[KERNEL_FLUSH])
        return;
    session->flush_effect_ns = engine_flush_effect_ns(&session->engine);
    if (session->flush_effect_ns < LEAST_FLUSH_EFFECT_NS && !is_trusted)
        port->lacks[KERNEL_FLUSH] =
            "here a flushed line still hits in the cache, as under Apple's firmware or an emulator";
}

bool session_open(struct session *session, const struct session_request *request, json_t *document,
                  struct error *error) {
    static const struct identity assumed = {.governor = {"performance"}};
    const struct topology *topology = request->topology;
    const struct port *port = request->port;
    const struct identity *identity = request->identity;
    struct rig *rig = request->rig;
    *session = (struct session){
        .topology = topology,
        .document = document,
        .policy =
            rig ? rig->policy : cpu_policy_on(topology->is_this_machine ? identity : &assumed),
        .flush_effect_ns = NAN};
    if (rig && !engine_open(&session->engine, rig, request->seed, error))
        return false;
    if (rig)
        try_flush(session, request->trusts_flush);
    session->port = rig ? rig->port : *port;
    session->start_ns = rig ? engine_now_ns(&session->engine) : 0;

    describe_identity(document, identity);
    json_t *machine = json_object_get(document, "machine");
    describe_topology(put_object(machine, "topology"), topology);
    json_t *timer = put_object(machine, "timer");
    const struct timer *measured = &session->engine.timer;
    put_text(timer, "name", topology->is_this_machine || rig ? port->timer : NULL);
    put_number(timer, "ticks_per_ns", rig ? measured->ticks_per_ns : NAN);
    put_number(timer, "step_ticks", rig ? measured->step_ticks : NAN);
    put_number(timer, "step_ns", rig ? measured->step_ticks / measured->ticks_per_ns : NAN);
    json_t *tool = json_object_get(document, "tool");
    put_text(tool, "port", port->name);
    put_count(tool, "seed", request->seed);
    put_flag(document, "dry_run", !rig);
    return true;
}

void session_close(struct session *session) {
    engine_close(&session->engine);
    anchors_free(&session->anchors);
    free(session->figures);
}

double session_elapsed_s(const struct session *session) {
    return is_dry_run(session) ? 0 : (engine_now_ns(&session->engine) - session->start_ns) / 1e9;
}

void session_advance(struct session *session, const char *activity, double expected_s) {
    session->done_s += expected_s;
    if (!session->progress.show)
        return;
    double elapsed_s = session_elapsed_s(session);
    double remaining_s =
        fmax(session->expected_s - session->done_s, 0) * elapsed_s / fmax(session->done_s, 1e-9);
    if (session->budget_s > 0)
        remaining_s = fmin(remaining_s, fmax(session->budget_s - elapsed_s, 0));
    session->progress.show(session->progress.context, activity, elapsed_s, remaining_s);
}

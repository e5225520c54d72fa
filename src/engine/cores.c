#include "engine/cores.h"

#include "base/memory.h"
#include "base/stop.h"
#include "machine/placement.h"

#include <math.h>
#include <stdlib.h>

/* Clocks within this ratio are the same. A gauge is right to about half of it. */
#define SAME_CLOCK 1.03

/* schedutil takes up to 172 ms from idle to full speed, the first 45 of them at its lowest clock,
 * and conservative takes twenty steps. The fabric's clock rises under any governor, and on bare
 * metal with none, the firmware may be one. A guest can only notice its host's. */
struct cpu_policy cpu_policy_on(const struct identity *machine) {
    struct cpu_policy policy = {.ramps = true,
                                .rise_ns = fmax(250e6, 25 * machine->governor_period_ns),
                                .hold_ns = fmax(60e6, 3 * machine->governor_period_ns)};
    if (text_equal(machine->governor.text, "performance"))
        policy = (struct cpu_policy){.rise_ns = 10e6, .hold_ns = 10e6};
    if (!machine->governor.text[0] && machine->hypervisor.text[0])
        policy = (struct cpu_policy){.rise_ns = 2e6, .hold_ns = 0.5e6};
    policy.quota_cpus = machine->quota_cpus > 0 ? machine->quota_cpus : INFINITY;
    return policy;
}

/* A socket whose cores all sleep deeply answers slowly. Null if it has a working CPU, or none. */
static const struct cpu *keeper_of(const struct topology *topology, const struct cpu_list *working,
                                   int home) {
    const struct node *node = topology_node(topology, home);
    for (size_t i = 0; i < working->count; i++)
        if (!node || node->package == ABSENT ||
            topology_cpu(topology, working->ids[i])->package == node->package)
            return NULL;
    return cpu_near_node(topology, home);
}

static void note_awake(struct engine *engine, struct cpu_list awake) {
    AUTO_FREE bool *was_awake = allocate(engine->rig->topology->id_limit, sizeof *was_awake);
    for (size_t i = 0; i < engine->awake.count; i++)
        was_awake[engine->awake.ids[i]] = true;
    double now_ns = NAN;
    for (size_t i = 0; i < awake.count; i++) {
        if (was_awake[awake.ids[i]])
            continue;
        now_ns = isnan(now_ns) ? engine_now_ns(engine) : now_ns;
        engine->clocks[awake.ids[i]].awake_since_ns = now_ns;
    }
    cpu_list_free(&engine->awake);
    engine->awake = awake;
}

bool keep_cores_awake(struct engine *engine, const struct cpu_list *working, int home,
                      struct error *error) {
    const struct topology *topology = engine->rig->topology;
    const struct cpu_policy *policy = &engine->rig->policy;
    /* A thread that spins would slow the other thread of its core, whose clock is the same. */
    AUTO_FREE bool *core_is_awake = allocate(topology->id_limit, sizeof *core_is_awake);
    struct cpu_list awake = {0};
    for (size_t i = 0; i < working->count; i++) {
        cpu_list_add(&awake, working->ids[i]);
        core_is_awake[topology_cpu(topology, working->ids[i])->core] = true;
    }
    const struct cpu *keeper = keeper_of(topology, working, home);
    size_t wanted = 1 + (policy->ramps ? engine->upcoming.count : 0);
    for (size_t i = 0; i < wanted && (double)awake.count + 1 <= policy->quota_cpus; i++) {
        const struct cpu *cpu = i ? topology_cpu(topology, engine->upcoming.ids[i - 1]) : keeper;
        if (!cpu || core_is_awake[cpu->core])
            continue;
        cpu_list_add(&awake, cpu->id);
        core_is_awake[cpu->core] = true;
    }
    engine->bystanders = awake.count - working->count;
    note_awake(engine, awake);
    /* Where no clock ramps, the working threads may sleep when they have long had nothing to do. */
    struct cpu_list spinning =
        policy->ramps ? awake : (struct cpu_list){awake.ids + working->count, engine->bystanders};
    return engine->rig->operations->keep_awake(engine->rig, &spinning, error);
}

struct rise rise_begin(const struct engine *engine, const struct cpu_list *cpus) {
    struct rise rise = {cpus, allocate(cpus->count, sizeof(double)), engine_now_ns(engine), 0};
    for (size_t i = 0; i < cpus->count; i++)
        rise.fastest_ticks_per_cycle[i] = INFINITY;
    return rise;
}

void rise_free(struct rise *rise) {
    free(rise->fastest_ticks_per_cycle);
}

static double *kind_mark(const struct engine *engine, int cpu) {
    return &engine->kind_ticks_per_cycle[topology_cpu(engine->rig->topology, cpu)->kind];
}

/* Before a CPU has settled once, it is held to the fastest core of its kind. A clock that ramps
 * passes through every reading on its way, so it is held more tightly. */
static bool is_at_mark(const struct engine *engine, int cpu, double ticks_per_cycle) {
    double own = engine->clocks[cpu].settled_ticks_per_cycle;
    double ratio = engine->rig->policy.ramps ? sqrt(SAME_CLOCK) : SAME_CLOCK;
    return ticks_per_cycle <= ratio * (own > 0 ? own : *kind_mark(engine, cpu));
}

bool rise_is_over(struct engine *engine, struct rise *rise, const struct thread_report *threads) {
    const struct cpu_policy *policy = &engine->rig->policy;
    double now_ns = engine_now_ns(engine);
    bool all_settled = true;
    for (size_t i = 0; i < rise->cpus->count; i++) {
        int cpu = rise->cpus->ids[i];
        if (SAME_CLOCK * threads[i].ticks_per_cycle < rise->fastest_ticks_per_cycle[i]) {
            rise->fastest_ticks_per_cycle[i] = threads[i].ticks_per_cycle;
            rise->last_rise_ns = now_ns;
        }
        all_settled &= is_at_mark(engine, cpu, threads[i].ticks_per_cycle) ||
                       now_ns - engine->clocks[cpu].awake_since_ns >= policy->rise_ns;
    }
    if (!all_settled && now_ns - rise->last_rise_ns < policy->hold_ns)
        return false;
    /* A reading that only passed as near enough must not lower the mark for next time. */
    for (size_t i = 0; i < rise->cpus->count; i++) {
        int cpu = rise->cpus->ids[i];
        if (is_at_mark(engine, cpu, threads[i].ticks_per_cycle))
            continue;
        double *of_kind = kind_mark(engine, cpu);
        engine->clocks[cpu].settled_ticks_per_cycle = threads[i].ticks_per_cycle;
        if (*of_kind == 0 || threads[i].ticks_per_cycle < *of_kind)
            *of_kind = threads[i].ticks_per_cycle;
    }
    return true;
}

bool wake_cores(struct engine *engine, const struct cpu_list *cpus, int home, struct error *error) {
    if (!keep_cores_awake(engine, cpus, home, error))
        return false;
    AUTO_FREE struct thread_report *threads = allocate_apart(cpus->count, sizeof *threads);
    AUTO(rise_free) struct rise rise = rise_begin(engine, cpus);
    do {
        if (!keep_going(error) ||
            !engine->rig->operations->gauge_clocks(engine->rig, cpus->ids, cpus->count,
                                                   8 * engine_gauge_ticks(engine), threads, error))
            return false;
    } while (!rise_is_over(engine, &rise, threads));
    return true;
}

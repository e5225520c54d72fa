#include "support/scheduler.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

const char *const governor_names[GOVERNOR_COUNT] = {"", "performance", "schedutil", "ondemand",
                                                    "conservative"};

#define PERIOD_NS 1024e3
#define LOWEST_SPEED 0.3
enum { PERIODS_PER_LOOK = 10, PERIODS_PER_QUOTA = 98, PERIODS_PER_SLICE = 3 };

void scheduler_open(struct scheduler *scheduler, const struct topology *topology,
                    struct scheduler_model model) {
    *scheduler =
        (struct scheduler){.model = model,
                           .topology = topology,
                           .cores = allocate(topology->id_limit, sizeof(struct core_load))};
    for (size_t i = 0; i < topology->id_limit; i++)
        scheduler->cores[i].speed = model.governor > PERFORMANCE ? LOWEST_SPEED : 1;
}

void scheduler_close(struct scheduler *scheduler) {
    free(scheduler->cores);
    cpu_list_free(&scheduler->running);
}

static struct core_load *core_of(const struct scheduler *scheduler, int cpu) {
    return &scheduler->cores[topology_cpu(scheduler->topology, cpu)->core];
}

bool scheduler_run(struct scheduler *scheduler, const struct cpu_list *working,
                   const struct cpu_list *spinning) {
    bool wakes_any = false;
    for (size_t i = 0; i < working->count; i++)
        wakes_any |= !core_of(scheduler, working->ids[i])->threads;
    for (size_t i = 0; i < scheduler->running.count; i++)
        core_of(scheduler, scheduler->running.ids[i])->threads = 0;
    cpu_list_free(&scheduler->running);
    for (size_t i = 0; i < working->count + spinning->count; i++) {
        int cpu = i < working->count ? working->ids[i] : spinning->ids[i - working->count];
        if (core_of(scheduler, cpu)->threads++ && cpu_list_has(&scheduler->running, cpu))
            continue;
        cpu_list_add(&scheduler->running, cpu);
    }
    return wakes_any;
}

/* As Linux's Documentation/scheduler/schedutil.rst has it: utilisation is an average whose past
 * halves in 32 periods, time at a lower clock counts for less, and the clock asked for is 1.25
 * times that. ondemand goes to full speed above 80% of load, and conservative moves in steps of 5%.
 */
static void govern(const struct scheduler *scheduler, struct core_load *core, bool is_busy) {
    double kept = exp2(-(is_busy ? core->speed : 1) / 32);
    core->utilisation = core->utilisation * kept + (is_busy ? 1 - kept : 0);
    core->busy_periods += is_busy;
    if (scheduler->model.governor == SCHEDUTIL) {
        core->speed = 1.25 * core->utilisation;
    } else if (scheduler->periods % PERIODS_PER_LOOK == 0) {
        double load = core->busy_periods / PERIODS_PER_LOOK;
        core->busy_periods = 0;
        core->speed = scheduler->model.governor == ONDEMAND
                          ? (load > 0.8 ? 1 : load)
                          : core->speed + 0.05 * ((load > 0.8) - (load < 0.2));
    }
    core->speed = fmin(fmax(core->speed, LOWEST_SPEED), 1);
}

static bool is_throttled(const struct scheduler *scheduler) {
    return scheduler->model.quota_cpus > 0 &&
           scheduler->used_ns >= scheduler->model.quota_cpus * PERIODS_PER_QUOTA * PERIOD_NS;
}

static bool is_preempted(const struct scheduler *scheduler) {
    return scheduler->model.rival_from_ns > 0 &&
           (double)scheduler->periods * PERIOD_NS > scheduler->model.rival_from_ns &&
           scheduler->periods / PERIODS_PER_SLICE % 2 && cpu_list_has(&scheduler->running, 0);
}

static void end_period(struct scheduler *scheduler) {
    bool runs = !is_throttled(scheduler);
    scheduler->used_ns += runs ? (double)scheduler->running.count * PERIOD_NS : 0;
    if (++scheduler->periods % PERIODS_PER_QUOTA == 0)
        scheduler->used_ns = 0;
    for (size_t i = 0; scheduler->model.governor > PERFORMANCE && i < scheduler->topology->id_limit;
         i++)
        if (scheduler->cores[i].threads || scheduler->cores[i].speed > LOWEST_SPEED ||
            scheduler->cores[i].utilisation > 1e-3)
            govern(scheduler, &scheduler->cores[i], runs && scheduler->cores[i].threads);
}

double scheduler_end_ns(struct scheduler *scheduler, double now_ns, double work_ns) {
    double end_ns = now_ns + work_ns;
    while (end_ns >= (double)(scheduler->periods + 1) * PERIOD_NS) {
        end_period(scheduler);
        if (is_throttled(scheduler) || is_preempted(scheduler))
            end_ns += PERIOD_NS;
    }
    return end_ns;
}

double scheduler_speed(const struct scheduler *scheduler, int cpu) {
    return core_of(scheduler, cpu)->speed;
}

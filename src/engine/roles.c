#include "engine/roles.h"

#include "base/memory.h"
#include "machine/placement.h"

static size_t listed_count(const struct role_request *request) {
    return request->listed ? request->listed->count : 0;
}

static bool named_cpu(const struct role_request *request, size_t role, int *id) {
    if (role < listed_count(request))
        *id = request->listed->ids[role];
    else if (role < NAMED_ROLE_COUNT && request->named[role] != ABSENT)
        *id = request->named[role];
    else if (role >= NAMED_ROLE_COUNT && request->has_others_offset)
        *id = (int)role - request->others_offset;
    else
        return false;
    return true;
}

static size_t threads_asked_for(const struct role_request *request) {
    if (request->thread_count)
        return request->thread_count;
    /* As in 2013, naming z's CPU does not add a thread: the event or -c must ask for it. */
    size_t count = listed_count(request);
    for (size_t role = 0; role < ROLE_Z; role++)
        if (request->named[role] != ABSENT)
            count = max_size(count, role + 1);
    return count;
}

static bool check_named(const struct topology *topology, const struct role_request *request,
                        size_t role_count, struct error *error) {
    int id = 0;
    for (size_t role = 0; role < role_count; role++)
        if (named_cpu(request, role, &id) && !check_cpu(topology, id, error))
            return false;
    return true;
}

bool roles_check(const struct topology *topology, const struct role_request *request,
                 struct error *error) {
    return check_named(topology, request, threads_asked_for(request), error);
}

static void reserve(const struct topology *topology, int id, bool whole_core, bool *taken) {
    taken[id] = true;
    for (size_t i = 0; whole_core && i < topology->cpu_count; i++)
        if (topology->cpus[i].core == topology_cpu(topology, id)->core)
            taken[topology->cpus[i].id] = true;
}

static int next_free_cpu(const struct topology *topology, size_t from, const bool *taken) {
    for (size_t i = 0; i < topology->id_limit; i++) {
        const struct cpu *cpu = topology->cpu_by_id[(from + i) % topology->id_limit];
        if (cpu && cpu->in_affinity && !taken[cpu->id])
            return cpu->id;
    }
    return ABSENT;
}

static bool too_few_cpus(const struct topology *topology, size_t needed, struct error *error) {
    AUTO(cpu_list_free) struct cpu_list usable = usable_cpus(topology, false);
    cpu_list_sort(&usable);
    AUTO_FREE char *text = cpu_list_text(&usable);
    return FAIL(error, STATUS_UNSUPPORTED, "needs %zu CPUs, and this process may use %zu (%s)",
                needed, usable.count, text);
}

bool roles_place(const struct topology *topology, const struct scenario *scenario,
                 const struct role_request *request, bool own_cores, struct cpu_list *cpus,
                 struct error *error) {
    size_t fixed = request->thread_count ? request->thread_count : listed_count(request);
    if (fixed && fixed < scenario->least_threads)
        return FAIL(error, STATUS_BAD_INPUT, "needs %zu threads, and %s gives %zu",
                    scenario->least_threads, request->thread_count ? "-c" : "--cpus", fixed);
    size_t needed = max_size(scenario->least_threads, threads_asked_for(request));
    if (!check_named(topology, request, needed, error))
        return false;
    /* The classic default is two threads, even where one will do. */
    size_t wanted = fixed ? fixed : max_size(needed, 2);

    AUTO_FREE bool *taken = allocate(topology->id_limit, sizeof *taken);
    int id = 0;
    for (size_t role = 0; role < wanted; role++)
        if (named_cpu(request, role, &id))
            reserve(topology, id, own_cores, taken);
    for (size_t role = 0; role < wanted; role++) {
        if (!named_cpu(request, role, &id))
            id = next_free_cpu(topology, role, taken);
        if (id == ABSENT)
            return role >= needed || too_few_cpus(topology, needed, error);
        reserve(topology, id, own_cores, taken);
        cpu_list_add(cpus, id);
    }
    return true;
}

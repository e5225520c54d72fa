/* Holds the groups that latency shows against those that the OS claims. */

#include "base/memory.h"
#include "studies/matrix.h"

#include <stddef.h>

static const struct claim {
    const char *name;
    size_t offset; /* in struct cpu */
} claims[] = {
    {"core", offsetof(struct cpu, core)},          {"L2", offsetof(struct cpu, cache[LEVEL_L2])},
    {"L3", offsetof(struct cpu, cache[LEVEL_L3])}, {"node", offsetof(struct cpu, node)},
    {"socket", offsetof(struct cpu, package)},
};

/* The OS's groups among `cpus`, in the form of a level's `members`. */
static json_t *claimed_groups(const struct topology *topology, const struct cpu_list *cpus,
                              const struct claim *claim) {
    AUTO(cpu_list_free) struct cpu_list keys = {0};
    AUTO_FREE struct cpu_list *groups = allocate(cpus->count, sizeof *groups);
    for (size_t i = 0; i < cpus->count; i++) {
        int key =
            *(const int *)((const char *)topology_cpu(topology, cpus->ids[i]) + claim->offset);
        /* CPUs that lack a cache are together in being outside it. */
        size_t group = cpu_list_find(&keys, key);
        if (group == keys.count)
            cpu_list_add(&keys, key);
        cpu_list_add(&groups[group], cpus->ids[i]);
    }
    json_t *members = json_array();
    for (size_t group = 0; group < keys.count; group++) {
        cpu_list_sort(&groups[group]);
        json_array_append_new(members, ids_value(&groups[group]));
        cpu_list_free(&groups[group]);
    }
    return members;
}

void record_os_claims(json_t *result, const struct topology *topology,
                      const struct cpu_list *cpus) {
    json_t *levels = json_object_get(result, "groups");
    json_t *unseen = put_array(result, "claimed_but_unseen");
    FOR_EACH_ITEM (level, levels)
        put_array(level, "os_calls_them");
    for (const struct claim *claim = claims; claim < claims + COUNT_OF(claims); claim++) {
        AUTO_JSON json_t *members = claimed_groups(topology, cpus, claim);
        bool seen = json_array_size(members) == 1 || json_array_size(members) == cpus->count;
        FOR_EACH_ITEM (level, levels) {
            if (!json_equal(json_object_get(level, "members"), members))
                continue;
            json_array_append_new(json_object_get(level, "os_calls_them"),
                                  json_string(claim->name));
            seen = true;
        }
        if (seen)
            continue;
        json_t *record = append_object(unseen);
        put_text(record, "name", claim->name);
        put_count(record, "count", json_array_size(members));
    }
}

#include "machine/topology.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <hwloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const cache_level_names[LEVEL_COUNT] = {"l1", "l2", "l3"};

const struct cpu *topology_cpu(const struct topology *topology, int id) {
    return id >= 0 && (size_t)id < topology->id_limit ? topology->cpu_by_id[id] : NULL;
}

const struct node *topology_node(const struct topology *topology, int id) {
    for (size_t i = 0; i < topology->node_count; i++)
        if (topology->nodes[i].id == id)
            return &topology->nodes[i];
    return NULL;
}

int topology_node_distance(const struct topology *topology, int from_node, int to_node) {
    const struct node *from = topology_node(topology, from_node);
    const struct node *to = topology_node(topology, to_node);
    if (!from || !to)
        return 0;
    return topology->node_distances[(size_t)(from - topology->nodes) * topology->node_count +
                                    (size_t)(to - topology->nodes)];
}

size_t topology_count(const struct topology *topology, size_t field_offset) {
    hwloc_bitmap_t seen = allocated(hwloc_bitmap_alloc());
    for (size_t i = 0; i < topology->cpu_count; i++) {
        int value = *(const int *)((const char *)&topology->cpus[i] + field_offset);
        if (value != ABSENT)
            hwloc_bitmap_set(seen, (unsigned)value);
    }
    size_t count = (size_t)hwloc_bitmap_weight(seen);
    hwloc_bitmap_free(seen);
    return count;
}

size_t cpu_last_cache_bytes(const struct cpu *cpu) {
    return max_size(cpu->cache_bytes[LEVEL_L3],
                    max_size(cpu->cache_bytes[LEVEL_L2], cpu->cache_bytes[LEVEL_L1]));
}

/* Objects are known by their first CPU, which stays unique where the tree is uneven. */
static int identity_of(hwloc_obj_t object) {
    return hwloc_bitmap_first(object->cpuset);
}

/* The nearest node above a CPU. Beside DRAM may hang HBM or CXL memory, numbered after it. */
static int node_above(hwloc_obj_t object) {
    while (object && !object->memory_first_child)
        object = object->parent;
    return object ? hwloc_bitmap_first(object->memory_first_child->nodeset) : ABSENT;
}

static struct cpu read_cpu(struct topology *topology, hwloc_obj_t unit) {
    struct cpu cpu = {
        .id = (int)unit->os_index,
        .node = node_above(unit),
        .core = (int)unit->os_index,
        .cache = {ABSENT, ABSENT, ABSENT},
        .in_cpuset =
            hwloc_bitmap_isset(hwloc_topology_get_allowed_cpuset(topology->hwloc), unit->os_index),
    };
    cpu.in_affinity = cpu.in_cpuset;
    for (hwloc_obj_t above = unit->parent; above; above = above->parent) {
        if (above->type == HWLOC_OBJ_CORE)
            cpu.core = identity_of(above);
        if (above->type == HWLOC_OBJ_PACKAGE)
            cpu.package = identity_of(above);
        if (!hwloc_obj_type_is_dcache(above->type))
            continue;
        const struct hwloc_cache_attr_s *cache = &above->attr->cache;
        if (cache->depth < 1 || cache->depth > LEVEL_COUNT)
            continue;
        cpu.cache[cache->depth - 1] = identity_of(above);
        cpu.cache_bytes[cache->depth - 1] = cache->size;
        topology->line_bytes = max_size(topology->line_bytes, cache->linesize);
        if (cache->linesize &&
            (!topology->least_line_bytes || cache->linesize < topology->least_line_bytes))
            topology->least_line_bytes = cache->linesize;
        if (cache->depth == 1 && cache->associativity > 0)
            cpu.l1_ways = cache->associativity;
    }
    return cpu;
}

static void read_cpus(struct topology *topology) {
    topology->cpu_count = (size_t)hwloc_get_nbobjs_by_type(topology->hwloc, HWLOC_OBJ_PU);
    topology->cpus = allocate(topology->cpu_count, sizeof *topology->cpus);
    for (unsigned i = 0; i < topology->cpu_count; i++) {
        topology->cpus[i] =
            read_cpu(topology, hwloc_get_obj_by_type(topology->hwloc, HWLOC_OBJ_PU, i));
        topology->id_limit = max_size(topology->id_limit, (size_t)topology->cpus[i].id + 1);
    }
    topology->cpu_by_id = allocate(topology->id_limit, sizeof(struct cpu *));
    for (size_t i = 0; i < topology->cpu_count; i++)
        topology->cpu_by_id[topology->cpus[i].id] = &topology->cpus[i];
}

static void read_node_distances(struct topology *topology) {
    topology->node_distances = allocate(topology->node_count * topology->node_count, sizeof(int));
    struct hwloc_distances_s *distances = NULL;
    unsigned found = 1;
    if (hwloc_distances_get_by_type(topology->hwloc, HWLOC_OBJ_NUMANODE, &found, &distances,
                                    HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) ||
        !found)
        return;
    for (unsigned from = 0; from < distances->nbobjs; from++)
        for (unsigned to = 0; to < distances->nbobjs; to++)
            topology->node_distances[distances->objs[from]->logical_index * topology->node_count +
                                     distances->objs[to]->logical_index] =
                (int)distances->values[from * distances->nbobjs + to];
    hwloc_distances_release(topology->hwloc, distances);
}

static void read_nodes(struct topology *topology) {
    topology->node_count = (size_t)hwloc_get_nbobjs_by_type(topology->hwloc, HWLOC_OBJ_NUMANODE);
    topology->nodes = allocate(topology->node_count, sizeof *topology->nodes);
    /* Some topologies give no sizes at all; only then is a node of size 0 not an empty one. */
    bool sizes_known = hwloc_get_root_obj(topology->hwloc)->total_memory > 0;
    for (unsigned i = 0; i < topology->node_count; i++) {
        hwloc_obj_t object = hwloc_get_obj_by_type(topology->hwloc, HWLOC_OBJ_NUMANODE, i);
        const struct cpu *first = topology_cpu(topology, hwloc_bitmap_first(object->cpuset));
        const struct cpu *last = topology_cpu(topology, hwloc_bitmap_last(object->cpuset));
        uint64_t bytes = object->attr->numanode.local_memory;
        topology->nodes[i] = (struct node){
            .id = (int)object->os_index,
            .package = first && last && first->package == last->package ? first->package : ABSENT,
            .bytes = bytes,
            .side_cache_bytes =
                object->parent->type == HWLOC_OBJ_MEMCACHE ? object->parent->attr->cache.size : 0,
            .usable = (bytes || !sizes_known) &&
                      hwloc_bitmap_isset(hwloc_topology_get_allowed_nodeset(topology->hwloc),
                                         object->os_index),
            .in_policy = true,
        };
    }
    read_node_distances(topology);
}

struct kind_traits {
    struct label core_type;
    double speed;
    size_t l1_bytes, l2_bytes;
    bool has_l3;
};

static struct kind_traits read_kind(const struct topology *topology, unsigned index,
                                    hwloc_bitmap_t members) {
    struct kind_traits traits = {0};
    unsigned info_count = 0;
    struct hwloc_info_s *infos = NULL;
    hwloc_cpukinds_get_info(topology->hwloc, index, members, NULL, &info_count, &infos, 0);
    for (unsigned i = 0; i < info_count; i++) {
        if (text_equal(infos[i].name, "CoreType"))
            traits.core_type = label_of("%s", infos[i].value);
        if (text_equal(infos[i].name, "FrequencyMaxMHz"))
            traits.speed = strtod(infos[i].value, NULL);
    }
    const struct cpu *first = topology_cpu(topology, hwloc_bitmap_first(members));
    traits.l1_bytes = first ? first->cache_bytes[LEVEL_L1] : 0;
    traits.has_l3 = first && first->cache[LEVEL_L3] != ABSENT;
    traits.l2_bytes = first ? first->cache_bytes[LEVEL_L2] : 0;
    return traits;
}

/* hwloc makes a kind of every turbo bin. Only another design, or a clock far lower, is one here.
 * Before 2.10, hwloc learns a core's type only from its x86 backend, so the caches must tell too.
 */
static void read_kinds(struct topology *topology) {
    hwloc_bitmap_t members = allocated(hwloc_bitmap_alloc());
    struct kind_traits current = {0};
    int kind = -1;
    for (int index = hwloc_cpukinds_get_nr(topology->hwloc, 0); index-- > 0;) {
        struct kind_traits traits = read_kind(topology, (unsigned)index, members);
        if (kind < 0 || !text_equal(traits.core_type.text, current.core_type.text) ||
            traits.l1_bytes != current.l1_bytes || traits.l2_bytes != current.l2_bytes ||
            traits.has_l3 != current.has_l3 || traits.speed < 0.8 * current.speed) {
            current = traits;
            kind++;
        }
        for (size_t i = 0; i < topology->cpu_count; i++)
            if (hwloc_bitmap_isset(members, (unsigned)topology->cpus[i].id))
                topology->cpus[i].kind = kind;
    }
    topology->kind_count = kind < 0 ? 1 : kind + 1;
    hwloc_bitmap_free(members);
}

static void read_model(struct topology *topology) {
    hwloc_obj_t package = hwloc_get_obj_by_type(topology->hwloc, HWLOC_OBJ_PACKAGE, 0);
    const char *model = hwloc_obj_get_info_by_name(
        package ? package : hwloc_get_root_obj(topology->hwloc), "CPUModel");
    topology->model = label_of("%s", model ? model : "");
    trim_end(topology->model.text);
}

/* What taskset and numactl have asked of this process. */
static void read_inherited_limits(struct topology *topology) {
    hwloc_bitmap_t set = allocated(hwloc_bitmap_alloc());
    if (hwloc_get_cpubind(topology->hwloc, set, HWLOC_CPUBIND_THREAD) == 0)
        for (size_t i = 0; i < topology->cpu_count; i++)
            topology->cpus[i].in_affinity &=
                hwloc_bitmap_isset(set, (unsigned)topology->cpus[i].id);
    hwloc_membind_policy_t policy = HWLOC_MEMBIND_DEFAULT;
    if (hwloc_get_membind(topology->hwloc, set, &policy,
                          HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET) == 0)
        for (size_t i = 0; i < topology->node_count; i++)
            topology->nodes[i].in_policy = hwloc_bitmap_isset(set, (unsigned)topology->nodes[i].id);
    hwloc_bitmap_free(set);
}

typedef int hwloc_source(hwloc_topology_t topology, const char *argument);

static bool ask_hwloc(struct topology *topology, hwloc_source *set_source, const char *argument) {
    *topology = (struct topology){0};
    if (hwloc_topology_init(&topology->hwloc))
        return false;
    hwloc_topology_set_flags(topology->hwloc, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_type_filter(topology->hwloc, HWLOC_OBJ_MEMCACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
    /* The x86 backend visits every CPU to learn what Linux has told already. */
    hwloc_topology_set_components(topology->hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if ((set_source && set_source(topology->hwloc, argument)) ||
        hwloc_topology_load(topology->hwloc) ||
        hwloc_get_nbobjs_by_type(topology->hwloc, HWLOC_OBJ_PU) > MAX_CPUS ||
        hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(topology->hwloc)) > MAX_CPU_ID) {
        topology_free(topology);
        return false;
    }
    read_cpus(topology);
    read_nodes(topology);
    read_kinds(topology);
    read_model(topology);
    return true;
}

/* hwloc's variables can make it describe another machine and bind nothing, yet report success, so
 * it sees none of the user's. Its plugins find GPUs, and take longer to load than a measurement. */
static bool load(struct topology *topology, hwloc_source *set_source, const char *argument) {
    char **users_environment = environ;
    environ = (char *[]){(char[]){"HWLOC_PLUGINS_PATH="}, (char[]){"HWLOC_HIDE_ERRORS=2"}, NULL};
    bool loaded = ask_hwloc(topology, set_source, argument);
    environ = users_environment;
    return loaded;
}

bool topology_discover(struct topology *topology, struct error *error) {
    if (!load(topology, NULL, NULL))
        return FAIL(error, STATUS_FAILED, "hwloc cannot read this machine's topology: %s",
                    strerror(errno));
    topology->is_this_machine = true;
    read_inherited_limits(topology);
    return true;
}

static int set_xml_text(hwloc_topology_t topology, const char *text) {
    return hwloc_topology_set_xmlbuffer(topology, text, (int)strlen(text) + 1);
}

bool topology_from_file(const char *xml_path, struct topology *topology, struct error *error) {
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    if (!file_read_whole(xml_path, 256 * MIB, &text, &length, error))
        return false;
    /* hwloc's own parser does not take a carriage return for white space. */
    for (char *at = text; (at = strchr(at, '\r'));)
        *at = ' ';
    if (strstr(text, "<topology version=\"3.") && hwloc_get_api_version() < 0x30000)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is from hwloc 3, which hwloc 2 cannot read. Save it with 'lstopo "
                    "--export-xml-flags v2 FILE.xml'.",
                    xml_path);
    return load(topology, set_xml_text, text) ||
           FAIL(error, STATUS_BAD_INPUT,
                "%s is not a topology of at most %d CPUs that this hwloc can read. Save one, "
                "unedited, with 'lstopo FILE.xml'.",
                xml_path, MAX_CPUS);
}

bool topology_from_synthetic(const char *description, struct topology *topology,
                             struct error *error) {
    return load(topology, hwloc_topology_set_synthetic, description) ||
           FAIL(error, STATUS_BAD_INPUT, "'%s' is not an hwloc synthetic topology", description);
}

void topology_free(struct topology *topology) {
    if (topology->hwloc)
        hwloc_topology_destroy(topology->hwloc);
    free(topology->cpus);
    free(topology->cpu_by_id);
    free(topology->nodes);
    free(topology->node_distances);
    *topology = (struct topology){0};
}

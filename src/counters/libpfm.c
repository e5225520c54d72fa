/* All other names. libpfm4 is loaded only when one is asked for: relocating its tables takes longer
 * than the rest of ccbench's start. */

#include "base/memory.h"
#include "counters/names.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdlib.h>
#include <string.h>

#define PFM(library, function) ((__typeof__(function) *)dlsym(library, #function))

static void *open_libpfm(const struct processor *processor) {
    if (!processor->is_this_machine && !processor->model->pfm_name)
        return NULL;
    /* It may not know this processor by its number, and still have a table that fits. */
    bool was_set = getenv("LIBPFM_ENCODE_INACTIVE");
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 0);
    void *library = dlopen("libpfm.so.4", RTLD_LAZY);
    bool is_ready = library && PFM(library, pfm_initialize)() == PFM_SUCCESS;
    if (!was_set)
        unsetenv("LIBPFM_ENCODE_INACTIVE");
    return is_ready ? library : NULL;
}

bool resolve_with_libpfm(const struct processor *processor, const char *name,
                         struct perf_event_attr *attr) {
    void *library = open_libpfm(processor);
    if (!library)
        return false;
    const char *table = processor->model ? processor->model->pfm_name : NULL;
    bool names_table = table && !(processor->is_this_machine && strstr(name, "::"));
    struct label spelt = names_table ? label_of("%s::%s", table, name) : label_of("%s", name);
    /* After the first, perf's dots are underscores here. */
    char *first_dot = strchr(spelt.text, '.');
    for (char *dot = first_dot; dot && (dot = strchr(dot + 1, '.'));)
        *dot = '_';
    struct perf_event_attr encoded = {0};
    pfm_perf_encode_arg_t request = {.attr = &encoded, .size = sizeof request};
    if (PFM(library, pfm_get_os_event_encoding)(spelt.text, PFM_PLM0 | PFM_PLM3,
                                                PFM_OS_PERF_EVENT_EXT, &request) != PFM_SUCCESS)
        return false;
    /* With no table named, it takes the first that has the name, which may be any processor's. */
    pfm_event_info_t event = {.size = sizeof event};
    pfm_pmu_info_t pmu = {.size = sizeof pmu};
    if (!names_table &&
        (PFM(library, pfm_get_event_info)(request.idx, PFM_OS_NONE, &event) != PFM_SUCCESS ||
         PFM(library, pfm_get_pmu_info)(event.pmu, &pmu) != PFM_SUCCESS || !pmu.is_present))
        return false;
    attr->type = encoded.type;
    attr->config = encoded.config;
    attr->config1 = encoded.config1;
    attr->exclude_user |= encoded.exclude_user;
    attr->exclude_kernel |= encoded.exclude_kernel;
    return true;
}

static void list_table(void *library, const pfm_pmu_info_t *pmu, FILE *out) {
    for (int event = pmu->first_event; event != -1;
         event = PFM(library, pfm_get_event_next)(event)) {
        pfm_event_info_t info = {.size = sizeof info};
        if (PFM(library, pfm_get_event_info)(event, PFM_OS_NONE, &info) != PFM_SUCCESS)
            continue;
        size_t masks = 0;
        for (int i = 0; i < info.nattrs; i++) {
            pfm_event_attr_info_t attribute = {.size = sizeof attribute};
            if (PFM(library, pfm_get_event_attr_info)(event, i, PFM_OS_NONE, &attribute) !=
                    PFM_SUCCESS ||
                attribute.type != PFM_ATTR_UMASK)
                continue;
            fprintf(out, "  %s.%s\n", info.name, attribute.name);
            masks++;
        }
        if (!masks)
            fprintf(out, "  %s\n", info.name);
    }
}

void list_libpfm_events(const struct processor *processor, FILE *out) {
    void *library = open_libpfm(processor);
    for (int id = 0; library && id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (PFM(library, pfm_get_pmu_info)((pfm_pmu_t)id, &pmu) != PFM_SUCCESS ||
            pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        if (processor->model && processor->model->pfm_name
                ? text_equal(pmu.name, processor->model->pfm_name)
                : pmu.is_present)
            list_table(library, &pmu, out);
    }
}

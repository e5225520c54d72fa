/* Events written pmu/field=value,.../ or pmu/name/, as the kernel describes them. */

#include "base/memory.h"
#include "base/number_list.h"
#include "counters/names.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

static __u64 *config_named(struct perf_event_attr *attr, const char *name) {
    if (text_equal(name, "config"))
        return &attr->config;
    if (text_equal(name, "config1"))
        return &attr->config1;
    return text_equal(name, "config2") ? &attr->config2 : NULL;
}

/* A format such as "config:0-7,32-35" lists the bits that take the value, lowest first. */
static bool set_field(const char *field, struct label format, uint64_t value,
                      struct perf_event_attr *attr, struct error *error) {
    char *bits_text = format.text;
    __u64 *config = config_named(attr, strsep(&bits_text, ":"));
    AUTO(number_list_free) struct number_list bits = {0};
    if (!config || !bits_text || !number_list_parse(bits_text, 63, &bits, error))
        return FAIL(error, STATUS_BAD_INPUT, "it has no field or event '%s'", field);
    for (size_t i = 0; i < bits.count; i++, value >>= 1)
        *config = (*config & ~(1ULL << bits.items[i])) | (value & 1) << bits.items[i];
    return !value || FAIL(error, STATUS_BAD_INPUT, "the value of %s does not fit its %zu bit%s",
                          field, bits.count, plural(bits.count));
}

static void read_unit(const struct processor *processor, const char *pmu, const char *event,
                      struct event_code *code) {
    code->scale =
        strtod(pmu_file(processor, pmu, label_of("events/%s.scale", event).text).text, NULL);
    snprintf(code->unit, sizeof code->unit, "%.15s",
             pmu_file(processor, pmu, label_of("events/%s.unit", event).text).text);
}

static bool set_terms(const struct processor *processor, const char *pmu, char *terms,
                      bool may_name_events, struct event_code *code, struct error *error) {
    for (char *value; (value = strsep(&terms, ","));) {
        const char *field = strsep(&value, "=");
        struct label named = may_name_events && !value
                                 ? pmu_file(processor, pmu, label_of("events/%s", field).text)
                                 : label_of("%s", "");
        if (named.text[0] && !set_terms(processor, pmu, named.text, false, code, error))
            return false;
        if (named.text[0])
            read_unit(processor, pmu, field, code);
        if (value && text_equal(field, "name"))
            code->name = label_of("%s", value);
        if (named.text[0] || text_equal(field, "name"))
            continue;
        char *end = NULL;
        errno = 0;
        uint64_t number =
            value ? strtoull(value, &end, text_starts_with(value, "0x") ? 16 : 10) : 1;
        if (value && (*end || end == value || errno || value[0] == '-'))
            return FAIL(error, STATUS_BAD_INPUT, "'%s' is not a number for %s", value, field);
        struct label format = config_named(&code->attr, field)
                                  ? label_of("%s:0-63", field)
                                  : pmu_file(processor, pmu, label_of("format/%s", field).text);
        if (!set_field(field, format, number, &code->attr, error))
            return false;
    }
    return true;
}

bool resolve_in_sysfs(const struct processor *processor, const char *name, struct event_code *code,
                      struct error *error) {
    struct label copy = label_of("%s", name);
    char *rest = copy.text;
    const char *pmu = strsep(&rest, "/");
    char *terms = strsep(&rest, "/");
    if (!pmu[0] || !terms[0] || !rest || rest[0])
        return FAIL(error, STATUS_BAD_INPUT, "'%s' is not of the form pmu/field=value/", name);
    if (!processor->is_this_machine)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is described by this machine's kernel, so it cannot go with --cpu-model",
                    name);
    struct label type = pmu_file(processor, pmu, "type");
    if (!type.text[0])
        return FAIL(error, STATUS_UNSUPPORTED, "this kernel has no PMU called %s: %s", pmu,
                    core_pmus_of(processor).count
                        ? "its module may not be loaded, or it is another vendor's"
                        : "there is no PMU in this VM");
    code->pmu = label_of("%s", pmu);
    code->attr.type = (uint32_t)strtoul(type.text, NULL, 10);
    return set_terms(processor, pmu, terms, true, code, error) ||
           FAIL(error, error->status, "%s: %s", name, error->message);
}

bool sysfs_lists_event(const struct processor *processor, const char *pmu, uint64_t number) {
    AUTO_FREE char *pattern =
        text_of("%s/sys/bus/event_source/devices/%s/events/*", processor->root, pmu);
    AUTO(globfree) glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct label terms = read_first_line("%s", found.gl_pathv[i]);
        if (text_starts_with(terms.text, "event=") &&
            strtoull(terms.text + strlen("event="), NULL, 0) == number)
            return true;
    }
    return false;
}

void list_sysfs_events(const struct processor *processor, FILE *out) {
    AUTO_FREE char *folder = text_of("%s/sys/bus/event_source/devices/", processor->root);
    AUTO_FREE char *pattern = text_of("%s*/events/*", folder);
    AUTO(globfree) glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *pmu = found.gl_pathv[i] + strlen(folder);
        if (!strchr(basename(pmu), '.'))
            fprintf(out, "  %.*s/%s/\n", (int)strcspn(pmu, "/"), pmu, basename(pmu));
    }
}

#include "counters/names.h"

#include "base/memory.h"
#include "counters/event_file.h"
#include "counters/l3.h"
#include "counters/tables.h"
#include "machine/topology.h"

#include <ctype.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <stdlib.h>
#include <string.h>

bool needs_core_pmu(const struct event_code *code) {
    return !code->pmu.text[0] && code->attr.type != PERF_TYPE_SOFTWARE &&
           code->attr.type != PERF_TYPE_BREAKPOINT;
}

bool counts_nanoseconds(const struct event_code *code) {
    return code->attr.type == PERF_TYPE_SOFTWARE && code->attr.config <= PERF_COUNT_SW_TASK_CLOCK;
}

bool happens_in_kernel(const struct event_code *code) {
    return code->attr.type == PERF_TYPE_SOFTWARE &&
           (code->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
            code->attr.config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

void record_code(json_t *record, const struct event_code *code) {
    put_text(record, "event", code->name.text);
    put_text(record, "counted_as", code->counted_as.text);
    put_id(record, "type", code->attr.type == UNKNOWN_PMU_TYPE ? ABSENT : (int)code->attr.type);
    put_text(record, "config", label_of("0x%" PRIx64, (uint64_t)code->attr.config).text);
    if (code->added_config)
        put_text(record, "added_config", label_of("0x%" PRIx64, code->added_config).text);
    if (code->attr.config1)
        put_text(record, "config1", label_of("0x%" PRIx64, (uint64_t)code->attr.config1).text);
}

/* perf writes a dot where libpfm4 has a colon and ocperf's labels an underscore. */
static bool same_event(const char *a, const char *b) {
    for (; *a && *b &&
           (tolower((unsigned char)*a) == tolower((unsigned char)*b) ||
            (strchr(".:_-", *a) && strchr(".:_-", *b)));
         a++)
        b++;
    return !*a && !*b;
}

/* perf's :p asks for precise samples, which profile always does. */
static void take_modifier(char *name, struct event_code *code) {
    char *end = name + strlen(name);
    char *modifier = end;
    while (modifier > name && strchr("ukp", modifier[-1]))
        modifier--;
    if (modifier == end || modifier == name || !strchr(":/", modifier[-1]))
        return;
    code->has_modifier = strpbrk(modifier, "uk");
    code->attr.exclude_user = code->has_modifier && !strchr(modifier, 'u');
    code->attr.exclude_kernel = code->has_modifier && !strchr(modifier, 'k');
    modifier[modifier[-1] == ':' ? -1 : 0] = '\0';
}

/* mem:ADDRESS[/LENGTH][:r|w|rw|x], as perf has it. */
static bool resolve_watchpoint(const char *name, struct perf_event_attr *attr,
                               struct error *error) {
    char *rest = NULL;
    attr->type = PERF_TYPE_BREAKPOINT;
    attr->bp_addr = strtoull(name + strlen("mem:"), &rest, 0);
    uint64_t length = *rest == '/' ? strtoull(rest + 1, &rest, 10) : 0;
    const char *access = *rest == ':' ? rest + 1 : *rest ? "" : "rw";
    if (!attr->bp_addr || !access[0] || access[strspn(access, "rwx")])
        return FAIL(error, STATUS_BAD_INPUT, "'%s' is not a watchpoint such as mem:0x404040/8:w",
                    name);
    attr->bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0U) |
                    (strchr(access, 'w') ? HW_BREAKPOINT_W : 0U) |
                    (strchr(access, 'x') ? HW_BREAKPOINT_X : 0U);
    attr->bp_len = length ? length : attr->bp_type == HW_BREAKPOINT_X ? sizeof(long) : 4;
    return true;
}

/* The name that our table has for an event that perf also spells another way. */
static struct label usual_spelling(const struct processor *processor, const char *name) {
    for (const struct spelling *row = spellings; row < spellings + spelling_count; row++) {
        size_t length = strlen(row->other_start);
        if (is_design(processor, row->designs) &&
            same_event(label_of("%.*s", (int)length, name).text, row->other_start))
            return label_of("%s%s", row->start, name + length);
    }
    return label_of("%s", name);
}

static bool resolve_in_tables(const struct processor *processor, const char *name,
                              struct event_code *code) {
    struct perf_event_attr *attr = &code->attr;
    for (const struct generic_event *event = generic_events;
         event < generic_events + generic_event_count; event++) {
        if (!same_event(name, event->name))
            continue;
        attr->type = event->type;
        attr->config = event->config;
        return true;
    }
    attr->type = PERF_TYPE_RAW;
    const char *digits = name + 1 + (text_starts_with(name, "r0x") ? 2 : 0);
    if (name[0] == 'r' && digits[0] && strlen(digits) <= 16 &&
        !digits[strspn(digits, "0123456789abcdefABCDEF")]) {
        attr->config = strtoull(digits, NULL, 16);
        code->is_raw_number = true;
        return true;
    }
    struct label usual = usual_spelling(processor, name);
    for (const struct native_event *event = native_events;
         event < native_events + native_event_count; event++) {
        if (!is_design(processor, event->designs) || !same_event(usual.text, event->name))
            continue;
        attr->config = event->config;
        return true;
    }
    return false;
}

/* The designs for which we know an event by this name, were it only an alias. */
static unsigned designs_with(const char *name) {
    unsigned designs = 0;
    for (const struct native_event *event = native_events;
         event < native_events + native_event_count; event++)
        designs |= same_event(name, event->name) ? event->designs : 0;
    for (const struct alias *alias = aliases; alias < aliases + alias_count; alias++)
        designs |= same_event(name, alias->name) || same_event(name, alias->other_name)
                       ? alias->designs
                       : 0;
    return designs;
}

static bool refuse_name(const struct processor *processor, const char *name, struct error *error) {
    unsigned designs = designs_with(name);
    for (const struct model *model = models; model < models + model_count; model++)
        if (model->design & designs)
            return FAIL(
                error, STATUS_UNSUPPORTED,
                "%s is an event of other processors, such as %s, and this is %s. 'ccbench "
                "stat --list' shows those that it has, and --event-file adds the vendor's list.",
                name, model->words, processor_words(processor));
    const char *nearest = nearest_name(name, NAMES_IN(generic_events, generic_event_count, name));
    if (!nearest)
        nearest = nearest_name(name, NAMES_IN(aliases, alias_count, name));
    if (!nearest)
        nearest = nearest_name(name, NAMES_IN(native_events, native_event_count, name));
    return FAIL(error, STATUS_BAD_INPUT,
                "unknown event '%.80s' for %s.%s\n'ccbench stat --list' shows the events. For "
                "others, give the vendor's list with --event-file, or a raw code such as r01a1.",
                name, processor_words(processor),
                nearest ? label_of(" Did you mean %s?", nearest).text : "");
}

bool event_resolve(const struct processor *processor, const char *name, struct event_code *code,
                   struct error *error) {
    *code = (struct event_code){.name = label_of("%s", name), .attr = {.size = sizeof code->attr}};
    if (!name[0] || strlen(name) >= sizeof code->name.text - 2)
        return FAIL(error, STATUS_BAD_INPUT, "an event's name is empty or too long");
    struct label bare = code->name;
    take_modifier(bare.text, code);
    if (text_starts_with(bare.text, "mem:"))
        return resolve_watchpoint(bare.text, &code->attr, error);
    if (strchr(bare.text, '/'))
        return resolve_in_sysfs(processor, bare.text, code, error);
    for (const struct companion *row = companions; row < companions + companion_count; row++) {
        struct event_code added = {0};
        if (same_event(bare.text, row->alias) && is_design(processor, row->designs) &&
            resolve_in_tables(processor, row->event, &added))
            code->added_config = added.attr.config;
    }
    for (const struct alias *alias = aliases;
         alias < aliases + alias_count && !code->counted_as.text[0]; alias++)
        if ((same_event(bare.text, alias->name) || same_event(bare.text, alias->other_name)) &&
            (!alias->designs || is_design(processor, alias->designs)))
            bare = code->counted_as = label_of("%s", alias->event);
    for (const struct l3_event *event = l3_events; event < l3_events + l3_event_count; event++)
        if (same_event(bare.text, event->name))
            return resolve_l3_event(processor, event->count, code, error);
    const json_t *listed = event_file_entry(processor->listed_events, bare.text);
    if (listed)
        return event_file_encode(listed, &code->attr, error);
    if (resolve_in_tables(processor, bare.text, code))
        return true;
    const char *unprefixed = strstr(bare.text, "::") ? strstr(bare.text, "::") + 2 : bare.text;
    for (const struct correction *row = corrections; row < corrections + correction_count; row++) {
        size_t length = strlen(row->name);
        if (!is_design(processor, row->designs) ||
            !same_event(label_of("%.*s", (int)length, unprefixed).text, row->name) ||
            (unprefixed[length] && unprefixed[length] != ':'))
            continue;
        code->attr.config = row->config;
        code->attr.config1 = row->config1;
        return !unprefixed[length] || FAIL(error, STATUS_UNSUPPORTED,
                                           "libpfm4 has a wrong code for %s, so it cannot take "
                                           "libpfm4's modifiers. Write it as cpu/field=value/.",
                                           row->name);
    }
    return resolve_with_libpfm(processor, bare.text, &code->attr) ||
           refuse_name(processor, bare.text, error);
}

bool events_resolve(const struct processor *processor, const char *list, struct event_codes *codes,
                    struct error *error) {
    enum { MOST_EVENTS = 256 };
    for (const char *name = list;; name++) {
        size_t length = 0;
        for (bool in_terms = false; name[length] && (in_terms || name[length] != ','); length++)
            in_terms ^= name[length] == '/' && !text_starts_with(name, "mem:");
        AUTO_FREE char *one = text_of("%.*s", (int)length, name);
        if (codes->count == MOST_EVENTS)
            return FAIL(error, STATUS_BAD_INPUT, "at most %d events can be counted at once",
                        MOST_EVENTS);
        if (!event_resolve(processor, trim_end(one + strspn(one, " ")),
                           APPEND(codes->items, codes->count), error))
            return false;
        name += length;
        if (!*name)
            return true;
    }
}

void event_codes_free(struct event_codes *codes) {
    free(codes->items);
}

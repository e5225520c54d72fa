#include "counters/event_file.h"

#include "base/file.h"
#include "base/memory.h"

#include <ctype.h>
#include <glob.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_FILE_MIB = 64 };

static struct label key_of(const char *name) {
    struct label key = label_of("%s", name);
    for (char *at = key.text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return key;
}

const json_t *event_file_entry(const json_t *events, const char *name) {
    return json_object_get(events, key_of(name).text);
}

/* Of "0x2A,0x2B", either will do. Numbers come as text or as numbers. */
static uint64_t field_of(const json_t *entry, const char *key) {
    const char *text = get_text(entry, key);
    return text[0] ? strtoull(text, NULL, strcasestr(text, "0x") ? 16 : 10)
                   : (uint64_t)json_integer_value(json_object_get(entry, key));
}

static bool has_value(const json_t *entry, const char *key) {
    return get_text(entry, key)[0] || json_is_integer(json_object_get(entry, key));
}

static bool encode_fixed(const json_t *entry, struct perf_event_attr *attr) {
    static const uint64_t by_mask[] = {[1] = 0xC0, [2] = 0x3C, [3] = 0x300, [4] = 0x400};
    uint64_t mask = field_of(entry, "UMask");
    /* Before Skylake's successors, the lists number a fixed counter's mask in several ways. */
    const char *name = get_text(entry, "EventName");
    mask = strcasestr(name, "INST_RETIRED.ANY")                                       ? 1
           : strcasestr(name, "UNHALTED.THREAD") || strcasestr(name, "UNHALTED.CORE") ? 2
           : strcasestr(name, "UNHALTED.REF")                                         ? 3
           : strcasestr(name, "TOPDOWN.SLOTS") && mask == 4                           ? 4
                                                                                      : 0;
    attr->config = by_mask[mask] | field_of(entry, "AnyThread") << 21;
    return mask;
}

bool event_file_encode(const json_t *entry, struct perf_event_attr *attr, struct error *error) {
    static const struct {
        const char *key;
        int shift;
    } fields[] = {{"UMask", 8},        {"EdgeDetect", 18}, {"AnyThread", 21}, {"Invert", 23},
                  {"CounterMask", 24}, {"Equal", 36},      {"UMaskExt", 40}};
    enum { OFFCORE_0 = 0x1A6, OFFCORE_1 = 0x1A7, FRONT_END = 0x3F7 };
    uint64_t code = field_of(entry, "EventCode");
    uint64_t helper = field_of(entry, "MSRIndex");
    const char *unit = get_text(entry, "Unit");
    bool is_arm = has_value(entry, "ArchStdEvent") || get_flag(entry, "is_arm");
    bool is_fixed =
        !code && !is_arm &&
        (strcasestr(get_text(entry, "Counter"), "fixed") || !has_value(entry, "EventCode"));
    attr->type = PERF_TYPE_RAW;
    /* AMD has the upper bits of the number apart from the rest. */
    attr->config = is_arm ? code : (code & 0xFF) | code >> 8 << 32;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        attr->config |= field_of(entry, fields[i].key) << fields[i].shift;
    attr->config1 = helper ? field_of(entry, "MSRValue") : 0;
    const char *lack =
        get_flag(entry, "is_ambiguous") ? "the lists give it two codes. Name one file"
        : unit[0] && !text_equal(unit, "cpu_core") && !text_equal(unit, "cpu")
            ? "it is not counted by the core. Write it as pmu/field=value/"
        : helper && helper != OFFCORE_0 && helper != OFFCORE_1 && helper != FRONT_END
            ? "it needs a register or a way of sampling that ccbench does not set up"
        : is_arm && !has_value(entry, "EventCode")
            ? "its code is in Arm's common-and-microarch.json, which is not two folders above"
        : is_fixed && !encode_fixed(entry, attr) ? "it has a fixed counter of its own, or no code"
                                                 : NULL;
    return !lack || FAIL(error, STATUS_UNSUPPORTED, "%.100s cannot be counted: %s.",
                         get_text(entry, "EventName"), lack);
}

static json_t *read_list(const char *path, struct error *error) {
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    if (!file_read_whole(path, LARGEST_FILE_MIB * MIB, &text, &length, error))
        return NULL;
    size_t mark = text_starts_with(text, "\xEF\xBB\xBF") ? 3 : 0;
    json_error_t fault;
    AUTO_JSON json_t *whole = json_loadb(text + mark, length - mark, 0, &fault);
    if (!whole) {
        error_set(error, STATUS_BAD_INPUT, "%s: line %d, column %d: %s", path, fault.line,
                  fault.column, fault.text);
        return NULL;
    }
    return json_incref(json_object_get(whole, "Events") ? json_object_get(whole, "Events") : whole);
}

struct reading_of_lists {
    json_t *events;
    json_t *standard; /* Arm's common events, by name */
    bool is_arm;
};

static void add_entry(const struct reading_of_lists *lists, json_t *entry) {
    if (has_value(entry, "ArchStdEvent")) {
        json_object_update_missing(
            entry, json_object_get(lists->standard, key_of(get_text(entry, "ArchStdEvent")).text));
        put_text(entry, "EventName", get_text(entry, "ArchStdEvent"));
    }
    const char *unit = get_text(entry, "Unit");
    /* The kernel gives a raw event to the first kind of core. */
    if (!get_text(entry, "EventName")[0] || text_equal(unit, "cpu_atom") ||
        text_equal(unit, "cpu_lowpower"))
        return;
    put_flag(entry, "is_arm", lists->is_arm);
    struct label key = key_of(get_text(entry, "EventName"));
    const json_t *earlier = json_object_get(lists->events, key.text);
    struct perf_event_attr codes[2] = {0};
    struct error unused;
    if (earlier)
        put_flag(entry, "is_ambiguous",
                 event_file_encode(earlier, &codes[0], &unused) !=
                         event_file_encode(entry, &codes[1], &unused) ||
                     codes[0].config != codes[1].config || codes[0].config1 != codes[1].config1);
    json_object_set_nocheck(lists->events, key.text, entry);
}

static void read_standard_events(const struct reading_of_lists *lists, const char *path) {
    static const char *const names[] = {"common-and-microarch.json", "recommended.json"};
    for (size_t i = 0; i < COUNT_OF(names) && !json_object_get(lists->standard, names[i]); i++) {
        AUTO_FREE char *common =
            text_of("%.*s../../%s", (int)(basename(path) - path), path, names[i]);
        struct error unused;
        AUTO_JSON json_t *list = read_list(common, &unused);
        FOR_EACH_ITEM (entry, list)
            json_object_set_nocheck(lists->standard, key_of(get_text(entry, "EventName")).text,
                                    entry);
        put_flag(lists->standard, names[i], true);
    }
}

static bool read_lists(struct reading_of_lists *lists, const char *path, struct error *error) {
    struct stat status;
    AUTO(globfree) glob_t found = {0};
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        AUTO_FREE char *pattern = text_of("%s/{,events/}*.json", path);
        glob(pattern, GLOB_BRACE, NULL, &found);
    }
    for (size_t i = 0; i < max_size(found.gl_pathc, 1); i++) {
        const char *file = found.gl_pathc ? found.gl_pathv[i] : path;
        AUTO_JSON json_t *list = read_list(file, error);
        if (!list)
            return false;
        FOR_EACH_ITEM (entry, list) {
            if (has_value(entry, "ArchStdEvent")) {
                lists->is_arm = true;
                read_standard_events(lists, file);
            }
            add_entry(lists, entry);
        }
    }
    return true;
}

static bool matches(const char *pattern, const struct processor *processor) {
    /* Arm's rows are numbers, with the variant and the revision left as 0. */
    if (text_starts_with(pattern, "0x"))
        return (strtoull(pattern, NULL, 16) & 0xFF00FFF0) == strtoull(processor->id.text, NULL, 16);
    AUTO_FREE char *whole = text_of("^%s(-[0-9A-F]+)?$", pattern);
    regex_t expression;
    if (regcomp(&expression, whole, REG_EXTENDED | REG_ICASE | REG_NOSUB))
        return false;
    bool is_match = regexec(&expression, processor->id.text, 0, NULL, 0) == 0;
    regfree(&expression);
    return is_match;
}

/* A row is a processor, a version, a path and a kind of list. The first that fits is taken. */
static bool read_mapped(struct reading_of_lists *lists, const char *folder, const char *map_path,
                        const struct processor *processor, struct error *error) {
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    if (!file_read_whole(map_path, MIB, &text, &length, error))
        return false;
    for (char *rest = text; rest;) {
        char *row = strsep(&rest, "\r\n");
        const char *cells[4] = {"", "", "", ""};
        for (size_t i = 0; row && i < COUNT_OF(cells); i++)
            cells[i] = strsep(&row, ",");
        bool is_core = text_equal(cells[3], "core") ||
                       (text_equal(cells[3], "hybridcore") && row && strstr(row, ",Core"));
        AUTO_FREE char *path = text_of("%s/%s", folder, cells[2]);
        if (is_core && matches(cells[0], processor))
            return read_lists(lists, path, error);
    }
    return FAIL(error, STATUS_UNSUPPORTED,
                "%s has no row for this processor (%s). Name its file or folder.", map_path,
                processor->id.text);
}

json_t *event_file_read(const char *path, const struct processor *processor, struct error *error) {
    AUTO_JSON json_t *events = json_object();
    AUTO_JSON json_t *standard = json_object();
    struct reading_of_lists lists = {events, standard, text_starts_with(processor->id.text, "0x")};
    AUTO_FREE char *map_path = text_of("%s/mapfile.csv", path);
    bool is_read =
        (access(map_path, F_OK) == 0 ? read_mapped(&lists, path, map_path, processor, error)
                                     : read_lists(&lists, path, error)) &&
        (json_object_size(events) ||
         FAIL(error, STATUS_BAD_INPUT, "%s lists no event: no entry has an EventName", path));
    return is_read ? json_incref(events) : NULL;
}

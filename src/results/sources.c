#include "results/sources.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

void sources_add(struct sources *sources, json_t *document, const char *path) {
    *APPEND(sources->items, sources->count) = (struct source){.document = document, .path = path};
}

static struct label by_host(const struct source *source) {
    return label_of("%s", get_text(json_object_get(source->document, "machine"), "host"));
}

static struct label by_file(const struct source *source) {
    const char *file = source->path ? basename(source->path) : "";
    const char *suffix = strrchr(file, '.');
    return label_of("%.*s", (int)(suffix ? (size_t)(suffix - file) : strlen(file)), file);
}

static struct label by_path(const struct source *source) {
    return label_of("%s", source->path ? source->path : "");
}

static struct label by_model(const struct source *source) {
    return label_of("%s", get_text(json_object_get(source->document, "machine"), "cpu_model"));
}

typedef struct label naming(const struct source *source);

static bool names_apart(struct sources *sources, naming *name_of) {
    AUTO_JSON json_t *seen = json_object();
    for (size_t i = 0; i < sources->count; i++) {
        AUTO_JSON json_t *name = text_value(name_of(&sources->items[i]).text);
        const char *text = json_string_value(name);
        if (!text[0] || json_object_get(seen, text))
            return false;
        put_flag(seen, text, true);
        sources->items[i].name = label_of("%s", text);
    }
    return true;
}

/* Commands, paths and source lines may hold the host's name. */
static void forget_mentions(json_t *value, const char *host) {
    static const char *const free_texts[] = {"command_line", "command", "file", "object", "source"};
    enum { COMMANDS = 2 };
    FOR_EACH_ITEM (item, value)
        forget_mentions(item, host);
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (value, key, member)
        forget_mentions(member, host);
    /* With no name to look for, every command goes. */
    for (size_t i = 0; i < (host[0] ? COUNT_OF(free_texts) : COMMANDS); i++)
        if (get_text(value, free_texts[i])[0] && strcasestr(get_text(value, free_texts[i]), host))
            put_text(value, free_texts[i], NULL);
}

static void forget_host(json_t *document) {
    json_t *machine = json_object_get(document, "machine");
    const char *host = get_text(machine, "host");
    forget_mentions(document, label_of("%.*s", (int)strcspn(host, "."), host).text);
    put_text(machine, "host", NULL);
}

void sources_name(struct sources *sources, bool anonymous) {
    for (size_t i = 0; anonymous && i < sources->count; i++)
        forget_host(sources->items[i].document);
    /* Files are often named after their hosts. */
    if (!anonymous && (names_apart(sources, by_host) || names_apart(sources, by_file) ||
                       names_apart(sources, by_path)))
        return;
    if (names_apart(sources, by_model))
        return;
    for (size_t i = 0; i < sources->count; i++)
        sources->items[i].name = label_of("machine %zu", i + 1);
}

void sources_free(struct sources *sources) {
    for (size_t i = 0; i < sources->count; i++)
        json_decref(sources->items[i].document);
    free(sources->items);
    *sources = (struct sources){0};
}

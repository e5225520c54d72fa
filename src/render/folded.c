/* "main;caller;function 123" to a line, as flame-graph tools read it. */

#include "base/memory.h"
#include "render/render.h"

bool render_folded(const struct rendering *rendering, struct error *error) {
    const json_t *profile = rendering->sources->count == 1
                                ? document_find(rendering->sources->items[0].document, "profile")
                                : NULL;
    if (!profile)
        return FAIL(error, STATUS_BAD_INPUT, "folded stacks come from one profile");
    /* A simulation has no callers, so each function is a stack of its own. */
    bool has_stacks = !get_flag(profile, "simulated");
    FOR_EACH_ITEM (stack, json_object_get(profile, has_stacks ? "stacks" : "functions")) {
        AUTO_FREE char *frames =
            make_printable(text_of("%s%s", has_stacks ? "" : "[simulated];",
                                   get_text(stack, has_stacks ? "frames" : "name")));
        fprintf(rendering->out, "%s %" JSON_INTEGER_FORMAT "\n", frames,
                json_integer_value(json_object_get(stack, "events")));
    }
    return true;
}

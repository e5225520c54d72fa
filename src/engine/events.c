#include "base/memory.h"
#include "base/parse.h"
#include "base/text.h"
#include "engine/scenario.h"

#include <ctype.h>

/* How each state is made. The reloads in brackets are needed where a dirty line migrates to its
 * reader, which leaves the writer no copy. */
#define MODIFIED(op) "x:store y:" op
#define OWNED(op) "x:store y:load (rest:load) (x:load) y:" op
#define EXCLUSIVE(op) "(y:flush) x:load y:" op
#define SHARED(op) "(y:flush) x:load (y:load) rest:load y:" op
#define INVALID(op) "y:flush x:" op
#define NO_COPY(op) "(y:flush) x:load z:load (others:load) y:" op

#define ON_MODIFIED " a line that x has written"
#define ON_OWNED " a line that x wrote and both hold"
#define ON_EXCLUSIVE " a clean line that x alone holds"
#define ON_SHARED " a clean line that both hold"
#define ON_INVALID " a line that is in no cache"
#define ON_NO_COPY " a clean line that x and z hold"

#define GRID(OP, op, STATE, doing, ...)                                                            \
    { .name = #OP "_ON_" #STATE, .steps = STATE(op), .description = doing ON_##STATE, __VA_ARGS__ }
#define UNHELD(OP, op, doing, ...)                                                                 \
    {                                                                                              \
        .name = #OP "_ON_SHARED_NO_COPY", .steps = NO_COPY(op), .description = doing ON_NO_COPY,   \
        .requester_has_no_copy = true, __VA_ARGS__                                                 \
    }
#define EVENT(NAME, recipe, words, ...)                                                            \
    { .name = #NAME, .steps = recipe, .description = words, __VA_ARGS__ }

const struct event events[] = {
    GRID(STORE, "store", MODIFIED, "y stores to", ),
    EVENT(STORE_ON_MODIFIED_NO_SYNC, "all:store", "all store to one line at once",
          .manner = AT_ONCE),
    GRID(STORE, "store", EXCLUSIVE, "y stores to", ),
    GRID(STORE, "store", SHARED, "y stores to", ),
    EVENT(STORE_ON_OWNED_MINE, "y:store x:load (rest:load) (y:load) y:store",
          "y stores to a line that it wrote and both hold", ),
    GRID(STORE, "store", OWNED, "y stores to", ),
    GRID(STORE, "store", INVALID, "x stores to", ),
    EVENT(LOAD_FROM_MODIFIED, MODIFIED("load"), "y loads" ON_MODIFIED, ),
    EVENT(LOAD_FROM_EXCLUSIVE, EXCLUSIVE("load"), "y loads" ON_EXCLUSIVE, ),
    EVENT(LOAD_FROM_SHARED, "(z:flush) x:load y:load others:load z:load",
          "z loads a clean line that x and y hold", ),
    EVENT(LOAD_FROM_OWNED, "x:store y:load (others:load) (x:load) z:load",
          "z loads a line that x wrote and x and y hold", ),
    EVENT(LOAD_FROM_INVALID, INVALID("load"), "x loads" ON_INVALID, ),
    EVENT(CAS, "x:cas y:cas", "y's CAS fails after x's has succeeded", .outcome = OUTCOME_LOSES),
    EVENT(FAI, "x:fai y:fai", "y increments a line after x has", ),
    EVENT(TAS, "x:tas y:tas", "y's TAS fails after x's has succeeded", .outcome = OUTCOME_LOSES),
    EVENT(SWAP, "x:swap y:swap", "y swaps a line after x has", ),
    GRID(CAS, "cas", MODIFIED, "y does a CAS on", .outcome = OUTCOME_HALF),
    GRID(FAI, "fai", MODIFIED, "y increments", ),
    GRID(TAS, "tas", MODIFIED, "y does a TAS on", .outcome = OUTCOME_FAILS),
    GRID(SWAP, "swap", MODIFIED, "y swaps", ),
    GRID(CAS, "cas", SHARED, "y does a CAS on", ),
    GRID(FAI, "fai", SHARED, "y increments", ),
    GRID(TAS, "tas", SHARED, "y does a TAS on", .outcome = OUTCOME_FAILS),
    GRID(SWAP, "swap", SHARED, "y swaps", ),
    EVENT(CAS_CONCURRENT, "all:cas", "all do a CAS on one line at once", .manner = AT_ONCE),
    GRID(FAI, "fai", INVALID, "x increments", ),
    EVENT(LOAD_FROM_L1, "x:reload", "x loads a line that it has just loaded", ),
    EVENT(LOAD_FROM_MEM_SIZE, "all:chase", "x follows a random cycle through -m bytes",
          .manner = ONE_BY_ONE),
    EVENT(LFENCE, "all:lfence", "a load fence alone", .manner = ONE_BY_ONE),
    EVENT(SFENCE, "all:sfence", "a store fence alone", .manner = ONE_BY_ONE),
    EVENT(MFENCE, "all:mfence", "a full fence alone", .manner = ONE_BY_ONE),
    EVENT(PROFILER, "all:empty", "an empty window, about 0 after correction", .manner = ONE_BY_ONE),
    EVENT(PAUSE, "all:pause", "the spin hint alone", .manner = ONE_BY_ONE),
    EVENT(NOP, "all:nop", "a no-op alone", .manner = ONE_BY_ONE),
    /* The classic events end here. Numbers are public, so new rows go last. */
    GRID(CAS, "cas", OWNED, "y does a CAS on", .outcome = OUTCOME_HALF),
    GRID(FAI, "fai", OWNED, "y increments", ),
    GRID(TAS, "tas", OWNED, "y does a TAS on", .outcome = OUTCOME_FAILS),
    GRID(SWAP, "swap", OWNED, "y swaps", ),
    GRID(CAS, "cas", EXCLUSIVE, "y does a CAS on", .outcome = OUTCOME_HALF),
    GRID(FAI, "fai", EXCLUSIVE, "y increments", ),
    GRID(TAS, "tas", EXCLUSIVE, "y does a TAS on", .outcome = OUTCOME_FAILS),
    GRID(SWAP, "swap", EXCLUSIVE, "y swaps", ),
    GRID(CAS, "cas", INVALID, "x does a CAS on", .outcome = OUTCOME_HALF),
    GRID(TAS, "tas", INVALID, "x does a TAS on", .outcome = OUTCOME_FAILS),
    GRID(SWAP, "swap", INVALID, "x swaps", ),
    UNHELD(STORE, "store", "y stores to", ),
    UNHELD(CAS, "cas", "y does a CAS on", .outcome = OUTCOME_HALF),
    UNHELD(FAI, "fai", "y increments", ),
    UNHELD(TAS, "tas", "y does a TAS on", .outcome = OUTCOME_FAILS),
    UNHELD(SWAP, "swap", "y swaps", ),
    EVENT(PINGPONG_CAS, "(x:pingpong_cas) y:pingpong_cas",
          "one way of a CAS ping-pong between x and y", ),
    EVENT(PINGPONG_STORE, "(x:pingpong_store) y:pingpong_store",
          "one way of a load-and-store ping-pong", ),
    EVENT(HANDOVER, "x:store y:wait", "y, which has been polling a line, sees x's store to it", ),
};
const size_t event_count = COUNT_OF(events);

bool event_find(const char *text, const struct event **event, struct error *error) {
    int64_t number = 0;
    size_t index = 0;
    bool found =
        isdigit((unsigned char)text[text[0] == '-'])
            ? parse_integer(text, 0, (int64_t)event_count - 1, &number, error)
            : parse_name(text, NAMES_IN(events, event_count, name), "event", &index, error);
    *event = &events[index + (size_t)number];
    return found ||
           FAIL(error, STATUS_BAD_INPUT, "%s\n'ccbench --list' shows every event.", error->message);
}

const struct event *event_named(const char *name) {
    const struct event *event = NULL;
    struct error unused;
    event_find(name, &event, &unused);
    return event;
}

const struct event *event_in_grid(enum operation operation, enum line_state state) {
    return event_named(label_of("%s_%s_%s", operations[operation].name,
                                operations[operation].access == ACCESS_LOAD ? "from" : "on",
                                state_names[state])
                           .text);
}

/* Lays the random cycle that a chase follows. */

#include "base/memory.h"
#include "base/random.h"
#include "base/stop.h"
#include "engine/hardware.h"

#include <stdlib.h>

struct laying {
    struct hardware *hardware;
    const struct cycle *cycle;
    uint32_t *order;
};

/* A slot holds one pointer for each order. */
static char **slot_at(const struct laying *laying, size_t place) {
    return (char **)(laying->hardware->cycle_memory.start +
                     laying->order[place] * laying->cycle->stride_bytes);
}

/* Whether to go on, asking about a stop signal only now and then. */
static bool more(size_t done, size_t count) {
    return done < count && (done % 65536 || !stop_signal());
}

/* Slots keep to their quarter of the lap, so that each is still met about once a lap and a cache
 * that is too small for all holds none of use. */
static void shuffle_quarters(const struct laying *laying, struct random *random) {
    size_t count = laying->cycle->slot_count;
    for (size_t quarter = 0; quarter < 4; quarter++) {
        size_t length = (quarter + 1) * count / 4 - quarter * count / 4;
        random_draw(random, laying->order + quarter * count / 4, length, length);
    }
}

/* Returns where the chase starts. The last order is left in `order`. */
static char **link_slots(const struct laying *laying) {
    size_t count = laying->cycle->slot_count;
    struct random random = {laying->cycle->seed};
    for (size_t i = 0; more(i, count); i++) {
        size_t other = random_below(&random, i + 1);
        laying->order[i] = laying->order[other];
        laying->order[other] = (uint32_t)i;
    }
    char *start = NULL;
    char **last = &start;
    for (size_t lap = 0; lap < laying->cycle->order_count; lap++) {
        if (lap)
            shuffle_quarters(laying, &random);
        for (size_t i = 0; more(i, count); i++) {
            *last = (char *)(slot_at(laying, i) + lap);
            last = slot_at(laying, i) + lap;
        }
    }
    *last = start;
    return (char **)start;
}

static void lay(void *context, size_t rank) {
    (void)rank;
    const struct laying *laying = context;
    size_t count = laying->cycle->slot_count;
    void *cursor = link_slots(laying);

    /* Two passes in the chase's order leave the caches as laps would, and their loads overlap. */
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; more(i, count); i++)
            (void)*(volatile char *)slot_at(laying, i);
    /* Reading `order` has taken some of the caches, which matters where the cycle nearly fits. */
    enum { SHORT_CYCLE_SLOTS = 1 << 17 };
    uint64_t end = (uintptr_t)cursor;
    if (count <= SHORT_CYCLE_SLOTS && !stop_signal())
        laying->hardware->rig.port.kernels[KERNEL_CHASE].bare(
            cursor, NULL, divide_up(2 * count, PORT_UNROLL), 0, 0, &end);
    laying->hardware->cycle_cursor = (void *)(uintptr_t)end; // NOLINT(performance-no-int-to-ptr)
}

bool hardware_lay_cycle(struct rig *rig, struct cycle *cycle, struct error *error) {
    struct hardware *hardware = hardware_of(rig);
    size_t bytes = max_size(cycle->reserve_bytes, cycle->slot_count * cycle->stride_bytes);
    if (!hardware_cycle_memory(hardware, cycle->cpu, cycle->home, bytes, cycle->small_pages, error))
        return false;
    cycle->page_bytes = hardware->cycle_memory.page_bytes;
    hardware->cycle_slots = cycle->slot_count;

    AUTO_FREE uint32_t *order = calloc(cycle->slot_count, sizeof *order);
    if (!order)
        return FAIL(error, STATUS_UNSUPPORTED, "no memory is left to lay a cycle through %s",
                    label_of_bytes((double)bytes).text);
    return team_run(hardware->team, &cycle->cpu, 1, lay, &(struct laying){hardware, cycle, order},
                    error) &&
           keep_going(error);
}

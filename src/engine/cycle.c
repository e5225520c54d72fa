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

static char *slot_at(const struct laying *laying, size_t place) {
    return laying->hardware->cycle_memory.start +
           laying->order[place] * laying->cycle->stride_bytes;
}

/* Whether to go on, asking about a stop signal only now and then. */
static bool more(size_t done, size_t count) {
    return done < count && (done % 65536 || !stop_signal());
}

static void lay(void *context, size_t rank) {
    (void)rank;
    const struct laying *laying = context;
    size_t count = laying->cycle->slot_count;
    struct random random = {laying->cycle->seed};
    for (size_t i = 0; more(i, count); i++) {
        size_t other = random_below(&random, i + 1);
        laying->order[i] = laying->order[other];
        laying->order[other] = (uint32_t)i;
    }
    for (size_t i = 0; more(i, count); i++)
        *(char **)slot_at(laying, i) = slot_at(laying, i + 1 < count ? i + 1 : 0);

    /* Two passes in the chase's order leave the caches as laps would, and their loads overlap. */
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; more(i, count); i++)
            (void)*(volatile char *)slot_at(laying, i);
    /* Reading `order` has taken some of the caches, which matters where the cycle nearly fits. */
    enum { SHORT_CYCLE_SLOTS = 1 << 17 };
    uint64_t end = 0;
    if (count <= SHORT_CYCLE_SLOTS && !stop_signal())
        laying->hardware->rig.port.kernels[KERNEL_CHASE].bare(
            slot_at(laying, 0), NULL, divide_up(2 * count, PORT_UNROLL), 0, 0, &end);
    laying->hardware->cycle_cursor = slot_at(laying, 0);
}

bool hardware_lay_cycle(struct rig *rig, struct cycle *cycle, struct error *error) {
    struct hardware *hardware = hardware_of(rig);
    if (hardware->cycle_has_small_pages != cycle->small_pages)
        region_free(&hardware->cycle_memory);
    hardware->cycle_has_small_pages = cycle->small_pages;
    size_t bytes = max_size(cycle->reserve_bytes, cycle->slot_count * cycle->stride_bytes);
    if (!hardware_region(hardware, &hardware->cycle_memory, cycle->cpu, cycle->home, bytes,
                         !cycle->small_pages, error))
        return false;
    cycle->page_bytes = hardware->cycle_memory.page_bytes;
    hardware->cycle_slots = cycle->slot_count;

    AUTO_FREE uint32_t *order = calloc(cycle->slot_count, sizeof *order);
    if (!order)
        return FAIL(error, STATUS_FAILED, "no memory is left to lay a cycle through %s",
                    label_of_bytes((double)bytes).text);
    return team_run(hardware->team, &cycle->cpu, 1, lay, &(struct laying){hardware, cycle, order},
                    error) &&
           keep_going(error);
}

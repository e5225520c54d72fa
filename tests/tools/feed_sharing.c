/* feed_sharing N: passes N made-up samples, at a thousand places in this program and on ever new
 * lines, through all that follows the rings, and prints the result. */

#include "base/memory.h"
#include "base/random.h"
#include "counters/sharing.h"

#include <stdlib.h>
#include <string.h>

static void feed(struct samples *samples, uint32_t type, uint64_t *words, size_t word_count) {
    struct perf_event_header header = {.type = type,
                                       .size = (uint16_t)(word_count * sizeof *words)};
    memcpy(words, &header, sizeof header);
    samples_accept(samples, memcpy(samples_room(samples, header.size), words, header.size));
}

int main(int argc, char **argv) {
    enum { BASE = 0x400000, CODE = 0x10000, THREADS = 64 };
    AUTO(sharing_close) struct sharing sharing;
    sharing_open(&sharing, 64);
    uint64_t mapping[14] = {0, 0, BASE, 1U << 24};
    memcpy(&mapping[9], "/proc/self/exe", sizeof "/proc/self/exe");
    feed(&sharing.samples, PERF_RECORD_MMAP2, mapping, COUNT_OF(mapping));
    uint64_t places[1000];
    struct symbols *symbols = symbols_open("/proc/self/exe");
    struct random random = {1};
    for (size_t found = 0, tries = 0; found < COUNT_OF(places); tries++) {
        if (tries > 1000000)
            return 1;
        uint64_t offset = CODE + random_below(&random, 2 * (size_t)CODE);
        AUTO(site_free)
        struct site site = site_at(symbols_code(symbols, offset), symbols_address(symbols, offset));
        if (site.access_count)
            places[found++] = BASE + offset;
    }
    symbols_close(symbols);
    for (uint64_t i = 0, count = argc > 1 ? strtoull(argv[1], NULL, 10) : 0; i < count; i++) {
        uint64_t words[6 + MOST_SAMPLED_REGISTERS] = {
            0,
            places[random_below(&random, COUNT_OF(places))],
            (i % THREADS) << 32,
            1 + i * SHARING_PERIOD_NS / THREADS,
            i % THREADS,
            PERF_SAMPLE_REGS_ABI_64};
        for (size_t number = 6; number < COUNT_OF(words); number++)
            words[number] = 8 * (uint64_t)random_below(&random, number % 2 ? 1U << 30 : 64);
        feed(&sharing.samples, PERF_RECORD_SAMPLE, words, COUNT_OF(words));
        if (i % 1000 == 0)
            samples_settle(&sharing.samples, false);
    }
    samples_settle(&sharing.samples, true);
    AUTO_JSON json_t *document = document_new();
    record_findings(&sharing, document_add_result(document, "sharing"));
    document_write(document, stdout);
    return 0;
}

/* feed_samples N: passes N made-up samples, over a thousand stacks in this program, through all
 * that follows the rings, and prints the profile. */

#include "base/memory.h"
#include "base/random.h"
#include "counters/samples.h"

#include <stdlib.h>
#include <string.h>

static void feed(struct samples *samples, uint32_t type, uint64_t *words, size_t word_count) {
    struct perf_event_header header = {.type = type,
                                       .size = (uint16_t)(word_count * sizeof *words)};
    memcpy(words, &header, sizeof header);
    samples_accept(samples, memcpy(samples_room(samples, header.size), words, header.size));
}

int main(int argc, char **argv) {
    enum { BASE = 0x400000, CODE = 0x10000, DEPTH = 8 };
    AUTO(samples_free) struct samples samples = {.fixed_period = 1};
    uint64_t mapping[13] = {0, 0, BASE, 1U << 24};
    memcpy(&mapping[9], "/proc/self/exe", sizeof "/proc/self/exe");
    feed(&samples, PERF_RECORD_MMAP2, mapping, COUNT_OF(mapping));
    struct random choice = {1};
    for (uint64_t i = 0, count = argc > 1 ? strtoull(argv[1], NULL, 10) : 0; i < count; i++) {
        struct random stack = {random_below(&choice, 1000)};
        uint64_t words[6 + DEPTH] = {
            0, 0, 0, 1 + i + random_below(&choice, 100), DEPTH + 1, PERF_CONTEXT_USER};
        for (size_t frame = 0; frame < DEPTH; frame++)
            words[6 + frame] = BASE + CODE + random_below(&stack, 2 * (size_t)CODE);
        words[1] = words[6];
        feed(&samples, PERF_RECORD_SAMPLE, words, COUNT_OF(words));
        if (i % 1000 == 0)
            samples_settle(&samples, false);
    }
    samples_settle(&samples, true);
    AUTO_JSON json_t *document = document_new();
    samples_record(&samples, 20, document_add_result(document, "profile"));
    document_write(document, stdout);
    return 0;
}

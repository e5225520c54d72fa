/* Decides which lines were fought over, whether for the same bytes, and what to call them. */

#include "base/memory.h"
#include "counters/sharing.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_SHARE 0.02
enum { LEAST_ENCOUNTERS = 8, LEAST_BLAMED = 8 };

/* A use that was seen only now and then, such as setting a variable up, has no part in a fight. */
static bool matters(const struct shared_line *line, const struct line_use *use) {
    return use->is_busy || use->seen > line->seen / 200 || line->seen < 200;
}

#define FOR_EACH_USE(use, line)                                                                    \
    for (const struct line_use *(use) = (line)->uses; (use) < (line)->uses + (line)->use_count;    \
         (use)++)                                                                                  \
        if (matters(line, use))

static bool overlap(const struct line_use *a, const struct line_use *b) {
    return a->offset < b->offset + b->bytes && b->offset < a->offset + a->bytes;
}

/* The system's own locks keep settings beside their state, which no user can move. */
static bool is_runtimes(const struct sharing *sharing, const struct line_use *use) {
    const char *name = basename(samples_path(&sharing->samples, use->object));
    return text_starts_with(name, "libc.so") || text_starts_with(name, "libpthread");
}

/* Sharing is false if moving some bytes away would help: two threads each have bytes that they
 * alone write, or a thread pays for bytes that no other thread writes. */
static bool is_false_sharing(const struct sharing *sharing, const struct shared_line *line) {
    const struct line_use *lone_writer = NULL;
    double needless = 0;
    FOR_EACH_USE(use, line) {
        bool others_write_these = false;
        bool others_write = false;
        bool others_use_these = false;
        bool uses_written_bytes = false;
        FOR_EACH_USE(other, line) {
            bool is_others = other->thread != use->thread;
            others_write_these |= is_others && other->writes && overlap(use, other);
            others_use_these |= is_others && overlap(use, other);
            others_write |= is_others && other->writes;
            FOR_EACH_USE(own, line)
            uses_written_bytes |= own->thread == use->thread && is_others && overlap(own, other) &&
                                  (own->writes || other->writes);
        }
        if (!uses_written_bytes && (others_write || use->writes))
            return true;
        if (others_write_these || is_runtimes(sharing, use))
            continue;
        if (use->writes && lone_writer && lone_writer->thread != use->thread)
            return true;
        lone_writer = use->writes ? use : lone_writer;
        needless += others_write || !others_use_these ? use->blamed : 0;
    }
    return needless > 0.15 * line->blamed;
}

/* How many encounters there would be if the line's threads used it all through one span of time,
 * and how much of the line's use is not that of its busiest thread. */
static double expected_encounters(const struct shared_line *line, double *others_share) {
    double total = 0;
    double squares = 0;
    double most = 0;
    for (size_t i = 0; i < line->use_count; i++) {
        double seen = 0;
        bool is_first = true;
        for (size_t j = 0; j < line->use_count; j++) {
            is_first &= j >= i || line->uses[j].thread != line->uses[i].thread;
            seen = line->uses[j].thread == line->uses[i].thread ? fmax(seen, line->uses[j].seen)
                                                                : seen;
        }
        total += is_first ? seen : 0;
        squares += is_first ? seen * seen : 0;
        most = fmax(most, seen);
    }
    *others_share = 1 - most / total;
    double periods = 1 + (double)(line->visits[0].time_ns - line->first_ns) / SHARING_PERIOD_NS;
    return fmin((total * total - squares) / periods, total / 2);
}

/* Lines of one variable or mapping that the same instruction is slowest on. */
struct finding {
    const struct shared_line *worst;
    const struct line_use *slowest;
    struct label object;
    bool is_false, was_met;
    double blamed, encounters;
    size_t line_count;
};

static struct label object_of(struct sharing *sharing, const struct shared_line *line) {
    AUTO_JSON json_t *names = json_object();
    struct label object = {""};
    FOR_EACH_USE(use, line) {
        struct label name = line->image ? symbols_variable(sharing_symbols(sharing, line->image),
                                                           line->image_address + use->offset)
                                        : object;
        if (line->image && name.text[0] && !json_object_get(names, name.text)) {
            json_object_set_new_nocheck(names, name.text, json_true());
            label_add(&object, ", ", "%s", name.text);
        }
    }
    return object.text[0] ? object : label_of("%s", line->mapping);
}

/* Watchpoints decide where they were used. Samples alone must show a second thread often, and at
 * the same time as the first: a line that is handed over has few encounters for its uses. */
static bool judge_line(struct sharing *sharing, const struct shared_line *line,
                       struct finding *finding) {
    double others_share = 0;
    double expected = line->encounters ? expected_encounters(line, &others_share) : 0;
    bool was_met = line->meetings >= 2 && 2 * line->meetings >= line->probes;
    bool samples_agree = others_share >= 0.05 && line->encounters >= 0.25 * expected &&
                         (line->meetings || line->probes < 3);
    if (!line->blamed || !(was_met || samples_agree))
        return false;
    *finding = (struct finding){
        line,    line->uses,   object_of(sharing, line), is_false_sharing(sharing, line),
        was_met, line->blamed, line->encounters,         1};
    FOR_EACH_USE(use, line)
    finding->slowest = use->blamed > finding->slowest->blamed ? use : finding->slowest;
    return true;
}

static bool is_alike(const struct finding *a, const struct finding *b) {
    bool has_same_code = false;
    FOR_EACH_USE(use, a->worst)
    has_same_code |=
        use->object == b->slowest->object && use->file_offset == b->slowest->file_offset;
    return has_same_code && a->is_false == b->is_false &&
           text_equal(a->object.text, b->object.text);
}

static int by_thread_and_offset(const void *a, const void *b) {
    const struct line_use *left = a;
    const struct line_use *right = b;
    if (left->thread != right->thread)
        return left->thread < right->thread ? -1 : 1;
    return left->offset != right->offset ? left->offset - right->offset
                                         : right->writes - left->writes;
}

/* The load and the store of one source line are one access. */
static void record_accesses(struct sharing *sharing, const struct shared_line *line,
                            json_t *accesses) {
    struct line_use uses[MOST_LINE_USES];
    size_t count = 0;
    FOR_EACH_USE(use, line)
    uses[count++] = *use;
    qsort(uses, count, sizeof *uses, by_thread_and_offset);
    AUTO_JSON json_t *seen = json_object();
    for (const struct line_use *use = uses; use < uses + count; use++) {
        struct symbols *symbols = sharing_symbols(sharing, use->object);
        int number = 0;
        AUTO_FREE char *file = symbols_own_line(symbols, use->file_offset, &number);
        const char *function = symbols_function(symbols, use->file_offset);
        struct label key = label_of("%u %u %u %d %p", use->thread, use->offset, use->bytes, number,
                                    (const void *)function);
        json_t *record = json_object_get(seen, key.text);
        if (record) {
            put_count(record, "samples", (uint64_t)get_number(record, "samples") + use->blamed);
            continue;
        }
        json_object_set(seen, key.text, record = append_object(accesses));
        put_count(record, "thread", use->thread);
        put_count(record, "offset", use->offset);
        put_count(record, "bytes", use->bytes);
        put_flag(record, "writes", use->writes);
        put_count(record, "samples", use->blamed);
        put_text(record, "field",
                 line->image ? symbols_field(sharing_symbols(sharing, line->image),
                                             line->image_address + use->offset, use->bytes)
                                   .text
                             : NULL);
        put_text(record, "function", function);
        put_text(record, "code",
                 label_of("%s+0x%" PRIx64, basename(samples_path(&sharing->samples, use->object)),
                          symbols_address(symbols, use->file_offset))
                     .text);
        put_text(record, "file", file);
        put_id(record, "line", file ? number : -1);
        record_source(record);
    }
}

static int worst_first(const void *a, const void *b) {
    double left = ((const struct finding *)a)->blamed;
    double right = ((const struct finding *)b)->blamed;
    return (left < right) - (left > right);
}

void record_findings(struct sharing *sharing, json_t *result) {
    AUTO_FREE struct finding *findings = allocate(LINE_TABLE_SIZE, sizeof *findings);
    size_t count = 0;
    for (const struct shared_line *line = sharing->lines; line < sharing->lines + LINE_TABLE_SIZE;
         line++)
        count +=
            (line->encounters || line->meetings) && judge_line(sharing, line, &findings[count]);
    qsort(findings, count, sizeof *findings, worst_first);
    size_t kept = 0;
    for (const struct finding *next = findings; next < findings + count; next++) {
        struct finding *like = findings;
        while (like < findings + kept && !is_alike(like, next))
            like++;
        if (like == findings + kept) {
            findings[kept++] = *next;
            continue;
        }
        like->blamed += next->blamed;
        like->encounters += next->encounters;
        like->was_met |= next->was_met;
        like->line_count++;
    }
    qsort(findings, kept, sizeof *findings, worst_first);
    json_t *lines = put_array(result, "lines");
    for (const struct finding *finding = findings; finding < findings + kept; finding++) {
        double share = finding->blamed / (double)sharing->samples.sample_count;
        if (share < LEAST_SHARE || finding->blamed < LEAST_BLAMED ||
            (!finding->was_met && finding->encounters < LEAST_ENCOUNTERS))
            continue;
        json_t *record = append_object(lines);
        put_text(record, "verdict", finding->is_false ? "false" : "true");
        put_number(record, "share", share);
        put_text(record, "address", label_of("0x%" PRIx64, finding->worst->address).text);
        put_text(record, "object", finding->object.text);
        put_count(record, "line_count", finding->line_count);
        put_flag(record, "watched", finding->worst->meetings);
        record_accesses(sharing, finding->worst, put_array(record, "accesses"));
    }
}

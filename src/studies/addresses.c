#include "studies/addresses.h"

#include "base/memory.h"
#include "engine/block.h"
#include "engine/clock_offset.h"
#include "engine/warm_up.h"
#include "stats/summary.h"

#include <math.h>

struct scan {
    struct engine *engine;
    struct script script;
    size_t samples; /* for each address */
};

static void scan_free(struct scan *scan) {
    script_free(&scan->script);
}

static bool time_address(struct scan *scan, size_t address, double *latency_ns,
                         struct error *error) {
    double ticks[MOST_BLOCK_ROUNDS];
    double sum_ticks = 0;
    double count = 0;
    for (size_t left = scan->samples; left;) {
        size_t rounds = min_size(left, MOST_BLOCK_ROUNDS);
        struct block block;
        if (!block_play(scan->engine, &scan->script, address, rounds,
                        engine_now_ns(scan->engine) + 1e8, &block, error))
            return false;
        block_samples(&block, &scan->script.play.moves[scan->script.trial->headline], ticks,
                      block.kept_count);
        for (size_t i = 0; i < block.kept_count; i++)
            sum_ticks += ticks[i];
        count += (double)block.kept_count;
        left -= rounds;
    }
    *latency_ns = count < 0.75 * (double)scan->samples
                      ? NAN
                      : sum_ticks / count / scan->engine->timer.ticks_per_ns;
    return true;
}

/* The least and the most of many noisy figures lie further out than the truth, so those two
 * addresses are timed again. The spread is NaN if either has changed by more than noise can. */
static bool scan_addresses(struct scan *scan, double spread_ns[3], struct error *error) {
    double latencies_ns[ADDRESS_COUNT];
    size_t ends[2] = {0};
    for (size_t i = 0; i < ADDRESS_COUNT; i++) {
        if (!time_address(scan, i, &latencies_ns[i], error))
            return false;
        ends[0] = latencies_ns[i] < latencies_ns[ends[0]] ? i : ends[0];
        ends[1] = latencies_ns[i] > latencies_ns[ends[1]] ? i : ends[1];
    }
    if (!time_address(scan, ends[0], &spread_ns[0], error) ||
        !time_address(scan, ends[1], &spread_ns[2], error))
        return false;
    spread_ns[1] =
        isnan(mean_of(latencies_ns, ADDRESS_COUNT)) ? NAN : median_of(latencies_ns, ADDRESS_COUNT);
    for (size_t end = 0; end < 2; end++)
        if (!(fabs(spread_ns[2 * end] - latencies_ns[ends[end]]) < 0.2 * fabs(spread_ns[1]) + 3))
            spread_ns[1] = NAN;
    spread_ns[0] = fmin(spread_ns[0], spread_ns[1]);
    spread_ns[2] = fmax(spread_ns[2], spread_ns[1]);
    return true;
}

bool measure_address_spread(struct engine *engine, const struct trial *trial,
                            const struct measurement *whole, double spread_ns[3],
                            struct error *error) {
    enum { MOST_SCANS = 2, LEAST_SAMPLES = 16, USUAL_SAMPLES = 64, MOST_SAMPLES = 2048 };
    const struct action *headline = trial_headline(trial);
    spread_ns[0] = spread_ns[1] = spread_ns[2] = NAN;
    if ((operations[headline->operation].access == ACCESS_NONE && !headline->group) ||
        trial->settings.lines == 1)
        return true;
    struct trial single = *trial;
    single.settings.one_line_a_block = single.settings.headline_only = true;
    single.settings.lines = MOST_LINES;
    /* A window of one operation is rounded by up to a step, and the mean should be within 3%. */
    double step_ns = engine->timer.step_ticks / engine->timer.ticks_per_ns;
    double for_rounding = pow(0.5 * step_ns / precision_ns(0.03, fmax(whole->latency_ns, 20)), 2);
    size_t usual =
        min_size(max_size(whole->steps[whole->headline].count / 128, LEAST_SAMPLES), USUAL_SAMPLES);
    if (for_rounding > MOST_SAMPLES)
        return true;
    AUTO(scan_free)
    struct scan scan = {.engine = engine, .samples = max_size(usual, (size_t)for_rounding)};
    script_write(&scan.script, engine, &single);
    if (!find_clock_offsets(engine, &scan.script, error) ||
        !warm_up(engine, &scan.script, &(struct sampling){.limit_s = 1, .is_brief = true}, error))
        return false;
    for (size_t count = 0; count < MOST_SCANS; count++) {
        if (!scan_addresses(&scan, spread_ns, error))
            return false;
        if (fabs(spread_ns[1] - whole->latency_ns) < 0.2 * fabs(whole->latency_ns) + 2)
            return true;
    }
    spread_ns[0] = spread_ns[1] = spread_ns[2] = NAN;
    return true;
}

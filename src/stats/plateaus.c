#include "stats/plateaus.h"

#include "base/memory.h"
#include "stats/summary.h"

#include <math.h>

static double height_of(const double *latencies, const struct plateau *plateau) {
    return median_of(latencies + plateau->first, plateau->last - plateau->first + 1);
}

size_t plateaus_of(const double *latencies, size_t count, struct plateau *plateaus, size_t most) {
    enum { LEAST_POINTS = 4 };
    /* Noise only adds, and a larger set is never faster: take the lower envelope. */
    AUTO_FREE double *floor = allocate(count, sizeof *floor);
    for (size_t i = count; i-- > 0;)
        floor[i] = i + 1 < count ? fmin(latencies[i], floor[i + 1]) : latencies[i];

    size_t found = 0;
    for (size_t first = 0; first + LEAST_POINTS <= count; first++) {
        size_t last = first;
        while (last + 1 < count && floor[last + 1] <= 1.15 * floor[first])
            last++;
        if (last - first + 1 < LEAST_POINTS)
            continue;
        struct plateau flat = {first, last, last};
        /* A level's latency creeps up with its filling; the next one costs far more. */
        if (found && height_of(floor, &flat) < 1.7 * height_of(floor, &plateaus[found - 1]))
            plateaus[found - 1].last = last;
        else if (found < most)
            plateaus[found++] = flat;
        first = last;
    }
    for (size_t i = 0; i < found; i++) {
        double height = height_of(floor, &plateaus[i]);
        double next = i + 1 < found ? height_of(floor, &plateaus[i + 1]) : floor[count - 1];
        double limit = fmax(fmin(height + 0.4 * (next - height), 2.5 * height), 1.3 * height);
        plateaus[i].edge = plateaus[i].last;
        while (plateaus[i].edge + 1 < count && floor[plateaus[i].edge + 1] <= limit)
            plateaus[i].edge++;
    }
    return found;
}

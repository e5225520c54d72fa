#pragma once

#include "studies/figure.h"
#include "studies/sweep.h"

/* One reading of an uncontended acquire and release, or of a settled hand-over. `turns` says which,
 * and where. Fails with STATUS_CHECK_FAILED if the lock let both threads in. */
bool take_lock_latency(struct figure *figure, struct lock_turns *turns, heartbeat *beat,
                       struct session *session, struct reading *reading, struct error *error);

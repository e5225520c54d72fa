#include "base/stop.h"

#include <stdatomic.h>

static atomic_int requested_signal;

void stop_request(int signal_number) {
    atomic_store(&requested_signal, signal_number);
}

bool keep_going(struct error *error) {
    return !stop_signal() || FAIL(error, STATUS_FAILED, "interrupted");
}

int stop_signal(void) {
    return atomic_load_explicit(&requested_signal, memory_order_relaxed);
}

#pragma once

#include "studies/session.h"

struct progress_bar {
    double drawn_at_s;
    bool is_drawn;
};

/* Draws on stderr if that is a terminal, and only once a run has lasted a moment. */
struct progress progress_bar_open(struct progress_bar *bar);
void progress_bar_close(struct progress_bar *bar);

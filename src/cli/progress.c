#include "cli/progress.h"

#include "cli/output.h"

#include <math.h>

static void show(void *context, const char *activity, double elapsed_s, double remaining_s) {
    enum { WIDTH = 24 };
    struct progress_bar *bar = context;
    if (elapsed_s - bar->drawn_at_s < 0.2)
        return;
    *bar = (struct progress_bar){elapsed_s, true};
    int filled = (int)lround(WIDTH * elapsed_s / (elapsed_s + remaining_s));
    fprintf(stderr, "\r[%-*.*s] %.0f s left: %.30s\033[K", WIDTH, filled,
            "########################", ceil(remaining_s), activity);
}

struct progress progress_bar_open(struct progress_bar *bar) {
    return (struct progress){is_fancy_terminal(stderr) ? show : NULL, bar};
}

void progress_bar_close(struct progress_bar *bar) {
    if (bar->is_drawn)
        fputs("\r\033[K", stderr);
}

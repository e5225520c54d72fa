#pragma once

/* What the views of `contend` and `locks` share. */

#include "views/view.h"

/* Says where the threads ran. */
void say_sweep(const struct view *view, const char *what_is_homed);

/* A record's operations a second, in millions. */
struct label millions_label(const struct view *view, const json_t *point);
struct point millions_point(const struct view *view, const json_t *point, double x);

/* The curve and the table of the result's points, which `key` names. `quantity` says what the
 * percentiles are of. */
void add_sweep(const struct view *view, const char *key, const char *title, const char *quantity);

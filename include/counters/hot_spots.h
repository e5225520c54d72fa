#pragma once

/* Adds up weights by function, by source line and by call stack, sampled or simulated. */

#include "results/document.h"

struct hot_spots {
    json_t *functions, *lines, *stacks;
    double total, without_line;
};

struct hot_spots hot_spots_new(void);
void hot_spots_free(struct hot_spots *spots);

/* `file` is null where the line is unknown. */
void hot_spots_add(struct hot_spots *spots, const char *function, const char *object,
                   const char *file, int line, double weight);

/* `frames` is "main;caller;function". */
void hot_spots_add_stack(struct hot_spots *spots, const char *frames, double weight);

/* Writes the `top` heaviest functions and lines, each line with its source, and every stack. */
void hot_spots_record(const struct hot_spots *spots, size_t top, json_t *result);

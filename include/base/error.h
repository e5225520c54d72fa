#pragma once

#include <stdbool.h>

/* Each value is the exit status that the command line gives for it. */
enum status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_BAD_INPUT = 2,
    STATUS_UNSUPPORTED = 3,
    STATUS_CHECK_FAILED = 4,
};

struct error {
    enum status status;
    char message[1024];
};

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* The arguments may include `error->message`, to put context round an earlier error. */
PRINTF_LIKE(3) void error_set(struct error *error, enum status status, const char *format, ...);

/* For `return FAIL(...)` in a function that returns whether it succeeded. */
#define FAIL(error, status, ...) (error_set(error, status, __VA_ARGS__), false)

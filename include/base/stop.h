#pragma once

#include "base/error.h"

/* Records that a signal asked the program to stop. Safe in a signal handler. */
void stop_request(int signal_number);

/* The signal that asked, or 0. */
int stop_signal(void);

/* Fails once a signal has asked, so that work unwinds as it does after any error. */
bool keep_going(struct error *error);

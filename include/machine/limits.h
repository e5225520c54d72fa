#pragma once

/* What our control groups allow, in either version and at any depth. Each is infinite where there
 * is no limit. `root` is put before /sys and /proc. */

/* Past this, the kernel kills without a word. */
double limit_of_memory_bytes(const char *root);

/* How many threads may run all the time. With more, all are stopped for a part of each period. */
double limit_of_cpus(const char *root);

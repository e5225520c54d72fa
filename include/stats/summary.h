#pragma once

/* Statistics of a set of values. What cannot be known, such as the mean of nothing, is NaN. */

#include <stddef.h>

double mean_of(const double *values, size_t count);

/* The sample standard deviation: it divides by count - 1. */
double deviation_of(const double *values, size_t count);

/* Interpolates between neighbours. Reorders `values`; takes time in proportion to `count`. */
double quantile_in_place(double *values, size_t count, double fraction);

double quantile_of(const double *values, size_t count, double fraction);
double median_of(const double *values, size_t count);

/* The median absolute deviation, scaled to equal the standard deviation of normal data. */
double robust_deviation_of(const double *values, size_t count);

/* Student's t for a two-sided 95% interval. The degrees of freedom, at least 1, may be fractional.
 */
double t_critical_95(double freedom);

/* Half the width of the 95% interval for the mean of independent values. */
double half_interval_of(const double *values, size_t count);

/* Jain's index: 1 when all shares are equal, 1 / count when one has everything. */
double fairness_of(const double *shares, size_t count);

/* For qsort. */
int compare_doubles(const void *a, const void *b);

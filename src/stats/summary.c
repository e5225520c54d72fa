#include "stats/summary.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

double mean_of(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return count ? sum / (double)count : NAN;
}

double deviation_of(const double *values, size_t count) {
    double mean = mean_of(values, count);
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return count > 1 ? sqrt(squares / (double)(count - 1)) : NAN;
}

/* Quickselect. Both scans stop at equal values, so the runs that a coarse timer gives split evenly.
 */
static void select_rank(double *values, ptrdiff_t count, ptrdiff_t rank) {
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        double pivot = values[low + (high - low) / 2];
        ptrdiff_t left = low;
        ptrdiff_t right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left > right)
                break;
            double held = values[left];
            values[left++] = values[right];
            values[right--] = held;
        }
        if (rank <= right)
            high = right;
        else if (rank >= left)
            low = left;
        else
            return;
    }
}

double quantile_in_place(double *values, size_t count, double fraction) {
    if (!count)
        return NAN;
    double position = fraction * (double)(count - 1);
    size_t rank = (size_t)position;
    select_rank(values, (ptrdiff_t)count, (ptrdiff_t)rank);
    double next = values[count - 1];
    for (size_t i = rank + 1; i < count; i++)
        next = values[i] < next ? values[i] : next;
    return values[rank] + (next - values[rank]) * (position - (double)rank);
}

double quantile_of(const double *values, size_t count, double fraction) {
    if (!count)
        return NAN;
    AUTO_FREE double *copy = allocate(count, sizeof *copy);
    memcpy(copy, values, count * sizeof *copy);
    return quantile_in_place(copy, count, fraction);
}

double median_of(const double *values, size_t count) {
    return quantile_of(values, count, 0.5);
}

double robust_deviation_of(const double *values, size_t count) {
    double median = median_of(values, count);
    AUTO_FREE double *distances = allocate(count, sizeof *distances);
    for (size_t i = 0; i < count; i++)
        distances[i] = fabs(values[i] - median);
    return 1.4826 * quantile_in_place(distances, count, 0.5);
}

double t_critical_95(double freedom) {
    static const double exact[] = {12.706, 4.303, 3.182, 2.776, 2.571};
    if (!(freedom >= 1))
        return NAN;
    if (freedom < 6)
        return exact[(size_t)freedom - 1];
    /* The Cornish-Fisher expansion round the normal quantile. */
    return 1.95996 + (2.37227 + (2.8225 + 2.5558 / freedom) / freedom) / freedom;
}

double half_interval_of(const double *values, size_t count) {
    return t_critical_95((double)count - 1) * deviation_of(values, count) / sqrt((double)count);
}

double fairness_of(const double *shares, size_t count) {
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum += shares[i];
        squares += shares[i] * shares[i];
    }
    return squares > 0 ? sum * sum / ((double)count * squares) : NAN;
}

int compare_doubles(const void *a, const void *b) {
    double left = *(const double *)a;
    double right = *(const double *)b;
    return (left > right) - (left < right);
}

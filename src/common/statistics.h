/* Robust estimates of location and scale. */
#ifndef COMMON_STATISTICS_H
#define COMMON_STATISTICS_H

#include <stddef.h>

typedef struct rg_scale {
    double centre, scale;
} rg_scale;

/* Returns the value of rank floor(fraction * (count - 1)), or 0 if count is 0. Reorders
 * `values`. */
double rg_compute_quantile(double *values, size_t count, double fraction);

static inline double rg_compute_median(double *values, size_t count)
{
    return rg_compute_quantile(values, count, 0.5);
}

#endif

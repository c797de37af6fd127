/* Reductions over short vectors. Unlike BLAS calls, they are bit-reproducible at every call
 * site. */
#ifndef CORE_UTIL_VECTOR_H
#define CORE_UTIL_VECTOR_H

#include <stddef.h>

static inline float rg_compute_dot(const float *a, const float *b, size_t count)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static inline double rg_compute_squared_norm(const double *values, size_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
    for (size_t i = 0; i < count; i++)
        sum += values[i] * values[i];
    return sum;
}

bool rg_are_all_finite(const double *values, size_t count);

/* Free of overflow and underflow. -INFINITY for zeros, and NaN if a value is not finite. */
double rg_compute_log_norm(const double *values, size_t count);

#endif

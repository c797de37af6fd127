#include "core/util/vector.h"

#include <math.h>

bool rg_are_all_finite(const double *values, size_t count)
{
    double zero = 0; /* unless an infinity or a NaN makes it NaN */
#pragma omp simd reduction(+ : zero) simdlen(8)
    for (size_t i = 0; i < count; i++)
        zero += values[i] * 0;
    return zero == 0;
}

double rg_compute_log_norm(const double *values, size_t count)
{
    double squares = rg_compute_squared_norm(values, count);
    if (squares > 1e-250 && squares < 1e250)
        return log(squares) / 2;
    if (!rg_are_all_finite(values, count))
        return NAN;
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(values[i]));
    squares = 0;
    for (size_t i = 0; largest > 0 && i < count; i++)
        squares += (values[i] / largest) * (values[i] / largest);
    return log(largest) + log(squares) / 2;
}

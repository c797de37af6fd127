#include "table/builder/values.h"

#include <float.h>
#include <glib.h>
#include <math.h>
#include <string.h>

#define STORE_AS(type)                                                                             \
    for (size_t i = 0; i < count; i++)                                                             \
    ((type *)matrix)[first + i] = (type)values[i]

void values_store(const double *values, size_t count, rgraph_dtype dtype, void *matrix,
                  size_t first)
{
    if (dtype == RGRAPH_UINT8)
        STORE_AS(uint8_t);
    else if (dtype == RGRAPH_INT16)
        STORE_AS(int16_t);
    else if (dtype == RGRAPH_FLOAT32)
        STORE_AS(float);
    else
        STORE_AS(double);
}

/* Iterates from the last row, so an in-place conversion overwrites no row before it is read. */
void values_convert(const rgraph_matrix *matrix, rgraph_dtype dtype, void *dest)
{
    size_t count = matrix->rows * matrix->cols;
    if (count == 0 || (dtype == matrix->dtype && dest == matrix->values))
        return;
    if (dtype == matrix->dtype) {
        memcpy(dest, matrix->values, count * rgraph_dtype_size(dtype));
    } else if (matrix->dtype == RGRAPH_FLOAT64) {
        values_store(matrix->values, count, dtype, dest, 0);
    } else {
        g_autofree double *values = g_new(double, matrix->cols);
        for (size_t row = matrix->rows; row-- > 0;) {
            rgraph_matrix_row(matrix, row, values);
            values_store(values, matrix->cols, dtype, dest, row * matrix->cols);
        }
    }
}

/* Has no branch, so that it is vectorised. Adding and subtracting 1.5 * 2^52 rounds. */
static bool are_integers_in_range(const double *values, size_t count, double min, double max)
{
    double mismatch_count = 0;
#pragma omp simd reduction(+ : mismatch_count)
    for (size_t i = 0; i < count; i++)
        mismatch_count +=
            MIN(MAX(values[i], min), max) + 0x1.8p52 - 0x1.8p52 != values[i] ? 1.0 : 0.0;
    return mismatch_count == 0;
}

static bool are_floats(const double *values, size_t count, bool must_be_finite)
{
    double mismatch_count = 0, non_finite_count = 0;
#pragma omp simd reduction(+ : mismatch_count, non_finite_count)
    for (size_t i = 0; i < count; i++) {
        mismatch_count += fabs(values[i] - (float)values[i]) > 0 ? 1.0 : 0.0;
        non_finite_count += fabs(values[i]) <= DBL_MAX ? 0.0 : 1.0;
    }
    return mismatch_count == 0 && !(must_be_finite && non_finite_count > 0);
}

rgraph_dtype values_find_dtype(const double *values, size_t count, rgraph_dtype dtype,
                               bool imputes_mean)
{
    if (dtype == RGRAPH_UINT8 && !are_integers_in_range(values, count, 0, UINT8_MAX))
        dtype = RGRAPH_INT16;
    if (dtype == RGRAPH_INT16 && !are_integers_in_range(values, count, INT16_MIN, INT16_MAX))
        dtype = RGRAPH_FLOAT32;
    if (dtype == RGRAPH_FLOAT32 && !are_floats(values, count, imputes_mean))
        dtype = RGRAPH_FLOAT64;
    return dtype;
}

rgraph_dtype values_find_matrix_dtype(const rgraph_matrix *matrix, rgraph_dtype dtype,
                                      bool imputes_mean)
{
    if (matrix->dtype == RGRAPH_FLOAT64)
        return values_find_dtype(matrix->values, matrix->rows * matrix->cols, dtype, imputes_mean);
    g_autofree double *values = g_new(double, matrix->cols);
    for (size_t row = 0; row < matrix->rows && rgraph_dtype_size(dtype) < sizeof(float); row++) {
        rgraph_matrix_row(matrix, row, values);
        dtype = values_find_dtype(values, matrix->cols, dtype, imputes_mean);
    }
    return dtype;
}

/* Rows of doubles in the narrowest type that holds every value exactly: uint8, int16, float32 or
 * float64. Pixels sent as text thus take one byte each, as they would in npy. */
#ifndef TABLE_BUILDER_VALUES_H
#define TABLE_BUILDER_VALUES_H

#include <rgraph/rgraph.h>

/* Returns the narrowest of those types that is at least as wide as `dtype` and represents `values`
 * exactly. With `imputes_mean`, a missing value requires float64. */
rgraph_dtype values_find_dtype(const double *values, size_t count, rgraph_dtype dtype,
                               bool imputes_mean);

/* The same for a `matrix` of float32 or float64. */
rgraph_dtype values_find_matrix_dtype(const rgraph_matrix *matrix, rgraph_dtype dtype,
                                      bool imputes_mean);

/* Stores `count` values as `dtype` in `matrix`, starting at element `first`. */
void values_store(const double *values, size_t count, rgraph_dtype dtype, void *matrix,
                  size_t first);

/* Copies `matrix` to `dest` as `dtype`. It may widen in place, in matrix->values. */
void values_convert(const rgraph_matrix *matrix, rgraph_dtype dtype, void *dest);

static inline double values_get(const rgraph_matrix *matrix, size_t row, size_t column)
{
    size_t index = row * matrix->cols + column;
    return matrix->dtype == RGRAPH_FLOAT64   ? ((const double *)matrix->values)[index]
           : matrix->dtype == RGRAPH_FLOAT32 ? ((const float *)matrix->values)[index]
           : matrix->dtype == RGRAPH_INT16   ? ((const int16_t *)matrix->values)[index]
                                             : ((const uint8_t *)matrix->values)[index];
}

static inline void values_set(const rgraph_matrix *matrix, size_t row, size_t column, double value)
{
    size_t index = row * matrix->cols + column;
    if (matrix->dtype == RGRAPH_FLOAT64)
        ((double *)matrix->values)[index] = value;
    else
        values_store(&value, 1, matrix->dtype, (void *)matrix->values, index);
}

#endif

/* The centre and scale of a sample of one column, of at most RG_MAX_SAMPLE_ROWS values. */
#ifndef CORE_PREPARE_COLUMN_SCALE_H
#define CORE_PREPARE_COLUMN_SCALE_H

#include "common/span.h"
#include "common/statistics.h"
#include "core/prepare/encoder.h"

#include <stdint.h>

/* Writes the `indices` of the finite values, and returns their number. A majority value is listed
 * only as often as all others together, since it carries no information about their scale. */
size_t rg_find_informative_values(const double *values, size_t count, uint32_t *indices);

/* The quantile `fraction` of the values at `indices`. */
double rg_compute_indexed_quantile(const double *values, const uint32_t *indices, size_t count,
                                   double fraction);

/* The rg_tail_side bits of the tails that are long, relative to the other tail or to the
 * interquartile range of the values at `indices`. */
uint32_t rg_find_long_tails(const rg_parameters *parameters, const double *values,
                            const uint32_t *indices, size_t count);

/* The interquartile range, or infinity if the middle half is only one narrow mode. */
double rg_compute_middle_range(const rg_parameters *parameters, const double *values,
                               const uint32_t *indices, size_t count);

/* Sorts values that are not NaN in ascending order. */
void rg_sort_values(double *values, size_t count);

/* Extends the non-empty `bulk` of the sorted values over each adjacent gap that is at most
 * `gap_ratio` times its range, or at most `min_gap`. */
rg_span rg_extend_bulk(const double *sorted, size_t count, rg_span bulk, double gap_ratio,
                       double min_gap);

/* The range of a column without the values that a gap of over `max_gap` separates from it. */
typedef struct rg_bulk {
    double low, high, max_gap;
} rg_bulk;

/* `distinct` holds at least one value, in ascending order. */
rg_bulk rg_find_bulk(const rg_parameters *parameters, const double *distinct, size_t count);

/* The median of the values at `indices`, and a robust scale that equals the standard deviation for
 * Gaussian data. The scale is 0 only if all values are equal. Differences must not overflow. */
rg_scale rg_estimate_column_scale(const rg_parameters *parameters, const double *values,
                                  const uint32_t *indices, size_t count);

#endif

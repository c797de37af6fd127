#include "core/prepare/column_scale.h"

#include <math.h>
#include <stdlib.h>

/* The mean of Gaussian deviations that are capped at their 0.95 quantile is 0.78 sigma. */
constexpr double SIGMAS_PER_MEAN = 1.28;

size_t rg_find_informative_values(const double *values, size_t count, uint32_t *indices)
{
    size_t finite_count = 0, other_count = 0, retained_count = 0;
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            indices[finite_count++] = i;
    double median = rg_compute_indexed_quantile(values, indices, finite_count, 0.5);
    for (size_t i = 0; i < finite_count; i++)
        other_count += values[indices[i]] != median;
    for (size_t i = 0, repeats = 0; i < finite_count; i++)
        if (values[indices[i]] != median || other_count == 0 || repeats++ <= other_count)
            indices[retained_count++] = indices[i];
    return retained_count;
}

double rg_compute_indexed_quantile(const double *values, const uint32_t *indices, size_t count,
                                   double fraction)
{
    double scratch[RG_MAX_SAMPLE_ROWS];
    for (size_t i = 0; i < count; i++)
        scratch[i] = values[indices[i]];
    return rg_compute_quantile(scratch, count, fraction);
}

double rg_compute_middle_range(const rg_parameters *parameters, const double *values,
                               const uint32_t *indices, size_t count)
{
    double middle = rg_compute_indexed_quantile(values, indices, count, 0.75) -
                    rg_compute_indexed_quantile(values, indices, count, 0.25);
    double outer =
        rg_compute_indexed_quantile(values, indices, count, parameters->cap_quantile) -
        rg_compute_indexed_quantile(values, indices, count, 1 - parameters->cap_quantile);
    return outer < parameters->max_tail_ratio * middle ? middle : INFINITY;
}

uint32_t rg_find_long_tails(const rg_parameters *parameters, const double *values,
                            const uint32_t *indices, size_t count)
{
    double median = rg_compute_indexed_quantile(values, indices, count, 0.5);
    double upper =
        rg_compute_indexed_quantile(values, indices, count, parameters->cap_quantile) - median;
    double lower =
        median - rg_compute_indexed_quantile(values, indices, count, 1 - parameters->cap_quantile);
    double sampling_margin = 1 + 2 / sqrt(count + 1.0); /* about the ratio's standard error */
    double limit = parameters->long_tail_ratio * sampling_margin *
                   rg_compute_middle_range(parameters, values, indices, count);
    double skew_ratio = isfinite(limit) ? parameters->skew_ratio : parameters->max_tail_ratio;
    return (lower > fmin(skew_ratio * upper, limit) ? RG_LOWER_TAIL : 0) |
           (upper > fmin(skew_ratio * lower, limit) ? RG_UPPER_TAIL : 0);
}

static int compare_values(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void rg_sort_values(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_values);
}

rg_span rg_extend_bulk(const double *sorted, size_t count, rg_span bulk, double gap_ratio,
                       double min_gap)
{
    for (;;) {
        double low = sorted[bulk.first], high = sorted[bulk.end - 1];
        double max_gap = fmax(gap_ratio * (high - low), min_gap);
        if (bulk.first > 0 && low - sorted[bulk.first - 1] <= max_gap)
            bulk.first--;
        else if (bulk.end < count && sorted[bulk.end] - high <= max_gap)
            bulk.end++;
        else
            return bulk;
    }
}

/* It grows from the shortest half, so that it does not depend on how frequent any value is. A few
 * distinct values say little about their range, and need a larger gap. */
rg_bulk rg_find_bulk(const rg_parameters *parameters, const double *distinct, size_t count)
{
    size_t width = count / 2, first = 0;
    for (size_t k = 1; k + width < count; k++)
        if (distinct[k + width] - distinct[k] < distinct[first + width] - distinct[first])
            first = k;
    double gap_ratio = fmax(parameters->placeholder_gap, parameters->gap_values / count);
    rg_span span =
        rg_extend_bulk(distinct, count, (rg_span){first, first + width + 1}, gap_ratio, 0);
    double low = distinct[span.first], high = distinct[span.end - 1];
    return (rg_bulk){low, high, gap_ratio * (high - low)};
}

rg_scale rg_estimate_column_scale(const rg_parameters *parameters, const double *values,
                                  const uint32_t *indices, size_t count)
{
    double deviations[RG_MAX_SAMPLE_ROWS], mean = 0;
    double centre = rg_compute_indexed_quantile(values, indices, count, 0.5);
    for (size_t i = 0; i < count; i++)
        deviations[i] = fabs(values[indices[i]] - centre);
    double cap = rg_compute_quantile(deviations, count, parameters->cap_quantile);
    for (size_t i = 0; i < count; i++)
        mean += (cap > 0 && deviations[i] > cap ? cap : deviations[i]) / count;
    return (rg_scale){centre, fmin(SIGMAS_PER_MEAN * mean, 1e308)};
}

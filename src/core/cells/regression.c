/* Missing values are marginalised. With U'U the block of P among the missing coordinates m, and Y =
 * U'^-1 P_m, the other coordinates have the precision P - Y'Y. */
#include "core/cells/regression.h"

#include "common/memory.h"
#include "common/vectorised.h"
#include "core/parameters.h"
#include "core/util/cholesky.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

constexpr double EPSILON = 1e-9;

rg_regression_output *rg_regression_output_create(size_t dims)
{
    return rg_allocate(1, sizeof(rg_regression_output) + dims * dims * sizeof(double));
}

static void subtract_scaled(double *restrict vector, const double *other, double weight,
                            size_t count)
{
    for (size_t i = 0; i < count; i++)
        vector[i] -= weight * other[i];
}

typedef struct marginal {
    size_t dims, missing_count;
    const double *precision;
    double *factor; /* Y, row by row */
    uint32_t missing_indices[RG_MAX_REGRESSION_DIMS];
    double centred[RG_MAX_REGRESSION_DIMS];  /* x, with missing values imputed */
    double gradient[RG_MAX_REGRESSION_DIMS]; /* P x */
} marginal;

static void marginalise_missing(marginal *m)
{
    double half_solved[RG_MAX_REGRESSION_DIMS];
    for (size_t k = 0; k < m->missing_count; k++) {
        size_t missing_index = m->missing_indices[k];
        double *y = memcpy(m->factor + k * m->dims, m->precision + missing_index * m->dims,
                           m->dims * sizeof(double));
        for (size_t i = 0; i < k; i++)
            subtract_scaled(y, m->factor + i * m->dims, m->factor[i * m->dims + missing_index],
                            m->dims);
        double pivot = sqrt(fmax(y[missing_index], EPSILON));
        for (size_t d = 0; d < m->dims; d++)
            y[d] /= pivot;
        y[missing_index] = pivot;
        half_solved[k] = m->gradient[missing_index] / pivot;
        subtract_scaled(m->gradient, y, half_solved[k], m->dims);
    }
    for (size_t k = m->missing_count; k-- > 0;) {
        const double *y = m->factor + k * m->dims;
        for (size_t i = k + 1; i < m->missing_count; i++)
            half_solved[k] += y[m->missing_indices[i]] * m->centred[m->missing_indices[i]];
        m->centred[m->missing_indices[k]] = -half_solved[k] / y[m->missing_indices[k]];
    }
}

/* Entry (a, b) of the precision with the missing coordinates marginalised. */
static double compute_marginal_precision(const marginal *m, size_t a, size_t b)
{
    double entry = m->precision[a * m->dims + b];
    for (size_t k = 0; k < m->missing_count; k++)
        entry -= m->factor[k * m->dims + a] * m->factor[k * m->dims + b];
    return entry;
}

/* Solves with the block of that precision among the coordinates of `feature`. */
static void solve_block(const marginal *m, const rg_feature *feature, const double *right_side,
                        double *solution)
{
    size_t first = feature->encoded_offset;
    if (feature->encoded_count == 1) {
        solution[0] = right_side[0] / fmax(compute_marginal_precision(m, first, first), EPSILON);
        return;
    }
    double upper[RG_MAX_ONE_HOT_LEVELS * RG_MAX_ONE_HOT_LEVELS], half[RG_MAX_ONE_HOT_LEVELS],
        column[RG_MAX_ONE_HOT_LEVELS];
    rg_cholesky system = {.stride = RG_MAX_ONE_HOT_LEVELS, .upper = upper, .half_solved = half};
    for (size_t a = 0; a < feature->encoded_count; a++) {
        for (size_t b = 0; b <= a; b++)
            column[b] = compute_marginal_precision(m, first + a, first + b);
        rg_cholesky_append(&system, column, right_side[a]);
    }
    rg_cholesky_solve(&system, solution);
}

/* Writes row `index` of the inverse of that block. */
static void invert_block(const marginal *m, const rg_feature *feature, size_t index, double *row)
{
    double unit[RG_MAX_ONE_HOT_LEVELS] = {};
    unit[index] = 1;
    solve_block(m, feature, unit, row);
}

static double *get_inverse_row(const rg_regression *regression, size_t coordinate)
{
    return regression->block_inverses + coordinate * RG_MAX_ONE_HOT_LEVELS;
}

void rg_regression_invert_blocks(const rg_regression *regression, const rg_encoder *encoder)
{
    const marginal m = {.dims = encoder->shape.dims, .precision = regression->precision};
    for (size_t f = 0; f < encoder->shape.features; f++) {
        const rg_feature *feature = &encoder->features[f];
        for (size_t s = 0; s < feature->encoded_count; s++)
            invert_block(&m, feature, s, get_inverse_row(regression, feature->encoded_offset + s));
    }
}

/* Writes the errors in the coordinates of `feature`, and returns the variance that the row's
 * missing values add to the first. */
[[gnu::always_inline]] static inline double compute_errors(const marginal *m,
                                                           const rg_regression *regression,
                                                           const rg_feature *feature,
                                                           double errors[RG_MAX_ONE_HOT_LEVELS])
{
    size_t first = feature->encoded_offset;
    if (m->missing_count) {
        double row[RG_MAX_ONE_HOT_LEVELS];
        solve_block(m, feature, m->gradient + first, errors);
        invert_block(m, feature, 0, row);
        return fmax(row[0] - get_inverse_row(regression, first)[0], 0);
    }
    double sums[RG_MAX_ONE_HOT_LEVELS] = {};
    for (size_t b = 0; b < feature->encoded_count; b++) /* the inverse is symmetric */
        subtract_scaled(sums, get_inverse_row(regression, first + b), -m->gradient[first + b],
                        RG_MAX_ONE_HOT_LEVELS);
    memcpy(errors, sums, sizeof sums);
    return 0;
}

/* With h the leverage of the other features, a fitted row's error would have been 1 / (1 - h) times
 * as large without it, and any other row's error has 1 + h times the variance. */
[[gnu::always_inline]] static inline void
predict_feature(const marginal *m, const rg_regression *regression, const rg_feature *feature,
                double distance, bool is_fitted, rg_regression_output *output)
{
    size_t first = feature->encoded_offset;
    double errors[RG_MAX_ONE_HOT_LEVELS];
    output->added_variance[first] = compute_errors(m, regression, feature, errors);
    for (size_t s = 0; s < feature->encoded_count; s++)
        distance -= errors[s] * m->gradient[first + s];
    double leverage = (1 + (distance > 0 ? distance : 0)) / regression->rows;
    double leave_one_out_factor = is_fitted ? 1 / fmax(1 - leverage, EPSILON) : 1;
    for (size_t s = 0; s < feature->encoded_count; s++)
        output->expected[first + s] -= leave_one_out_factor * errors[s];
    output->inflation[first] = 1 + leave_one_out_factor * leverage;
}

RG_VECTORISED void rg_regression_predict(const rg_regression *regression, const rg_encoder *encoder,
                                         const double *row, bool is_fitted,
                                         rg_regression_output *output)
{
    marginal m;
    size_t dims = m.dims = encoder->shape.dims;
    if (dims == 0)
        unreachable();
    m.missing_count = 0;
    m.precision = regression->precision;
    m.factor = output->factor;
    size_t missing_count = 0;
#pragma omp simd reduction(+ : missing_count)
    for (size_t d = 0; d < dims; d++) {
        double centred = row[d] - regression->mean[d];
        m.centred[d] = isnan(row[d]) ? 0 : centred;
        m.gradient[d] = 0;
        missing_count += isnan(row[d]) != 0;
    }
    for (size_t d = 0; m.missing_count < missing_count; d++)
        if (isnan(row[d]))
            m.missing_indices[m.missing_count++] = d;
    cblas_dgemv(CblasRowMajor, CblasNoTrans, dims, dims, 1, m.precision, dims, m.centred, 1, 1,
                m.gradient, 1);
    marginalise_missing(&m);
    output->missing_count = m.missing_count;

    double distance = 0; /* x' P x */
#pragma omp simd reduction(+ : distance) simdlen(8)
    for (size_t d = 0; d < dims; d++) {
        distance += m.centred[d] * m.gradient[d];
        output->expected[d] = regression->mean[d] + m.centred[d];
    }
    for (size_t f = 0; f < encoder->shape.features; f++)
        if (!isnan(row[encoder->features[f].encoded_offset]))
            predict_feature(&m, regression, &encoder->features[f], distance, is_fitted, output);
}

double rg_compute_partial_correlation(const rg_regression *regression, const rg_encoder *encoder,
                                      const rg_regression_output *output, size_t a, size_t b)
{
    const rg_feature *first = &encoder->features[a], *second = &encoder->features[b];
    const marginal m = {.dims = encoder->shape.dims,
                        .missing_count = output->missing_count,
                        .precision = regression->precision,
                        .factor = (double *)output->factor};
    double largest = 0;
    for (size_t i = first->encoded_offset; i < first->encoded_offset + first->encoded_count; i++)
        for (size_t j = second->encoded_offset; j < second->encoded_offset + second->encoded_count;
             j++)
            largest = fmax(largest, fabs(compute_marginal_precision(&m, i, j)) /
                                        sqrt(compute_marginal_precision(&m, i, i) *
                                             compute_marginal_precision(&m, j, j)));
    return largest;
}

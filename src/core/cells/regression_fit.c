/* Fits a regression in rounds, each of which imputes missing values and drops outlying rows. */
#include "core/cells/regression.h"

#include "common/memory.h"
#include "common/statistics.h"
#include "core/parameters.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

typedef struct fitter {
    rg_regression *regression;
    const rg_encoder *encoder;
    const rg_parameters *parameters;
    const double *rows;
    size_t count, dims;
    double *imputed; /* the rows, with missing values replaced by their expectations */
    double *work;    /* same size: the centred fitted rows, and later the errors */
    rg_regression_output *output;
} fitter;

/* Inverts `matrix` in place, given its column-major lower triangle. If it is not numerically
 * positive definite, inverts only its diagonal, which treats the coordinates as independent. */
static void invert_covariance(double *matrix, size_t dims)
{
    double variances[RG_MAX_REGRESSION_DIMS];
    for (size_t d = 0; d < dims; d++)
        variances[d] = matrix[d * dims + d];
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', dims, matrix, dims) != 0 ||
        LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'L', dims, matrix, dims) != 0) {
        memset(matrix, 0, dims * dims * sizeof *matrix);
        for (size_t d = 0; d < dims; d++)
            matrix[d * dims + d] = 1 / variances[d];
        return;
    }
    for (size_t a = 0; a < dims; a++)
        for (size_t b = 0; b < a; b++)
            matrix[a * dims + b] = matrix[b * dims + a];
}

/* The ridge keeps the covariance positive definite. */
static void fit_mean_and_precision(const fitter *f)
{
    rg_regression *r = f->regression;
    size_t dims = f->dims, fitted = 0;
    for (size_t i = 0; i < f->count; i++)
        if (r->is_fitted[i])
            memcpy(f->work + fitted++ * dims, f->imputed + i * dims, dims * sizeof(double));
    r->rows = fitted;
    memset(r->mean, 0, dims * sizeof(double));
    for (size_t i = 0; i < fitted; i++)
        cblas_daxpy(dims, 1 / r->rows, f->work + i * dims, 1, r->mean, 1);
    for (size_t i = 0; i < fitted; i++)
        cblas_daxpy(dims, -1, r->mean, 1, f->work + i * dims, 1);

    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, dims, fitted, 1 / r->rows, f->work, dims,
                0, r->precision, dims);
    for (size_t d = 0; d < dims; d++)
        r->precision[d * dims + d] +=
            f->parameters->regression_ridge * (r->precision[d * dims + d] + 1);
    invert_covariance(r->precision, dims);
    rg_regression_invert_blocks(r, f->encoder);
}

/* Updates `imputed`, and writes the absolute errors to `work` as dims x count. */
static void compute_errors(const fitter *f)
{
    for (size_t i = 0; i < f->count; i++) {
        const double *row = f->rows + i * f->dims;
        rg_regression_predict(f->regression, f->encoder, row, f->regression->is_fitted[i],
                              f->output);
        for (size_t d = 0; d < f->dims; d++) {
            f->imputed[i * f->dims + d] = isnan(row[d]) ? f->output->expected[d] : row[d];
            f->work[d * f->count + i] = fabs(f->imputed[i * f->dims + d] - f->output->expected[d]);
        }
    }
}

/* Marks the `fraction` of rows whose largest numeric error, over its column's typical error, is
 * lowest. */
static void select_inliers(const fitter *f, double fraction)
{
    double max_errors[RG_MAX_SAMPLE_ROWS] = {}, scratch[RG_MAX_SAMPLE_ROWS];
    for (size_t k = 0; k < f->encoder->shape.features; k++) {
        if (f->encoder->features[k].level_count)
            continue;
        const double *errors = f->work + f->encoder->features[k].encoded_offset * f->count;
        size_t count = 0;
        for (size_t i = 0; i < f->count; i++)
            if (errors[i] > 0)
                scratch[count++] = errors[i];
        double typical_error = rg_compute_quantile(scratch, count, f->parameters->bulk_quantile) +
                               f->parameters->max_exact_error;
        for (size_t i = 0; i < f->count; i++)
            max_errors[i] = fmax(max_errors[i], errors[i] / typical_error);
    }
    double threshold = rg_compute_quantile(memcpy(scratch, max_errors, f->count * sizeof(double)),
                                           f->count, fraction);
    for (size_t i = 0; i < f->count; i++)
        f->regression->is_fitted[i] = max_errors[i] <= threshold;
}

rgraph_status rg_regression_fit(rg_regression *regression, const rg_encoder *encoder,
                                const double *rows, size_t count, const rg_parameters *parameters)
{
    size_t dims = encoder->shape.dims;
    RG_AUTO_FREE double *imputed = rg_allocate(count * dims, sizeof *imputed);
    RG_AUTO_FREE double *work = rg_allocate(count * dims, sizeof *work);
    RG_AUTO_FREE rg_regression_output *output = rg_regression_output_create(dims);
    if (!imputed || !work || !output)
        return RGRAPH_OUT_OF_MEMORY;
    fitter f = {regression, encoder, parameters, rows, count, dims, imputed, work, output};
    for (size_t i = 0; i < count * dims; i++)
        imputed[i] = isnan(rows[i]) ? 0 : rows[i];
    for (size_t iteration = 0; iteration < parameters->regression_rounds; iteration++) {
        if (iteration > 0) {
            compute_errors(&f);
            select_inliers(&f, iteration + 1 < parameters->regression_rounds
                                   ? parameters->bulk_quantile
                                   : parameters->tail_high_quantile);
        }
        fit_mean_and_precision(&f);
    }
    return RGRAPH_OK;
}

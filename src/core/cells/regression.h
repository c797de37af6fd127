/* Predicts each feature of a row from its other features, by least squares. One precision matrix P
 * gives all predictions: the error in a feature's encoded coordinates s is P_ss^-1 (P x)_s. */
#ifndef CORE_CELLS_REGRESSION_H
#define CORE_CELLS_REGRESSION_H

#include "core/prepare/encoder.h"

/* The caller owns the arrays. */
typedef struct rg_regression {
    double *mean, *precision; /* dims, and dims x dims */
    /* dims x RG_MAX_ONE_HOT_LEVELS: each coordinate's row of its feature's P_ss^-1, then 0. */
    double *block_inverses;
    uint8_t *is_fitted; /* by sample index */
    double rows;        /* the number of fitted rows */
} rg_regression;

/* The prediction of each encoded coordinate from the other features. */
typedef struct rg_regression_output {
    double expected[RG_MAX_REGRESSION_DIMS];
    /* At a feature's encoded_offset: the variance that the row's missing values add to its error,
     * and the factor by which the leverage of the other features inflates its variance. */
    double added_variance[RG_MAX_REGRESSION_DIMS], inflation[RG_MAX_REGRESSION_DIMS];
    size_t missing_count; /* private */
    double factor[];      /* private: dims x dims */
} rg_regression_output;

/* Returns nullptr if allocation fails. Release the result with free(). */
[[nodiscard]] rg_regression_output *rg_regression_output_create(size_t dims);

/* `row` holds `dims` values, NaN where missing. If `is_fitted` is set, `output` is the
 * leave-one-out prediction. */
void rg_regression_predict(const rg_regression *regression, const rg_encoder *encoder,
                           const double *row, bool is_fitted, rg_regression_output *output);

/* Computes block_inverses from the precision. */
void rg_regression_invert_blocks(const rg_regression *regression, const rg_encoder *encoder);

/* Fits to those of `count` rows that regression->is_fitted marks, and then again without the
 * rows with the largest errors. The last fit uses tail_high_quantile of the rows. */
rgraph_status rg_regression_fit(rg_regression *regression, const rg_encoder *encoder,
                                const double *rows, size_t count, const rg_parameters *parameters);

/* The largest absolute partial correlation between coordinates of features `a` and `b`, given
 * the features that were present in the row of `output`. */
double rg_compute_partial_correlation(const rg_regression *regression, const rg_encoder *encoder,
                                      const rg_regression_output *output, size_t a, size_t b);

#endif

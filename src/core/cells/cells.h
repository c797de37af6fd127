/* How improbable each cell of a table is, given its column and given the rest of its row.
 *
 * A number is transformed first: logarithmically if its column is skewed, else linearly. It is then
 * predicted from the row's other cells, by whichever of three predictors is best for its column.
 * Its log_residual is log(1 + |error| / typical_error), where typical_error comes mostly from the
 * row's neighbours. A level's log_residual is -log of its probability, relative to that in its
 * other rows. neg_log_p is -log of the probability of a log_residual at least as large, under an
 * exponential tail fitted to the column. */
#ifndef CORE_CELLS_CELLS_H
#define CORE_CELLS_CELLS_H

#include "common/statistics.h"
#include "core/cells/neighbours.h"
#include "core/cells/regression.h"

constexpr int RG_MAX_RARE_COUNT = 32; /* a level with more rows is never improbable in itself */

typedef enum rg_predictor {
    RG_PREDICTOR_LINEAR, /* regression on the values, which captures sums of columns */
    RG_PREDICTOR_LOG,    /* regression on logarithms, which captures products */
    RG_PREDICTOR_NEIGHBOURS,
    RG_PREDICTOR_MARGINAL, /* the column's median, or its level frequencies */
    RG_PREDICTOR_COUNT,
    RG_REGRESSION_COUNT = RG_PREDICTOR_NEIGHBOURS,
} rg_predictor;

/* neg_log_p = start_neg_log_p + (log_residual - start) / scale, for log_residual >= start. */
typedef struct rg_tail {
    double start, start_neg_log_p, scale;
} rg_tail;

typedef struct rg_feature_model {
    double half_knee; /* the log transform is asinh(x / knee). 0 if there is none */
    double half_zero; /* replaces 0 in it: the mean of the values that are rounded to 0 */
    rg_scale scales[RG_REGRESSION_COUNT]; /* of the halved values, and of their logarithms */
    uint32_t transform;                   /* the index in `scales` used to evaluate the column */
    uint32_t predictor;                   /* the best one for the column */

    double steps_per_unit;   /* 10^decimals; 0 if the values are not rounded */
    double present_fraction; /* of the sampled rows */

    /* In transformed units. */
    double zero, sign; /* an interval is invalid unless (value - zero) * sign >= 0 */
    double min, max;   /* of the sampled values that are probable in their column */
    double resolution; /* lower bound on the typical error */
    double lower_extent, upper_extent; /* from the median to the outer quantiles */
    double typical_errors[RG_PREDICTOR_COUNT];
    rg_tail tails[RG_PREDICTOR_COUNT];

    float level_neg_log_ps[RG_MAX_RARE_COUNT]; /* the marginal ones, by row count - 1 */
} rg_feature_model;

typedef struct rg_cells {
    struct {
        uint32_t stride;          /* sample size, rounded up; 0 unless the data is a table */
        uint32_t regression_dims; /* 0 with too many dimensions or too few rows */
        double rows;              /* the number of scored rows */
        double fitted_rows[RG_REGRESSION_COUNT];
    } shape;
    rg_feature_model *feature_models;   /* by feature */
    float *level_probabilities;         /* by level: typical of its rows; 0 if it is not sampled */
    float *values;                      /* transformed; features x stride, padded with NaN */
    int16_t *quantized_values;          /* in the same layout */
    uint8_t *has_missing;               /* by feature: `values` has a NaN */
    float *errors[RG_REGRESSION_COUNT]; /* in the same layout */
    double *means[RG_REGRESSION_COUNT], *precisions[RG_REGRESSION_COUNT];
    double *block_inverses[RG_REGRESSION_COUNT];
    uint8_t *is_fitted[RG_REGRESSION_COUNT];
} rg_cells;

void rg_cells_list_arrays(rg_cells *cells, const rg_encoder *encoder, rg_arrays *list);
bool rg_cells_is_valid_shape(const rg_cells *cells, const rg_encoder *encoder);
bool rg_cells_is_valid(const rg_cells *cells, const rg_encoder *encoder);

/* The read-only inputs of cell evaluation. */
typedef struct rg_cell_model {
    const rg_cells *cells;
    const rg_encoder *encoder;
    const rg_parameters *parameters;
} rg_cell_model;

rg_regression rg_get_regression(const rg_cells *cells, rg_predictor predictor);

/* The log transform of a halved value, before it is scaled. */
double rg_apply_log_transform(const rg_feature_model *feature_model, double half_value);

/* Apply and invert a column's linear or logarithmic transform. */
double rg_transform_value(const rg_feature_model *feature_model, rg_predictor transform,
                          double value);
double rg_inverse_transform_value(const rg_feature_model *feature_model, rg_predictor transform,
                                  double transformed);

/* Encodes a row's `values` as the input of the regression `predictor`. */
void rg_cells_encode(const rg_cell_model *model, rg_predictor predictor, const double *values,
                     double *encoded);

/* A regression's estimate of one cell, in transformed units for a number. */
typedef struct rg_regression_estimate {
    float expected; /* for a category, the probability of the cell's level */
    float added_variance, inflation;
} rg_regression_estimate;

/* One cell, and its predictions from the rest of its row. */
typedef struct rg_cell {
    float value; /* transformed, or a level's index; NaN if missing */
    rg_neighbours neighbours;
    rg_regression_estimate estimates[RG_REGRESSION_COUNT];
} rg_cell;

/* Per-thread buffers for evaluating rows. */
typedef struct rg_cell_evaluator {
    rg_cell_model model;
    rg_cell *cells; /* by feature, of the last row */
    int16_t *quantized_row;
    rg_neighbours *neighbours;
    rg_regression_output *outputs[RG_REGRESSION_COUNT];

    /* The row that is searched for wrong cells. */
    double *edited_cells;        /* by column */
    double *values, *neg_log_ps; /* by feature */
    size_t sample_index;
    bool is_new;
} rg_cell_evaluator;

/* Clear the evaluator even if this fails. */
rgraph_status rg_cell_evaluator_init(rg_cell_evaluator *evaluator, rg_cell_model model);
void rg_cell_evaluator_clear(rg_cell_evaluator *evaluator);

/* Fills evaluator->cells. `self_index` is the row's index in the sample, or out of range if it is
 * not sampled. Unless `use_all_predictors` is set, only each column's best predictor is run. */
void rg_predict_cells(rg_cell_evaluator *evaluator, const double *values, size_t self_index,
                      bool use_all_predictors);

/* One predictor's result for a non-missing cell. */
typedef struct rg_cell_prediction {
    double log_residual;
    double expected, error, typical_error; /* of a number, in transformed units */
    double missing_variance_fraction;      /* of the error's variance, due to missing values */
} rg_cell_prediction;

rg_cell_prediction rg_evaluate_cell(const rg_cell_model *model, size_t feature, const rg_cell *cell,
                                    rg_predictor predictor);

double rg_compute_cell_neg_log_p(const rg_cell_model *model, size_t feature, const rg_cell *cell,
                                 rg_predictor predictor);

/* The larger neg_log_p of the column's best predictor and of its marginal. */
double rg_compute_max_neg_log_p(const rg_cell_model *model, size_t feature, const rg_cell *cell);

/* The probability of the cell's level under `predictor`. */
double rg_compute_level_probability(const rg_cell_model *model, size_t feature, const rg_cell *cell,
                                    rg_predictor predictor);

/* The most probable level of `feature`, given the other cells of the evaluator's last row. */
double rg_predict_level(const rg_cell_evaluator *evaluator, size_t feature);

#endif

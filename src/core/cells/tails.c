/* Evaluates each predictor on a feature of the sample, and fits a tail to its log residuals. */
#include "core/cells/column.h"

#include <math.h>

/* Writes the log residuals to c->values, and returns the predictor's negative log-likelihood, where
 * a number's errors follow Student's t. */
static double evaluate_predictor(const rg_cell_fit *fit, size_t f, rg_predictor predictor,
                                 column_sample *c)
{
    rg_cell_model model = get_cell_model(fit);
    const rg_cell *sample_cells = fit->sample_cells + f * fit->count;
    bool is_number = !model.encoder->features[f].level_count;
    for (size_t k = 0; is_number && k < c->count; k++)
        c->values[c->indices[k]] =
            fabs(rg_evaluate_cell(&model, f, &sample_cells[c->indices[k]], predictor).error);
    fit->cells->feature_models[f].typical_errors[predictor] =
        is_number ? compute_column_quantile(c, model.parameters->typical_quantile) : 0;

    double loss = 0, degrees = model.parameters->error_degrees;
    for (size_t k = 0; k < c->count; k++) {
        rg_cell_prediction prediction =
            rg_evaluate_cell(&model, f, &sample_cells[c->indices[k]], predictor);
        double z = is_number ? prediction.error / prediction.typical_error : 0;
        loss += is_number
                    ? log(prediction.typical_error) + (degrees + 1) / 2 * log1p(z * z / degrees)
                    : -log(rg_compute_level_probability(&model, f, &sample_cells[c->indices[k]],
                                                        predictor));
        c->values[c->indices[k]] = prediction.log_residual;
    }
    return loss;
}

/* `finite_count` is the number of finite values in the column. */
static rg_tail fit_tail(const column_sample *c, size_t finite_count,
                        const rg_parameters *parameters, bool is_category)
{
    double low = compute_column_quantile(c, parameters->tail_low_quantile),
           high = compute_column_quantile(c, parameters->tail_high_quantile);
    size_t tail_count = 0;
    for (size_t k = 0; k < c->count; k++)
        tail_count += c->values[c->indices[k]] >= high;
    double scale = (high - low) /
                   log((1 - parameters->tail_low_quantile) / (1 - parameters->tail_high_quantile));
    return (rg_tail){
        .start = is_category ? fmax(high, parameters->gaussian_tail_start) : high,
        .start_neg_log_p = tail_count ? log((double)finite_count / tail_count) : 0,
        .scale = fmax(scale, is_category ? parameters->min_level_tail_scale
                                         : parameters->min_number_tail_scale),
    };
}

/* A level is improbable if few rows have a level that is nearly as rare, and few share it. */
static void fit_level_marginal(const rg_cell_fit *fit, size_t f)
{
    const rg_parameters *parameters = fit->preparation->parameters;
    const rg_feature *feature = &fit->preparation->encoder->features[f];
    const rg_level *levels = fit->preparation->encoder->levels + feature->first_level;
    double tail_start = -log(1 - parameters->tail_high_quantile);
    for (size_t count = 1; count <= RG_MAX_RARE_COUNT; count++) {
        double rare_rows = 0;
        for (size_t i = 0; i < feature->level_count; i++)
            if (levels[i].row_count <= count + parameters->shared_level_rows)
                rare_rows += levels[i].row_count;
        double neg_log_p = log(fit->cells->shape.rows / fmax(rare_rows, 1));
        if (neg_log_p > tail_start)
            neg_log_p = tail_start + (neg_log_p - tail_start) / parameters->min_level_tail_scale;
        fit->cells->feature_models[f].level_neg_log_ps[count - 1] =
            neg_log_p / (1 + pow((count - 1) / parameters->shared_level_rows, 4));
    }
}

/* Sorts level + probability, which orders the sampled cells by level and then by probability. */
static void fit_level_probabilities(const rg_cell_fit *fit, size_t f)
{
    rg_cell_model model = get_cell_model(fit);
    rg_predictor predictor = fit->cells->feature_models[f].predictor;
    double keys[RG_MAX_SAMPLE_ROWS];
    size_t count = 0;
    for (size_t i = 0; i < fit->count; i++) {
        const rg_cell *cell = &fit->sample_cells[f * fit->count + i];
        const rg_level *level = rg_encoder_find_level(model.encoder, f, cell->value);
        if (level)
            keys[count++] = (double)(level - model.encoder->levels) +
                            rg_compute_level_probability(&model, f, cell, predictor);
    }
    rg_sort_values(keys, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t level = (size_t)keys[first];
        while (end < count && (size_t)keys[end] == level)
            end++;
        fit->cells->level_probabilities[level] = keys[(first + end) / 2] - level;
    }
}

static void fit_probable_range(const rg_cell_fit *fit, size_t f)
{
    rg_cell_model model = get_cell_model(fit);
    rg_feature_model *feature_model = &fit->cells->feature_models[f];
    for (size_t i = 0; i < fit->count; i++) {
        const rg_cell *cell = &fit->sample_cells[f * fit->count + i];
        if ((cell->value < feature_model->min || cell->value > feature_model->max) &&
            rg_compute_cell_neg_log_p(&model, f, cell, RG_PREDICTOR_MARGINAL) <
                model.parameters->wrong_neg_log_p) {
            feature_model->min = fmin(feature_model->min, cell->value);
            feature_model->max = fmax(feature_model->max, cell->value);
        }
    }
}

/* Removes the values outside the column's bulk, such as those in another unit. */
static void keep_bulk(const rg_parameters *parameters, column_sample *c)
{
    double distinct[RG_MAX_SAMPLE_ROWS];
    size_t distinct_count = list_distinct_values(c, distinct), kept_count = 0;
    if (distinct_count == 0)
        return;
    rg_bulk bulk = rg_find_bulk(parameters, distinct, distinct_count);
    for (size_t k = 0; k < c->count; k++)
        if (c->values[c->indices[k]] >= bulk.low && c->values[c->indices[k]] <= bulk.high)
            c->indices[kept_count++] = c->indices[k];
    c->count = kept_count;
}

/* Fits the tail of `predictor`, and returns its loss. `finite_count` is as for fit_tail(). */
static double fit_predictor(const rg_cell_fit *fit, size_t f, rg_predictor predictor,
                            size_t finite_count, column_sample *c)
{
    double loss = evaluate_predictor(fit, f, predictor, c);
    fit->cells->feature_models[f].tails[predictor] =
        fit_tail(c, finite_count, fit->preparation->parameters,
                 fit->preparation->encoder->features[f].level_count);
    return loss;
}

/* Fits each predictor but the marginal, and selects the best of those below `eligible_end`. */
static void compare_predictors(const rg_cell_fit *fit, size_t f, rg_predictor eligible_end,
                               size_t finite_count, column_sample *c)
{
    rg_feature_model *feature_model = &fit->cells->feature_models[f];
    double min_loss = INFINITY;
    feature_model->predictor = RG_PREDICTOR_NEIGHBOURS;
    for (rg_predictor predictor = fit->cells->shape.regression_dims ? 0 : RG_PREDICTOR_NEIGHBOURS;
         predictor < RG_PREDICTOR_MARGINAL; predictor++) {
        double loss = fit_predictor(fit, f, predictor, finite_count, c);
        if (predictor < eligible_end && loss < min_loss) {
            min_loss = loss;
            feature_model->predictor = predictor;
        }
    }
}

/* For a category, the regressions already include the neighbours' votes. Its residuals depend on
 * the selected predictor's level_probabilities, so its tails are fitted again.
 *
 * A remote group of numbers would widen its column's tail and so mask itself. The selected
 * predictor's tail is fitted without it, so the group is improbable unless its rows explain it. */
void rg_calibrate_feature(const rg_cell_fit *fit, size_t f)
{
    bool is_category = fit->preparation->encoder->features[f].level_count;
    column_sample c = {};
    read_column(fit, f, &c);
    size_t finite_count = 0;
    for (size_t i = 0; i < c.rows; i++) {
        if (is_category && isfinite(c.values[i]))
            c.indices[finite_count] = i; /* every level is informative, however frequent */
        finite_count += isfinite(c.values[i]) != 0;
    }
    fit->cells->feature_models[f].present_fraction = (double)finite_count / c.rows;
    if (is_category) {
        c.count = finite_count;
        compare_predictors(fit, f, RG_REGRESSION_COUNT, finite_count, &c);
        fit_level_marginal(fit, f);
        fit_level_probabilities(fit, f);
        compare_predictors(fit, f, RG_REGRESSION_COUNT, finite_count, &c);
    } else {
        compare_predictors(fit, f, RG_PREDICTOR_MARGINAL, finite_count, &c);
        fit_predictor(fit, f, RG_PREDICTOR_MARGINAL, finite_count, &c);
        fit_probable_range(fit, f);
        read_column(fit, f, &c);
        keep_bulk(fit->preparation->parameters, &c);
        fit_predictor(fit, f, fit->cells->feature_models[f].predictor, finite_count, &c);
    }
}

/* The cell model's arrays and transforms, and the prediction of a row's cells. */
#include "core/cells/cells.h"

#include "common/memory.h"
#include "common/span.h"

#include <math.h>
#include <stdlib.h>

constexpr double MAX_FULL_SEARCH_ROWS = 1 << 16;

void rg_cells_list_arrays(rg_cells *c, const rg_encoder *encoder, rg_arrays *list)
{
    static const char *const names[RG_REGRESSION_COUNT][5] = {
        {"sums.errors", "sums.mean", "sums.precision", "sums.fitted", "sums.inverses"},
        {"products.errors", "products.mean", "products.precision", "products.fitted",
         "products.inverses"},
    };
    size_t features = c->shape.stride ? encoder->shape.features : 0,
           dims = c->shape.regression_dims;
    size_t sample_stride = dims ? c->shape.stride : 0;
    RG_RECORD(list, "cells", c->shape);
    RG_ARRAY(list, "cells.rules", c->feature_models, features);
    RG_ARRAY(list, "cells.level_probabilities", c->level_probabilities,
             features ? encoder->shape.levels : 0);
    RG_ARRAY(list, "cells.values", c->values, features * c->shape.stride);
    RG_ARRAY(list, "cells.quantized", c->quantized_values, features * c->shape.stride);
    RG_ARRAY(list, "cells.has_missing", c->has_missing, features);
    for (size_t r = 0; r < RG_REGRESSION_COUNT; r++) {
        RG_ARRAY(list, names[r][0], c->errors[r], features * sample_stride);
        RG_ARRAY(list, names[r][1], c->means[r], dims);
        RG_ARRAY(list, names[r][2], c->precisions[r], dims * dims);
        RG_ARRAY(list, names[r][3], c->is_fitted[r], sample_stride);
        RG_ARRAY(list, names[r][4], c->block_inverses[r], dims * RG_MAX_ONE_HOT_LEVELS);
    }
}

bool rg_cells_is_valid_shape(const rg_cells *c, const rg_encoder *encoder)
{
    size_t dims = c->shape.regression_dims;
    return c->shape.stride <= RG_MAX_SAMPLE_ROWS && c->shape.stride % RG_GROUP_COUNT == 0 &&
           (c->shape.stride > 0) == (encoder->shape.is_table != 0) &&
           (dims == 0 || (dims == encoder->shape.dims && dims <= RG_MAX_REGRESSION_DIMS));
}

bool rg_cells_is_valid(const rg_cells *c, const rg_encoder *encoder)
{
    for (size_t f = 0; c->shape.stride && f < encoder->shape.features; f++) {
        const rg_feature_model *feature_model = &c->feature_models[f];
        bool uses_regression =
            feature_model->predictor < RG_REGRESSION_COUNT && c->shape.regression_dims;
        if (feature_model->transform >= RG_REGRESSION_COUNT ||
            !(uses_regression || feature_model->predictor == RG_PREDICTOR_NEIGHBOURS))
            return false;
    }
    return true;
}

rg_regression rg_get_regression(const rg_cells *c, rg_predictor predictor)
{
    return (rg_regression){c->means[predictor], c->precisions[predictor],
                           c->block_inverses[predictor], c->is_fitted[predictor],
                           c->shape.fitted_rows[predictor]};
}

static bool is_logarithmic(const rg_feature_model *feature_model, rg_predictor transform)
{
    return transform == RG_PREDICTOR_LOG && feature_model->half_knee > 0;
}

double rg_apply_log_transform(const rg_feature_model *feature_model, double half_value)
{
    double nonzero = half_value == 0 ? feature_model->half_zero : half_value;
    return asinh(rg_clamp(nonzero / feature_model->half_knee, 1e308));
}

double rg_transform_value(const rg_feature_model *feature_model, rg_predictor transform,
                          double value)
{
    double unscaled = is_logarithmic(feature_model, transform)
                          ? rg_apply_log_transform(feature_model, value / 2)
                          : value / 2;
    return rg_clamp((unscaled - feature_model->scales[transform].centre) /
                        feature_model->scales[transform].scale,
                    RG_MAX_COORDINATE);
}

double rg_inverse_transform_value(const rg_feature_model *feature_model, rg_predictor transform,
                                  double transformed)
{
    double unscaled = feature_model->scales[transform].centre +
                      transformed * feature_model->scales[transform].scale;
    return 2 * rg_clamp(is_logarithmic(feature_model, transform)
                            ? sinh(unscaled) * feature_model->half_knee
                            : unscaled,
                        8e307);
}

void rg_cells_encode(const rg_cell_model *model, rg_predictor predictor, const double *values,
                     double *encoded)
{
    for (size_t f = 0; f < model->encoder->shape.features; f++) {
        const rg_feature *feature = &model->encoder->features[f];
        if (feature->level_count)
            rg_encode_one_hot(model->encoder, f, values[f], encoded + feature->encoded_offset);
        else
            encoded[feature->encoded_offset] =
                rg_transform_value(&model->cells->feature_models[f], predictor, values[f]);
    }
}

rgraph_status rg_cell_evaluator_init(rg_cell_evaluator *evaluator, rg_cell_model model)
{
    size_t features = model.encoder->shape.features, dims = model.cells->shape.regression_dims;
    *evaluator = (rg_cell_evaluator){
        .model = model,
        .cells = rg_allocate_zeros(features, sizeof(rg_cell)),
        .quantized_row = rg_allocate(features, sizeof(int16_t)),
        .neighbours = rg_allocate_zeros(features, sizeof(rg_neighbours)),
        .outputs = {rg_regression_output_create(dims), rg_regression_output_create(dims)},
        .edited_cells = rg_allocate(model.encoder->shape.cols, sizeof(double)),
        .values = rg_allocate(features, sizeof(double)),
        .neg_log_ps = rg_allocate(features, sizeof(double)),
    };
    bool allocated = evaluator->cells && evaluator->quantized_row && evaluator->neighbours &&
                     evaluator->outputs[0] && evaluator->outputs[1] && evaluator->edited_cells &&
                     evaluator->values && evaluator->neg_log_ps;
    return allocated ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

void rg_cell_evaluator_clear(rg_cell_evaluator *evaluator)
{
    free(evaluator->cells);
    free(evaluator->quantized_row);
    free(evaluator->edited_cells);
    free(evaluator->values);
    free(evaluator->neg_log_ps);
    free(evaluator->neighbours);
    for (size_t r = 0; r < RG_REGRESSION_COUNT; r++)
        free(evaluator->outputs[r]);
}

static double convert_transform(const rg_feature_model *feature_model, rg_predictor transform,
                                double transformed)
{
    if (transform == feature_model->transform || feature_model->half_knee == 0)
        return rg_clamp(transformed, RG_MAX_COORDINATE);
    return rg_transform_value(feature_model, feature_model->transform,
                              rg_inverse_transform_value(feature_model, transform, transformed));
}

static rg_regression_estimate estimate_number(const rg_feature_model *feature_model,
                                              rg_predictor predictor,
                                              const rg_regression_output *output,
                                              size_t encoded_index)
{
    double expected = output->expected[encoded_index],
           step = sqrt(output->added_variance[encoded_index]);
    if (step > 0)
        step = (convert_transform(feature_model, predictor, expected + step) -
                convert_transform(feature_model, predictor, expected - step)) /
               2;
    return (rg_regression_estimate){convert_transform(feature_model, predictor, expected),
                                    step * step,
                                    rg_clamp(output->inflation[encoded_index], RG_MAX_COORDINATE)};
}

/* `expected` is NaN for a level that has no encoded index. */
static rg_regression_estimate estimate_level(const rg_encoder *encoder, size_t feature,
                                             double value, const rg_regression_output *output)
{
    const rg_level *level = rg_encoder_find_level(encoder, feature, value);
    size_t first = encoder->features[feature].encoded_offset;
    rg_regression_estimate estimate = {.expected = NAN};
    if (level && level->encoded_index != RGRAPH_NONE)
        estimate.expected = fmin(fmax(output->expected[first + level->encoded_index], 0), 1);
    return estimate;
}

static void run_regression(rg_cell_evaluator *evaluator, rg_predictor predictor,
                           const double *values, size_t self_index, bool use_all_predictors)
{
    const rg_cells *cells = evaluator->model.cells;
    const rg_encoder *encoder = evaluator->model.encoder;
    rg_regression regression = rg_get_regression(cells, predictor);
    rg_regression_output *output = evaluator->outputs[predictor];
    bool has_run = false;
    for (size_t f = 0; f < encoder->shape.features; f++) {
        if (isnan(values[f]) ||
            !(use_all_predictors || cells->feature_models[f].predictor == predictor))
            continue;
        if (!has_run) {
            double encoded[RG_MAX_REGRESSION_DIMS];
            rg_cells_encode(&evaluator->model, predictor, values, encoded);
            rg_regression_predict(
                &regression, encoder, encoded,
                self_index < cells->shape.stride && regression.is_fitted[self_index], output);
        }
        has_run = true;
        evaluator->cells[f].estimates[predictor] =
            encoder->features[f].level_count
                ? estimate_level(encoder, f, values[f], output)
                : estimate_number(&cells->feature_models[f], predictor, output,
                                  encoder->features[f].encoded_offset);
    }
}

/* The search is most of a large table's time, so there it takes half of the sample. */
static size_t count_searched_rows(const rg_cells *cells)
{
    size_t stride = cells->shape.stride;
    return cells->shape.rows > MAX_FULL_SEARCH_ROWS ? rg_round_up(stride / 2, RG_GROUP_COUNT)
                                                    : stride;
}

void rg_predict_cells(rg_cell_evaluator *evaluator, const double *values, size_t self_index,
                      bool use_all_predictors)
{
    const rg_cells *cells = evaluator->model.cells;
    const rg_encoder *encoder = evaluator->model.encoder;
    for (size_t f = 0; f < encoder->shape.features; f++) {
        const rg_feature_model *feature_model = &cells->feature_models[f];
        float value = evaluator->cells[f].value =
            encoder->features[f].level_count
                ? rg_clamp(values[f], UINT32_MAX)
                : rg_transform_value(feature_model, feature_model->transform, values[f]);
        evaluator->quantized_row[f] = rg_quantize_value(encoder, f, value);
    }
    rg_find_neighbours(encoder,
                       (rg_quantized_sample){cells->quantized_values, cells->has_missing,
                                             cells->shape.stride, count_searched_rows(cells)},
                       evaluator->quantized_row, self_index, evaluator->neighbours);
    for (size_t f = 0; f < encoder->shape.features; f++)
        evaluator->cells[f].neighbours = evaluator->neighbours[f];
    for (rg_predictor predictor = 0;
         cells->shape.regression_dims && predictor < RG_REGRESSION_COUNT; predictor++)
        run_regression(evaluator, predictor, values, self_index, use_all_predictors);
}

/* A cell's log_residual and neg_log_p under each predictor. */
#include "core/cells/cells.h"

#include <math.h>

/* An unseen level counts as one that was seen once. */
static size_t get_level_row_count(const rg_level *level)
{
    return level && level->row_count ? level->row_count : 1;
}

/* A regression has as many votes as the neighbours, distributed by its probabilities. */
double rg_compute_level_probability(const rg_cell_model *model, size_t feature, const rg_cell *cell,
                                    rg_predictor predictor)
{
    const rg_level *level = rg_encoder_find_level(model->encoder, feature, cell->value);
    double frequency = get_level_row_count(level) / model->cells->shape.rows, votes = 0, voters = 0;
    const float *column = model->cells->values + feature * model->cells->shape.stride;
    for (size_t g = 0; g < RG_GROUP_COUNT; g++) {
        size_t sample_index = cell->neighbours.indices[g];
        voters += sample_index != RG_NO_NEIGHBOUR;
        votes += sample_index != RG_NO_NEIGHBOUR && column[sample_index] == cell->value;
    }
    if (predictor < RG_REGRESSION_COUNT) {
        float expected = cell->estimates[predictor].expected;
        votes = (votes + voters * (isnan(expected) ? frequency : expected)) / 2;
    }
    return (votes + model->parameters->prior_votes) / (voters + 2 * model->parameters->prior_votes);
}

static rg_cell_prediction predict_number(const rg_cell_model *model, size_t feature,
                                         const rg_cell *cell, rg_predictor predictor)
{
    const rg_cells *cells = model->cells;
    const rg_feature_model *feature_model = &cells->feature_models[feature];
    if (predictor == RG_PREDICTOR_MARGINAL)
        return (rg_cell_prediction){
            .typical_error =
                (cell->value < 0 ? feature_model->lower_extent : feature_model->upper_extent) +
                feature_model->resolution};

    bool by_neighbours = predictor == RG_PREDICTOR_NEIGHBOURS;
    const float *column = by_neighbours ? cells->values : cells->errors[predictor];
    rg_neighbour_summary summary =
        rg_summarise_neighbours(model->parameters, &cell->neighbours,
                                column + feature * cells->shape.stride, by_neighbours);
    double local_weight = model->parameters->local_error_weight;
    double typical_error = local_weight * summary.scale +
                           (1 - local_weight) * feature_model->typical_errors[predictor] +
                           feature_model->resolution;
    if (by_neighbours)
        return (rg_cell_prediction){.expected = summary.centre, .typical_error = typical_error};
    const rg_regression_estimate *estimate = &cell->estimates[predictor];
    double variance =
        typical_error * typical_error * estimate->inflation + estimate->added_variance;
    return (rg_cell_prediction){.expected = estimate->expected,
                                .typical_error = sqrt(variance),
                                .missing_variance_fraction = estimate->added_variance / variance};
}

/* A level that is seldom predicted even in its own rows is no evidence against a row. Beside a
 * regression, the neighbours serve only to attribute an error, and then such a level is a suspect.
 */
static double compute_level_residual(const rg_cell_model *model, size_t feature,
                                     const rg_cell *cell, rg_predictor predictor)
{
    const rg_level *level = rg_encoder_find_level(model->encoder, feature, cell->value);
    double typical = level ? model->cells->level_probabilities[level - model->encoder->levels] : 0;
    if (predictor == RG_PREDICTOR_NEIGHBOURS && model->cells->shape.regression_dims)
        typical = 1;
    return logf(fmax(typical / rg_compute_level_probability(model, feature, cell, predictor), 1));
}

rg_cell_prediction rg_evaluate_cell(const rg_cell_model *model, size_t feature, const rg_cell *cell,
                                    rg_predictor predictor)
{
    if (model->encoder->features[feature].level_count)
        return (rg_cell_prediction){.log_residual =
                                        compute_level_residual(model, feature, cell, predictor)};
    rg_cell_prediction prediction = predict_number(model, feature, cell, predictor);
    prediction.error = cell->value - prediction.expected;
    prediction.log_residual = logf(1 + fabs(prediction.error) / prediction.typical_error);
    return prediction;
}

/* Under an exact relation all log residuals are near 0. If missing values hide that relation, the
 * tail starts where that of Gaussian errors would. */
double rg_compute_cell_neg_log_p(const rg_cell_model *model, size_t feature, const rg_cell *cell,
                                 rg_predictor predictor)
{
    const rg_feature_model *feature_model = &model->cells->feature_models[feature];
    if (predictor == RG_PREDICTOR_MARGINAL && model->encoder->features[feature].level_count) {
        size_t row_count =
            get_level_row_count(rg_encoder_find_level(model->encoder, feature, cell->value));
        return row_count <= RG_MAX_RARE_COUNT ? feature_model->level_neg_log_ps[row_count - 1] : 0;
    }
    if (predictor == RG_PREDICTOR_MARGINAL &&
        (cell->value - feature_model->zero) * feature_model->sign < 0)
        return model->parameters->invalid_neg_log_p;
    const rg_tail *tail = &feature_model->tails[predictor];
    rg_cell_prediction prediction = rg_evaluate_cell(model, feature, cell, predictor);
    double tail_start = fmax(tail->start, prediction.missing_variance_fraction *
                                              model->parameters->gaussian_tail_start);
    if (prediction.log_residual < tail_start)
        return tail->start_neg_log_p * prediction.log_residual / tail_start;
    return tail->start_neg_log_p + (prediction.log_residual - tail_start) / tail->scale;
}

double rg_compute_max_neg_log_p(const rg_cell_model *model, size_t feature, const rg_cell *cell)
{
    rg_predictor best = model->cells->feature_models[feature].predictor;
    return fmax(rg_compute_cell_neg_log_p(model, feature, cell, best),
                rg_compute_cell_neg_log_p(model, feature, cell, RG_PREDICTOR_MARGINAL));
}

double rg_predict_level(const rg_cell_evaluator *evaluator, size_t feature)
{
    const rg_cell_model *model = &evaluator->model;
    const rg_feature *category = &model->encoder->features[feature];
    rg_predictor predictor = model->cells->feature_models[feature].predictor;
    rg_cell candidate = evaluator->cells[feature];
    double best_level = 2 * model->encoder->half_centre[feature], max_probability = 0;
    for (uint32_t index = 0; index < category->level_count; index++) {
        int32_t encoded_index = model->encoder->levels[category->first_level + index].encoded_index;
        candidate.value = index;
        if (predictor < RG_REGRESSION_COUNT)
            candidate.estimates[predictor].expected =
                encoded_index == RGRAPH_NONE
                    ? NAN
                    : evaluator->outputs[predictor]
                          ->expected[category->encoded_offset + encoded_index];
        double probability = rg_compute_level_probability(model, feature, &candidate, predictor);
        if (probability > max_probability) {
            max_probability = probability;
            best_level = index;
        }
    }
    return best_level;
}

#include "core/cells/correction.h"

#include "core/util/top_k.h"

void rg_evaluate_edited_row(rg_cell_evaluator *e)
{
    rg_encoder_select(e->model.encoder, e->edited_cells, e->is_new, e->values);
    rg_predict_cells(e, e->values, e->sample_index, false);
}

static const rg_domain *get_domain(const rg_cell_evaluator *e, size_t f)
{
    static const rg_domain identity = {};
    return e->model.encoder->shape.domains ? &e->model.encoder->domains[f] : &identity;
}

static double get_edited_cell(const rg_cell_evaluator *e, size_t f)
{
    return e->edited_cells[e->model.encoder->features[f].column];
}

static double get_typical_cell(const rg_cell_evaluator *e, size_t f)
{
    return get_domain(e, f)->derivation == RG_DERIVE_IDENTITY ? 2 * e->model.encoder->half_centre[f]
                                                              : get_domain(e, f)->median;
}

static rg_cell_prediction predict_cell(const rg_cell_evaluator *e, size_t f)
{
    return rg_evaluate_cell(&e->model, f, &e->cells[f],
                            e->model.cells->feature_models[f].predictor);
}

/* Converts a `transformed` value of correction.source to the cell of correction.feature. */
static double restore_cell(const rg_cell_evaluator *e, rg_correction correction, double transformed)
{
    const rg_feature_model *model = &e->model.cells->feature_models[correction.source];
    const rg_domain *domain = get_domain(e, correction.source);
    double value = rg_inverse_transform_value(model, model->transform, transformed);
    if (model->steps_per_unit > 0 && isfinite(value * model->steps_per_unit))
        value = round(value * model->steps_per_unit) / model->steps_per_unit + 0.0;
    double own_cell = get_edited_cell(e, correction.source), cell = value;
    if (correction.feature != correction.source)
        cell = own_cell - value;
    else if (domain->derivation == RG_DERIVE_INTERVAL)
        cell = get_edited_cell(e, domain->base_feature) + value;
    else if (domain->derivation != RG_DERIVE_IDENTITY)
        cell = floor(own_cell) + fmod(domain->day_start + value + 1, 1);
    return isfinite(cell) ? cell : get_typical_cell(e, correction.feature);
}

/* Limits a transformed value to within `margin` of its column's range. */
static double limit_value(const rg_feature_model *model, double transformed, double margin)
{
    return fmin(fmax(transformed, model->min - margin), model->max + margin);
}

double rg_compute_corrected_cell(const rg_cell_evaluator *e, rg_correction correction)
{
    size_t f = correction.source;
    if (e->model.encoder->features[f].level_count)
        return rg_predict_level(e, f);
    return restore_cell(
        e, correction,
        limit_value(&e->model.cells->feature_models[f], predict_cell(e, f).expected, 1));
}

static void add_predictor(const rg_cell_evaluator *e, size_t f, rg_wrong_number *description)
{
    rg_predictor predictor = e->model.cells->feature_models[description->source].predictor;
    description->has_zero_factor |= predictor == RG_PREDICTOR_LOG && e->values[f] == 0 &&
                                    e->model.cells->feature_models[f].half_knee > 0;
    description->predictors[description->predictor_count++] = e->model.encoder->features[f].column;
}

/* The other date of an interval, or else the present cells that a regression depends on. */
static void list_predictors(const rg_cell_evaluator *e, rg_wrong_number *description)
{
    size_t f = description->source;
    rg_predictor predictor = e->model.cells->feature_models[f].predictor;
    const rg_domain *domain = get_domain(e, f);
    description->predictor_count = 0;
    description->has_zero_factor = false;
    if (domain->derivation == RG_DERIVE_INTERVAL) {
        size_t other = description->feature == f ? domain->base_feature : f;
        if (!isnan(get_edited_cell(e, other)))
            add_predictor(e, other, description);
        return;
    }
    if (predictor >= RG_REGRESSION_COUNT)
        return;
    rg_regression regression = rg_get_regression(e->model.cells, predictor);
    rg_top_k strongest = {.capacity = RGRAPH_PREDICTORS_MOST};
    for (size_t other = 0; other < e->model.encoder->shape.features; other++)
        if (other != f && isfinite(e->values[other]))
            rg_top_k_insert(&strongest, other,
                            rg_compute_partial_correlation(&regression, e->model.encoder,
                                                           e->outputs[predictor], f, other));
    for (size_t i = 0; i < strongest.count; i++)
        if (strongest.keys[i] >= e->model.parameters->min_correlation)
            add_predictor(e, strongest.items[i], description);
}

/* Whether a typical `error` is negligible in its column, or vanishes in the column's rounding. */
static bool is_exact(const rg_cell_model *model, size_t f, double error)
{
    return error <=
           fmax(model->parameters->max_exact_error, model->cells->feature_models[f].resolution / 4);
}

bool rg_has_exact_relation(const rg_cell_model *model, size_t feature)
{
    const rg_feature_model *feature_model = &model->cells->feature_models[feature];
    return !model->encoder->features[feature].level_count &&
           feature_model->predictor < RG_REGRESSION_COUNT &&
           is_exact(model, feature, feature_model->typical_errors[feature_model->predictor]);
}

/* A column's scale can far exceed its values' precision, as that of populations does. So the
 * `error` of a suggested value must also be negligible beside it, or vanish in its last digit. */
static bool is_precise(const rg_cell_model *cell_model, size_t f, double transformed, double error)
{
    const rg_feature_model *model = &cell_model->cells->feature_models[f];
    double value = rg_inverse_transform_value(model, model->transform, transformed);
    return rg_inverse_transform_value(model, model->transform, transformed + error) - value <=
           fmax(cell_model->parameters->max_exact_error * fabs(value),
                model->steps_per_unit > 0 ? 1 / model->steps_per_unit : 0);
}

/* A level's departure is the z-score of a Gaussian value with the same likelihood. */
void rg_describe_evaluated_cell(const rg_cell_evaluator *e, rg_wrong_number *description)
{
    size_t f = description->source;
    const rg_feature_model *model = &e->model.cells->feature_models[f];
    rg_cell_prediction prediction = predict_cell(e, f);
    description->column = e->model.encoder->features[description->feature].column;
    description->typical = get_typical_cell(e, description->feature);
    description->is_determined = false;
    list_predictors(e, description);
    if (e->model.encoder->features[f].level_count) {
        description->expected = rg_predict_level(e, f);
        description->departure =
            description->expected == e->values[f]
                ? 0
                : sqrt(2 * rg_compute_max_neg_log_p(&e->model, f, &e->cells[f]));
        return;
    }
    double limited = limit_value(model, prediction.expected, 0);
    description->expected = restore_cell(e, (rg_correction){description->feature, f}, limited);
    description->departure =
        (description->feature == f ? 1 : -1) * prediction.error / prediction.typical_error;
    double out_of_range = fmax(fabs(limited - prediction.expected) - model->resolution, 0);
    double error = hypot(prediction.typical_error - model->resolution, out_of_range);
    description->is_determined = description->predictor_count && !description->has_zero_factor &&
                                 is_exact(&e->model, f, error) &&
                                 is_precise(&e->model, f, limited, error);
}

/* A prediction does not depend on the cell itself, so any value can stand in for a cell that has
 * none. */
void rg_describe_masked_cell(rg_cell_evaluator *e, double cell, rg_wrong_number *description)
{
    const rg_encoder *encoder = e->model.encoder;
    size_t f = description->source;
    double *edited = &e->edited_cells[encoder->features[description->feature].column];
    bool is_value =
        rg_get_cell_state(encoder, description->feature, cell, e->is_new) == RG_CELL_VALID &&
        isfinite(cell);
    *edited = is_value ? cell : NAN;
    rg_encoder_select(encoder, e->edited_cells, e->is_new, e->values);
    bool has_value = !isnan(e->values[f]);
    if (!has_value)
        e->values[f] = 2 * encoder->half_centre[f];
    rg_predict_cells(e, e->values, e->sample_index, false);
    rg_describe_evaluated_cell(e, description);
    if (!has_value)
        description->departure = copysign(RG_MAX_COORDINATE, cell - description->expected);
    *edited = NAN;
}

/* Fits a numeric column's linear and logarithmic transforms, and selects one for evaluation. */
#include "core/cells/column.h"

#include <math.h>

constexpr uint32_t MAX_STEPS_PER_UNIT = 1'000'000;

static rg_scale estimate_scale(const rg_parameters *parameters, const column_sample *c,
                               double default_scale)
{
    rg_scale estimate = rg_estimate_column_scale(parameters, c->values, c->indices, c->count);
    return (rg_scale){estimate.centre, estimate.scale > 0 ? estimate.scale : default_scale};
}

/* Without zeros or a second sign, the knee is so small that asinh is a logarithm. A column with
 * both signs has a knee, at its median magnitude, only if its lower tail is long. Otherwise the
 * result is 0. */
static double find_knee(const rg_parameters *parameters, const column_sample *c,
                        uint32_t long_tails)
{
    double magnitudes[RG_MAX_SAMPLE_ROWS];
    size_t count = 0, negatives = 0, zeros = 0;
    for (size_t i = 0; i < c->rows; i++) {
        negatives += c->values[i] < 0;
        zeros += c->values[i] == 0;
        if (c->values[i] != 0 && isfinite(c->values[i]))
            magnitudes[count++] = fabs(c->values[i]);
    }
    double max_rare_count = parameters->rare_fraction * (count + zeros);
    if (negatives > max_rare_count && negatives + max_rare_count < count)
        return long_tails & RG_LOWER_TAIL ? rg_compute_median(magnitudes, count) : 0;
    return rg_compute_quantile(magnitudes, count, 1 - parameters->cap_quantile) *
           (zeros > max_rare_count ? 1 : parameters->knee_factor);
}

/* The smallest power of ten that makes nearly all values integers, or 0. */
static double find_steps_per_unit(const rg_parameters *parameters, const column_sample *c)
{
    for (uint32_t steps = 1; steps <= MAX_STEPS_PER_UNIT; steps *= 10) {
        size_t fractional_count = 0;
        for (size_t k = 0; k < c->count; k++) {
            double scaled = 2 * c->values[c->indices[k]] * steps;
            fractional_count += fabs(scaled - rint(scaled)) > FLT_EPSILON * fmin(fabs(scaled), 1e5);
        }
        if (fractional_count <= 2 * parameters->rare_fraction * c->count)
            return steps;
    }
    return 0;
}

/* Writes the differences between consecutive distinct values, and returns their number. */
static size_t list_steps(const column_sample *c, double steps[RG_MAX_SAMPLE_ROWS])
{
    size_t count = rg_max(list_distinct_values(c, steps), 1) - 1;
    for (size_t i = 0; i < count; i++)
        steps[i] = steps[i + 1] - steps[i];
    return count;
}

/* Half the median step, which is the rounding error of the column's values. */
static double find_resolution(const column_sample *c)
{
    double steps[RG_MAX_SAMPLE_ROWS];
    size_t count = list_steps(c, steps);
    return (count ? fmin(rg_compute_median(steps, count), 1) : 1) / 2;
}

static void fit_scales(const rg_cell_model *model, size_t feature, rg_feature_model *feature_model,
                       column_sample *c)
{
    rg_scale linear = estimate_scale(model->parameters, c, model->encoder->half_scale[feature]);
    feature_model->scales[RG_PREDICTOR_LINEAR] = feature_model->scales[RG_PREDICTOR_LOG] = linear;
    uint32_t long_tails = model->encoder->features[feature].long_tails;
    feature_model->steps_per_unit = find_steps_per_unit(model->parameters, c);
    feature_model->half_knee = find_knee(model->parameters, c, long_tails);
    if (feature_model->half_knee == 0)
        return;
    double steps[RG_MAX_SAMPLE_ROWS];
    size_t step_count = list_steps(c, steps);
    feature_model->half_zero = rg_compute_quantile(steps, step_count, 0) / 4;
    bool has_negatives = compute_column_quantile(c, 1 - model->parameters->cap_quantile) < 0;
    if (long_tails & (has_negatives ? RG_LOWER_TAIL : RG_UPPER_TAIL) &&
        step_count >= model->parameters->min_log_steps)
        feature_model->transform = RG_PREDICTOR_LOG;
    for (size_t i = 0; i < c->rows; i++)
        c->values[i] = rg_apply_log_transform(feature_model, c->values[i]);
    feature_model->scales[RG_PREDICTOR_LOG] = estimate_scale(model->parameters, c, 1);
}

/* Two dates that nearly always come in one order must do so. `c` holds transformed intervals. */
static void fit_date_order(const rg_parameters *parameters, const column_sample *c,
                           rg_feature_model *feature_model)
{
    size_t counts[2] = {};
    feature_model->zero = (float)rg_transform_value(feature_model, feature_model->transform, 0);
    for (size_t k = 0; k < c->count; k++)
        if (c->values[c->indices[k]] != feature_model->zero)
            counts[c->values[c->indices[k]] > feature_model->zero]++;
    for (size_t side = 0; side < 2; side++)
        if (counts[!side] + 1 < parameters->rare_fraction * counts[side])
            feature_model->sign = side ? 1 : -1;
}

void rg_scale_feature(const rg_cell_fit *fit, size_t f)
{
    const rg_preparation *p = fit->preparation;
    rg_cell_model model = get_cell_model(fit);
    rg_feature_model *feature_model = &fit->cells->feature_models[f];
    const rg_feature *feature = &p->encoder->features[f];
    float *transformed = fit->cells->values + f * fit->cells->shape.stride;
    for (size_t i = 0; i < fit->count; i++)
        fit->values[i * get_feature_count(fit) + f] = rg_read_feature(p, p->sample[i], f);
    column_sample c = {};
    read_column(fit, f, &c);
    if (!feature->level_count)
        fit_scales(&model, f, feature_model, &c);
    for (size_t i = 0; i < fit->count; i++) {
        double value = fit->values[i * get_feature_count(fit) + f];
        c.values[i] = transformed[i] =
            feature->level_count
                ? rg_clamp(value, UINT32_MAX)
                : rg_transform_value(feature_model, feature_model->transform, value);
    }
    for (size_t i = fit->count; i < fit->cells->shape.stride; i++)
        transformed[i] = NAN;
    for (size_t i = 0; i < fit->cells->shape.stride; i++) {
        fit->cells->quantized_values[f * fit->cells->shape.stride + i] =
            rg_quantize_value(p->encoder, f, transformed[i]);
        fit->cells->has_missing[f] |= isnan(transformed[i]) != 0;
    }
    if (p->encoder->shape.domains && p->encoder->domains[f].derivation == RG_DERIVE_INTERVAL)
        fit_date_order(p->parameters, &c, feature_model);
    feature_model->resolution = find_resolution(&c);
    feature_model->lower_extent =
        -fmin(compute_column_quantile(&c, 1 - p->parameters->bulk_quantile), 0);
    feature_model->upper_extent =
        fmax(compute_column_quantile(&c, p->parameters->bulk_quantile), 0);
}

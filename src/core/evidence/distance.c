/* How far a point lies from the landmarks near it. */
#include "core/evidence/measures.h"

#include <math.h>

/* The mean number of a row's features that can set it apart. A missing value cannot, and a date
 * with neither an interval nor a time of day is the same coordinate in every row. */
static float count_varying_features(const rg_reference *reference)
{
    const rg_encoder *encoder = &reference->encoder;
    double count = encoder->shape.features - encoder->shape.domains;
    for (size_t f = 0; f < encoder->shape.domains; f++)
        if (encoder->domains[f].derivation != RG_DERIVE_ZERO)
            count += reference->cells.feature_models[f].present_fraction;
    return fmax(count, 1);
}

/* The step between a feature's values, in the points' units. It is negligible if it varies. */
static double get_step(const rg_reference *reference, size_t f)
{
    const rg_feature_model *model = &reference->cells.feature_models[f];
    if (reference->encoder.features[f].level_count)
        return 1;
    double unit_ratio = model->scales[RG_PREDICTOR_LINEAR].scale / reference->encoder.half_scale[f];
    return model->transform == RG_PREDICTOR_LINEAR ? 2 * model->resolution * fmin(unit_ratio, 1)
                                                   : 0;
}

/* min_distance is a fraction of a typical point's length, and grows with each column's step between
 * values, since rows that share levels or small counts are at distance 0 without being more typical
 * than others. A neighbour's distance scales as density^(-1/d), so it varies more among inliers in
 * low dimension d; `damping` offsets that. */
rgraph_status rg_measure_distance(const rg_block *block, float *measures)
{
    const rg_landmarks *landmarks = &block->reference->landmarks;
    const rg_parameters *parameters = &block->reference->parameters;
    float features = count_varying_features(block->reference);
    float min_distance = sqrtf(features) / (float)parameters->distance_divisor;
    for (size_t f = 0; f < block->reference->encoder.shape.domains; f++)
        min_distance = hypot(min_distance, get_step(block->reference, f));
    float dimension = fminf(features, block->reference->encoder.shape.free_features);
    float damping = dimension / (dimension + (float)parameters->damping_features);
    for (size_t i = 0; i < block->count; i++)
        measures[i] = damping * logf(min_distance +
                                     rg_compute_mean_distance(
                                         landmarks, block->products + i * landmarks->shape.stride,
                                         block->rows[i].squared_norm, block->rows[i].sample_index));
    return RGRAPH_OK;
}

/* Vectors have no cell model, so a value is compared with those of the nearest landmarks. */
#include "core/model/reasons.h"

#include "core/util/top_k.h"

#include <math.h>

static rgraph_deviation compute_vector_deviation(const rg_explainer *e, size_t f)
{
    const rg_encoder *encoder = &e->reference->encoder;
    const rg_landmarks *landmarks = &e->reference->landmarks;
    rg_neighbour_summary summary =
        rg_summarise_neighbours(&e->reference->parameters, &e->neighbours,
                                landmarks->points + f * landmarks->shape.stride, true);
    return (rgraph_deviation){
        .column = encoder->features[f].column,
        .value = e->values[f],
        .expected =
            2 * rg_clamp(encoder->half_centre[f] + summary.centre * encoder->half_scale[f], 8e307),
        .departure = (e->point[f] - summary.centre) /
                     (summary.scale + e->reference->parameters.min_error_scale),
        .typical = 2 * encoder->half_centre[f],
    };
}

/* Ranks the features by squared departure, and adds those to `sum`. */
static rg_top_k rank_vector_cells(rg_explainer *e, size_t max_count, double *sum)
{
    const rg_encoder *encoder = &e->reference->encoder;
    rg_encode_point(encoder, e->values, e->point);
    e->neighbours = rg_find_nearest_landmarks(&e->reference->landmarks, encoder->shape.dims,
                                              e->point, e->sample_index);
    rg_top_k ranked = {.capacity = max_count};
    for (size_t f = 0; f < encoder->shape.features; f++) {
        if (isnan(e->values[f]))
            continue;
        double square = pow(compute_vector_deviation(e, f).departure, 2);
        rg_top_k_insert(&ranked, f, square);
        *sum += square;
    }
    return ranked;
}

/* Attributes the score to one cell if its squared departure exceeds the sum of all others. */
void rg_explain_vector(rg_explainer *e, rgraph_reason *reason)
{
    double sum = 0;
    rg_top_k ranked = rank_vector_cells(e, 1, &sum);
    if (ranked.count == 0)
        return;
    bool is_invalid = isinf(e->values[ranked.items[0]]);
    if (is_invalid ||
        (2 * ranked.keys[0] > sum && ranked.keys[0] > pow(e->reference->parameters.extreme_z, 2))) {
        reason->cell = compute_vector_deviation(e, ranked.items[0]);
        reason->kind = is_invalid ? RGRAPH_REASON_INVALID : RGRAPH_REASON_EXTREME;
    } else if (e->result->calibration->schema.shape.image_shape[0]) {
        reason->cell = compute_vector_deviation(e, ranked.items[0]);
    }
}

size_t rg_list_vector_deviations(rg_explainer *e, rgraph_deviation *deviations)
{
    double sum = 0;
    rg_top_k ranked = rank_vector_cells(e, RGRAPH_EXPLAINED_MOST, &sum);
    for (size_t i = 0; i < ranked.count; i++)
        deviations[i] = compute_vector_deviation(e, ranked.items[i]);
    return ranked.count;
}

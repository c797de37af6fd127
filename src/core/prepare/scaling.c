/* Estimates each numeric column's centre and scale. */
#include "core/prepare/preparation.h"

#include "common/span.h"
#include "core/prepare/column_scale.h"

#include <math.h>

constexpr int TILE_VALUES = 1 << 14;
constexpr size_t SAMPLE_VALUES = 1 << 17;
constexpr size_t MIN_SAMPLE_ROWS = 64;

size_t rg_get_scaling_sample_size(const rg_preparation *p)
{
    return rg_min(p->sample_count,
                  rg_max(SAMPLE_VALUES / p->encoder->shape.features, MIN_SAMPLE_ROWS));
}

static size_t get_tile_feature_count(const rg_preparation *p)
{
    return TILE_VALUES / rg_get_scaling_sample_size(p);
}

static size_t count_feature_tiles(const void *state)
{
    const rg_preparation *p = state;
    return rg_count_tiles(p->encoder->shape.features, get_tile_feature_count(p));
}

/* The scale is the root mean square of the informative values' clamped deviations, which reflects a
 * long tail but not a gross error. One unit deviation is added, so that it is positive even for a
 * constant sample. A table compresses its long tails beyond one scale, so such a column is scaled
 * by its middle half. */
void rg_scale_number(const rg_preparation *p, size_t f)
{
    rg_encoder *e = p->encoder;
    double halves[RG_MAX_SAMPLE_ROWS] = {};
    uint32_t indices[RG_MAX_SAMPLE_ROWS];
    size_t count = rg_get_scaling_sample_size(p);
    for (size_t i = 0; i < count; i++)
        halves[i] = rg_read_feature(p, p->sample[i], f) / 2;
    size_t informative_count = rg_find_informative_values(halves, count, indices);
    e->features[f].long_tails =
        rg_find_long_tails(p->parameters, halves, indices, informative_count);
    rg_scale estimate = rg_estimate_column_scale(p->parameters, halves, indices, informative_count);
    double unit = estimate.scale > 0 ? estimate.scale : e->half_range[f], sum_of_squares = 1;
    for (size_t k = 0; k < informative_count; k++) {
        double z =
            rg_clamp((halves[indices[k]] - estimate.centre) / unit, p->parameters->max_scaling_z);
        sum_of_squares += z * z;
    }
    double scale = unit * sqrt(sum_of_squares / (informative_count + 1));
    double middle = rg_compute_middle_range(p->parameters, halves, indices, informative_count);
    if (e->shape.domains && e->features[f].long_tails)
        scale = fmin(scale, p->parameters->long_tail_ratio * middle);
    e->half_centre[f] = estimate.centre;
    e->half_scale[f] = fmin(fmax(scale, 0x1p-1074), 1e308);
}

static rgraph_status scale_numbers(void *state, size_t tile)
{
    const rg_preparation *p = state;
    rg_span span = rg_get_tile_span(p->encoder->shape.features, get_tile_feature_count(p), tile);
    for (size_t f = span.first; f < span.end; f++)
        if (p->encoder->features[f].level_count == 0)
            rg_scale_number(p, f);
    return RGRAPH_OK;
}

const rg_stage rg_scaling_stages[] = {
    {.name = "prepare", .run = scale_numbers, .count_tiles = count_feature_tiles},
    {},
};

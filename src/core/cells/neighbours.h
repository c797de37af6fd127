/* A row's neighbours in a sample, found for each feature from all the other features.
 *
 * The sample is partitioned into RG_GROUP_COUNT groups, and each gives its nearest row. That is as
 * accurate as the nearest rows overall, and requires no sorting. The distance is a sum of capped
 * absolute differences, so that one wrong cell does not determine the other cells' neighbours. */
#ifndef CORE_CELLS_NEIGHBOURS_H
#define CORE_CELLS_NEIGHBOURS_H

#include "core/parameters.h"
#include "core/prepare/encoder.h"

constexpr int RG_NO_NEIGHBOUR = UINT16_MAX;

/* Sample indices. RG_NO_NEIGHBOUR for a group in which no other row has the feature. */
typedef struct rg_neighbours {
    uint16_t indices[RG_GROUP_COUNT];
} rg_neighbours;

/* `value` is a number in units of its column's scale, a level's index, or NaN if it is missing. */
int16_t rg_quantize_value(const rg_encoder *encoder, size_t feature, float value);

/* features x stride quantized values. Missing ones pad the stride to a multiple of RG_GROUP_COUNT.
 */
typedef struct rg_quantized_sample {
    const int16_t *values;
    const uint8_t *has_missing; /* by feature */
    size_t stride;
    size_t count; /* of the rows to search: a multiple of RG_GROUP_COUNT, up to `stride` */
} rg_quantized_sample;

/* Fills one entry of `neighbours` for each non-missing feature of the quantized `row`. `self_index`
 * is the row's index in the sample, or out of range if it is not sampled. */
void rg_find_neighbours(const rg_encoder *encoder, rg_quantized_sample sample, const int16_t *row,
                        size_t self_index, rg_neighbours *neighbours);

/* Statistics of one feature over a row's neighbours. */
typedef struct rg_neighbour_summary {
    size_t count;
    float centre; /* their median, or 0 */
    float scale;  /* the typical_quantile of their distances from `centre` */
} rg_neighbour_summary;

/* `column` is indexed by sample index. The centre is 0 unless `is_centred` is set. */
rg_neighbour_summary rg_summarise_neighbours(const rg_parameters *parameters,
                                             const rg_neighbours *neighbours, const float *column,
                                             bool is_centred);

#endif

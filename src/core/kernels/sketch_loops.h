/* The parts of the prefilter that are written once and compiled for each instruction set. The
 * including file defines LEVEL_OFFSET, which is added to a row's levels, and the two functions that
 * are declared first. */
#include "core/kernels/loops.h"

#define INLINED KERNEL __attribute__((always_inline)) static inline

constexpr int PANEL_VECTORS = 2;
constexpr int PANEL_WIDTH = PANEL_VECTORS * VECTOR_WIDTH;

typedef int32_t four_sums __attribute__((vector_size(16)));

/* Prefilters the first `vectors` vectors of the panel's queries. */
INLINED void prefilter_vectors(const rg_panel *panel, size_t vectors, const rg_sketch_block *block,
                               rg_bounds *bounds);

/* The dot products of four pairs of sketches, including the rows' offset. It may read `length`
 * levels rounded up to a cache line. */
INLINED four_sums multiply_levels(const int8_t *const queries[4], const uint8_t *const rows[4],
                                  size_t length);

typedef float eight_floats __attribute__((vector_size(32), aligned(4), may_alias));

/* Multiplies the norm by sqrt(2), and doubles the number of values that an output depends on. The
 * shuffles stay within 128-bit lanes, which is twice as fast. */
INLINED void apply_butterflies(const eight_floats *from, size_t half, eight_floats *to)
{
    for (size_t k = 0; k < half; k++) {
        eight_floats sums = from[k] + from[half + k], differences = from[k] - from[half + k];
        to[2 * k] = __builtin_shufflevector(sums, differences, 0, 8, 1, 9, 4, 12, 5, 13);
        to[2 * k + 1] = __builtin_shufflevector(sums, differences, 2, 10, 3, 11, 6, 14, 7, 15);
    }
}

/* The pseudorandom signs prevent a smooth vector from concentrating in few outputs. */
KERNEL static void mix_vector(float *vector, size_t length, float *buffer)
{
    size_t half = length / RG_PADDING, pair_count = 1;
    while ((size_t)4 << 2 * pair_count < length)
        pair_count++;
    float factor = 1 / (float)((size_t)1 << pair_count);
    for (uint32_t k = 0; k < (uint32_t)(half * RG_PADDING); k++)
        vector[k] *= (k * k * 0x9e3779b9U) >> 31 ? -factor : factor;
    for (; pair_count > 0; pair_count--) {
        apply_butterflies((const eight_floats *)vector, half, (eight_floats *)buffer);
        apply_butterflies((const eight_floats *)buffer, half, (eight_floats *)vector);
    }
}

KERNEL static float find_max_magnitude(const float *vector, size_t length)
{
    /* Magnitudes order as their bit patterns do, and an integer maximum vectorises. */
    int32_t largest = 0;
    for (size_t i = 0; i < length; i++) {
        int32_t bits = 0;
        memcpy(&bits, vector + i, sizeof bits);
        bits &= INT32_MAX;
        largest = bits > largest ? bits : largest;
    }
    float magnitude = 0;
    memcpy(&magnitude, &largest, sizeof magnitude);
    return magnitude;
}

KERNEL static float find_max_lane_norm(const float *vector, size_t length)
{
    float largest = 0;
    for (size_t chunk = 0; chunk < length; chunk += RG_CHUNK_LEVELS) {
        floats squares = {};
        for (size_t i = chunk; i < rg_min(length, chunk + RG_CHUNK_LEVELS); i += VECTOR_WIDTH)
            squares += load_floats(vector + i) * load_floats(vector + i);
        float lanes[2] = {};
        for (int i = 0; i < VECTOR_WIDTH; i++)
            lanes[i / 2 % 2] += squares[i];
        for (int lane = 0; lane < 2; lane++)
            largest = lanes[lane] > largest ? lanes[lane] : largest;
    }
    return sqrtf(largest);
}

KERNEL static rg_quantization sketch_vector(const float *restrict vector, size_t length,
                                            rg_level_range range, uint8_t *restrict levels)
{
    const float rounding_growth = 4;           /* of a lane's norm: 1/2 on each of its 64 levels */
    const float rounding_constant = 0x1.8p23F; /* adding it rounds to an integer */
    float scale = find_max_magnitude(vector, length) / range.max_level;
    if (range.max_lane_norm > 0)
        scale = fmaxf(scale,
                      find_max_lane_norm(vector, length) / (range.max_lane_norm - rounding_growth));
    float inverse = scale > 0 ? 1 / scale : 0, squared_error = 0, squared_norm = 0;
#pragma omp simd reduction(+ : squared_error, squared_norm)
    for (size_t i = 0; i < length; i++) {
        float level = vector[i] * inverse + rounding_constant - rounding_constant;
        float error = vector[i] - level * scale;
        squared_error += error * error;
        squared_norm += vector[i] * vector[i];
        levels[i] = (uint8_t)((int)level + range.offset);
    }
    /* The margins cover the rounding of these sums, and of mix_vector(). */
    float error = sqrtf(squared_error) * 1.001F + sqrtf(squared_norm) * 3e-6F;
    return (rg_quantization){
        .scale = scale, .error = error, .norm_bound = sqrtf(squared_norm) * 1.001F + error};
}

/* One vector of a panel's queries, kept in registers while a group of rows is processed. */
typedef struct query_quantizations {
    floats axis_coord, scale, error, norm_bound, tail_norm, threshold;
} query_quantizations;

KERNEL static inline query_quantizations load_quantizations(const rg_panel *panel, size_t first)
{
    return (query_quantizations){
        load_floats(panel->axis_coord + first), load_floats(panel->scale + first),
        load_floats(panel->error + first),      load_floats(panel->norm_bound + first),
        load_floats(panel->tail_norm + first),  load_floats(panel->threshold + first)};
}

/* Returns the bounds of `row` with each query, given the dot products of their levels. */
KERNEL static inline floats compute_bounds(const query_quantizations *query, rg_quantization row,
                                           floats products)
{
    typedef int32_t words __attribute__((vector_size(sizeof(floats))));
    floats estimate = products * (row.scale * query->scale) + row.axis_coord * query->axis_coord;
    return (floats)((words)estimate & INT32_MAX) + row.error * query->norm_bound +
           row.norm_bound * query->error + row.tail_norm * query->tail_norm;
}

/* A batch's last scans have few unconverged targets, so a half-empty panel has a fast path. */
KERNEL static void prefilter_block(const rg_panel *panel, const rg_sketch_block *block,
                                   rg_bounds *bounds)
{
    if (panel->count > VECTOR_WIDTH) {
        prefilter_vectors(panel, PANEL_VECTORS, block, bounds);
    } else {
        memset(&bounds->above, 0, sizeof bounds->above);
        prefilter_vectors(panel, 1, block, bounds);
    }
}

KERNEL static void prefilter_pairs(const rg_query *queries, const uint8_t *query_indices,
                                   const rg_sketches *sketches, rg_rows rows, float *bounds)
{
    const size_t stride = sketches->stride;
    for (size_t first = 0; first < rows.count; first += 4) {
        const rg_query *group[4];
        const int8_t *query_levels[4];
        const uint8_t *row_levels[4];
        for (size_t i = 0; i < 4; i++) {
            size_t pair = rg_min(first + i, rows.count - 1);
            group[i] = queries + (query_indices ? query_indices[pair] : 0);
            query_levels[i] = group[i]->levels;
            row_levels[i] = sketches->levels + rows.rows[pair] * stride;
        }
        for (size_t i = first + 4; !query_indices && i < rg_min(first + 8, rows.count); i++) {
            __builtin_prefetch(&sketches->quantizations[rows.rows[i]]);
            rg_prefetch(sketches->levels + rows.rows[i] * stride, stride);
        }
        four_sums sums = multiply_levels(query_levels, row_levels, stride);
        for (size_t i = 0; i < rg_min(4, rows.count - first); i++) {
            rg_quantization row = sketches->quantizations[rows.rows[first + i]];
            rg_quantization query = group[i]->quantization;
            int32_t product =
                (int32_t)((uint32_t)sums[i] - LEVEL_OFFSET * (uint32_t)group[i]->level_sum);
            bounds[first + i] = fabsf((float)product * (row.scale * query.scale) +
                                      row.axis_coord * query.axis_coord) +
                                row.error * query.norm_bound + row.norm_bound * query.error +
                                row.tail_norm * query.tail_norm;
        }
    }
}

/* The entries of a table that has a prefilter, except for the ranges. */
#define SKETCH_KERNELS                                                                             \
    .panel_width = PANEL_WIDTH, .mix = mix_vector, .sketch = sketch_vector,                        \
    .prefilter = prefilter_block, .prefilter_pairs = prefilter_pairs

/* Distances are 16-bit integers, so subtracting a feature's term is exact, and one AVX2 vector
 * holds a row of each group. Quantized values wrap around, which keeps their resolution at any
 * offset. */
#include "core/cells/neighbours.h"

#include "common/vectorised.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr int16_t MISSING_VALUE = INT16_MIN;
constexpr int16_t EXCLUDED_DISTANCE = 1 << 14; /* greater than any distance */
constexpr int MAX_NUMBER_DIFFERENCE = 3;       /* in scales; different levels count as 1 */
constexpr int MAX_STEPS_PER_SCALE = 256;

static_assert(MAX_NUMBER_DIFFERENCE * RG_MAX_TABLE_COLUMNS < EXCLUDED_DISTANCE);

static uint16_t get_steps_per_scale(const rg_encoder *encoder)
{
    size_t steps = (EXCLUDED_DISTANCE - 1) / (MAX_NUMBER_DIFFERENCE * encoder->shape.features);
    return steps < MAX_STEPS_PER_SCALE ? steps : MAX_STEPS_PER_SCALE;
}

/* Levels are one scale apart if they fit without wrapping. Otherwise their term needs a factor. */
static bool has_unit_steps(const rg_encoder *encoder, size_t feature)
{
    return encoder->features[feature].level_count >= INT16_MAX / MAX_STEPS_PER_SCALE;
}

int16_t rg_quantize_value(const rg_encoder *encoder, size_t feature, float value)
{
    if (isnan(value))
        return MISSING_VALUE;
    float steps = has_unit_steps(encoder, feature) ? 1 : get_steps_per_scale(encoder);
    int16_t wrapped = (int16_t)(int64_t)(value * steps + copysignf(0.5F, value));
    return (int16_t)(wrapped + (wrapped == MISSING_VALUE));
}

/* One feature's term in the distance from a row. */
typedef struct distance_term {
    const int16_t *column;
    int16_t value;
    uint16_t max_difference, factor;
    bool allows_missing;
} distance_term;

/* All ones if sample `i` lacks the feature. */
static inline uint16_t get_missing_mask(distance_term term, size_t i)
{
    return term.allows_missing ? -(term.column[i] == MISSING_VALUE) : 0;
}

/* A missing value is at the maximum difference. */
static inline uint16_t compute_term(distance_term term, size_t i)
{
    int16_t signed_difference = (int16_t)(term.value - term.column[i]);
    uint16_t difference = (uint16_t)abs(signed_difference) | get_missing_mask(term, i);
    unsigned clamped = difference < term.max_difference ? difference : term.max_difference;
    return clamped * term.factor;
}

[[gnu::always_inline]] static inline void add_term(distance_term term, int16_t *distances,
                                                   size_t stride)
{
#pragma omp simd
    for (size_t i = 0; i < stride; i++)
        distances[i] = (int16_t)(distances[i] + compute_term(term, i));
}

/* The nearest row of each group, by `distances` without `term`. */
[[gnu::always_inline]] static inline rg_neighbours
select_nearest(distance_term term, const int16_t *distances, size_t stride)
{
    int16_t minima[RG_GROUP_COUNT];
    uint16_t indices[RG_GROUP_COUNT];
    rg_neighbours nearest;
    for (uint16_t g = 0; g < RG_GROUP_COUNT; g++) {
        minima[g] = EXCLUDED_DISTANCE;
        indices[g] = g;
        nearest.indices[g] = RG_NO_NEIGHBOUR;
    }
    for (size_t first = 0; first < stride; first += RG_GROUP_COUNT) {
#pragma omp simd
        for (size_t g = 0; g < RG_GROUP_COUNT; g++) {
            int16_t distance = (int16_t)(distances[first + g] - compute_term(term, first + g));
            distance |= get_missing_mask(term, first + g) & EXCLUDED_DISTANCE;
            nearest.indices[g] = distance < minima[g] ? indices[g] : nearest.indices[g];
            minima[g] = distance < minima[g] ? distance : minima[g];
            indices[g] += RG_GROUP_COUNT;
        }
    }
    return nearest;
}

/* The common case, for which the compiler omits the mask and the factor. */
static inline distance_term simplify_term(distance_term term)
{
    return (distance_term){term.column, term.value, term.max_difference, 1, false};
}

static inline bool is_simple_term(distance_term term)
{
    return term.factor == 1 && !term.allows_missing;
}

static inline distance_term make_term(const rg_encoder *encoder, rg_quantized_sample sample,
                                      const int16_t *row, size_t f, uint16_t steps)
{
    uint16_t factor = has_unit_steps(encoder, f) ? steps : 1;
    uint16_t max_difference =
        encoder->features[f].level_count ? (factor > 1 ? 1 : steps) : MAX_NUMBER_DIFFERENCE * steps;
    return (distance_term){sample.values + f * sample.stride, row[f], max_difference, factor,
                           sample.has_missing[f]};
}

RG_VECTORISED void rg_find_neighbours(const rg_encoder *encoder, rg_quantized_sample sample,
                                      const int16_t *row, size_t self_index,
                                      rg_neighbours *neighbours)
{
    uint16_t steps = get_steps_per_scale(encoder);
    alignas(64) int16_t distances[RG_MAX_SAMPLE_ROWS];
    memset(distances, 0, sample.count * sizeof *distances);
    if (self_index < sample.count)
        distances[self_index] = EXCLUDED_DISTANCE;
    for (size_t f = 0; f < encoder->shape.features; f++) {
        distance_term term = make_term(encoder, sample, row, f, steps);
        if (term.value == MISSING_VALUE)
            continue;
        if (is_simple_term(term))
            add_term(simplify_term(term), distances, sample.count);
        else
            add_term(term, distances, sample.count);
    }
    for (size_t f = 0; f < encoder->shape.features; f++) {
        distance_term term = make_term(encoder, sample, row, f, steps);
        if (term.value != MISSING_VALUE)
            neighbours[f] = is_simple_term(term)
                                ? select_nearest(simplify_term(term), distances, sample.count)
                                : select_nearest(term, distances, sample.count);
    }
}

/* The largest value that has at most `rank` values below it. */
static inline float find_order_statistic(const float values[RG_GROUP_COUNT], int32_t rank)
{
    int32_t ranks[RG_GROUP_COUNT] = {};
    for (size_t i = 0; i < RG_GROUP_COUNT; i++) {
#pragma omp simd
        for (size_t g = 0; g < RG_GROUP_COUNT; g++)
            ranks[g] += values[i] < values[g];
    }
    float statistic = -INFINITY;
#pragma omp simd reduction(max : statistic)
    for (size_t g = 0; g < RG_GROUP_COUNT; g++) {
        float candidate = ranks[g] <= rank ? values[g] : -INFINITY;
        statistic = candidate > statistic ? candidate : statistic;
    }
    return statistic;
}

RG_VECTORISED rg_neighbour_summary rg_summarise_neighbours(const rg_parameters *parameters,
                                                           const rg_neighbours *neighbours,
                                                           const float *column, bool is_centred)
{
    float values[RG_GROUP_COUNT];
    uint32_t count = 0;
    for (size_t g = 0; g < RG_GROUP_COUNT; g++)
        count += neighbours->indices[g] != RG_NO_NEIGHBOUR;
#pragma omp simd
    for (size_t g = 0; g < RG_GROUP_COUNT; g++) {
        int32_t index = neighbours->indices[g];
        values[g] = index != RG_NO_NEIGHBOUR ? column[index] : INFINITY;
    }
    rg_neighbour_summary summary = {.count = count};
    if (summary.count == 0)
        return summary;
    if (is_centred)
        summary.centre = find_order_statistic(values, (int32_t)(summary.count - 1) / 2);
    for (size_t g = 0; g < RG_GROUP_COUNT; g++)
        values[g] = fabsf(values[g] - summary.centre);
    summary.scale = find_order_statistic(
        values, (int32_t)((int32_t)(summary.count - 1) * parameters->typical_quantile));
    return summary;
}

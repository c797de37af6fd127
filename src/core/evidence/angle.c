/* How far a vector's direction is from those of the landmarks nearest to it: 1 / cos^2, for their
 * mean absolute cosine.
 *
 * Embeddings of unrelated things are nearly orthogonal, so distances among them saturate, while
 * this measure keeps growing. It stays near 1, and has no effect, where all vectors share a
 * direction, as pixels do. Trimmed landmarks count, since a valid class may be remote. */
#include "core/evidence/measures.h"

#include "common/vectorised.h"

#include <math.h>

/* With the point p, a landmark l and the centre c, the vectors' product is
 * (p + c).(l + c) = p.l + p.c + (l + c).c. */
RG_VECTORISED static float compute_mean_cosine(const rg_landmarks *landmarks, size_t dims,
                                               const float *point, const float *products,
                                               size_t self_index)
{
    const float *centre = landmarks->centre;
    float centre_product = 0, squared_length = 0;
#pragma omp simd reduction(+ : centre_product, squared_length) simdlen(16)
    for (size_t d = 0; d < dims; d++) {
        centre_product += point[d] * centre[d];
        squared_length += (point[d] + centre[d]) * (point[d] + centre[d]);
    }
    float maxima[RG_GROUP_COUNT] = {}, sum = 0;
    uint32_t count = landmarks->shape.count, excluded = rg_min(self_index, count);
    for (uint32_t first = 0; first < count; first += RG_GROUP_COUNT) {
        const float *inner = products + first, *offsets = landmarks->centre_products + first,
                    *factors = landmarks->inverse_lengths + first;
#pragma omp simd
        for (uint32_t g = 0; g < RG_GROUP_COUNT; g++) {
            float projection = fabsf(inner[g] + centre_product + offsets[g]) * factors[g];
            maxima[g] = projection > maxima[g] && first + g != excluded ? projection : maxima[g];
        }
    }
    for (size_t g = 0; g < RG_GROUP_COUNT; g++)
        sum += maxima[g];
    size_t group_count = rg_min(count - (excluded < count), RG_GROUP_COUNT);
    return sum > 0 ? fminf(sum / group_count / sqrtf(squared_length), 1) : 0;
}

rgraph_status rg_measure_angle(const rg_block *block, float *measures)
{
    const rg_landmarks *landmarks = &block->reference->landmarks;
    size_t dims = block->reference->encoder.shape.dims;
    for (size_t i = 0; i < block->count; i++) {
        float cosine = compute_mean_cosine(landmarks, dims, block->points + i * dims,
                                           block->products + i * landmarks->shape.stride,
                                           block->rows[i].sample_index);
        measures[i] = pow(cosine + block->reference->parameters.cosine_offset, -2);
    }
    return RGRAPH_OK;
}

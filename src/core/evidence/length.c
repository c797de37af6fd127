/* The length of a vector about its own mean: an image's contrast. The graph depends only on
 * directions, so this measure detects a row in another unit, or a blank or dimmed image. */
#include "core/evidence/measures.h"

#include "common/vectorised.h"

#include <math.h>

RG_VECTORISED static float compute_log_length(const float *point, const float *centre, size_t dims,
                                              float min_length)
{
    float sum = 0, sum_of_squares = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
    for (size_t d = 0; d < dims; d++)
        sum += point[d] + centre[d];
    float mean = sum / dims;
#pragma omp simd reduction(+ : sum_of_squares) simdlen(16)
    for (size_t d = 0; d < dims; d++)
        sum_of_squares += (point[d] + centre[d] - mean) * (point[d] + centre[d] - mean);
    return logf(sqrtf(sum_of_squares / dims) + min_length);
}

rgraph_status rg_measure_length(const rg_block *block, float *measures)
{
    const rg_reference *reference = block->reference;
    size_t dims = reference->encoder.shape.dims;
    for (size_t i = 0; i < block->count; i++)
        measures[i] = compute_log_length(block->points + i * dims, reference->landmarks.centre,
                                         dims, reference->parameters.log_epsilon);
    return RGRAPH_OK;
}

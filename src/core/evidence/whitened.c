/* The cost of a dense representation by the landmarks A, which is a Mahalanobis distance:
 *
 *     min |x - A'c|^2 + sum ridge_i c_i^2  =  |x|^2 - |u|^2,   u = T A x,  c = T'u.
 *
 * It detects a violated relation between columns. Leaving landmark i out adds c_i^2 / (T'T)_ii. An
 * imputed value would violate such relations too, so a row with missing values gets NaN. In a
 * table it replaces `fit`, so like that it ignores length and is not a logarithm. */
#include "core/evidence/measures.h"

#include "common/memory.h"
#include "core/util/vector.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* The rounding error of the difference above, relative to |x|^2. */
constexpr double MIN_RELATIVE_COST = 1e-5;

static double compute_leave_one_out_cost(const rg_landmarks *landmarks, const float *u,
                                         size_t sample_index)
{
    size_t size = landmarks->shape.whitener_size;
    double weight = 0, sum_of_squares = 0;
    for (size_t i = sample_index; i < size; i++) {
        double entry = landmarks->whitener[i * size + sample_index];
        weight += entry * u[i];
        sum_of_squares += entry * entry;
    }
    return sum_of_squares > 0 ? weight * weight / sum_of_squares : 0;
}

rgraph_status rg_measure_whitened(const rg_block *block, float *measures)
{
    const rg_encoder *encoder = &block->reference->encoder;
    const rg_landmarks *landmarks = &block->reference->landmarks;
    size_t size = landmarks->shape.whitener_size;
    RG_AUTO_FREE float *whitened = rg_allocate(block->count * size, sizeof *whitened);
    if (!whitened)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t i = 0; i < block->count; i++)
        memcpy(whitened + i * size, block->products + i * landmarks->shape.stride,
               size * sizeof *whitened);
    cblas_strmm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, block->count, size,
                1, landmarks->whitener, size, whitened, size);
    for (size_t i = 0; i < block->count; i++) {
        const float *u = whitened + i * size;
        double squared_norm = block->rows[i].squared_norm;
        double cost =
            fmax(squared_norm - rg_compute_dot(u, u, size), MIN_RELATIVE_COST * squared_norm) +
            compute_leave_one_out_cost(landmarks, u, block->rows[i].sample_index);
        measures[i] = block->rows[i].has_missing ? NAN
                      : encoder->shape.is_table
                          ? cost / (1 + squared_norm / encoder->shape.dims)
                          : log(cost + block->reference->parameters.log_epsilon) / 2;
    }
    return RGRAPH_OK;
}

/* The kernel is (1 + decay * distance^2)^-4: close to a Gaussian, and much cheaper.
 *
 * The graph uses only directions, but in a table a row's length matters as much. Its logarithm is
 * one more coordinate, which makes small distances proportional to those of the rows themselves. */
#include "core/labels/kernel_basis.h"

#include "common/memory.h"
#include "common/span.h"
#include "common/statistics.h"

#include <float.h>
#include <math.h>
#include <string.h>

constexpr double MAX_LOG_LENGTH_OFFSET = 2.0; /* from the median */
constexpr double MIN_VARIANCE = 1e-4;         /* near the resolution of float cosines */

void rg_copy_row_directions(const rg_index *index, rg_rows rows, float *directions)
{
    size_t dims = rg_index_get_dims(index);
    for (size_t i = 0; i < rows.count; i++)
        memcpy(directions + i * dims, rg_index_get_direction(index, rows.rows[i]),
               dims * sizeof *directions);
}

static float compute_length_coordinate(const rg_kernel_basis *landmarks, double log_length)
{
    double offset = log_length - landmarks->shape.median_log_length;
    return landmarks->shape.length_scale *
           fmin(fmax(offset, -MAX_LOG_LENGTH_OFFSET), MAX_LOG_LENGTH_OFFSET);
}

/* The mean squared distance of the directions from their mean: 1 - |that mean|^2. */
static double compute_direction_variance(const rg_kernel_basis *landmarks)
{
    size_t dims = landmarks->shape.dims;
    double squared_mean = 0;
    for (size_t d = 0; d < dims; d++) {
        double sum = 0;
        for (size_t i = 0; i < landmarks->shape.count; i++)
            sum += landmarks->directions[i * dims + d];
        squared_mean += pow(sum / rg_max(landmarks->shape.count, 1), 2);
    }
    return fmax(1 - squared_mean, MIN_VARIANCE);
}

/* Lengths are scaled to at most the variance of the directions. The mean squared distance is twice
 * the sum of both variances. */
static void fit_scales(rg_kernel_basis *landmarks, const double *log_length, const uint32_t *rows,
                       double kernel_decay)
{
    size_t count = landmarks->shape.count;
    double log_lengths[RG_MAX_RIDGE_LANDMARKS],
        direction_variance = compute_direction_variance(landmarks), length_variance = 0;
    for (size_t i = 0; i < count; i++)
        log_lengths[i] = log_length[rows[i]];
    landmarks->shape.median_log_length = fmax(rg_compute_median(log_lengths, count), -DBL_MAX);
    landmarks->shape.length_scale = 1;
    for (size_t i = 0; i < count; i++)
        length_variance +=
            pow(compute_length_coordinate(landmarks, log_length[rows[i]]), 2) / count;
    landmarks->shape.length_scale =
        sqrt(direction_variance / fmax(length_variance, direction_variance));
    for (size_t i = 0; i < count; i++)
        landmarks->shape.lengths[i] = compute_length_coordinate(landmarks, log_length[rows[i]]);
    landmarks->shape.decay =
        kernel_decay / 4 / (2 * (direction_variance + fmin(length_variance, direction_variance)));
}

bool rg_kernel_basis_init(rg_kernel_basis *landmarks, const rg_index *index,
                          const double *log_length, rg_rows sample, double kernel_decay)
{
    size_t dims = rg_index_get_dims(index);
    sample.count =
        rg_min(sample.count, rg_min(RG_MIN_RIDGE_LANDMARKS + dims, RG_MAX_RIDGE_LANDMARKS));
    *landmarks = (rg_kernel_basis){.shape = {.count = sample.count, .dims = dims},
                                   .directions = rg_allocate(sample.count, dims * sizeof(float))};
    if (!landmarks->directions)
        return false;
    rg_copy_row_directions(index, sample, landmarks->directions);
    fit_scales(landmarks, log_length, sample.rows, kernel_decay);
    return true;
}

void rg_convert_to_kernels(const rg_kernel_basis *landmarks, double log_length, float *cosines)
{
    float decay = landmarks->shape.decay, length = compute_length_coordinate(landmarks, log_length);
#pragma omp simd
    for (size_t j = 0; j < landmarks->shape.count; j++) {
        float length_difference = length - landmarks->shape.lengths[j];
        float base = 1 + decay * (2 - 2 * cosines[j] + length_difference * length_difference);
        cosines[j] = 1 / (base * base * (base * base));
    }
}

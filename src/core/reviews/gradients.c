#include "core/reviews/gradients.h"

#include "common/memory.h"
#include "common/statistics.h"
#include "common/vectorised.h"
#include "core/util/vector.h"

#include <float.h>
#include <math.h>
#include <string.h>

constexpr int MIN_SIDE = 2 * RG_GRADIENT_GRID;
constexpr int SAMPLE_ROWS = 32;
constexpr int MAX_INFERRED_PIXELS = 128 * 128; /* bounds the memory of the sample */
constexpr double MAX_DIFFERENCE_RATIO = 0.6;
constexpr double MAX_PIXEL = 1e15; /* keeps sums of squares finite as floats */
constexpr int LANDMARK_GROUPS = 8;

static double sum_differences(const double *values, size_t count, size_t lag)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fmax(fabs(values[i + lag] - values[i]), 0); /* NaN counts as 0 */
    return sum;
}

/* In an image, a pixel differs much less from the one below it than from one half a line away. */
static size_t infer_width(const double *sample, size_t cols)
{
    size_t best_width = 0, count = (SAMPLE_ROWS - 1) * cols;
    double min_ratio = MAX_DIFFERENCE_RATIO;
    for (size_t width = MIN_SIDE; width * MIN_SIDE <= cols; width++) {
        if (cols % width != 0)
            continue;
        double ratio =
            sum_differences(sample, count, width) / sum_differences(sample, count, width / 2);
        if (ratio < min_ratio) {
            min_ratio = ratio;
            best_width = width;
        }
    }
    return best_width;
}

rgraph_status rg_find_raster(const rgraph_matrix *matrix, const rgraph_result *result,
                             rg_raster *raster)
{
    const uint64_t *shape = result->calibration->schema.shape.image_shape;
    *raster = (rg_raster){};
    if (shape[0] >= MIN_SIDE && shape[1] >= MIN_SIDE)
        *raster = (rg_raster){shape[0], shape[1], shape[2]};
    if (shape[0] || matrix->cols > MAX_INFERRED_PIXELS)
        return RGRAPH_OK;
    RG_AUTO_FREE double *sample = rg_allocate(SAMPLE_ROWS, matrix->cols * sizeof *sample);
    if (!sample)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t i = 0; i < SAMPLE_ROWS; i++)
        rgraph_matrix_row(matrix, result->ranking[i * result->scored / SAMPLE_ROWS],
                          sample + i * matrix->cols);
    size_t width = infer_width(sample, matrix->cols);
    if (width)
        *raster = (rg_raster){matrix->cols / width, width, 1};
    return RGRAPH_OK;
}

/* Sums the channels. The fourth root keeps the edges of dark objects from being negligible. */
static void convert_to_grey(rg_raster raster, double *pixels)
{
    for (size_t i = 0; i < raster.height * raster.width; i++) {
        double sum = 0;
        for (size_t channel = 0; channel < raster.channels; channel++)
            sum += pixels[i * raster.channels + channel];
        pixels[i] =
            fabs(sum) < MAX_PIXEL ? copysignf(sqrtf(sqrtf(fabsf((float)sum))), (float)sum) : 0;
    }
}

/* Each bin is the fourth root of the energy of a cell's gradients in one orientation. */
void rg_compute_gradients(rg_raster raster, double *pixels, float norm, float *histograms)
{
    constexpr float diagonal = (float)M_SQRT1_2;
    static const float cosines[] = {1, diagonal, 0, -diagonal, -1, -diagonal, 0, diagonal},
                       sines[] = {0, diagonal, 1, diagonal, 0, -diagonal, -1, -diagonal};
    size_t height = raster.height, width = raster.width;
    convert_to_grey(raster, pixels);
    memset(histograms, 0, RG_GRADIENT_DIMS * sizeof *histograms);
    for (size_t y = 0; y < height; y++) {
        const double *line = pixels + y * width, *above = y > 0 ? line - width : line,
                     *below = y + 1 < height ? line + width : line;
        float *bins =
            histograms + y * RG_GRADIENT_GRID / height * (RG_GRADIENT_DIMS / RG_GRADIENT_GRID);
        for (size_t cell = 1, x = 0; cell <= RG_GRADIENT_GRID;
             cell++, bins += RG_GRADIENT_ORIENTATIONS) {
            for (; x * RG_GRADIENT_GRID < cell * width; x++) {
                float dx = (float)(line[x + (x + 1 < width)] - line[x - (x > 0)]),
                      dy = (float)(below[x] - above[x]);
#pragma omp simd
                for (size_t k = 0; k < RG_GRADIENT_ORIENTATIONS; k++) {
                    float slope = dx * cosines[k] + dy * sines[k];
                    bins[k] += slope * (slope + fabsf(slope)); /* 0 if the slope is negative */
                }
            }
        }
    }
#pragma omp simd
    for (size_t d = 0; d < RG_GRADIENT_DIMS; d++)
        histograms[d] = sqrtf(sqrtf(histograms[d]));
    float length = sqrtf(rg_compute_dot(histograms, histograms, RG_GRADIENT_DIMS));
    for (size_t d = 0; length > 0 && d < RG_GRADIENT_DIMS; d++)
        histograms[d] *= norm / length;
}

/* Sums the squared distances to the nearest landmark of each group, except the smallest, which may
 * be that to the image itself. */
RG_VECTORISED static float compute_landmark_distance(const rg_gradient_landmarks *landmarks,
                                                     const float *histograms)
{
    float sum = 0, smallest = INFINITY,
          squared_norm = rg_compute_dot(histograms, histograms, RG_GRADIENT_DIMS);
    for (size_t group = 0; group < LANDMARK_GROUPS; group++) {
        float nearest = INFINITY;
        for (size_t i = group; i < RG_GRADIENT_LANDMARKS; i += LANDMARK_GROUPS)
            nearest = fminf(nearest, squared_norm + landmarks->squared_norms[i] -
                                         2 * rg_compute_dot(landmarks->histograms[i], histograms,
                                                            RG_GRADIENT_DIMS));
        sum += nearest;
        smallest = fminf(smallest, nearest);
    }
    return sum - smallest;
}

/* Fits a logistic distribution to the median and the 90% quantile, whose odds are 9. */
void rg_gradient_landmarks_fit(rg_gradient_landmarks *landmarks)
{
    for (size_t i = 0; i < RG_GRADIENT_LANDMARKS; i++)
        landmarks->squared_norms[i] =
            rg_compute_dot(landmarks->histograms[i], landmarks->histograms[i], RG_GRADIENT_DIMS);
    double distances[RG_GRADIENT_LANDMARKS];
    for (size_t i = 0; i < RG_GRADIENT_LANDMARKS; i++)
        distances[i] = compute_landmark_distance(landmarks, landmarks->histograms[i]);
    landmarks->median = rg_compute_median(distances, RG_GRADIENT_LANDMARKS);
    landmarks->scale =
        (rg_compute_quantile(distances, RG_GRADIENT_LANDMARKS, 0.9) - landmarks->median) / log(9) +
        FLT_EPSILON;
}

double rg_estimate_tail_fraction(const rg_gradient_landmarks *landmarks, const float *histograms)
{
    double distance = compute_landmark_distance(landmarks, histograms);
    return 1 / (1 + exp((distance - landmarks->median) / landmarks->scale));
}

#include "core/reviews/learner.h"

#include "common/memory.h"
#include "common/statistics.h"
#include "common/vectorised.h"
#include "core/evidence/block.h"
#include "core/reviews/entry_errors.h"
#include "core/util/vector.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

constexpr int TYPICAL_CENTRES = 32; /* the last ones, drawn from all rows */
constexpr int TOP_CENTRES = RG_REVIEW_CENTRES - TYPICAL_CENTRES;
constexpr double TOP_FRACTION = 0.15;   /* of the ranking, from which those are drawn */
constexpr float MIN_RADIUS = 0.02F;     /* of a typical point's length */
constexpr double MEDIAN_EXPONENT = 0.6; /* -log of the median similarity of two centres */
constexpr double MAX_DECAY = 10;
constexpr double PENALTY_DIAGONAL = 0.1;
constexpr double RIDGE = 0.1;
constexpr int WEAK_EXAMPLES = 400;
constexpr float WEAK_WEIGHT = 0.1F;

/* The kernel ---------------------------------------------------------------------------------- */

/* The first limits the rounding error of a distance. The second keeps a few large coordinates from
 * dominating it, which the encoder does itself for a table. */
constexpr float MAX_TABLE_COORDINATE = 30;
constexpr float MAX_VECTOR_COORDINATE = 2;

constexpr float GRADIENT_WEIGHT = 3; /* their norm, relative to a typical point's */

RG_VECTORISED static void saturate_point(float limit, size_t dims, float *point)
{
#pragma omp simd
    for (size_t d = 0; d < dims; d++)
        point[d] *= limit / sqrtf(limit * limit + point[d] * point[d]);
}

static size_t get_point_dims(const rg_review_source *source)
{
    return source->reference->encoder.shape.dims + (source->raster.width ? RG_GRADIENT_DIMS : 0);
}

static rgraph_status read_points(const rg_review_source *source, rg_rows rows, float *points)
{
    const rg_encoder *encoder = &source->reference->encoder;
    size_t dims = encoder->shape.dims;
    RG_AUTO_FREE double *values = rg_allocate(encoder->shape.cols, sizeof *values);
    if (!values)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t i = 0; i < rows.count; i++, points += get_point_dims(source)) {
        if (source->raster.width) {
            rgraph_matrix_row(source->matrix, rows.rows[i], values);
            rg_compute_gradients(source->raster, values, GRADIENT_WEIGHT * sqrtf((float)dims),
                                 points + dims);
        }
        rgraph_matrix_row(source->matrix, rows.rows[i], values);
        rg_encoder_select(encoder, values, source->is_new, values);
        rg_encode_point(encoder, values, points);
        rg_impute_missing(&source->reference->landmarks, dims, points);
        saturate_point(encoder->shape.is_table ? MAX_TABLE_COORDINATE : MAX_VECTOR_COORDINATE, dims,
                       points);
    }
    return RGRAPH_OK;
}

/* Replaces a point's products with the centres by its squared distances to them, each divided by
 * the centre's radius. Returns the point's own radius: its distance to the nearer of two typical
 * rows, as a root mean square. Dividing by both radii makes two remote rows similar if they deviate
 * in the same direction. */
RG_VECTORISED static float scale_distances(const rg_review_kernel *kernel, float squared_norm,
                                           float *products)
{
    constexpr int pair_count = TYPICAL_CENTRES / 2;
    const float *typical = products + TOP_CENTRES;
    float sum = 0;
#pragma omp simd
    for (size_t c = 0; c < RG_REVIEW_CENTRES; c++) {
        float distance = squared_norm + kernel->shape.squared_norms[c] - 2 * products[c];
        products[c] = distance > 0 ? distance : 0;
    }
#pragma omp simd reduction(+ : sum) simdlen(16)
    for (size_t c = 0; c < pair_count; c++)
        sum += typical[c] < typical[c + pair_count] ? typical[c] : typical[c + pair_count];
#pragma omp simd
    for (size_t c = 0; c < RG_REVIEW_CENTRES; c++)
        products[c] *= kernel->shape.inverse_radii[c];
    return sqrtf(sum / pair_count) + kernel->shape.min_radius;
}

/* (1 + x/16)^-16 is close to exp(-x), and is vectorised. */
RG_VECTORISED static void apply_kernel(float decay, float *distances)
{
#pragma omp simd
    for (size_t c = 0; c < RG_REVIEW_CENTRES; c++) {
        float base = 1 + decay / 16 * distances[c];
        base = base < 4 ? base : 4;
        base *= base;
        base *= base;
        base *= base;
        distances[c] = 1 / (base * base);
    }
}

static void multiply_by_centres(const rg_review_kernel *kernel, size_t dims, const float *points,
                                size_t count, float *products)
{
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, count, RG_REVIEW_CENTRES, dims, 1, points,
                dims, kernel->centres, dims, 0, products, RG_REVIEW_CENTRES);
}

rgraph_status rg_compute_similarities(const rg_review_kernel *kernel,
                                      const rg_review_source *source, rg_rows rows,
                                      float *similarities, float *gradients)
{
    size_t dims = get_point_dims(source), step = rg_get_block_row_count(dims);
    RG_AUTO_FREE float *points = rg_allocate(rg_min(step, rows.count), dims * sizeof *points);
    for (size_t first = 0; first < rows.count; first += step) {
        size_t count = rg_min(step, rows.count - first);
        if (!points || read_points(source, (rg_rows){rows.rows + first, count}, points))
            return RGRAPH_OUT_OF_MEMORY;
        multiply_by_centres(kernel, dims, points, count, similarities);
        for (size_t i = 0; i < count; i++, similarities += RG_REVIEW_CENTRES) {
            const float *point = points + i * dims;
            float radius =
                scale_distances(kernel, rg_compute_dot(point, point, dims), similarities);
            apply_kernel(kernel->shape.decay / radius, similarities);
            if (gradients)
                memcpy(gradients + (first + i) * RG_GRADIENT_DIMS, point + dims - RG_GRADIENT_DIMS,
                       RG_GRADIENT_DIMS * sizeof *gradients);
        }
    }
    return RGRAPH_OK;
}

static uint32_t select_centre(const rgraph_result *result, const rg_example *preferred,
                              size_t preferred_count, size_t index)
{
    size_t count = rg_min(preferred_count, TOP_CENTRES / 2);
    size_t top_rows = rg_min(rg_max(result->scored * TOP_FRACTION, TOP_CENTRES), result->scored);
    if (index < count)
        return preferred[rg_get_spaced_index(index, count, preferred_count)].row;
    return result
        ->ranking[index < TOP_CENTRES
                      ? rg_get_spaced_index(index - count, TOP_CENTRES - count, top_rows)
                      : rg_get_spaced_index(index - TOP_CENTRES, TYPICAL_CENTRES, result->scored)];
}

/* Sets the radii and the decay. Replaces the centres' products by their similarities. */
static void fit_scales(rg_review_kernel *kernel, float *products, double *scratch)
{
    constexpr size_t size = RG_REVIEW_CENTRES;
    float radii[size];
    for (size_t c = 0; c < size; c++) {
        kernel->shape.squared_norms[c] = products[c * size + c];
        kernel->shape.inverse_radii[c] = 1;
    }
    for (size_t c = 0; c < size; c++)
        radii[c] = scale_distances(kernel, kernel->shape.squared_norms[c], products + c * size);
    for (size_t i = 0; i < size * size; i++)
        scratch[i] = products[i] /= radii[i / size] * radii[i % size];
    kernel->shape.decay =
        (float)(MEDIAN_EXPONENT / fmax(rg_compute_median(scratch, size * size), 1 / MAX_DECAY));
    for (size_t c = 0; c < size; c++) {
        kernel->shape.inverse_radii[c] = 1 / radii[c];
        apply_kernel(kernel->shape.decay, products + c * size);
    }
}

/* With local scaling a kernel need not be positive definite, so the diagonal also offsets the
 * lowest eigenvalue. */
static rgraph_status regularize_penalty(float *penalty, double *scratch)
{
    constexpr size_t size = RG_REVIEW_CENTRES;
    double eigenvalues[size], workspace[3 * size];
    for (size_t i = 0; i < size * size; i++)
        scratch[i] = penalty[i];
    if (LAPACKE_dsyev_work(LAPACK_COL_MAJOR, 'N', 'L', size, scratch, size, eigenvalues, workspace,
                           3 * size) != 0)
        return RGRAPH_BAD_ARGUMENT;
    for (size_t c = 0; c < size; c++)
        penalty[c * size + c] += (float)(PENALTY_DIAGONAL - fmin(eigenvalues[0], 0));
    return RGRAPH_OK;
}

rgraph_status rg_review_kernel_fit(rg_review_kernel *kernel, const rg_review_source *source,
                                   const rgraph_result *result, const rg_example *preferred,
                                   size_t preferred_count)
{
    constexpr size_t size = RG_REVIEW_CENTRES;
    size_t dims = get_point_dims(source);
    uint32_t rows[size];
    for (size_t c = 0; c < size; c++)
        rows[c] = select_centre(result, preferred, preferred_count, c);
    kernel->centres = rg_allocate(size, dims * sizeof *kernel->centres);
    kernel->penalty = rg_allocate(size * size, sizeof *kernel->penalty);
    RG_AUTO_FREE double *scratch = rg_allocate(size * size, sizeof *scratch);
    if (!kernel->centres || !kernel->penalty || !scratch ||
        read_points(source, (rg_rows){rows, size}, kernel->centres))
        return RGRAPH_OUT_OF_MEMORY;
    kernel->shape.min_radius = MIN_RADIUS * sqrtf((float)dims);
    multiply_by_centres(kernel, dims, kernel->centres, size, kernel->penalty);
    fit_scales(kernel, kernel->penalty, scratch);
    return regularize_penalty(kernel->penalty, scratch);
}

void rg_review_kernel_clear(rg_review_kernel *kernel)
{
    free(kernel->centres);
    free(kernel->penalty);
}

/* The regression ------------------------------------------------------------------------------ */

rg_example *rg_list_examples(const rgraph_result *result, const int8_t *is_outlier,
                             size_t *reviewed_count, size_t *count)
{
    size_t capacity = WEAK_EXAMPLES, weak_count = rg_min(WEAK_EXAMPLES, result->scored);
    for (size_t row = 0; row < result->rows; row++)
        capacity += is_outlier[row] != RGRAPH_NONE;
    rg_example *examples = rg_allocate(capacity, sizeof *examples);
    *count = 0;
    for (size_t rank = 0; examples && rank < result->scored; rank++) {
        uint32_t row = result->ranking[rank];
        if (is_outlier[row] != RGRAPH_NONE && !rg_find_entry_error(result, row))
            examples[(*count)++] = (rg_example){row, 1, is_outlier[row]};
    }
    *reviewed_count = *count;
    for (size_t i = 0; examples && i < weak_count; i++) {
        uint32_t row = result->ranking[rg_get_spaced_index(i, weak_count, result->scored)];
        if (is_outlier[row] == RGRAPH_NONE && !rg_find_entry_error(result, row))
            examples[(*count)++] = (rg_example){row, WEAK_WEIGHT, 0};
    }
    return examples;
}

static rgraph_status read_features(const rg_review_fit *r, rg_rows rows)
{
    rgraph_status status = r->read(r->context, rows, r->read_buffer);
    for (size_t i = 0; !status && i < rows.count * r->size; i++)
        r->features[i] = r->read_buffer[i];
    return status;
}

static rgraph_status read_examples(const rg_review_fit *r, const rg_example *examples, size_t count)
{
    uint32_t rows[RG_MAX_READ_EXAMPLES];
    for (size_t i = 0; i < count; i++)
        rows[i] = examples[i].row;
    return read_features(r, (rg_rows){rows, count});
}

rgraph_status rg_review_fit_solve(rg_review_fit *r, const rg_example *examples, size_t count,
                                  float *weights)
{
    size_t size = r->size;
    r->gram = rg_allocate_zeros(size * size, sizeof *r->gram);
    r->weights = rg_allocate_zeros(size, sizeof *r->weights);
    r->features = rg_allocate(RG_MAX_READ_EXAMPLES * size, sizeof *r->features);
    r->read_buffer = rg_allocate(RG_MAX_READ_EXAMPLES * size, sizeof *r->read_buffer);
    if (!r->gram || !r->weights || !r->features || !r->read_buffer)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t f = 0; f < size; f++)
        r->gram[f * size + f] = RIDGE;
    for (size_t c = 0; c < RG_REVIEW_CENTRES; c++)
        for (size_t other = 0; other < RG_REVIEW_CENTRES; other++)
            r->gram[c * size + other] = RIDGE * r->kernel->penalty[c * RG_REVIEW_CENTRES + other];
    for (const rg_example *chunk = examples; chunk < examples + count;) {
        size_t chunk_count = rg_min(RG_MAX_READ_EXAMPLES, examples + count - chunk);
        rgraph_status status = read_examples(r, chunk, chunk_count);
        if (status)
            return status;
        for (size_t i = 0; i < chunk_count; i++, chunk++) {
            double *features = r->features + i * size;
            cblas_daxpy(size, (double)chunk->weight * chunk->residual, features, 1, r->weights, 1);
            cblas_dscal(size, sqrt((double)chunk->weight), features, 1);
        }
        cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, size, chunk_count, 1, r->features,
                    size, 1, r->gram, size);
    }
    if (LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', size, 1, r->gram, size, r->weights, size) != 0)
        return RGRAPH_BAD_ARGUMENT;
    for (size_t f = 0; f < size; f++)
        weights[f] = (float)r->weights[f];
    return RGRAPH_OK;
}

/* Transforms the features of `count` rows, so that the product of two is their covariance. */
static void whiten_features(const rg_review_fit *r, size_t count)
{
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, r->size, count, 1,
                r->gram, r->size, r->features, r->size);
}

/* With the leverage h, each is (prediction - h residual) / (1 - h). */
rgraph_status rg_predict_left_out(const rg_review_fit *r, const rg_example *examples, size_t count,
                                  float *predictions)
{
    for (const rg_example *chunk = examples; chunk < examples + count;) {
        size_t chunk_count = rg_min(RG_MAX_READ_EXAMPLES, examples + count - chunk);
        rgraph_status status = read_examples(r, chunk, chunk_count);
        if (status)
            return status;
        double fitted[RG_MAX_READ_EXAMPLES];
        for (size_t i = 0; i < chunk_count; i++)
            fitted[i] = cblas_ddot(r->size, r->weights, 1, r->features + i * r->size, 1);
        whiten_features(r, chunk_count);
        for (size_t i = 0; i < chunk_count; i++, chunk++) {
            double leverage =
                chunk->weight * rg_compute_squared_norm(r->features + i * r->size, r->size);
            predictions[chunk->row] =
                (float)((fitted[i] - leverage * chunk->residual) / (1 - leverage));
        }
    }
    return RGRAPH_OK;
}

rgraph_status rg_compute_covariances(const rg_review_fit *r, rg_rows rows, double *covariances)
{
    rgraph_status status = read_features(r, rows);
    if (status)
        return status;
    whiten_features(r, rows.count);
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, rows.count, rows.count, r->size, 1,
                r->features, r->size, r->features, r->size, 0, covariances, rows.count);
    return RGRAPH_OK;
}

void rg_review_fit_clear(rg_review_fit *r)
{
    free(r->gram);
    free(r->weights);
    free(r->features);
    free(r->read_buffer);
}

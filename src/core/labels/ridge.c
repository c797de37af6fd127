/* K holds the kernels of the fitted items with a few landmarks, and M those among the landmarks.
 * The coefficients are H^-1 K'Y, where H = K'K + ridge M. A fitted item with kernels k has the
 * leverage h = k' H^-1 k, and (estimate - h y) / (1 - h) is exactly its leave-one-out estimate.
 *
 * The kernel is wide, so H is ill-conditioned and is formed in doubles. */
#include "core/labels/ridge.h"

#include "common/memory.h"
#include "common/span.h"
#include "core/util/vector.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr int TILE_ITEMS = 1024;
constexpr int BLOCK_ITEMS = 256; /* per matrix product */

/* The most classes that are searched for the best one. A row without votes allows one for each
 * landmark. */
constexpr int MAX_SEARCHED_CLASSES = 32;

constexpr double JITTER = 1e-3; /* on the diagonal of M, for landmarks that nearly coincide */
constexpr float MAX_LEVERAGE = 0.95f;

size_t rg_estimate_ridge_bytes(size_t rows, size_t dims)
{
    size_t fitted = rg_min(rows, RG_MAX_RIDGE_ITEMS),
           landmarks = rg_min(rows, RG_MAX_RIDGE_LANDMARKS);
    size_t tiles = rg_count_tiles(fitted, TILE_ITEMS) + 1;
    return rows * 4 * sizeof(int32_t) + (tiles + 1) * landmarks * dims * sizeof(float) +
           (2 * fitted + 2 * tiles * landmarks) * landmarks * sizeof(double);
}

void rg_ridge_clear(rg_ridge *ridge)
{
    free(ridge->order);
    free(ridge->rows);
    free(ridge->kernels);
    free(ridge->products);
    free(ridge->whitening);
    *ridge = (rg_ridge){};
}

/* The maximum number of sampled items per class, which keeps small classes represented. */
static size_t find_class_quota(const rg_items *items)
{
    size_t low = 1, high = RG_MAX_RIDGE_ITEMS;
    while (low < high) {
        size_t quota = (low + high + 1) / 2, size = 0;
        for (size_t label = 0; label < items->classes; label++)
            size += rg_min(items->class_size[label], quota);
        if (size <= RG_MAX_RIDGE_ITEMS)
            low = quota;
        else
            high = quota - 1;
    }
    return low;
}

/* `class_counts` holds a zero for each class. */
static void choose_sample(rg_ridge *ridge, uint32_t *class_counts)
{
    const rg_items *items = ridge->items;
    size_t quota = find_class_quota(items), next_unfitted = items->count;
    for (uint32_t v = 0; v < items->count; v++) {
        int32_t label = items->label[v];
        bool is_fitted = label != RGRAPH_NONE && ridge->fitted_count < RG_MAX_RIDGE_ITEMS &&
                         class_counts[label]++ < quota;
        size_t position = is_fitted ? ridge->fitted_count++ : --next_unfitted;
        ridge->order[position] = v;
        ridge->rows[position] = items->row[v];
    }
}

rgraph_status rg_ridge_init(rg_ridge *ridge, const rg_items *items, const rg_index *index,
                            const double *log_length, rg_ridge_model *model)
{
    *ridge = (rg_ridge){
        .items = items,
        .index = index,
        .log_length = log_length,
        .model = model,
        .order = rg_allocate(items->count, sizeof *ridge->order),
        .rows = rg_allocate(items->count, sizeof *ridge->rows),
    };
    RG_AUTO_FREE uint32_t *class_counts = rg_allocate_zeros(items->classes, sizeof *class_counts);
    if (!ridge->order || !ridge->rows || !class_counts)
        return RGRAPH_OUT_OF_MEMORY;
    choose_sample(ridge, class_counts);
    rg_rows sample = {ridge->rows, ridge->fitted_count};
    if (!rg_kernel_basis_init(&model->landmarks, index, log_length, sample,
                              items->parameters->label_kernel_decay))
        return RGRAPH_OUT_OF_MEMORY;
    size_t m = ridge->model->landmarks.shape.count;
    ridge->kernels = rg_allocate(ridge->fitted_count, m * sizeof(float));
    ridge->products = rg_allocate(rg_ridge_count_fit_tiles(ridge), m * m * sizeof(double));
    return ridge->kernels && ridge->products ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

static void compute_kernels(const rg_ridge *ridge, rg_span block, float *buffer, float *kernels)
{
    const rg_kernel_basis *landmarks = &ridge->model->landmarks;
    rg_rows rows = {ridge->rows + block.first, block.end - block.first};
    size_t dims = landmarks->shape.dims, m = landmarks->shape.count;
    rg_copy_row_directions(ridge->index, rows, buffer);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rows.count, m, dims, 1, buffer, dims,
                landmarks->directions, dims, 0, kernels, m);
    for (size_t i = 0; i < rows.count; i++)
        rg_convert_to_kernels(landmarks, ridge->log_length[rows.rows[i]], kernels + i * m);
}

static rg_span get_block_span(size_t first, rg_span span)
{
    return (rg_span){first, rg_min(first + BLOCK_ITEMS, span.end)};
}

size_t rg_ridge_count_fit_tiles(const rg_ridge *ridge)
{
    return rg_count_tiles(ridge->fitted_count, TILE_ITEMS);
}

rgraph_status rg_ridge_fit(const rg_ridge *ridge, size_t tile)
{
    rg_span span = rg_get_tile_span(ridge->fitted_count, TILE_ITEMS, tile);
    size_t m = ridge->model->landmarks.shape.count,
           block_size = rg_min(BLOCK_ITEMS, span.end - span.first);
    RG_AUTO_FREE float *directions =
        rg_allocate(block_size, rg_index_get_dims(ridge->index) * sizeof *directions);
    RG_AUTO_FREE double *double_kernels = rg_allocate(block_size, m * sizeof *double_kernels);
    if (!directions || !double_kernels)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t first = span.first; first < span.end; first += BLOCK_ITEMS) {
        rg_span block = get_block_span(first, span);
        float *kernels = ridge->kernels + first * m;
        compute_kernels(ridge, block, directions, kernels);
#pragma omp simd
        for (size_t i = 0; i < (block.end - first) * m; i++)
            double_kernels[i] = kernels[i];
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, m, block.end - first, 1, double_kernels,
                    m, first > span.first, ridge->products + tile * m * m, m);
    }
    return RGRAPH_OK;
}

/* Overwrites the first tile's product with L^-1, where L L' = H. In LAPACK's column-major order it
 * is upper triangular. Returns false if there are no landmarks or H is not positive definite. */
static bool invert_factor(const rg_ridge *ridge)
{
    size_t m = ridge->model->landmarks.shape.count;
    double *h = ridge->products;
    for (size_t i = 0; i < m; i++) {
        for (size_t tile = 1; tile < rg_ridge_count_fit_tiles(ridge); tile++)
            cblas_daxpy(i + 1, 1, ridge->products + (tile * m + i) * m, 1, h + i * m, 1);
        for (size_t j = 0; j <= i; j++)
            h[i * m + j] += ridge->items->parameters->label_ridge *
                            (ridge->kernels[i * m + j] + (i == j ? JITTER : 0));
    }
    return m > 0 && LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', m, h, m) == 0 &&
           LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', m, h, m) == 0;
}

static bool list_fitted_classes(const rg_ridge *ridge)
{
    rg_ridge_model *model = ridge->model;
    RG_AUTO_FREE bool *is_fitted = rg_allocate_zeros(ridge->items->classes, sizeof *is_fitted);
    model->labels =
        rg_allocate(rg_min(ridge->fitted_count, ridge->items->classes), sizeof(int32_t));
    if (!is_fitted || !model->labels)
        return false;
    for (size_t i = 0; i < ridge->fitted_count; i++)
        is_fitted[ridge->items->label[ridge->order[i]]] = true;
    for (int32_t label = 0; (size_t)label < ridge->items->classes; label++)
        if (is_fitted[label])
            model->labels[model->class_count++] = label;
    return true;
}

/* The class's row of the coefficients, or model->class_count if it has none. */
static size_t find_class_row(const rg_ridge_model *model, int32_t label)
{
    size_t low = 0;
    for (size_t size = model->class_count; size > 1; size -= size / 2)
        low += model->labels[low + size / 2] <= label ? size / 2 : 0;
    return low < model->class_count && model->labels[low] == label ? low : model->class_count;
}

/* `sums` is a zeroed classes x landmarks matrix. */
static void compute_coefficients(const rg_ridge *ridge, size_t classes, double *sums)
{
    size_t m = ridge->model->landmarks.shape.count;
    for (size_t i = 0; i < ridge->fitted_count; i++) {
        double *sum = sums + find_class_row(ridge->model, ridge->items->label[ridge->order[i]]) * m;
#pragma omp simd
        for (size_t j = 0; j < m; j++)
            sum[j] += ridge->kernels[i * m + j];
    }
    cblas_dtrmm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, classes, m, 1,
                ridge->products, m, sums, m);
    cblas_dtrmm(CblasRowMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, classes, m, 1,
                ridge->products, m, sums, m);
    for (size_t i = 0; i < classes * m; i++)
        ridge->model->coefficients[i] = sums[i];
    for (size_t i = 0; i < m; i++)
        for (size_t j = 0; j <= i; j++)
            ridge->whitening[i * m + j] = ridge->products[i * m + j];
}

/* With no labelled item there is nothing to solve, and every estimate stays 0. */
rgraph_status rg_ridge_solve(rg_ridge *ridge)
{
    if (!invert_factor(ridge))
        return RGRAPH_OK;
    if (!list_fitted_classes(ridge))
        return RGRAPH_OUT_OF_MEMORY;
    size_t classes = ridge->model->class_count, m = ridge->model->landmarks.shape.count;
    RG_AUTO_FREE double *sums = rg_allocate_zeros(classes, m * sizeof *sums);
    ridge->model->coefficients = rg_allocate(classes, m * sizeof(float));
    ridge->whitening = rg_allocate_zeros(m, m * sizeof(float));
    if (!sums || !ridge->model->coefficients || !ridge->whitening)
        return RGRAPH_OUT_OF_MEMORY;
    compute_coefficients(ridge, classes, sums);
    return RGRAPH_OK;
}

/* A row to predict. `leverage` is 0 unless it was fitted, with the class `label`. */
typedef struct query {
    const float *kernels;
    float leverage;
    int32_t label;
} query;

static float estimate_indicator(const rg_ridge_model *model, query q, size_t class_row)
{
    if (class_row == model->class_count)
        return 0;
    size_t m = model->landmarks.shape.count;
    float in_sample = rg_compute_dot(q.kernels, model->coefficients + class_row * m, m);
    float self_contribution = model->labels[class_row] == q.label ? q.leverage : 0;
    return (in_sample - self_contribution) / (1 - fminf(q.leverage, MAX_LEVERAGE));
}

/* The votes miss a class that differs only in length, so the best class replaces the last one. */
static void add_best_class(const rg_ridge_model *model, query q, rg_candidates *candidates)
{
    rg_candidate best = {.label = RGRAPH_NONE};
    for (size_t row = 0; row < model->class_count; row++) {
        float value = estimate_indicator(model, q, row);
        if (value > best.ridge)
            best = (rg_candidate){model->labels[row], .ridge = value};
    }
    if (best.label == RGRAPH_NONE || rg_find_candidate(candidates, best.label) < candidates->count)
        return;
    candidates->count += candidates->count < RG_MAX_CANDIDATES;
    candidates->list[candidates->count - 1] = best;
}

static void predict_candidates(const rg_ridge_model *model, query q, rg_candidates *candidates)
{
    for (rg_candidate *c = candidates->list; c < candidates->list + candidates->count; c++)
        c->ridge = estimate_indicator(model, q, find_class_row(model, c->label));
    size_t max_classes = candidates->has_votes ? MAX_SEARCHED_CLASSES : RG_MAX_RIDGE_LANDMARKS;
    if (model->class_count > RG_MAX_CANDIDATES ? model->class_count <= max_classes
                                               : !candidates->has_votes)
        add_best_class(model, q, candidates);
    candidates->own_ridge = estimate_indicator(model, q, find_class_row(model, q.label));
}

static void predict_item(const rg_ridge *ridge, size_t v, const float *kernels, float leverage)
{
    predict_candidates(ridge->model, (query){kernels, leverage, ridge->items->label[v]},
                       &ridge->items->candidates[v]);
}

void rg_ridge_predict_row(const rg_ridge_model *model, const float *direction, double log_length,
                          rg_candidates *candidates)
{
    const rg_kernel_basis *landmarks = &model->landmarks;
    size_t dims = landmarks->shape.dims;
    float kernels[RG_MAX_RIDGE_LANDMARKS];
    for (size_t j = 0; j < landmarks->shape.count; j++)
        kernels[j] = rg_compute_dot(direction, landmarks->directions + j * dims, dims);
    rg_convert_to_kernels(landmarks, log_length, kernels);
    predict_candidates(model, (query){kernels, 0, RGRAPH_NONE}, candidates);
}

/* `buffer` has capacity for a kernel per item of `block` and per landmark. */
static void predict_fitted(const rg_ridge *ridge, rg_span block, float *buffer)
{
    size_t m = ridge->model->landmarks.shape.count, count = block.end - block.first;
    const float *kernels = ridge->kernels + block.first * m;
    memcpy(buffer, kernels, count * m * sizeof *buffer);
    cblas_strmm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, count, m, 1,
                ridge->whitening, m, buffer, m);
    for (size_t i = 0; i < count; i++)
        predict_item(ridge, ridge->order[block.first + i], kernels + i * m,
                     rg_compute_dot(buffer + i * m, buffer + i * m, m));
}

static void predict_unfitted(const rg_ridge *ridge, rg_span block, float *directions, float *buffer)
{
    compute_kernels(ridge, block, directions, buffer);
    for (size_t i = block.first; i < block.end; i++)
        predict_item(ridge, ridge->order[i],
                     buffer + (i - block.first) * ridge->model->landmarks.shape.count, 0);
}

size_t rg_ridge_count_predict_tiles(const rg_ridge *ridge)
{
    size_t unfitted_count = ridge->items->count - ridge->fitted_count;
    return ridge->model->coefficients
               ? rg_ridge_count_fit_tiles(ridge) + rg_count_tiles(unfitted_count, TILE_ITEMS)
               : 0;
}

rgraph_status rg_ridge_predict(const rg_ridge *ridge, size_t tile)
{
    bool is_fitted = tile < rg_ridge_count_fit_tiles(ridge);
    size_t start =
        is_fitted ? tile * TILE_ITEMS
                  : ridge->fitted_count + (tile - rg_ridge_count_fit_tiles(ridge)) * TILE_ITEMS;
    rg_span span = {
        start, rg_min(start + TILE_ITEMS, is_fitted ? ridge->fitted_count : ridge->items->count)};
    size_t block_size = rg_min(BLOCK_ITEMS, span.end - span.first);
    RG_AUTO_FREE float *directions =
        rg_allocate(is_fitted ? 0 : block_size, rg_index_get_dims(ridge->index) * sizeof(float));
    RG_AUTO_FREE float *buffer =
        rg_allocate(block_size, ridge->model->landmarks.shape.count * sizeof *buffer);
    if (!directions || !buffer)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t first = span.first; first < span.end; first += BLOCK_ITEMS) {
        if (is_fitted)
            predict_fitted(ridge, get_block_span(first, span), buffer);
        else
            predict_unfitted(ridge, get_block_span(first, span), directions, buffer);
    }
    return RGRAPH_OK;
}

#include "core/evidence/landmarks.h"

#include "common/memory.h"
#include "common/span.h"
#include "common/statistics.h"
#include "common/vectorised.h"
#include "core/util/vector.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

constexpr int MAX_LANDMARK_VALUES = 1 << 23; /* reduces the count for very wide rows */
constexpr int TRIM_ROUNDS = 3;               /* each exposes the rest of a partly trimmed group */
constexpr int WHITENER_ROWS_PER_FEATURE = 4;
constexpr double MIN_SQUARED_LENGTH = 1e-6; /* a shorter vector's direction is rounding error */

static size_t get_landmark_count(size_t rows, size_t dims, size_t max_count)
{
    return rg_min(rg_min(rows, max_count), rg_max(MAX_LANDMARK_VALUES / dims, RG_GROUP_COUNT));
}

size_t rg_estimate_landmarks_bytes(size_t rows, size_t dims)
{
    size_t stride = rg_round_up(get_landmark_count(rows, dims, RG_MAX_LANDMARKS), RG_GROUP_COUNT);
    return (stride * (dims + 2 * stride + 3) + dims) * sizeof(float);
}

void rg_landmarks_list_arrays(rg_landmarks *l, const rg_encoder *encoder, rg_arrays *list)
{
    size_t stride = l->shape.stride;
    RG_RECORD(list, "landmarks", l->shape);
    RG_ARRAY(list, "landmarks.points", l->points, stride * encoder->shape.dims);
    RG_ARRAY(list, "landmarks.squares", l->squared_norms, stride);
    RG_ARRAY(list, "landmarks.whitener", l->whitener,
             (size_t)l->shape.whitener_size * l->shape.whitener_size);
    if (encoder->shape.is_table)
        return;
    RG_ARRAY(list, "landmarks.centre", l->centre, encoder->shape.dims);
    RG_ARRAY(list, "landmarks.products", l->centre_products, stride);
    RG_ARRAY(list, "landmarks.inverses", l->inverse_lengths, stride);
}

static rgraph_status read_points(const rg_landmarks *l, const rg_preparation *p, size_t count)
{
    size_t dims = p->encoder->shape.dims;
    RG_AUTO_FREE double *values = rg_allocate(p->table->matrix.cols, sizeof *values);
    RG_AUTO_FREE float *point = rg_allocate(dims, sizeof *point);
    if (!values || !point)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++) {
        rg_encoder_read(p->encoder, &p->table->matrix, p->sample[i], values);
        rg_encode_point(p->encoder, values, point);
        for (size_t d = 0; d < dims; d++)
            l->points[d * l->shape.stride + i] = point[d] = isnan(point[d]) ? 0 : point[d];
        l->squared_norms[i] = rg_compute_dot(point, point, dims);
    }
    for (size_t i = count; i < l->shape.stride; i++)
        l->squared_norms[i] = INFINITY;
    return RGRAPH_OK;
}

RG_VECTORISED float rg_compute_mean_distance(const rg_landmarks *landmarks, const float *products,
                                             float squared_norm, size_t self_index)
{
    float minima[RG_GROUP_COUNT], sum = sqrtf(squared_norm), count = 1;
    uint32_t excluded = self_index < RG_MAX_LANDMARKS ? self_index : RG_MAX_LANDMARKS;
    for (size_t g = 0; g < RG_GROUP_COUNT; g++)
        minima[g] = INFINITY;
    for (uint32_t i = 0; i < landmarks->shape.stride; i += RG_GROUP_COUNT) {
        const float *squared_norms = landmarks->squared_norms + i, *inner = products + i;
#pragma omp simd
        for (uint32_t g = 0; g < RG_GROUP_COUNT; g++) {
            float partial_distance = squared_norms[g] - 2 * inner[g];
            minima[g] =
                partial_distance < minima[g] && i + g != excluded ? partial_distance : minima[g];
        }
    }
    for (size_t g = 0; g < RG_GROUP_COUNT; g++) {
        bool found = minima[g] < INFINITY;
        sum += found && minima[g] > -squared_norm ? sqrtf(minima[g] + squared_norm) : 0;
        count += found;
    }
    return sum / count;
}

/* Gives the most remote landmarks an infinite norm. Otherwise a group of outliers would supply its
 * own landmarks, and be near them. `gram` holds the landmarks' products with each other. */
static void trim_landmarks(const rg_landmarks *l, const float *gram, double fraction)
{
    size_t count = l->shape.count, stride = l->shape.stride;
    double distances[RG_MAX_LANDMARKS], scratch[RG_MAX_LANDMARKS];
    for (int round = 0; round < TRIM_ROUNDS; round++) {
        for (size_t i = 0; i < count; i++)
            distances[i] = scratch[i] =
                rg_compute_mean_distance(l, gram + i * stride, gram[i * stride + i], i);
        double max_distance = rg_compute_quantile(scratch, count, 1 - fraction);
        for (size_t i = 0; i < count; i++)
            l->squared_norms[i] = distances[i] > max_distance ? INFINITY : gram[i * stride + i];
    }
}

/* Computes T for the given ridge of each landmark. In LAPACK's column-major order T is upper
 * triangular. If the factorization fails, T = 0, which reduces the whitened distance to a norm. */
static void factor_whitener(const rg_landmarks *l, const float *gram, const double *ridges)
{
    size_t size = l->shape.whitener_size;
    for (size_t i = 0; i < size; i++) {
        memcpy(l->whitener + i * size, gram + i * l->shape.stride, (i + 1) * sizeof *gram);
        l->whitener[i * size + i] += ridges[i];
    }
    if (LAPACKE_spotrf_work(LAPACK_COL_MAJOR, 'U', size, l->whitener, size) != 0 ||
        LAPACKE_strtri_work(LAPACK_COL_MAJOR, 'U', 'N', size, l->whitener, size) != 0)
        memset(l->whitener, 0, size * size * sizeof *l->whitener);
}

/* A typical point's squared norm is `dims`. A longer one gets a larger ridge, which limits its
 * influence. So does a trimmed one, by the square of the cost of representing it by the others,
 * 1 / (T'T)_ii. That removes an outlier, but keeps a small subspace, whose cost is near 0. */
static void fit_whitener(const rg_landmarks *l, const float *gram, const rg_preparation *p)
{
    size_t size = l->shape.whitener_size, stride = l->shape.stride, dims = p->encoder->shape.dims;
    double ridge = p->encoder->shape.is_table ? p->parameters->table_ridge * size / dims
                                              : p->parameters->whitener_ridge;
    double ridges[RG_MAX_LANDMARKS] = {};
    for (size_t i = 0; i < size; i++)
        ridges[i] = ridge * fmax(gram[i * stride + i], dims);
    factor_whitener(l, gram, ridges);
    for (size_t i = 0; i < size; i++) {
        double norm = cblas_snrm2(size - i, l->whitener + i * size + i, size);
        if (isinf(l->squared_norms[i]) && norm > 0)
            ridges[i] +=
                p->parameters->trimmed_ridge / pow(norm, 4) / fmax(gram[i * stride + i], dims);
    }
    factor_whitener(l, gram, ridges);
}

static void measure_vectors(const rg_landmarks *l, const rg_encoder *encoder)
{
    size_t count = l->shape.count;
    double squared_lengths[RG_MAX_LANDMARKS] = {}, products[RG_MAX_LANDMARKS] = {};
    for (size_t d = 0; d < encoder->shape.dims; d++) {
        double centre = l->centre[d] =
            rg_clamp(encoder->half_centre[d] / encoder->half_scale[d], RG_MAX_COORDINATE);
        for (size_t i = 0; i < count; i++) {
            double value = l->points[d * l->shape.stride + i] + centre;
            squared_lengths[i] += value * value;
            products[i] += value * centre;
        }
    }
    for (size_t i = 0; i < l->shape.stride; i++) {
        l->centre_products[i] = products[i];
        l->inverse_lengths[i] =
            squared_lengths[i] > MIN_SQUARED_LENGTH ? 1 / sqrt(squared_lengths[i]) : 0;
    }
}

static rgraph_status fit_to_gram_matrix(const rg_landmarks *l, const rg_preparation *p)
{
    size_t dims = p->encoder->shape.dims, stride = l->shape.stride;
    RG_AUTO_FREE float *gram = rg_allocate(stride * stride, sizeof *gram);
    if (!gram)
        return RGRAPH_OUT_OF_MEMORY;
    cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, stride, stride, dims, 1, l->points, stride,
                l->points, stride, 0, gram, stride);
    trim_landmarks(l, gram,
                   p->encoder->shape.is_table ? p->parameters->table_trim
                                              : p->parameters->vector_trim);
    if (l->shape.whitener_size)
        fit_whitener(l, gram, p);
    if (!p->encoder->shape.is_table)
        measure_vectors(l, p->encoder);
    return RGRAPH_OK;
}

static size_t get_whitener_size(const rg_preparation *p, size_t landmark_count)
{
    if (!p->encoder->shape.is_table)
        return landmark_count;
    size_t features = p->encoder->shape.features;
    size_t size =
        rg_max(WHITENER_ROWS_PER_FEATURE * features, p->encoder->shape.dims) + RG_GROUP_COUNT;
    return rg_min(landmark_count, rg_min(size, RG_MAX_VECTOR_LANDMARKS));
}

rgraph_status rg_landmarks_fit(rg_landmarks *l, const rg_preparation *p, bool whitens_table)
{
    size_t dims = p->encoder->shape.dims,
           count = get_landmark_count(p->sample_count, dims,
                                      p->encoder->shape.is_table ? RG_MAX_LANDMARKS
                                                                 : RG_MAX_VECTOR_LANDMARKS);
    l->shape.count = count;
    l->shape.stride = rg_round_up(count, RG_GROUP_COUNT);
    l->shape.whitener_size =
        whitens_table || !p->encoder->shape.is_table ? get_whitener_size(p, count) : 0;
    rg_arrays arrays = {};
    rg_landmarks_list_arrays(l, p->encoder, &arrays);
    rgraph_status status = rg_arrays_allocate(&arrays);
    if (!status)
        status = read_points(l, p, count);
    return status ? status : fit_to_gram_matrix(l, p);
}

void rg_compute_landmark_products(const rg_landmarks *l, size_t dims, const float *points,
                                  size_t count, float *products)
{
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, count, l->shape.stride, dims, 1, points,
                dims, l->points, l->shape.stride, 0, products, l->shape.stride);
}

RG_VECTORISED rg_neighbours rg_find_nearest_landmarks(const rg_landmarks *l, size_t dims,
                                                      const float *point, size_t self_index)
{
    size_t stride = l->shape.stride;
    float squared_distances[RG_MAX_LANDMARKS] = {};
    for (size_t d = 0; d < dims; d++) {
        const float *coordinates = l->points + d * stride;
        float value = point[d];
        if (isnan(value))
            continue;
        for (size_t i = 0; i < stride; i++)
            squared_distances[i] += (value - coordinates[i]) * (value - coordinates[i]);
    }
    rg_neighbours neighbours;
    for (size_t g = 0; g < RG_GROUP_COUNT; g++) {
        size_t nearest = RG_NO_NEIGHBOUR;
        for (size_t i = g; i < l->shape.count; i += RG_GROUP_COUNT)
            if (i != self_index &&
                (nearest == RG_NO_NEIGHBOUR || squared_distances[i] < squared_distances[nearest]))
                nearest = i;
        neighbours.indices[g] = nearest;
    }
    return neighbours;
}

bool rg_impute_missing(const rg_landmarks *l, size_t dims, float *point)
{
    if (!isnan(rg_compute_dot(point, point, dims)))
        return false;
    rg_neighbours nearest = rg_find_nearest_landmarks(l, dims, point, SIZE_MAX);
    size_t group_count = rg_min(RG_GROUP_COUNT, l->shape.count);
    for (size_t d = 0; d < dims; d++) {
        if (!isnan(point[d]))
            continue;
        double coordinates[RG_GROUP_COUNT];
        for (size_t g = 0; g < group_count; g++)
            coordinates[g] = l->points[d * l->shape.stride + nearest.indices[g]];
        point[d] = rg_compute_median(coordinates, group_count);
    }
    return true;
}

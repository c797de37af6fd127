/* The lowest eigenvectors of the normalised Laplacian I - D^-1/2 W D^-1/2 map the vertices of each
 * cluster to one direction, and different clusters to orthogonal ones (Ng, Jordan and Weiss). So
 * k-means is seeded deterministically, each seed farthest from the span of the earlier ones.
 * LAPACK's dense solver finds the repeated eigenvalues of independent subspaces, which Lanczos
 * iteration misses. */
#include "core/cluster/spectral.h"

#include "common/memory.h"
#include "common/span.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

constexpr int MAX_ITERATIONS = 30;

constexpr double SENTINEL_EIGENVALUE = 0.25; /* lets every vertex be a cluster */
constexpr double ZERO_EIGENVALUE = 1e-4;     /* eigenvalues below it count as 0 */

typedef struct embedding {
    size_t count, clusters;
    double *points;  /* count x clusters */
    double *centres; /* clusters x clusters */
    double *scratch; /* count x clusters */
} embedding;

static void fill_laplacian(const rg_affinity *a, double *laplacian)
{
    for (size_t v = 0; v < a->count; v++) {
        laplacian[v * a->count + v] = 1;
        for (uint64_t e = a->edges.start[v]; e < a->edges.start[v + 1]; e++) {
            rgraph_term edge = a->edges.terms[e];
            laplacian[v * a->count + edge.row] -=
                edge.weight / sqrt(a->volume[v] * a->volume[edge.row]);
        }
    }
}

/* Scores `count` clusters by the eigengap values[count] - 2 values[count - 1]. The score is mostly
 * relative, as large subspaces of few dimensions have low eigenvalues of their own. The first
 * eigenvalue is 0 in any graph, so the eigengap for one cluster is halved. */
static double score_eigengap(const double *values, size_t count)
{
    double next = fmax(values[count], 0);
    double eigengap = count == 1 ? next / 2 : next - 2 * values[count - 1];
    return eigengap / pow(next + ZERO_EIGENVALUE, 0.75);
}

static size_t choose_cluster_count(const double *values, size_t vertex_count)
{
    size_t best = 1;
    for (size_t count = 2; count <= rg_min(vertex_count, RGRAPH_MAX_CLUSTERS); count++)
        if (score_eigengap(values, count) > score_eigengap(values, best))
            best = count;
    return best;
}

static void normalise_rows(double *rows, size_t count, size_t width)
{
    for (double *row = rows; row < rows + count * width; row += width) {
        double length = cblas_dnrm2(width, row, 1);
        if (length > 1e-12)
            cblas_dscal(width, 1 / length, row, 1);
    }
}

/* Gram-Schmidt with pivoting: each seed is the point with the largest residual. */
static void seed_centres(const embedding *e)
{
    size_t k = e->clusters;
    memcpy(e->scratch, e->points, e->count * k * sizeof *e->scratch);
    for (size_t seeded = 0; seeded < k; seeded++) {
        size_t best = 0;
        double max_squared = 0, axis[RGRAPH_MAX_CLUSTERS];
        for (size_t v = 0; v < e->count; v++) {
            double squared = cblas_ddot(k, e->scratch + v * k, 1, e->scratch + v * k, 1);
            if (squared > max_squared) {
                max_squared = squared;
                best = v;
            }
        }
        memcpy(e->centres + seeded * k, e->points + best * k, k * sizeof *e->centres);
        memcpy(axis, e->scratch + best * k, k * sizeof *axis);
        normalise_rows(axis, 1, k);
        for (double *residual = e->scratch; residual < e->scratch + e->count * k; residual += k)
            cblas_daxpy(k, -cblas_ddot(k, residual, 1, axis, 1), axis, 1, residual, 1);
    }
}

/* Returns whether any label changed. */
static bool assign_points(const embedding *e, uint32_t *labels)
{
    size_t k = e->clusters;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, e->count, k, k, 1, e->points, k,
                e->centres, k, 0, e->scratch, k);
    bool changed = false;
    for (size_t v = 0; v < e->count; v++) {
        const double *cosines = e->scratch + v * k;
        uint32_t best = 0;
        for (size_t c = 1; c < k; c++)
            best = cosines[c] > cosines[best] ? c : best;
        changed |= labels[v] != best;
        labels[v] = best;
    }
    return changed;
}

/* Spherical k-means. A point's weight is its norm, sqrt(its volume / its cluster's volume). */
static void run_kmeans(const embedding *e, uint32_t *labels)
{
    size_t k = e->clusters;
    memset(labels, 0, e->count * sizeof *labels);
    seed_centres(e);
    for (size_t iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
        normalise_rows(e->centres, k, k);
        if (!assign_points(e, labels))
            break;
        memset(e->centres, 0, k * k * sizeof *e->centres);
        for (size_t v = 0; v < e->count; v++)
            cblas_daxpy(k, 1, e->points + v * k, 1, e->centres + labels[v] * k, 1);
    }
}

/* `vectors` has one eigenvector per row. */
static rgraph_status label_by_vectors(const double *vectors, size_t count, size_t clusters,
                                      uint32_t *labels)
{
    RG_AUTO_FREE double *buffer = rg_allocate(2 * count + clusters, clusters * sizeof *buffer);
    if (!buffer)
        return RGRAPH_OUT_OF_MEMORY;
    embedding e = {count, clusters, buffer, buffer + 2 * count * clusters,
                   buffer + count * clusters};
    for (size_t v = 0; v < count; v++)
        for (size_t k = 0; k < clusters; k++)
            e.points[v * clusters + k] = vectors[k * count + v];
    run_kmeans(&e, labels);
    return RGRAPH_OK;
}

/* Replaces a symmetric matrix by its eigenvectors, in ascending order of eigenvalue. */
static rgraph_status compute_eigenvectors(double *matrix, int count, double *values)
{
    int real_count = 1 + 70 * count + 2 * count * count, integer_count = 3 + 5 * count;
    RG_AUTO_FREE double *real_work = rg_allocate(real_count, sizeof *real_work);
    RG_AUTO_FREE int *integer_work = rg_allocate(integer_count, sizeof *integer_work);
    if (!real_work || !integer_work)
        return RGRAPH_OUT_OF_MEMORY;
    int info = LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, 'V', 'L', count, matrix, count, values,
                                   real_work, real_count, integer_work, integer_count);
    return info ? RGRAPH_NO_CLUSTERS : RGRAPH_OK;
}

rgraph_status rg_compute_spectral_labels(const rg_affinity *affinity, int32_t requested_count,
                                         uint32_t *labels)
{
    size_t count = affinity->count;
    RG_AUTO_FREE double *matrix = rg_allocate_zeros(count * count, sizeof *matrix);
    RG_AUTO_FREE double *values = rg_allocate(count + 1, sizeof *values);
    if (!matrix || !values)
        return RGRAPH_OUT_OF_MEMORY;
    fill_laplacian(affinity, matrix);
    rgraph_status status = compute_eigenvectors(matrix, count, values);
    if (status)
        return status;
    values[count] = SENTINEL_EIGENVALUE;
    size_t clusters = requested_count == RGRAPH_CLUSTERS_AUTO ? choose_cluster_count(values, count)
                                                              : rg_min(requested_count, count);
    return label_by_vectors(matrix, count, clusters, labels);
}

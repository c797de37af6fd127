#include "core/search/pca.h"

#include "common/memory.h"
#include "core/util/vector.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

constexpr int MAX_RANK = 128;
constexpr int MIN_RANK = 64;
constexpr int COLS_PER_RANK = 3;
constexpr int SAMPLE_ROWS = 1024;
constexpr int MIN_ROWS = 4 * SAMPLE_ROWS;

/* The tails' maximum fraction of the energy that is orthogonal to the first principal direction. */
constexpr double MAX_TAIL_FRACTION = 0.4;

void rg_project_vectors(const rg_dictionary *dictionary, const float *vectors, size_t count,
                        float *projections)
{
    int rank = (int)dictionary->projections.length, stride = (int)dictionary->stride;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)count, rank, stride, 1, vectors,
                stride, dictionary->basis, stride, 0, projections, rank);
}

/* The first principal direction is the axis. The next few coordinates dominate the others, which
 * would get few levels; a rotation equalises the magnitudes and preserves dot products. */
rg_quantization rg_sketch_projection(const rg_dictionary *dictionary, float *projection,
                                     rg_level_range range, uint8_t *levels)
{
    const float rounding_error = 1e-4F; /* of the basis and of the projection */
    size_t rank = dictionary->projections.length;
    float axis_coord = projection[0],
          tail_norm =
              sqrtf(fmaxf(0, 1 - rg_compute_dot(projection, projection, rank)) + rounding_error);
    projection[0] = 0;
    float buffer[MAX_RANK];
    dictionary->kernels->mix(projection, rank, buffer);
    rg_quantization quantization = dictionary->kernels->sketch(projection, rank, range, levels);
    quantization.axis_coord = axis_coord;
    quantization.tail_norm = tail_norm;
    return quantization;
}

static size_t choose_rank(size_t rows, size_t cols)
{
    size_t rank = MAX_RANK;
    while (rank * COLS_PER_RANK > cols)
        rank /= 2;
    return rank >= MIN_RANK && rows >= MIN_ROWS ? rank : 0;
}

size_t rg_estimate_pca_bytes(size_t rows, size_t cols)
{
    size_t rank = choose_rank(rows, cols);
    return rank ? rows * (rank + sizeof(rg_quantization)) +
                      rank * (cols + SAMPLE_ROWS) * sizeof(float)
                : 0;
}

static size_t count_basis_tiles(const void *state)
{
    const rg_dictionary *dictionary = state;
    return !dictionary->gram && rg_dictionary_can_prefilter(dictionary) &&
           choose_rank(dictionary->rows, dictionary->cols);
}

/* Gram-Schmidt with reorthogonalisation, accurate to rounding error. A linearly dependent row
 * becomes zero, which adds nothing to a projection and so keeps the bound valid. */
static void orthonormalise_basis(float *basis, size_t rank, size_t stride)
{
    int length = (int)stride;
    for (int i = 0; i < (int)rank; i++) {
        float *row = basis + i * stride, coefficients[MAX_RANK];
        float norm = cblas_snrm2(length, row, 1);
        for (int pass = 0; pass < 2; pass++) {
            cblas_sgemv(CblasRowMajor, CblasNoTrans, i, length, 1, basis, length, row, 1, 0,
                        coefficients, 1);
            cblas_sgemv(CblasRowMajor, CblasTrans, i, length, -1, basis, length, coefficients, 1, 1,
                        row, 1);
        }
        float remaining_norm = cblas_snrm2(length, row, 1);
        cblas_sscal(length, remaining_norm > 1e-5F * norm ? 1 / remaining_norm : 0, row, 1);
    }
}

static bool is_tail_energy_low(const float *projections, size_t rank)
{
    double first_energy = 0, projected_energy = 0;
    for (size_t i = 0; i < SAMPLE_ROWS; i++) {
        first_energy += projections[i * rank] * projections[i * rank];
        projected_energy +=
            cblas_sdot((int)rank, projections + i * rank, 1, projections + i * rank, 1);
    }
    return SAMPLE_ROWS - projected_energy < MAX_TAIL_FRACTION * (SAMPLE_ROWS - first_energy);
}

/* Subspace iteration, B <- orthonormalised B S' S, starting from rows of the data and with a new
 * sample S in each iteration. Returns false if the tails have too much energy for PCA bounds. */
static bool find_basis(rg_dictionary *dictionary, float *projections)
{
    constexpr int ITERATIONS = 2;
    int rank = (int)dictionary->projections.length, stride = (int)dictionary->stride;
    memcpy(dictionary->basis, rg_get_direction(dictionary, (size_t)ITERATIONS * SAMPLE_ROWS),
           (size_t)rank * stride * sizeof(float));
    for (size_t iteration = 0; iteration < ITERATIONS; iteration++) {
        const float *sample = rg_get_direction(dictionary, iteration * SAMPLE_ROWS);
        rg_project_vectors(dictionary, sample, SAMPLE_ROWS, projections);
        if (iteration > 0 && !is_tail_energy_low(projections, rank))
            return false;
        cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, rank, stride, SAMPLE_ROWS, 1,
                    projections, rank, sample, stride, 0, dictionary->basis, stride);
        orthonormalise_basis(dictionary->basis, rank, stride);
    }
    return true;
}

static rgraph_status fit_basis(void *state, size_t)
{
    rg_dictionary *dictionary = state;
    size_t rank = dictionary->projections.length = choose_rank(dictionary->rows, dictionary->cols);
    dictionary->basis = rg_allocate(rank * dictionary->stride, sizeof(float));
    RG_AUTO_FREE float *projections = rg_allocate(SAMPLE_ROWS * rank, sizeof(float));
    bool allocated = dictionary->basis && projections;
    if (!allocated || !find_basis(dictionary, projections))
        dictionary->projections.length = 0;
    return allocated ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

const rg_stage rg_pca_stages[] = {
    {.name = "prepare", .run = fit_basis, .count_tiles = count_basis_tiles},
    {},
};

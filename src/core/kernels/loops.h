/* The kernels that a compiler can vectorise, written once and compiled for each instruction set.
 * The including file defines KERNEL, the target attributes; `floats`, its vector type; and
 * reduce_four(), which returns the horizontal sums of four vectors. */
#include "common/span.h"
#include "core/kernels/kernels.h"

#include <math.h>
#include <string.h>

constexpr int VECTOR_WIDTH = sizeof(floats) / sizeof(float);

typedef float four_floats __attribute__((vector_size(16)));

KERNEL static inline floats load_floats(const float *from)
{
    floats vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

/* A group that runs past the last row repeats that row, here and below. */
KERNEL static void compute_dots(const float *vector, const float *const *rows, size_t count,
                                size_t length, float *out)
{
    constexpr int GROUP_ROWS = 4;
    for (size_t first = 0; first < count; first += GROUP_ROWS) {
        const float *group[GROUP_ROWS];
        floats sums[GROUP_ROWS] = {};
        for (size_t i = 0; i < GROUP_ROWS; i++)
            group[i] = rows[rg_min(first + i, count - 1)];
        for (size_t k = 0; k < length; k += VECTOR_WIDTH)
            for (size_t i = 0; i < GROUP_ROWS; i++)
                sums[i] += load_floats(vector + k) * load_floats(group[i] + k);
        four_floats totals = reduce_four(sums);
        for (size_t i = 0; i < GROUP_ROWS; i++)
            out[rg_min(first + i, count - 1)] = totals[i];
    }
}

/* A block of sums that fits, with its operands, in the vector registers. AVX-512 has 32 of them. */
constexpr int BLOCK_ROWS = 4;
constexpr int BLOCK_COLS = VECTOR_WIDTH == 16 ? 4 : 3;

/* out[j][i] = a[i] . b[j], for the first block of the a_count by b_count products. */
KERNEL static inline void multiply_block(const float *const *a, size_t a_count,
                                         const float *const *b, size_t b_count, size_t length,
                                         four_floats out[BLOCK_COLS])
{
    floats sums[BLOCK_COLS][BLOCK_ROWS] = {};
    for (size_t k = 0; k < length; k += VECTOR_WIDTH)
        for (size_t i = 0; i < BLOCK_ROWS; i++)
            for (size_t j = 0; j < BLOCK_COLS; j++)
                sums[j][i] += load_floats(a[rg_min(i, a_count - 1)] + k) *
                              load_floats(b[rg_min(j, b_count - 1)] + k);
#pragma GCC unroll 4
    for (size_t j = 0; j < BLOCK_COLS; j++)
        out[j] = reduce_four(sums[j]);
}

KERNEL static void multiply_rows(const float *const *rows, size_t count,
                                 const float *const *vectors, size_t vector_count, size_t length,
                                 float *out, size_t out_stride)
{
    for (size_t top = 0; top < count; top += BLOCK_ROWS)
        for (size_t left = 0; left < vector_count; left += BLOCK_COLS) {
            four_floats block[BLOCK_COLS];
            multiply_block(rows + top, count - top, vectors + left, vector_count - left, length,
                           block);
            for (size_t j = 0; j < rg_min(BLOCK_COLS, vector_count - left); j++)
                memcpy(out + (left + j) * out_stride + top, &block[j], sizeof *block);
        }
}

KERNEL static inline void compute_gram_block(const float *const *rows, size_t top, size_t left,
                                             size_t count, size_t length, float *gram,
                                             size_t gram_stride)
{
    four_floats block[BLOCK_COLS];
    multiply_block(rows + top, count - top, rows + left, count - left, length, block);
    for (size_t j = 0; j < BLOCK_COLS; j++)
        for (size_t i = 0; i < BLOCK_ROWS; i++) {
            size_t row = rg_min(top + i, count - 1), col = rg_min(left + j, count - 1);
            gram[row * gram_stride + col] = gram[col * gram_stride + row] = block[j][i];
        }
}

KERNEL static void extend_gram(const float *const *rows, size_t known_count, size_t count,
                               size_t length, float *gram, size_t gram_stride)
{
    /* Rows that stay in the cache while the new rows are streamed. */
    constexpr int BAND_ROWS = 8 * BLOCK_COLS;
    for (size_t band = 0; band < count; band += BAND_ROWS)
        for (size_t top = rg_max(known_count, band); top < count; top += BLOCK_ROWS) {
            size_t end = rg_min(rg_min(band + BAND_ROWS, top + BLOCK_ROWS), count);
            for (size_t left = band; left < end; left += BLOCK_COLS)
                compute_gram_block(rows, top, left, count, length, gram, gram_stride);
        }
}

KERNEL static float compute_residual(const float *target, const float *const *rows,
                                     const double *weights, size_t count, size_t length,
                                     float *restrict direction)
{
    memcpy(direction, target, length * sizeof *direction);
    for (size_t first = 0; first < count; first += 4) {
        const float *group[4];
        float factors[4];
        for (size_t i = 0; i < 4; i++) {
            group[i] = rows[rg_min(first + i, count - 1)];
            factors[i] = first + i < count ? (float)weights[first + i] : 0;
        }
#pragma omp simd
        for (size_t k = 0; k < length; k++)
            direction[k] -= (factors[0] * group[0][k] + factors[1] * group[1][k]) +
                            (factors[2] * group[2][k] + factors[3] * group[3][k]);
    }
    floats squares = {};
    for (size_t k = 0; k < length; k += VECTOR_WIDTH)
        squares += load_floats(direction + k) * load_floats(direction + k);
    float norm = sqrtf(reduce_four((floats[4]){squares})[0]), inverse = norm > 0 ? 1 / norm : 0;
    for (size_t k = 0; k < length; k++)
        direction[k] *= inverse;
    return norm;
}

KERNEL static void subtract_rows(double *restrict vector, const float *const *rows,
                                 const double *weights, size_t count, size_t length)
{
    for (; count >= 4; count -= 4, rows += 4, weights += 4)
#pragma omp simd
        for (size_t k = 0; k < length; k++)
            vector[k] -= weights[0] * rows[0][k] + weights[1] * rows[1][k] +
                         weights[2] * rows[2][k] + weights[3] * rows[3][k];
    for (; count > 0; count--, rows++, weights++)
#pragma omp simd
        for (size_t k = 0; k < length; k++)
            vector[k] -= weights[0] * rows[0][k];
}

KERNEL static void add_scaled(float *restrict vector, float weight, const float *restrict row,
                              size_t length)
{
    for (size_t k = 0; k < length; k++)
        vector[k] += weight * row[k];
}

typedef double four_doubles
    __attribute__((vector_size(RG_BAND * sizeof(double)), aligned(8), may_alias));

KERNEL static void dot_band(const double *vector, const double *rows, size_t stride, size_t length,
                            double *out)
{
    four_doubles sums[RG_BAND] = {};
    for (size_t k = 0; k < length; k += RG_BAND)
        for (size_t i = 0; i < RG_BAND; i++)
            sums[i] += *(const four_doubles *)(vector + k) *
                       *(const four_doubles *)(rows + i * stride + k);
    for (size_t i = 0; i < RG_BAND; i++)
        out[i] = (sums[i][0] + sums[i][2]) + (sums[i][1] + sums[i][3]);
}

KERNEL static void subtract_band(double *restrict vector, const double *rows, size_t stride,
                                 const double *restrict weights, size_t length)
{
    const double a = weights[0], b = weights[1], c = weights[2], d = weights[3];
    for (size_t k = 0; k < length; k += RG_BAND, rows += RG_BAND)
        *(four_doubles *)(vector + k) -=
            (a * *(const four_doubles *)rows + b * *(const four_doubles *)(rows + stride)) +
            (c * *(const four_doubles *)(rows + 2 * stride) +
             d * *(const four_doubles *)(rows + 3 * stride));
}

KERNEL static void apply_givens(double *a, double *b, size_t length, double cosine, double sine)
{
    rg_apply_givens(a, b, length, cosine, sine);
}

KERNEL static double normalise_vector(const double *vector, size_t length, float *direction)
{
    double squares[RG_PADDING] = {}, squared = 0;
    for (size_t k = 0; k < length; k += RG_PADDING)
        for (size_t i = 0; i < RG_PADDING; i++)
            squares[i] += vector[k + i] * vector[k + i];
    for (size_t i = 0; i < RG_PADDING; i++)
        squared += squares[i];
    double norm = sqrt(squared), inverse = norm > 0 ? 1 / norm : 0;
    for (size_t k = 0; k < length; k++)
        direction[k] = (float)(vector[k] * inverse);
    return norm;
}

/* The entries that every table has. */
#define LOOP_KERNELS                                                                               \
    .compute_dots = compute_dots, .compute_residual = compute_residual, .multiply = multiply_rows, \
    .extend_gram = extend_gram, .subtract = subtract_rows, .add_scaled = add_scaled,               \
    .bands = {dot_band, subtract_band, apply_givens}, .normalise = normalise_vector

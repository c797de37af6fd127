#include "core/evidence/block.h"

#include "common/memory.h"
#include "core/util/vector.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr int BLOCK_VALUES = 1 << 18;
constexpr size_t MAX_PREFETCH_BYTES = 256; /* of a row; the CPU prefetches the rest */

size_t rg_get_block_row_count(size_t dims)
{
    return rg_min(rg_count_tiles(BLOCK_VALUES, dims), RG_MAX_BLOCK_ROWS);
}

size_t rg_estimate_block_bytes(size_t rows, size_t dims)
{
    size_t per_row = dims * (sizeof(double) + sizeof(float)) + 2 * sizeof(float) * RG_MAX_LANDMARKS;
    return (rg_min(rows, rg_get_block_row_count(dims)) + 1) * per_row;
}

rgraph_status rg_block_init(rg_block *block, const rg_reference *reference, size_t rows)
{
    const rg_encoder *encoder = &reference->encoder;
    block->reference = reference;
    block->values = rg_allocate(rows * encoder->shape.features, sizeof(double));
    block->points = rg_allocate(rows * encoder->shape.dims, sizeof(float));
    block->products = rg_allocate(rows * reference->landmarks.shape.stride, sizeof(float));
    block->cells = rg_allocate(encoder->shape.cols, sizeof(double));
    bool allocated = block->values && block->points && block->products && block->cells;
    return allocated ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

void rg_block_clear(rg_block *block)
{
    free(block->values);
    free(block->points);
    free(block->products);
    free(block->cells);
}

static bool is_blank_record(const rg_encoder *encoder, const double *values)
{
    bool is_blank = encoder->shape.is_zero_row_blank;
    for (size_t f = 0; is_blank && f < encoder->shape.features; f++)
        is_blank = values[f] == 0;
    return is_blank;
}

/* Encodes the row in block->cells as row `i`. `key` is nullptr for a new row. */
static void add_row(rg_block *block, size_t i, const uint64_t *key)
{
    const rg_reference *reference = block->reference;
    const rg_encoder *encoder = &reference->encoder;
    size_t dims = encoder->shape.dims;
    double *values = block->values + i * encoder->shape.features;
    float *point = block->points + i * dims;
    block->rows[i].is_scored = key || rg_encoder_accepts(encoder, block->cells);
    block->rows[i].wrong_count = rg_encoder_select(encoder, block->cells, !key, values);
    block->rows[i].wrong_count += is_blank_record(encoder, values);
    rg_encode_point(encoder, values, point);
    block->rows[i].has_missing = rg_impute_missing(&reference->landmarks, dims, point);
    block->rows[i].squared_norm = rg_compute_dot(point, point, dims);
    for (size_t k = 0; !key && k < encoder->shape.constants; k++)
        block->rows[i].squared_norm += pow(rg_compute_constant_error(encoder, k, block->cells), 2);
    block->rows[i].sample_index = rg_find_sample_index(
        reference, key ? *key : rg_compute_row_key(encoder, block->cells, block->cells));
}

void rg_block_read(rg_block *block, const rgraph_matrix *matrix, rg_rows rows, const uint64_t *keys)
{
    const rg_reference *reference = block->reference;
    block->count = rows.count;
    size_t row_bytes = matrix->cols * rgraph_dtype_size(matrix->dtype);
    for (size_t i = 0; i < block->count; i++) { /* the rows are in random order */
        const char *row = (const char *)matrix->values + rows.rows[i] * row_bytes;
        for (size_t offset = 0; offset < rg_min(row_bytes, MAX_PREFETCH_BYTES); offset += 64)
            __builtin_prefetch(row + offset);
        if (keys)
            __builtin_prefetch(&keys[rows.rows[i]]);
    }
    for (size_t i = 0; i < block->count; i++) {
        rgraph_matrix_row(matrix, rows.rows[i], block->cells);
        add_row(block, i, keys ? &keys[rows.rows[i]] : nullptr);
    }
    rg_compute_landmark_products(&reference->landmarks, reference->encoder.shape.dims,
                                 block->points, block->count, block->products);
}

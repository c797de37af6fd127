#include "core/search/gram.h"

#include "common/memory.h"

#include <cblas.h>

constexpr int MAX_ROWS = 8192;
constexpr int MAX_ROWS_PER_COLUMN = 2;
constexpr int BLOCK_SIZE = 512;
constexpr int MIRROR_BAND = 16;

size_t rg_estimate_gram_bytes(size_t rows, size_t cols)
{
    return rows <= rg_min(MAX_ROWS, MAX_ROWS_PER_COLUMN * cols) ? rows * rows * sizeof(float) : 0;
}

static size_t count_allocation_tiles(const void *state)
{
    const rg_dictionary *dictionary = state;
    return dictionary->gram_allowed;
}

static rgraph_status allocate_gram(void *state, size_t)
{
    rg_dictionary *dictionary = state;
    dictionary->gram = rg_allocate(rg_estimate_gram_bytes(dictionary->rows, dictionary->cols), 1);
    return dictionary->gram ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

/* One for each block on or below the diagonal. */
static size_t count_block_tiles(const void *state)
{
    const rg_dictionary *dictionary = state;
    size_t blocks_per_side = dictionary->gram ? rg_count_tiles(dictionary->rows, BLOCK_SIZE) : 0;
    return blocks_per_side * (blocks_per_side + 1) / 2;
}

static void mirror_block(const rg_dictionary *dictionary, rg_span row_span, rg_span col_span)
{
    for (size_t band = row_span.first; band < row_span.end; band += MIRROR_BAND)
        for (size_t j = col_span.first; j < col_span.end; j++)
            for (size_t i = rg_max(band, j + 1); i < rg_min(band + MIRROR_BAND, row_span.end); i++)
                rg_get_gram_row(dictionary, j)[i] = rg_get_gram_row(dictionary, i)[j];
}

static rgraph_status multiply_block(void *state, size_t tile)
{
    rg_dictionary *dictionary = state;
    size_t block_row = 0;
    while (tile > block_row)
        tile -= ++block_row;
    rg_span row_span = rg_get_tile_span(dictionary->rows, BLOCK_SIZE, block_row);
    rg_span col_span = rg_get_tile_span(dictionary->rows, BLOCK_SIZE, tile);

    int height = (int)(row_span.end - row_span.first), width = (int)(col_span.end - col_span.first);
    int cols = (int)dictionary->cols, stride = (int)dictionary->stride;
    const float *left = rg_get_direction(dictionary, row_span.first);
    float *block = rg_get_gram_row(dictionary, row_span.first) + col_span.first;
    if (tile == block_row)
        cblas_ssyrk(CblasRowMajor, CblasLower, CblasNoTrans, height, cols, 1, left, stride, 0,
                    block, (int)dictionary->rows);
    else
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, height, width, cols, 1, left, stride,
                    rg_get_direction(dictionary, col_span.first), stride, 0, block,
                    (int)dictionary->rows);
    mirror_block(dictionary, row_span, col_span);
    return RGRAPH_OK;
}

static double estimate_gram_seconds(const void *state)
{
    const rg_dictionary *dictionary = state;
    return 1.5e-12 * (double)rg_estimate_gram_bytes(dictionary->rows, dictionary->cols) *
           (double)dictionary->cols;
}

const rg_stage rg_gram_stages[] = {
    {.name = "prepare", .run = allocate_gram, .count_tiles = count_allocation_tiles},
    {.name = "prepare",
     .run = multiply_block,
     .count_tiles = count_block_tiles,
     .estimate_seconds = estimate_gram_seconds},
    {},
};

/* Orders the rows by their keys, and draws the sample. */
#include "core/prepare/preparation.h"

#include "common/memory.h"
#include "common/random.h"
#include "common/select.h"
#include "common/sort.h"
#include "common/span.h"

#include <math.h>
#include <stdlib.h>

constexpr int TILE_VALUES = 1 << 19;

static size_t get_tile_row_count(const rgraph_matrix *matrix)
{
    return rg_count_tiles(TILE_VALUES, matrix->cols);
}

static size_t count_row_tiles(const void *state)
{
    const rg_preparation *p = state;
    return rg_count_tiles(p->table->matrix.rows, get_tile_row_count(&p->table->matrix));
}

static rgraph_status compute_keys(void *state, size_t tile)
{
    rg_preparation *p = state;
    const rgraph_matrix *matrix = &p->table->matrix;
    RG_AUTO_FREE double *values = rg_allocate(matrix->cols, sizeof *values);
    if (!values)
        return RGRAPH_OUT_OF_MEMORY;
    rg_span span = rg_get_tile_span(matrix->rows, get_tile_row_count(matrix), tile);
    for (size_t row = span.first; row < span.end; row++) {
        rgraph_matrix_row(matrix, row, values);
        if (p->keys[row])
            p->keys[row] = rg_compute_row_key(p->encoder, values, values);
    }
    return RGRAPH_OK;
}

static rgraph_status sort_rows(void *state, size_t)
{
    rg_preparation *p = state;
    for (uint32_t row = 0; row < p->table->matrix.rows; row++)
        if (p->keys[row])
            p->order[p->scored_count++] = row;
    if (p->scored_count < RGRAPH_MIN_ROWS)
        return RGRAPH_TOO_FEW_ROWS;
    return rg_sort_by_key(p->order, p->scored_count, p->keys) ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

size_t rg_get_effective_row_count(const rg_parameters *parameters, size_t rows,
                                  size_t distinct_count)
{
    return (size_t)fmin(1 + (rows - 1) * parameters->duplicate_weight,
                        fmax(distinct_count * parameters->max_group_fraction, sqrt(rows)));
}

/* Returns the position in p->order after the last duplicate of the row at `position`. */
static size_t skip_duplicates(const rg_preparation *p, size_t position)
{
    uint64_t key = p->keys[p->order[position]];
    while (position < p->scored_count && p->keys[p->order[position]] == key)
        position++;
    return position;
}

/* Generates rg_get_effective_row_count() sampling keys for each distinct row. The high half of each
 * is random, seeded by the unit-invariant bits of the row's key; the low half is a position in
 * p->order. */
static size_t generate_sampling_keys(const rg_preparation *p, rg_ranked *sampling_keys)
{
    size_t count = 0, distinct_count = 0;
    for (size_t position = 0; position < p->scored_count; position = skip_duplicates(p, position))
        distinct_count++;
    uint64_t seed = UINT64_MAX, random = 0;
    for (size_t position = 0, end = 0; position < p->scored_count; position = end) {
        if (p->keys[p->order[position]] >> RG_KEY_EXACT_BITS != seed)
            random = seed = p->keys[p->order[position]] >> RG_KEY_EXACT_BITS;
        end = skip_duplicates(p, position);
        for (size_t i = rg_get_effective_row_count(p->parameters, end - position, distinct_count);
             i > 0; i--)
            sampling_keys[count++] = rg_next_random(&random) << 32 | position;
    }
    return count;
}

static int compare_descending(const void *left, const void *right)
{
    rg_ranked a = *(const rg_ranked *)left, b = *(const rg_ranked *)right;
    return (a < b) - (a > b);
}

static rgraph_status draw_sample(void *state, size_t)
{
    rg_preparation *p = state;
    RG_AUTO_FREE rg_ranked *sampling_keys = rg_allocate(p->scored_count, sizeof *sampling_keys);
    if (!sampling_keys)
        return RGRAPH_OUT_OF_MEMORY;
    size_t count = generate_sampling_keys(p, sampling_keys);
    p->sample_count = rg_min(count, RG_MAX_SAMPLE_ROWS);
    rg_ranked_select(sampling_keys, count, p->sample_count - 1);
    qsort(sampling_keys, p->sample_count, sizeof *sampling_keys, compare_descending);
    for (size_t i = 0; i < p->sample_count; i++)
        p->sample[i] = p->order[(uint32_t)sampling_keys[i]];
    return RGRAPH_OK;
}

const rg_stage rg_order_stages[] = {
    {.name = "prepare", .run = compute_keys, .count_tiles = count_row_tiles},
    {.name = "prepare", .run = sort_rows},
    {.name = "prepare", .run = draw_sample},
    {},
};

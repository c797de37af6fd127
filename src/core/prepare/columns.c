/* The pass over all rows that finds the scored rows, the non-constant columns and level counts. */
#include "core/prepare/preparation.h"

#include "common/memory.h"
#include "common/sort.h"
#include "common/span.h"
#include "common/vectorised.h"
#include "core/util/top_k.h"
#include "core/util/vector.h"

#include <math.h>
#include <stdlib.h>

constexpr int MAX_PARTITIONS = 16;
constexpr int MIN_PARTITION_ROWS = 1024;

void rg_preparation_clear(rg_preparation *p)
{
    free(p->keys);
    free(p->order);
    free(p->minima);
    free(p->maxima);
}

static size_t count_partitions(size_t rows)
{
    return rg_min(rg_count_tiles(rows, MIN_PARTITION_ROWS), MAX_PARTITIONS);
}

size_t rg_estimate_preparation_bytes(size_t rows, size_t cols)
{
    size_t encoder_bytes = sizeof(rg_feature) + 4 * sizeof(double);
    return rows * (sizeof(uint64_t) + sizeof(uint32_t) + RG_SORT_BYTES_PER_ITEM) +
           rg_min(cols, RG_MAX_TABLE_COLUMNS) * sizeof(rg_domain) +
           cols * (encoder_bytes + count_partitions(rows) * 2 * sizeof(double));
}

static size_t count_partition_tiles(const void *state)
{
    const rg_preparation *p = state;
    return count_partitions(p->table->matrix.rows);
}

static rgraph_status allocate_preparation(void *state, size_t)
{
    rg_preparation *p = state;
    const rgraph_matrix *matrix = &p->table->matrix;
    p->keys = rg_allocate(matrix->rows, sizeof *p->keys);
    p->order = rg_allocate(matrix->rows, sizeof *p->order);
    p->minima = rg_allocate(matrix->cols, count_partition_tiles(p) * sizeof *p->minima);
    p->maxima = rg_allocate(matrix->cols, count_partition_tiles(p) * sizeof *p->maxima);
    return p->keys && p->order && p->minima && p->maxima ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

static bool is_ignored(const rgraph_table *table, size_t column)
{
    return table->ignored_columns && table->ignored_columns[column];
}

static bool is_scored(const rgraph_table *table, size_t row, const double *cells)
{
    if (table->left_out_rows && table->left_out_rows[row])
        return false;
    if (rg_are_all_finite(cells, table->matrix.cols))
        return true;
    for (size_t c = 0; c < table->matrix.cols; c++)
        if (!is_ignored(table, c) && (table->keeps_gaps ? !isnan(cells[c]) : !isfinite(cells[c])))
            return table->keeps_gaps;
    return !table->keeps_gaps;
}

/* NaN fails both comparisons. */
RG_VECTORISED static void update_extrema(double *restrict minima, double *restrict maxima,
                                         const double *cells, size_t cols)
{
    for (size_t c = 0; c < cols; c++) {
        minima[c] = cells[c] < minima[c] ? cells[c] : minima[c];
        maxima[c] = cells[c] > maxima[c] ? cells[c] : maxima[c];
    }
}

static rgraph_status scan_partition(void *state, size_t tile)
{
    rg_preparation *p = state;
    const rgraph_matrix *matrix = &p->table->matrix;
    double *minima = p->minima + tile * matrix->cols, *maxima = p->maxima + tile * matrix->cols;
    RG_AUTO_FREE double *cells = rg_allocate(matrix->cols, sizeof *cells);
    if (!cells)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t c = 0; c < matrix->cols; c++) {
        minima[c] = INFINITY;
        maxima[c] = -INFINITY;
    }
    rg_span span = rg_get_tile_span(matrix->rows,
                                    rg_count_tiles(matrix->rows, count_partition_tiles(p)), tile);
    for (size_t row = span.first; row < span.end; row++) {
        rgraph_matrix_row(matrix, row, cells);
        p->keys[row] = is_scored(p->table, row, cells);
        if (p->keys[row])
            update_extrema(minima, maxima, cells, matrix->cols);
    }
    return RGRAPH_OK;
}

static uint32_t get_level_count(const rgraph_table *table, size_t column)
{
    bool is_category = table->columns && table->columns[column].type == RGRAPH_COLUMN_CATEGORY;
    return is_category ? table->columns[column].level_count : 0;
}

static void add_feature(rg_preparation *p, size_t column)
{
    rg_encoder *e = p->encoder;
    size_t f = e->shape.features++;
    uint32_t levels = get_level_count(p->table, column);
    if (e->features) {
        double half_min = p->minima[column] / 2, half_range = p->maxima[column] / 2 - half_min;
        bool has_range = isfinite(half_range) && half_range > 0;
        e->features[f] = (rg_feature){column, levels, e->shape.levels, .encoded_count = 1};
        e->half_min[f] = has_range ? half_min : 0;
        e->half_range[f] = has_range ? half_range : 1;
    }
    e->shape.levels += levels;
}

/* Counts the features and the constant columns, and lists them if their arrays are allocated. If no
 * column varies, the constants serve as features, since a point must have a coordinate. */
static void classify_columns(rg_preparation *p, bool keeps_constants)
{
    rg_encoder *e = p->encoder;
    e->shape.features = e->shape.constants = e->shape.levels = 0;
    for (size_t c = 0; c < e->shape.cols; c++) {
        if (is_ignored(p->table, c))
            continue;
        if (p->minima[c] < p->maxima[c] || keeps_constants)
            add_feature(p, c);
        else if (p->minima[c] == p->maxima[c] && e->constants)
            e->constants[e->shape.constants++] = (rg_constant_column){
                c, get_level_count(p->table, c) > 0, p->minima[c],
                rg_is_date_column(p->table, c) ? p->parameters->max_days_ahead : 0};
        else
            e->shape.constants += p->minima[c] == p->maxima[c];
    }
}

static rgraph_status list_features(void *state, size_t)
{
    rg_preparation *p = state;
    rg_encoder *e = p->encoder;
    size_t cols = p->table->matrix.cols;
    for (size_t partition = 1; partition < count_partition_tiles(p); partition++)
        for (size_t c = 0; c < cols; c++) {
            p->minima[c] = fmin(p->minima[c], p->minima[partition * cols + c]);
            p->maxima[c] = fmax(p->maxima[c], p->maxima[partition * cols + c]);
        }
    e->shape.cols = cols;
    e->shape.allows_missing = p->table->keeps_gaps;
    classify_columns(p, false);
    bool keeps_constants = p->uses_raw_values || e->shape.features == 0;
    classify_columns(p, keeps_constants);
    if (e->shape.features == 0)
        return RGRAPH_BAD_ARGUMENT;

    rg_arrays arrays = {};
    rg_encoder_list_arrays(e, &arrays);
    rgraph_status status = rg_arrays_allocate(&arrays);
    if (!status)
        classify_columns(p, keeps_constants);
    return status;
}

static size_t count_level_tiles(const void *state)
{
    const rg_preparation *p = state;
    return p->encoder->shape.levels ? p->encoder->shape.features : 0;
}

static void assign_encoded_indices(rg_encoder *e, size_t f)
{
    rg_feature *feature = &e->features[f];
    rg_level *levels = e->levels + feature->first_level;
    rg_top_k most_frequent = {.capacity = RG_MAX_ONE_HOT_LEVELS};
    for (uint32_t i = 0; i < feature->level_count; i++) {
        levels[i].encoded_index = RGRAPH_NONE;
        rg_top_k_insert(&most_frequent, i, levels[i].row_count);
    }
    for (size_t i = 0; i < most_frequent.count && (i == 0 || most_frequent.keys[i] > 0); i++) {
        levels[most_frequent.items[i]].encoded_index = (int32_t)i;
        feature->encoded_count = i + 1;
    }
    e->half_centre[f] = most_frequent.items[0] / 2.0;
    e->half_scale[f] = 1;
}

static rgraph_status count_levels(void *state, size_t f)
{
    rg_preparation *p = state;
    rg_encoder *e = p->encoder;
    const rgraph_matrix *matrix = &p->table->matrix;
    if (e->features[f].level_count == 0)
        return RGRAPH_OK;
    for (size_t row = 0; row < matrix->rows; row++) {
        const rg_level *level =
            rg_encoder_find_level(e, f, rg_read_matrix_cell(matrix, row, e->features[f].column));
        if (level && p->keys[row])
            e->levels[level - e->levels].row_count++;
    }
    assign_encoded_indices(e, f);
    return RGRAPH_OK;
}

const rg_stage rg_column_stages[] = {
    {.name = "prepare", .run = allocate_preparation},
    {.name = "prepare", .run = scan_partition, .count_tiles = count_partition_tiles},
    {.name = "prepare", .run = list_features},
    {.name = "prepare", .run = count_levels, .count_tiles = count_level_tiles},
    {},
};

#include "core/model/model.h"

#include "common/memory.h"
#include "common/random.h"
#include "core/model/inflow.h"
#include "core/util/vector.h"

#include <stdlib.h>

/* A converted result has no encoder, so this bounds its dimensions by its schema. */
size_t rgraph_model_memory_need(const rgraph_result *result)
{
    const rg_schema *schema = &result->calibration->schema;
    size_t dims = result->cols, level_count = 0;
    for (size_t c = 0; c < schema->shape.column_count; c++) {
        dims += rg_min(schema->columns[c].level_count, RG_MAX_ONE_HOT_LEVELS);
        level_count += schema->columns[c].level_count;
    }
    if (!result->calibration->is_converted)
        dims = rg_get_reference(result)->encoder.shape.dims;
    return rgraph_result_memory(result) + rg_estimate_index_bytes(result->rows, dims) +
           rg_estimate_held_out_bytes(result->rows) + result->rows * sizeof(bool) +
           RG_REVIEW_CENTRES * dims * sizeof(float) +
           (result->rows + level_count) * sizeof(uint32_t) +
           schema->shape.column_count * (sizeof(size_t) + sizeof(bool));
}

void rgraph_model_free(rgraph_model *model)
{
    if (!model)
        return;
    rg_index_free(model->index);
    rgraph_result_free(model->owned_result);
    rg_held_out_clear(&model->held_out);
    rg_adjustment_clear(&model->adjustment);
    free(model->first_levels);
    free(model->level_row_counts);
    rg_schema_buffers_clear(&model->schema_buffers);
    free(model->columns);
    free(model->strings);
    free(model);
}

/* Shuffles the nodes, since a random order makes the index faster without changing its results. */
rgraph_status rg_index_nodes(const rgraph_matrix *matrix, const rgraph_result *result,
                             rg_index **index)
{
    RG_AUTO_FREE uint32_t *nodes = rg_allocate(result->rows, sizeof *nodes);
    if (!nodes)
        return RGRAPH_OUT_OF_MEMORY;
    size_t count = 0;
    uint64_t random = 0;
    for (uint32_t row = 0; row < result->rows; row++) {
        if (rg_is_node(result, row)) {
            size_t position = rg_next_random(&random) % (count + 1);
            nodes[count] = position < count ? nodes[position] : row;
            nodes[position] = row;
            count++;
        }
    }
    rg_directions directions = {rg_get_reference(result), matrix};
    rg_source source = rg_make_direction_source(&directions);
    return rg_index_create(&source, (rg_rows){nodes, count}, &result->params, index);
}

static int32_t find_zero_node(const rgraph_model *model)
{
    rg_rows nodes = rg_index_get_nodes(model->index);
    for (const uint32_t *node = nodes.rows; node < nodes.rows + nodes.count; node++) {
        const float *direction = rg_index_get_direction(model->index, *node);
        if (model->result->coherence[*node] == 0 &&
            rg_compute_dot(direction, direction, rg_index_get_dims(model->index)) == 0)
            return (int32_t)*node;
    }
    return RGRAPH_NONE;
}

/* Returns nullptr unless `value` is the index of a level of `column`. */
static uint32_t *find_level_row_count(const rgraph_model *model, size_t column, double value)
{
    const size_t *first = model->first_levels;
    bool is_level = first && value >= 0 && value < first[column + 1] - first[column] &&
                    value == (uint32_t)value;
    return is_level ? &model->level_row_counts[first[column] + (size_t)value] : nullptr;
}

size_t rg_count_held_out_level_rows(const rgraph_model *model, size_t column, double value)
{
    const uint32_t *row_count = find_level_row_count(model, column, value);
    return row_count ? *row_count : 0;
}

static rgraph_status count_held_out_levels(rgraph_model *model)
{
    const rgraph_table *table = &model->table;
    size_t cols = table->matrix.cols, level_count = rg_count_used_levels(table);
    if (level_count == 0)
        return RGRAPH_OK;
    RG_AUTO_FREE double *cells = rg_allocate(cols, sizeof *cells);
    model->first_levels = rg_allocate_zeros(cols + 1, sizeof *model->first_levels);
    model->level_row_counts = rg_allocate_zeros(level_count, sizeof *model->level_row_counts);
    if (!cells || !model->first_levels || !model->level_row_counts)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t c = 0; c < cols; c++)
        model->first_levels[c + 1] = model->first_levels[c] + rg_get_used_level_count(table, c);
    for (size_t i = 0; i < model->held_out.count; i++) {
        rgraph_matrix_row(&table->matrix, model->held_out.rows[i], cells);
        for (size_t c = 0; c < cols; c++) {
            uint32_t *row_count = find_level_row_count(model, c, cells[c]);
            if (row_count)
                ++*row_count;
        }
    }
    return RGRAPH_OK;
}

rgraph_status rg_model_index(rgraph_model *model)
{
    rgraph_status status = rg_index_nodes(&model->table.matrix, model->result, &model->index);
    if (status)
        return status;
    model->zero_node = find_zero_node(model);
    status = rg_calibrate_inflow(model);
    return status ? status : count_held_out_levels(model);
}

const rgraph_table *rgraph_model_table(const rgraph_model *model)
{
    return &model->table;
}

const rgraph_result *rgraph_model_result(const rgraph_model *model)
{
    return model->result;
}

size_t rgraph_model_reviewed_rows(const rgraph_model *model)
{
    return model->adjustment.reviewed_count;
}

const void *rgraph_model_notes(const rgraph_model *model, size_t *size)
{
    *size = model->notes.size;
    return model->notes.bytes;
}

#include "core/util/schema.h"

#include "common/memory.h"

#include <stdckdint.h>

rgraph_status rg_schema_init(rg_schema *schema, const rgraph_table *table)
{
    for (size_t i = 0; i < 3; i++)
        schema->shape.image_shape[i] = table->image_shape[i];
    if (!rg_is_valid_image_shape(schema->shape.image_shape, table->matrix.cols))
        schema->shape.image_shape[0] = 0;
    schema->shape.allows_missing = table->keeps_gaps;
    if (!table->columns && !table->ignored_columns)
        return RGRAPH_OK;
    schema->columns = rg_allocate(table->matrix.cols, sizeof *schema->columns);
    if (!schema->columns)
        return RGRAPH_OUT_OF_MEMORY;
    schema->shape.column_count = table->matrix.cols;
    for (size_t c = 0; c < table->matrix.cols; c++)
        schema->columns[c] = (rg_column_schema){
            .type = table->columns ? table->columns[c].type : RGRAPH_COLUMN_NUMBER,
            .level_count = rg_get_used_level_count(table, c),
            .is_ignored = table->ignored_columns && table->ignored_columns[c],
        };
    return RGRAPH_OK;
}

void rg_schema_list_arrays(rg_schema *schema, rg_arrays *list)
{
    RG_RECORD(list, "schema", schema->shape);
    RG_ARRAY(list, "schema.columns", schema->columns, schema->shape.column_count);
}

bool rg_is_valid_image_shape(const uint64_t shape[3], size_t cols)
{
    uint64_t size = 0;
    return shape[0] == 0 ||
           (!ckd_mul(&size, shape[0], shape[1]) && !ckd_mul(&size, size, shape[2]) && size == cols);
}

bool rg_schema_is_valid(const rg_schema *schema, size_t cols)
{
    uint64_t level_count = 0;
    for (size_t c = 0; c < schema->shape.column_count; c++) {
        if (schema->columns[c].type > RGRAPH_COLUMN_DATE)
            return false;
        level_count += schema->columns[c].level_count;
    }
    return level_count <= INT32_MAX && rg_is_valid_image_shape(schema->shape.image_shape, cols) &&
           (schema->shape.column_count == 0 || schema->shape.column_count == cols);
}

rgraph_status rg_schema_apply(const rg_schema *schema, rgraph_table *table,
                              rg_schema_buffers *buffers)
{
    size_t count = schema->shape.column_count;
    bool has_columns = table->columns, is_image = table->image_shape[0];
    buffers->columns = rg_allocate(has_columns ? 0 : count, sizeof *buffers->columns);
    buffers->ignored_columns = rg_allocate(count, sizeof *buffers->ignored_columns);
    if (!buffers->columns || !buffers->ignored_columns)
        return RGRAPH_OUT_OF_MEMORY;
    table->keeps_gaps = schema->shape.allows_missing;
    table->ignored_columns = nullptr;
    for (size_t i = 0; !is_image && schema->shape.image_shape[0] && i < 3; i++)
        table->image_shape[i] = schema->shape.image_shape[i];
    for (size_t c = 0; c < count; c++) {
        const rg_column_schema *column = &schema->columns[c];
        buffers->ignored_columns[c] = column->is_ignored;
        if (column->is_ignored)
            table->ignored_columns = buffers->ignored_columns;
        if (has_columns)
            continue;
        buffers->columns[c] =
            (rgraph_column){.type = column->type, .level_count = column->level_count};
        if (column->type != RGRAPH_COLUMN_NUMBER)
            table->columns = buffers->columns;
    }
    return RGRAPH_OK;
}

void rg_schema_buffers_clear(rg_schema_buffers *buffers)
{
    free(buffers->columns);
    free(buffers->ignored_columns);
}

size_t rg_count_used_levels(const rgraph_table *table)
{
    size_t count = 0;
    for (size_t c = 0; c < table->matrix.cols; c++)
        count += rg_get_used_level_count(table, c);
    return count;
}

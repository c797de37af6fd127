/* How a detection read its matrix. A result keeps this, so that it can be refitted from the matrix
 * alone, and independently of the layout of what was fitted. */
#ifndef CORE_UTIL_SCHEMA_H
#define CORE_UTIL_SCHEMA_H

#include "core/util/arrays.h"

typedef struct rg_column_schema {
    uint32_t type, level_count, is_ignored; /* level_count is 0 unless it is a category */
} rg_column_schema;

/* Must be zero-initialised. */
typedef struct rg_schema {
    struct {
        uint64_t image_shape[3];
        uint32_t allows_missing;
        uint32_t column_count; /* 0 if all columns are numbers, and none is ignored */
    } shape;
    rg_column_schema *columns;
} rg_schema;

rgraph_status rg_schema_init(rg_schema *schema, const rgraph_table *table);
void rg_schema_list_arrays(rg_schema *schema, rg_arrays *list);

/* Validates a loaded schema of `cols` columns. */
bool rg_schema_is_valid(const rg_schema *schema, size_t cols);

/* Whether `shape` is unset, or is that of an image with `cols` values. */
bool rg_is_valid_image_shape(const uint64_t shape[3], size_t cols);

/* The memory that rg_schema_apply() makes a table point to. Must be zero-initialised. */
typedef struct rg_schema_buffers {
    rgraph_column *columns;
    bool *ignored_columns;
} rg_schema_buffers;

/* Sets the ignored columns and keeps_gaps of `table`, and its columns and image shape unless it has
 * them. Clear `buffers` even if this fails. */
rgraph_status rg_schema_apply(const rg_schema *schema, rgraph_table *table,
                              rg_schema_buffers *buffers);
void rg_schema_buffers_clear(rg_schema_buffers *buffers);

/* 0 unless `column` is a category that is not ignored. */
static inline uint32_t rg_get_used_level_count(const rgraph_table *table, size_t column)
{
    bool is_used = table->columns && table->columns[column].type == RGRAPH_COLUMN_CATEGORY &&
                   !(table->ignored_columns && table->ignored_columns[column]);
    return is_used ? table->columns[column].level_count : 0;
}

size_t rg_count_used_levels(const rgraph_table *table);

#endif

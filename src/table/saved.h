/* Serializes a table, except for its values, as named, checksummed sections. */
#ifndef TABLE_SAVED_H
#define TABLE_SAVED_H

#include "table/table.h"

typedef enum table_extent {
    TABLE_WHOLE,  /* everything but the values */
    TABLE_SCHEMA, /* what parsing and describing new rows needs; per row, only images' ids and
                     signatures */
} table_extent;

size_t table_get_saved_size(const table *data, table_extent extent);

/* Returns false if `write` returned false, or if an allocation failed. */
[[nodiscard]] bool table_save(const table *data, table_extent extent, rgraph_writer *write,
                              void *context);

/* Validates all input, and rejects corrupt data with PROBLEM_BAD_DATA. `bytes` must be aligned as
 * by malloc(), and must outlive the table. The matrix has the saved shape and nullptr values. */
[[nodiscard]] table *table_load(const void *bytes, size_t size, problem *error);

/* Like table_load(), for the format of 0.1.0. `ids` must outlive the table. */
[[nodiscard]] table *table_load_v1(const rgraph_matrix *shape, const json_t *description,
                                   row_ids ids, problem *error);

#endif

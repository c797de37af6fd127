/* Missing values: in a matrix, they are NaN or infinite. In new rows, a feature that the job
 * ignored is never missing. */
#ifndef TABLE_BUILDER_MISSING_H
#define TABLE_BUILDER_MISSING_H

#include "formats/parse_context.h"
#include "table/table.h"

/* The last sentence of an error about a missing value. */
#define MISSING_ADVICE                                                                             \
    "Fix it, or use missing=keep to score such rows on their other cells, missing=drop to leave "  \
    "them out, or missing=mean to fill them in."

/* Returns the first row >= `row` with a non-finite value, or matrix->rows. */
size_t missing_find_next_row(const rgraph_matrix *matrix, size_t row);

/* Finds the result's first missing value. False if there is none. */
bool missing_find(const parse_context *upload, size_t *row, size_t *feature);

/* Sets `feature` to NaN in every row of the result. */
[[nodiscard]] bool missing_fill_feature(parse_context *upload, size_t feature);

/* Applies the option `missing` to the finished result, and counts the rows that can be scored. The
 * readers implement missing=reject, because they know a value's location in the file. */
[[nodiscard]] bool missing_apply_policy(parse_context *upload, size_t *usable_rows);

#endif

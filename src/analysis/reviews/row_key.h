/* Identifies a row across datasets. Keys are stored, so their definition is fixed. */
#ifndef ANALYSIS_REVIEWS_ROW_KEY_H
#define ANALYSIS_REVIEWS_ROW_KEY_H

#include "table/table.h"

#include <rgraph/source.h>

/* Returns a hash of the id and the values of `row`. It does not depend on the row's position, the
 * order and the roles of the columns, the matrix's dtype, or the notation of a number.
 * `skipped_columns` has a flag for each source column, and is nullptr for a stored key. */
int64_t compute_row_key(const table *data, size_t row, const bool *skipped_columns);

static inline bool is_row_key_column(const rgraph_source_column *source)
{
    return !source->is_row_number && source->role != RGRAPH_ROLE_ID;
}

/* Returns NaN unless all of `text` is a number. */
double parse_plain_number(const char *text);

#endif

/* Writes a row's cells with their original values. A row can be very long, so it is written in
 * chunks. */
#ifndef ANALYSIS_WRITE_CELLS_H
#define ANALYSIS_WRITE_CELLS_H

#include "analysis/write/text.h"
#include "table/table.h"

/* Whether the cells of the source column `column` were kept. */
bool cells_has_column(const table *data, size_t column);

/* Appends the cell of such a column as it was sent. */
void cells_append_source(const table *data, size_t row, size_t column, const text_style *style,
                         GString *out);

/* Each function appends the next chunk, and returns whether there is more. `*cursor` starts and
 * ends at 0. `values` are those of the row, in the table's dtype. `all_columns` selects the source
 * columns instead of the features, and requires the table's values. */

/* Appends ,"values":[...] and, if missing=mean imputed any of them, ,"filled":[...] */
bool cells_append_json(const table *data, size_t row, const void *values, bool all_columns,
                       size_t *cursor, GString *out);

/* Appends a comma before each cell. An imputed cell is empty, as it was in the file. */
bool cells_append_csv(const table *data, size_t row, const void *values, bool all_columns,
                      size_t *cursor, GString *out);

/* Appends "columns":[...], with the names of the source columns. */
bool cells_append_json_names(const table *data, size_t *cursor, GString *out);

/* Appends a comma before each name, and " (data)" after a name that `is_reserved`. */
bool cells_append_csv_names(const table *data, bool all_columns,
                            bool (*is_reserved)(const char *name), size_t *cursor, GString *out);

#endif

/* Formats a table and its cells with the names, units and levels of the source file. */
#ifndef TABLE_DESCRIBE_H
#define TABLE_DESCRIBE_H

#include "table/table.h"

/* Returns a new object whose size is independent of the column count: the report, plus id_column,
 * label_column, classes (a count), missing and image_shape. */
json_t *table_build_summary(const table *data);

/* Appends the next chunk of `,"columns":[...],"ignored_columns":[...],"schema":[...]`, and returns
 * whether there is more. These lists can be very long. `*cursor` starts at 0. */
bool table_append_columns(const table *data, size_t *cursor, GString *out);

/* Formats any `value` of `feature`, such as an expected or a typical one, as a number, a level name
 * or an ISO date. NaN is null in JSON. The text form rounds to the column's precision. */
json_t *table_value_to_json(const table *data, size_t feature, double value);
void table_append_value(const table *data, size_t feature, double value, GString *out);

/* Formats a cell whose matrix entry is `value`. An invalid value or an unknown level gives its
 * text, and an infinity "inf" or "-inf". A missing or imputed value is null in JSON, and "missing"
 * as text. */
json_t *table_cell_to_json(const table *data, size_t row, size_t feature, double value);
void table_append_cell(const table *data, size_t row, size_t feature, double value, GString *out);

bool table_is_imputed(const table *data, size_t row, size_t feature);

/* Returns the text of an invalid value or an unknown level, or nullptr for any other cell. */
const char *table_get_invalid_text(const table *data, size_t row, size_t feature);

#endif

/* The wrong cells of a table, and their columns. A `column` here indexes its source columns. */
#ifndef ANALYSIS_CELL_ERRORS_H
#define ANALYSIS_CELL_ERRORS_H

#include "table/table.h"

#include <float.h>
#include <rgraph/cells.h>
#include <rgraph/source.h>

/* By default a cell is reported if it is more likely wrong than right. */
constexpr float DEFAULT_MIN_CELL_PROBABILITY = 0.5f + FLT_EPSILON / 2;

static inline bool cell_error_is_reported(const rgraph_cell_error *error)
{
    return error->probability >= DEFAULT_MIN_CELL_PROBABILITY;
}

/* Whether `column` is a feature of numbers or dates. */
bool is_numeric_feature(const table *data, size_t column);
bool cell_error_has_expected_number(const table *data, const rgraph_cell_error *error);
double get_feature_value(const table *data, size_t row, size_t feature);

/* Returns the length of `alternatives` or `predictors`. */
size_t count_related_columns(const int32_t columns[RGRAPH_MAX_RELATED_COLUMNS]);

/* Returns the name of `column`. For an unnamed one, formats its number in `buffer`. */
const char *get_column_name(const table *data, size_t column, char buffer[SCHEMA_NAME_BUFFER_SIZE]);

/* Sets `matches[column]` for each column that `text` names, or else for the one that it numbers.
 * Rejects an unknown column. */
[[nodiscard]] bool mark_columns(const table *data, const char *text, bool *matches, problem *error);

#endif

#include "analysis/cell_errors.h"

#include <math.h>
#include <stdio.h>

bool is_numeric_feature(const table *data, size_t column)
{
    int32_t feature = data->core.source_columns[column].feature;
    return feature != RGRAPH_NONE && table_get_feature(data, feature)->type != TYPE_CATEGORY;
}

bool cell_error_has_expected_number(const table *data, const rgraph_cell_error *error)
{
    return isfinite(error->expected_number) && is_numeric_feature(data, error->column);
}

double get_feature_value(const table *data, size_t row, size_t feature)
{
    size_t index = row * data->matrix.cols + feature;
    double value;
    rgraph_matrix_row(&(rgraph_matrix){data->matrix.dtype, index + 1, 1, data->matrix.values},
                      index, &value);
    return value;
}

size_t count_related_columns(const int32_t columns[RGRAPH_MAX_RELATED_COLUMNS])
{
    size_t count = 0;
    while (count < RGRAPH_MAX_RELATED_COLUMNS && columns[count] != RGRAPH_NONE)
        count++;
    return count;
}

const char *get_column_name(const table *data, size_t column, char buffer[SCHEMA_NAME_BUFFER_SIZE])
{
    if (*data->core.source_columns[column].name)
        return data->core.source_columns[column].name;
    snprintf(buffer, SCHEMA_NAME_BUFFER_SIZE, "%zu", column);
    return buffer;
}

bool mark_columns(const table *data, const char *text, bool *matches, problem *error)
{
    size_t count = data->core.source_column_count;
    bool is_name = false;
    for (size_t column = 0; column < count; column++)
        is_name |= matches[column] = g_str_equal(data->core.source_columns[column].name, text);
    if (is_name)
        return true;
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 0, SIZE_MAX, &number, nullptr) || number >= count)
        return problem_set(error, PROBLEM_BAD_PARAMETER,
                           "column must be the name or the number of one of the table's %zu "
                           "columns, not '%.100s'.",
                           count, text);
    matches[number] = true;
    return true;
}

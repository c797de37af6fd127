#include "table/splits.h"

#include <rgraph/source.h>
#include <string.h>

float *table_get_priorities(table *data, problem *error)
{
    if (!data->core.original_priority)
        data->core.original_priority =
            table_allocate(data, data->matrix.rows * sizeof(float), error);
    return (float *)data->core.original_priority;
}

const char *table_get_split(const table *data, size_t row)
{
    const int32_t *splits = data->splits.of_row;
    return splits && splits[row] != RGRAPH_NONE ? text_list_get(data->splits.names, splits[row])
                                                : nullptr;
}

static bool is_training_row(const table *data, size_t row)
{
    const char *split = table_get_split(data, row);
    return split && (!g_ascii_strcasecmp(split, "train") || !g_ascii_strcasecmp(split, "training"));
}

bool table_is_leaked(const table *data, size_t row, int32_t original)
{
    return original != RGRAPH_NONE && table_get_split(data, row) && !is_training_row(data, row) &&
           is_training_row(data, original);
}

bool table_set_splits(table *data, text_list row_splits, problem *error)
{
    float *priorities = table_get_priorities(data, error);
    if (!priorities ||
        !table_encode_texts(data, row_splits, &data->splits.names, &data->splits.of_row, error))
        return false;
    for (size_t row = 0; row < data->matrix.rows; row++)
        priorities[row] += is_training_row(data, row) * PRIORITY_TRAINING;
    return true;
}

bool table_read_split_column(table *data, problem *error)
{
    const rgraph_table *core = &data->core;
    size_t column = 0;
    while (column < core->source_column_count &&
           core->source_columns[column].role != RGRAPH_ROLE_SPLIT)
        column++;
    g_auto(text_builder) texts = {};
    for (size_t row = 0; column < core->source_column_count && row < core->matrix.rows; row++) {
        char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
        const char *text = rgraph_source_is_missing(core, column, row)
                               ? ""
                               : rgraph_source_get_text(core, column, row, buffer);
        g_autofree char *name = g_strstrip(g_strdup(text));
        if (!text_builder_add(&texts, name, strlen(name), error))
            return false;
    }
    text_list list;
    if (texts.count > 0 &&
        !(text_builder_finish(&texts, &list, error) && table_set_splits(data, list, error)))
        return false;
    for (size_t row = 0; row < core->matrix.rows; row++)
        if (is_training_row(data, row))
            return true;
    return problem_set(
        error, PROBLEM_BAD_DATA,
        "split_column must name a column of text in which the training rows have the "
        "value train or training.");
}

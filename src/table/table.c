#include "table/table.h"

#include "base/string_set.h"
#include "formats/number.h"

#include <string.h>

const char *get_row_id(row_ids ids, size_t row, char buffer[ROW_ID_BUFFER_SIZE])
{
    return ids.size > 0 ? text_list_get(ids, row)
                        : number_format_count(row, buffer + ROW_ID_BUFFER_SIZE);
}

const char *image_issue_to_string(image_issue issue)
{
    static const char *const names[ISSUE_COUNT] = {"blank",  "dark",     "bright",
                                                   "blurry", "odd_size", "unreadable"};
    return names[issue];
}

/* Memory -------------------------------------------------------------------------------------- */

table *table_new(void)
{
    table *data = g_new0(table, 1);
    data->report = json_object();
    data->blocks = g_array_new(FALSE, FALSE, sizeof(region));
    g_array_set_clear_func(data->blocks, (GDestroyNotify)region_clear);
    return data;
}

void table_free(table *data)
{
    if (!data)
        return;
    region_clear(&data->memory);
    g_array_unref(data->blocks);
    json_decref(data->report);
    g_free(data);
}

size_t table_get_memory_size(const table *data)
{
    size_t size = sizeof *data + data->memory.size + json_dumpb(data->report, nullptr, 0, 0);
    for (unsigned i = 0; i < data->blocks->len; i++)
        size += g_array_index(data->blocks, region, i).size;
    return size;
}

size_t table_get_values_size(const table *data)
{
    const uint64_t *offsets = data->thumbnail_offsets;
    return matrix_get_size(&data->matrix) + (offsets ? offsets[data->matrix.rows] : 0);
}

size_t table_locate_thumbnail(const table *data, size_t row, size_t *offset)
{
    const uint64_t *offsets = data->thumbnail_offsets;
    *offset = matrix_get_size(&data->matrix) + (offsets ? offsets[row] : 0);
    return offsets ? offsets[row + 1] - offsets[row] : 0;
}

void *table_adopt_region(table *data, region *memory)
{
    region block = region_steal(memory);
    g_array_append_val(data->blocks, block);
    return block.bytes;
}

void *table_allocate(table *data, size_t size, problem *error)
{
    g_auto(region) block = {};
    return region_allocate_zeros(&block, size, error) ? table_adopt_region(data, &block) : nullptr;
}

bool table_adopt_texts(table *data, text_builder *builder, text_list *list, problem *error)
{
    bool ok = text_builder_finish(builder, list, error);
    table_adopt_region(data, &builder->memory);
    text_builder_clear(builder);
    return ok;
}

/* Features ------------------------------------------------------------------------------------ */

const char *table_get_feature_name(const table *data, size_t feature)
{
    const table_schema *schema = &data->schema;
    return schema->has_names ? text_list_get(schema->names, data->features[feature].column)
                             : nullptr;
}

size_t table_get_feature_number(const table *data, size_t feature)
{
    return data->features ? data->features[feature].column : feature;
}

const schema_column *table_get_feature(const table *data, size_t feature)
{
    static const schema_column numeric_column = {.decimals = SCHEMA_UNKNOWN_DECIMALS};
    return data->features ? &data->schema.columns[data->features[feature].column] : &numeric_column;
}

const char *table_get_level(const table *data, size_t feature, double value)
{
    if (!(value >= 0 && value < table_get_feature(data, feature)->level_count))
        return nullptr;
    return text_list_get(data->schema.levels, data->features[feature].first_level + (size_t)value);
}

size_t table_find_level(const table *data, size_t feature, const char *text, size_t size)
{
    size_t count = table_get_feature(data, feature)->level_count;
    for (size_t low = 0, high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const char *level =
            text_list_get(data->schema.levels, data->features[feature].first_level + middle);
        int order = strncmp(level, text, size);
        if (order == 0 && level[size] == '\0')
            return middle;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return count;
}

const char *table_get_missing_marker(const table *data, size_t feature)
{
    return data->features ? schema_get_missing_marker(&data->schema, data->features[feature].column)
                          : nullptr;
}

/* Finishing ----------------------------------------------------------------------------------- */

static bool encode_labels(text_list row_labels, string_set *names, int32_t *classes, problem *error)
{
    for (size_t row = 0, rows = text_list_count(row_labels); row < rows; row++) {
        const char *label = text_list_get(row_labels, row);
        uint32_t index = 0;
        if (*label && !string_set_add(names, label, strlen(label), &index, error))
            return false;
        classes[row] = *label ? (int32_t)index : RGRAPH_NONE;
    }
    return true;
}

bool table_encode_texts(table *data, text_list texts, text_list *names, const int32_t **codes,
                        problem *error)
{
    size_t rows = text_list_count(texts);
    g_auto(string_set) distinct = {};
    g_auto(text_builder) sorted = {};
    g_auto(region) ranks = {};
    int32_t *indices = table_allocate(data, rows * sizeof *indices, error);
    bool ok = indices && encode_labels(texts, &distinct, indices, error) &&
              string_set_sort(&distinct, &sorted, &ranks, error) &&
              table_adopt_texts(data, &sorted, names, error);
    for (size_t row = 0; ok && row < rows; row++)
        if (indices[row] != RGRAPH_NONE)
            indices[row] = ((const int32_t *)ranks.bytes)[indices[row]];
    *codes = distinct.texts.count > 0 ? indices : nullptr;
    return ok;
}

bool table_set_labels(table *data, text_list row_labels, problem *error)
{
    return table_encode_texts(data, row_labels, &data->classes, &data->core.labels.of_row, error);
}

static const char **build_string_pointers(table *data, text_list list, problem *error)
{
    size_t count = text_list_count(list);
    const char **texts = (const char **)table_allocate(data, count * sizeof *texts, error);
    for (size_t i = 0; texts && i < count; i++)
        texts[i] = text_list_get(list, i);
    return texts;
}

static bool locate_features(table *data, problem *error)
{
    const table_schema *schema = &data->schema;
    feature_location *locations =
        table_allocate(data, data->matrix.cols * sizeof *locations, error);
    data->features = locations;
    for (uint32_t j = 0, levels = 0; locations && j < schema->count; j++) {
        if (schema->columns[j].role == ROLE_FEATURE)
            *locations++ = (feature_location){j, levels};
        levels += schema->columns[j].level_count;
    }
    return locations != nullptr;
}

static bool has_only_unnamed_numbers(const table *data)
{
    for (size_t i = 0; i < data->matrix.cols; i++)
        if (table_get_feature(data, i)->type != TYPE_NUMBER)
            return false;
    return !data->schema.has_names;
}

static bool describe_features(table *data, problem *error)
{
    static const rgraph_column_type types[TYPE_COUNT] = {[TYPE_CATEGORY] = RGRAPH_COLUMN_CATEGORY,
                                                         [TYPE_DATE] = RGRAPH_COLUMN_DATE};
    const char **levels = build_string_pointers(data, data->schema.levels, error);
    rgraph_column *columns = table_allocate(data, data->matrix.cols * sizeof *columns, error);
    if (!levels || !columns)
        return false;
    for (size_t i = 0; i < data->matrix.cols; i++) {
        const schema_column *column = table_get_feature(data, i);
        columns[i] = (rgraph_column){table_get_feature_name(data, i), types[column->type],
                                     column->level_count, levels + data->features[i].first_level};
    }
    data->core.columns = columns;
    return true;
}

bool table_finish(table *data, problem *error)
{
    rgraph_labels *labels = &data->core.labels;
    data->core.keeps_gaps = data->schema.missing == MISSING_KEEP;
    labels->count = text_list_count(data->classes);
    if (labels->count > 0 && !(labels->names = build_string_pointers(data, data->classes, error)))
        return false;
    if (schema_find_role(&data->schema, ROLE_FEATURE) == NO_COLUMN)
        return true;
    return locate_features(data, error) &&
           (has_only_unnamed_numbers(data) || describe_features(data, error));
}

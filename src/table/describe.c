/* A table's summary and its column lists. describe_cells.c formats its cells. */
#include "table/describe.h"

constexpr int CHUNK_BYTES = 16384;
constexpr int MAX_LISTED_SPLITS = 100;

static json_t *role_column_to_json(const table_schema *schema, column_role role)
{
    char buffer[SCHEMA_NAME_BUFFER_SIZE];
    size_t column = schema_find_role(schema, role);
    return column == NO_COLUMN ? json_null() : json_string(schema_get_name(schema, column, buffer));
}

/* Returns the number of rows by split, or nullptr if `data` has no splits or too many. */
static json_t *count_split_rows(const table *data)
{
    size_t counts[MAX_LISTED_SPLITS] = {}, split_count = text_list_count(data->splits.names);
    if (!data->splits.of_row || split_count > MAX_LISTED_SPLITS)
        return nullptr;
    for (size_t row = 0; row < data->matrix.rows; row++)
        if (data->splits.of_row[row] != RGRAPH_NONE)
            counts[data->splits.of_row[row]]++;
    json_t *list = json_array();
    for (size_t split = 0; split < split_count; split++)
        json_array_append_new(list, json_pack("{s:s, s:I}", "name",
                                              text_list_get(data->splits.names, split), "rows",
                                              (json_int_t)counts[split]));
    return list;
}

json_t *table_build_summary(const table *data)
{
    const size_t *dimensions = data->core.image_shape;
    json_t *summary = json_deep_copy(data->report);
    /* clang-format off */
    json_object_update_new(summary, json_pack("{s:o, s:o, s:I, s:s, s:o*, s:o?}",
        "id_column", role_column_to_json(&data->schema, ROLE_ID),
        "label_column", role_column_to_json(&data->schema, ROLE_LABEL),
        "classes", (json_int_t)text_list_count(data->classes),
        "missing", missing_policy_to_string(data->schema.missing),
        "splits", count_split_rows(data),
        "image_shape", dimensions[0] ? json_pack("[III]", (json_int_t)dimensions[0], (json_int_t)dimensions[1],
                                            (json_int_t)dimensions[2]) : nullptr));
    /* clang-format on */
    return summary;
}

/* Each list has a function that returns a column's entry, or nullptr to omit the column. */

static json_t *build_name_if_role(const table_schema *schema, size_t column, column_role role)
{
    char buffer[SCHEMA_NAME_BUFFER_SIZE];
    return schema->columns[column].role == role
               ? json_string(schema_get_name(schema, column, buffer))
               : nullptr;
}

static json_t *build_feature_entry(const table_schema *schema, size_t column)
{
    return build_name_if_role(schema, column, ROLE_FEATURE);
}

static json_t *build_ignored_entry(const table_schema *schema, size_t column)
{
    return build_name_if_role(schema, column, ROLE_IGNORED);
}

static json_t *build_schema_entry(const table_schema *schema, size_t index)
{
    const schema_column *column = &schema->columns[index];
    char buffer[SCHEMA_NAME_BUFFER_SIZE], unit[8] = "";
    g_unichar_to_utf8(column->unit, unit);
    /* clang-format off */
    return json_pack("{s:s, s:s, s:s, s:I, s:I, s:s*, s:o*, s:s*, s:s*}",
        "name", schema_get_name(schema, index, buffer),
        "type", column_type_to_string(column->type),
        "role", column_role_to_string(column->role),
        "missing", (json_int_t)column->missing_count,
        "invalid", (json_int_t)column->invalid_count,
        "reason", role_reason_to_string(column->reason),
        "levels", column->level_count ? json_integer(column->level_count) : nullptr,
        "unit", column->unit ? unit : *column->suffix ? column->suffix : nullptr,
        "gap_word", schema_get_missing_marker(schema, index));
    /* clang-format on */
}

static int append_bytes(const char *bytes, size_t size, void *out)
{
    g_string_append_len(out, bytes, size);
    return 0;
}

/* `*cursor / 2` counts steps: each list has one per column and two for its brackets. The lowest bit
 * of `*cursor` is set if the open list already has an entry. */
bool table_append_columns(const table *data, size_t *cursor, GString *out)
{
    const table_schema *schema = &data->schema;
    const struct {
        const char *key;
        json_t *(*build_entry)(const table_schema *, size_t);
        bool is_null;
    } lists[] = {
        {"columns", build_feature_entry, !schema->has_names},
        {"ignored_columns", build_ignored_entry, false},
        {"schema", build_schema_entry, schema->count == 0},
    };
    size_t steps_per_list = schema->count + 2, total = G_N_ELEMENTS(lists) * steps_per_list;
    size_t position = *cursor / 2, chunk_end = out->len + CHUNK_BYTES;
    bool has_entry = *cursor % 2;
    for (; position < total && out->len < chunk_end; position++) {
        size_t list = position / steps_per_list, step = position % steps_per_list;
        json_auto_t *entry = nullptr;
        if (step == 0) {
            g_string_append_printf(out, ",\"%s\":%s", lists[list].key,
                                   lists[list].is_null ? "null" : "[");
            has_entry = false;
        } else if (lists[list].is_null) {
            continue;
        } else if (step == steps_per_list - 1) {
            g_string_append_c(out, ']');
        } else if ((entry = lists[list].build_entry(schema, step - 1))) {
            g_string_append(out, has_entry ? "," : "");
            json_dump_callback(entry, append_bytes, out, JSON_COMPACT | JSON_ENCODE_ANY);
            has_entry = true;
        }
    }
    *cursor = 2 * position + has_entry;
    return position < total;
}

/* Version 1 described a table in JSON: `columns` had the feature names or null, and `id_column` and
 * `ignored_columns` the other columns' names. An unnamed column was identified by its number, which
 * is the only record of its position in the file. Every feature was numeric. */
#include "table/saved.h"

#include <string.h>

typedef struct converter {
    schema_column *columns;
    size_t unnamed_count; /* columns identified by number; they come first */
    text_builder names;
    problem *error;
} converter;

static bool add_column(converter *state, const char *name, column_role role)
{
    state->columns[state->names.count] =
        (schema_column){.type = role == ROLE_FEATURE ? TYPE_NUMBER : TYPE_TEXT,
                        .role = role,
                        .decimals = SCHEMA_UNKNOWN_DECIMALS};
    return text_builder_add(&state->names, name, strlen(name), state->error);
}

static bool parse_column_number(const char *name, guint64 *number)
{
    return g_ascii_string_to_unsigned(name, 10, 0, INT32_MAX, number, nullptr);
}

static bool add_non_feature(converter *state, const char *name, column_role role)
{
    guint64 number = 0;
    if (!parse_column_number(name, &number) || number >= state->unnamed_count)
        return add_column(state, name, role);
    state->columns[number].role = role;
    return true;
}

static const char *get_name(const json_t *names, size_t index)
{
    const char *name = json_string_value(json_array_get(names, index));
    return name ? name : "";
}

static size_t count_unnamed_columns(const char *id, const json_t *ignored)
{
    guint64 number = 0;
    size_t count = id && parse_column_number(id, &number);
    for (size_t i = 0; i < json_array_size(ignored); i++)
        count += parse_column_number(get_name(ignored, i), &number);
    return count;
}

static bool add_columns(converter *state, const json_t *features, const char *id,
                        const json_t *ignored)
{
    bool ok = true;
    for (size_t j = 0; ok && j < state->unnamed_count; j++) {
        char buffer[SCHEMA_NAME_BUFFER_SIZE];
        ok = add_column(state, schema_get_name(&(table_schema){}, j, buffer), ROLE_FEATURE);
    }
    ok = ok && (!id || add_non_feature(state, id, ROLE_ID));
    for (size_t i = 0; ok && i < json_array_size(features); i++)
        ok = add_column(state, get_name(features, i), ROLE_FEATURE);
    for (size_t i = 0; ok && i < json_array_size(ignored); i++)
        ok = add_non_feature(state, get_name(ignored, i), ROLE_IGNORED);
    return ok;
}

static bool convert_columns(table *data, const json_t *description, problem *error)
{
    table_schema *schema = &data->schema;
    const json_t *features = json_object_get(description, "columns");
    const json_t *ignored = json_object_get(description, "ignored_columns");
    const char *id = json_string_value(json_object_get(description, "id_column"));
    schema->has_names = json_is_array(features);
    size_t number_count = schema->has_names ? 0 : count_unnamed_columns(id, ignored);
    converter state = {.unnamed_count = number_count ? data->matrix.cols + number_count : 0,
                       .error = error};
    size_t max_columns =
        state.unnamed_count + json_array_size(features) + json_array_size(ignored) + 1;

    schema->columns = state.columns =
        table_allocate(data, max_columns * sizeof(schema_column), error);
    bool ok = state.columns && add_columns(&state, features, id, ignored);
    schema->count = state.names.count;
    schema->reordered = schema->has_names && schema->count > data->matrix.cols;
    ok = table_adopt_texts(data, &state.names, &schema->names, error) && ok;

    size_t feature_count = 0;
    for (size_t j = 0; j < schema->count; j++)
        feature_count += schema->columns[j].role == ROLE_FEATURE;
    return ok &&
           (feature_count == data->matrix.cols || (feature_count == 0 && !schema->has_names) ||
            problem_set(error, PROBLEM_BAD_DATA, "The list of the table's columns is damaged."));
}

static bool convert_description(table *data, const json_t *description, problem *error)
{
    static const char *const schema_keys[] = {"columns", "id_column", "ignored_columns",
                                              "image_shape"};
    json_object_update(data->report, (json_t *)description);
    for (size_t i = 0; i < G_N_ELEMENTS(schema_keys); i++)
        json_object_del(data->report, schema_keys[i]);

    const json_t *dimensions = json_object_get(description, "image_shape");
    for (size_t i = 0; i < G_N_ELEMENTS(data->core.image_shape); i++)
        data->core.image_shape[i] = json_integer_value(json_array_get(dimensions, i));
    const json_t *missing = json_object_get(json_object_get(description, "options"), "missing");
    missing_policy_parse(json_string_value(missing), &data->schema.missing);
    return convert_columns(data, description, error) && table_finish(data, error);
}

table *table_load_v1(const rgraph_matrix *shape, const json_t *description, row_ids ids,
                     problem *error)
{
    g_autoptr(table) data = table_new();
    data->matrix = *shape;
    data->ids = ids;
    if (!text_list_is_valid(ids) || (ids.size > 0 && text_list_count(ids) != shape->rows)) {
        problem_set(error, PROBLEM_BAD_DATA, "The list of the table's ids is damaged.");
        return nullptr;
    }
    return convert_description(data, description, error) ? g_steal_pointer(&data) : nullptr;
}

#include "table/columns/plan.h"

#include <stdio.h>
#include <string.h>

/* A table of only unnamed numeric columns has no schema if it is wider than this. */
constexpr int MAX_UNNAMED_SCHEMA_COLUMNS = 256;

static conversion choose_conversion(const column_plan *plan, const planned_column *column)
{
    static const conversion by_type[TYPE_COUNT] = {CONVERT_NUMBER, CONVERT_LEVEL, CONVERT_DATE,
                                                   CONVERT_LEVEL};
    role_reason reason = column->schema.reason;
    bool needs_values = reason == REASON_CONSTANT || reason == REASON_COUNTER ||
                        reason == REASON_FREE_TEXT || reason == REASON_EMPTY ||
                        (reason == REASON_KEY &&
                         (column->hint == HINT_SERIAL || column->hint == HINT_ROW_NUMBER)) ||
                        (reason == REASON_ARRAY_PRESENT && column->schema.type == TYPE_CATEGORY);
    bool is_encoded = plan->upload->reference_table ? column->encoded_index != NO_ENCODED_INDEX
                                                    : is_feature(column) || needs_values;
    return is_encoded ? by_type[column->schema.type] : CONVERT_NONE;
}

/* Returns whether any conversion changed. New rows use the reference table's feature indices. */
static bool assign_encoded_indices(column_plan *plan)
{
    const table *reference_table = plan->upload->reference_table;
    bool changed = false;
    plan->encoded_cols = reference_table ? reference_table->matrix.cols : 0;
    for (size_t j = 0; j < plan->header->count; j++) {
        planned_column *column = &plan->columns[j];
        conversion chosen = choose_conversion(plan, column);
        changed |= chosen != column->conversion;
        column->conversion = chosen;
        if (!reference_table)
            column->encoded_index =
                chosen == CONVERT_NONE ? NO_ENCODED_INDEX : plan->encoded_cols++;
    }
    return changed;
}

static void init_column(column_plan *plan, size_t index)
{
    const column_header *header = plan->header;
    bool may_be_index =
        header->has_feature_names && (index == 0 || plan->columns[index - 1].hint == HINT_INDEX);
    plan->columns[index] = (planned_column){
        .schema = {.decimals = SCHEMA_UNKNOWN_DECIMALS},
        .encoded_index = NO_ENCODED_INDEX,
        .missing_marker = NO_STRING,
        .reference_column = NO_REFERENCE,
        .boolean_values = {-1, -1},
        .hint = index == header->id_column
                    ? HINT_INDEX
                    : infer_name_hint(header_get_name(header, index), may_be_index)};
}

/* Exempts the feature array and its items from type and role inference. */
static void pin_array_columns(column_plan *plan)
{
    const column_header *header = plan->header;
    for (size_t j = 0; header->item_count > 0 && j < header->count; j++) {
        planned_column *column = &plan->columns[j];
        if (j == header->array_column)
            column->schema.role = ROLE_ARRAY;
        if (j == header->array_column || header_is_array_item(header, j))
            column->has_role = column->has_type = true;
    }
}

bool plan_init(column_plan *plan, parse_context *upload, const column_header *header)
{
    *plan = (column_plan){.upload = upload,
                          .header = header,
                          .id_column = header->has_explicit_ids ? header->id_column : NO_COLUMN,
                          .label_column = header->label_column};
    if (!region_resize(&plan->memory, header->count * sizeof *plan->columns, upload->error))
        return false;
    plan->columns = (planned_column *)plan->memory.bytes;
    for (size_t j = 0; j < header->count; j++)
        init_column(plan, j);
    if (!apply_column_options(plan))
        return false;
    pin_array_columns(plan);
    if (upload->reference_table && !match_by_header(plan))
        return false;
    assign_encoded_indices(plan);
    return true;
}

void plan_clear(column_plan *plan)
{
    region_clear(&plan->memory);
}

bool plan_is_recorded(const column_plan *plan, size_t column)
{
    const column_header *header = plan->header;
    bool is_matrix = plan->upload->options.image_shape[0] > 0 ||
                     (header->names.size == 0 && plan_is_schemaless(plan->upload, header->count));
    return column != header->array_column && !header_is_array_item(header, column) &&
           !(is_matrix && is_feature(&plan->columns[column]) &&
             plan->columns[column].conversion == CONVERT_NUMBER);
}

/* Hashes the units, the date notations and which columns are recorded. With the conversions, they
 * determine a pass's output. */
static uint64_t hash_notations(const column_plan *plan)
{
    uint64_t state[4] = {};
    for (size_t j = 0; j < plan->header->count; j++) {
        const planned_column *column = &plan->columns[j];
        state[1] = j;
        state[2] = hash_notation(column);
        state[3] = plan_is_recorded(plan, j);
        if (column->conversion != CONVERT_NONE || *column->expected_suffix.text)
            state[0] = hash_string(state, sizeof state);
    }
    return state[0];
}

bool plan_revise(column_plan *plan, const table_profile *profile, bool *changed)
{
    uint64_t notations = hash_notations(plan);
    infer_types(plan, profile);
    if (plan->upload->reference_table)
        match_by_types(plan);
    if (!infer_roles(plan, profile))
        return false;
    *changed = assign_encoded_indices(plan) || notations != hash_notations(plan);
    return true;
}

static bool check_features(const column_plan *plan)
{
    const column_header *header = plan->header;
    g_autoptr(GString) reasons = g_string_new(nullptr);
    bool has_lists = false;
    if (plan->upload->reference_table)
        return check_match(plan);
    for (size_t j = 0; j < header->count; j++) {
        role_reason reason = plan->columns[j].schema.reason;
        if (is_feature(&plan->columns[j]))
            return true;
        has_lists |= reason == REASON_NESTED;
        if (reason && reasons->len < 160) {
            g_autofree char *label = header_format_column(header, j);
            const char *text = role_reason_to_string(reason);
            g_string_append_printf(reasons, "%s %s is %.*s", reasons->len ? "," : ":", label,
                                   (int)strcspn(text, ":,"), text);
        }
    }
    return problem_set(plan->upload->error, PROBLEM_BAD_DATA,
                       "No column is usable as a feature%s. %s", reasons->str,
                       has_lists ? "Flatten the lists, so that each row is one list of numbers."
                                 : "Check the delimiter, or give a column's type in column_types.");
}

bool plan_check(const column_plan *plan, const table_profile *profile)
{
    return check_types(plan, profile) && check_features(plan);
}

bool plan_check_numeric(column_plan *plan)
{
    if (plan->upload->options.column_types && !plan->upload->reference_table)
        return problem_set(plan->upload->error, PROBLEM_BAD_PARAMETER,
                           "column_types is for tables. An array of numbers keeps its type, "
                           "so leave the option out, or send the table as CSV.");
    return check_features(plan);
}

size_t plan_find_source_column(const column_plan *plan, size_t feature)
{
    size_t j = 0;
    for (size_t feature_index = 0; j < plan->header->count; j++)
        if (plan->upload->reference_table
                ? plan->columns[j].encoded_index == feature
                : is_feature(&plan->columns[j]) && feature_index++ == feature)
            break;
    return j;
}

/* The schema ---------------------------------------------------------------------------------- */

static bool is_plain_matrix(const column_plan *plan, size_t feature_count)
{
    for (size_t j = 0; j < plan->header->count; j++)
        if (plan->columns[j].schema.type != TYPE_NUMBER)
            return false;
    return plan->header->names.size == 0 && feature_count == plan->header->count &&
           plan_is_schemaless(plan->upload, feature_count);
}

bool plan_is_schemaless(const parse_context *upload, size_t cols)
{
    return cols > MAX_UNNAMED_SCHEMA_COLUMNS || upload->options.image_shape[0] > 0;
}

/* A blank name is replaced with the column number, except for a non-feature in a named header, such
 * as an index. */
static bool add_name(const column_plan *plan, size_t column, text_builder *names)
{
    char buffer[SCHEMA_NAME_BUFFER_SIZE];
    const char *name = header_get_name(plan->header, column);
    if (!*name && (!plan->header->has_feature_names || is_feature(&plan->columns[column])))
        name = schema_get_name(&(table_schema){}, column, buffer);
    return text_builder_add(names, name, strlen(name), plan->upload->error);
}

static schema_column build_schema_column(const planned_column *planned)
{
    schema_column column = planned->schema;
    if (column.reason == REASON_FREE_TEXT && column.role != ROLE_ID && planned->is_mixed)
        column.reason = REASON_MIXED;
    if (column.role == ROLE_ID && column.reason == REASON_FREE_TEXT)
        column.reason = REASON_UNIQUE_TEXT;
    if (column.role == ROLE_LABEL)
        column.type = TYPE_CATEGORY;
    return column;
}

bool plan_build_schema(const column_plan *plan, table_schema *schema)
{
    const column_header *header = plan->header;
    table *result = plan->upload->result;
    g_auto(text_builder) names = {};
    schema_column *schema_columns = table_allocate(
        result, (header->count - header->item_count) * sizeof *schema_columns, plan->upload->error);
    if (!schema_columns)
        return false;
    schema->columns = schema_columns;
    schema->has_names = header->has_feature_names;
    for (size_t j = 0; j < header->count; j++) {
        if (header_is_array_item(header, j))
            continue;
        schema_columns[schema->count++] = build_schema_column(&plan->columns[j]);
        if (header->names.size > 0 && !add_name(plan, j, &names))
            return false;
    }
    return table_adopt_texts(result, &names, &schema->names, plan->upload->error);
}

bool plan_set_schema(const column_plan *plan, size_t feature_count)
{
    return plan->upload->reference_table || is_plain_matrix(plan, feature_count) ||
           plan_build_schema(plan, &plan->upload->result->schema);
}

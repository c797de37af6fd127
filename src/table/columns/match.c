/* Matches the columns of new rows to the reference table's features: by name if both have names,
 * else by position. A feature that the job ignored may be absent. */
#include "table/column_list.h"
#include "table/columns/plan.h"

#include <math.h>
#include <string.h>

constexpr int MAX_BOOLEAN_LEVELS = 3; /* such as no, yes and unknown */
constexpr int BOOLEAN_SAMPLE_ROWS = 256;

static bool is_required(const table *reference_table, size_t feature)
{
    return !reference_table->core.ignored_columns ||
           !reference_table->core.ignored_columns[feature];
}

static size_t count_required(const table *reference_table)
{
    size_t count = 0;
    for (size_t i = 0; i < reference_table->matrix.cols; i++)
        count += is_required(reference_table, i);
    return count;
}

static bool has_only_zeros_and_ones(const rgraph_matrix *matrix, size_t feature)
{
    rgraph_matrix cells = {matrix->dtype, matrix->rows * matrix->cols, 1, matrix->values};
    for (size_t row = 0; matrix->values && row < matrix->rows;
         row += matrix->rows / BOOLEAN_SAMPLE_ROWS + 1) {
        double value = 0;
        rgraph_matrix_row(&cells, row * matrix->cols + feature, &value);
        if (value != 0 && value != 1 && isfinite(value))
            return false;
    }
    return matrix->values;
}

/* A feature is boolean if it has only 0 and 1, or few levels with a false and a true among them. */
static void find_boolean_values(const table *reference_table, size_t feature, int8_t values[2])
{
    const schema_column *column = table_get_feature(reference_table, feature);
    if (column->type == TYPE_NUMBER && has_only_zeros_and_ones(&reference_table->matrix, feature))
        memcpy(values, (int8_t[]){0, 1}, 2);
    for (size_t level = 0; level < column->level_count && column->level_count <= MAX_BOOLEAN_LEVELS;
         level++) {
        const char *text = table_get_level(reference_table, feature, level);
        int boolean = cell_read_boolean(&(cell){.text = text, .size = strlen(text)});
        if (boolean >= 0)
            values[boolean] = level;
    }
    if (values[0] < 0 || values[1] < 0) /* F and M, or N and S */
        values[0] = values[1] = -1;
}

static void bind_feature(column_plan *plan, size_t index, size_t feature)
{
    planned_column *column = &plan->columns[index];
    const table *reference_table = plan->upload->reference_table;
    column->schema = *table_get_feature(reference_table, feature);
    if (reference_table->features)
        column->reference_column = reference_table->features[feature].column;
    if (plan_is_recorded(plan, index))
        find_boolean_values(reference_table, feature, column->boolean_values);
    column->encoded_index = feature;
    column->hint = HINT_NONE;
    column->has_role = column->has_type = true;
}

/* Gives column `index` the role of `reference_column`, which is not a feature. */
static void inherit_role(column_plan *plan, size_t index, size_t reference_column)
{
    planned_column *column = &plan->columns[index];
    const schema_column *reference =
        &plan->upload->reference_table->schema.columns[reference_column];
    bool is_id = reference->role == ROLE_ID;
    column->reference_column = reference_column;
    column->schema.flags |= reference->flags;
    if (column->has_role || column->hint == HINT_INDEX)
        return;
    column->has_role = true;
    column->schema.role = is_id && plan->id_column == NO_COLUMN ? ROLE_ID : ROLE_IGNORED;
    plan->id_column = column->schema.role == ROLE_ID ? index : plan->id_column;
}

/* By name ------------------------------------------------------------------------------------- */

/* Returns the first column called `name`, or NO_COLUMN. A column with a blank name is matched by
 * its number. */
static size_t find_by_name(const column_plan *plan, const column_finder *file_columns,
                           const char *name)
{
    size_t j = column_finder_find_name(file_columns, name);
    if (j == NO_COLUMN) {
        j = column_finder_find(file_columns, name);
        j = j != NO_COLUMN && plan->header->has_feature_names && !*header_get_name(plan->header, j)
                ? j
                : NO_COLUMN;
    }
    return j;
}

static bool match_names(column_plan *plan, bool binds_features)
{
    const table_schema *reference_schema = &plan->upload->reference_table->schema;
    g_auto(column_finder)
        file_columns = {.names = plan->header->names, .count = plan->header->count};
    if (!column_finder_build_index(&file_columns, plan->upload->error))
        return false;
    for (size_t k = 0, feature = 0; k < text_list_count(reference_schema->names); k++) {
        const char *name = text_list_get(reference_schema->names, k);
        size_t j = find_by_name(plan, &file_columns, name);
        bool is_reference_feature = reference_schema->columns[k].role == ROLE_FEATURE;
        if (j != NO_COLUMN && is_reference_feature && plan->columns[j].has_role)
            j = NO_COLUMN;
        if (j != NO_COLUMN && is_reference_feature && binds_features)
            bind_feature(plan, j, feature);
        else if (j != NO_COLUMN && !is_reference_feature)
            inherit_role(plan, j, k);
        if (j != NO_COLUMN) /* columns with the same name are matched in order */
            column_finder_skip(&file_columns, j);
        feature += is_reference_feature;
    }
    plan->is_matched = binds_features;
    return true;
}

/* By position --------------------------------------------------------------------------------- */

typedef bool column_predicate(const column_plan *plan, size_t column);

static bool is_unassigned(const column_plan *plan, size_t column)
{
    const column_header *header = plan->header;
    if (header->item_count > 0)
        return header_is_array_item(header, column) && is_feature(&plan->columns[column]);
    return !plan->columns[column].has_role && plan->columns[column].hint != HINT_INDEX &&
           plan->columns[column].hint != HINT_ID;
}

static bool is_unassigned_numeric(const column_plan *plan, size_t column)
{
    column_type type = plan->columns[column].schema.type;
    return is_unassigned(plan, column) && type != TYPE_TEXT && type != TYPE_CATEGORY;
}

static size_t count_columns(const column_plan *plan, column_predicate *predicate)
{
    size_t count = 0;
    for (size_t j = 0; j < plan->header->count; j++)
        count += predicate(plan, j);
    return count;
}

/* Matches the columns that satisfy `predicate` in order, if their count equals that of all features
 * or of the required ones. */
static void match_in_order(column_plan *plan, column_predicate *predicate)
{
    const table *reference_table = plan->upload->reference_table;
    size_t count = count_columns(plan, predicate), feature = 0;
    plan->is_matched =
        count == reference_table->matrix.cols || count == count_required(reference_table);
    for (size_t j = 0; plan->is_matched && j < plan->header->count; j++) {
        if (!predicate(plan, j))
            continue;
        while (count < reference_table->matrix.cols && !is_required(reference_table, feature))
            feature++;
        bind_feature(plan, j, feature++);
    }
}

/* Matches a file that has all of the reference table's columns, including non-features. */
static void match_full_schema(column_plan *plan)
{
    const table *reference_table = plan->upload->reference_table;
    const column_header *header = plan->header;
    size_t width = header->count - header->side_list_count;
    if (!reference_table->features || reference_table->schema.reordered || header->item_count > 0 ||
        (width != reference_table->schema.count && header->count != reference_table->schema.count))
        return;
    for (size_t i = 0; i < reference_table->matrix.cols; i++)
        if (plan->columns[reference_table->features[i].column].has_role)
            return;
    for (size_t j = 0, feature = 0; j < reference_table->schema.count; j++) {
        if (reference_table->schema.columns[j].role == ROLE_FEATURE)
            bind_feature(plan, j, feature++);
        else
            inherit_role(plan, j, j);
    }
    plan->is_matched = true;
}

bool match_by_header(column_plan *plan)
{
    bool both_have_names =
        plan->header->has_feature_names && plan->upload->reference_table->schema.has_names;
    if (plan->header->names.size > 0 && !match_names(plan, both_have_names))
        return false;
    if (!plan->is_matched)
        match_in_order(plan, is_unassigned);
    if (!plan->is_matched)
        match_full_schema(plan);
    return true;
}

void match_by_types(column_plan *plan)
{
    if (!plan->is_matched)
        match_in_order(plan, is_unassigned_numeric);
}

/* Validation ---------------------------------------------------------------------------------- */

/* Returns the name of a numeric column that is not in the reference table, or nullptr. Extra
 * columns of other types are ignored. */
static const char *find_extra_column(const column_plan *plan)
{
    for (size_t j = 0; j < plan->header->count; j++) {
        const planned_column *column = &plan->columns[j];
        if (!column->has_role && is_feature(column) && column->schema.type == TYPE_NUMBER)
            return header_get_name(plan->header, j);
    }
    return nullptr;
}

static const char *find_absent_feature(const column_plan *plan, size_t *absent_count)
{
    const table *reference_table = plan->upload->reference_table;
    g_autofree bool *is_present = g_new0(bool, reference_table->matrix.cols);
    for (size_t j = 0; j < plan->header->count; j++)
        if (plan->columns[j].encoded_index != NO_ENCODED_INDEX)
            is_present[plan->columns[j].encoded_index] = true;
    const char *name = nullptr;
    for (size_t i = reference_table->matrix.cols; i-- > 0;) {
        if (!is_present[i] && is_required(reference_table, i)) {
            name = table_get_feature_name(reference_table, i);
            ++*absent_count;
        }
    }
    return name;
}

/* In JSON records an absent key is a missing value, unless an unmatched key suggests a
 * misspelling. */
static bool can_omit_features(const column_plan *plan, size_t absent_count)
{
    for (size_t j = 0; j < plan->header->count; j++)
        if (!plan->columns[j].has_role && plan->columns[j].hint == HINT_NONE)
            return false;
    return plan->header->has_optional_keys && plan->upload->options.missing != MISSING_REJECT &&
           2 * absent_count <= count_required(plan->upload->reference_table);
}

bool check_match(const column_plan *plan)
{
    problem *error = plan->upload->error;
    if (!plan->is_matched)
        return problem_set(error, PROBLEM_BAD_DATA,
                           "The new rows have %zu feature column%s, but the dataset has %zu. Send "
                           "the same columns in the same order.",
                           COUNT_AND_PLURAL(count_columns(plan, is_unassigned_numeric)),
                           plan->upload->reference_table->matrix.cols);
    size_t absent_count = 0;
    const char *extra = find_extra_column(plan), *absent = find_absent_feature(plan, &absent_count);
    if (!extra && (!absent || can_omit_features(plan, absent_count)))
        return true;

    g_autoptr(GString) cause = g_string_new(nullptr);
    if (absent)
        g_string_printf(cause, "lack the dataset's column \"%.60s\"%s", absent,
                        extra ? ", and " : "");
    if (extra)
        g_string_append_printf(cause, "have a column \"%.60s\" that is not in the dataset", extra);
    return problem_set(error, PROBLEM_BAD_DATA,
                       "The new rows %s. Send the dataset's columns under the same names, and "
                       "leave others out with ignore_columns.",
                       cause->str);
}

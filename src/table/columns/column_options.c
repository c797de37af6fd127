/* The options that name columns: ignore_columns, column_types, label_column, id_column and
 * split_column. If two name the same column, the later in this list takes precedence. */
#include "table/column_list.h"
#include "table/columns/plan.h"

#include <string.h>

typedef struct option_context {
    column_plan *plan;
    column_finder file_columns;
    column_finder reference_columns; /* empty unless new rows are being read */
    problem *error;
} option_context;

static void pin_role(planned_column *column, column_role role)
{
    column->schema.role = role;
    column->has_role = true;
}

/* A name found only in the reference table gives NO_COLUMN without an error, so the same options
 * are valid for a dataset and its new rows. */
static bool find_column(const option_context *context, const char *option, const char *name,
                        size_t *column)
{
    *column = column_finder_find(&context->file_columns, name);
    return *column != NO_COLUMN ||
           column_finder_find(&context->reference_columns, name) != NO_COLUMN ||
           column_finder_reject(&context->file_columns, option, name, context->error);
}

static bool apply_ignore_columns(option_context *context, const char *list)
{
    g_auto(GStrv) names = column_list_split(&context->file_columns, list);
    for (char **name = names; *name; name++) {
        size_t j = 0;
        if (!find_column(context, "ignore_columns", *name, &j))
            return false;
        for (; j != NO_COLUMN; j = column_finder_pop_next(&context->file_columns, *name, j)) {
            pin_role(&context->plan->columns[j], ROLE_IGNORED);
            context->plan->columns[j].schema.flags |= COLUMN_EXCLUDED;
        }
    }
    return true;
}

/* Consumes "name:type" from `*list` and returns the name, which may contain commas and colons. */
static char *parse_typed_name(const char **list, column_type *type)
{
    for (const char *colon = *list; (colon = strchr(colon, ':')); colon++) {
        const char *end = strchrnul(colon, ',');
        cell type_name = cell_trim(&(cell){.text = colon + 1, .size = end - colon - 1});
        for (*type = 0; *type < TYPE_COUNT; ++*type) {
            if (cell_equals_ignore_case(&type_name, column_type_to_string(*type))) {
                char *name = g_strstrip(g_strndup(*list, colon - *list));
                *list = end + strspn(end, ", ");
                return name;
            }
        }
    }
    return nullptr;
}

static bool apply_column_types(option_context *context, const char *list)
{
    while (list && *list) {
        column_type type = 0;
        size_t j = 0;
        g_autofree char *name = parse_typed_name(&list, &type);
        if (!name)
            return problem_set(context->error, PROBLEM_BAD_PARAMETER,
                               "column_types must list NAME:TYPE, where TYPE is number, category, "
                               "date or text, but it has \"%.60s\".",
                               list);
        if (!find_column(context, "column_types", name, &j))
            return false;
        /* New rows take their features' types from the reference table. */
        for (; j != NO_COLUMN && !context->plan->upload->reference_table;
             j = column_finder_pop_next(&context->file_columns, name, j)) {
            planned_column *column = &context->plan->columns[j];
            if (header_is_array_item(context->plan->header, j))
                continue;
            column->schema.type = type;
            column->has_type = true;
            if (!column->has_role && (type == TYPE_TEXT || context->plan->header->item_count == 0))
                pin_role(column, type == TYPE_TEXT ? ROLE_IGNORED : ROLE_FEATURE);
        }
    }
    return true;
}

/* Assigns `role` to the column `name` or, if `name` is nullptr, to the format's default
 * `*column`. */
static bool apply_role_option(const option_context *context, const char *option, const char *name,
                              column_role role, size_t *column)
{
    planned_column *columns = context->plan->columns;
    size_t default_column = *column;
    if (default_column != NO_COLUMN && (name || columns[default_column].has_role)) {
        pin_role(&columns[default_column], ROLE_IGNORED);
        *column = NO_COLUMN;
    }
    if (name && !find_column(context, option, name, column))
        return false;
    if (*column == NO_COLUMN)
        return true;
    if (header_is_array_item(context->plan->header, *column) ||
        *column == context->plan->header->array_column)
        return problem_set(
            context->error, PROBLEM_BAD_PARAMETER,
            "%s names the array of features, or one of its values. Name another key of the record.",
            option);
    pin_role(&columns[*column], role);
    return true;
}

static bool apply_split_column(const option_context *context, const char *name)
{
    size_t j = NO_COLUMN;
    if (name && !find_column(context, "split_column", name, &j))
        return false;
    if (j == NO_COLUMN)
        return true;
    if (j == context->plan->id_column || j == context->plan->label_column)
        return problem_set(context->error, PROBLEM_BAD_PARAMETER,
                           "split_column must not name the column of the ids or of the labels.");
    if (!apply_role_option(context, "split_column", name, ROLE_IGNORED, &(size_t){NO_COLUMN}))
        return false;
    context->plan->columns[j].schema.flags |= COLUMN_SPLIT | COLUMN_EXCLUDED;
    return true;
}

static bool apply_each_option(option_context *context)
{
    column_plan *plan = context->plan;
    const upload_options *options = &plan->upload->options;
    if (upload_has_column_options(options) &&
        !(column_finder_build_index(&context->file_columns, context->error) &&
          column_finder_build_index(&context->reference_columns, context->error)))
        return false;
    if (!apply_ignore_columns(context, options->ignore_columns) ||
        !apply_column_types(context, options->column_types) ||
        !apply_role_option(context, "label_column", options->label_column, ROLE_LABEL,
                           &plan->label_column) ||
        !apply_role_option(context, "id_column", options->id_column, ROLE_ID, &plan->id_column) ||
        !apply_split_column(context, options->split_column))
        return false;
    return plan->id_column != plan->label_column || plan->id_column == NO_COLUMN ||
           problem_set(context->error, PROBLEM_BAD_PARAMETER,
                       "One column cannot give both the ids and the labels. Name another in "
                       "id_column or label_column.");
}

bool apply_column_options(column_plan *plan)
{
    const column_header *header = plan->header;
    const table *reference_table = plan->upload->reference_table;
    option_context context = {.plan = plan,
                              .file_columns = {.names = header->names, .count = header->count},
                              .error = plan->upload->error};
    if (reference_table)
        context.reference_columns = (column_finder){.names = reference_table->schema.names,
                                                    .count = reference_table->schema.count};
    bool ok = apply_each_option(&context);
    column_finder_clear(&context.file_columns);
    column_finder_clear(&context.reference_columns);
    return ok;
}

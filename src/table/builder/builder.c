/* Types and roles are inferred from all of a column's cells, so they do not depend on row order.
 * Most files are still read once: a preview of the first rows gives a plan, one pass converts all
 * rows with it, and another pass runs only if that pass changes the plan. */
#include "table/builder/pass.h"

#include "table/builder/missing.h"
#include "table/column_list.h"

constexpr int MAX_PREVIEWS = 3;
constexpr int MAX_PASSES = 10;

static bool converge_plan(row_pass *pass, column_plan *plan, row_source *source)
{
    problem *error = plan->upload->error;
    size_t preview_count = 0, pass_count = 0;
    table_profile profile = {};
    for (bool changed = true; changed || !pass->at_end;) {
        bool is_preview = changed && pass_count == 0 && preview_count++ < MAX_PREVIEWS;
        if (!is_preview && ++pass_count > MAX_PASSES)
            return problem_set(
                error, PROBLEM_BAD_DATA,
                "Type inference did not converge in %d passes. Give the types in column_types.",
                MAX_PASSES);
        pass_clear(pass);
        if (!pass_run(pass, plan, source, is_preview))
            return false;
        if (pass->cursor.rows == 0)
            return problem_set(error, PROBLEM_BAD_DATA,
                               "The data has no rows. Send one for each item.");
        source->start.decimal_mark = pass->cursor.decimal_mark;
        profile = (table_profile){pass->cursor.rows, pass->at_end, pass->counts, pass->dictionaries,
                                  &pass->matrix};
        if (!plan_revise(plan, &profile, &changed))
            return false;
    }
    return plan_check(plan, &profile);
}

/* Implements missing=reject. Parses the row again to report its line number and the cell's text. */
static bool reject_missing(const column_plan *plan, const row_source *source)
{
    parse_context *upload = plan->upload;
    size_t row_index = 0, feature = 0;
    if (!missing_find(upload, &row_index, &feature))
        return true;
    g_auto(cell_row) row = {};
    row_cursor cursor = source->start;
    do {
        if (!row_source_load(source, cursor.position, cursor.position + 1) ||
            source->read_row(source->state, &cursor, &row, upload->error) != ROW_READ)
            return false;
    } while (cursor.rows <= row_index);

    size_t column = plan_find_source_column(plan, feature);
    const cell *field = &row.cells[column];
    g_autofree char *label = header_format_column(plan->header, column);
    g_autofree char *line = row.line ? g_strdup_printf(" (line %zu)", row.line) : g_strdup("");
    const char *cause = field->kind == CELL_MISSING ? "missing or not finite"
                        : plan->columns[column].conversion == CONVERT_DATE
                            ? "not a date like the rest of its column"
                        : field->kind == CELL_TEXT ? "text in a column of numbers"
                                                   : "not a number like the rest of its column";
    if (field->kind == CELL_EMPTY)
        return problem_set(upload->error, PROBLEM_BAD_DATA,
                           "The value at row %zu%s, column %s is missing. " MISSING_ADVICE,
                           row_index, line, label);
    return problem_set(
        upload->error, PROBLEM_BAD_DATA,
        "The value at row %zu%s, column %s is \"%.*s\", which is %s. " MISSING_ADVICE, row_index,
        line, label, CELL_EXCERPT(field), cause);
}

bool builder_read_rows(parse_context *upload, const column_header *header, const row_source *source,
                       row_cursor *end)
{
    g_auto(column_plan) plan = {};
    row_source rows = *source;
    upload->has_cells = true;
    [[gnu::cleanup(pass_clear)]] row_pass pass = {};
    bool ok = plan_init(&plan, upload, header) && converge_plan(&pass, &plan, &rows) &&
              pass_finish(&pass) &&
              (upload->options.missing != MISSING_REJECT || reject_missing(&plan, &rows));
    *end = pass.cursor;
    return ok;
}

bool builder_is_ignored(const parse_context *upload, const char *name)
{
    const table *reference_table = upload->reference_table;
    for (size_t j = 0; reference_table && j < text_list_count(reference_table->schema.names); j++)
        if (reference_table->schema.columns[j].role == ROLE_IGNORED &&
            g_str_equal(text_list_get(reference_table->schema.names, j), name))
            return true;
    g_auto(GStrv) names = column_list_split(&(column_finder){}, upload->options.ignore_columns);
    return g_strv_contains((const char *const *)names, name);
}

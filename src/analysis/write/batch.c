#include "analysis/write/batch.h"

#include "analysis/write/cell_reason.h"
#include "analysis/write/drift.h"
#include "analysis/write/reason.h"

#include <rgraph/source.h>

/* Returns nullptr if `column`, an index among the file's columns, has no name or is NO_COLUMN. */
static const char *find_column_name(const table *data, size_t column)
{
    const char *name = column < text_list_count(data->schema.names)
                           ? text_list_get(data->schema.names, column)
                           : "";
    return *name ? name : nullptr;
}

static GString *start_message(const table *data, size_t column)
{
    GString *message = g_string_new(nullptr);
    if (column != NO_COLUMN)
        reason_append_name(find_column_name(data, column), column, message);
    return message;
}

static void add_failure(const batch_report *report, const char *code, size_t column,
                        const char *message, json_t *failures)
{
    /* clang-format off */
    json_array_append_new(failures, json_pack("{s:s, s:s, s:o, s:s?}",
        "code", code,
        "message", message,
        "column", column == NO_COLUMN ? json_null() : json_integer((json_int_t)column),
        "name", find_column_name(report->reference, column)));
    /* clang-format on */
}

static void append_cell_error(const batch_report *report, const rgraph_defect *defect, GString *out)
{
    size_t count = 0;
    const rgraph_cell_error *errors =
        rgraph_find_cell_errors(report->rows->cell_errors, defect->row, &count);
    for (size_t i = 0; i < count; i++)
        if (report->rows->data->core.source_columns[errors[i].column].reference == defect->column)
            cell_reason_append_error(report->rows, &errors[i], out);
}

static void add_defect(const batch_report *report, const rgraph_defect *defect, json_t *failures)
{
    static const char *const phrases[RGRAPH_DEFECT_COUNT] = {
        [RGRAPH_DEFECT_COLUMN_ABSENT] = " is absent",
        [RGRAPH_DEFECT_COLUMN_EMPTY] = " is missing",
        [RGRAPH_DEFECT_REPEATED_KEYS] = " is repeated",
        [RGRAPH_DEFECT_REPEATED_ROWS] = "the whole row is repeated",
        [RGRAPH_DEFECT_DROPPED_ROWS] = "a missing or invalid value prevents a score",
        [RGRAPH_DEFECT_WRONG_CELLS] = " is almost surely wrong",
    };
    size_t column = defect->column == RGRAPH_NONE ? NO_COLUMN : (size_t)defect->column;
    g_autoptr(GString) message = start_message(report->reference, column);
    g_string_append(message, phrases[defect->kind]);
    if (defect->kind != RGRAPH_DEFECT_COLUMN_ABSENT)
        drift_append_fractions(defect->share, defect->reference_share, "", message);
    if (defect->kind == RGRAPH_DEFECT_REPEATED_KEYS) {
        g_string_append(message, ": for one, ");
        drift_append_cell(report, defect->row, column, message);
    } else if (defect->kind == RGRAPH_DEFECT_REPEATED_ROWS) {
        g_string_append_printf(message, ": for one, row %zu", defect->row);
    } else if (defect->kind == RGRAPH_DEFECT_WRONG_CELLS) {
        g_string_append_printf(message, ": in row %zu, ", defect->row);
        append_cell_error(report, defect, message);
    }
    add_failure(report, rgraph_defect_name(defect->kind), column, message->str, failures);
}

static bool is_absent_or_empty(const batch_report *report, size_t column)
{
    for (size_t i = 0; i < report->defects.count; i++)
        if ((size_t)report->defects.items[i].column == column &&
            report->defects.items[i].kind <= RGRAPH_DEFECT_COLUMN_EMPTY)
            return true;
    return false;
}

/* Adds a failure for the drift of the file's `column`, unless a defect says the same. Returns the
 * message. */
static GString *add_drift(const batch_report *report, const rgraph_moved_column *drifted,
                          size_t column, json_t *failures)
{
    GString *message = start_message(report->reference, column);
    drift_append_change(report, drifted, message);
    if (!is_absent_or_empty(report, column))
        add_failure(report, "drift", column, message->str, failures);
    return message;
}

json_t *batch_report_to_json(const batch_report *report)
{
    const rgraph_drift *drift = &report->drift;
    json_t *columns = json_array(), *failures = json_array();
    for (size_t i = 0; i < report->defects.count; i++)
        add_defect(report, &report->defects.items[i], failures);
    for (size_t i = 0; i < drift->moved_count; i++) {
        const rgraph_moved_column *drifted = &drift->moved[i];
        g_autoptr(GString) message =
            add_drift(report, drifted, table_get_feature_number(report->reference, drifted->column),
                      failures);
        /* clang-format off */
        json_array_append_new(columns, json_pack("{s:I, s:s?, s:s, s:f, s:s}",
            "column", (json_int_t)drifted->column,
            "name", table_get_feature_name(report->reference, drifted->column),
            "change", rgraph_change_name(drifted->change),
            "p_value", drifted->p_value,
            "message", message->str));
        /* clang-format on */
    }
    for (size_t i = 0; i < drift->moved_source_count; i++)
        g_string_free(
            add_drift(report, &drift->moved_source[i], drift->moved_source[i].column, failures),
            TRUE);
    if (drift->has_excess_outliers)
        add_failure(report, "drift", NO_COLUMN,
                    "far more rows are outliers than in a batch like the reference", failures);
    /* clang-format off */
    return json_pack("{s:I, s:I, s:f, s:b, s:o, s:b, s:f, s:o, s:I}",
        "rows", (json_int_t)report->scored_count,
        "flagged", (json_int_t)report->flagged_count,
        "expected", report->expected_count,
        "passed", report->has_passed,
        "failures", failures,
        "drift", drift->drifted,
        "p_value", drift->p_value,
        "columns", columns,
        "columns_total", (json_int_t)drift->moved_total);
    /* clang-format on */
}

json_t *batch_add_warnings(const batch_report *report, json_t *warnings)
{
    const rgraph_table *batch = &report->rows->data->core;
    const char *first_name = nullptr;
    size_t count = 0;
    for (size_t index = batch->source_column_count; index-- > 0;) {
        const rgraph_source_column *source = &batch->source_columns[index];
        bool is_index = index == 0 && !*source->name; /* as pandas and R write it */
        if (source->reference == RGRAPH_NONE && source->role == RGRAPH_ROLE_OTHER && !is_index) {
            first_name = source->name;
            count++;
        }
    }
    if (count == 0)
        return warnings;
    g_autoptr(GString) message = g_string_new("The reference lacks the column ");
    reason_append_quoted(first_name, message);
    if (count > 1)
        g_string_append_printf(message, " and %zu more", count - 1);
    g_string_append(message, ". A model checks only the columns that it was published with.");
    warnings = warnings ? warnings : json_array();
    json_array_append_new(
        warnings, json_pack("{s:s, s:s}", "code", "unexpected_columns", "message", message->str));
    return warnings;
}

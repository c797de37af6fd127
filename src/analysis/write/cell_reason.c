/* A sentence is "<column> is <value>", followed by clauses that each start with a comma. */
#include "analysis/write/cell_reason.h"

#include "analysis/write/reason.h"
#include "table/describe.h"

#include <math.h>

constexpr int MIN_SUGGESTION_DEVIATION = 3;
constexpr int MAX_NUMBER_LENGTH = 8;
constexpr int MAX_COMPARED_NAMES = 1024;
constexpr size_t MAX_COMMON_PREFIX = 60; /* bytes */
constexpr double MIN_RELATIVE_DIFFERENCE = 0.01;

/* Clauses ------------------------------------------------------------------------------------- */

/* Appends the value as in the file, unless it has the many digits of a computed number. It is then
 * rounded like the expected value, if the two remain distinguishable. */
static void append_number(const table *data, size_t row, const rgraph_deviation *cell, GString *out)
{
    size_t start = out->len;
    table_append_cell(data, row, cell->column, cell->value, out);
    bool is_long = table_get_feature(data, cell->column)->decimals == SCHEMA_UNKNOWN_DECIMALS &&
                   out->len - start > MAX_NUMBER_LENGTH;
    if (is_long &&
        fabs(cell->value - cell->expected) > MIN_RELATIVE_DIFFERENCE * fabs(cell->value)) {
        g_string_truncate(out, start);
        table_append_value(data, cell->column, cell->value, out);
    }
}

static void append_value(const table *data, size_t row, const rgraph_deviation *cell, GString *out)
{
    const char *invalid_text = table_get_invalid_text(data, row, cell->column);
    if (invalid_text)
        reason_append_quoted(invalid_text, out);
    else if (table_get_feature(data, cell->column)->type == TYPE_CATEGORY)
        reason_append_value(data, cell->column, cell->value, out);
    else
        append_number(data, row, cell, out);
}

/* Names a feature, or a source column. */
typedef void name_writer(const table *data, size_t index, GString *out);

static void append_names(const table *data, const int32_t *indices, size_t count,
                         name_writer *write_name, GString *out)
{
    for (size_t i = 0; i < count; i++)
        write_name(data, indices[i], g_string_append(out, reason_get_separator(i, count)));
}

/* The suggested value follows. */
static void append_predictors(const table *data, const int32_t *predictors, size_t count,
                              name_writer *write_name, GString *out)
{
    g_string_append(out, count ? ", where " : ", where the other cells");
    append_names(data, predictors, count, write_name, out);
    g_string_append(out, count == 1 ? " suggests " : " suggest ");
}

static void append_extreme(const table *data, const rgraph_deviation *cell, GString *out)
{
    bool is_date = table_get_feature(data, cell->column)->type == TYPE_DATE;
    if (cell->value > cell->typical)
        g_string_append(out, is_date ? ", far later than" : ", far above");
    else
        g_string_append(out, is_date ? ", far earlier than" : ", far below");
    g_string_append(out, " the typical ");
    reason_append_value(data, cell->column, cell->typical, out);
}

static void append_invalid(const table *data, size_t row, size_t feature, GString *out)
{
    const schema_column *column = table_get_feature(data, feature);
    g_string_append_printf(out, ", which is not a %s%s%s",
                           column->dates == DATES_TIME_OF_DAY           ? "time of day"
                           : column->type == TYPE_DATE                  ? "date"
                           : table_get_invalid_text(data, row, feature) ? "number"
                                                                        : "finite number",
                           *column->suffix ? " in " : "", column->suffix);
}

/* The cell that explains a row's score -------------------------------------------------------- */

static void append_rarity(const scored_rows *rows, size_t count, GString *out)
{
    if (rows->are_new && count == 0)
        g_string_append(out, ", which no reference row has");
    else if (!rows->are_new && count <= 1)
        g_string_append(out, ", which no other row has");
    else
        g_string_append_printf(out, ", which only %zu of %zu %srows %s", count,
                               rows->fitted_row_count, rows->are_new ? "reference " : "",
                               count == 1 ? "has" : "have");
}

static void append_cell(const table *data, size_t row, const rgraph_deviation *cell, GString *out)
{
    reason_append_column(data, cell->column, out);
    append_value(data, row, cell, g_string_append(out, " is "));
}

static void append_expected(const table *data, const rgraph_reason *reason, GString *out)
{
    append_predictors(data, (const int32_t *)reason->predictors, reason->predictor_count,
                      reason_append_column, out);
    reason_append_value(data, reason->cell.column, reason->cell.expected, out);
}

void cell_reason_append_mismatch(const table *data, size_t row, const rgraph_reason *reason,
                                 GString *out)
{
    append_cell(data, row, &reason->cell, out);
    append_expected(data, reason, out);
}

void cell_reason_append(const scored_rows *rows, size_t row, const rgraph_reason *reason,
                        GString *out)
{
    const table *data = rows->data;
    size_t feature = reason->cell.column;
    append_cell(data, row, &reason->cell, out);
    if (table_is_imputed(data, row, feature)) {
        g_string_append(out, ", and the mean that filled it does not suit the row");
    } else if (reason->kind == RGRAPH_REASON_INVALID) {
        append_invalid(data, row, feature, out);
    } else if (reason->kind == RGRAPH_REASON_EXTREME) {
        append_extreme(data, &reason->cell, out);
        if (reason->predictor_count && fabs(reason->cell.departure) >= MIN_SUGGESTION_DEVIATION)
            append_expected(data, reason, out);
    } else if (reason->kind == RGRAPH_REASON_RARE_LEVEL) {
        append_rarity(rows, reason->level_rows, out);
    } else {
        append_expected(data, reason, out);
    }
}

/* A wrong cell -------------------------------------------------------------------------------- */

/* Adds the number of a column whose name may not be unique. */
static void append_source_name(const table *data, size_t column, GString *out)
{
    const rgraph_source_column *columns = data->core.source_columns;
    bool is_ambiguous = data->core.source_column_count > MAX_COMPARED_NAMES ||
                        reason_has_repeated_name(data, column);
    reason_append_name(columns[column].name, column, out);
    if (is_ambiguous && *columns[column].name)
        g_string_append_printf(out, " (column %zu)", column);
}

static rgraph_deviation get_deviation(const table *data, const rgraph_cell_error *error,
                                      size_t column)
{
    size_t feature = data->core.source_columns[column].feature;
    return (rgraph_deviation){.column = feature,
                              .value = get_feature_value(data, error->row, feature),
                              .expected = isnan(error->expected_number) ? error->typical
                                                                        : error->expected_number,
                              .typical = error->typical};
}

/* Quotes `text`. If it shares a long prefix with `other`, which may be nullptr, starts shortly
 * before their first difference, which truncation would hide. */
static void append_difference(const char *text, const char *other, GString *out)
{
    size_t length = 0;
    while (other && text[length] && text[length] == other[length])
        length++;
    g_autofree char *excerpt =
        length > MAX_COMMON_PREFIX
            ? g_strconcat("...", g_utf8_prev_char(text + length - MAX_COMMON_PREFIX / 2), nullptr)
            : nullptr;
    reason_append_quoted(excerpt ? excerpt : text, out);
}

/* Appends the cell of `column` in the row of `error`, for comparison with the text `other`. */
static void append_source_value(const table *data, const rgraph_cell_error *error, size_t column,
                                const char *other, GString *out)
{
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    if (rgraph_source_is_missing(&data->core, column, error->row)) {
        g_string_append(out, "missing");
    } else if (is_numeric_feature(data, column)) {
        rgraph_deviation cell = get_deviation(data, error, column);
        append_value(data, error->row, &cell, out);
    } else {
        append_difference(rgraph_source_get_text(&data->core, column, error->row, buffer), other,
                          out);
    }
}

/* Appends a clause that the expected value completes, or one that needs none. */
static void append_expected_clause(const scored_rows *rows, const rgraph_cell_error *error,
                                   bool has_expected, GString *out)
{
    const table *data = rows->data;
    size_t predictor_count = count_related_columns(error->predictors);
    if (error->kind == RGRAPH_CELL_REVIEWED) {
        g_string_append(out, ", which a review corrects to ");
    } else if (error->kind == RGRAPH_CELL_SPELLING) {
        g_string_append(out, error->is_determined ? ", probably a misspelling"
                                                  : ", possibly a misspelling");
        g_string_append(out, has_expected ? " of " : "");
    } else if (error->kind == RGRAPH_CELL_PATTERN) {
        g_string_append(out, !has_expected          ? ""
                             : error->is_determined ? ", so it is probably "
                                                    : ", so it may be ");
    } else if (has_expected && error->support) {
        g_string_append_printf(out, ", while %u of %u %srows", error->support, error->total,
                               rows->are_new ? "reference " : "");
        if (predictor_count) {
            append_source_name(data, error->predictors[0], g_string_append(out, " with "));
            append_source_value(data, error, error->predictors[0], nullptr,
                                g_string_append(out, " "));
        }
        g_string_append(out, error->support == 1 ? " has " : " have ");
    } else if (has_expected) {
        append_predictors(data, error->predictors, predictor_count, append_source_name, out);
        g_string_append(out, error->is_determined ? "" : "about ");
    } else if (error->kind == RGRAPH_CELL_MISSING) {
        g_string_append(out, rgraph_source_is_missing(&data->core, error->column, error->row)
                                 ? ", where a value is expected"
                                 : ", which looks like a placeholder");
    } else if (error->kind == RGRAPH_CELL_RELATION) {
        g_string_append(out, ", which does not fit the other cells");
    }
}

static void append_broken_pattern(const scored_rows *rows, const rgraph_cell_error *error,
                                  GString *out)
{
    const char *example = rgraph_get_cell_text(rows->cell_errors, error->example_text);
    g_string_append(out, ", which does not look like the column's other values");
    if (example)
        reason_append_quoted(example, g_string_append(out, ", such as "));
}

static void append_duplicate_key(const rgraph_cell_error *error, GString *out)
{
    g_string_append(out, ", which should be unique");
    if (error->other_row != RGRAPH_NONE)
        g_string_append_printf(out, " but is also in row %d", error->other_row);
    if (error->support > 2)
        g_string_append_printf(out, " and %u more", error->support - 2);
}

void cell_reason_append_error(const scored_rows *rows, const rgraph_cell_error *error, GString *out)
{
    const table *data = rows->data;
    size_t feature = data->core.source_columns[error->column].feature;
    bool is_numeric = is_numeric_feature(data, error->column);
    const char *text = rgraph_get_cell_text(rows->cell_errors, error->expected_text);
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    append_source_name(data, error->column, out);
    append_source_value(data, error, error->column, text, g_string_append(out, " is "));

    if (error->kind == RGRAPH_CELL_INVALID && is_numeric) {
        append_invalid(data, error->row, feature, out);
    } else if (error->kind == RGRAPH_CELL_RANGE && is_numeric) {
        rgraph_deviation cell = get_deviation(data, error, error->column);
        append_extreme(data, &cell, out);
    } else if (error->kind == RGRAPH_CELL_PATTERN || error->kind == RGRAPH_CELL_INVALID) {
        append_broken_pattern(rows, error, out);
    } else if (error->kind == RGRAPH_CELL_DUPLICATE_KEY) {
        append_duplicate_key(error, out);
    }

    bool has_number = cell_error_has_expected_number(data, error);
    append_expected_clause(rows, error, text || has_number, out);
    if (text)
        append_difference(
            text, rgraph_source_get_text(&data->core, error->column, error->row, buffer), out);
    else if (has_number)
        reason_append_value(data, feature, error->expected_number, out);

    size_t alternative_count = count_related_columns(error->alternatives);
    if (alternative_count) {
        append_names(data, error->alternatives, alternative_count, append_source_name,
                     g_string_append(out, " ("));
        g_string_append(out, " could be wrong instead)");
    }
}

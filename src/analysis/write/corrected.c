#include "analysis/write/corrected.h"

#include "analysis/cell_errors.h"
#include "analysis/write/cell_errors.h"
#include "analysis/write/cells.h"

typedef struct corrected_writer {
    scored_rows rows;
    bool is_in_header;
    bool has_signed_cell; /* in the current line */
    size_t row, column;
    size_t next_error; /* the errors are in the order in which the cells are written */
    size_t line_size;
    bool is_replaced[]; /* by error */
} corrected_writer;

static bool involves_column(const rgraph_cell_error *error, int32_t column)
{
    bool is_involved = (int32_t)error->column == column;
    for (size_t i = 0; i < RGRAPH_MAX_RELATED_COLUMNS; i++)
        is_involved |= error->predictors[i] == column || error->alternatives[i] == column;
    return is_involved && column != RGRAPH_NONE;
}

/* Whether `error` suggests a predicted number, and `other` involves its column or a predictor. */
static bool is_related_prediction(const rgraph_cell_error *error, const rgraph_cell_error *other)
{
    if (error->expected_text || error->kind == RGRAPH_CELL_REVIEWED)
        return false;
    bool is_related = involves_column(other, (int32_t)error->column);
    for (size_t i = 0; i < RGRAPH_MAX_RELATED_COLUMNS; i++)
        is_related |= involves_column(other, error->predictors[i]);
    return is_related;
}

/* Cancels each predicted number among a row's `errors` that is related to a wrong cell that is not
 * replaced. Half a correction, such as of the coordinates 0, 0, would make the row look valid. */
static void cancel_partial_corrections(const rgraph_cell_error *errors, size_t count,
                                       double min_probability, bool *is_replaced)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t kept = 0; kept < count; kept++) {
            if (is_replaced[kept] ||
                errors[kept].probability < MIN(min_probability, DEFAULT_MIN_CELL_PROBABILITY))
                continue;
            for (size_t i = 0; i < count; i++) {
                if (is_replaced[i] && is_related_prediction(&errors[i], &errors[kept])) {
                    is_replaced[i] = false;
                    has_changed = true;
                }
            }
        }
    }
}

/* Sets `is_replaced` for each of rows->cell_errors. */
static void select_replacements(const scored_rows *rows, double min_probability, bool *is_replaced)
{
    const rgraph_cell_error *errors = rows->cell_errors->items;
    size_t count = rows->cell_errors->count;
    for (size_t i = 0, row_start = 0; i < count; i++) {
        is_replaced[i] = errors[i].probability >= min_probability &&
                         errors[i].alternatives[0] == RGRAPH_NONE &&
                         cell_error_has_suggestion(rows, &errors[i]);
        if (i + 1 == count || errors[i + 1].row != errors[i].row) {
            cancel_partial_corrections(errors + row_start, i + 1 - row_start, min_probability,
                                       is_replaced + row_start);
            row_start = i + 1;
        }
    }
}

size_t corrected_count_replacements(const scored_rows *rows, double min_probability)
{
    g_autofree bool *is_replaced = g_new(bool, rows->cell_errors->count);
    select_replacements(rows, min_probability, is_replaced);
    size_t count = 0;
    for (size_t i = 0; i < rows->cell_errors->count; i++)
        count += is_replaced[i];
    return count;
}

static bool append_correction(corrected_writer *writer, const text_style *style, GString *out)
{
    const rgraph_cell_errors *errors = writer->rows.cell_errors;
    if (writer->next_error == errors->count)
        return false;
    const rgraph_cell_error *error = &errors->items[writer->next_error];
    if (error->row != writer->row || error->column != writer->column ||
        !writer->is_replaced[writer->next_error++])
        return false;
    g_autoptr(GString) suggestion = g_string_new(nullptr);
    cell_error_append_suggestion(&writer->rows, error, suggestion);
    style->append_cell(out, suggestion->str);
    return true;
}

/* Quotes as little as is safe, so that an unchanged line usually equals that of the input. */
static void append_field(corrected_writer *writer, bool is_first, GString *out)
{
    const table *data = writer->rows.data;
    const text_style *style = writer->has_signed_cell ? &csv_style : &minimal_csv_style;
    size_t start = out->len;
    if (writer->is_in_header)
        style->append_cell(out, data->core.source_columns[writer->column].name);
    else if (!append_correction(writer, style, out))
        cells_append_source(data, writer->row, writer->column, style, out);
    writer->has_signed_cell |= csv_starts_signed_cell(out->str + start, is_first);
}

/* Writes a comma after each cell, and then replaces the line's last one. */
static bool write_next(void *state, GString *out)
{
    corrected_writer *writer = state;
    const table *data = writer->rows.data;
    size_t start = out->len, column_count = data->core.source_column_count;
    for (; writer->column < column_count; writer->column++) {
        if (!cells_has_column(data, writer->column))
            continue;
        if (out->len - start > STREAM_STEP_BYTES) {
            writer->line_size += out->len - start;
            return true;
        }
        append_field(writer, writer->line_size + out->len == start, out);
        g_string_append_c(out, ',');
    }
    bool is_blank = writer->line_size + out->len - start == 1; /* which readers would skip */
    g_string_append(g_string_truncate(out, out->len - 1), is_blank ? "\"\"\n" : "\n");
    writer->row += !writer->is_in_header;
    writer->is_in_header = writer->has_signed_cell = false;
    writer->column = writer->line_size = 0;
    return writer->row < data->matrix.rows;
}

/* The JSON and columnar readers abbreviate a value that they do not keep. In other formats, such a
 * text is the cell itself. */
static bool check_cells_are_whole(const table *data, problem *error)
{
    const char *format = json_string_value(json_object_get(data->report, "format"));
    if (!g_strcmp0(format, "csv") || !g_strcmp0(format, "xlsx"))
        return true;
    for (size_t column = 0; column < data->core.source_column_count; column++) {
        const rgraph_source_column *source = &data->core.source_columns[column];
        char buffer[SCHEMA_NAME_BUFFER_SIZE];
        for (uint32_t code = 0; code < source->entry_count; code++) {
            const char *text = rgraph_source_get_entry(source, code);
            if (g_str_equal(text, "[...]") || g_str_equal(text, "{...}"))
                return problem_set(
                    error, PROBLEM_BAD_REQUEST,
                    "The corrected file would lose values of the column \"%.100s\", which has "
                    "binary data, ignored number lists or very long lists. Remove the column from "
                    "the file, or list the wrong cells instead.",
                    get_column_name(data, column, buffer));
        }
    }
    return true;
}

stream *corrected_create_stream(const scored_rows *rows, double min_probability, problem *error)
{
    if (rows->data->core.source_column_count == 0) {
        problem_set(error, PROBLEM_BAD_REQUEST,
                    "Only a table has cells to correct, and this job's data is %s. Use "
                    "scores?to_fix to list the rows to fix.",
                    rows->data->core.image_shape[0] || table_is_embedded(rows->data)
                        ? "a set of images"
                        : "a matrix");
        return nullptr;
    }
    if (!check_cells_are_whole(rows->data, error))
        return nullptr;
    corrected_writer *writer = g_malloc(sizeof *writer + rows->cell_errors->count * sizeof(bool));
    *writer = (corrected_writer){.rows = *rows, .is_in_header = rows->data->schema.names.size > 0};
    select_replacements(rows, min_probability, writer->is_replaced);
    return stream_new(csv_style.content_type, write_next, writer);
}

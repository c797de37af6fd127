#include "analysis/write/cell_errors.h"

#include "analysis/write/cell_reason.h"
#include "analysis/write/notation.h"
#include "formats/number.h"

bool cell_error_has_suggestion(const scored_rows *rows, const rgraph_cell_error *error)
{
    return error->is_determined &&
           (error->expected_text || cell_error_has_expected_number(rows->data, error));
}

bool cell_error_append_expected(const scored_rows *rows, const rgraph_cell_error *error,
                                GString *out)
{
    const char *text = rgraph_get_cell_text(rows->cell_errors, error->expected_text);
    if (text)
        g_string_append(out, text);
    else if (cell_error_has_expected_number(rows->data, error))
        notation_append_value(rows->data, error->row, error->column, error->expected_number, out);
    else
        return false;
    return true;
}

bool cell_error_append_suggestion(const scored_rows *rows, const rgraph_cell_error *error,
                                  GString *out)
{
    return cell_error_has_suggestion(rows, error) && cell_error_append_expected(rows, error, out);
}

/* One cell ------------------------------------------------------------------------------------ */

static const char CSV_HEADER[] =
    "row,id,column,name,value,suggested,kind,probability,alternatives,reason\n";

/* Starts any field but the first, and returns `out`. */
static GString *begin_field(const text_style *style, const char *name, GString *out)
{
    g_string_append_c(out, ',');
    if (style == &json_style)
        g_string_append(g_string_append(g_string_append_c(out, '"'), name), "\":");
    return out;
}

static void append_optional_cell(const text_style *style, const char *name, const GString *text,
                                 GString *out)
{
    begin_field(style, name, out);
    if (text)
        style->append_cell(out, text->str);
    else
        g_string_append(out, style->null);
}

static void append_alternatives_json(const table *data, const int32_t *columns, GString *out)
{
    char buffer[SCHEMA_NAME_BUFFER_SIZE];
    size_t count = count_related_columns(columns);
    g_string_append_c(out, '[');
    for (size_t i = 0; i < count; i++)
        json_style.append_string(g_string_append(out, i ? "," : ""),
                                 get_column_name(data, columns[i], buffer));
    g_string_append(out, "],\"alternative_columns\":[");
    for (size_t i = 0; i < count; i++)
        number_append_count(g_string_append(out, i ? "," : ""), columns[i]);
    g_string_append_c(out, ']');
}

static void append_alternatives_csv(const table *data, const int32_t *columns, GString *out)
{
    char buffer[SCHEMA_NAME_BUFFER_SIZE];
    g_autoptr(GString) names = g_string_new(nullptr);
    for (size_t i = 0; i < count_related_columns(columns); i++)
        g_string_append(g_string_append(names, i ? ", " : ""),
                        get_column_name(data, columns[i], buffer));
    csv_style.append_string(out, names->str);
}

void cell_error_append(const scored_rows *rows, const rgraph_cell_error *error,
                       const text_style *style, GString *out)
{
    const table *data = rows->data;
    bool is_json = style == &json_style;
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    g_autoptr(GString) text = g_string_sized_new(127);

    number_append_count(g_string_append(out, is_json ? "{\"row\":" : ""), error->row);
    style->append_string(begin_field(style, "id", out), get_row_id(data->ids, error->row, buffer));
    number_append_count(begin_field(style, "column", out), error->column);
    style->append_string(begin_field(style, "name", out),
                         get_column_name(data, error->column, buffer));
    style->append_cell(begin_field(style, "value", out),
                       rgraph_source_get_text(&data->core, error->column, error->row, buffer));
    bool has_expected = cell_error_append_expected(rows, error, text);
    append_optional_cell(style, "suggested",
                         cell_error_has_suggestion(rows, error) ? text : nullptr, out);
    if (is_json)
        append_optional_cell(style, "expected", has_expected ? text : nullptr, out);
    style->append_string(begin_field(style, "kind", out), rgraph_cell_kind_name(error->kind));
    number_append(begin_field(style, "probability", out), error->probability);
    (is_json ? append_alternatives_json : append_alternatives_csv)(
        data, error->alternatives, begin_field(style, "alternatives", out));
    cell_reason_append_error(rows, error, g_string_truncate(text, 0));
    style->append_string(begin_field(style, "reason", out), text->str);
    g_string_append(out, is_json ? "}" : "");
}

/* A page -------------------------------------------------------------------------------------- */

typedef struct page_writer {
    scored_rows rows;
    row_page page;
    const text_style *style;
    size_t index;
} page_writer;

static bool write_next(void *state, GString *out)
{
    page_writer *writer = state;
    bool is_json = writer->style == &json_style;
    size_t index = writer->index++;
    if (index == 0 && is_json)
        g_string_append_printf(out, "{\"total\":%zu,\"cells\":[", writer->page.total);
    else if (index == 0)
        g_string_append(out, CSV_HEADER);
    if (index == writer->page.count) {
        g_string_append(out, is_json ? "]}\n" : "");
        return false;
    }
    g_string_append(out, !is_json ? "" : index ? ",\n" : "\n");
    cell_error_append(&writer->rows,
                      &writer->rows.cell_errors->items[page_get_row(&writer->page, index)],
                      writer->style, out);
    g_string_append(out, is_json ? "" : "\n");
    return true;
}

stream *cell_errors_create_stream(const scored_rows *rows, const row_page *page,
                                  const text_style *style)
{
    page_writer writer = {.rows = *rows, .page = *page, .style = style};
    return stream_new(style->content_type, write_next, g_memdup2(&writer, sizeof writer));
}

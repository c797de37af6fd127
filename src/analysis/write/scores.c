/* A table of styles defines how each format writes the header, a row and the footer. A header or a
 * row with an entry per column takes several steps, and `cursor` is the position within it. */
#include "analysis/write/scores.h"

#include "analysis/write/cells.h"
#include "analysis/write/fields.h"
#include "formats/binary/npy.h"
#include "formats/number.h"

typedef struct scores_writer {
    scored_rows rows;
    row_page page;
    scores_layout layout;
    bool has_header;
    size_t index, cursor;
} scores_writer;

static const rgraph_reason *get_current_reason(const scores_writer *writer)
{
    return writer->layout.explained ? &writer->page.reasons[writer->index] : nullptr;
}

static const void *get_row_values(const scores_writer *writer, size_t row)
{
    const rgraph_matrix *matrix = &writer->rows.data->matrix;
    return (const char *)matrix->values + row * matrix->cols * rgraph_dtype_size(matrix->dtype);
}

static void write_json_header(scores_writer *writer, GString *out)
{
    if (writer->cursor == 0) {
        g_string_append_printf(out, "{\"total\":%zu,\"threshold\":", writer->page.total);
        number_append_short(out, writer->rows.threshold);
        g_string_append_printf(out, ",%s", writer->layout.members ? writer->layout.members : "");
    }
    if (!writer->layout.all_columns ||
        !cells_append_json_names(writer->rows.data, &writer->cursor, out))
        g_string_append(out, "\"rows\":[");
}

static void write_json_row(scores_writer *writer, size_t row, GString *out)
{
    if (writer->cursor == 0) {
        g_string_append(out, writer->index ? ",\n{" : "\n{");
        fields_append_json(&writer->rows, row, get_current_reason(writer), out);
    }
    if (!writer->layout.with_values ||
        !cells_append_json(writer->rows.data, row, get_row_values(writer, row),
                           writer->layout.all_columns, &writer->cursor, out))
        g_string_append_c(out, '}');
}

static void write_csv_header(scores_writer *writer, GString *out)
{
    if (writer->cursor == 0)
        fields_append_csv_names(&writer->rows, writer->layout.explained, out);
    if (!writer->layout.with_values ||
        !cells_append_csv_names(writer->rows.data, writer->layout.all_columns, is_field_name,
                                &writer->cursor, out))
        g_string_append_c(out, '\n');
}

static void write_csv_row(scores_writer *writer, size_t row, GString *out)
{
    if (writer->cursor == 0)
        fields_append_csv(&writer->rows, row, get_current_reason(writer), out);
    if (!writer->layout.with_values ||
        !cells_append_csv(writer->rows.data, row, get_row_values(writer, row),
                          writer->layout.all_columns, &writer->cursor, out))
        g_string_append_c(out, '\n');
}

static void write_npy_header(scores_writer *writer, GString *out)
{
    npy_append_vector_header(out, writer->page.count);
}

static void write_npy_row(scores_writer *writer, size_t row, GString *out)
{
    g_string_append_len(out, (const char *)&writer->rows.score[row], sizeof(double));
}

static const struct style {
    const char *content_type;
    void (*write_header)(scores_writer *writer, GString *out);
    void (*write_row)(scores_writer *writer, size_t row, GString *out);
    const char *footer;
} styles[] = {
    [SCORES_JSON] = {"application/json", write_json_header, write_json_row, "]}\n"},
    [SCORES_CSV] = {"text/csv; charset=utf-8", write_csv_header, write_csv_row, ""},
    [SCORES_NPY] = {"application/x-npy", write_npy_header, write_npy_row, ""},
};

static bool write_next(void *state, GString *out)
{
    scores_writer *writer = state;
    const struct style *style = &styles[writer->layout.format];
    if (!writer->has_header) {
        style->write_header(writer, out);
        writer->has_header = writer->cursor == 0;
    } else if (writer->index < writer->page.count) {
        style->write_row(writer, page_get_row(&writer->page, writer->index), out);
        writer->index += writer->cursor == 0;
    } else {
        g_string_append(out, style->footer);
        return false;
    }
    return true;
}

stream *scores_create_stream(const scored_rows *rows, const row_page *page, scores_layout layout)
{
    layout.all_columns &= rows->data->core.source_column_count > 0;
    scores_writer *writer = g_new(scores_writer, 1);
    *writer = (scores_writer){.rows = *rows, .page = *page, .layout = layout};
    return stream_new(styles[layout.format].content_type, write_next, writer);
}

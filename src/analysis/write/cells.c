#include "analysis/write/cells.h"

#include "analysis/cell_errors.h"
#include "analysis/write/stream.h"
#include "formats/number.h"
#include "table/describe.h"

#include <inttypes.h>
#include <math.h>

/* A double cannot represent every 64-bit integer. Pixels, the common case, take the fast path. */
static void append_number(GString *out, rgraph_dtype dtype, const void *stored, double value)
{
    if (!signbit(value) && value <= UINT32_MAX && value == floor(value))
        number_append_count(out, (uint64_t)value);
    else if (dtype == RGRAPH_UINT64)
        number_append_count(out, *(const uint64_t *)stored);
    else if (dtype == RGRAPH_INT64)
        g_string_append_printf(out, "%" PRId64, *(const int64_t *)stored);
    else if (dtype == RGRAPH_FLOAT64)
        number_append_short(out, value);
    else
        number_append(out, value);
}

static void append_cell(const table *data, size_t row, size_t feature, const void *values,
                        const text_style *style, GString *out)
{
    rgraph_dtype dtype = data->matrix.dtype;
    const void *stored = (const char *)values + feature * rgraph_dtype_size(dtype);
    double value;
    rgraph_matrix_row(&(rgraph_matrix){dtype, 1, 1, stored}, 0, &value);
    if (isnan(value)) {
        g_string_append(out, style->null);
    } else if (isfinite(value) && table_get_feature(data, feature)->type == TYPE_NUMBER) {
        append_number(out, dtype, stored, value);
    } else {
        g_autoptr(GString) text = g_string_new(table_get_invalid_text(data, row, feature));
        if (!text->len)
            table_append_value(data, feature, value, text);
        style->append_string(out, text->str);
    }
}

/* Whether `column` holds a list of numbers in each row, which only the matrix has. */
static bool is_array_column(const table *data, size_t column)
{
    int32_t reference = data->core.source_columns[column].reference;
    size_t index = reference == RGRAPH_NONE ? column : (size_t)reference;
    return index < data->schema.count && data->schema.columns[index].role == ROLE_ARRAY;
}

bool cells_has_column(const table *data, size_t column)
{
    return data->core.source_columns[column].entry_count > 0 || is_array_column(data, column);
}

void cells_append_source(const table *data, size_t row, size_t column, const text_style *style,
                         GString *out)
{
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    if (data->core.source_columns[column].entry_count > 0) {
        style->append_cell(out, rgraph_source_get_text(&data->core, column, row, buffer));
        return;
    }
    const rgraph_matrix *matrix = &data->matrix;
    const char *values =
        (const char *)matrix->values + row * matrix->cols * rgraph_dtype_size(matrix->dtype);
    g_autoptr(GString) list = g_string_new(nullptr);
    for (size_t feature = 0; feature < matrix->cols; feature++)
        append_cell(data, row, feature, values, &json_style,
                    g_string_append_c(list, feature ? ',' : '['));
    style->append_cell(out, g_string_append_c(list, ']')->str);
}

/* A feature is typed as in any `values`, and another column is its text. */
static void append_source_json(const table *data, size_t row, size_t column, const void *values,
                               GString *out)
{
    const rgraph_source_column *source = &data->core.source_columns[column];
    if (source->entry_count > 0 ? rgraph_source_is_missing(&data->core, column, row)
                                : !is_array_column(data, column))
        g_string_append(out, json_style.null);
    else if (source->feature != RGRAPH_NONE)
        append_cell(data, row, source->feature, values, &json_style, out);
    else
        cells_append_source(data, row, column, &json_style, out);
}

static size_t count_columns(const table *data, bool all_columns)
{
    return all_columns ? data->core.source_column_count : data->matrix.cols;
}

static bool wrap_cursor(size_t *cursor, size_t end)
{
    *cursor = *cursor < end ? *cursor : 0;
    return *cursor > 0;
}

/* `*cursor / 2` iterates over the features once for the values, and again for the imputed ones. The
 * lowest bit of `*cursor` is set if the second list is open. */
bool cells_append_json(const table *data, size_t row, const void *values, bool all_columns,
                       size_t *cursor, GString *out)
{
    size_t cols = count_columns(data, all_columns),
           end = data->imputed && !all_columns ? 2 * cols : cols;
    size_t position = *cursor / 2, chunk_end = out->len + STREAM_STEP_BYTES;
    bool is_imputed_list_open = *cursor % 2;
    for (; position < cols && out->len < chunk_end; position++) {
        if (position == 0)
            g_string_append(out, ",\"values\":[");
        else
            g_string_append_c(out, ',');
        if (all_columns)
            append_source_json(data, row, position, values, out);
        else
            append_cell(data, row, position, values, &json_style, out);
    }
    for (; position < end && out->len < chunk_end; position++)
        if (table_is_imputed(data, row, position - cols)) {
            g_string_append(out, is_imputed_list_open ? "," : "],\"filled\":[");
            number_append_count(out, position - cols);
            is_imputed_list_open = true;
        }
    if (position == end)
        g_string_append_c(out, ']');
    *cursor = 2 * position + is_imputed_list_open;
    return wrap_cursor(cursor, 2 * end);
}

bool cells_append_csv(const table *data, size_t row, const void *values, bool all_columns,
                      size_t *cursor, GString *out)
{
    size_t count = count_columns(data, all_columns), chunk_end = out->len + STREAM_STEP_BYTES;
    for (; *cursor < count && out->len < chunk_end; ++*cursor) {
        if (all_columns && !cells_has_column(data, *cursor))
            continue;
        g_string_append_c(out, ',');
        if (all_columns)
            cells_append_source(data, row, *cursor, &csv_style, out);
        else if (!table_is_imputed(data, row, *cursor))
            append_cell(data, row, *cursor, values, &csv_style, out);
    }
    return wrap_cursor(cursor, count);
}

bool cells_append_json_names(const table *data, size_t *cursor, GString *out)
{
    char buffer[SCHEMA_NAME_BUFFER_SIZE];
    size_t count = data->core.source_column_count;
    json_style.append_string(g_string_append(out, *cursor ? "," : "\"columns\":["),
                             get_column_name(data, *cursor, buffer));
    g_string_append(out, ++*cursor == count ? "]," : "");
    return wrap_cursor(cursor, count);
}

bool cells_append_csv_names(const table *data, bool all_columns,
                            bool (*is_reserved)(const char *name), size_t *cursor, GString *out)
{
    size_t count = count_columns(data, all_columns), chunk_end = out->len + STREAM_STEP_BYTES;
    for (; *cursor < count && out->len < chunk_end; ++*cursor) {
        if (all_columns && !cells_has_column(data, *cursor))
            continue;
        char buffer[SCHEMA_NAME_BUFFER_SIZE];
        const char *name = all_columns ? get_column_name(data, *cursor, buffer)
                                       : table_get_feature_name(data, *cursor);
        g_autofree char *header =
            name ? g_strconcat(name, is_reserved(name) ? " (data)" : "", nullptr)
                 : g_strdup_printf("%zu", table_get_feature_number(data, *cursor));
        g_string_append_c(out, ',');
        csv_style.append_string(out, header);
    }
    return wrap_cursor(cursor, count);
}

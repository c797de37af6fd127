/* /v1/datasets/{id}/rows: the stored values of one row, or of a batch of rows for a gallery. */
#include "http/resources/resources.h"

#include "analysis/write/cells.h"
#include "analysis/write/text.h"

constexpr int MAX_BATCH_ROWS = 500;
constexpr int MAX_BATCH_BYTES = 16 * 1024 * 1024; /* of a batch's values, as stored */

bool check_row_index(request *req, size_t row, size_t row_count)
{
    return row < row_count ||
           problem_set(&req->error, PROBLEM_NOT_FOUND,
                       "There is no row %zu. The rows count from 0 to %zu.", row, row_count - 1);
}

/* The requested rows, and the reply stream's position in them. */
typedef struct row_batch {
    size_t rows[MAX_BATCH_ROWS], count;
    bool as_list;
    const table *data; /* without its values */
    region *values;    /* of `rows` only */
    size_t index, cursor;
} row_batch;

static void write_row_prefix(const row_batch *batch, size_t row, GString *out)
{
    char buffer[ROW_ID_BUFFER_SIZE];
    const char *label = row_get_label(batch->data, row);
    if (batch->as_list)
        g_string_append(out, batch->index ? "," : "{\"rows\":[");
    g_string_append_printf(out, "{\"row\":%zu,\"id\":", row);
    json_style.append_string(out, get_row_id(batch->data->ids, row, buffer));
    if (batch->data->core.labels.of_row)
        g_string_append(out, label ? ",\"label\":" : ",\"label\":null");
    if (label)
        json_style.append_string(out, label);
}

static bool write_next_chunk(void *state, GString *out)
{
    row_batch *batch = state;
    const rgraph_matrix *shape = &batch->data->matrix;
    size_t row = batch->rows[batch->index],
           row_bytes = shape->cols * rgraph_dtype_size(shape->dtype);
    if (batch->cursor == 0)
        write_row_prefix(batch, row, out);
    if (cells_append_json(batch->data, row, batch->values->bytes + batch->index * row_bytes, false,
                          &batch->cursor, out))
        return true;
    g_string_append_c(out, '}');
    if (++batch->index < batch->count)
        return true;
    g_string_append(out, batch->as_list ? "]}\n" : "\n");
    return false;
}

static bool read_row_batch(request *req, const dataset_record *dataset, row_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (!check_row_index(req, batch->rows[i], dataset->shape.rows))
            return false;
    size_t row_bytes = dataset->shape.cols * rgraph_dtype_size(dataset->shape.dtype);
    size_t max_rows = MAX(MAX_BATCH_BYTES / row_bytes, 1);
    if (batch->count > max_rows)
        return problem_set(&req->error, PROBLEM_TOO_LARGE,
                           "Each row has %zu bytes: request at most %zu rows, not %zu.", row_bytes,
                           max_rows, batch->count);
    return region_resize(batch->values, batch->count * row_bytes, &req->error) &&
           store_read_rows(req->options->store, dataset, batch->rows, batch->count,
                           batch->values->bytes, &req->error);
}

static void reply_with_rows(request *req, row_batch *batch)
{
    const dataset_record *dataset;
    const cache_view *view;
    if (open_dataset(req, &dataset, &view) != OPEN_READY)
        return;
    batch->data = view->table;
    batch->values = request_allocate(req, sizeof(region), (GDestroyNotify)region_clear);
    if (read_row_batch(req, dataset, batch))
        reply_stream(
            req, MHD_HTTP_OK,
            stream_new("application/json", write_next_chunk, g_memdup2(batch, sizeof *batch)));
}

void get_row(request *req)
{
    reply_with_rows(req, &(row_batch){.rows = {req->target.row}, .count = 1});
}

static bool read_row_list(request *req, size_t rows[MAX_BATCH_ROWS], size_t *count)
{
    const char *text = option_get_text(&req->query, "rows");
    g_auto(GStrv) numbers = g_strsplit(text ? text : "", ",", MAX_BATCH_ROWS + 1);
    *count = g_strv_length(numbers);
    if (*count > MAX_BATCH_ROWS)
        return problem_set(&req->error, PROBLEM_TOO_LARGE, "rows may list at most %d rows.",
                           MAX_BATCH_ROWS);

    bool valid = *count > 0;
    for (size_t i = 0; valid && i < *count; i++) {
        guint64 row = 0;
        valid = g_ascii_string_to_unsigned(g_strstrip(numbers[i]), 10, 0, SIZE_MAX, &row, nullptr);
        rows[i] = row;
    }
    return valid || problem_set(&req->error, PROBLEM_BAD_PARAMETER,
                                "rows must list row numbers, as in rows=0,7,42.");
}

void get_rows(request *req)
{
    row_batch requested = {.as_list = true};
    if (read_row_list(req, requested.rows, &requested.count))
        reply_with_rows(req, &requested);
}

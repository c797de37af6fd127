/* /v1/datasets */
#include "http/resources/resources.h"

#include "table/describe.h"

static json_t *dataset_to_json(const dataset_record *dataset)
{
    json_t *document =
        json_pack("{s:s, s:I, s:I, s:s, s:I, s:o}", "id", dataset->id, "rows",
                  (json_int_t)dataset->shape.rows, "cols", (json_int_t)dataset->shape.cols, "dtype",
                  rgraph_dtype_name(dataset->shape.dtype), "bytes", (json_int_t)dataset->bytes,
                  "created_at", time_to_json(dataset->created_at));
    json_object_update(document, dataset->description);
    return document;
}

typedef struct column_writer {
    const table *data;
    size_t cursor;
} column_writer;

static bool write_columns(void *state, GString *out)
{
    column_writer *writer = state;
    if (table_append_columns(writer->data, &writer->cursor, out))
        return true;
    g_string_append(out, "}\n");
    return false;
}

void reply_with_columns(request *req, unsigned status, json_t *document, const table *data)
{
    g_autoptr(GString) prefix = serialize_document(document);
    column_writer writer = {.data = data};
    stream *body = stream_new("application/json", write_columns, g_memdup2(&writer, sizeof writer));
    g_string_append_len(stream_get_prefix(body), prefix->str, prefix->len - strlen("}\n"));
    reply_stream(req, status, body);
}

static void reply_with_dataset(request *req, unsigned status, const dataset_record *dataset,
                               const cache_view *view)
{
    json_t *document = dataset_to_json(dataset);
    json_object_set_new(document, "has_ids", json_boolean(view->table->ids.size > 0));
    reply_with_columns(req, status, document, view->table);
}

table *read_upload(request *req)
{
    upload_body body = request_get_body(req);
    int64_t start = g_get_monotonic_time();
    table *parsed = upload_read(&body, &req->upload, &req->options->limits, &req->error);
    reply_add_header(req, "Server-Timing", "parse;dur=%.1f",
                     (g_get_monotonic_time() - start) / 1e3);
    return parsed;
}

void post_dataset(request *req)
{
    store_origin origin;
    g_autoptr(table) parsed = read_upload(req);
    if (!parsed || !read_origin(req, (fingerprint_inputs){.parsed = parsed}, &origin))
        return;
    g_autoptr(dataset_record) dataset =
        jobs_add_dataset(req->options->jobs, &origin, g_steal_pointer(&parsed), &req->error);
    if (!dataset)
        return;
    reply_add_header(req, MHD_HTTP_HEADER_LOCATION, "%s/v1/datasets/%s", req->options->path_prefix,
                     dataset->id);
    const cache_view *view;
    if (open_view(req, dataset->id, nullptr, CACHE_IDS, &view) == OPEN_READY) {
        reply_with_dataset(req, MHD_HTTP_CREATED, dataset, view);
        return;
    }
    /* The heavy queue never defers, so the view failed. The dataset is stored: return its id. */
    req->error = (problem){};
    reply_json(req, MHD_HTTP_CREATED, dataset_to_json(dataset));
}

void get_datasets(request *req)
{
    store_page page;
    if (query_get_page(req, &page))
        reply_page(req, "datasets",
                   store_list_datasets(req->options->store, req->owner, &page, &req->error),
                   (record_converter *)dataset_to_json, &page);
}

void get_dataset(request *req)
{
    const dataset_record *dataset;
    const cache_view *view;
    if (open_dataset(req, &dataset, &view) == OPEN_READY)
        reply_with_dataset(req, MHD_HTTP_OK, dataset, view);
}

void delete_dataset(request *req)
{
    if (jobs_delete_dataset(req->options->jobs, req->owner, req->target.id, &req->error))
        reply_empty(req, MHD_HTTP_NO_CONTENT);
}

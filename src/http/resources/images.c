/* The pictures of a dataset's images, and the embeddings of a job's. */
#include "http/resources/resources.h"

#include "formats/binary/npy.h"
#include "images/thumbnail.h"

void get_embeddings(request *req)
{
    const cache_view *view;
    if (open_result(req, CACHE_MATRIX, &view) != OPEN_READY)
        return;
    const rgraph_matrix *matrix = &view->table->matrix;
    if (!table_is_embedded(view->table)) {
        problem_set(&req->error, PROBLEM_CONFLICT,
                    "Job %s has no embeddings. Run a job on images with features=embedding.",
                    req->target.id);
        return;
    }
    set_attachment_filename(req, "embeddings", "npy");
    stream *npy =
        stream_from_bytes("application/x-npy", matrix->values, table_get_values_size(view->table));
    npy_append_matrix_header(stream_get_prefix(npy), matrix->rows, matrix->cols);
    reply_stream(req, MHD_HTTP_OK, npy);
}

/* Reads the stored thumbnail, or else encodes the row. */
static bool read_picture(request *req, const dataset_record *dataset, const table *data,
                         region *file, size_t *size)
{
    store *database = req->options->store;
    size_t row = req->target.row, offset = 0;
    if (!table_has_pictures(data))
        return problem_set(&req->error, PROBLEM_NOT_FOUND,
                           "The rows of dataset %s are not grey or RGB images.", dataset->id);
    if ((*size = table_locate_thumbnail(data, row, &offset)))
        return region_resize(file, *size, &req->error) &&
               store_read_values(database, dataset, offset, *size, file->bytes, &req->error);
    g_auto(region) values = {};
    return region_resize(&values, data->matrix.cols * rgraph_dtype_size(data->matrix.dtype),
                         &req->error) &&
           store_read_rows(database, dataset, &row, 1, values.bytes, &req->error) &&
           thumbnail_append_row(data, data, values.bytes, file, size, &req->error);
}

void get_picture(request *req)
{
    const dataset_record *dataset;
    const cache_view *view;
    if (open_dataset(req, &dataset, &view) != OPEN_READY ||
        !check_row_index(req, req->target.row, dataset->shape.rows))
        return;
    region *file = request_allocate(req, sizeof *file, (GDestroyNotify)region_clear);
    size_t size = 0;
    if (read_picture(req, dataset, view->table, file, &size))
        reply_stream(req, MHD_HTTP_OK, stream_from_bytes("image/jpeg", file->bytes, size));
}

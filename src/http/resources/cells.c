/* /v1/jobs/{id}/cells and /v1/jobs/{id}/corrected: a table's wrong cells, and its repair. */
#include "http/resources/resources.h"

#include "analysis/write/cell_errors.h"
#include "analysis/write/corrected.h"

/* Replies with the number of cells of `page` in each column and of each kind. */
static void reply_with_counts(request *req, const scored_rows *rows, const row_page *page)
{
    size_t column_count = rows->data->core.source_column_count;
    g_auto(region) memory = {};
    if (!region_allocate_zeros(&memory, column_count * sizeof(uint32_t[RGRAPH_CELL_KIND_COUNT]),
                               &req->error))
        return;
    uint32_t (*counts)[RGRAPH_CELL_KIND_COUNT] = (void *)memory.bytes;
    for (size_t index = 0; index < page->count; index++) {
        const rgraph_cell_error *cell = &rows->cell_errors->items[page_get_row(page, index)];
        counts[cell->column][cell->kind]++;
    }
    json_t *list = json_array();
    char buffer[SCHEMA_NAME_BUFFER_SIZE];
    for (size_t column = 0; column < column_count; column++)
        for (rgraph_cell_kind kind = 0; kind < RGRAPH_CELL_KIND_COUNT; kind++)
            if (counts[column][kind])
                json_array_append_new(list, json_pack("{s:I, s:s, s:s, s:I}", "column",
                                                      (json_int_t)column, "name",
                                                      get_column_name(rows->data, column, buffer),
                                                      "kind", rgraph_cell_kind_name(kind), "total",
                                                      (json_int_t)counts[column][kind]));
    reply_json(req, MHD_HTTP_OK,
               json_pack("{s:I, s:o}", "total", (json_int_t)page->total, "counts", list));
}

void get_cells(request *req)
{
    bool is_counted = false;
    cell_selection selection;
    const text_style *style;
    const cache_view *view;
    scored_rows rows;
    if (!selection_read_cells(&req->query, negotiate_format(req), &selection, &style) ||
        !option_get_flag(&req->query, "counts", &is_counted) ||
        open_reviewed_rows(req, CACHE_MATRIX, &view, &rows) != OPEN_READY)
        return;
    row_page *page = request_allocate(req, sizeof *page, (GDestroyNotify)page_clear);
    if (!page_select_cells(page, &rows, &selection, &req->error))
        return;
    if (is_counted) {
        reply_with_counts(req, &rows, page);
        return;
    }
    if (style == &csv_style)
        set_attachment_filename(req, "cells", "csv");
    reply_stream(req, MHD_HTTP_OK, cell_errors_create_stream(&rows, page, style));
}

void get_corrected(request *req)
{
    double min_probability;
    const cache_view *view;
    scored_rows rows;
    if (!selection_read_min_probability(&req->query, &min_probability) ||
        open_reviewed_rows(req, CACHE_MATRIX, &view, &rows) != OPEN_READY)
        return;
    stream *body = corrected_create_stream(&rows, min_probability, &req->error);
    if (!body)
        return;
    set_attachment_filename(req, "corrected", "csv");
    reply_stream(req, MHD_HTTP_OK, body);
}

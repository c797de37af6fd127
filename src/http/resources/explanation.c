/* /v1/jobs/{id}/rows/{row}: the explanation of one row's score. */
#include "http/resources/resources.h"

#include "analysis/write/fields.h"
#include "table/describe.h"

static json_t *neighbour_to_json(const cache_view *view, size_t row)
{
    const table *data = view->table;
    char buffer[ROW_ID_BUFFER_SIZE];
    json_t *entry = json_pack("{s:I, s:s, s:o}", "row", (json_int_t)row, "id",
                              get_row_id(data->ids, row, buffer), "score",
                              real_to_json(view->result->score[row]));
    if (data->core.labels.of_row)
        json_object_set_new(entry, "label", json_pack("s?", row_get_label(data, row)));
    return entry;
}

static json_t *evidence_to_json(const rgraph_result *result, size_t row)
{
    json_t *evidence = json_object();
    for (rgraph_evidence kind = 0; kind < RGRAPH_EVIDENCE_COUNT; kind++)
        if (result->measures >> kind & 1)
            json_object_set_new(evidence, rgraph_evidence_name(kind),
                                real_to_json(result->evidence[kind][row]));
    return evidence;
}

static json_t *terms_to_json(const cache_view *view, const rgraph_term *terms, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *entry = neighbour_to_json(view, terms[i].row);
        json_object_set_new(entry, "weight", real_to_json(terms[i].weight));
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *duplicates_to_json(const cache_view *view, const rgraph_explanation *explanation)
{
    json_t *list = json_array();
    for (size_t i = 0; i < explanation->copy_count; i++)
        json_array_append_new(list, neighbour_to_json(view, explanation->copies[i]));
    return list;
}

static json_t *deviation_to_json(const table *data, size_t row, const rgraph_deviation *cell)
{
    /* clang-format off */
    return json_pack("{s:I, s:s?, s:o, s:o, s:o, s:o}",
        "column", (json_int_t)cell->column,
        "name", table_get_feature_name(data, cell->column),
        "value", table_cell_to_json(data, row, cell->column, cell->value),
        "expected", table_value_to_json(data, cell->column, cell->expected),
        "typical", table_value_to_json(data, cell->column, cell->typical),
        "departure", real_to_json(cell->departure));
    /* clang-format on */
}

static json_t *explanation_to_json(const cache_view *view, const scored_rows *rows, size_t row,
                                   const rgraph_explanation *explanation)
{
    json_t *document = fields_to_json(rows, row, &explanation->reason), *deviations = json_array();
    for (size_t i = 0; i < explanation->deviation_count; i++)
        json_array_append_new(deviations,
                              deviation_to_json(view->table, row, &explanation->deviations[i]));
    /* clang-format off */
    json_object_update_missing_new(document, json_pack(
        "{s:n, s:f, s:o, s:o, s:I, s:o, s:I, s:o, s:I, s:o}",
        "cluster",
        "threshold", rows->threshold,
        "evidence", evidence_to_json(view->result, row),
        "represented_by", terms_to_json(view, explanation->represented_by, explanation->represented_by_count),
        "represented_by_total", (json_int_t)explanation->represented_by_total,
        "used_by", terms_to_json(view, explanation->used_by, explanation->used_by_count),
        "used_by_total", (json_int_t)explanation->used_by_total,
        "copies", duplicates_to_json(view, explanation),
        "copies_total", (json_int_t)explanation->copy_total,
        "deviations", deviations));
    /* clang-format on */
    return document;
}

void get_explanation(request *req)
{
    const cache_view *view;
    scored_rows rows;
    size_t row = req->target.row;
    rgraph_explanation explanation = {};
    if (open_reviewed_rows(req, CACHE_MATRIX, &view, &rows) == OPEN_READY &&
        check_row_index(req, row, view->result->rows) &&
        check_status(rgraph_explain(&view->table->matrix, view->result, row, &explanation),
                     &req->error))
        reply_json(req, MHD_HTTP_OK, explanation_to_json(view, &rows, row, &explanation));
}

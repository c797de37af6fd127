/* Explains a fitted row's score by its edges in the graph, its duplicates and its cells. */
#include "common/memory.h"
#include "common/sort.h"
#include "core/model/model.h"
#include "core/model/reasons.h"
#include "core/util/top_k.h"

#include <math.h>
#include <stdlib.h>

/* The weight of `to_row` in the representation of `from_row`, or 0. */
static float find_edge_weight(const rgraph_result *result, size_t from_row, uint32_t to_row)
{
    rg_graph_row graph_row = rg_get_graph_row(result, from_row);
    for (size_t i = 0; i < graph_row.term_count; i++)
        if (graph_row.terms[i].row == to_row)
            return graph_row.terms[i].weight;
    return 0;
}

static void list_outgoing_edges(rg_graph_row graph_row, rgraph_explanation *e)
{
    rg_top_k largest = {.capacity = RGRAPH_EXPLAINED_MOST};
    for (size_t i = 0; i < graph_row.term_count; i++)
        rg_top_k_insert(&largest, i, fabsf(graph_row.terms[i].weight));
    for (size_t i = 0; i < largest.count; i++)
        e->represented_by[i] = graph_row.terms[largest.items[i]];
    e->represented_by_count = largest.count;
    e->represented_by_total = graph_row.term_count;
}

/* A row outside a sampled graph is represented on demand. */
static rgraph_status represent_row(const rgraph_matrix *matrix, const rgraph_result *result,
                                   size_t row, rgraph_explanation *e)
{
    rg_index *index = nullptr;
    rgraph_status status = rg_index_nodes(matrix, result, &index);
    if (status)
        return status;
    rg_source source = rg_make_direction_source(&(rg_directions){rg_get_reference(result), matrix});
    RG_AUTO_FREE void *scratch = rg_allocate(source.scratch_bytes, 1);
    RG_AUTO_FREE float *direction = rg_allocate_zeros(rg_index_get_stride(index), sizeof(float));
    rg_code code = rg_make_empty_code();
    status = RGRAPH_OUT_OF_MEMORY;
    if (scratch && direction) {
        source.encode(source.context, row, scratch, direction);
        status = rg_index_represent(index, nullptr, &(rg_target){direction, RG_NO_ROW}, 1, &code);
    }
    list_outgoing_edges((rg_graph_row){.terms = code.terms, .term_count = code.size}, e);
    rg_code_clear(&code);
    rg_index_free(index);
    return status;
}

static void list_incoming_edges(const rgraph_result *result, size_t node, rgraph_explanation *e)
{
    const rgraph_graph *graph = &result->graph;
    rg_top_k largest = {.capacity = RGRAPH_EXPLAINED_MOST};
    for (uint64_t i = 0, from_row = 0; i < graph->start[result->rows]; i++) {
        if (graph->terms[i].row != node)
            continue;
        while (graph->start[from_row + 1] <= i)
            from_row++;
        rg_top_k_insert(&largest, from_row, fabsf(graph->terms[i].weight));
        e->used_by_total++;
    }
    for (size_t i = 0; i < largest.count; i++)
        e->used_by[i] =
            (rgraph_term){largest.items[i], find_edge_weight(result, largest.items[i], node)};
    e->used_by_count = largest.count;
}

static void list_duplicates(const rgraph_result *result, size_t row, rgraph_explanation *e)
{
    for (size_t other = 0; other < result->rows; other++) {
        if (other == row || rg_get_original_row(result, other) != rg_get_original_row(result, row))
            continue;
        if (e->copy_count < RGRAPH_EXPLAINED_MOST)
            e->copies[e->copy_count++] = other;
        e->copy_total++;
    }
}

/* Fits an empty `reference` to the rows that `result` scored. Clear it even if this fails. */
static rgraph_status fit_reference(const rgraph_matrix *matrix, const rgraph_result *result,
                                   rg_reference *reference)
{
    RG_AUTO_FREE bool *left_out_rows = rg_allocate(result->rows, sizeof *left_out_rows);
    [[gnu::cleanup(rg_schema_buffers_clear)]] rg_schema_buffers buffers = {};
    rgraph_table table = {.matrix = *matrix, .left_out_rows = left_out_rows};
    if (!left_out_rows || rg_schema_apply(&result->calibration->schema, &table, &buffers))
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t row = 0; row < result->rows; row++)
        left_out_rows[row] = result->node[row] == RGRAPH_NONE;
    [[gnu::cleanup(rg_reference_fit_clear)]] rg_reference_fit fit = {};
    rg_schedule schedule = {};
    rg_schedule_reference_fit(&schedule, &fit, &table, result->params.method, reference);
    return rg_schedule_run(&schedule);
}

/* Threads may race to do this. Their references are equal, and the first one is kept. */
static rgraph_status keep_refitted_reference(const rgraph_matrix *matrix,
                                             const rgraph_result *result)
{
    rg_reference *reference = calloc(1, sizeof *reference), *expected = nullptr;
    if (!reference)
        return RGRAPH_OUT_OF_MEMORY;
    rgraph_status status = fit_reference(matrix, result, reference);
    if (status || !atomic_compare_exchange_strong(&result->calibration->refitted_reference,
                                                  &expected, reference)) {
        rg_reference_clear(reference);
        free(reference);
    }
    return status;
}

rgraph_status rg_open_reference(const rgraph_matrix *matrix, const rgraph_result *result,
                                const rg_reference **reference)
{
    const struct rgraph_calibration *c = result->calibration;
    if (!rg_is_compatible_matrix(matrix, result) || matrix->rows != result->rows)
        return RGRAPH_BAD_ARGUMENT;
    rgraph_status status = !c->is_converted || c->refitted_reference
                               ? RGRAPH_OK
                               : keep_refitted_reference(matrix, result);
    *reference = c->is_converted ? c->refitted_reference : &c->reference;
    return status;
}

/* `explainer` must be zero-initialised. Clear it even if this fails. */
static rgraph_status open_explainer(rg_explainer *explainer, const rgraph_matrix *matrix,
                                    const rgraph_result *result)
{
    const rg_reference *reference = nullptr;
    rgraph_status status = rg_open_reference(matrix, result, &reference);
    return status ? status : rg_explainer_init(explainer, result, reference);
}

static rgraph_reason find_row_reason(rg_explainer *explainer, const rgraph_matrix *matrix,
                                     size_t row)
{
    const rgraph_result *result = explainer->result;
    float weighted_z[RGRAPH_EVIDENCE_COUNT];
    for (size_t kind = 0; kind < RGRAPH_EVIDENCE_COUNT; kind++)
        weighted_z[kind] = result->evidence[kind][row];
    rg_explainer_read(explainer, matrix, row, false);
    return rg_find_reason(explainer, result->score[row], weighted_z);
}

rgraph_status rgraph_find_reasons(const rgraph_matrix *matrix, const rgraph_result *result,
                                  const uint32_t *rows, size_t count, rgraph_reason *reasons)
{
    [[gnu::cleanup(rg_explainer_clear)]] rg_explainer e = {};
    rgraph_status status = open_explainer(&e, matrix, result);
    for (size_t i = 0; !status && i < count; i++) {
        if (rows[i] >= result->rows)
            return RGRAPH_BAD_ARGUMENT;
        reasons[i] = find_row_reason(&e, matrix, rows[i]);
    }
    return status;
}

static rgraph_status explain_row(rg_explainer *explainer, const rgraph_matrix *matrix, size_t row,
                                 rgraph_explanation *explanation)
{
    const rgraph_result *result = explainer->result;
    *explanation = (rgraph_explanation){
        .rank = rg_find_rank(result->score, result->ranking, result->rows, row)};
    if (result->node[row] == RGRAPH_NONE)
        return RGRAPH_OK;
    list_outgoing_edges(rg_get_graph_row(result, result->node[row]), explanation);
    list_incoming_edges(result, result->node[row], explanation);
    list_duplicates(result, row, explanation);
    explanation->reason = find_row_reason(explainer, matrix, row);
    rg_explainer_read(explainer, matrix, row, false);
    explanation->deviation_count = rg_list_deviations(explainer, explanation->deviations);
    return rg_is_node(result, result->node[row]) ? RGRAPH_OK
                                                 : represent_row(matrix, result, row, explanation);
}

rgraph_status rgraph_explain(const rgraph_matrix *matrix, const rgraph_result *result, size_t row,
                             rgraph_explanation *explanation)
{
    if (row >= result->rows)
        return RGRAPH_BAD_ARGUMENT;
    [[gnu::cleanup(rg_explainer_clear)]] rg_explainer e = {};
    rgraph_status status = open_explainer(&e, matrix, result);
    return status ? status : explain_row(&e, matrix, row, explanation);
}

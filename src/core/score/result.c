/* A result's memory, and thresholds on its ranking. */
#include "core/score/result.h"

#include "core/labels/review.h"

#include <math.h>
#include <stdlib.h>

rgraph_result *rg_result_create(size_t rows, size_t cols, const rgraph_params *params)
{
    rgraph_result *result = malloc(sizeof *result);
    struct rgraph_calibration *calibration = calloc(1, sizeof *calibration);
    if (!result || !calibration) {
        free(result);
        free(calibration);
        return nullptr;
    }
    *result = (rgraph_result){
        .rows = rows,
        .cols = cols,
        .params = *params,
        .swamping_column = RGRAPH_NONE,
        .calibration = calibration,
    };
    return result;
}

void rg_result_list_arrays(rgraph_result *r, size_t term_count, rg_arrays *list)
{
    struct rgraph_calibration *c = r->calibration;
    RG_ARRAY(list, "score", r->score, r->rows);
    RG_ARRAY(list, "ranking", r->ranking, r->rows);
    RG_ARRAY(list, "walk_mass", r->walk_mass, r->rows);
    RG_ARRAY(list, "duplicate_of", r->duplicate_of, r->rows);
    RG_ARRAY(list, "node", r->node, r->rows);
    RG_ARRAY(list, "node.coherence", r->coherence, r->rows);
    RG_ARRAY(list, "cluster", r->cluster, r->params.clusters ? r->rows : 0);
    RG_ARRAY(list, "graph.start", r->graph.start, r->rows + 1);
    RG_ARRAY(list, "graph.terms", r->graph.terms, term_count);
    for (size_t kind = 0; kind < RGRAPH_EVIDENCE_COUNT; kind++)
        if (rg_uses_measure(r, kind))
            RG_ARRAY(list, rg_measures[kind].name, r->evidence[kind], r->rows);
    rg_schema_list_arrays(&c->schema, list);
    if (c->is_converted)
        return;
    RG_RECORD(list, "rule", c->rule);
    rg_cell_rules_list_arrays(&c->cell_rules, list);
    rg_cell_errors_list_arrays(&c->cell_errors, list);
    rg_reference_list_arrays(&c->reference, list);
}

rgraph_status rg_result_allocate(rgraph_result *result)
{
    rg_arrays arrays = {};
    rg_result_list_arrays(result, 0, &arrays);
    float *zeros = result->calibration->zeros = calloc(result->rows, sizeof(float));
    for (size_t kind = 0; kind < RGRAPH_EVIDENCE_COUNT; kind++)
        if (!rg_uses_measure(result, kind))
            result->evidence[kind] = zeros;
    return zeros ? rg_arrays_allocate(&arrays) : RGRAPH_OUT_OF_MEMORY;
}

size_t rgraph_result_memory(const rgraph_result *result)
{
    rg_arrays arrays = {};
    rg_result_list_arrays((rgraph_result *)result, result->graph.start[result->rows], &arrays);
    size_t size = rg_count_review_bytes(result->labels, result->rows);
    for (size_t i = 0; i < arrays.count; i++)
        size += arrays.items[i].size;
    if (result->calibration->is_converted)
        size += rg_estimate_reference_fit_bytes(result->rows, result->cols);
    return size;
}

void rgraph_result_free(rgraph_result *result)
{
    if (!result)
        return;
    rg_arrays arrays = {};
    rg_result_list_arrays(result, 0, &arrays);
    rg_arrays_free(&arrays);
    rg_review_free(result->labels);
    if (result->calibration->refitted_reference)
        rg_reference_clear(result->calibration->refitted_reference);
    free(result->calibration->refitted_reference);
    free(result->calibration->zeros);
    free(result->calibration);
    free(result);
}

double rg_sum_weighted_z(const rgraph_result *result, size_t row)
{
    double sum = 0;
    for (size_t kind = 0; kind < RGRAPH_EVIDENCE_COUNT; kind++)
        if (rg_uses_measure(result, kind))
            sum += result->evidence[kind][row];
    return sum;
}

rg_graph_row rg_get_graph_row(const rgraph_result *result, size_t node)
{
    const rgraph_graph *graph = &result->graph;
    size_t term_count = graph->start[node + 1] - graph->start[node];
    return (rg_graph_row){
        .terms = term_count ? graph->terms + graph->start[node] : nullptr,
        .term_count = term_count,
        .coherence = result->coherence[node],
        .mass = result->walk_mass[node],
    };
}

double rgraph_threshold_for_share(const rgraph_result *result, double share)
{
    size_t max_flagged = rg_fraction_to_row_count(result, share);
    return max_flagged < result->scored ? result->score[result->ranking[max_flagged]] : 0;
}

/* The factor 1 + 1e-12 makes 0.29 of 100 rows 29, where the product would be 28.999... */
size_t rg_fraction_to_row_count(const rgraph_result *result, double fraction)
{
    return (size_t)(fmin(fmax(fraction, 0), 1) * result->scored * (1 + 1e-12));
}

size_t rgraph_count_above(const rgraph_result *result, double threshold)
{
    size_t low = 0, high = result->scored;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (result->score[result->ranking[middle]] > threshold)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

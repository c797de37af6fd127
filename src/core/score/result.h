/* The private part of a result. */
#ifndef CORE_SCORE_RESULT_H
#define CORE_SCORE_RESULT_H

#include "core/cells/errors/list.h"
#include "core/cells/errors/rules.h"
#include "core/score/rule.h"

#include "core/util/schema.h"
#include <math.h>

/* All that is required to score a new row, apart from the graph. */
struct rgraph_calibration {
    rg_reference reference;
    rg_score_rule rule;
    rg_cell_rules cell_rules;

    rg_schema schema;
    rgraph_cell_errors cell_errors;

    /* A result of an earlier release has neither `reference` nor `rule`. The first explanation of
     * one of its rows fits a reference, and keeps it here. */
    bool is_converted;
    rg_reference *_Atomic refitted_reference;

    float *zeros; /* shared by the `evidence` entries of unused measures */
};

/* Creates a result without arrays. Returns nullptr if allocation fails. */
[[nodiscard]] rgraph_result *rg_result_create(size_t rows, size_t cols,
                                              const rgraph_params *params);

/* Lists the arrays that the result's sizes, `measures` and `params.clusters` require. */
void rg_result_list_arrays(rgraph_result *result, size_t term_count, rg_arrays *list);

/* Allocates the arrays that are still nullptr, except graph.terms. */
rgraph_status rg_result_allocate(rgraph_result *result);

static inline rg_reference *rg_get_reference(const rgraph_result *result)
{
    return &result->calibration->reference;
}

static inline const rg_parameters *rg_get_parameters(const rgraph_result *result)
{
    return &rg_get_reference(result)->parameters;
}

static inline bool rg_uses_measure(const rgraph_result *result, size_t kind)
{
    return result->measures >> kind & 1;
}

static inline bool rg_uses_cell_model(const rgraph_result *result)
{
    return rg_uses_measure(result, RGRAPH_EVIDENCE_CELL) &&
           rg_get_reference(result)->encoder.shape.is_table;
}

/* Such a graph has only some of the distinct rows as nodes, and is no part of the score. */
static inline bool rg_has_sampled_graph(const rgraph_result *result)
{
    return result->params.method == RGRAPH_METHOD_AUTO &&
           !rg_uses_measure(result, RGRAPH_EVIDENCE_FIT);
}

static inline bool rg_is_node(const rgraph_result *result, size_t row)
{
    return result->node[row] == (int32_t)row && !isnan(result->coherence[row]);
}

/* The earliest of `row` and its duplicates. */
static inline size_t rg_get_original_row(const rgraph_result *result, size_t row)
{
    return result->duplicate_of[row] == RGRAPH_NONE ? row : (size_t)result->duplicate_of[row];
}

/* Returns `fraction` of the number of scored rows, rounded down. */
size_t rg_fraction_to_row_count(const rgraph_result *result, double fraction);

/* The sum of a row's evidence. */
double rg_sum_weighted_z(const rgraph_result *result, size_t row);

/* The graph row of `node`, with `target` and `objective` unset. */
rg_graph_row rg_get_graph_row(const rgraph_result *result, size_t node);

#endif

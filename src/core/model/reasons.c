#include "core/model/reasons.h"

#include "common/memory.h"
#include "core/util/top_k.h"

#include <math.h>
#include <stdlib.h>

rgraph_status rg_explainer_init(rg_explainer *e, const rgraph_result *result,
                                const rg_reference *reference)
{
    size_t features = reference->encoder.shape.features;
    *e = (rg_explainer){
        .result = result,
        .reference = reference,
        .cells = rg_allocate(result->cols, sizeof(double)),
        .values = rg_allocate(features, sizeof(double)),
        .scratch = rg_allocate(features, sizeof(double)),
        .point = rg_allocate(features, sizeof(float)),
    };
    rgraph_status status = rg_cell_evaluator_init(&e->evaluator, rg_get_cell_model(reference));
    return e->cells && e->values && e->scratch && e->point ? status : RGRAPH_OUT_OF_MEMORY;
}

void rg_explainer_clear(rg_explainer *e)
{
    rg_cell_evaluator_clear(&e->evaluator);
    free(e->cells);
    free(e->values);
    free(e->scratch);
    free(e->point);
}

void rg_explainer_read(rg_explainer *e, const rgraph_matrix *matrix, size_t row, bool is_new)
{
    const rg_encoder *encoder = &e->reference->encoder;
    rgraph_matrix_row(matrix, row, e->cells);
    rg_encoder_select(encoder, e->cells, is_new, e->values);
    e->sample_index =
        rg_find_sample_index(e->reference, rg_compute_row_key(encoder, e->cells, e->scratch));
    e->is_new = is_new;
}

size_t rg_list_deviations(rg_explainer *e, rgraph_deviation deviations[RGRAPH_EXPLAINED_MOST])
{
    return e->reference->encoder.shape.is_table ? rg_list_table_deviations(e, deviations)
                                                : rg_list_vector_deviations(e, deviations);
}

/* A new row may differ in a column that was constant. */
static bool attribute_to_constant_column(const rg_explainer *e, rgraph_reason *reason)
{
    const rg_encoder *encoder = &e->reference->encoder;
    for (size_t k = 0; e->is_new && k < encoder->shape.constants; k++) {
        double error = rg_compute_constant_error(encoder, k, e->cells);
        if (fabs(error) < RG_MAX_COORDINATE)
            continue;
        const rg_constant_column *constant = &encoder->constants[k];
        double value = e->cells[constant->column];
        reason->kind = isinf(value)            ? RGRAPH_REASON_INVALID
                       : constant->is_category ? RGRAPH_REASON_RARE_LEVEL
                                               : RGRAPH_REASON_EXTREME;
        reason->cell =
            (rgraph_deviation){constant->column, value, constant->value, error, constant->value};
        return true;
    }
    return false;
}

static rgraph_evidence find_strongest_evidence(const rgraph_result *result, const float *weighted_z)
{
    rg_top_k strongest = {.capacity = 1};
    for (size_t kind = 0; kind < RGRAPH_EVIDENCE_COUNT; kind++)
        if (rg_uses_measure(result, kind))
            rg_top_k_insert(&strongest, kind, weighted_z[kind]);
    return strongest.items[0];
}

rgraph_reason rg_find_reason(rg_explainer *e, double score, const float *weighted_z)
{
    const rgraph_result *result = e->result;
    rgraph_reason reason = {.evidence = find_strongest_evidence(result, weighted_z)};
    if (!(score >
          fmin(result->threshold,
               rgraph_threshold_for_share(result, e->reference->parameters.explained_fraction))))
        return reason;
    reason.kind = RGRAPH_REASON_WHOLE_ROW;
    if (!attribute_to_constant_column(e, &reason))
        (e->reference->encoder.shape.is_table ? rg_explain_table_row : rg_explain_vector)(e,
                                                                                          &reason);
    return reason;
}

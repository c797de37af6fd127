/* A table row's reason and deviations are its wrong cells, and then its other cells. */
#include "core/model/reasons.h"

#include "core/cells/wrong_numbers.h"

#include <string.h>

static rgraph_deviation make_deviation(const rg_explainer *e, const rg_wrong_number *cell)
{
    double value = e->cells[cell->column];
    return (rgraph_deviation){cell->column, value, cell->expected,
                              value == cell->expected ? 0 : cell->departure, cell->typical};
}

static rgraph_reason_kind get_reason_kind(const rg_explainer *e, const rg_diagnosis *diagnosis)
{
    const rg_wrong_number *cell = diagnosis->cells;
    const rg_encoder *encoder = &e->reference->encoder;
    if (cell->kind == RGRAPH_CELL_INVALID)
        return RGRAPH_REASON_INVALID;
    if (diagnosis->is_whole_row || e->cells[cell->column] == cell->expected)
        return RGRAPH_REASON_WHOLE_ROW;
    if (cell->kind == RGRAPH_CELL_RELATION)
        return RGRAPH_REASON_MISMATCH;
    return encoder->features[cell->feature].level_count ? RGRAPH_REASON_RARE_LEVEL
                                                        : RGRAPH_REASON_EXTREME;
}

void rg_explain_table_row(rg_explainer *e, rgraph_reason *reason)
{
    rg_diagnosis diagnosis;
    const rg_wrong_number *cell = diagnosis.cells;
    rg_diagnose_row(&e->evaluator, e->cells, e->sample_index, e->is_new, &diagnosis);
    if (diagnosis.count)
        reason->kind = get_reason_kind(e, &diagnosis);
    else if (diagnosis.is_whole_row || !rg_describe_other_cells(&e->evaluator, 1, diagnosis.cells))
        return;
    const rg_level *level =
        rg_encoder_find_level(&e->reference->encoder, cell->feature, e->cells[cell->column]);
    reason->cell = make_deviation(e, cell);
    reason->level_rows = level ? level->row_count : 0;
    reason->predictor_count = cell->predictor_count;
    memcpy(reason->predictors, cell->predictors, sizeof reason->predictors);
}

size_t rg_list_table_deviations(rg_explainer *e, rgraph_deviation *deviations)
{
    rg_diagnosis diagnosis;
    rg_wrong_number cells[RGRAPH_EXPLAINED_MOST];
    rg_diagnose_row(&e->evaluator, e->cells, e->sample_index, e->is_new, &diagnosis);
    size_t count = diagnosis.count;
    memcpy(cells, diagnosis.cells, count * sizeof *cells);
    count += rg_describe_other_cells(&e->evaluator, RGRAPH_EXPLAINED_MOST - count, cells + count);
    for (size_t i = 0; i < count; i++)
        deviations[i] = make_deviation(e, &cells[i]);
    return count;
}

/* Predicts the cells of the row in evaluator->edited_cells, in their columns' own units. */
#ifndef CORE_CELLS_CORRECTION_H
#define CORE_CELLS_CORRECTION_H

#include "core/cells/wrong_numbers.h"

/* The cell of `feature`, and the feature `source` whose predicted value gives it. The two differ
 * only if `source` is an interval since the date `feature`. */
typedef struct rg_correction {
    uint32_t feature, source;
} rg_correction;

/* Runs rg_predict_cells() on the edited row. */
void rg_evaluate_edited_row(rg_cell_evaluator *evaluator);

/* The corrected cell, rounded to its column's precision and at most one scale outside its range.
 * Requires the evaluation of a row in which correction.source is not missing. */
double rg_compute_corrected_cell(const rg_cell_evaluator *evaluator, rg_correction correction);

/* Sets the column, expected, is_determined, departure, typical and predictors of `description`,
 * whose feature and source are set. Has the same requirement. */
void rg_describe_evaluated_cell(const rg_cell_evaluator *evaluator, rg_wrong_number *description);

/* The same for a cell that is masked in the edited row, and whose value was `cell`. Replaces the
 * evaluation. */
void rg_describe_masked_cell(rg_cell_evaluator *evaluator, double cell,
                             rg_wrong_number *description);

#endif

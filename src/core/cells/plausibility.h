/* Tells an unusual but valid number from a wrong one. A real column has a heavier tail than the
 * fitted one, so a high neg_log_p alone does not prove an error. */
#ifndef CORE_CELLS_PLAUSIBILITY_H
#define CORE_CELLS_PLAUSIBILITY_H

#include "core/cells/wrong_numbers.h"

/* Sets is_plausible for the cells of `diagnosis`, which rg_diagnose_row() just found in `cells`.
 * They are masked in evaluator->edited_cells before and after the call. */
void rg_mark_plausible_cells(rg_cell_evaluator *evaluator, const double *cells,
                             rg_diagnosis *diagnosis);

#endif

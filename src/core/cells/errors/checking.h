/* Runs the detectors on rows, fitted or new. */
#ifndef CORE_CELLS_ERRORS_CHECKING_H
#define CORE_CELLS_ERRORS_CHECKING_H

#include "core/cells/errors/detectors.h"

/* Requires the input, and zeros elsewhere. Clear `check` even if this fails. */
rgraph_status rg_row_check_init(rg_row_check *check);
void rg_row_check_clear(rg_row_check *check);

/* Appends the wrong cells of `row` to `list`, which may be nullptr. Increases its cell_evidence in
 * proportion to -log of the probability that no cell is wrong. A missing value does not
 * make a row an outlier, so it does not count. */
rgraph_status rg_check_row(rg_row_check *check, rg_checked_row row, rg_error_list *list);

#endif

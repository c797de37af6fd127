/* A row with an entry error, such as a typo, is reported for that cell alone. Its review says
 * nothing about the rows that resemble it, nor theirs about it, but much about the other reports of
 * the same kind in the same column. */
#ifndef CORE_REVIEWS_ENTRY_ERRORS_H
#define CORE_REVIEWS_ENTRY_ERRORS_H

#include "core/reviews/basis.h"

/* Returns the row's most probable wrong cell, other than a number that is merely improbable, or
 * nullptr. */
const rgraph_cell_error *rg_find_entry_error(const rgraph_result *result, size_t row);

/* Sets the estimate of each row that has an entry error. */
rgraph_status rg_estimate_entry_errors(const rgraph_review_basis *basis,
                                       const rgraph_result *result, const int8_t *is_outlier,
                                       double *estimates);

#endif

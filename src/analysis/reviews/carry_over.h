/* Moves one job's reviews to the rows of a later job, whose columns may differ. */
#ifndef ANALYSIS_REVIEWS_CARRY_OVER_H
#define ANALYSIS_REVIEWS_CARRY_OVER_H

#include "table/table.h"

/* Rewrites `entries` (entries.h) for `data`. `previous` is the table that they were made for, with
 * its values. If it is nullptr, rows match only if the columns are the same. Returns the job's
 * warning if an entry was dropped, and else nullptr. */
[[nodiscard]] json_t *reviews_carry_over(json_t *entries, const table *previous, const table *data);

#endif

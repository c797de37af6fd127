/* The rows with the highest estimates tend to resemble each other, so one answer would decide them
 * all. Until several outliers are confirmed, a page that spans several kinds of rows teaches more,
 * and so finds more outliers on the later pages. */
#ifndef CORE_REVIEWS_DIVERSITY_H
#define CORE_REVIEWS_DIVERSITY_H

#include "core/reviews/learner.h"

/* Permutes the highest `estimates` of the unreviewed rows without an entry error. Each next row is
 * the one that would rank first if those before it were weakly dismissed. `regression` must be
 * solved. */
rgraph_status rg_diversify_top_rows(const rg_review_fit *regression, const rgraph_result *result,
                                    const int8_t *is_outlier, double *estimates);

#endif

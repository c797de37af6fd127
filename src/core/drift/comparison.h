/* The state that the drift tests share with the description of their results. */
#ifndef CORE_DRIFT_COMPARISON_H
#define CORE_DRIFT_COMPARISON_H

#include "core/drift/fisher.h"
#include "core/drift/profile.h"

typedef struct rg_comparison {
    const rgraph_profile *profile;
    const rg_row_sample *sample; /* of the batch */
    const uint32_t *counts;
    double log_correction; /* the log of the factor that corrects each p-value */
} rg_comparison;

typedef struct rg_test_result {
    const rg_histogram *histogram;
    double log_p;
    rgraph_change change; /* as for a feature's values, whatever the quantity */
    size_t bin;           /* the first of the set; for VANISHED, the number of levels */
    rg_proportion batch, reference;
} rg_test_result;

/* Sums the counts of bins [first, end). Leaves the totals 0. */
rg_test_result rg_count_bin_range(const rg_comparison *self, const rg_histogram *histogram,
                                  size_t first, size_t end);

rgraph_moved_column rg_describe_change(const rg_comparison *self, const rg_test_result *result);

#endif

/* What a model has learned from reviews: a shift of the log-odds of a row's score, and the reports
 * of wrong cells to omit.
 *
 * The p-values stay valid because no calibration row's shift depends on its own review. Held-out
 * rows are drawn regardless of dismissals, and each example of the regression gets its
 * leave-one-out prediction, as if it were new. Their reports are not omitted, which can only raise
 * the threshold. */
#ifndef CORE_REVIEWS_ADJUSTMENT_H
#define CORE_REVIEWS_ADJUSTMENT_H

#include "core/cells/errors/dismissed.h"
#include "core/reviews/learner.h"

/* Must be zero-initialized. */
typedef struct rg_adjustment {
    uint64_t reviewed_count; /* if 0, only `dismissed` is used */
    rg_review_kernel kernel;
    float *weights;
    bool *left_out_rows; /* those of the table, and the confirmed outliers */
    rg_dismissed_reports dismissed;
} rg_adjustment;

/* `result` is the model's. */
void rg_adjustment_list_arrays(rg_adjustment *adjustment, const rgraph_result *result,
                               rg_arrays *list);
void rg_adjustment_clear(rg_adjustment *adjustment);

/* Sets all but the kernel and the weights, from the `reviews` of `result`. */
rgraph_status rg_adjustment_init(rg_adjustment *adjustment, const rgraph_table *table,
                                 const rgraph_result *result, const rgraph_reviews *reviews);

/* Learns from the reviews of `result`, in the model's encoding. Sets shifts[row] to the
 * leave-one-out shift of each example, and to NaN for the other rows. */
rgraph_status rg_adjustment_fit(rg_adjustment *adjustment, const rg_review_source *source,
                                const rgraph_result *result, const int8_t *is_outlier,
                                float *shifts);

/* Writes one shift for each of `rows`. */
rgraph_status rg_compute_shifts(const rg_adjustment *adjustment, const rg_review_source *source,
                                rg_rows rows, float *shifts);
double rg_shift_score(double score, double shift);

/* Validates all input. */
rgraph_status rg_adjustment_load(rg_adjustment *adjustment, const rg_sections *file,
                                 const rgraph_result *result);

#endif

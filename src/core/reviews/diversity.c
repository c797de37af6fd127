#include "core/reviews/diversity.h"

#include "common/memory.h"
#include "core/reviews/entry_errors.h"
#include "core/util/top_k.h"

#include <cblas.h>

constexpr size_t MAX_ROWS = RG_MAX_TOP_K;
constexpr double MAX_DISMISSAL_WEIGHT = 0.1;
constexpr double HALF_WEIGHT_OUTLIERS = 6; /* confirmed ones, at which that weight is halved */

/* The regression's estimates of `count` rows, and their count x count covariances. */
typedef struct posterior {
    size_t count;
    double means[MAX_ROWS];
    double *covariances;
} posterior;

/* Conditions on an example at `index`, with `residual` and `weight`. */
static void add_example(posterior *p, size_t index, double residual, double weight)
{
    double column[MAX_ROWS];
    cblas_dcopy(p->count, p->covariances + index * p->count, 1, column, 1);
    double gain = weight / (1 + weight * column[index]);
    cblas_daxpy(p->count, gain * residual, column, 1, p->means, 1);
    cblas_dger(CblasRowMajor, p->count, p->count, -gain, column, 1, column, 1, p->covariances,
               p->count);
}

rgraph_status rg_diversify_top_rows(const rg_review_fit *regression, const rgraph_result *result,
                                    const int8_t *is_outlier, double *estimates)
{
    rg_top_k top = {.capacity = MAX_ROWS};
    size_t confirmed_count = 0;
    for (size_t row = 0; row < result->rows; row++) {
        confirmed_count += is_outlier[row] == 1;
        if (!rg_top_k_rejects(&top, estimates[row]) && !isnan(estimates[row]) &&
            is_outlier[row] == RGRAPH_NONE && !rg_find_entry_error(result, row))
            rg_top_k_insert(&top, row, estimates[row]);
    }
    if (top.count == 0)
        return RGRAPH_OK;
    RG_AUTO_FREE double *covariances = rg_allocate(top.count * top.count, sizeof *covariances);
    if (!covariances ||
        rg_compute_covariances(regression, (rg_rows){top.items, top.count}, covariances))
        return RGRAPH_OUT_OF_MEMORY;
    posterior p = {.count = top.count, .covariances = covariances};
    cblas_dcopy(top.count, top.keys, 1, p.means, 1);
    double weight = MAX_DISMISSAL_WEIGHT / (1 + pow(confirmed_count / HALF_WEIGHT_OUTLIERS, 2));
    for (size_t rank = 0; rank < top.count; rank++) {
        size_t best = 0;
        for (size_t i = 1; i < top.count; i++)
            best = p.means[i] > p.means[best] ? i : best;
        uint32_t row = top.items[best];
        estimates[row] = top.keys[rank];
        add_example(&p, best, -p.means[best] * (1 - rg_get_outlier_confidence(result, row)),
                    weight);
        p.means[best] = -INFINITY;
    }
    return RGRAPH_OK;
}

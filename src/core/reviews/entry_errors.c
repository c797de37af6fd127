#include "core/reviews/entry_errors.h"

#include "common/memory.h"

/* The prior counts as this many groups in the mean of all groups, and that mean as this many
 * reviews in each group. */
constexpr double PRIOR_GROUPS = 4;
constexpr double PRIOR_REVIEWS = 1;

/* The reviews of the entry errors of one kind in one column. */
typedef struct error_group {
    double residual_sum;
    size_t count;
} error_group;

const rgraph_cell_error *rg_find_entry_error(const rgraph_result *result, size_t row)
{
    size_t count;
    const rgraph_cell_error *errors = rgraph_find_cell_errors(rgraph_result_cell_errors(result),
                                                              row, &count),
                            *worst = nullptr;
    for (size_t i = 0; i < count; i++)
        if (errors[i].probability > (worst ? worst->probability : 0.5F) &&
            errors[i].kind != RGRAPH_CELL_RANGE && errors[i].kind != RGRAPH_CELL_RELATION)
            worst = &errors[i];
    return worst;
}

/* Returns nullptr unless `error` is the entry error of a row that has a score. */
static error_group *find_group(error_group *groups, const rgraph_result *result,
                               const rgraph_cell_error *error)
{
    return !isnan(result->score[error->row]) && rg_find_entry_error(result, error->row) == error
               ? &groups[(size_t)error->column * RGRAPH_CELL_KIND_COUNT + error->kind]
               : nullptr;
}

static double compute_mean_residual(const error_group *groups, size_t group_count)
{
    double sum = 0, count = PRIOR_GROUPS;
    for (const error_group *group = groups; group < groups + group_count; group++) {
        sum += group->count ? group->residual_sum / group->count : 0;
        count += group->count > 0;
    }
    return sum / count;
}

rgraph_status rg_estimate_entry_errors(const rgraph_review_basis *basis,
                                       const rgraph_result *result, const int8_t *is_outlier,
                                       double *estimates)
{
    const rgraph_cell_errors *errors = rgraph_result_cell_errors(result);
    size_t group_count = 0;
    for (size_t i = 0; i < errors->count; i++)
        group_count = rg_max(group_count, (errors->items[i].column + 1UL) * RGRAPH_CELL_KIND_COUNT);
    RG_AUTO_FREE error_group *groups = rg_allocate_zeros(group_count, sizeof *groups);
    if (!groups)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t i = 0; i < errors->count; i++) {
        size_t row = errors->items[i].row;
        error_group *group = is_outlier[row] == RGRAPH_NONE
                                 ? nullptr
                                 : find_group(groups, result, &errors->items[i]);
        if (group) {
            group->residual_sum += is_outlier[row] - (double)basis->rows[row].prior;
            group->count++;
        }
    }
    double mean_residual = compute_mean_residual(groups, group_count);
    for (size_t i = 0; i < errors->count; i++) {
        size_t row = errors->items[i].row;
        const error_group *group = find_group(groups, result, &errors->items[i]);
        if (group)
            estimates[row] = (double)basis->rows[row].prior +
                             (group->residual_sum + PRIOR_REVIEWS * mean_residual) /
                                 (group->count + PRIOR_REVIEWS);
    }
    return RGRAPH_OK;
}

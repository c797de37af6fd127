/* Metrics against labels, in one pass over the ranking. Rows of equal score form one step, as in
 * scikit-learn. */
#include <rgraph/rgraph.h>

typedef struct confusion_counts {
    double true_positives, false_positives;
} confusion_counts;

static confusion_counts count_outcomes(const rgraph_result *result, const bool *is_outlier,
                                       size_t first, size_t end)
{
    size_t true_positives = 0;
    for (size_t position = first; position < end; position++)
        true_positives += is_outlier[result->ranking[position]];
    return (confusion_counts){true_positives, end - first - true_positives};
}

static double compute_precision(confusion_counts flagged)
{
    return flagged.true_positives > 0
               ? flagged.true_positives / (flagged.true_positives + flagged.false_positives)
               : 0;
}

static double compute_f1(confusion_counts flagged, confusion_counts totals)
{
    return 2 * flagged.true_positives /
           (flagged.true_positives + flagged.false_positives + totals.true_positives);
}

/* Returns 0, which is below every score, if `position` is past the last scored row. */
static double get_ranked_score(const rgraph_result *result, size_t position)
{
    return position < result->scored ? result->score[result->ranking[position]] : 0;
}

rgraph_status rgraph_evaluate(const rgraph_result *result, const bool *is_outlier,
                              rgraph_metrics *metrics)
{
    confusion_counts totals = count_outcomes(result, is_outlier, 0, result->scored);
    if (totals.true_positives == 0 || totals.false_positives == 0)
        return RGRAPH_BAD_ARGUMENT;
    confusion_counts flagged =
        count_outcomes(result, is_outlier, 0, rgraph_count_above(result, result->threshold));
    *metrics = (rgraph_metrics){
        .precision = compute_precision(flagged),
        .recall = flagged.true_positives / totals.true_positives,
        .f1 = compute_f1(flagged, totals),
    };

    confusion_counts cumulative = {0, 0};
    for (size_t first = 0, end = 0; first < result->scored; first = end) {
        while (end < result->scored &&
               get_ranked_score(result, end) == get_ranked_score(result, first))
            end++;
        confusion_counts tied = count_outcomes(result, is_outlier, first, end);
        metrics->auc +=
            tied.false_positives * (cumulative.true_positives + tied.true_positives / 2);
        cumulative.true_positives += tied.true_positives;
        cumulative.false_positives += tied.false_positives;
        metrics->average_precision += tied.true_positives * compute_precision(cumulative);
        if (compute_f1(cumulative, totals) > metrics->best_f1) {
            metrics->best_f1 = compute_f1(cumulative, totals);
            metrics->best_f1_threshold = get_ranked_score(result, end);
        }
    }
    metrics->auc /= totals.true_positives * totals.false_positives;
    metrics->average_precision /= totals.true_positives;
    return RGRAPH_OK;
}

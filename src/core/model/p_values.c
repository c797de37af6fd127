/* With m held-out rows, a new row's p-value is (1 + the number that score at least as high) /
 * (m + 1). Beyond all of them, the fitted rows refine it down to 1 / (n + 1) for n reference rows.
 * A fitted row is never compared with itself, so its score approximates that of a new row.
 * The faults (core/score/faults.h) count neither in m nor in any rank. */
#include "core/model/model.h"

#include <math.h>
#include <rgraph/model.h>

size_t rgraph_model_calibration_rows(const rgraph_model *model)
{
    return model->result->scored + model->held_out.count;
}

size_t rgraph_model_held_out_rows(const rgraph_model *model)
{
    return model->held_out.count - model->held_out.fault_counts.held_out;
}

size_t rgraph_model_count_faults(const rgraph_model *model)
{
    return model->held_out.fault_counts.held_out + model->held_out.fault_counts.fitted;
}

static size_t count_held_out_above(const rg_held_out *held_out, double threshold)
{
    size_t low = held_out->fault_counts.held_out, high = held_out->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (held_out->scores[middle] > threshold)
            low = middle + 1;
        else
            high = middle;
    }
    return low - held_out->fault_counts.held_out;
}

static size_t count_fitted_above(const rgraph_model *model, double threshold)
{
    size_t count = rgraph_count_above(model->result, threshold);
    return count - rg_min(count, model->held_out.fault_counts.fitted);
}

size_t rgraph_model_count_above(const rgraph_model *model, double threshold)
{
    return count_fitted_above(model, threshold) + count_held_out_above(&model->held_out, threshold);
}

static double get_p_value(size_t rank, size_t row_count)
{
    return rank / (row_count + 1.0);
}

double rg_compute_p_value(const rgraph_model *model, double score)
{
    if (isnan(score))
        return NAN;
    double below = nextafter(score, -1);
    size_t rank = 1 + count_held_out_above(&model->held_out, below);
    double p_value = get_p_value(rank, rgraph_model_held_out_rows(model));
    return rank > 1 ? p_value
                    : fmin(p_value, get_p_value(1 + count_fitted_above(model, below),
                                                rgraph_model_calibration_rows(model)));
}

/* The largest rank among `row_count` rows whose p-value is at most `rate`, or 0. */
static size_t find_max_rank(double rate, size_t row_count)
{
    size_t rank = round(fmin(fmax(rate, 0), 1) * (row_count + 1.0));
    return rank - (rank > 0 && get_p_value(rank, row_count) > rate);
}

double rgraph_model_threshold(const rgraph_model *model, double false_alarm_rate)
{
    const rg_held_out *held_out = &model->held_out;
    const rgraph_result *result = model->result;
    size_t count = rgraph_model_held_out_rows(model), first = held_out->fault_counts.held_out;
    size_t rank = find_max_rank(false_alarm_rate, count);
    if (rank > 0)
        return rank > count ? 0 : held_out->scores[first + rank - 1];
    rank = find_max_rank(false_alarm_rate, rgraph_model_calibration_rows(model));
    if (rank == 0)
        return 1;
    rank += held_out->fault_counts.fitted;
    return fmax(count ? held_out->scores[first] : 0,
                rank > result->scored ? 0 : result->score[result->ranking[rank - 1]]);
}

double rgraph_model_attained_rate(const rgraph_model *model, double false_alarm_rate)
{
    size_t row_count = rgraph_model_held_out_rows(model);
    if (find_max_rank(false_alarm_rate, row_count) == 0)
        row_count = rgraph_model_calibration_rows(model);
    return get_p_value(find_max_rank(false_alarm_rate, row_count), row_count);
}

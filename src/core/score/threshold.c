/* The automatic threshold, on the rows' summed weighted z-scores.
 *
 * Real inliers taper off in a long tail, while a group of outliers stands out from it. The tail
 * beyond any z is therefore predicted from the density at z, and the *excess* is the largest number
 * of rows by which the data exceed that prediction. The threshold flags the excess, and an
 * allowance for outliers that are too few to stand out, but no row below RGRAPH_FLAGGING_POINTS.
 *
 * Every step is a continuous function of the scores, and one row more or less changes the number of
 * flags by a few at most. */
#include "core/score/threshold.h"

#include "common/memory.h"
#include "core/score/result.h"

#include <math.h>

constexpr int BIN_COUNT = 64;

/* Bin k is centred on RGRAPH_FLAGGING_POINTS * bin_ratio^(k - 2). Each row is divided linearly
 * between its two nearest bins, so bin 0 is incomplete, and is not read. */
static double estimate_excess(const rg_parameters *p, const double *weighted_z, size_t count)
{
    double bins[BIN_COUNT + 1] = {};
    for (size_t i = 0; i < count; i++) {
        double position = 2 + log(weighted_z[i] / RGRAPH_FLAGGING_POINTS) / log(p->bin_ratio);
        if (!(position > 0))
            break;
        position = fmin(position, BIN_COUNT - 1);
        size_t bin = position;
        bins[bin] += 1 - (position - bin);
        bins[bin + 1] += position - bin;
    }
    double excess = 0, count_above = 0;
    for (size_t bin = BIN_COUNT - 1; bin > 0; bin--) {
        excess = fmax(excess, count_above - p->tail_ratio * bins[bin]);
        count_above += bins[bin];
    }
    return excess;
}

double rg_find_threshold(const rg_parameters *p, const double *weighted_z, size_t count)
{
    double allowance = p->allowance_rows + p->allowance_fraction * count;
    double rank = fmin(fmax(estimate_excess(p, weighted_z, count) + allowance, 0), count - 1);
    size_t index = rank, next = rg_min(index + 1, count - 1);
    double interpolated =
        weighted_z[index] + (rank - index) * (weighted_z[next] - weighted_z[index]);
    return fmax(interpolated, RGRAPH_FLAGGING_POINTS);
}

static rgraph_status set_automatic_threshold(rgraph_result *result, const bool *is_counted)
{
    RG_AUTO_FREE double *weighted_z = rg_allocate(result->scored, sizeof *weighted_z);
    if (!weighted_z)
        return RGRAPH_OUT_OF_MEMORY;
    size_t count = 0;
    for (size_t position = 0; position < result->scored; position++)
        if (is_counted[result->ranking[position]])
            weighted_z[count++] = rg_sum_weighted_z(result, result->ranking[position]);
    const rg_parameters *p = rg_get_parameters(result);
    result->threshold = rg_compute_score(p, rg_find_threshold(p, weighted_z, count));
    return RGRAPH_OK;
}

rgraph_status rg_set_threshold(rgraph_result *result, const bool *is_counted)
{
    double fraction = result->params.contamination;
    if (fraction == RGRAPH_CONTAMINATION_AUTO)
        return set_automatic_threshold(result, is_counted);
    result->threshold = rgraph_threshold_for_share(result, fraction);
    result->tied =
        rg_fraction_to_row_count(result, fraction) - rgraph_count_above(result, result->threshold);
    return RGRAPH_OK;
}

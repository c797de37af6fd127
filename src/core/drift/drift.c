/* Compares a batch with a profile.
 *
 * Each test takes one set of a histogram's bins, and checks whether the batch and the reference
 * have the same proportion in it. Fisher's test is exact for samples of any size, and with ties.
 * The sets are the missing values, the invalid ones, each bin, and for numbers each upper tail (a
 * shift) and each central range (a change of scale). The minimum p-value is multiplied by the
 * number of tests, which is valid under any dependence (Bonferroni). Half of the significance level
 * goes to these tests, and half to one more: whether the outlier rate is far above what the rows'
 * p-values imply. */
#include "common/memory.h"
#include "core/drift/comparison.h"

#include <math.h>

constexpr double OUTLIER_P_VALUE = 0.01;
constexpr int RATE_TOLERANCE = 3; /* times the nominal outlier rate, since p-values are estimates */

constexpr double TIE_TOLERANCE = 1e-3; /* of log p */

/* A wider distribution is described as shifted if one tail has this fraction of the evidence. */
constexpr double ONE_TAIL_FRACTION = 0.75;

/* The hypothesised fractions of the levels that have vanished. */
constexpr double VANISHED_FRACTIONS[] = {0.5, 0.1, 0.02};
constexpr size_t VANISHED_TEST_COUNT = sizeof VANISHED_FRACTIONS / sizeof *VANISHED_FRACTIONS;

constexpr rgraph_change NOT_TESTED = RGRAPH_CHANGE_COUNT;

const char *rgraph_change_name(rgraph_change change)
{
    static const char *const names[RGRAPH_CHANGE_COUNT] = {
        "higher",      "lower",           "wider", "narrower", "shape",
        "stuck",       "levels",          "gaps",  "invalid",  "vanished",
        "time_of_day", "date_difference", "mode",  "shorter",  "form"};
    return (unsigned)change < RGRAPH_CHANGE_COUNT ? names[change] : nullptr;
}

/* Testing ------------------------------------------------------------------------------------- */

static size_t count_tests(const rg_histogram *histogram)
{
    rg_quantity_kind kind = histogram->quantity.kind;
    return RG_EXTRA_BINS + (rg_has_edges(kind)          ? 5 * RG_NUMBER_BINS / 2 - 2
                            : kind == RG_QUANTITY_LEVEL ? histogram->bin_count + VANISHED_TEST_COUNT
                                                        : histogram->bin_count);
}

/* -log p is below about chi-square + 2, even for a small expected count and an observed count of 0.
 * If that bound is below log_correction, the corrected p-value would be 1, so the test is skipped.
 * Ties keep the first test, so the simpler descriptions come first. */
static void run_test(const rg_comparison *self, rg_test_result *best, rg_test_result candidate,
                     rgraph_change if_more, rgraph_change if_fewer)
{
    if (rg_compute_chi_square(candidate.batch, candidate.reference) + 2 < self->log_correction)
        return;
    candidate.change =
        rg_is_greater_proportion(candidate.batch, candidate.reference) ? if_more : if_fewer;
    if (candidate.change == NOT_TESTED)
        return;
    candidate.log_p = self->log_correction +
                      rg_compute_fisher_log_tail(candidate.batch, candidate.reference) +
                      rg_compute_fisher_log_tail(candidate.reference, candidate.batch);
    if (candidate.log_p < best->log_p - TIE_TOLERANCE)
        *best = candidate;
}

rg_test_result rg_count_bin_range(const rg_comparison *self, const rg_histogram *histogram,
                                  size_t first, size_t end)
{
    rg_test_result range = {.histogram = histogram, .bin = first};
    for (size_t bin = first; bin < end; bin++) {
        range.batch.count += self->counts[histogram->count_offset + bin];
        range.reference.count += self->profile->counts[histogram->count_offset + bin];
    }
    return range;
}

/* Counts bins [first, end) as a proportion of the counts in `all`. */
static rg_test_result count_proportion(const rg_comparison *self, const rg_test_result *all,
                                       size_t first, size_t end)
{
    rg_test_result range = rg_count_bin_range(self, all->histogram, first, end);
    range.batch.total = all->batch.count;
    range.reference.total = all->reference.count;
    return range;
}

/* Years and the lengths of serial numbers increase with time, so only their decrease is tested. */
static void test_number(const rg_comparison *self, const rg_test_result *all, rg_test_result *best)
{
    rg_quantity_kind kind = all->histogram->quantity.kind;
    bool may_increase = kind == RG_QUANTITY_YEAR || kind == RG_QUANTITY_LENGTH;
    for (size_t bin = 1; bin < RG_NUMBER_BINS; bin++)
        run_test(self, best, count_proportion(self, all, bin, RG_NUMBER_BINS),
                 may_increase ? NOT_TESTED : RGRAPH_CHANGE_HIGHER, RGRAPH_CHANGE_LOWER);
    if (may_increase)
        return;
    rg_test_result shift = *best;
    for (size_t bin = 1; bin < RG_NUMBER_BINS / 2; bin++)
        run_test(self, best, count_proportion(self, all, bin, RG_NUMBER_BINS - bin),
                 RGRAPH_CHANGE_NARROWER, RGRAPH_CHANGE_WIDER);
    for (size_t bin = 0; bin < RG_NUMBER_BINS; bin++)
        run_test(self, best, count_proportion(self, all, bin, bin + 1), RGRAPH_CHANGE_SHAPE,
                 RGRAPH_CHANGE_SHAPE);
    if (best->change == RGRAPH_CHANGE_WIDER && shift.log_p <= log(RGRAPH_DRIFT_LEVEL) &&
        shift.log_p < ONE_TAIL_FRACTION * best->log_p)
        *best = shift;
}

/* Given its total count, a level is absent from a clean batch with some probability q, so the
 * factor 1 - f + f [absent] / q has the mean 1. The levels' counts are negatively associated, so
 * the mean of the product is at most 1, and by Markov's inequality its reciprocal is a p-value. */
static void test_vanished_levels(const rg_comparison *self, const rg_test_result *all,
                                 rg_test_result *best)
{
    double log_products[VANISHED_TEST_COUNT];
    rg_test_result result = count_proportion(self, all, 0, 0);
    result.change = RGRAPH_CHANGE_VANISHED;
    size_t last = all->histogram->bin_count - 1;
    double unknown_count = count_proportion(self, all, last, last + 1).batch.count;
    for (size_t i = 0; i < VANISHED_TEST_COUNT; i++) /* each may be a level that is present */
        log_products[i] = unknown_count * log(1 - VANISHED_FRACTIONS[i]);
    for (size_t bin = 0; bin < last; bin++) {
        rg_test_result level = count_proportion(self, all, bin, bin + 1);
        bool is_absent = level.batch.count == 0;
        double log_q = is_absent
                           ? rg_compute_log_all_in_sample(level.reference.count,
                                                          level.reference.total, level.batch.total)
                           : 0;
        result.bin += is_absent && level.reference.count;
        result.reference.count += is_absent * level.reference.count;
        for (size_t i = 0; i < VANISHED_TEST_COUNT; i++) {
            double fraction = VANISHED_FRACTIONS[i];
            log_products[i] += log((1 - fraction) * exp(log_q) + is_absent * fraction) - log_q;
        }
    }
    for (size_t i = 0; i < VANISHED_TEST_COUNT; i++)
        result.log_p = fmin(result.log_p, self->log_correction - log_products[i]);
    if (result.log_p < best->log_p)
        *best = result;
}

/* A clean row has an unknown level as often as a reference row has a unique one (Good-Turing). */
static void test_levels(const rg_comparison *self, const rg_test_result *all, rg_test_result *best)
{
    size_t last = all->histogram->bin_count - 1;
    rg_test_result unknown = count_proportion(self, all, last, last + 1);
    for (size_t bin = 0; bin < last; bin++) {
        rg_test_result level = count_proportion(self, all, bin, bin + 1);
        unknown.reference.count += level.reference.count == 1;
        run_test(self, best, level, RGRAPH_CHANGE_LEVELS, RGRAPH_CHANGE_LEVELS);
    }
    run_test(self, best, unknown, RGRAPH_CHANGE_LEVELS, NOT_TESTED);
    test_vanished_levels(self, all, best);
}

static void test_histogram(const rg_comparison *self, const rg_histogram *histogram,
                           rg_test_result *best)
{
    const rg_quantity *quantity = &histogram->quantity;
    size_t invalid = histogram->bin_count + RG_BIN_INVALID,
           missing = histogram->bin_count + RG_BIN_MISSING;
    bool is_feature = rg_is_feature_quantity(quantity);
    if (!is_feature && self->sample->source_indices[quantity->column] == RGRAPH_NONE)
        return; /* a defect */
    rg_test_result all = rg_count_bin_range(self, histogram, 0, missing + 1);
    if (is_feature ? quantity->kind <= RG_QUANTITY_DATE
                   : self->profile->sources[quantity->column].mode != RG_MONITOR_OPTIONAL) {
        run_test(self, best, count_proportion(self, &all, invalid, invalid + 1),
                 RGRAPH_CHANGE_INVALID, NOT_TESTED);
        run_test(self, best, count_proportion(self, &all, missing, missing + 1), RGRAPH_CHANGE_GAPS,
                 RGRAPH_CHANGE_GAPS);
    }
    all = rg_count_bin_range(self, histogram, 0, histogram->bin_count);
    if (rg_has_edges(quantity->kind))
        test_number(self, &all, best);
    else if (quantity->kind == RG_QUANTITY_LEVEL)
        test_levels(self, &all, best);
    else
        for (size_t bin = 0; bin < histogram->bin_count; bin++)
            run_test(self, best, count_proportion(self, &all, bin, bin + 1), RGRAPH_CHANGE_LEVELS,
                     NOT_TESTED);
}

/* P-values ignore the reference's faults, so their rate is allowed in addition. */
static double test_outliers(const rgraph_profile *profile, const double *p_values, size_t rows,
                            size_t calibration_rows)
{
    rg_proportion faults = {profile->shape.fault_rows, profile->shape.checked_rows};
    double max_p_value = fmax(OUTLIER_P_VALUE, 1 / (calibration_rows + 1.0));
    rg_proportion batch = {};
    double allowed_rate = RATE_TOLERANCE * max_p_value + rg_compute_fraction(faults);
    rg_proportion allowed = {ceil(allowed_rate * calibration_rows), calibration_rows};
    for (size_t row = 0; p_values && row < rows; row++) {
        batch.count += p_values[row] <= max_p_value;
        batch.total += !isnan(p_values[row]);
    }
    return log(2) + rg_compute_fisher_log_tail(batch, allowed);
}

/* The whole test ------------------------------------------------------------------------------ */

typedef struct top_results {
    size_t count, total;
    rg_test_result items[RGRAPH_MOVED_MOST + 1];
} top_results;

static void insert_top_result(top_results *top, rg_test_result result)
{
    size_t position = top->count;
    for (; position > 0 && result.log_p < top->items[position - 1].log_p; position--)
        top->items[position] = top->items[position - 1];
    top->items[position] = result;
    top->count += top->count < RGRAPH_MOVED_MOST;
    top->total++;
}

/* Tests either the features or the other columns. Returns the log of the minimum corrected p-value.
 */
static double test_columns(const rg_comparison *self, bool are_features, rgraph_moved_column *moved,
                           size_t *count, size_t *total)
{
    const rg_histogram *end = self->profile->histograms + self->profile->shape.histogram_count;
    top_results top = {};
    rg_test_result best = {};
    double min_log_p = 0;
    for (const rg_histogram *histogram = self->profile->histograms; histogram < end; histogram++) {
        if (rg_is_feature_quantity(&histogram->quantity) != are_features)
            continue;
        test_histogram(self, histogram, &best);
        if (histogram + 1 < end && histogram[1].quantity.column == histogram->quantity.column &&
            rg_is_feature_quantity(&histogram[1].quantity) == are_features)
            continue;
        min_log_p = fmin(min_log_p, best.log_p);
        if (best.log_p <= log(RGRAPH_DRIFT_LEVEL))
            insert_top_result(&top, best);
        best = (rg_test_result){};
    }
    for (size_t i = 0; i < top.count; i++)
        moved[i] = rg_describe_change(self, &top.items[i]);
    *count = top.count;
    *total = top.total;
    return min_log_p;
}

/* Each test is two-sided, and the column tests have half of the significance level. */
static double compute_log_correction(const rgraph_profile *profile)
{
    size_t test_count = 0;
    for (size_t k = 0; k < profile->shape.histogram_count; k++)
        test_count += count_tests(&profile->histograms[k]);
    return log(2 * 2 * (double)test_count);
}

rgraph_status rgraph_find_drift(const rgraph_profile *profile, const rgraph_table *batch,
                                const double *p_values, size_t calibration_rows,
                                rgraph_drift *drift)
{
    *drift = (rgraph_drift){.p_value = 1};
    if (!rg_is_compatible_batch(profile, batch))
        return RGRAPH_BAD_ARGUMENT;
    if (batch->matrix.rows < 2) /* one anomalous row is an outlier, not drift */
        return RGRAPH_OK;

    [[gnu::cleanup(rg_row_sample_clear)]] rg_row_sample sample = {};
    if (!rg_row_sample_init(&sample, batch, profile->shape.source_count, false))
        return RGRAPH_OUT_OF_MEMORY;
    RG_AUTO_FREE uint32_t *counts = rg_count_bins(profile, &sample);
    if (!counts)
        return RGRAPH_OUT_OF_MEMORY;
    rg_comparison self = {profile, &sample, counts, compute_log_correction(profile)};
    double log_p = test_outliers(profile, p_values, batch->matrix.rows, calibration_rows);
    drift->has_excess_outliers = log_p <= log(RGRAPH_DRIFT_LEVEL);
    log_p = fmin(log_p,
                 test_columns(&self, true, drift->moved, &drift->moved_count, &drift->moved_total));
    log_p = fmin(log_p, test_columns(&self, false, drift->moved_source, &drift->moved_source_count,
                                     &drift->moved_source_total));
    drift->p_value = exp(log_p);
    drift->drifted = log_p <= log(RGRAPH_DRIFT_LEVEL);
    return RGRAPH_OK;
}

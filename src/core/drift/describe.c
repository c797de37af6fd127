/* Turns a column's most significant test into the description of its change. */
#include "core/drift/comparison.h"

#include <math.h>

/* A column is stuck if one value has STUCK_FRACTION of its cells, or has PARTLY_STUCK_FRACTION and
 * is PARTLY_STUCK_RATIO times as frequent as in the reference. */
constexpr double STUCK_FRACTION = 0.95;
constexpr double PARTLY_STUCK_FRACTION = 0.4;
constexpr int PARTLY_STUCK_RATIO = 4;

/* The batch's `count` values must be sorted in sample->column_values. */
static void detect_stuck_value(const rg_comparison *self, const rg_histogram *histogram,
                               size_t count, rgraph_moved_column *moved)
{
    const double *sorted = self->sample->column_values;
    double fraction = 0, mode = sorted[rg_find_sorted_mode(sorted, count, &fraction)];
    size_t bin = rg_find_bin(histogram, mode);
    double reference_fraction = rg_compute_fraction((rg_proportion){
        rg_count_bin_range(self, histogram, bin, bin + 1).reference.count,
        rg_count_bin_range(self, histogram, 0, histogram->bin_count).reference.count});
    bool is_unknown_level =
        histogram->quantity.kind == RG_QUANTITY_LEVEL && bin == histogram->bin_count - 1;
    double min_fraction =
        fmax(PARTLY_STUCK_FRACTION, fmin(STUCK_FRACTION, PARTLY_STUCK_RATIO * reference_fraction));
    if (is_unknown_level || fraction * count < 2 || fraction < min_fraction ||
        fraction <= reference_fraction)
        return;
    moved->change = RGRAPH_CHANGE_STUCK;
    moved->value = mode;
    moved->share = fraction;
    moved->reference_share = reference_fraction;
}

/* The result's bin is not empty, since it has more rows than in the reference. */
static size_t find_example_row(const rg_row_sample *sample, const rg_test_result *result)
{
    const rg_histogram *histogram = result->histogram;
    size_t i = 0;
    while (i + 1 < sample->count &&
           rg_find_bin(histogram, rg_measure_quantity(sample, &histogram->quantity,
                                                      sample->rows[i])) != result->bin)
        i++;
    return sample->rows[i];
}

static rgraph_change get_change(const rg_test_result *result)
{
    static const rgraph_change by_quantity[RG_QUANTITY_COUNT] = {
        [RG_QUANTITY_TIME_OF_DAY] = RGRAPH_CHANGE_TIME_OF_DAY,
        [RG_QUANTITY_DATE_DIFFERENCE] = RGRAPH_CHANGE_DATE_DIFFERENCE,
        [RG_QUANTITY_PRESENCE] = RGRAPH_CHANGE_FORM,
        [RG_QUANTITY_HASH] = RGRAPH_CHANGE_FORM,
        [RG_QUANTITY_IS_MODE] = RGRAPH_CHANGE_MODE,
        [RG_QUANTITY_LENGTH] = RGRAPH_CHANGE_SHORTER,
        [RG_QUANTITY_FORM] = RGRAPH_CHANGE_FORM,
    };
    rg_quantity_kind kind = result->histogram->quantity.kind;
    return kind <= RG_QUANTITY_DATE || result->change == RGRAPH_CHANGE_GAPS ? result->change
                                                                            : by_quantity[kind];
}

rgraph_moved_column rg_describe_change(const rg_comparison *self, const rg_test_result *result)
{
    const rg_histogram *histogram = result->histogram;
    const rg_quantity *quantity = &histogram->quantity;
    rgraph_moved_column moved = {.column = quantity->column,
                                 .change = get_change(result),
                                 .p_value = exp(result->log_p),
                                 .value = NAN,
                                 .reference_median = histogram->median,
                                 .share = rg_compute_fraction(result->batch),
                                 .reference_share = rg_compute_fraction(result->reference)};
    switch (moved.change) {
    case RGRAPH_CHANGE_GAPS:
        return moved;
    case RGRAPH_CHANGE_INVALID:
    case RGRAPH_CHANGE_MODE:
    case RGRAPH_CHANGE_FORM:
        moved.value = find_example_row(self->sample, result);
        return moved;
    case RGRAPH_CHANGE_DATE_DIFFERENCE:
        moved.other_column = quantity->other_column;
        break;
    default:
        break;
    }
    size_t count = rg_row_sample_sort(self->sample, quantity, SIZE_MAX);
    if (quantity->kind == RG_QUANTITY_LEVEL)
        moved.value = result->bin;
    else if (count)
        moved.value = rg_compute_sorted_median(self->sample->column_values, count);
    if (count && quantity->kind <= RG_QUANTITY_DATE)
        detect_stuck_value(self, histogram, count, &moved);
    return moved;
}

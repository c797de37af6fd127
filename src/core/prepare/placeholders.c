/* Finds a column's placeholders: repeated values that lie apart from the others. No value is known
 * in advance, but zero and the sign count, since many quantities cannot cross them. */
#include "core/prepare/preparation.h"

#include "core/prepare/column_scale.h"

/* The distinct values of a sorted sample. Value k is at positions starts[k] to starts[k + 1]. */
typedef struct histogram {
    const rg_parameters *parameters;
    const double *sorted;
    bool is_number;
    size_t count;
    double values[RG_MAX_SAMPLE_ROWS];
    uint32_t starts[RG_MAX_SAMPLE_ROWS + 1];
    rg_bulk bulk;
} histogram;

static size_t get_frequency(const histogram *h, size_t k)
{
    return h->starts[k + 1] - h->starts[k];
}

/* Whether `value` is far from the bulk, and is not just one value of a second mode. */
static bool is_isolated(const histogram *h, double value)
{
    if (value == 0 || !(fmax(h->bulk.low - value, value - h->bulk.high) > h->bulk.max_gap))
        return false;
    size_t equal_count = 0, near_count = 0;
    for (size_t k = 0; k < h->count; k++) {
        if (h->values[k] == value)
            equal_count = get_frequency(h, k);
        else if (fabs(h->values[k] - value) <= h->bulk.high - h->bulk.low)
            near_count += get_frequency(h, k);
    }
    /* In a column of numeric codes, each value repeats and any of the same magnitude may occur. */
    double ratio = value / h->bulk.high, max_ratio = h->parameters->placeholder_gap + 1;
    bool may_be_code = h->is_number && ratio < max_ratio && ratio > 1 / max_ratio &&
                       equal_count <= max_ratio * h->starts[h->count] / h->count;
    return 2 * near_count <= equal_count && !may_be_code;
}

/* A quantity that can be 0, such as a tip, also takes small values. The more frequent the zeros at
 * index `k` are, the farther from them the positive values must stay, and they must outnumber those
 * that do not, as the ages of 0 in a cohort of adults and a few children do not. One dominant
 * positive value is a fee that is either due or not. */
static bool is_impossible_zero(const histogram *h, size_t k)
{
    const double *positives = h->sorted + h->starts[k + 1];
    size_t count = h->starts[h->count] - h->starts[k + 1];
    for (size_t other = k + 1; other < h->count; other++)
        if (4 * get_frequency(h, other) > count)
            return false;
    double zero_fraction = (double)get_frequency(h, k) / h->starts[h->count];
    size_t max_small_count = fmin(2 * h->parameters->rare_fraction * count, get_frequency(h, k));
    return positives[max_small_count] >
           (h->parameters->min_zero_gap + zero_fraction / 2) * positives[count / 2];
}

/* Whether value `k` is the one nonpositive value of a column that is otherwise positive, or the one
 * negative value, and does not continue the sequence of the others. */
static bool has_impossible_sign(const histogram *h, size_t k)
{
    if (h->values[k] > 0 || h->count - k <= h->parameters->min_log_steps || h->values[k + 1] < 0 ||
        h->starts[k] > h->parameters->rare_fraction * h->starts[h->count])
        return false;
    if (h->values[k] == 0)
        return is_impossible_zero(h, k);
    double min_positive = h->values[k + 1 + (h->values[k + 1] == 0)];
    bool is_spike = get_frequency(h, k) > h->parameters->placeholder_gap * get_frequency(h, k + 1);
    return h->starts[k] < get_frequency(h, k) &&
           (is_spike || -h->values[k] > h->parameters->placeholder_gap * min_positive);
}

/* Whether the levels of feature `other` tell the sampled zeros of feature `f` from its other
 * values, with few exceptions. Sorts 2 * level + is_zero. */
static bool separates_zeros(const rg_preparation *p, size_t f, size_t other)
{
    const rg_feature *features = p->encoder->features;
    double keys[RG_MAX_SAMPLE_ROWS];
    size_t count = 0, zero_count = 0, exception_count = 0;
    for (size_t i = 0; i < p->sample_count; i++) {
        double cell = rg_read_matrix_cell(&p->table->matrix, p->sample[i], features[f].column);
        double level = rg_read_matrix_cell(&p->table->matrix, p->sample[i], features[other].column);
        if (!features[other].level_count && isfinite(level) && level != 0 && level != 1)
            return false;
        zero_count += cell == 0;
        if (isfinite(cell))
            keys[count++] = 2 * (isfinite(level) ? level : -1) + (cell == 0);
    }
    rg_sort_values(keys, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t zeros = 0;
        for (; end < count && floor(keys[end] / 2) == floor(keys[first] / 2); end++)
            zeros += fmod(keys[end], 2) != 0;
        exception_count += end - first > 1 ? rg_min(zeros, end - first - zeros) : zeros;
    }
    return exception_count <= p->parameters->common_fraction * zero_count;
}

/* A zero is a value if a category or a binary column determines it, as a free plan does a fee. */
static bool is_explained_zero(const rg_preparation *p, size_t f)
{
    for (size_t other = 0; other < p->encoder->shape.features; other++)
        if (separates_zeros(p, f, other))
            return true;
    return false;
}

/* Counts `value` in all rows, since the sample underweights duplicates and can miss a rare one. */
static void add_if_repeated(const rg_preparation *p, size_t f, double value)
{
    rg_domain *domain = &p->encoder->domains[f];
    const rgraph_matrix *matrix = &p->table->matrix;
    if (domain->placeholder_count == RG_MAX_PLACEHOLDERS || (value == 0 && is_explained_zero(p, f)))
        return;
    uint32_t row_count = 0;
    for (size_t row = 0; row < matrix->rows; row++)
        row_count += p->keys[row] &&
                     rg_read_matrix_cell(matrix, row, p->encoder->features[f].column) == value;
    if (row_count >= p->parameters->min_placeholder_rows)
        domain->placeholders[domain->placeholder_count++] = (rg_placeholder){
            value, row_count, row_count < p->parameters->common_fraction * p->scored_count};
}

void rg_find_placeholders(const rg_preparation *p, size_t f, const double *sorted, size_t count)
{
    size_t column = p->encoder->features[f].column;
    histogram h = {p->parameters, sorted, .is_number = !rg_is_date_column(p->table, column)};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || sorted[i] != sorted[i - 1])
            h.values[h.count++] = sorted[i];
        h.starts[h.count] = i + 1;
    }
    if (h.count < 3)
        return;
    h.bulk = rg_find_bulk(p->parameters, h.values, h.count);
    for (size_t k = 0; k < h.count; k++) {
        bool may_repeat = get_frequency(&h, k) > 1 || k == 0 || k + 1 == h.count;
        if (may_repeat &&
            (is_isolated(&h, h.values[k]) || (h.is_number && has_impossible_sign(&h, k))))
            add_if_repeated(p, f, h.values[k]);
    }
    const double extrema[] = {p->minima[column], p->maxima[column]};
    for (size_t k = 0; k < 2; k++)
        if (isfinite(extrema[k]) && extrema[k] != sorted[k * (count - 1)] &&
            is_isolated(&h, extrema[k]))
            add_if_repeated(p, f, extrema[k]);
}

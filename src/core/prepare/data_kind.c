/* Classifies the scaled data as a table, or as vectors whose columns have a common unit. */
#include "core/prepare/preparation.h"

#include <math.h>

/* The columns' contributions to a typical row's squared norm, relative to the largest one. */
typedef struct norm_summary {
    double unit;
    double sum, sum_of_squares, variance;
    size_t largest;
} norm_summary;

static norm_summary summarise_norms(const rg_encoder *e)
{
    norm_summary norms = {};
    for (size_t f = 0; f < e->shape.features; f++) {
        double size = e->features[f].level_count ? 0.5 : hypot(e->half_centre[f], e->half_scale[f]);
        if (size > norms.unit) {
            norms.unit = size;
            norms.largest = f;
        }
    }
    for (size_t f = 0; f < e->shape.features; f++) {
        double centre = e->features[f].level_count ? 0 : e->half_centre[f] / norms.unit;
        double scale = (e->features[f].level_count ? 0.5 : e->half_scale[f]) / norms.unit;
        double square = centre * centre + scale * scale;
        norms.sum += square;
        norms.sum_of_squares += square * square;
        norms.variance += scale * scale;
    }
    return norms;
}

static bool is_plain_number(const rg_preparation *p, size_t f)
{
    const rg_feature *feature = &p->encoder->features[f];
    return !feature->level_count && !rg_is_date_column(p->table, feature->column);
}

static double read_z_score(const rg_preparation *p, size_t sample_index, size_t f)
{
    double half = rg_read_feature(p, p->sample[sample_index], f) / 2;
    double z = (half - p->encoder->half_centre[f]) / p->encoder->half_scale[f];
    return isfinite(z) ? rg_clamp(z, RG_MAX_COORDINATE) : 0;
}

/* The number of directions in which the numbers vary, as 1 / mean cos^2 of pairs of rows, which
 * remote rows cannot dominate. It is d for d independent columns, and 1 for columns that all follow
 * one factor, such as a country's population in each year. */
static double estimate_rank(const rg_preparation *p)
{
    size_t count = rg_get_scaling_sample_size(p);
    double squares[RG_MAX_SAMPLE_ROWS] = {};
    double products[RG_MAX_SAMPLE_ROWS] = {}; /* with the previous row */
    for (size_t f = 0; f < p->encoder->shape.features; f++) {
        if (!is_plain_number(p, f))
            continue;
        double previous_z = 0;
        for (size_t i = 0; i < count; i++) {
            double z = read_z_score(p, i, f);
            products[i] += previous_z * z;
            squares[i] += z * z;
            previous_z = z;
        }
    }
    double sum = 1, pair_count = 1;
    for (size_t i = 1; i < count; i++) {
        if (squares[i - 1] * squares[i] > 0) {
            sum += products[i] * products[i] / (squares[i - 1] * squares[i]);
            pair_count++;
        }
    }
    return pair_count / sum;
}

/* The feature count, in which numbers that share a few factors count as fewer. The rank understates
 * the dimension of a row's neighbourhood, so only a very low one reduces the count. */
static double count_free_features(const rg_preparation *p)
{
    double other_count = 0, features = p->encoder->shape.features;
    for (size_t f = 0; f < features; f++)
        other_count += !is_plain_number(p, f);
    return fmin(other_count + p->parameters->rank_factor * pow(estimate_rank(p), 2), features);
}

/* The mean over the rows that have any. */
static double count_mean_nonzeros(const rg_preparation *p)
{
    double sum = 0, row_count = 0;
    for (size_t i = 0; i < rg_get_scaling_sample_size(p); i++) {
        size_t count = 0;
        for (size_t f = 0; f < p->encoder->shape.features; f++)
            count += rg_read_feature(p, p->sample[i], f) != 0;
        sum += count;
        row_count += count > 0;
    }
    return sum / fmax(row_count, 1);
}

/* Whether a row of zeros is a blank record, since the zeros of the other rows would not coincide in
 * any row by chance. */
static bool is_zero_row_blank(const rg_preparation *p, double mean_nonzeros)
{
    double features = p->encoder->shape.features;
    double zero_fraction = 1 - mean_nonzeros / features + 1.0 / rg_get_scaling_sample_size(p);
    return p->scored_count * pow(zero_fraction, features) < p->parameters->rare_fraction;
}

/* Whether the columns can have a common scale. If they contribute the fractions s of the squared
 * norm, about 1 / sum s^2 columns determine a row's direction. */
static bool has_common_unit(const rg_preparation *p, const norm_summary *norms)
{
    const rg_encoder *e = p->encoder;
    if (e->shape.levels > 0)
        return false;
    return p->table->image_shape[0] > 0 ||
           (e->shape.features >= p->parameters->min_vector_columns &&
            norms->variance >= p->parameters->min_relative_variance * norms->sum &&
            norms->sum * norms->sum >=
                p->parameters->min_effective_columns * norms->sum_of_squares);
}

/* Sets is_table and the fields that depend on it. Data with a common unit is a table only if a row
 * has too few nonzero or free values for its direction to describe it, as in a basket of a few
 * among many products. Beyond the regression's limit, it is still better as a vector. */
static void detect_table(const rg_preparation *p, bool is_common_unit)
{
    rg_encoder *e = p->encoder;
    size_t features = e->shape.features;
    e->shape.free_features = features;
    if (is_common_unit ? p->table->image_shape[0] > 0 || features > RG_MAX_REGRESSION_DIMS
                       : e->shape.levels == 0 && features > RG_MAX_TABLE_COLUMNS)
        return;
    double free_features = count_free_features(p);
    double mean_nonzeros = e->shape.levels ? features : count_mean_nonzeros(p);
    if (is_common_unit &&
        2 * fmin(mean_nonzeros, free_features) >= p->parameters->min_effective_columns)
        return;
    e->shape.is_table = true;
    e->shape.free_features = free_features;
    e->shape.is_zero_row_blank = !e->shape.levels && is_zero_row_blank(p, mean_nonzeros);
}

static rgraph_status infer_data_kind(void *state, size_t)
{
    rg_preparation *p = state;
    rg_encoder *e = p->encoder;
    norm_summary norms = summarise_norms(e);
    bool is_common_unit = has_common_unit(p, &norms);
    detect_table(p, is_common_unit);
    is_common_unit &= !e->shape.is_table;
    e->shape.standardised = !is_common_unit && !p->uses_raw_values;
    bool has_dominant_column = !e->shape.standardised && e->shape.features > 2 &&
                               p->parameters->dominant_fraction * norms.sum < 1;
    p->dominant_column =
        has_dominant_column ? (int32_t)e->features[norms.largest].column : RGRAPH_NONE;

    double common_scale = fmax(norms.unit * sqrt(norms.variance / e->shape.features), 0x1p-1074);
    for (size_t f = 0; f < e->shape.features; f++) {
        e->features[f].encoded_offset = e->shape.dims;
        e->shape.dims += e->features[f].encoded_count;
        if (is_common_unit)
            e->half_scale[f] = common_scale;
    }
    e->shape.domains = e->shape.is_table && e->shape.standardised ? e->shape.features : 0;
    rg_arrays arrays = {};
    rg_encoder_list_arrays(e, &arrays);
    return rg_arrays_allocate(&arrays);
}

const rg_stage rg_data_kind_stages[] = {{.name = "prepare", .run = infer_data_kind}, {}};

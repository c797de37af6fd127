#include "core/prepare/encoder.h"

#include "common/span.h"
#include "common/vectorised.h"
#include "core/util/vector.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

/* Quantization steps across a column's range. Prime, so that round values are not on a boundary. */
constexpr double KEY_STEPS = 1048573.0;

size_t rgraph_encoded_cols(const rgraph_column *columns, size_t cols)
{
    size_t dims = cols;
    for (size_t c = 0; columns && c < cols; c++)
        if (columns[c].type == RGRAPH_COLUMN_CATEGORY && columns[c].level_count > 1)
            dims += rg_min(columns[c].level_count, RG_MAX_ONE_HOT_LEVELS) - 1;
    return dims;
}

void rg_encoder_list_arrays(rg_encoder *e, rg_arrays *list)
{
    RG_RECORD(list, "encoder", e->shape);
    RG_ARRAY(list, "encoder.features", e->features, e->shape.features);
    RG_ARRAY(list, "encoder.constants", e->constants, e->shape.constants);
    RG_ARRAY(list, "encoder.levels", e->levels, e->shape.levels);
    RG_ARRAY(list, "encoder.domains", e->domains, e->shape.domains);
    RG_ARRAY(list, "encoder.half_low", e->half_min, e->shape.features);
    RG_ARRAY(list, "encoder.half_range", e->half_range, e->shape.features);
    RG_ARRAY(list, "encoder.half_centre", e->half_centre, e->shape.features);
    RG_ARRAY(list, "encoder.half_spread", e->half_scale, e->shape.features);
}

static bool is_valid_feature(const rg_encoder *e, const rg_feature *feature)
{
    if (feature->level_count == 0)
        return feature->encoded_count == 1;
    if (!e->shape.is_table || feature->encoded_count == 0 ||
        feature->encoded_count > RG_MAX_ONE_HOT_LEVELS ||
        (uint64_t)feature->first_level + feature->level_count > e->shape.levels)
        return false;
    for (size_t i = 0; i < feature->level_count; i++)
        if ((uint32_t)e->levels[feature->first_level + i].encoded_index + 1 >
            feature->encoded_count)
            return false;
    return true;
}

bool rg_encoder_is_valid(const rg_encoder *e)
{
    uint64_t dims = 0, next_column = 0;
    for (size_t f = 0; f < e->shape.features; f++) {
        const rg_feature *feature = &e->features[f];
        if (feature->column < next_column || feature->encoded_offset != dims ||
            !is_valid_feature(e, feature) || !isfinite(e->half_centre[f]) ||
            !(e->half_scale[f] > 0))
            return false;
        next_column = (uint64_t)feature->column + 1;
        dims += feature->encoded_count;
    }
    if (e->shape.domains && (e->shape.domains != e->shape.features || !e->shape.is_table))
        return false;
    for (size_t f = 0; f < e->shape.domains; f++)
        if (e->domains[f].base_feature >= e->shape.features ||
            e->domains[f].placeholder_count > RG_MAX_PLACEHOLDERS)
            return false;
    for (size_t k = 0; k < e->shape.constants; k++)
        if (e->constants[k].column >= e->shape.cols)
            return false;
    return dims > 0 && dims == e->shape.dims && next_column <= e->shape.cols;
}

static void gather_features(const rg_encoder *e, const double *cells, double *values)
{
    if (e->shape.features == e->shape.cols) {
        if (values != cells)
            memcpy(values, cells, e->shape.cols * sizeof *values);
        return;
    }
    for (size_t f = 0; f < e->shape.features; f++)
        values[f] = cells[e->features[f].column];
}

rg_cell_state rg_get_cell_state(const rg_encoder *e, size_t feature, double cell, bool is_new)
{
    if (e->shape.domains)
        return rg_classify_cell(&e->domains[feature], cell, is_new);
    return isinf(cell) && !e->features[feature].level_count ? RG_CELL_WRONG : RG_CELL_VALID;
}

/* Intervals are derived first and in descending order, so that each reads its base's date. */
size_t rg_encoder_select(const rg_encoder *e, const double *cells, bool is_new, double *values)
{
    size_t counts[RG_CELL_WRONG + 1] = {};
    gather_features(e, cells, values);
    for (size_t f = 0; f < e->shape.domains; f++) {
        rg_cell_state state = rg_classify_cell(&e->domains[f], values[f], is_new);
        counts[state] += !isnan(values[f]);
        values[f] = state == RG_CELL_VALID ? values[f] : NAN;
    }
    for (size_t f = e->shape.domains; f-- > 0;)
        if (e->domains[f].derivation == RG_DERIVE_INTERVAL)
            values[f] =
                rg_derive_value(&e->domains[f], values[f], values[e->domains[f].base_feature]);
    for (size_t f = 0; f < e->shape.domains; f++)
        if (e->domains[f].derivation != RG_DERIVE_INTERVAL)
            values[f] = rg_derive_value(&e->domains[f], values[f], 0);
    size_t non_value_count = counts[RG_CELL_COMMON_PLACEHOLDER] + counts[RG_CELL_WRONG];
    return non_value_count > counts[RG_CELL_VALID] ? non_value_count : counts[RG_CELL_WRONG];
}

void rg_encoder_read(const rg_encoder *e, const rgraph_matrix *matrix, size_t row, double *values)
{
    rgraph_matrix_row(matrix, row, values);
    rg_encoder_select(e, values, false, values);
}

bool rg_encoder_accepts(const rg_encoder *e, const double *cells)
{
    if (rg_are_all_finite(cells, e->shape.cols))
        return true;
    bool any_cell = false, all_finite = true;
    for (size_t f = 0; f < e->shape.features; f++) {
        any_cell |= !isnan(cells[e->features[f].column]);
        all_finite &= isfinite(cells[e->features[f].column]) != 0;
    }
    for (size_t k = 0; k < e->shape.constants; k++) {
        any_cell |= !isnan(cells[e->constants[k].column]);
        all_finite &= isfinite(cells[e->constants[k].column]) != 0;
    }
    return e->shape.allows_missing ? any_cell : all_finite;
}

const rg_level *rg_encoder_find_level(const rg_encoder *e, size_t feature, double value)
{
    const rg_feature *category = &e->features[feature];
    bool known = value >= 0 && value < category->level_count && value == (uint32_t)value;
    return known ? &e->levels[category->first_level + (size_t)value] : nullptr;
}

void rg_encode_one_hot(const rg_encoder *e, size_t feature, double value, double *encoded)
{
    const rg_level *level = rg_encoder_find_level(e, feature, value);
    for (size_t s = 0; s < e->features[feature].encoded_count; s++)
        encoded[s] = isnan(value) ? NAN : 0;
    if (level && level->encoded_index != RGRAPH_NONE)
        encoded[level->encoded_index] = 1;
}

static double standardise_value(const rg_encoder *e, size_t feature, double value)
{
    return rg_clamp((value / 2 - e->half_centre[feature]) / e->half_scale[feature],
                    RG_MAX_COORDINATE);
}

RG_VECTORISED void rg_encode_point(const rg_encoder *e, const double *values, float *point)
{
    size_t features = e->shape.features;
    if (!e->shape.is_table) {
        for (size_t f = 0; f < features; f++)
            point[f] = (float)standardise_value(e, f, values[f]);
        return;
    }
    for (size_t f = 0; f < features; f++) {
        double encoded[RG_MAX_ONE_HOT_LEVELS];
        if (e->features[f].level_count) {
            rg_encode_one_hot(e, f, values[f], encoded);
            for (size_t s = 0; s < e->features[f].encoded_count; s++)
                *point++ = (float)encoded[s];
            continue;
        }
        double z = standardise_value(e, f, values[f]);
        bool is_compressed = e->features[f].long_tails & (z > 0 ? RG_UPPER_TAIL : RG_LOWER_TAIL);
        *point++ = is_compressed && fabs(z) < RG_MAX_COORDINATE ? asinhf(z) : (float)z;
    }
}

/* A constant column of a table has no scale, so any other value gives RG_MAX_COORDINATE. */
double rg_compute_constant_error(const rg_encoder *e, size_t constant, const double *cells)
{
    double value = cells[e->constants[constant].column], expected = e->constants[constant].value;
    if (isnan(value) || rg_is_same_value(value, expected) ||
        (value > expected && value - expected < e->constants[constant].max_increase))
        return 0;
    return e->shape.is_table || e->shape.standardised
               ? copysign(RG_MAX_COORDINATE, value - expected)
               : rg_clamp((value / 2 - expected / 2) / e->half_scale[0], RG_MAX_COORDINATE);
}

/* The graph compares directions from the origin, so a standardised table is not centred: scaling
 * alone preserves every subspace. A column's centre is only clamped to max_offset scales from zero,
 * so that the rows do not all have the same direction. */
static double compute_number_coordinate(const rg_encoder *e, double max_offset, size_t feature,
                                        double value, double z)
{
    double half_centre = e->half_centre[feature], half_scale = e->half_scale[feature];
    if (!e->shape.standardised)
        return isfinite(value) ? value : rg_clamp(2 * (half_centre + z * half_scale), 1e308);
    double offset = half_centre / half_scale;
    if (value == 0 && fabs(offset) <= max_offset)
        return 0; /* exactly, so that a row of zeros has no direction */
    return z + rg_clamp(offset, max_offset);
}

static void compute_coordinates(const rg_encoder *e, double max_offset, const double *values,
                                const float *point, double *vector)
{
    for (size_t f = 0; f < e->shape.features; f++) {
        const rg_feature *feature = &e->features[f];
        for (size_t s = feature->encoded_offset;
             s < feature->encoded_offset + feature->encoded_count; s++)
            vector[s] = feature->level_count
                            ? point[s]
                            : compute_number_coordinate(e, max_offset, f, values[f], point[s]);
    }
}

RG_VECTORISED double rg_encode_direction(const rg_encoder *e, const rg_parameters *parameters,
                                         const double *values, const float *point, double *scratch,
                                         float *direction)
{
    size_t dims = e->shape.dims;
    const double *vector = values;
    if (point) {
        compute_coordinates(e, parameters->max_offset, values, point, scratch);
        vector = scratch;
    }
    double log_length = rg_compute_log_norm(vector, dims);
    if (!isfinite(log_length)) {
        memset(direction, 0, dims * sizeof *direction);
        return -INFINITY;
    }
    double sqrt_inverse_length = exp(-log_length / 2); /* its square could overflow */
    for (size_t d = 0; d < dims; d++)
        direction[d] = (float)(vector[d] * sqrt_inverse_length * sqrt_inverse_length);
    return log_length;
}

RG_VECTORISED uint64_t rg_compute_row_key(const rg_encoder *e, const double *cells, double *scratch)
{
    size_t features = e->shape.features;
    gather_features(e, cells, scratch);
    for (size_t f = 0; f < features; f++)
        scratch[f] = isnan(scratch[f]) ? NAN : scratch[f] + 0.0; /* canonical NaN and zero */
    uint64_t exact_hash = XXH3_64bits(scratch, features * sizeof *scratch);

    const double rounding_bias = 0x1.8p52; /* adding it rounds to an integer */
    for (size_t f = 0; f < features; f++)
        scratch[f] =
            (scratch[f] / 2 - e->half_min[f]) / e->half_range[f] * KEY_STEPS + 0.3 + rounding_bias;
    uint64_t unit_invariant_hash = XXH3_64bits(scratch, features * sizeof *scratch);
    return unit_invariant_hash << RG_KEY_EXACT_BITS | exact_hash >> (64 - RG_KEY_EXACT_BITS) | 1;
}

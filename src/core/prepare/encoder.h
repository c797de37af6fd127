/* The encoder turns a row of cells into a point. It is fitted once, saved with the result, and also
 * applied to new rows.
 *
 * The *features* are the columns that are neither ignored nor constant. Data is of two kinds. In a
 * *table* each numeric column has its own unit, so it is divided by its own scale, and a category
 * is one-hot encoded over its most frequent levels. *Vectors*, such as images and embeddings, have
 * many columns in one unit, which have a common scale. */
#ifndef CORE_PREPARE_ENCODER_H
#define CORE_PREPARE_ENCODER_H

#include "core/parameters.h"
#include "core/prepare/domain.h"
#include "core/util/arrays.h"

/* Bounds each coordinate, even of an infinite cell, so that a sum of squares fits in a float. */
constexpr double RG_MAX_COORDINATE = 1e6;

typedef enum rg_tail_side {
    RG_LOWER_TAIL = 1,
    RG_UPPER_TAIL = 2
} rg_tail_side;

typedef struct rg_feature {
    uint32_t column;
    uint32_t level_count, first_level;      /* level_count is 0 for a number or a date */
    uint32_t encoded_count, encoded_offset; /* its coordinates in a point */
    uint32_t long_tails;                    /* rg_tail_side bits: compressed by asinh */
} rg_feature;

typedef struct rg_level {
    uint32_t row_count;
    int32_t encoded_index; /* within its feature; RGRAPH_NONE for a rare level (all zeros) */
} rg_level;

typedef struct rg_constant_column {
    uint32_t column, is_category;
    double value;
    double max_increase; /* in a new row: 0 except for a date */
} rg_constant_column;

typedef struct rg_encoder {
    struct {
        uint32_t cols, features, constants, levels, dims;
        uint32_t allows_missing, is_table;
        uint32_t standardised;      /* the graph is built on the points, and not on the values */
        uint32_t domains;           /* `features` for a standardised table, else 0 */
        uint32_t is_zero_row_blank; /* a row of zeros is wrong, since the table has few zeros */
        float free_features;        /* fewer than `features` if those share a few factors */
    } shape;
    rg_feature *features;
    rg_constant_column *constants;
    rg_level *levels;
    rg_domain *domains;

    /* By feature. All are halved, so that no difference overflows. */
    double *half_min, *half_range;
    double *half_centre, *half_scale; /* the centre is the median, or the modal level */
} rg_encoder;

void rg_encoder_list_arrays(rg_encoder *encoder, rg_arrays *list);

/* Whether a loaded encoder's indices are in range and its centres and scales are usable. */
bool rg_encoder_is_valid(const rg_encoder *encoder);

/* Derives the features' `values` from a row's `cells`. The two arrays may be the same. A cell that
 * is not valid in its domain gives NaN. Returns the number of wrong cells, which includes all
 * placeholders if they are most of the row. */
size_t rg_encoder_select(const rg_encoder *encoder, const double *cells, bool is_new,
                         double *values);

/* Without domains, only an infinite cell is wrong. */
rg_cell_state rg_get_cell_state(const rg_encoder *encoder, size_t feature, double cell,
                                bool is_new);

/* Reads a row's features into `values`, which must have capacity for all columns. */
void rg_encoder_read(const rg_encoder *encoder, const rgraph_matrix *matrix, size_t row,
                     double *values);

/* Whether a row with these cells gets a score. */
bool rg_encoder_accepts(const rg_encoder *encoder, const double *cells);

/* The level with index `value`, or nullptr if there is none. */
const rg_level *rg_encoder_find_level(const rg_encoder *encoder, size_t feature, double value);

/* Writes a category's one-hot coordinates, or all NaN if `value` is missing. */
void rg_encode_one_hot(const rg_encoder *encoder, size_t feature, double value, double *encoded);

/* Writes a row's point. The coordinates of a missing value are NaN. */
void rg_encode_point(const rg_encoder *encoder, const double *values, float *point);

/* The signed deviation of a new row's cell from a constant column's value, in units of scale. */
double rg_compute_constant_error(const rg_encoder *encoder, size_t constant, const double *cells);

/* Writes the row's unit vector for the graph, or zeros, and returns the logarithm of its length.
 * `point` is the row's imputed point; it may be nullptr if no value is missing and the encoder is
 * not standardised. `scratch` holds `dims` doubles. */
double rg_encode_direction(const rg_encoder *encoder, const rg_parameters *parameters,
                           const double *values, const float *point, double *scratch,
                           float *direction);

/* A hash of a row's cells, never 0. Its high bits do not depend on the columns' units, so neither
 * does a sample drawn from them. `scratch` holds a double for each feature, and may be `cells`. */
uint64_t rg_compute_row_key(const rg_encoder *encoder, const double *cells, double *scratch);

constexpr int RG_KEY_EXACT_BITS = 40; /* the low bits, which hash the exact values */

static inline double rg_clamp(double value, double limit)
{
    return value > limit ? limit : value < -limit ? -limit : value; /* propagates NaN */
}

#endif

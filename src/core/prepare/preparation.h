/* Fits the encoder to a table, and puts its rows in an order that depends only on their values. All
 * later sampling and tie-breaking use that order, so shuffling the rows changes no score. */
#ifndef CORE_PREPARE_PREPARATION_H
#define CORE_PREPARE_PREPARATION_H

#include "core/parameters.h"
#include "core/prepare/encoder.h"
#include "core/util/stage.h"

typedef struct rg_preparation {
    /* Input. */
    const rgraph_table *table;
    const rg_parameters *parameters;
    bool uses_raw_values; /* the graph uses unscaled values, including constant columns */

    /* Output. */
    rg_encoder *encoder;
    uint64_t *keys;  /* by row, from rg_compute_row_key(); 0 for an excluded row */
    uint32_t *order; /* the scored rows, by key */
    size_t scored_count;
    uint32_t sample[RG_MAX_SAMPLE_ROWS]; /* rows in random order; a duplicated row may recur */
    size_t sample_count;
    int32_t dominant_column; /* accounts for most of a typical row's norm; or RGRAPH_NONE */

    /* Private: the extrema of each column in each partition of the rows. */
    double *minima, *maxima;
} rg_preparation;

/* In the order in which they run. */
extern const rg_stage rg_column_stages[], rg_order_stages[], rg_scaling_stages[],
    rg_data_kind_stages[], rg_domain_stages[];

void rg_preparation_clear(rg_preparation *preparation);
size_t rg_estimate_preparation_bytes(size_t rows, size_t cols);

/* The weight, in rows, of a group of `rows` duplicates among `distinct_count` distinct rows. A
 * frequent row must count for more than a rare one, but repeated placeholders must not become the
 * typical values. So each duplicate adds duplicate_weight, up to max(distinct_count *
 * max_group_fraction, sqrt(rows)). */
size_t rg_get_effective_row_count(const rg_parameters *parameters, size_t rows,
                                  size_t distinct_count);

/* The length of the prefix of `sample` that the scales are fitted to (scaling.c). */
size_t rg_get_scaling_sample_size(const rg_preparation *preparation);

/* Fits the centre, the scale and the tails of a numeric feature (scaling.c). */
void rg_scale_number(const rg_preparation *preparation, size_t feature);

/* Adds the placeholders among `count` sorted cells to the feature's domain (placeholders.c). */
void rg_find_placeholders(const rg_preparation *preparation, size_t feature, const double *sorted,
                          size_t count);

/* One value of a fitted row, as rg_encoder_read() gives it (domain.c). */
double rg_read_feature(const rg_preparation *preparation, size_t row, size_t feature);

/* Copies the encoder's domains to `domains`, and narrows the valid range of each date to the dates
 * that are near those of the fitted rows or of most rows of `batch` (domain.c). */
void rg_fit_batch_domains(const rg_parameters *parameters, const rg_encoder *encoder,
                          const rgraph_matrix *batch, rg_domain *domains);

static inline bool rg_is_date_column(const rgraph_table *table, size_t column)
{
    return table->columns && table->columns[column].type == RGRAPH_COLUMN_DATE;
}

static inline double rg_read_matrix_cell(const rgraph_matrix *matrix, size_t row, size_t column)
{
    if (matrix->dtype == RGRAPH_FLOAT64)
        return ((const double *)matrix->values)[row * matrix->cols + column];
    size_t offset = (row * matrix->cols + column) * rgraph_dtype_size(matrix->dtype);
    rgraph_matrix cell = {matrix->dtype, 1, 1, (const char *)matrix->values + offset};
    double value = 0;
    rgraph_matrix_row(&cell, 0, &value);
    return value;
}

#endif

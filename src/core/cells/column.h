/* The per-feature steps of fitting the cell model. */
#ifndef CORE_CELLS_COLUMN_H
#define CORE_CELLS_COLUMN_H

#include "core/cells/fitting.h"
#include "core/prepare/column_scale.h"

/* Reads `feature` from the sampled rows, and fits its transforms (scales.c). */
void rg_scale_feature(const rg_cell_fit *fit, size_t feature);

/* Selects the best predictor and fits the tails, once the sample is predicted (tails.c). */
void rg_calibrate_feature(const rg_cell_fit *fit, size_t feature);

static inline rg_cell_model get_cell_model(const rg_cell_fit *fit)
{
    return (rg_cell_model){fit->cells, fit->preparation->encoder, fit->preparation->parameters};
}

static inline size_t get_feature_count(const rg_cell_fit *fit)
{
    return fit->preparation->encoder->shape.features;
}

/* One feature of the sampled rows, and the indices of its informative values. */
typedef struct column_sample {
    double values[RG_MAX_SAMPLE_ROWS];
    uint32_t indices[RG_MAX_SAMPLE_ROWS];
    size_t rows, count;
} column_sample;

static inline double compute_column_quantile(const column_sample *c, double fraction)
{
    return rg_compute_indexed_quantile(c->values, c->indices, c->count, fraction);
}

/* Writes the distinct informative values in ascending order, and returns their number. */
static inline size_t list_distinct_values(const column_sample *c, double values[RG_MAX_SAMPLE_ROWS])
{
    size_t count = 0;
    for (size_t i = 0; i < c->count; i++)
        values[i] = c->values[c->indices[i]];
    rg_sort_values(values, c->count);
    for (size_t i = 0; i < c->count; i++)
        if (count == 0 || values[i] != values[count - 1])
            values[count++] = values[i];
    return count;
}

static inline void read_column(const rg_cell_fit *fit, size_t feature, column_sample *c)
{
    c->rows = fit->count;
    for (size_t i = 0; i < c->rows; i++)
        c->values[i] = fit->values[i * get_feature_count(fit) + feature] / 2;
    c->count = rg_find_informative_values(c->values, c->rows, c->indices);
}

#endif

#include "core/cells/fitting.h"

#include "common/memory.h"
#include "common/span.h"
#include "core/cells/column.h"

#include <math.h>
#include <stdlib.h>

constexpr int TILE_ROWS = 256;
constexpr int TILE_FEATURES = 4;
constexpr size_t SAMPLE_VALUES = 1 << 15; /* each row is compared with all of them */
constexpr size_t MIN_SAMPLE_ROWS = 256;

static size_t get_sample_size(size_t rows, size_t features)
{
    size_t max_rows =
        rg_round_up(rg_max(SAMPLE_VALUES / features, MIN_SAMPLE_ROWS), RG_GROUP_COUNT);
    return rg_min(rows, rg_min(max_rows, RG_MAX_SAMPLE_ROWS));
}

size_t rg_estimate_cell_fit_bytes(size_t rows, size_t cols)
{
    cols = rg_min(cols, RG_MAX_TABLE_COLUMNS);
    size_t per_value = sizeof(double) + sizeof(rg_cell) + 3 * sizeof(float);
    size_t regression_bytes =
        RG_REGRESSION_COUNT * rg_min(rows, RG_MAX_SAMPLE_ROWS) * 3 * sizeof(double);
    return cols * (sizeof(rg_feature_model) + get_sample_size(rows, cols) * per_value) +
           rg_min(cols, RG_MAX_REGRESSION_DIMS) * regression_bytes;
}

void rg_cell_fit_clear(rg_cell_fit *fit)
{
    free(fit->values);
    free(fit->sample_cells);
    fit->values = nullptr;
    fit->sample_cells = nullptr;
}

static size_t count_table_tiles(const void *state)
{
    const rg_cell_fit *fit = state;
    return fit->preparation->encoder->shape.is_table;
}

static rgraph_status allocate_cell_model(void *state, size_t)
{
    rg_cell_fit *fit = state;
    const rg_encoder *encoder = fit->preparation->encoder;
    size_t dims = encoder->shape.dims;
    fit->count = get_sample_size(fit->preparation->sample_count, get_feature_count(fit));
    fit->cells->shape.stride = rg_round_up(fit->count, RG_GROUP_COUNT);
    fit->cells->shape.rows = fit->preparation->scored_count;
    if (get_feature_count(fit) > 1 && dims <= RG_MAX_REGRESSION_DIMS &&
        fit->count >= fit->preparation->parameters->min_rows_per_dim * dims)
        fit->cells->shape.regression_dims = dims;
    fit->values = rg_allocate(fit->count * get_feature_count(fit), sizeof *fit->values);
    fit->sample_cells = rg_allocate(fit->count * get_feature_count(fit), sizeof *fit->sample_cells);
    rg_arrays arrays = {};
    rg_cells_list_arrays(fit->cells, encoder, &arrays);
    return fit->values && fit->sample_cells ? rg_arrays_allocate(&arrays) : RGRAPH_OUT_OF_MEMORY;
}

static size_t count_feature_tiles(const void *state)
{
    return count_table_tiles(state) * rg_count_tiles(get_feature_count(state), TILE_FEATURES);
}

static rgraph_status scale_features(void *state, size_t tile)
{
    rg_span span = rg_get_tile_span(get_feature_count(state), TILE_FEATURES, tile);
    for (size_t f = span.first; f < span.end; f++)
        rg_scale_feature(state, f);
    return RGRAPH_OK;
}

/* The first fit excludes rows with a number beyond extreme_z, unless those are the majority. */
static void select_initial_rows(const rg_cell_fit *fit, uint8_t *is_fitted)
{
    size_t selected_count = 0, stride = fit->cells->shape.stride;
    for (size_t i = 0; i < fit->count; i++) {
        is_fitted[i] = true;
        for (size_t f = 0; f < get_feature_count(fit); f++)
            if (!fit->preparation->encoder->features[f].level_count &&
                fabsf(fit->cells->values[f * stride + i]) > fit->preparation->parameters->extreme_z)
                is_fitted[i] = false;
        selected_count += is_fitted[i];
    }
    for (size_t i = 0; 2 * selected_count < fit->count && i < fit->count; i++)
        is_fitted[i] = true;
}

static size_t count_regression_tiles(const void *state)
{
    const rg_cell_fit *fit = state;
    return fit->cells->shape.regression_dims ? RG_REGRESSION_COUNT : 0;
}

static rgraph_status fit_regression(void *state, size_t predictor)
{
    const rg_cell_fit *fit = state;
    rg_cell_model model = get_cell_model(fit);
    size_t dims = model.encoder->shape.dims;
    RG_AUTO_FREE double *rows = rg_allocate(fit->count * dims, sizeof *rows);
    if (!rows)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t i = 0; i < fit->count; i++)
        rg_cells_encode(&model, predictor, fit->values + i * get_feature_count(fit),
                        rows + i * dims);
    rg_regression regression = rg_get_regression(fit->cells, predictor);
    select_initial_rows(fit, regression.is_fitted);
    rgraph_status status =
        rg_regression_fit(&regression, model.encoder, rows, fit->count, model.parameters);
    fit->cells->shape.fitted_rows[predictor] = regression.rows;
    return status;
}

static size_t count_row_tiles(const void *state)
{
    const rg_cell_fit *fit = state;
    return rg_count_tiles(fit->count, TILE_ROWS);
}

static rgraph_status predict_sample(void *state, size_t tile)
{
    const rg_cell_fit *fit = state;
    rg_cells *cells = fit->cells;
    rg_cell_evaluator evaluator;
    rgraph_status status = rg_cell_evaluator_init(&evaluator, get_cell_model(fit));
    rg_span span = rg_get_tile_span(fit->count, TILE_ROWS, tile);
    for (size_t i = span.first; !status && i < span.end; i++) {
        rg_predict_cells(&evaluator, fit->values + i * get_feature_count(fit), i, true);
        for (size_t f = 0; f < get_feature_count(fit); f++) {
            const rg_cell *cell = &evaluator.cells[f];
            fit->sample_cells[f * fit->count + i] = *cell;
            for (size_t r = 0; cells->shape.regression_dims && r < RG_REGRESSION_COUNT; r++)
                cells->errors[r][f * cells->shape.stride + i] =
                    cell->value - cell->estimates[r].expected;
        }
    }
    rg_cell_evaluator_clear(&evaluator);
    return status;
}

static rgraph_status calibrate_features(void *state, size_t tile)
{
    rg_span span = rg_get_tile_span(get_feature_count(state), TILE_FEATURES, tile);
    for (size_t f = span.first; f < span.end; f++)
        rg_calibrate_feature(state, f);
    return RGRAPH_OK;
}

const rg_stage rg_cell_stages[] = {
    {.name = "prepare", .run = allocate_cell_model, .count_tiles = count_table_tiles},
    {.name = "prepare", .run = scale_features, .count_tiles = count_feature_tiles},
    {.name = "prepare", .run = fit_regression, .count_tiles = count_regression_tiles},
    {.name = "prepare", .run = predict_sample, .count_tiles = count_row_tiles},
    {.name = "prepare", .run = calibrate_features, .count_tiles = count_feature_tiles},
    {},
};

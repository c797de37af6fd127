/* Builds the table from the last pass: removes the columns that were excluded by their values,
 * renumbers levels in sorted order, and replaces each column's missing marker with NaN. */
#include "table/builder/pass.h"

#include "table/builder/values.h"

#include <math.h>
#include <string.h>

constexpr int DECIMALS_SAMPLE_ROWS = 200;
constexpr int MAX_DECIMALS = 6;
constexpr int RENUMBER_TILE_ROWS = 1 << 16;

typedef struct level_ranks {
    region ranks; /* a uint32_t per level: its index in sorted order */
    size_t encoded_index;
} level_ranks;

typedef struct finish_context {
    row_pass *pass;
    table *result;
    uint32_t *features; /* per encoded column, or NO_ENCODED_INDEX if it is removed */
    size_t feature_count;
    GArray *ranks; /* of level_ranks */
    problem *error;
} finish_context;

static planned_column *get_planned_column(const row_pass *pass, size_t encoded_index)
{
    return &pass->plan->columns[pass->sources[encoded_index].column];
}

static bool sort_levels(finish_context *state, size_t encoded_index, text_builder *levels)
{
    const column_dictionary *dictionary =
        state->pass->dictionaries[state->pass->sources[encoded_index].column];
    if (get_planned_column(state->pass, encoded_index)->conversion != CONVERT_LEVEL || !dictionary)
        return true;
    level_ranks column = {.encoded_index = encoded_index};
    bool ok = string_set_sort(&dictionary->distinct, levels, &column.ranks, state->error);
    g_array_append_val(state->ranks, column);
    get_planned_column(state->pass, encoded_index)->schema.level_count =
        dictionary->distinct.texts.count;
    return ok;
}

/* Returns the smallest number of decimals that represents 90% of the sampled values exactly.
 * Expected values are rounded to it. */
static uint8_t infer_decimals(const rgraph_matrix *matrix, size_t encoded_index)
{
    size_t histogram[MAX_DECIMALS + 2] = {}, count = 0, covered = 0;
    for (size_t row = 0; row < matrix->rows; row += matrix->rows / DECIMALS_SAMPLE_ROWS + 1) {
        double value = values_get(matrix, row, encoded_index), scale = 1;
        size_t decimals = 0;
        if (!isfinite(value) || value == 0)
            continue;
        for (; decimals <= MAX_DECIMALS && rint(value * scale) / scale != value; decimals++)
            scale *= 10;
        histogram[decimals]++;
        count++;
    }
    for (size_t decimals = 0; decimals <= MAX_DECIMALS; decimals++)
        if (10 * (covered += histogram[decimals]) >= 9 * count)
            return decimals;
    return SCHEMA_UNKNOWN_DECIMALS;
}

static bool map_features(finish_context *state)
{
    const row_pass *pass = state->pass;
    g_auto(text_builder) levels = {};
    for (size_t encoded_index = 0; encoded_index < pass->matrix.cols; encoded_index++) {
        planned_column *column = get_planned_column(pass, encoded_index);
        state->features[encoded_index] =
            is_feature(column) ? state->feature_count++ : NO_ENCODED_INDEX;
        if (is_feature(column) && !sort_levels(state, encoded_index, &levels))
            return false;
        if (pass->plan->header->has_feature_names && column->conversion == CONVERT_NUMBER)
            column->schema.decimals = infer_decimals(&pass->matrix, encoded_index);
    }
    return table_adopt_texts(state->result, &levels, &state->result->schema.levels, state->error);
}

const char *pass_get_missing_marker(const row_pass *pass, size_t column)
{
    const planned_column *planned = &pass->plan->columns[column];
    const table *reference_table = pass->plan->upload->reference_table;
    if (reference_table)
        return planned->encoded_index == NO_ENCODED_INDEX
                   ? nullptr
                   : table_get_missing_marker(reference_table, planned->encoded_index);
    return planned->missing_marker == NO_STRING || !is_feature(planned)
               ? nullptr
               : string_set_get(&pass->dictionaries[column]->distinct, planned->missing_marker);
}

static bool store_missing_markers(const finish_context *state)
{
    const row_pass *pass = state->pass;
    const column_header *header = pass->plan->header;
    g_auto(text_builder) markers = {};
    bool has_any = false;
    for (size_t j = 0; j < header->count; j++)
        has_any |= pass_get_missing_marker(pass, j) != nullptr;
    for (size_t j = 0; has_any && j < header->count; j++) {
        const char *marker = pass_get_missing_marker(pass, j);
        if (!header_is_array_item(header, j) &&
            !text_builder_add(&markers, marker ? marker : "", marker ? strlen(marker) : 0,
                              state->error))
            return false;
    }
    return table_adopt_texts(state->result, &markers, &state->result->schema.missing_markers,
                             state->error);
}

static bool filter_invalid_cells(const finish_context *state)
{
    row_pass *pass = state->pass;
    const uint64_t *indices = (const uint64_t *)pass->invalid_cells.indices.bytes;
    const char *text = pass->invalid_cells.texts.memory.bytes;
    cell_texts retained = {};
    bool ok = true;
    for (size_t i = 0; ok && i < pass->invalid_cells.texts.count; i++, text += strlen(text) + 1) {
        size_t row = indices[i] / pass->matrix.cols, encoded_index = indices[i] % pass->matrix.cols;
        size_t feature = state->features[encoded_index];
        if (g_strcmp0(text, pass_get_missing_marker(pass, pass->sources[encoded_index].column)) ==
            0)
            values_set(&pass->matrix, row, encoded_index, NAN);
        else if (feature != NO_ENCODED_INDEX)
            ok = cell_texts_add(&retained, row * state->feature_count + feature, text, strlen(text),
                                state->error);
    }
    cell_texts_clear(&pass->invalid_cells);
    pass->invalid_cells = retained;
    return ok;
}

static bool renumber_levels(void *context, size_t tile, problem *)
{
    const finish_context *state = context;
    const rgraph_matrix matrix = state->pass->matrix;
    const level_ranks *first = (const level_ranks *)state->ranks->data;
    const level_ranks *last = first + state->ranks->len - 1;
    size_t end = MIN((tile + 1) * RENUMBER_TILE_ROWS, matrix.rows);
    for (size_t row = tile * RENUMBER_TILE_ROWS; row < end; row++) {
        for (const level_ranks *column = first; column <= last; column++) {
            double level = values_get(&matrix, row, column->encoded_index);
            if (!isnan(level))
                values_set(&matrix, row, column->encoded_index,
                           ((const uint32_t *)column->ranks.bytes)[(uint32_t)level]);
        }
    }
    return true;
}

/* Writes the features of `row` to the start of `values`. */
static void extract_features(const finish_context *state, size_t row, double *values)
{
    const rgraph_matrix *matrix = &state->pass->matrix;
    rgraph_matrix_row(matrix, row, values);
    for (size_t encoded_index = 0; encoded_index < matrix->cols; encoded_index++)
        if (state->features[encoded_index] != NO_ENCODED_INDEX)
            values[state->features[encoded_index]] = values[encoded_index];
}

/* Works in place, since no row grows. */
static void remove_non_features(const finish_context *state)
{
    row_pass *pass = state->pass;
    rgraph_matrix *matrix = &pass->matrix;
    bool imputes_mean = pass->plan->upload->options.missing == MISSING_MEAN;
    g_autofree double *values = g_new(double, matrix->cols);
    rgraph_dtype dtype = RGRAPH_UINT8;
    for (size_t row = 0; row < matrix->rows && dtype != matrix->dtype; row++) {
        extract_features(state, row, values);
        dtype = values_find_dtype(values, state->feature_count, dtype, imputes_mean);
    }
    for (size_t row = 0; row < matrix->rows; row++) {
        extract_features(state, row, values);
        values_store(values, state->feature_count, dtype, pass->values.bytes,
                     row * state->feature_count);
    }
    matrix->dtype = dtype;
    matrix->cols = state->feature_count;
}

static bool finalize_columns(row_pass *pass)
{
    parse_context *upload = pass->plan->upload;
    g_auto(region) features = {};
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(level_ranks));
    g_array_set_clear_func(ranks, (GDestroyNotify)region_clear);
    if (!region_resize(&features, pass->matrix.cols * sizeof(uint32_t), upload->error))
        return false;
    finish_context state = {pass, upload->result, (uint32_t *)features.bytes,
                            0,    ranks,          upload->error};
    if (!map_features(&state) || !plan_set_schema(pass->plan, state.feature_count) ||
        (upload->result->schema.count > 0 && !store_missing_markers(&state)) ||
        !filter_invalid_cells(&state) ||
        (ranks->len > 0 && !work_for_each(upload->work, pass->matrix.rows / RENUMBER_TILE_ROWS + 1,
                                          renumber_levels, &state, upload->error)))
        return false;
    if (state.feature_count < pass->matrix.cols)
        remove_non_features(&state);
    return true;
}

bool pass_finish(row_pass *pass)
{
    parse_context *upload = pass->plan->upload;
    table *result = upload->result;
    rgraph_matrix *matrix = &pass->matrix;
    problem *error = upload->error;
    if (!pass_expand_templates(pass))
        return false;
    infer_keys(pass);
    if ((!upload->reference_table && !finalize_columns(pass)) ||
        !region_resize(&pass->values,
                       matrix->rows * matrix->cols * rgraph_dtype_size(matrix->dtype), error))
        return false;
    result->matrix = *matrix;
    result->matrix.values = pass->values.bytes;
    result->memory = region_steal(&pass->values);
    result->invalid.indices = table_adopt_region(result, &pass->invalid_cells.indices);
    result->schema.decimal = pass->cursor.decimal_mark;
    return table_adopt_texts(result, &pass->invalid_cells.texts, &result->invalid.texts, error) &&
           pass_finish_source(pass);
}

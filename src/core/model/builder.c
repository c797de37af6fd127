/* The stages that create a model: hold rows out, fit the others, index them, and score the held-out
 * rows. A loaded model, and one of a whole result, need only the index, unless they are old. */
#include "common/memory.h"
#include "common/sort.h"
#include "core/model/model.h"
#include "core/pipeline/detection.h"

#include <math.h>

constexpr int HASH_TILE_VALUES = 1 << 19;
constexpr int SHIFT_TILE_ROWS = 1024;

struct rgraph_model_builder {
    rgraph_model *model; /* until the fit replaces it, its result is the source */
    bool holds_out, refits;
    rgraph_params params;
    atomic_bool canceled;
    rg_schedule schedule;

    uint64_t *hashes; /* by row */
    bool *left_out_rows;
    rg_nested_detection fit;

    const rgraph_result *reviewed_result;
    const int8_t *is_outlier;
    float *shifts; /* by row */
};

static rgraph_status allocate_rows(void *state, size_t)
{
    rgraph_model_builder *b = state;
    size_t rows = b->model->result->rows;
    b->hashes = rg_allocate(b->holds_out ? rows : 0, sizeof *b->hashes);
    b->left_out_rows = rg_allocate(rows, sizeof *b->left_out_rows);
    return b->hashes && b->left_out_rows ? RGRAPH_OK : RGRAPH_OUT_OF_MEMORY;
}

static size_t get_hash_tile_row_count(const rgraph_model_builder *b)
{
    return rg_count_tiles(HASH_TILE_VALUES, b->model->result->cols);
}

static size_t count_hash_tiles(const void *state)
{
    const rgraph_model_builder *b = state;
    return b->holds_out ? rg_count_tiles(b->model->result->rows, get_hash_tile_row_count(b)) : 0;
}

static rgraph_status hash_rows(void *state, size_t tile)
{
    const rgraph_model_builder *b = state;
    return rg_hash_rows(&b->model->table,
                        rg_get_tile_span(b->model->result->rows, get_hash_tile_row_count(b), tile),
                        b->hashes);
}

static rgraph_status start_detection(void *state, size_t)
{
    rgraph_model_builder *b = state;
    rgraph_model *model = b->model;
    for (size_t row = 0; row < model->result->rows; row++)
        b->left_out_rows[row] =
            model->result->node[row] == RGRAPH_NONE || (b->is_outlier && b->is_outlier[row] == 1);
    if (b->holds_out &&
        rg_held_out_select(&model->held_out, model->result, b->left_out_rows, b->hashes))
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t i = 0; i < model->held_out.count; i++)
        b->left_out_rows[model->held_out.rows[i]] = true;
    rgraph_table fitted = model->table;
    fitted.left_out_rows = b->left_out_rows;
    return rg_nested_detection_init(&b->fit, &fitted, &b->params, &b->canceled);
}

static rgraph_status finish_detection(void *state, size_t)
{
    rgraph_model_builder *b = state;
    rgraph_result_free(b->model->owned_result);
    b->model->result = b->model->owned_result = rgraph_take_result(b->fit.detection);
    rg_nested_detection_clear(&b->fit);
    return RGRAPH_OK;
}

static rgraph_status index_model(void *state, size_t)
{
    return rg_model_index(((rgraph_model_builder *)state)->model);
}

static size_t count_held_out_tiles(const void *state)
{
    const rgraph_model *model = ((const rgraph_model_builder *)state)->model;
    return rg_count_tiles(model->held_out.count, rg_get_new_block_row_count(model));
}

static rgraph_status score_held_out_rows(void *state, size_t tile)
{
    const rgraph_model_builder *b = state;
    const rg_held_out *held_out = &b->model->held_out;
    rg_span span = rg_get_tile_span(held_out->count, rg_get_new_block_row_count(b->model), tile);
    rg_new_rows rows = {b->model,        rg_get_reference(b->model->result),
                        b->model->table, {.score = held_out->scores},
                        held_out->rows,  .canceled = &b->canceled};
    return rg_score_new_rows(&rows, span);
}

static rg_review_source get_review_source(const rgraph_model *model)
{
    return (rg_review_source){rg_get_reference(model->result), &model->table.matrix,
                              .is_new = true};
}

static size_t count_review_tiles(const void *state)
{
    return ((const rgraph_model_builder *)state)->model->adjustment.reviewed_count > 0;
}

static rgraph_status learn_reviews(void *state, size_t)
{
    rgraph_model_builder *b = state;
    rg_review_source source = get_review_source(b->model);
    b->shifts = rg_allocate(b->model->result->rows, sizeof *b->shifts);
    return b->shifts ? rg_adjustment_fit(&b->model->adjustment, &source, b->reviewed_result,
                                         b->is_outlier, b->shifts)
                     : RGRAPH_OUT_OF_MEMORY;
}

static size_t count_shift_tiles(const void *state)
{
    const rgraph_model_builder *b = state;
    return b->shifts ? rg_count_tiles(b->model->result->rows, SHIFT_TILE_ROWS) : 0;
}

static rgraph_status compute_shifts(void *state, size_t tile)
{
    const rgraph_model_builder *b = state;
    rg_span span = rg_get_tile_span(b->model->result->rows, SHIFT_TILE_ROWS, tile);
    rg_review_source source = get_review_source(b->model);
    uint32_t rows[SHIFT_TILE_ROWS];
    float shifts[SHIFT_TILE_ROWS];
    size_t count = 0;
    for (size_t row = span.first; row < span.end; row++)
        if (isnan(b->shifts[row]) && !isnan(b->reviewed_result->score[row]))
            rows[count++] = row;
    rgraph_status status =
        rg_compute_shifts(&b->model->adjustment, &source, (rg_rows){rows, count}, shifts);
    for (size_t i = 0; !status && i < count; i++)
        b->shifts[rows[i]] = shifts[i];
    return status;
}

/* The fitted rows' scores are shifted too, since they refine the smallest p-values. */
static rgraph_status shift_scores(void *state, size_t)
{
    const rgraph_model_builder *b = state;
    const rg_held_out *held_out = &b->model->held_out;
    const rgraph_result *result = b->model->owned_result;
    for (size_t i = 0; i < held_out->count; i++)
        held_out->scores[i] = rg_shift_score(held_out->scores[i], b->shifts[held_out->rows[i]]);
    for (size_t row = 0; row < result->rows; row++)
        result->score[row] = rg_shift_score(result->score[row], b->shifts[row]);
    return rg_rank_scores(result->score, result->rows, result->ranking) ? RGRAPH_OK
                                                                        : RGRAPH_OUT_OF_MEMORY;
}

static rgraph_status rank_held_out_rows(void *state, size_t)
{
    rgraph_model *model = ((rgraph_model_builder *)state)->model;
    return rg_held_out_rank(&model->held_out, model->result);
}

static const rg_stage fit_stages[] = {
    {.name = "fit", .run = allocate_rows},
    {.name = "fit", .run = hash_rows, .count_tiles = count_hash_tiles},
    {.name = "fit", .run = start_detection},
    {},
};
static const rg_stage finishing_stages[] = {{.name = "fit", .run = finish_detection}, {}};
static const rg_stage index_stages[] = {{.name = "index", .run = index_model}, {}};
static const rg_stage calibration_stages[] = {
    {.name = "calibrate", .run = score_held_out_rows, .count_tiles = count_held_out_tiles},
    {.name = "calibrate", .run = learn_reviews, .count_tiles = count_review_tiles},
    {.name = "calibrate", .run = compute_shifts, .count_tiles = count_shift_tiles},
    {.name = "calibrate", .run = shift_scores, .count_tiles = count_review_tiles},
    {.name = "calibrate", .run = rank_held_out_rows},
    {},
};

/* Takes ownership of `model`, even on failure. */
static rgraph_status create_builder(rgraph_model *model, bool holds_out,
                                    rgraph_model_builder **builder)
{
    rgraph_model_builder *b = *builder = calloc(1, sizeof *b);
    if (!b) {
        rgraph_model_free(model);
        return RGRAPH_OUT_OF_MEMORY;
    }
    b->model = model;
    b->holds_out = holds_out;
    b->refits = holds_out || model->result->calibration->is_converted;
    b->params = model->result->params;
    b->params.clusters = 0;
    if (b->refits) {
        rg_schedule_add(&b->schedule, fit_stages, b);
        rg_schedule_add_nested(&b->schedule, "fit", &b->fit.schedule);
        rg_schedule_add(&b->schedule, finishing_stages, b);
    }
    rg_schedule_add(&b->schedule, index_stages, b);
    if (holds_out)
        rg_schedule_add(&b->schedule, calibration_stages, b);
    return RGRAPH_OK;
}

rgraph_status rgraph_model_builder_create(const rgraph_table *table, const rgraph_result *result,
                                          bool holds_out, rgraph_model_builder **builder)
{
    *builder = nullptr;
    if (!rg_is_compatible_matrix(&table->matrix, result) || table->matrix.rows != result->rows)
        return RGRAPH_BAD_ARGUMENT;
    rgraph_model *model = malloc(sizeof *model);
    if (!model)
        return RGRAPH_OUT_OF_MEMORY;
    *model = (rgraph_model){.table = *table, .result = result};
    if (rg_schema_apply(&result->calibration->schema, &model->table, &model->schema_buffers)) {
        rgraph_model_free(model);
        return RGRAPH_OUT_OF_MEMORY;
    }
    return create_builder(model, holds_out, builder);
}

rgraph_status rgraph_model_builder_load(const void *bytes, size_t size,
                                        rgraph_model_builder **builder)
{
    *builder = nullptr;
    rgraph_model *model = nullptr;
    rgraph_status status = rg_model_read(bytes, size, &model);
    return status ? status
                  : create_builder(model, model->result->calibration->is_converted, builder);
}

rgraph_status rgraph_model_builder_set_reviews(rgraph_model_builder *b,
                                               const rgraph_reviews *reviews)
{
    rgraph_model *model = b->model;
    if (!b->holds_out || model->owned_result || b->is_outlier)
        return RGRAPH_BAD_ARGUMENT;
    b->reviewed_result = model->result;
    b->is_outlier = reviews->is_outlier;
    rgraph_status status =
        rg_adjustment_init(&model->adjustment, &model->table, model->result, reviews);
    model->table.left_out_rows = model->adjustment.left_out_rows;
    return status;
}

size_t rgraph_model_builder_memory_need(const rgraph_model_builder *b, size_t threads)
{
    const rgraph_table *table = &b->model->table;
    size_t rows = table->matrix.rows,
           dims = rgraph_encoded_cols(table->columns, table->matrix.cols);
    if (!b->refits)
        return 0;
    return rows * (sizeof *b->hashes + sizeof *b->left_out_rows) +
           rgraph_memory_need(rows, dims, &b->params, threads) +
           (table->labels.of_row ? rgraph_labels_memory_need(rows, dims) : 0);
}

void rgraph_model_builder_limit_memory(rgraph_model_builder *builder, size_t memory_limit)
{
    builder->params.memory_limit = memory_limit;
}

size_t rgraph_model_builder_next_phase(rgraph_model_builder *builder)
{
    return rg_schedule_next_phase(&builder->schedule).tiles;
}

rgraph_status rgraph_model_builder_run_tile(rgraph_model_builder *builder, size_t tile)
{
    return builder->canceled ? RGRAPH_CANCELED : rg_schedule_run_tile(&builder->schedule, tile);
}

void rgraph_model_builder_cancel(rgraph_model_builder *builder)
{
    builder->canceled = true;
}

rgraph_model *rgraph_model_builder_take(rgraph_model_builder *builder)
{
    if (!rg_schedule_is_complete(&builder->schedule))
        return nullptr;
    rgraph_model *model = builder->model;
    builder->model = nullptr;
    return model;
}

void rgraph_model_builder_free(rgraph_model_builder *builder)
{
    if (!builder)
        return;
    rg_nested_detection_clear(&builder->fit);
    rgraph_model_free(builder->model);
    free(builder->hashes);
    free(builder->shifts);
    free(builder->left_out_rows);
    free(builder);
}

/* Runs `builder` on the calling thread unless creating it failed with `status`, and frees it. */
static rgraph_status run_builder(rgraph_status status, rgraph_model_builder *builder,
                                 rgraph_model **model)
{
    if (!status)
        status = rg_schedule_run(&builder->schedule);
    *model = status ? nullptr : rgraph_model_builder_take(builder);
    rgraph_model_builder_free(builder);
    return status;
}

rgraph_status rgraph_model_create_table(const rgraph_table *table, const rgraph_result *result,
                                        rgraph_model **model)
{
    rgraph_model_builder *builder = nullptr;
    rgraph_status status = rgraph_model_builder_create(table, result, true, &builder);
    return run_builder(status, builder, model);
}

rgraph_status rgraph_model_create(const rgraph_matrix *matrix, const rgraph_result *result,
                                  rgraph_model **model)
{
    return rgraph_model_create_table(&(rgraph_table){.matrix = *matrix}, result, model);
}

rgraph_status rgraph_model_load(const void *bytes, size_t size, rgraph_model **model)
{
    rgraph_model_builder *builder = nullptr;
    rgraph_status status = rgraph_model_builder_load(bytes, size, &builder);
    return run_builder(status, builder, model);
}

#include "core/labels/labels.h"

#include "common/memory.h"
#include "core/labels/predictor.h"
#include "core/labels/report.h"
#include "core/labels/review.h"
#include "core/labels/votes.h"
#include "core/score/result.h"

#include <stdlib.h>

constexpr int TILE_ITEMS = 1024;
constexpr int BYTES_PER_ROW = 120; /* for the counts, the predictions and sorting */

typedef struct rg_label_work {
    rg_items items;
    rg_votes votes;
    rg_ridge ridge;
    rg_label_model model;
    rg_label_predictor *predictor; /* moves to the review */
    rg_class_estimate *estimates;
    rg_label_predictions predictions;
} rg_label_work;

size_t rg_estimate_labelling_bytes(size_t rows, size_t dims)
{
    return rows * (RG_REVIEW_BYTES_PER_ROW + BYTES_PER_ROW + sizeof(rg_candidates)) +
           rg_estimate_votes_bytes(rows) + rg_estimate_ridge_bytes(rows, dims) +
           rg_estimate_classifier_bytes(rows);
}

bool rg_labels_are_valid(const rgraph_labels *labels, size_t rows)
{
    bool valid = labels->count <= INT32_MAX;
    for (size_t row = 0; labels->of_row && row < rows; row++)
        valid &= labels->of_row[row] >= RGRAPH_NONE && labels->of_row[row] < (int64_t)labels->count;
    return valid;
}

void rg_labelling_clear(rg_labelling *labelling)
{
    rg_label_work *work = labelling->work;
    if (!work)
        return;
    rg_items_clear(&work->items);
    rg_votes_clear(&work->votes);
    rg_ridge_clear(&work->ridge);
    rg_noise_clear(&work->model.noise);
    rg_predictor_free(work->predictor);
    free(work->estimates);
    free(work->predictions.labelled);
    free(work->predictions.unlabelled);
    free(work);
    labelling->work = nullptr;
}

static rg_label_work *get_work(const void *state)
{
    return ((const rg_labelling *)state)->work;
}

static size_t count_serial_tiles(const void *state)
{
    const rgraph_labels *labels = &((const rg_labelling *)state)->table->labels;
    return labels->of_row && labels->count > 0;
}

static size_t count_item_tiles(const void *state)
{
    return get_work(state) ? rg_count_tiles(get_work(state)->items.count, TILE_ITEMS) : 0;
}

static rg_span get_item_span(const rg_label_work *work, size_t tile)
{
    return rg_get_tile_span(work->items.count, TILE_ITEMS, tile);
}

static size_t count_estimated_items(const rg_label_work *work)
{
    return rg_min(work->items.count, RG_MAX_ANCHOR_ITEMS);
}

static rgraph_status init_work(void *state, size_t)
{
    rg_labelling *l = state;
    size_t rows = l->input->source.rows;
    if (!rg_labels_are_valid(&l->table->labels, rows))
        return RGRAPH_BAD_ARGUMENT;
    rg_label_work *work = l->work = calloc(1, sizeof *work);
    if (!work || rg_items_init(&work->items, rg_get_parameters(*l->result), &l->table->labels, rows,
                               l->graph->duplicate_of, l->input->order))
        return RGRAPH_OUT_OF_MEMORY;
    size_t items = work->items.count;
    work->estimates =
        rg_allocate(count_estimated_items(work), RG_ESTIMATES_PER_ITEM * sizeof *work->estimates);
    work->predictions.labelled =
        rg_allocate(work->items.given_labels.start[items], sizeof(rg_label_prediction));
    work->predictions.unlabelled = rg_allocate(items, sizeof(rg_label_prediction));
    work->predictor = calloc(1, sizeof *work->predictor);
    if (!work->estimates || !work->predictor || !work->predictions.labelled ||
        !work->predictions.unlabelled)
        return RGRAPH_OUT_OF_MEMORY;
    return rg_ridge_init(&work->ridge, &work->items, l->graph->index, l->graph->log_length,
                         &work->predictor->ridge);
}

/* The affinity cannot be tiled, so tile 0 builds it while the other tiles fit the regression. */
static size_t count_build_tiles(const void *state)
{
    return get_work(state) ? 1 + rg_ridge_count_fit_tiles(&get_work(state)->ridge) : 0;
}

static rgraph_status run_build_tile(void *state, size_t tile)
{
    const rg_labelling *l = state;
    return tile == 0 ? rg_votes_init(&l->work->votes, &l->work->items, l->input->source.rows,
                                     l->graph->node, *l->graph->graph)
                     : rg_ridge_fit(&l->work->ridge, tile - 1);
}

static size_t count_vertex_tiles(const void *state)
{
    return get_work(state) ? rg_count_tiles(get_work(state)->votes.vertices.count, TILE_ITEMS) : 0;
}

static size_t count_one_hop_tiles(const void *state)
{
    return get_work(state) ? 1 + count_vertex_tiles(state) : 0;
}

/* Tile 0 solves the regression while the other tiles compute the one-hop votes. */
static rgraph_status run_one_hop_tile(void *state, size_t tile)
{
    const rg_votes *votes = &get_work(state)->votes;
    return tile == 0 ? rg_ridge_solve(&get_work(state)->ridge)
                     : rg_votes_compute_one_hop(
                           votes, rg_get_tile_span(votes->vertices.count, TILE_ITEMS, tile - 1));
}

static rgraph_status run_two_hop_tile(void *state, size_t tile)
{
    const rg_votes *votes = &get_work(state)->votes;
    return rg_votes_compute_two_hop(votes,
                                    rg_get_tile_span(votes->vertices.count, TILE_ITEMS, tile));
}

static rgraph_status select_candidates(void *state, size_t tile)
{
    rg_votes_choose_candidates(&get_work(state)->votes, get_item_span(get_work(state), tile));
    return RGRAPH_OK;
}

static size_t count_predict_tiles(const void *state)
{
    return get_work(state) ? rg_ridge_count_predict_tiles(&get_work(state)->ridge) : 0;
}

static rgraph_status predict_ridge(void *state, size_t tile)
{
    return rg_ridge_predict(&get_work(state)->ridge, tile);
}

static rgraph_status fit_with_assumed_noise(void *state, size_t)
{
    rg_label_work *work = get_work(state);
    rg_noise assumed = {.classes = work->items.classes,
                        .rate = work->items.parameters->assumed_noise};
    work->model.conservative = rg_get_prior_classifier();
    return rg_classifier_fit(&work->model.conservative, &work->items, &assumed);
}

static size_t count_estimate_tiles(const void *state)
{
    return get_work(state) ? rg_count_tiles(count_estimated_items(get_work(state)), TILE_ITEMS) : 0;
}

static rgraph_status estimate_classes(void *state, size_t tile)
{
    const rg_label_work *work = get_work(state);
    rg_span span = rg_get_tile_span(count_estimated_items(work), TILE_ITEMS, tile);
    for (size_t v = span.first; v < span.end; v++)
        rg_estimate_classes(&work->model, &work->items, v,
                            work->estimates + v * RG_ESTIMATES_PER_ITEM);
    return RGRAPH_OK;
}

static rgraph_status fit_with_estimated_noise(void *state, size_t)
{
    rg_label_work *work = get_work(state);
    rg_label_model *model = &work->model;
    model->fitted = model->conservative;
    rgraph_status status = rg_noise_estimate(&model->noise, &work->items, work->estimates,
                                             count_estimated_items(work));
    return status ? status : rg_classifier_fit(&model->fitted, &work->items, &model->noise);
}

static rgraph_status evaluate_items(void *state, size_t tile)
{
    const rg_label_work *work = get_work(state);
    rg_span span = get_item_span(work, tile);
    for (size_t v = span.first; v < span.end; v++)
        work->predictions.unlabelled[v] =
            rg_evaluate_item(&work->model, &work->items, v,
                             work->predictions.labelled + work->items.given_labels.start[v]);
    return RGRAPH_OK;
}

static rgraph_status report_labels(void *state, size_t)
{
    rg_labelling *l = state;
    rg_label_work *work = l->work;
    rgraph_status status = rg_report_labels(*l->result, l->table, &work->items, work->predictions,
                                            work->model.noise.min_rate);
    if (!status) {
        work->predictor->classifier = work->model.fitted;
        work->predictor->sizes = rg_get_class_sizes(&work->items);
        (*l->result)->labels->predictor = work->predictor;
        work->predictor = nullptr;
        work->items.class_size = nullptr;
    }
    rg_labelling_clear(l);
    return status;
}

/* The time is dominated by two stages: the products with the landmarks, and the votes. */
static double estimate_half_seconds(const void *state)
{
    const rg_source *source = &((const rg_labelling *)state)->input->source;
    return (double)count_serial_tiles(state) * source->rows * (2e-6 + source->dims * 2.5e-9);
}

const rg_stage rg_label_stages[] = {
    {.name = "labels", .run = init_work, .count_tiles = count_serial_tiles},
    {.name = "labels", .run = run_build_tile, .count_tiles = count_build_tiles},
    {.name = "labels", .run = run_one_hop_tile, .count_tiles = count_one_hop_tiles},
    {.name = "labels",
     .run = run_two_hop_tile,
     .count_tiles = count_vertex_tiles,
     .estimate_seconds = estimate_half_seconds},
    {.name = "labels", .run = select_candidates, .count_tiles = count_item_tiles},
    {.name = "labels",
     .run = predict_ridge,
     .count_tiles = count_predict_tiles,
     .estimate_seconds = estimate_half_seconds},
    {.name = "labels", .run = fit_with_assumed_noise, .count_tiles = count_serial_tiles},
    {.name = "labels", .run = estimate_classes, .count_tiles = count_estimate_tiles},
    {.name = "labels", .run = fit_with_estimated_noise, .count_tiles = count_serial_tiles},
    {.name = "labels", .run = evaluate_items, .count_tiles = count_item_tiles},
    {.name = "labels", .run = report_labels, .count_tiles = count_serial_tiles},
    {},
};

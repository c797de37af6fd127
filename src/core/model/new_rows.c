/* Scores new rows against a model, each as if it alone had been added to the data. It is
 * represented by the fitted rows, its walk mass is estimated, and the result's measures and rule
 * are applied. */
#include "common/memory.h"
#include "core/cells/errors/checking.h"
#include "core/labels/predictor.h"
#include "core/model/inflow.h"
#include "core/model/reasons.h"

#include <math.h>
#include <stdlib.h>

/* A row duplicates a node if 1 - cosine is within float rounding, or within near_duplicate_ratio
 * times the node's own 1 - coherence. */
constexpr double COSINE_TOLERANCE = 2e-6;

constexpr float MIN_EXPLAINING_SHIFT = 0.5F; /* of the log-odds of a score */

/* One tile of a batch. */
typedef struct scorer {
    const rg_new_rows *batch;
    rg_span span;
    uint32_t rows[RG_MAX_BLOCK_ROWS]; /* of the matrix */
    rg_block block;
    float *directions;
    double *scratch;
    double log_lengths[RG_MAX_BLOCK_ROWS];
    rg_code codes[RG_MAX_BLOCK_ROWS];
    int32_t duplicate_node[RG_MAX_BLOCK_ROWS]; /* the node it is merged into, or RGRAPH_NONE */
    rg_graph_features graph;
    float weighted_z[RG_MAX_BLOCK_ROWS][RGRAPH_EVIDENCE_COUNT];
    float shifts[RG_MAX_BLOCK_ROWS]; /* if the model has learned from reviews */
    double *masked_values; /* the rows, with each dismissed cell as NaN; nullptr if none has one */
    bool is_masked;        /* the block has been read from `masked_values` */
} scorer;

static rgraph_status represent_rows(scorer *s)
{
    const rg_index *index = s->batch->model->index;
    const rg_encoder *encoder = &s->block.reference->encoder;
    rg_target targets[RG_MAX_BLOCK_ROWS];
    for (size_t i = 0; i < s->block.count; i++) {
        float *direction = s->directions + i * rg_index_get_stride(index);
        if (s->block.rows[i].is_scored)
            s->log_lengths[i] = rg_encode_direction(
                encoder, s->graph.parameters, s->block.values + i * encoder->shape.features,
                s->block.points + i * encoder->shape.dims, s->scratch, direction);
        s->graph.rows[i].target = targets[i] = (rg_target){direction, RG_NO_ROW};
    }
    return rg_index_represent(index, s->batch->canceled, targets, s->block.count, s->codes);
}

/* The node whose direction the row duplicates, or RGRAPH_NONE. */
static int32_t find_duplicate_node(const rgraph_model *model, const rg_code *code,
                                   const float *direction)
{
    if (code->nearest != RG_NO_ROW) {
        double tolerance = rg_get_parameters(model->result)->near_duplicate_ratio *
                           (1 - model->result->coherence[code->nearest]);
        return 1 - code->coherence <= fmax(tolerance, COSINE_TOLERANCE) ? (int32_t)code->nearest
                                                                        : RGRAPH_NONE;
    }
    for (size_t d = 0; d < rg_index_get_dims(model->index); d++)
        if (direction[d] != 0)
            return RGRAPH_NONE;
    return model->zero_node;
}

/* With merge_duplicates, a duplicate gets its original's walk mass. Without it, the two represent
 * each other, so they retain at least their initial mass. */
static void compute_graph_row(scorer *s, size_t i)
{
    const rgraph_model *model = s->batch->model;
    const rgraph_result *result = model->result;
    const rg_code *code = &s->codes[i];
    rg_graph_row *graph_row = &s->graph.rows[i];
    *graph_row = (rg_graph_row){graph_row->target, code->terms, code->size, code->coherence,
                                .objective = code->objective};
    int32_t node = find_duplicate_node(model, code, graph_row->target.direction);
    s->duplicate_node[i] = result->params.merge_duplicates ? node : RGRAPH_NONE;
    if (node == RGRAPH_NONE)
        graph_row->mass = rg_estimate_inflow(model, graph_row);
    else if (result->params.merge_duplicates || code->size == 0)
        graph_row->mass = result->walk_mass[node];
    else
        graph_row->mass =
            fmax(result->walk_mass[node], 1.0 / rg_index_get_nodes(model->index).count);
}

static rgraph_status compute_evidence(scorer *s, size_t kind)
{
    const rgraph_result *result = s->batch->model->result;
    const rg_measure *measure = &rg_measures[kind];
    float measures[RG_MAX_BLOCK_ROWS];
    rgraph_status status = measure->measure_cells ? measure->measure_cells(&s->block, measures)
                                                  : measure->measure_graph(&s->graph, measures);
    for (size_t i = 0; !status && i < s->block.count; i++)
        s->weighted_z[i][kind] =
            measure->measure_graph && s->duplicate_node[i] != RGRAPH_NONE
                ? result->evidence[kind][s->duplicate_node[i]]
                : rg_compute_weighted_z(s->graph.parameters,
                                        &result->calibration->rule.normalizations[kind],
                                        measures[i]);
    return status;
}

static rgraph_status mask_cell(scorer *s, size_t i, size_t feature)
{
    const rgraph_matrix *matrix = &s->batch->table.matrix;
    if (!s->masked_values) {
        if (!(s->masked_values = rg_allocate(s->block.count, matrix->cols * sizeof(double))))
            return RGRAPH_OUT_OF_MEMORY;
        for (size_t k = 0; k < s->block.count; k++)
            rgraph_matrix_row(matrix, s->rows[k], s->masked_values + k * matrix->cols);
    }
    s->masked_values[i * matrix->cols + feature] = NAN;
    return RGRAPH_OK;
}

/* `check` has just checked row `i`. */
static rgraph_status mask_dismissed_cells(scorer *s, const rg_row_check *check, size_t i)
{
    rgraph_status status = RGRAPH_OK;
    for (size_t feature = 0; !status && feature < check->table->matrix.cols; feature++) {
        if (check->feature_columns[feature] == RGRAPH_NONE)
            continue;
        const rg_checked_cell *cell = &check->cells[check->feature_columns[feature]];
        if (rg_is_value_dismissed(check->dismissed, check->table, cell->source, s->rows[i]) ||
            (cell->finding.odds >= rg_probability_to_odds(RGRAPH_MIN_CELL_PROBABILITY) &&
             rg_is_report_dismissed(check->dismissed, check->table, &cell->finding.error)))
            status = mask_cell(s, i, feature);
    }
    return status;
}

static rgraph_status check_cells(scorer *s)
{
    const rg_new_rows *batch = s->batch;
    const rgraph_result *result = batch->model->result;
    bool uses_cell_model = rg_uses_cell_model(result);
    [[gnu::cleanup(rg_row_check_clear)]] rg_row_check check = {
        s->graph.parameters,
        &result->calibration->cell_rules,
        &batch->table,
        .has_fitted_columns = !batch->error_lists,
        .dismissed = batch->error_lists ? &batch->model->adjustment.dismissed : nullptr,
        .cell_model = uses_cell_model ? rg_get_cell_model(s->block.reference) : (rg_cell_model){}};
    size_t tile = s->span.first / rg_get_new_block_row_count(batch->model);
    rg_error_list *list = batch->error_lists && !s->is_masked ? &batch->error_lists[tile] : nullptr;
    rgraph_status status = rg_row_check_init(&check);
    for (size_t i = 0; !status && i < s->block.count; i++) {
        rg_checked_row row = {s->rows[i], s->block.rows[i].sample_index,
                              uses_cell_model ? &s->weighted_z[i][RGRAPH_EVIDENCE_CELL]
                                              : &(float){}};
        status = rg_check_row(&check, row, list);
        if (!status && list && check.dismissed->count)
            status = mask_dismissed_cells(s, &check, i);
    }
    return status;
}

static double compute_score(const scorer *s, size_t i)
{
    double sum = 0;
    for (size_t kind = 0; kind < RGRAPH_EVIDENCE_COUNT; kind++)
        sum += s->weighted_z[i][kind];
    return s->block.rows[i].is_scored ? rg_compute_score(s->graph.parameters, sum) : NAN;
}

static void write_outputs(const scorer *s, size_t i)
{
    const rgraph_model *model = s->batch->model;
    const rgraph_outputs *outputs = &s->batch->outputs;
    size_t row = s->span.first + i;
    double score = compute_score(s, i);
    if (model->adjustment.weights)
        score = rg_shift_score(score, s->shifts[i]);
    if (outputs->score)
        outputs->score[row] = score;
    if (outputs->walk_mass)
        outputs->walk_mass[row] = isnan(score) ? NAN : s->graph.rows[i].mass;
    if (outputs->p_value)
        outputs->p_value[row] = rg_compute_p_value(model, score);
    if (outputs->suggested_label)
        outputs->suggested_label[row] =
            isnan(score) ? RGRAPH_NONE
                         : rg_suggest_label(
                               model->result, &model->table.labels,
                               (rg_new_row){&s->codes[i], s->graph.rows[i].target.direction,
                                            rg_index_get_dims(model->index), s->log_lengths[i]});
}

static rgraph_matrix get_matrix(const scorer *s)
{
    const rgraph_matrix *matrix = &s->batch->table.matrix;
    return s->is_masked
               ? (rgraph_matrix){RGRAPH_FLOAT64, s->block.count, matrix->cols, s->masked_values}
               : *matrix;
}

static rgraph_status write_reasons(const scorer *s)
{
    const rgraph_result *result = s->batch->model->result;
    rgraph_matrix matrix = get_matrix(s);
    rg_explainer explainer;
    rgraph_status status = rg_explainer_init(&explainer, result, s->block.reference);
    for (size_t i = 0; !status && i < s->block.count; i++) {
        rgraph_reason *reason = &s->batch->outputs.reason[s->span.first + i];
        rg_explainer_read(&explainer, &matrix, s->is_masked ? i : s->rows[i], true);
        *reason = rg_find_reason(&explainer, compute_score(s, i), s->weighted_z[i]);
        if (s->shifts[i] > MIN_EXPLAINING_SHIFT && compute_score(s, i) <= result->threshold)
            *reason = (rgraph_reason){.kind = RGRAPH_REASON_REVIEWS, .evidence = reason->evidence};
        if (reason->kind == RGRAPH_REASON_RARE_LEVEL)
            reason->level_rows += rg_count_held_out_level_rows(s->batch->model, reason->cell.column,
                                                               reason->cell.value);
    }
    rg_explainer_clear(&explainer);
    return status;
}

static void read_rows(scorer *s)
{
    for (size_t i = s->span.first; i < s->span.end; i++)
        s->rows[i - s->span.first] = s->batch->rows ? s->batch->rows[i] : i;
    rg_block_read(&s->block, &s->batch->table.matrix,
                  (rg_rows){s->rows, s->span.end - s->span.first}, nullptr);
}

/* A masked row keeps its score even if the model accepts no missing value. */
static void read_masked_rows(scorer *s)
{
    uint32_t rows[RG_MAX_BLOCK_ROWS];
    bool was_scored[RG_MAX_BLOCK_ROWS];
    size_t count = s->block.count;
    for (size_t i = 0; i < count; i++) {
        rows[i] = i;
        was_scored[i] = s->block.rows[i].is_scored;
    }
    s->is_masked = true;
    rgraph_matrix matrix = get_matrix(s);
    rg_block_read(&s->block, &matrix, (rg_rows){rows, count}, nullptr);
    for (size_t i = 0; i < count; i++)
        s->block.rows[i].is_scored = was_scored[i];
}

static rgraph_status score_rows(scorer *s)
{
    const rgraph_result *result = s->batch->model->result;
    rgraph_status status = represent_rows(s);
    if (status)
        return status;
    for (size_t i = 0; !status && i < s->block.count; i++) {
        compute_graph_row(s, i);
        status = rg_check_canceled(s->batch->canceled);
    }
    for (size_t kind = 0; !status && kind < RGRAPH_EVIDENCE_COUNT; kind++)
        if (rg_uses_measure(result, kind))
            status = compute_evidence(s, kind);
    if (!status && s->batch->table.source_column_count > 0)
        status = check_cells(s);
    if (!status && s->batch->model->adjustment.weights)
        status = rg_compute_shifts(
            &s->batch->model->adjustment,
            &(rg_review_source){s->block.reference, &s->batch->table.matrix, .is_new = true},
            (rg_rows){s->rows, s->block.count}, s->shifts);
    for (size_t i = 0; i < s->block.count; i++) {
        if (!status)
            write_outputs(s, i);
        free(s->codes[i].terms);
    }
    return status || !s->batch->outputs.reason ? status : write_reasons(s);
}

rgraph_status rg_score_new_rows(const rg_new_rows *batch, rg_span span)
{
    const rgraph_model *model = batch->model;
    const rg_reference *reference = batch->reference;
    size_t count = span.end - span.first;
    RG_AUTO_FREE float *directions =
        rg_allocate_zeros(rg_index_get_stride(model->index), count * sizeof *directions);
    RG_AUTO_FREE double *scratch = rg_allocate(reference->encoder.shape.dims, sizeof *scratch);
    if (!directions || !scratch)
        return RGRAPH_OUT_OF_MEMORY;
    scorer s = {
        .batch = batch,
        .span = span,
        .directions = directions,
        .scratch = scratch,
        .graph = {&reference->parameters, model->index, model->result->walk_mass, batch->canceled,
                  .count = count},
    };
    rgraph_status status = rg_block_init(&s.block, reference, count);
    if (!status) {
        read_rows(&s);
        status = score_rows(&s);
    }
    /* A dismissed cell affects every measure, so its block is scored again without it. */
    if (!status && s.masked_values) {
        read_masked_rows(&s);
        status = score_rows(&s);
    }
    free(s.masked_values);
    rg_block_clear(&s.block);
    return status;
}

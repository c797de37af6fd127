#include "core/reviews/basis.h"

#include "common/memory.h"
#include "common/vectorised.h"
#include "core/evidence/block.h"
#include "core/model/model.h"

constexpr double MAX_RANK_PRIOR = 0.4;
constexpr double MAX_SCORE_PRIOR = 0.4;
constexpr double MAX_GRADIENT_PRIOR = 0.8;
constexpr double MIN_TAIL_FRACTION = 0.002; /* at which the gradients' prior reaches its maximum */
constexpr float MEASURE_WEIGHT = 0.2F;      /* of a measure's feature, per standard deviation */
constexpr float GRAPH_DECAY = 0.7F;         /* per step */
constexpr int TILE_VALUES = 1 << 19;
constexpr int SCALE_SAMPLE_ROWS = 4096;
constexpr double MAX_MEASURE = 100; /* when its scale is fitted */

size_t rgraph_review_basis_memory_need(const rgraph_result *result)
{
    size_t dims = result->calibration->is_converted ? result->cols
                                                    : rg_get_reference(result)->encoder.shape.dims;
    return result->rows * (sizeof(rg_row_features) + 2 * sizeof(float)) +
           sizeof(rg_gradient_landmarks) +
           RG_REVIEW_CENTRES * (dims + RG_GRADIENT_DIMS + RG_REVIEW_CENTRES) * sizeof(float);
}

void rg_multiply_by_graph(const rgraph_result *result, const float *values, float *sums)
{
    const rgraph_graph *graph = &result->graph;
    for (size_t row = 0; row < result->rows; row++) {
        float sum = 0, value = values[row];
        for (uint64_t i = graph->start[row]; i < graph->start[row + 1]; i++)
            sum += fabsf(graph->terms[i].weight) * values[graph->terms[i].row];
        for (uint64_t i = graph->start[row]; value != 0 && i < graph->start[row + 1]; i++)
            sums[graph->terms[i].row] += fabsf(graph->terms[i].weight) * value;
        sums[row] += sum;
    }
}

/* Rows with equal scores share a prior. Its second term is negligible but for clear outliers, and
 * keeps them ahead of the typical rows that are near a confirmed one. */
static void compute_row_weights(rgraph_review_basis *b)
{
    const rgraph_result *result = b->result;
    for (size_t row = 0; row < result->rows; row++)
        b->score_priors[row] = 1;
    rg_multiply_by_graph(result, b->score_priors, b->step_weights);
    for (size_t row = 0; row < result->rows; row++)
        b->step_weights[row] =
            b->step_weights[row] > 1e-9F ? GRAPH_DECAY / b->step_weights[row] : 0;
    for (size_t rank = 0, above_count = 0; rank < result->scored; rank++) {
        uint32_t row = result->ranking[rank];
        if (result->score[row] < result->score[result->ranking[above_count]])
            above_count = rank;
        b->score_priors[row] =
            (float)(MAX_RANK_PRIOR * (1 - sqrt((above_count + 1.0) / result->scored)) +
                    MAX_SCORE_PRIOR * rg_get_outlier_confidence(result, row));
    }
}

/* A row's evidence, and then two measures of the graph that its score may ignore. */
static float read_measure(const rgraph_result *result, size_t index, size_t row)
{
    if (index < RGRAPH_EVIDENCE_COUNT)
        return result->evidence[index][row];
    if (rg_has_sampled_graph(result))
        return 0;
    return index == RGRAPH_EVIDENCE_COUNT
               ? logf(1.0001F - fminf(result->coherence[result->node[row]], 1))
               : logf((float)(result->walk_mass[row] * result->scored) + 0.05F);
}

/* Standardises each measure on evenly spaced ranks. Evidence is centred already. */
static void fit_measure_scales(rgraph_review_basis *b)
{
    size_t count = rg_min(b->result->scored, SCALE_SAMPLE_ROWS);
    for (size_t index = 0; index < RG_REVIEW_MEASURES; index++) {
        double sum = 0, squares = 0;
        for (size_t i = 0; i < count; i++) {
            size_t row = b->result->ranking[rg_get_spaced_index(i, count, b->result->scored)];
            double value = rg_clamp(read_measure(b->result, index, row), MAX_MEASURE);
            sum += index < RGRAPH_EVIDENCE_COUNT ? 0 : value;
            squares += value * value;
        }
        double mean = sum / count, variance = squares / count - mean * mean;
        b->measure_centres[index] = (float)mean;
        b->measure_scales[index] = variance > 1e-9 ? (float)(1 / sqrt(variance)) : 0;
    }
}

static rgraph_status fit_landmarks(rgraph_review_basis *b)
{
    constexpr size_t count = RG_GRADIENT_LANDMARKS;
    if (!b->source.raster.width || b->result->scored < count)
        return RGRAPH_OK;
    uint32_t rows[count];
    for (size_t i = 0; i < count; i++)
        rows[i] = b->result->ranking[rg_get_spaced_index(i, count, b->result->scored)];
    RG_AUTO_FREE float *similarities = rg_allocate(count, RG_REVIEW_CENTRES * sizeof *similarities);
    b->landmarks = malloc(sizeof *b->landmarks);
    if (!similarities || !b->landmarks ||
        rg_compute_similarities(&b->kernel, &b->source, (rg_rows){rows, count}, similarities,
                                *b->landmarks->histograms))
        return RGRAPH_OUT_OF_MEMORY;
    rg_gradient_landmarks_fit(b->landmarks);
    return RGRAPH_OK;
}

rgraph_status rgraph_review_basis_create(const rgraph_matrix *matrix, const rgraph_result *result,
                                         rgraph_review_basis **basis)
{
    *basis = nullptr;
    const rg_reference *reference = nullptr;
    rgraph_status status = rg_open_reference(matrix, result, &reference);
    rgraph_review_basis *b = status ? nullptr : malloc(sizeof *b);
    if (!b)
        return status ? status : RGRAPH_OUT_OF_MEMORY;
    *b = (rgraph_review_basis){
        .matrix = *matrix,
        .result = result,
        .source = {reference, &b->matrix, .is_new = false},
        .is_table = reference->encoder.shape.is_table,
        .tile_rows = rg_count_tiles(TILE_VALUES, matrix->cols + RG_REVIEW_CENTRES),
        .rows = rg_allocate(result->rows, sizeof *b->rows),
        .score_priors = rg_allocate(result->rows, sizeof *b->score_priors),
        .step_weights = rg_allocate_zeros(result->rows, sizeof *b->step_weights),
    };
    if (!b->rows || !b->score_priors || !b->step_weights ||
        rg_find_raster(matrix, result, &b->source.raster) ||
        rg_review_kernel_fit(&b->kernel, &b->source, result, nullptr, 0) || fit_landmarks(b)) {
        rgraph_review_basis_free(b);
        return RGRAPH_OUT_OF_MEMORY;
    }
    compute_row_weights(b);
    fit_measure_scales(b);
    *basis = b;
    return RGRAPH_OK;
}

size_t rgraph_review_basis_tiles(const rgraph_review_basis *basis)
{
    return rg_count_tiles(basis->matrix.rows, basis->tile_rows);
}

/* Unless the images lie in subspaces, the distance between their gradients ranks them better than
 * their score does. A clear outlier keeps the prior of its score. */
static float compute_image_prior(const rgraph_review_basis *b, size_t row, const float *gradients)
{
    double weight = (1 - b->result->calibration->rule.reliability) *
                    (1 - rg_get_outlier_confidence(b->result, row)),
           tail_fraction = rg_estimate_tail_fraction(b->landmarks, gradients) + MIN_TAIL_FRACTION,
           prior = MAX_GRADIENT_PRIOR * log(tail_fraction) / log(MIN_TAIL_FRACTION);
    return (float)(weight * prior + (1 - weight) * b->score_priors[row]);
}

RG_VECTORISED static void store_features(rgraph_review_basis *b, size_t row,
                                         const float *similarities, const float *gradients)
{
    rg_row_features *features = &b->rows[row];
#pragma omp simd
    for (size_t c = 0; c < RG_REVIEW_CENTRES; c++)
        features->similarities[c] = (uint8_t)(similarities[c] * UINT8_MAX + 0.5F);
    features->prior = gradients ? compute_image_prior(b, row, gradients) : b->score_priors[row];
    for (size_t i = 0; i < RG_REVIEW_MEASURES; i++)
        features->measures[i] =
            b->measure_scales[i] > 0
                ? MEASURE_WEIGHT * asinhf(b->measure_scales[i] *
                                          (read_measure(b->result, i, row) - b->measure_centres[i]))
                : 0;
}

rgraph_status rgraph_review_basis_run_tile(rgraph_review_basis *basis, size_t tile)
{
    if (tile >= rgraph_review_basis_tiles(basis))
        return RGRAPH_BAD_ARGUMENT;
    rg_span span = rg_get_tile_span(basis->matrix.rows, basis->tile_rows, tile);
    RG_AUTO_FREE float *similarities =
        rg_allocate(RG_MAX_BLOCK_ROWS, RG_REVIEW_CENTRES * sizeof *similarities);
    RG_AUTO_FREE float *gradients =
        basis->landmarks ? rg_allocate(RG_MAX_BLOCK_ROWS, RG_GRADIENT_DIMS * sizeof *gradients)
                         : nullptr;
    if (!similarities || (basis->landmarks && !gradients))
        return RGRAPH_OUT_OF_MEMORY;
    while (span.first < span.end) {
        uint32_t rows[RG_MAX_BLOCK_ROWS];
        size_t count = 0;
        for (; span.first < span.end && count < RG_MAX_BLOCK_ROWS; span.first++)
            if (!isnan(basis->result->score[span.first]))
                rows[count++] = span.first;
        if (rg_compute_similarities(&basis->kernel, &basis->source, (rg_rows){rows, count},
                                    similarities, gradients))
            return RGRAPH_OUT_OF_MEMORY;
        for (size_t i = 0; i < count; i++)
            store_features(basis, rows[i], similarities + i * RG_REVIEW_CENTRES,
                           gradients ? gradients + i * RG_GRADIENT_DIMS : nullptr);
    }
    return RGRAPH_OK;
}

void rgraph_review_basis_free(rgraph_review_basis *basis)
{
    if (!basis)
        return;
    rg_review_kernel_clear(&basis->kernel);
    free(basis->rows);
    free(basis->landmarks);
    free(basis->score_priors);
    free(basis->step_weights);
    free(basis);
}

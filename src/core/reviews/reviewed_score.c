/* A row's reviewed score is the sum of its prior, a regression on its features (learner.h), and the
 * reviews that reach it through the graph, unless it has an entry error (entry_errors.h). A table's
 * first rows are then reordered (diversity.h). */
#include "common/memory.h"
#include "common/vectorised.h"
#include "core/reviews/basis.h"
#include "core/reviews/diversity.h"
#include "core/reviews/entry_errors.h"

#include <string.h>

constexpr int FEATURES =
    RG_REVIEW_CENTRES + 1 + RG_REVIEW_MEASURES; /* in the order of rg_row_features */
constexpr float SIMILARITY_UNIT = 1.0F / UINT8_MAX;
constexpr float MEDIAN_PRIOR = 0.12F; /* centres the prior's feature */
constexpr int GRAPH_STEPS = 3;
constexpr int LARGE_GRAPH_EDGES = 1'000'000; /* beyond these, the last step is not worth its time */
constexpr double SQUASH_MARGIN = 0.05;

static rgraph_status read_features(const void *context, rg_rows rows, float *features)
{
    const rgraph_review_basis *basis = context;
    for (size_t i = 0; i < rows.count; i++, features += FEATURES) {
        const rg_row_features *row = &basis->rows[rows.rows[i]];
        for (size_t c = 0; c < RG_REVIEW_CENTRES; c++)
            features[c] = SIMILARITY_UNIT * row->similarities[c];
        features[RG_REVIEW_CENTRES] = row->prior - MEDIAN_PRIOR;
        memcpy(features + RG_REVIEW_CENTRES + 1, row->measures, sizeof row->measures);
    }
    return RGRAPH_OK;
}

RG_VECTORISED static float predict_residual(const rg_row_features *row, const float *weights)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
    for (size_t c = 0; c < RG_REVIEW_CENTRES; c++)
        sum += weights[c] * row->similarities[c];
    sum = sum * SIMILARITY_UNIT + weights[RG_REVIEW_CENTRES] * (row->prior - MEDIAN_PRIOR);
    for (size_t i = 0; i < RG_REVIEW_MEASURES; i++)
        sum += weights[RG_REVIEW_CENTRES + 1 + i] * row->measures[i];
    return sum;
}

/* Adds to each row's score a weighted mean of the residuals within GRAPH_STEPS of its node, and the
 * residual of a reviewed duplicate. */
static rgraph_status add_graph_term(const rgraph_review_basis *basis, const rgraph_result *result,
                                    const rg_example *reviewed, size_t count, float weight,
                                    double *scores)
{
    size_t rows = result->rows;
    RG_AUTO_FREE float *memory = rg_allocate_zeros(3 * rows, sizeof *memory);
    if (!memory)
        return RGRAPH_OUT_OF_MEMORY;
    float *residuals = memory, *values = memory + rows, *sums = memory + 2 * rows;
    for (size_t i = 0; i < count; i++) {
        size_t node = result->node[reviewed[i].row];
        residuals[node] += (reviewed[i].residual - residuals[node]) / ++sums[node];
    }
    int step_count = GRAPH_STEPS - (result->graph.start[rows] > LARGE_GRAPH_EDGES);
    for (int step = 0; step < step_count; step++) {
        for (size_t row = 0; row < rows; row++) {
            values[row] = residuals[row] + (step ? basis->step_weights[row] * sums[row] : 0);
            sums[row] = 0;
        }
        rg_multiply_by_graph(result, values, sums);
    }
    memset(values, 0, rows * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[rg_get_original_row(result, reviewed[i].row)] = reviewed[i].residual;
    for (size_t row = 0; row < rows; row++) {
        int32_t node = result->node[row];
        if (node != RGRAPH_NONE)
            scores[row] += weight * basis->step_weights[node] * sums[node] +
                           values[rg_get_original_row(result, row)];
    }
    return RGRAPH_OK;
}

/* An increasing map to (0, 1), which is the identity but near those bounds. */
static double squash_estimate(double estimate)
{
    double excess = fabs(estimate - 0.5) - (0.5 - SQUASH_MARGIN);
    if (!(excess > 0))
        return estimate;
    double offset = SQUASH_MARGIN * SQUASH_MARGIN / (SQUASH_MARGIN + excess);
    return estimate > 0.5 ? 1 - offset : offset;
}

typedef struct review_weights {
    float confirmed, dismissed, unreviewed; /* of an example */
    float graph;
} review_weights;

/* A confirmed row weighs the most, since those are rare. The unreviewed rows hold the estimates to
 * the prior, which is least accurate in a table, as is the graph. The gradients' prior is the most
 * accurate, so for images their weight grows with the first 50 reviews. */
static review_weights select_weights(const rgraph_review_basis *basis, size_t reviewed_count)
{
    if (basis->landmarks)
        return (review_weights){0.7F, 0.175F, 0.14F * fminf((float)reviewed_count / 50, 1), 1};
    return basis->is_table ? (review_weights){1, 0.5F, 0.02F, 0.25F}
                           : (review_weights){1, 0.5F, 0.05F, 1};
}

rgraph_status rgraph_compute_reviewed_scores(const rgraph_review_basis *basis,
                                             const rgraph_result *result, const int8_t *is_outlier,
                                             double *scores)
{
    size_t reviewed_count, count;
    RG_AUTO_FREE rg_example *examples =
        rg_list_examples(result, is_outlier, &reviewed_count, &count);
    if (!examples)
        return RGRAPH_OUT_OF_MEMORY;
    review_weights weights = select_weights(basis, reviewed_count);
    for (size_t i = 0; i < reviewed_count; i++) {
        examples[i].weight = examples[i].residual > 0 ? weights.confirmed : weights.dismissed;
        examples[i].residual -= basis->rows[examples[i].row].prior;
    }
    for (size_t i = reviewed_count; i < count; i++)
        examples[i].weight = weights.unreviewed;
    [[gnu::cleanup(rg_review_fit_clear)]] rg_review_fit regression = {
        &basis->kernel, FEATURES, read_features, .context = basis};
    float coefficients[FEATURES];
    rgraph_status status = rg_review_fit_solve(&regression, examples, count, coefficients);
    if (status)
        return status;
    for (size_t row = 0; row < result->rows; row++)
        scores[row] = isnan(result->score[row])
                          ? NAN
                          : (double)basis->rows[row].prior +
                                predict_residual(&basis->rows[row], coefficients);
    status = add_graph_term(basis, result, examples, reviewed_count, weights.graph, scores);
    if (!status)
        status = rg_estimate_entry_errors(basis, result, is_outlier, scores);
    if (!status && basis->is_table)
        status = rg_diversify_top_rows(&regression, result, is_outlier, scores);
    for (size_t row = 0; row < result->rows; row++)
        scores[row] =
            is_outlier[row] == RGRAPH_NONE ? squash_estimate(scores[row]) : is_outlier[row];
    return status;
}

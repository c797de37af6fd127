/* How anomalous a row's worst cell is.
 *
 * In a table this is the largest neg_log_p of its cells, each given its row or its column. The
 * maximum is smoothed by log-sum-exp, so that two anomalous cells count for more than one. Vectors
 * have no cell model, so it is the logarithm of the largest deviation from a column's centre, which
 * the distances would dilute among the other columns. */
#include "core/evidence/measures.h"

#include "common/vectorised.h"

#include <math.h>

/* The largest deviation relative to the mean one, since a long row has large cells. */
RG_VECTORISED static float compute_peak_ratio(const float *point, size_t dims, float min_scale)
{
    float largest = 0, sum = 0;
#pragma omp simd reduction(max : largest) reduction(+ : sum) simdlen(16)
    for (size_t d = 0; d < dims; d++) {
        largest = fabsf(point[d]) > largest ? fabsf(point[d]) : largest;
        sum += fabsf(point[d]);
    }
    return largest / (sum / dims + min_scale);
}

/* In two passes, so that no cell's evaluation waits for that of another. */
static double compute_log_sum_exp(const rg_cell_evaluator *evaluator, size_t wrong_count)
{
    const rg_cell_model *model = &evaluator->model;
    size_t count = 0;
    double initial = wrong_count ? model->parameters->invalid_neg_log_p : 0, largest = initial;
    for (size_t f = 0; f < model->encoder->shape.features; f++) {
        if (isnan(evaluator->cells[f].value))
            continue;
        double neg_log_p = rg_compute_max_neg_log_p(model, f, &evaluator->cells[f]);
        evaluator->neg_log_ps[count++] = neg_log_p;
        largest = neg_log_p > largest ? neg_log_p : largest;
    }
    float sum = rg_max(wrong_count, 1) * expf(initial - largest);
    for (size_t i = 0; i < count; i++)
        sum += expf(evaluator->neg_log_ps[i] - largest);
    return largest + logf(sum);
}

rgraph_status rg_measure_cells(const rg_block *block, float *measures)
{
    const rg_parameters *parameters = &block->reference->parameters;
    size_t features = block->reference->encoder.shape.features;
    if (!block->reference->encoder.shape.is_table) {
        for (size_t i = 0; i < block->count; i++)
            measures[i] = log(compute_peak_ratio(block->points + i * features, features,
                                                 parameters->min_error_scale) +
                              parameters->log_epsilon);
        return RGRAPH_OK;
    }
    rg_cell_evaluator evaluator;
    rgraph_status status = rg_cell_evaluator_init(&evaluator, rg_get_cell_model(block->reference));
    for (size_t i = 0; !status && i < block->count; i++) {
        rg_predict_cells(&evaluator, block->values + i * features, block->rows[i].sample_index,
                         false);
        measures[i] = compute_log_sum_exp(&evaluator, block->rows[i].wrong_count);
    }
    rg_cell_evaluator_clear(&evaluator);
    return status;
}

#include "core/reviews/adjustment.h"

#include "common/memory.h"
#include "core/util/vector.h"

#include <math.h>

constexpr double MAX_SHIFT = 12;
constexpr double CONFIRMED_MARGIN = 2; /* in log-odds, above the threshold */

void rg_adjustment_list_arrays(rg_adjustment *a, const rgraph_result *result, rg_arrays *list)
{
    RG_RECORD(list, "reviews", a->reviewed_count);
    RG_RECORD(list, "reviews.dismissed", a->dismissed.count);
    RG_ARRAY(list, "reviews.dismissed.keys", a->dismissed.keys, a->dismissed.count);
    if (!a->reviewed_count)
        return;
    RG_RECORD(list, "reviews.kernel", a->kernel.shape);
    RG_ARRAY(list, "reviews.centres", a->kernel.centres,
             (size_t)RG_REVIEW_CENTRES * rg_get_reference(result)->encoder.shape.dims);
    RG_ARRAY(list, "reviews.weights", a->weights, RG_REVIEW_CENTRES);
    RG_ARRAY(list, "reviews.left_out", a->left_out_rows, result->rows);
}

void rg_adjustment_clear(rg_adjustment *a)
{
    free(a->dismissed.keys);
    rg_review_kernel_clear(&a->kernel);
    free(a->weights);
    free(a->left_out_rows);
}

rgraph_status rg_adjustment_init(rg_adjustment *a, const rgraph_table *table,
                                 const rgraph_result *result, const rgraph_reviews *reviews)
{
    if (!(a->left_out_rows = rg_allocate(result->rows, sizeof *a->left_out_rows)))
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t row = 0; row < result->rows; row++) {
        a->reviewed_count += reviews->is_outlier[row] != RGRAPH_NONE;
        a->left_out_rows[row] =
            reviews->is_outlier[row] == 1 || (table->left_out_rows && table->left_out_rows[row]);
    }
    return table->source_column_count
               ? rg_list_dismissed_reports(table, result, reviews, &a->dismissed)
               : RGRAPH_OK;
}

static double compute_log_odds(double score)
{
    return rg_clamp(log(score / (1 - score)), MAX_SHIFT);
}

double rg_shift_score(double score, double shift)
{
    double factor = isnan(shift) ? 1 : exp(rg_clamp(shift, MAX_SHIFT));
    return score * factor / (score * factor + (1 - score));
}

typedef struct example_reader {
    const rg_review_kernel *kernel;
    const rg_review_source *source;
} example_reader;

static rgraph_status read_features(const void *context, rg_rows rows, float *features)
{
    const example_reader *reader = context;
    return rg_compute_similarities(reader->kernel, reader->source, rows, features, nullptr);
}

/* A confirmed row should score above the threshold, and a dismissed one at most the median. */
static void set_residuals(const rgraph_result *result, rg_example *reviewed, size_t count)
{
    double high = compute_log_odds(fmin(fmax(result->threshold, 0.5), 0.9)) + CONFIRMED_MARGIN,
           low = compute_log_odds(result->score[result->ranking[result->scored / 2]]);
    for (size_t i = 0; i < count; i++) {
        double log_odds = compute_log_odds(result->score[reviewed[i].row]);
        reviewed[i].residual =
            (float)(reviewed[i].residual > 0 ? fmax(high - log_odds, 0) : fmin(low - log_odds, 0));
    }
}

rgraph_status rg_adjustment_fit(rg_adjustment *a, const rg_review_source *source,
                                const rgraph_result *result, const int8_t *is_outlier,
                                float *shifts)
{
    size_t reviewed_count, count;
    RG_AUTO_FREE rg_example *examples =
        rg_list_examples(result, is_outlier, &reviewed_count, &count);
    a->weights = rg_allocate(RG_REVIEW_CENTRES, sizeof *a->weights);
    if (!examples || !a->weights ||
        rg_review_kernel_fit(&a->kernel, source, result, examples, reviewed_count))
        return RGRAPH_OUT_OF_MEMORY;
    set_residuals(result, examples, reviewed_count);
    for (size_t row = 0; row < result->rows; row++)
        shifts[row] = NAN;
    example_reader reader = {&a->kernel, source};
    [[gnu::cleanup(rg_review_fit_clear)]] rg_review_fit regression = {
        &a->kernel, RG_REVIEW_CENTRES, read_features, .context = &reader};
    rgraph_status status = rg_review_fit_solve(&regression, examples, count, a->weights);
    return status ? status : rg_predict_left_out(&regression, examples, count, shifts);
}

rgraph_status rg_compute_shifts(const rg_adjustment *a, const rg_review_source *source,
                                rg_rows rows, float *shifts)
{
    RG_AUTO_FREE float *features = rg_allocate(rows.count, RG_REVIEW_CENTRES * sizeof *features);
    if (!features || rg_compute_similarities(&a->kernel, source, rows, features, nullptr))
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t i = 0; i < rows.count; i++)
        shifts[i] = rg_compute_dot(a->weights, features + i * RG_REVIEW_CENTRES, RG_REVIEW_CENTRES);
    return RGRAPH_OK;
}

/* Any float is safe, since rg_shift_score() bounds the shift. */
rgraph_status rg_adjustment_load(rg_adjustment *a, const rg_sections *file,
                                 const rgraph_result *result)
{
    if (!rg_sections_read(file, "reviews", &a->reviewed_count, sizeof a->reviewed_count) ||
        !rg_sections_read(file, "reviews.dismissed", &a->dismissed.count,
                          sizeof a->dismissed.count) ||
        a->reviewed_count > result->rows || a->dismissed.count > file->size)
        return RGRAPH_BAD_BYTES;
    rg_arrays arrays = {};
    rg_adjustment_list_arrays(a, result, &arrays);
    rgraph_status status = rg_arrays_load_records(&arrays, file);
    if (!status)
        status = rg_arrays_load(&arrays, file);
    for (size_t row = 0; !status && a->reviewed_count && row < result->rows; row++)
        if (((const uint8_t *)a->left_out_rows)[row] > 1)
            status = RGRAPH_BAD_BYTES;
    return status;
}

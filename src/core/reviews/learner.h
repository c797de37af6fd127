/* Learns from reviews by kernel ridge regression of each answer's residual, the answer minus the
 * row's prior, on the row's similarities to some centres. Unreviewed rows count as weak examples
 * with a residual of 0, so that an answer moves only the rows that resemble it more than most do.
 */
#ifndef CORE_REVIEWS_LEARNER_H
#define CORE_REVIEWS_LEARNER_H

#include "core/reviews/gradients.h"

constexpr int RG_REVIEW_CENTRES = 128;
constexpr int RG_MAX_READ_EXAMPLES = 256;

typedef struct rg_example {
    uint32_t row;
    float weight, residual;
} rg_example;

/* Must be zero-initialized. */
typedef struct rg_review_kernel {
    struct {
        float squared_norms[RG_REVIEW_CENTRES];
        float inverse_radii[RG_REVIEW_CENTRES];
        float min_radius, decay;
    } shape;
    float *centres; /* RG_REVIEW_CENTRES x dims */
    float *penalty; /* the centres' similarities to each other; not saved */
} rg_review_kernel;

/* Rows of a matrix, and how they are encoded. */
typedef struct rg_review_source {
    const rg_reference *reference;
    const rgraph_matrix *matrix;
    bool is_new;
    rg_raster raster; /* unless it is all zeros, each point also has the image's gradients */
} rg_review_source;

/* Takes the centres from the rows of `result`: some from `preferred`, and the others mostly
 * from the top of the ranking. */
rgraph_status rg_review_kernel_fit(rg_review_kernel *kernel, const rg_review_source *source,
                                   const rgraph_result *result, const rg_example *preferred,
                                   size_t preferred_count);
void rg_review_kernel_clear(rg_review_kernel *kernel);

/* Writes RG_REVIEW_CENTRES similarities in [0, 1] for each of `rows`, and their RG_GRADIENT_DIMS
 * `gradients` unless that is nullptr. */
rgraph_status rg_compute_similarities(const rg_review_kernel *kernel,
                                      const rg_review_source *source, rg_rows rows,
                                      float *similarities, float *gradients);

/* Near 1 for a clear outlier, and negligible for a row that is not flagged. */
static inline double rg_get_outlier_confidence(const rgraph_result *result, size_t row)
{
    return result->score[row] * result->score[row] * result->score[row];
}

/* Returns item `index` of `count` that are evenly spaced among `total`. */
static inline size_t rg_get_spaced_index(size_t index, size_t count, size_t total)
{
    return (2 * index + 1) * total / (2 * count);
}

/* Lists the reviewed rows that have a score, and then the weak examples, each in the order of the
 * ranking. Omits the rows with an entry error. A reviewed row's `residual` is its answer. Returns
 * nullptr if out of memory. */
[[nodiscard]] rg_example *rg_list_examples(const rgraph_result *result, const int8_t *is_outlier,
                                           size_t *reviewed_count, size_t *count);

/* Writes the features of up to RG_MAX_READ_EXAMPLES `rows`, one row after another. */
typedef rgraph_status rg_feature_reader(const void *context, rg_rows rows, float *features);

/* The normal equations of a ridge regression. The members after `context` must be
 * zero-initialized. */
typedef struct rg_review_fit {
    const rg_review_kernel *kernel;
    size_t size; /* of the features: the similarities, and then any others */
    rg_feature_reader *read;
    const void *context;

    double *gram; /* after the fit, its Cholesky factor */
    double *weights;
    double *features; /* of the last rows that were read */
    float *read_buffer;
} rg_review_fit;

/* Writes `size` weights. Clear `regression` even on failure. */
rgraph_status rg_review_fit_solve(rg_review_fit *regression, const rg_example *examples,
                                  size_t count, float *weights);

/* Sets predictions[row] for each example, from a fit to all the other examples. */
rgraph_status rg_predict_left_out(const rg_review_fit *regression, const rg_example *examples,
                                  size_t count, float *predictions);

/* Writes the posterior covariance of each pair of up to RG_MAX_READ_EXAMPLES `rows`. */
rgraph_status rg_compute_covariances(const rg_review_fit *regression, rg_rows rows,
                                     double *covariances);
void rg_review_fit_clear(rg_review_fit *regression);

#endif

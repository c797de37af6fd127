/* Each row's prior and features, which do not depend on the reviews. */
#ifndef CORE_REVIEWS_BASIS_H
#define CORE_REVIEWS_BASIS_H

#include "core/reviews/learner.h"

#include <rgraph/reviews.h>

constexpr int RG_REVIEW_MEASURES = RGRAPH_EVIDENCE_COUNT + 2;

typedef struct rg_row_features {
    uint8_t similarities[RG_REVIEW_CENTRES]; /* UINT8_MAX stands for 1 */
    float prior;
    float measures[RG_REVIEW_MEASURES];
} rg_row_features;

struct rgraph_review_basis {
    /* Used only by the tiles. */
    rgraph_matrix matrix;
    const rgraph_result *result;
    rg_review_source source;
    rg_review_kernel kernel;
    float *score_priors;
    size_t tile_rows;
    float measure_centres[RG_REVIEW_MEASURES], measure_scales[RG_REVIEW_MEASURES];

    bool is_table;
    rg_gradient_landmarks *landmarks; /* nullptr unless the prior uses them */
    rg_row_features *rows;
    float *step_weights; /* the decay per step, over the sum of a node's edges in both directions */
};

/* sums[i] += the sum over j of (|C_ij| + |C_ji|) values[j] */
void rg_multiply_by_graph(const rgraph_result *result, const float *values, float *sums);

#endif

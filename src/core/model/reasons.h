/* Attributes a fitted or new row's score to its cells. */
#ifndef CORE_MODEL_REASONS_H
#define CORE_MODEL_REASONS_H

#include "core/score/result.h"

/* Per-thread buffers for explaining rows. */
typedef struct rg_explainer {
    const rgraph_result *result;
    const rg_reference *reference;
    rg_cell_evaluator evaluator;

    /* The row that was read last. */
    double *cells, *values, *scratch;
    size_t sample_index;
    bool is_new;

    /* The same row, if it is a vector. */
    float *point;
    rg_neighbours neighbours;
} rg_explainer;

/* The reference is the result's own, or one rebuilt for it. Clear the explainer even if this
 * fails. */
rgraph_status rg_explainer_init(rg_explainer *explainer, const rgraph_result *result,
                                const rg_reference *reference);
void rg_explainer_clear(rg_explainer *explainer);

void rg_explainer_read(rg_explainer *explainer, const rgraph_matrix *matrix, size_t row,
                       bool is_new);

/* Each of these may be called once per rg_explainer_read(). The first takes the row's score and its
 * weighted z-score for each kind of evidence. The second lists the cells in descending order of
 * attribution, and returns their number. */
rgraph_reason rg_find_reason(rg_explainer *explainer, double score, const float *weighted_z);
size_t rg_list_deviations(rg_explainer *explainer,
                          rgraph_deviation deviations[RGRAPH_EXPLAINED_MOST]);

/* Their implementations for each kind of data. reason->kind is WHOLE_ROW on entry, and changes only
 * if the score is attributed to one cell. */
void rg_explain_table_row(rg_explainer *explainer, rgraph_reason *reason);
void rg_explain_vector(rg_explainer *explainer, rgraph_reason *reason);
size_t rg_list_table_deviations(rg_explainer *explainer, rgraph_deviation *deviations);
size_t rg_list_vector_deviations(rg_explainer *explainer, rgraph_deviation *deviations);

#endif

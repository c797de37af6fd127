/* Reviews: a user's answers on rows and cells, and what they imply for the others. They never
 * change a result. */
#ifndef RGRAPH_REVIEWS_H
#define RGRAPH_REVIEWS_H

#include <rgraph/cells.h>
#include <rgraph/model.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The correct text of a cell. If the cell has that text already, its report is dismissed. */
typedef struct rgraph_cell_review {
    uint32_t row, column; /* of the source columns */
    const char *text;
} rgraph_cell_review;

typedef struct rgraph_reviews {
    const int8_t *is_outlier;        /* by row: 1 if confirmed, 0 if dismissed, else RGRAPH_NONE */
    const rgraph_cell_review *cells; /* by row, then by column; each cell at most once */
    size_t cell_count;
} rgraph_reviews;

/* Two reports are alike if their keys are equal: they have the same column and value, and any cells
 * that predict that value are equal too. */
uint64_t rgraph_compute_report_key(const rgraph_table *table, const rgraph_cell_error *error);

/* Copies the wrong cells of `result` in the light of `reviews`. A corrected cell is listed as
 * RGRAPH_CELL_REVIEWED. A dismissed report is omitted, in its own row and wherever the same value
 * is reported for the same reason. Unless `is_explained` is NULL, sets is_explained[row] for each
 * row whose reason is a dismissed cell, and leaves the others. Clear `errors` even if this fails.
 */
rgraph_status rgraph_review_cell_errors(const rgraph_table *table, const rgraph_result *result,
                                        const rgraph_reviews *reviews, rgraph_cell_errors *errors,
                                        bool *is_explained);

/* Each row's similarity to some representative rows. It does not depend on the reviews, and is
 * immutable once each of its tiles has run, in any order on any threads. */
typedef struct rgraph_review_basis rgraph_review_basis;

size_t rgraph_review_basis_memory_need(const rgraph_result *result);

/* The tiles read `result` and the values of `matrix`. */
rgraph_status rgraph_review_basis_create(const rgraph_matrix *matrix, const rgraph_result *result,
                                         rgraph_review_basis **basis);
size_t rgraph_review_basis_tiles(const rgraph_review_basis *basis);
rgraph_status rgraph_review_basis_run_tile(rgraph_review_basis *basis, size_t tile);
void rgraph_review_basis_free(rgraph_review_basis *basis);

/* Writes each row's reviewed score: 1 or 0 if it is reviewed, else NaN if it has no score, and else
 * an estimate in (0, 1). `basis` must be that of `result`. */
rgraph_status rgraph_compute_reviewed_scores(const rgraph_review_basis *basis,
                                             const rgraph_result *result, const int8_t *is_outlier,
                                             double *scores);

/* Makes the model leave the confirmed outliers out of its reference, and learn from all `reviews`.
 * Call it before the first phase of a builder that holds rows out. What `reviews` points to must
 * outlive the builder. */
rgraph_status rgraph_model_builder_set_reviews(rgraph_model_builder *builder,
                                               const rgraph_reviews *reviews);

/* The number of confirmed and dismissed rows that `model` has learned from. */
size_t rgraph_model_reviewed_rows(const rgraph_model *model);

#ifdef __cplusplus
}
#endif

#endif

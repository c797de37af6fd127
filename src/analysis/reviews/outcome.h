/* What a job's reviews imply for its rows and cells. */
#ifndef ANALYSIS_REVIEWS_OUTCOME_H
#define ANALYSIS_REVIEWS_OUTCOME_H

#include "analysis/scored_rows.h"
#include "base/work.h"

#include <rgraph/reviews.h>

/* Stored entries (entries.h), in the library's form. It borrows their texts. */
typedef struct review_set {
    rgraph_reviews core;
    size_t answer_count; /* of rows that are confirmed or dismissed */
    region row_memory, cell_memory;
} review_set;

/* `set` must be zero-initialized. Clear it even on failure. */
[[nodiscard]] bool review_set_init(review_set *set, const table *data, const json_t *entries,
                                   problem *error);
void review_set_clear(review_set *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(review_set, review_set_clear)

/* The caller reserves rgraph_review_basis_memory_need(). Deleting `job` cancels the work. */
[[nodiscard]] rgraph_review_basis *review_basis_build(const table *data,
                                                      const rgraph_result *result, const char *job,
                                                      const work_context *work, problem *error);

/* Immutable, so threads may share it. It reserves its own memory. */
typedef struct review_outcome review_outcome;

/* `set` must be that of `entries`. `basis` may be nullptr if its answer_count is 0. */
[[nodiscard]] review_outcome *review_outcome_create(const table *data, const rgraph_result *result,
                                                    const json_t *entries, const review_set *set,
                                                    const rgraph_review_basis *basis,
                                                    problem *error);
void review_outcome_free(review_outcome *outcome);

/* Makes `rows`, from scored_rows_from_result(), follow the reviews. */
void review_outcome_attach(const review_outcome *outcome, scored_rows *rows);

#endif

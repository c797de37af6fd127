/* The per-row results for a table: those of a job, or the scores of new rows. */
#ifndef ANALYSIS_SCORED_ROWS_H
#define ANALYSIS_SCORED_ROWS_H

#include "analysis/cell_errors.h"

#include <rgraph/labels.h>

/* What a job's reviews say about a row. */
typedef enum review_flag : uint8_t {
    REVIEW_CONFIRMED = 1 << 0,
    REVIEW_DISMISSED = 1 << 1,
    REVIEW_LABEL_KEPT = 1 << 2,
    REVIEW_LABEL_CHANGED = 1 << 3,
    REVIEW_CELLS_DISMISSED = 1 << 4, /* all that were reported, or that explain its score */
    REVIEW_HAS_ENTRY = 1 << 5,
} review_flag;

/* All pointers are borrowed. An array has one entry per row, or is nullptr if it does not apply. */
typedef struct scored_rows {
    const table *data; /* its values are needed only to write cells */
    double threshold, cluster_threshold;
    const double *score, *walk_mass, *p_value;
    const uint32_t *ranking; /* needed only to sort or to explain */
    const int32_t *duplicate_of, *cluster;
    const rgraph_cell_errors *cell_errors; /* never nullptr */
    const rgraph_label_review *review;
    const int32_t *suggested_label;
    text_list suggested_classes; /* for new rows, the reference's classes */
    size_t fitted_row_count;     /* of the job or the reference */
    bool are_new;

    /* See reviews/outcome.h. Without reviews, the last two are `score` and `ranking`. */
    const uint8_t *review_flags;
    GHashTable *reviewed_labels; /* by row, for those with REVIEW_LABEL_CHANGED */
    const double *reviewed_score;
    const uint32_t *reviewed_ranking;
} scored_rows;

scored_rows scored_rows_from_result(const table *data, const rgraph_result *result);

static inline bool row_is_outlier(const scored_rows *rows, size_t row)
{
    return rows->score[row] > rows->threshold;
}

/* Returns whether `row` has any of the review_flag bits in `mask`. */
static inline bool row_has_review(const scored_rows *rows, size_t row, unsigned mask)
{
    return rows->review_flags && rows->review_flags[row] & mask;
}

/* These return nullptr, RGRAPH_NONE or no issue if the row has no such value. A reviewed label
 * overrides the suggestion and the issue. */
const char *row_get_label(const table *data, size_t row);
const char *row_get_suggested_label(const scored_rows *rows, size_t row);
rgraph_label_issue row_get_label_issue(const scored_rows *rows, size_t row);
unsigned row_get_image_issues(const scored_rows *rows, size_t row);
int32_t row_get_original(const scored_rows *rows, size_t row);

/* Returns the most probable of the row's reported cells, or nullptr. */
const rgraph_cell_error *row_find_worst_cell(const scored_rows *rows, size_t row);

/* Returns whether `row` is outside the training split, and has a duplicate in it. */
bool row_is_leaked(const scored_rows *rows, size_t row);

/* Returns whether `row` is flagged, is a duplicate, or has a label, image or cell issue. A review
 * overrides all of these. */
bool row_has_any_issue(const scored_rows *rows, size_t row);

/* Returns 1 for the most outlying row. */
size_t row_get_rank(const scored_rows *rows, size_t row);

#endif

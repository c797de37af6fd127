#include "analysis/scored_rows.h"

#include "common/sort.h"
#include "table/splits.h"

scored_rows scored_rows_from_result(const table *data, const rgraph_result *result)
{
    return (scored_rows){.data = data,
                         .threshold = result->threshold,
                         .cluster_threshold = result->threshold,
                         .score = result->score,
                         .walk_mass = result->walk_mass,
                         .ranking = result->ranking,
                         .duplicate_of = result->duplicate_of,
                         .cluster = result->cluster,
                         .cell_errors = rgraph_result_cell_errors(result),
                         .review = result->labels,
                         .suggested_label = result->labels ? result->labels->suggested : nullptr,
                         .suggested_classes = data->classes,
                         .fitted_row_count = result->scored,
                         .reviewed_score = result->score,
                         .reviewed_ranking = result->ranking};
}

static const char *get_class_name(text_list classes, const int32_t *row_classes, size_t row)
{
    return row_classes && (size_t)row_classes[row] < text_list_count(classes)
               ? text_list_get(classes, row_classes[row])
               : nullptr;
}

const char *row_get_label(const table *data, size_t row)
{
    return get_class_name(data->classes, data->core.labels.of_row, row);
}

const char *row_get_suggested_label(const scored_rows *rows, size_t row)
{
    if (row_has_review(rows, row, REVIEW_LABEL_CHANGED)) {
        const char *label = g_hash_table_lookup(rows->reviewed_labels, GSIZE_TO_POINTER(row));
        return *label ? label : nullptr;
    }
    return row_has_review(rows, row, REVIEW_LABEL_KEPT)
               ? row_get_label(rows->data, row)
               : get_class_name(rows->suggested_classes, rows->suggested_label, row);
}

rgraph_label_issue row_get_label_issue(const scored_rows *rows, size_t row)
{
    if (row_has_review(rows, row, REVIEW_LABEL_CHANGED | REVIEW_LABEL_KEPT))
        return row_has_review(rows, row, REVIEW_LABEL_KEPT) ? RGRAPH_LABEL_NO_ISSUE
                                                            : RGRAPH_LABEL_WRONG;
    return rows->review ? rows->review->issue[row] : RGRAPH_LABEL_NO_ISSUE;
}

unsigned row_get_image_issues(const scored_rows *rows, size_t row)
{
    return rows->data->issues ? rows->data->issues[row] : 0;
}

int32_t row_get_original(const scored_rows *rows, size_t row)
{
    return rows->duplicate_of ? rows->duplicate_of[row] : RGRAPH_NONE;
}

const rgraph_cell_error *row_find_worst_cell(const scored_rows *rows, size_t row)
{
    size_t count;
    const rgraph_cell_error *errors = rgraph_find_cell_errors(rows->cell_errors, row, &count);
    const rgraph_cell_error *worst = errors;
    for (size_t i = 1; i < count; i++)
        if (errors[i].probability > worst->probability)
            worst = &errors[i];
    return count && cell_error_is_reported(worst) ? worst : nullptr;
}

bool row_is_leaked(const scored_rows *rows, size_t row)
{
    return table_is_leaked(rows->data, row, row_get_original(rows, row));
}

/* A flag whose reason was a wrong cell is dismissed with the last report of its row. */
bool row_has_any_issue(const scored_rows *rows, size_t row)
{
    if (row_has_review(rows, row, REVIEW_CONFIRMED | REVIEW_LABEL_CHANGED) ||
        row_find_worst_cell(rows, row))
        return true;
    return !row_has_review(rows, row, REVIEW_DISMISSED) &&
           ((row_is_outlier(rows, row) && !row_has_review(rows, row, REVIEW_CELLS_DISMISSED)) ||
            row_get_label_issue(rows, row) != RGRAPH_LABEL_NO_ISSUE ||
            row_get_original(rows, row) != RGRAPH_NONE || row_get_image_issues(rows, row));
}

size_t row_get_rank(const scored_rows *rows, size_t row)
{
    return rg_find_rank(rows->score, rows->ranking, rows->data->matrix.rows, row);
}

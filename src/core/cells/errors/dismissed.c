#include "core/cells/errors/dismissed.h"

#include "common/memory.h"
#include "core/cells/errors/list.h"
#include "core/score/result.h"

#include <math.h>
#include <rgraph/source.h>
#include <string.h>
#include <xxhash.h>

constexpr uint64_t VALUE_SEED = 1ULL << 48; /* of a report that depends on no other cell */

/* A new row's column is identified by the fitted column that it matches. */
static uint64_t hash_cell(const rgraph_table *table, size_t column, size_t row, uint64_t seed)
{
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    const char *text = rgraph_source_get_text(table, column, row, buffer);
    int32_t reference = table->source_columns[column].reference;
    return XXH3_64bits_withSeed(text, strlen(text),
                                seed + (reference == RGRAPH_NONE ? column : (size_t)reference));
}

/* Stored in model files. A sum, because a refit may order the predictors differently. */
uint64_t rgraph_compute_report_key(const rgraph_table *table, const rgraph_cell_error *error)
{
    bool depends_on_row = error->kind == RGRAPH_CELL_RELATION ||
                          error->kind == RGRAPH_CELL_DEPENDENCY ||
                          error->kind == RGRAPH_CELL_MISSING;
    bool depends_on_value_only = !depends_on_row && error->kind != RGRAPH_CELL_DUPLICATE_KEY;
    uint64_t key = hash_cell(table, error->column, error->row,
                             depends_on_value_only ? VALUE_SEED : (error->kind + 1ULL) << 32);
    for (size_t i = 0; depends_on_row && i < RGRAPH_MAX_RELATED_COLUMNS; i++)
        if (error->predictors[i] != RGRAPH_NONE)
            key += hash_cell(table, error->predictors[i], error->row, 0);
    return key;
}

static int compare_keys(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static int64_t get_cell_position(uint32_t row, uint32_t column)
{
    return (int64_t)row << 32 | column;
}

static int compare_position(const void *position, const void *item)
{
    const rgraph_cell_review *cell = item;
    int64_t difference = *(const int64_t *)position - get_cell_position(cell->row, cell->column);
    return (difference > 0) - (difference < 0);
}

static const rgraph_cell_review *find_cell_review(const rgraph_reviews *reviews, uint32_t row,
                                                  uint32_t column)
{
    return reviews->cell_count
               ? bsearch(&(int64_t){get_cell_position(row, column)}, reviews->cells,
                         reviews->cell_count, sizeof *reviews->cells, compare_position)
               : nullptr;
}

static bool is_correction(const rgraph_table *table, const rgraph_cell_review *cell)
{
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    return cell &&
           strcmp(cell->text, rgraph_source_get_text(table, cell->column, cell->row, buffer)) != 0;
}

/* Whether a review corrects a cell that could be wrong instead of that of `error`. */
static bool has_corrected_alternative(const rgraph_table *table, const rgraph_reviews *reviews,
                                      const rgraph_cell_error *error)
{
    for (size_t i = 0; i < RGRAPH_MAX_RELATED_COLUMNS && error->alternatives[i] != RGRAPH_NONE; i++)
        if (is_correction(table, find_cell_review(reviews, error->row, error->alternatives[i])))
            return true;
    return false;
}

/* Returns the kind of the row's reason if that names the cell, and else RGRAPH_REASON_NONE. Does
 * nothing if `*status` is an error. */
static rgraph_reason_kind find_cell_reason(const rgraph_table *table, const rgraph_result *result,
                                           uint32_t row, size_t column, rgraph_status *status)
{
    int32_t feature = table->source_columns[column].feature;
    rgraph_reason reason = {};
    if (!*status && feature != RGRAPH_NONE)
        *status = rgraph_find_reasons(&table->matrix, result, &row, 1, &reason);
    bool has_cell = reason.kind != RGRAPH_REASON_WHOLE_ROW || reason.cell.departure != 0;
    return !*status && has_cell && reason.cell.column == (size_t)feature ? reason.kind
                                                                         : RGRAPH_REASON_NONE;
}

static rgraph_status append_key(rg_dismissed_reports *dismissed, size_t *capacity, uint64_t key)
{
    if (!RG_RESERVE(dismissed->keys, *capacity, dismissed->count + 1))
        return RGRAPH_OUT_OF_MEMORY;
    dismissed->keys[dismissed->count++] = key;
    return RGRAPH_OK;
}

static bool is_dismissed_in_row(const rgraph_table *table, const rgraph_reviews *reviews,
                                const rgraph_cell_error *error)
{
    const rgraph_cell_review *cell = find_cell_review(reviews, error->row, error->column);
    return cell ? !is_correction(table, cell) : reviews->is_outlier[error->row] == 0;
}

rgraph_status rg_list_dismissed_reports(const rgraph_table *table, const rgraph_result *result,
                                        const rgraph_reviews *reviews,
                                        rg_dismissed_reports *dismissed)
{
    const rgraph_cell_errors *errors = rgraph_result_cell_errors(result);
    size_t capacity = 0;
    rgraph_status status = RGRAPH_OK;
    for (size_t i = 0; !status && i < errors->count; i++)
        if (is_dismissed_in_row(table, reviews, &errors->items[i]))
            status = append_key(dismissed, &capacity,
                                rgraph_compute_report_key(table, &errors->items[i]));
    for (size_t i = 0; i < reviews->cell_count; i++) {
        const rgraph_cell_review *cell = &reviews->cells[i];
        if (is_correction(table, cell))
            continue;
        rgraph_reason_kind kind = find_cell_reason(table, result, cell->row, cell->column, &status);
        if (kind == RGRAPH_REASON_INVALID || kind == RGRAPH_REASON_EXTREME ||
            kind == RGRAPH_REASON_RARE_LEVEL)
            status = append_key(dismissed, &capacity,
                                hash_cell(table, cell->column, cell->row, VALUE_SEED));
    }
    if (dismissed->count)
        qsort(dismissed->keys, dismissed->count, sizeof *dismissed->keys, compare_keys);
    return status;
}

static bool has_key(const rg_dismissed_reports *dismissed, uint64_t key)
{
    return bsearch(&key, dismissed->keys, dismissed->count, sizeof key, compare_keys);
}

bool rg_is_report_dismissed(const rg_dismissed_reports *dismissed, const rgraph_table *table,
                            const rgraph_cell_error *error)
{
    return dismissed->count && has_key(dismissed, rgraph_compute_report_key(table, error));
}

bool rg_is_value_dismissed(const rg_dismissed_reports *dismissed, const rgraph_table *table,
                           size_t column, size_t row)
{
    return dismissed->count && has_key(dismissed, hash_cell(table, column, row, VALUE_SEED));
}

/* Reads only the columns that have a dismissal, in the rows that score high enough for a reason. */
static rgraph_status mark_explained_rows(const rgraph_table *table, const rgraph_result *result,
                                         const rgraph_reviews *reviews,
                                         const rg_dismissed_reports *dismissed, bool *is_explained)
{
    RG_AUTO_FREE bool *has_dismissal =
        rg_allocate_zeros(table->source_column_count, sizeof *has_dismissal);
    if (!has_dismissal)
        return RGRAPH_OUT_OF_MEMORY;
    const rgraph_cell_errors *errors = rgraph_result_cell_errors(result);
    for (size_t i = 0; i < errors->count; i++)
        has_dismissal[errors->items[i].column] |= reviews->is_outlier[errors->items[i].row] == 0;
    for (size_t i = 0; i < reviews->cell_count; i++)
        has_dismissal[reviews->cells[i].column] |= !is_correction(table, &reviews->cells[i]);
    size_t row_count = rgraph_count_above(
        result,
        fmin(result->threshold,
             rgraph_threshold_for_share(result, rg_get_parameters(result)->explained_fraction)));
    rgraph_status status = RGRAPH_OK;
    for (size_t column = 0; column < table->source_column_count; column++)
        for (size_t rank = 0; has_dismissal[column] && rank < row_count; rank++) {
            uint32_t row = result->ranking[rank];
            const rgraph_cell_review *cell = find_cell_review(reviews, row, column);
            if (cell ? !is_correction(table, cell)
                     : rg_is_value_dismissed(dismissed, table, column, row))
                is_explained[row] |=
                    find_cell_reason(table, result, row, column, &status) != RGRAPH_REASON_NONE;
        }
    return status;
}

/* Appends the corrections from `*next` on, up to the cell at `end_position`. */
static bool append_corrections(const rgraph_table *table, const rgraph_reviews *reviews,
                               int64_t end_position, size_t *next, rg_error_list *list)
{
    rgraph_cell_error error = rg_make_cell_error(RGRAPH_CELL_REVIEWED);
    error.probability = 1;
    error.is_determined = true;
    while (*next < reviews->cell_count &&
           compare_position(&end_position, &reviews->cells[*next]) >= 0) {
        const rgraph_cell_review *cell = &reviews->cells[(*next)++];
        error.row = cell->row;
        error.column = cell->column;
        if (is_correction(table, cell) && !rg_error_list_append(list, error, cell->text, nullptr))
            return false;
    }
    return true;
}

rgraph_status rgraph_review_cell_errors(const rgraph_table *table, const rgraph_result *result,
                                        const rgraph_reviews *reviews, rgraph_cell_errors *errors,
                                        bool *is_explained)
{
    *errors = (rgraph_cell_errors){};
    const rgraph_cell_errors *reported = rgraph_result_cell_errors(result);
    rg_dismissed_reports dismissed = {};
    rg_error_list list = {};
    size_t next = 0;
    bool ok =
        !rg_list_dismissed_reports(table, result, reviews, &dismissed) &&
        !(is_explained && mark_explained_rows(table, result, reviews, &dismissed, is_explained));
    for (size_t i = 0; ok && i < reported->count; i++) {
        const rgraph_cell_error *error = &reported->items[i];
        ok = append_corrections(table, reviews, get_cell_position(error->row, error->column), &next,
                                &list);
        if (ok && !find_cell_review(reviews, error->row, error->column) &&
            !has_corrected_alternative(table, reviews, error) &&
            !rg_is_report_dismissed(&dismissed, table, error))
            ok = rg_error_list_append(&list, *error,
                                      rgraph_get_cell_text(reported, error->expected_text),
                                      rgraph_get_cell_text(reported, error->example_text));
    }
    rgraph_status status = ok && append_corrections(table, reviews, INT64_MAX, &next, &list)
                               ? rg_error_list_merge(&list, 1, errors)
                               : RGRAPH_OUT_OF_MEMORY;
    rgraph_cell_errors_clear(&list.errors);
    free(dismissed.keys);
    return status;
}

#include "analysis/reviews/outcome.h"

#include "analysis/reviews/entries.h"
#include "analysis/status.h"
#include "base/budget.h"
#include "common/sort.h"

#include <stdlib.h>

/* The library's form -------------------------------------------------------------------------- */

static int compare_columns(const void *a, const void *b)
{
    return (int)((const rgraph_cell_review *)a)->column -
           (int)((const rgraph_cell_review *)b)->column;
}

static int32_t find_label_column(const table *data)
{
    for (size_t column = 0; column < data->core.source_column_count; column++)
        if (data->core.source_columns[column].role == RGRAPH_ROLE_LABEL)
            return (int32_t)column;
    return RGRAPH_NONE;
}

static bool changes_label(const table *data, size_t row, const char *label)
{
    const char *current = row_get_label(data, row);
    return label && !g_str_equal(label, current ? current : "");
}

/* A changed label corrects the cell that it came from. */
static bool append_cells(review_set *set, const table *data, uint32_t row, const json_t *entry,
                         problem *error)
{
    json_t *cells = json_object_get(entry, "cells"), *value;
    const char *label = json_string_value(json_object_get(entry, "label")), *name;
    size_t count = 0;
    if (!region_reserve(
            &set->cell_memory,
            (set->core.cell_count + json_object_size(cells) + 1) * sizeof *set->core.cells, error))
        return false;
    set->core.cells = (const rgraph_cell_review *)set->cell_memory.bytes;
    rgraph_cell_review *items = (rgraph_cell_review *)set->cell_memory.bytes + set->core.cell_count;
    int32_t label_column = changes_label(data, row, label) ? find_label_column(data) : RGRAPH_NONE;
    if (label_column != RGRAPH_NONE)
        items[count++] = (rgraph_cell_review){row, label_column, label};
    json_object_foreach(cells, name, value) {
        int32_t column = reviews_find_column(data, name);
        if (column != RGRAPH_NONE && column != label_column)
            items[count++] = (rgraph_cell_review){row, column, json_string_value(value)};
    }
    qsort(items, count, sizeof *items, compare_columns);
    set->core.cell_count += count;
    return true;
}

bool review_set_init(review_set *set, const table *data, const json_t *entries, problem *error)
{
    if (!region_resize(&set->row_memory, data->matrix.rows, error))
        return false;
    int8_t *is_outlier = memset(set->row_memory.bytes, RGRAPH_NONE, data->matrix.rows);
    set->core.is_outlier = is_outlier;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i),
                     *outlier = json_object_get(entry, "outlier");
        size_t row = get_entry_row(entry);
        if (row >= data->matrix.rows)
            return problem_set(error, PROBLEM_DAMAGED, "A stored review names row %zu of %zu.", row,
                               data->matrix.rows);
        is_outlier[row] = (int8_t)(outlier ? json_is_true(outlier) : RGRAPH_NONE);
        set->answer_count += outlier != nullptr;
        if (!append_cells(set, data, row, entry, error))
            return false;
    }
    return true;
}

void review_set_clear(review_set *set)
{
    region_clear(&set->row_memory);
    region_clear(&set->cell_memory);
}

static rgraph_status run_basis_tile(void *basis, size_t tile)
{
    return rgraph_review_basis_run_tile(basis, tile);
}

rgraph_review_basis *review_basis_build(const table *data, const rgraph_result *result,
                                        const char *job, const work_context *work, problem *error)
{
    rgraph_review_basis *basis = nullptr;
    if (check_status(rgraph_review_basis_create(&data->matrix, result, &basis), error) &&
        run_checked_tiles(
            work, (tile_set){rgraph_review_basis_tiles(basis), run_basis_tile, nullptr, basis, job},
            error))
        return basis;
    rgraph_review_basis_free(basis);
    return nullptr;
}

/* The outcome --------------------------------------------------------------------------------- */

constexpr double CLEARED_SCORE_FACTOR = 0.1;
constexpr size_t BYTES_PER_LABEL = 80; /* in a hash table, besides its text */

struct review_outcome {
    region flags;  /* review_flag bits, by row */
    region scores; /* the reviewed scores, then their ranking */
    rgraph_cell_errors cell_errors;
    GHashTable *labels;                          /* the changed ones, by row */
    size_t reserved_bytes, reserved_label_bytes; /* for `cell_errors` and `labels` */
};

/* While it is built, the list exists twice and may have twice the capacity it needs. Sets a row's
 * flags to 1 if a dismissed cell explains its score. */
static bool list_cell_errors(review_outcome *self, const table *data, const rgraph_result *result,
                             const review_set *set, problem *error)
{
    if (!region_allocate_zeros(&self->flags, result->rows, error))
        return false;
    const rgraph_cell_errors *reported = rgraph_result_cell_errors(result);
    size_t size = reported->text_size + (reported->count + set->core.cell_count) *
                                            (sizeof *reported->items + sizeof *reported->ranking);
    for (size_t i = 0; i < set->core.cell_count; i++)
        size += strlen(set->core.cells[i].text) + 1;
    return budget_reserve(&self->reserved_bytes, 3 * size, error) &&
           check_status(rgraph_review_cell_errors(&data->core, result, &set->core,
                                                  &self->cell_errors, (bool *)self->flags.bytes),
                        error) &&
           budget_reserve(&self->reserved_bytes, size, error);
}

static bool set_flags(review_outcome *self, const table *data, const rgraph_result *result,
                      const json_t *entries, problem *error)
{
    uint8_t *flags = (uint8_t *)self->flags.bytes;
    const rgraph_cell_errors *reported = rgraph_result_cell_errors(result);
    for (size_t i = 0; i < reported->count; i++)
        if (cell_error_is_reported(&reported->items[i]))
            flags[reported->items[i].row] = 1;
    scored_rows rows = {.cell_errors = &self->cell_errors};
    for (size_t row = 0; row < result->rows; row++)
        if (flags[row])
            flags[row] = row_find_worst_cell(&rows, row) ? 0 : REVIEW_CELLS_DISMISSED;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i),
                     *outlier = json_object_get(entry, "outlier");
        const char *label = json_string_value(json_object_get(entry, "label"));
        size_t row = get_entry_row(entry);
        flags[row] |= REVIEW_HAS_ENTRY;
        if (outlier)
            flags[row] |= json_is_true(outlier) ? REVIEW_CONFIRMED : REVIEW_DISMISSED;
        if (!changes_label(data, row, label)) {
            flags[row] |= label || json_is_false(outlier) ? REVIEW_LABEL_KEPT : 0;
            continue;
        }
        if (!budget_reserve(&self->reserved_label_bytes,
                            self->reserved_label_bytes + strlen(label) + BYTES_PER_LABEL, error))
            return false;
        flags[row] |= REVIEW_LABEL_CHANGED;
        g_hash_table_insert(self->labels, GSIZE_TO_POINTER(row), g_strdup(label));
    }
    return true;
}

/* A row whose reported cells were all dismissed, here or elsewhere, goes behind the others. */
static void lower_cleared_rows(const review_outcome *self, const rgraph_result *result,
                               double *scores)
{
    const uint8_t *flags = (const uint8_t *)self->flags.bytes;
    for (size_t row = 0; row < result->rows; row++)
        if (flags[row] & REVIEW_CELLS_DISMISSED && !(flags[row] & REVIEW_CONFIRMED))
            scores[row] *= CLEARED_SCORE_FACTOR;
}

static bool rank_rows(review_outcome *self, const rgraph_result *result, const review_set *set,
                      const rgraph_review_basis *basis, problem *error)
{
    [[gnu::cleanup(budget_release)]] size_t reserved_bytes = 0;
    if (!region_resize(&self->scores, result->rows * (sizeof(double) + sizeof(uint32_t)), error) ||
        !budget_reserve(&reserved_bytes, result->rows * RG_SORT_BYTES_PER_ITEM, error))
        return false;
    double *scores = (double *)self->scores.bytes;
    if (!set->answer_count)
        memcpy(scores, result->score, result->rows * sizeof *scores);
    else if (!check_status(
                 rgraph_compute_reviewed_scores(basis, result, set->core.is_outlier, scores),
                 error))
        return false;
    lower_cleared_rows(self, result, scores);
    return rg_rank_scores(scores, result->rows, (uint32_t *)(scores + result->rows)) ||
           check_status(RGRAPH_OUT_OF_MEMORY, error);
}

review_outcome *review_outcome_create(const table *data, const rgraph_result *result,
                                      const json_t *entries, const review_set *set,
                                      const rgraph_review_basis *basis, problem *error)
{
    review_outcome *self = g_new0(review_outcome, 1);
    self->labels = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    if (!list_cell_errors(self, data, result, set, error) ||
        !set_flags(self, data, result, entries, error) ||
        !rank_rows(self, result, set, basis, error))
        g_clear_pointer(&self, review_outcome_free);
    return self;
}

void review_outcome_free(review_outcome *outcome)
{
    region_clear(&outcome->flags);
    region_clear(&outcome->scores);
    rgraph_cell_errors_clear(&outcome->cell_errors);
    budget_release(&outcome->reserved_bytes);
    g_hash_table_unref(outcome->labels);
    budget_release(&outcome->reserved_label_bytes);
    g_free(outcome);
}

void review_outcome_attach(const review_outcome *outcome, scored_rows *rows)
{
    rows->review_flags = (const uint8_t *)outcome->flags.bytes;
    rows->reviewed_labels = outcome->labels;
    rows->cell_errors = &outcome->cell_errors;
    rows->reviewed_score = (const double *)outcome->scores.bytes;
    rows->reviewed_ranking = (const uint32_t *)(rows->reviewed_score + rows->data->matrix.rows);
}

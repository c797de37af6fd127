#include "analysis/page.h"

#include "analysis/write/cell_errors.h"
#include "table/splits.h"

#include <rgraph/reviews.h>
#include <string.h>

bool row_filter_is_set(const row_filter *filter)
{
    return filter->outliers || filter->wrong_labels || filter->unlabelled || filter->duplicates ||
           filter->leaked || filter->has_any_issue || filter->unreviewed || filter->by_cluster ||
           filter->image_issues || filter->label_issues || filter->label ||
           filter->suggested_label || filter->split || filter->id;
}

/* `folded` has been through g_utf8_casefold(). */
static bool id_contains(const scored_rows *rows, size_t row, const char *folded)
{
    char buffer[ROW_ID_BUFFER_SIZE];
    const char *id = get_row_id(rows->data->ids, row, buffer);
    if (g_str_is_ascii(id))
        return strcasestr(id, folded);
    g_autofree char *folded_id = g_utf8_casefold(id, -1);
    return strstr(folded_id, folded);
}

static bool matches_filter(const scored_rows *rows, size_t row, const row_filter *filter)
{
    return (!filter->outliers || row_is_outlier(rows, row)) &&
           (!filter->wrong_labels || row_get_label_issue(rows, row) == RGRAPH_LABEL_WRONG) &&
           (!filter->label_issues || filter->label_issues >> row_get_label_issue(rows, row) & 1) &&
           (!filter->unlabelled || !row_get_label(rows->data, row)) &&
           (!filter->duplicates || row_get_original(rows, row) != RGRAPH_NONE) &&
           (!filter->leaked || row_is_leaked(rows, row)) &&
           (!filter->has_any_issue || row_has_any_issue(rows, row)) &&
           (!filter->unreviewed || !row_has_review(rows, row, REVIEW_HAS_ENTRY)) &&
           (!filter->by_cluster || rows->cluster[row] == filter->cluster) &&
           (!filter->image_issues || filter->image_issues & row_get_image_issues(rows, row)) &&
           (!filter->label || g_strcmp0(filter->label, row_get_label(rows->data, row)) == 0) &&
           (!filter->suggested_label ||
            g_strcmp0(filter->suggested_label, row_get_suggested_label(rows, row)) == 0) &&
           (!filter->split || g_strcmp0(filter->split, table_get_split(rows->data, row)) == 0) &&
           (!filter->id || id_contains(rows, row, filter->id));
}

/* Iterates in row order, for memory locality. Returns the number of matching rows. */
static size_t mark_matches(const scored_rows *rows, row_filter filter, bool *matches)
{
    g_autofree char *folded = filter.id ? g_utf8_casefold(filter.id, -1) : nullptr;
    filter.id = folded;
    size_t total = 0;
    for (size_t row = 0; row < rows->data->matrix.rows; row++) {
        matches[row] = matches_filter(rows, row, &filter);
        total += matches[row];
    }
    return total;
}

static void set_page_range(row_page *page, size_t total, size_t offset, size_t limit)
{
    page->total = total;
    page->first = MIN(offset, total);
    page->count = MIN(limit, total - page->first);
}

static bool list_matches(row_page *page, const uint32_t *order, const bool *matches, problem *error)
{
    if (!region_resize(&page->memory, page->count * sizeof *page->rows, error))
        return false;
    uint32_t *output = (uint32_t *)page->memory.bytes;
    for (size_t index = 0, match_count = 0; page->count && match_count < page->first + page->count;
         index++) {
        uint32_t row = order ? order[index] : index;
        if (matches[row] && match_count++ >= page->first)
            *output++ = row;
    }
    page->rows = (const uint32_t *)page->memory.bytes;
    return true;
}

bool page_select(row_page *page, const scored_rows *rows, const row_selection *selection,
                 problem *error)
{
    const uint32_t *order = selection->order == ORDER_SCORE            ? rows->ranking
                            : selection->order == ORDER_LABEL_SCORE    ? rows->review->ranking
                            : selection->order == ORDER_REVIEWED_SCORE ? rows->reviewed_ranking
                                                                       : nullptr;
    *page = (row_page){};
    if (!row_filter_is_set(&selection->filter)) {
        set_page_range(page, rows->data->matrix.rows, selection->offset, selection->limit);
        page->rows = order ? order + page->first : nullptr;
        return true;
    }
    g_auto(region) match_flags = {};
    if (!region_resize(&match_flags, rows->data->matrix.rows * sizeof(bool), error))
        return false;
    set_page_range(page, mark_matches(rows, selection->filter, (bool *)match_flags.bytes),
                   selection->offset, selection->limit);
    return list_matches(page, order, (const bool *)match_flags.bytes, error);
}

/* Returns the report of `row` in one of `columns`, or nullptr. */
static const rgraph_cell_error *find_report(const scored_rows *rows, size_t row,
                                            const bool *columns)
{
    size_t count;
    const rgraph_cell_error *items = rgraph_find_cell_errors(rows->cell_errors, row, &count);
    for (size_t i = 0; i < count; i++)
        if (columns[items[i].column])
            return &items[i];
    return nullptr;
}

static bool has_selected_texts(const scored_rows *rows, const rgraph_cell_error *item,
                               const cell_selection *selection)
{
    char buffer[RGRAPH_SOURCE_BUFFER_SIZE];
    if (selection->value &&
        !g_str_equal(selection->value,
                     rgraph_source_get_text(&rows->data->core, item->column, item->row, buffer)))
        return false;
    g_autoptr(GString) expected = selection->expected ? g_string_new(nullptr) : nullptr;
    return !expected || (cell_error_append_expected(rows, item, expected) &&
                         g_str_equal(selection->expected, expected->str));
}

bool page_select_cells(row_page *page, const scored_rows *rows, const cell_selection *selection,
                       problem *error)
{
    const rgraph_cell_errors *errors = rows->cell_errors;
    *page = (row_page){};
    if (!selection->excluded_kinds && !selection->column && !selection->value &&
        !selection->expected) {
        set_page_range(page, rgraph_count_cell_errors(errors, selection->min_probability),
                       selection->offset, selection->limit);
        page->rows = page->count ? errors->ranking + page->first : nullptr;
        return true;
    }
    g_autofree bool *columns = g_new(bool, rows->data->core.source_column_count);
    g_auto(region) match_flags = {};
    if ((selection->column && !mark_columns(rows->data, selection->column, columns, error)) ||
        !region_resize(&match_flags, errors->count * sizeof(bool), error))
        return false;
    const rgraph_table *core = &rows->data->core;
    const rgraph_cell_error *example =
        selection->has_like_row ? find_report(rows, selection->like_row, columns) : nullptr;
    uint64_t key = example ? rgraph_compute_report_key(core, example) : 0;
    bool *matches = (bool *)match_flags.bytes;
    size_t total = 0;
    for (size_t i = 0; i < errors->count; i++) {
        const rgraph_cell_error *item = &errors->items[i];
        matches[i] = item->probability >= selection->min_probability &&
                     !(selection->excluded_kinds >> item->kind & 1) &&
                     (!selection->column || columns[item->column]) &&
                     (!selection->has_like_row ||
                      (example && rgraph_compute_report_key(core, item) == key)) &&
                     has_selected_texts(rows, item, selection);
        total += matches[i];
    }
    set_page_range(page, total, selection->offset, selection->limit);
    return list_matches(page, errors->ranking, matches, error);
}

void page_clear(row_page *page)
{
    region_clear(&page->memory);
}

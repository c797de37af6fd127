/* Filters, orders and paginates scored rows, or their wrong cells. */
#ifndef ANALYSIS_PAGE_H
#define ANALYSIS_PAGE_H

#include "analysis/scored_rows.h"

typedef enum row_order {
    ORDER_ROW,
    ORDER_SCORE,
    ORDER_LABEL_SCORE, /* requires a label review */
    ORDER_REVIEWED_SCORE,
} row_order;

/* A row must match every filter. A zero-initialized filter matches all rows. */
typedef struct row_filter {
    bool outliers, wrong_labels, unlabelled, duplicates, leaked, has_any_issue, unreviewed;
    bool by_cluster;
    int32_t cluster;                     /* or RGRAPH_NONE */
    unsigned image_issues, label_issues; /* bit masks; a row must have one of the issues */
    const char *label, *suggested_label, *split;
    const char *id; /* a case-insensitive substring */
} row_filter;

bool row_filter_is_set(const row_filter *filter);

typedef struct row_selection {
    row_filter filter;
    row_order order;
    size_t offset, limit; /* SIZE_MAX for no limit */
} row_selection;

/* A cell must match every filter. */
typedef struct cell_selection {
    double min_probability;
    unsigned excluded_kinds; /* a bit mask of rgraph_cell_kind */
    const char *column;      /* a name, which may match several, or else a number; or nullptr */
    const char *value, *expected; /* exact texts, or nullptr */
    bool has_like_row;
    size_t like_row; /* the reports must be like the one in this row and `column` */
    size_t offset, limit;
} cell_selection;

typedef struct row_page {
    size_t total; /* rows that match the filter */
    size_t count;
    const uint32_t *rows; /* nullptr if they are consecutive from `first` */
    size_t first;
    const rgraph_reason *reasons; /* one for each row of the page, or nullptr */
    region memory;                /* owns `rows`, unless they are a slice of a ranking */
} row_page;

/* The ranking must outlive `page`. Call page_clear() even on failure. */
[[nodiscard]] bool page_select(row_page *page, const scored_rows *rows,
                               const row_selection *selection, problem *error);

/* Likewise, the most probable first. The page's rows are indices of rows->cell_errors->items. */
[[nodiscard]] bool page_select_cells(row_page *page, const scored_rows *rows,
                                     const cell_selection *selection, problem *error);
void page_clear(row_page *page);

static inline size_t page_get_row(const row_page *page, size_t index)
{
    return page->rows ? page->rows[index] : page->first + index;
}

#endif

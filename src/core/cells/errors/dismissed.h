/* The reports of wrong cells that reviews have dismissed. Two reports are the same if they have the
 * same column and value. If they depend on other cells, they must also have the same kind, and the
 * same values in the columns that predict it. A row's reason counts as a report of its cell. */
#ifndef CORE_CELLS_ERRORS_DISMISSED_H
#define CORE_CELLS_ERRORS_DISMISSED_H

#include <rgraph/reviews.h>

/* Must be zero-initialised. */
typedef struct rg_dismissed_reports {
    uint64_t count;
    uint64_t *keys; /* ascending */
} rg_dismissed_reports;

/* The caller frees `dismissed->keys`, even on failure. */
rgraph_status rg_list_dismissed_reports(const rgraph_table *table, const rgraph_result *result,
                                        const rgraph_reviews *reviews,
                                        rg_dismissed_reports *dismissed);

/* `table` has the row of `error`, which is a fitted or a new one. */
bool rg_is_report_dismissed(const rg_dismissed_reports *dismissed, const rgraph_table *table,
                            const rgraph_cell_error *error);

/* Whether a report that depends on no other cell was dismissed for this cell's value. */
bool rg_is_value_dismissed(const rg_dismissed_reports *dismissed, const rgraph_table *table,
                           size_t column, size_t row);

#endif

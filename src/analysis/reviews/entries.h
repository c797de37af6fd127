/* A job's reviews as they are stored: a JSON array, in row order, of the entries that the API
 * takes. Each has `row` and `key`, a hash of the row's id and values, and at least one of
 * `outlier`, `label` and `cells`. Labels and cells are text. */
#ifndef ANALYSIS_REVIEWS_ENTRIES_H
#define ANALYSIS_REVIEWS_ENTRIES_H

#include "table/table.h"

static inline size_t get_entry_row(const json_t *entry)
{
    return json_integer_value(json_object_get(entry, "row"));
}

/* Validates the `patch` of a request, and applies it to `entries`, which are undefined after a
 * failure. These two functions need the values of `data`. */
[[nodiscard]] bool reviews_apply_patch(json_t *entries, const table *data, json_t *patch,
                                       problem *error);

/* Moves each of another job's `entries` to a row of `data` that has its key, or else drops it.
 * `skipped_columns` is as for compute_row_key(). Idempotent. */
void reviews_match_rows(json_t *entries, const table *data, const bool *skipped_columns);

/* Converts `entries` to the API's form, in place. */
void reviews_export(json_t *entries, const table *data);

json_t *reviews_count(const json_t *entries);

/* Returns the source column that a member of `cells` names, or RGRAPH_NONE. */
int32_t reviews_find_column(const table *data, const char *name);

#endif

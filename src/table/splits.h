/* Each row's split, such as train or test, and the priority of a row as the original of its
 * duplicates: by its split first, then by having no image issue, and then by its quality. */
#ifndef TABLE_SPLITS_H
#define TABLE_SPLITS_H

#include "table/table.h"

constexpr float PRIORITY_TRAINING = 2000;
constexpr float PRIORITY_NO_ISSUE = 1000; /* more than any difference in quality */

/* Returns core.original_priority for adding to, and first allocates it if it is nullptr. */
[[nodiscard]] float *table_get_priorities(table *data, problem *error);

/* Encodes one split per row, where "" means none. Does not retain `row_splits`. */
[[nodiscard]] bool table_set_splits(table *data, text_list row_splits, problem *error);

/* Sets the splits from the source column that the option split_column names. Rejects a column
 * with no training row. */
[[nodiscard]] bool table_read_split_column(table *data, problem *error);

/* Returns nullptr if the row has no split. */
const char *table_get_split(const table *data, size_t row);

/* Returns whether `row` is in another split than the training split, and `original` is in that.
 * `original` may be RGRAPH_NONE. */
bool table_is_leaked(const table *data, size_t row, int32_t original);

#endif

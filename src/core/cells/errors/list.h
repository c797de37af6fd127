/* Building, saving and loading an rgraph_cell_errors. */
#ifndef CORE_CELLS_ERRORS_LIST_H
#define CORE_CELLS_ERRORS_LIST_H

#include "core/util/arrays.h"

#include <rgraph/cells.h>

/* A growable list, without `ranking` until rg_error_list_merge(). Must be zero-initialised. */
typedef struct rg_error_list {
    rgraph_cell_errors errors;
    size_t capacity, text_capacity;
} rg_error_list;

/* Returns an error of probability 0, with no suggestion and no related column. */
rgraph_cell_error rg_make_cell_error(rgraph_cell_kind kind);

/* Appends `error` with copies of its two texts, either of which may be nullptr. Returns false if
 * out of memory. */
[[nodiscard]] bool rg_error_list_append(rg_error_list *list, rgraph_cell_error error,
                                        const char *suggestion, const char *example);

/* Frees an array of `count` lists, which may be nullptr. */
void rg_error_lists_free(rg_error_list *lists, size_t count);

/* Concatenates and ranks `parts`, which must be in order of row. Clear `merged` even on failure. */
rgraph_status rg_error_list_merge(const rg_error_list *parts, size_t count,
                                  rgraph_cell_errors *merged);

void rg_cell_errors_list_arrays(rgraph_cell_errors *errors, rg_arrays *list);

/* Validates loaded `errors` of a table with `rows` rows and `column_count` source columns. */
bool rg_cell_errors_is_valid(const rgraph_cell_errors *errors, size_t rows, size_t column_count);

#endif

/* The sentences about one cell, for a row's reason and for a wrong cell's. */
#ifndef ANALYSIS_WRITE_CELL_REASON_H
#define ANALYSIS_WRITE_CELL_REASON_H

#include "analysis/scored_rows.h"

/* Explains reason->cell, by reason->kind. */
void cell_reason_append(const scored_rows *rows, size_t row, const rgraph_reason *reason,
                        GString *out);

/* Appends only the value of reason->cell, and the one that its row suggests. */
void cell_reason_append_mismatch(const table *data, size_t row, const rgraph_reason *reason,
                                 GString *out);

/* `error` is one of rows->cell_errors. */
void cell_reason_append_error(const scored_rows *rows, const rgraph_cell_error *error,
                              GString *out);

#endif

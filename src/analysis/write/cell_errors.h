/* Writes one wrong cell, or a page of them. */
#ifndef ANALYSIS_WRITE_CELL_ERRORS_H
#define ANALYSIS_WRITE_CELL_ERRORS_H

#include "analysis/page.h"
#include "analysis/write/stream.h"
#include "analysis/write/text.h"

bool cell_error_has_suggestion(const scored_rows *rows, const rgraph_cell_error *error);

/* These append a value in its column's notation, and return whether there is one. The expected
 * value is the most probable one, and is also the suggestion if the data determine it. */
bool cell_error_append_expected(const scored_rows *rows, const rgraph_cell_error *error,
                                GString *out);
bool cell_error_append_suggestion(const scored_rows *rows, const rgraph_cell_error *error,
                                  GString *out);

/* Appends an object in JSON, and a line without its terminator in CSV. */
void cell_error_append(const scored_rows *rows, const rgraph_cell_error *error,
                       const text_style *style, GString *out);

/* Writes {total, cells} or CSV, for a `page` from page_select_cells(). Copies the structs. What
 * they point to must outlive the stream. */
stream *cell_errors_create_stream(const scored_rows *rows, const row_page *page,
                                  const text_style *style);

#endif

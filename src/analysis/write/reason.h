/* Explains a row's score in one plain sentence, with the names, units and levels of the file. */
#ifndef ANALYSIS_WRITE_REASON_H
#define ANALYSIS_WRITE_REASON_H

#include "analysis/scored_rows.h"

/* Returns the name of the first column that the sentence blames, "" if it is absent or repeated,
 * and sets its `*number`. Returns nullptr if the sentence is not about a cell. */
const char *reason_get_column(const scored_rows *rows, size_t row, const rgraph_reason *reason,
                              size_t *number);

void reason_append(const scored_rows *rows, size_t row, const rgraph_reason *reason, GString *out);

/* Returns the text that precedes item `i` of "a, b and c". */
const char *reason_get_separator(size_t i, size_t count);

/* Returns "row" or "image". */
const char *reason_get_row_noun(const table *data);

/* Returns whether another source column has the name of `column`. */
bool reason_has_repeated_name(const table *data, size_t column);

/* Truncates a long `text`. */
void reason_append_quoted(const char *text, GString *out);

/* These append a column's name, or for example "column 3". `name` may be nullptr. */
void reason_append_name(const char *name, size_t number, GString *out);
void reason_append_column(const table *data, size_t feature, GString *out);

/* Appends any `value` of `feature`. A level is quoted. */
void reason_append_value(const table *data, size_t feature, double value, GString *out);

#endif

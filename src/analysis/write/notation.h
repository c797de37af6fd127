/* Formats a number or a date as its column writes them: unit, grouping, decimals or date format. */
#ifndef ANALYSIS_WRITE_NOTATION_H
#define ANALYSIS_WRITE_NOTATION_H

#include "table/table.h"

/* Appends a finite `value` for the cell at `row` of the source column `column`, a feature. */
void notation_append_value(const table *data, size_t row, size_t column, double value,
                           GString *out);

#endif

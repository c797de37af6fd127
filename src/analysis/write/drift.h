/* Describes a drifted column in one plain sentence. */
#ifndef ANALYSIS_WRITE_DRIFT_H
#define ANALYSIS_WRITE_DRIFT_H

#include "analysis/batch.h"

/* Appends what follows the column's name. `drifted` is an entry of either list of report->drift. */
void drift_append_change(const batch_report *report, const rgraph_moved_column *drifted,
                         GString *out);

/* Appends, for example, " in 50% of the rows, against 0% in the reference". `bound` qualifies a
 * `reference_fraction` above 0. */
void drift_append_fractions(double fraction, double reference_fraction, const char *bound,
                            GString *out);

/* Appends the batch's cell in `row`, in quotes. `column` is a source column of the reference. */
void drift_append_cell(const batch_report *report, size_t row, size_t column, GString *out);

#endif

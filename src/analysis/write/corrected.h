/* Writes a table as CSV, with the suggested values in its wrong cells. */
#ifndef ANALYSIS_WRITE_CORRECTED_H
#define ANALYSIS_WRITE_CORRECTED_H

#include "analysis/scored_rows.h"
#include "analysis/write/stream.h"

/* Replaces each cell of at least `min_probability` that has a suggestion and no alternatives,
 * except for a predicted number that is related to a wrong cell of its row that is not replaced.
 * Rejects a matrix, images, and a table with abbreviated cells. Copies `rows`, whose pointers must
 * outlive the stream. */
[[nodiscard]] stream *corrected_create_stream(const scored_rows *rows, double min_probability,
                                              problem *error);

/* Returns the number of cells that the stream replaces. */
size_t corrected_count_replacements(const scored_rows *rows, double min_probability);

#endif

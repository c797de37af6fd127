/* Reads the options that choose the filters, order and format of a list of scores or cells. */
#ifndef ANALYSIS_SELECTION_H
#define ANALYSIS_SELECTION_H

#include "analysis/options.h"
#include "analysis/write/scores.h"
#include "analysis/write/text.h"

/* Indexed by scores_format, and nullptr-terminated. */
extern const char *const scores_format_names[];

/* `selection` borrows its strings from `options`. */
[[nodiscard]] bool selection_read(const option_set *options, scores_format default_format,
                                  row_selection *selection, scores_layout *layout);

/* Rejects a sort key or filter that `rows` has no data for. */
[[nodiscard]] bool selection_validate(const row_selection *selection, const scored_rows *rows,
                                      problem *error);

[[nodiscard]] bool selection_read_min_probability(const option_set *options, double *probability);

/* As selection_read(). Sets `*style` to that of JSON or CSV. */
[[nodiscard]] bool selection_read_cells(const option_set *options, scores_format default_format,
                                        cell_selection *selection, const text_style **style);

#endif

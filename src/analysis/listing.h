/* A page of scored rows with their reasons: all that scores_create_stream() needs. */
#ifndef ANALYSIS_LISTING_H
#define ANALYSIS_LISTING_H

#include "analysis/selection.h"

typedef struct score_listing {
    row_selection selection;
    scores_layout layout;
    double threshold, contamination; /* these replace a result's threshold, unless they are NaN */
    scored_rows rows;
    row_page page;
    region reasons; /* owns page.reasons */
} score_listing;

/* Initializes `self`, which borrows strings from `options`. */
[[nodiscard]] bool listing_read_options(score_listing *self, const option_set *options,
                                        scores_format default_format);

/* Selects the page among self->rows, which must be those of `result`, and explains it if the layout
 * asks for that. Deleting `job`, which may be nullptr, cancels the work. */
[[nodiscard]] bool listing_select(score_listing *self, const rgraph_result *result, const char *job,
                                  const work_context *work, problem *error);

static inline stream *listing_create_stream(const score_listing *self)
{
    return scores_create_stream(&self->rows, &self->page, self->layout);
}

void listing_clear(score_listing *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(score_listing, listing_clear)

#endif

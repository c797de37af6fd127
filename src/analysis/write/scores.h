/* Writes a page of scored rows as JSON, CSV or npy. */
#ifndef ANALYSIS_WRITE_SCORES_H
#define ANALYSIS_WRITE_SCORES_H

#include "analysis/page.h"
#include "analysis/write/stream.h"

typedef enum scores_format {
    SCORES_JSON, /* {total, threshold, rows: [{row, id, score, outlier, walk_mass, ...}]} */
    SCORES_CSV,  /* the same fields under a header; null is an empty field */
    SCORES_NPY,  /* the scores alone, as a float64 vector; null is NaN */
} scores_format;

typedef struct scores_layout {
    scores_format format;
    bool explained;      /* the page has `reasons` */
    bool with_values;    /* each row's cells follow its fields */
    bool all_columns;    /* those of every column of a table, not only of the features */
    const char *members; /* extra top-level JSON members, each followed by a comma; or nullptr */
} scores_layout;

/* Copies the structs. What they point to must outlive the stream. */
stream *scores_create_stream(const scored_rows *rows, const row_page *page, scores_layout layout);

#endif

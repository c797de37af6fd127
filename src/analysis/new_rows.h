/* Scores new rows against a reference: a job or a model file. Call the functions in this order. */
#ifndef ANALYSIS_NEW_ROWS_H
#define ANALYSIS_NEW_ROWS_H

#include "analysis/batch.h"
#include "analysis/listing.h"
#include "analysis/read/read.h"

typedef struct new_rows {
    score_listing listing;
    double false_alarm_rate; /* NaN for the reference's own threshold */
    const rgraph_model *model;
    table reference; /* a shallow copy */
    table *parsed;
    bool with_pictures;
    table images; /* a view of the pixels of `parsed`, if `with_pictures` */
    rgraph_cell_errors cell_errors;
    size_t reserved_bytes; /* for `cell_errors` */
    region outputs;
    char *members; /* owns listing.layout.members */
} new_rows;

/* Leaves `*rate` unchanged if the option false_alarm_rate is absent. */
[[nodiscard]] bool read_false_alarm_rate(const option_set *options, double *rate);

/* `self` must be zero-initialized, and needs new_rows_clear() even after a failure. */
[[nodiscard]] bool new_rows_read_options(new_rows *self, const option_set *options,
                                         scores_format default_format);

/* Parses `source` with the schema of `reference`, the table of `model`. `loaded` is needed only if
 * that table is embedded. */
[[nodiscard]] bool new_rows_parse(new_rows *self, const table *reference, const rgraph_model *model,
                                  const struct network *loaded, const upload_body *source,
                                  const upload_options *options, const upload_limits *limits,
                                  problem *error);

/* Deleting the job or model version `resource_id`, which may be nullptr, cancels the work. */
[[nodiscard]] bool new_rows_score(new_rows *self, const char *resource_id, const work_context *work,
                                  problem *error);

/* For the model of a file: applies its rate, checks the batch, and adds "batch" and any "warnings"
 * to the object `members`. */
[[nodiscard]] bool new_rows_check_batch(new_rows *self, const loaded_model *loaded,
                                        batch_report *report, json_t *members, problem *error);

/* Completes self->listing. A JSON stream of it has the members of the object `members` too. */
[[nodiscard]] bool new_rows_select(new_rows *self, json_t *members, problem *error);

void new_rows_clear(new_rows *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(new_rows, new_rows_clear)

#endif

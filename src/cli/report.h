/* The output for people: a sentence of counts, and a table of rows with their reasons. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "analysis/listing.h"

typedef struct report {
    GString *text;
    size_t width; /* of the terminal, or 0 not to wrap lines */
    bool has_colour;
} report;

/* `path` is where the text will be written, as for output.h. */
report report_create(const char *path);

void report_clear(report *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(report, report_clear)

/* `summary` is that of job_build_summary(), `description` that of loaded_model_describe(), and
 * `batch` that of batch_report_to_json(). */
void report_add_detection(report *self, const table *data, const json_t *summary);
void report_add_model(report *self, const char *path, const json_t *description);
void report_add_batch(report *self, const table *data, const json_t *batch);

void report_add_corrections(report *self, const char *path, size_t replaced_count);

/* `listing` must be explained. */
void report_add_rows(report *self, const score_listing *listing);

#endif

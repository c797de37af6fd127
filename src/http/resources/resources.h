/* The route handlers, one file for each resource, and their shared helpers. */
#ifndef HTTP_RESOURCES_RESOURCES_H
#define HTTP_RESOURCES_RESOURCES_H

#include "analysis/selection.h"
#include "analysis/status.h"
#include "http/dispatch.h"
#include "http/query.h"
#include "http/reply.h"

/* datasets.c */
request_handler post_dataset, get_datasets, get_dataset, delete_dataset;

/* Parses the request's body as a dataset's table. */
[[nodiscard]] table *read_upload(request *req);

/* Replies with `document`, followed by the column lists of `data` as its last members. Takes
 * ownership of `document`. `data` must outlive the request. */
void reply_with_columns(request *req, unsigned status, json_t *document, const table *data);

/* rows.c */
request_handler get_row, get_rows;

[[nodiscard]] bool check_row_index(request *req, size_t row, size_t row_count);

/* images.c */
request_handler get_picture, get_embeddings;

/* jobs.c */
request_handler post_detect, post_job, get_jobs, get_job, delete_job, post_cancel;

/* Fails with CONFLICT, naming the job's status, unless `job` has succeeded. */
[[nodiscard]] bool check_job_succeeded(request *req, const job_record *job);

/* Parses the body as JSON. The error message suggests `example`. */
[[nodiscard]] json_t *read_document(request *req, const char *example);

/* scores.c, histogram.c, explanation.c and results.c */
request_handler get_scores, get_histogram, get_explanation, get_graph, post_evaluate;

/* Sets Content-Disposition to an attachment. `name` must not require quoting. */
void set_attachment_filename(request *req, const char *name, const char *extension);

/* cells.c */
request_handler get_cells, get_corrected;

/* views.c. Unless the status is OPEN_READY, the handler must return. */
typedef enum [[nodiscard]] open_status {
    OPEN_READY,
    OPEN_DEFERRED, /* the handler will run again, after a wait or on the heavy queue */
    OPEN_FAILED,   /* req->error is set */
} open_status;

/* Reads the target job once it has ended or the wait has timed out: see
 * dispatch_defer_until_job_ends(). The caller frees `*job`, whatever the status. */
open_status open_job(request *req, unsigned default_wait_seconds, job_record **job);

/* As open_job(), but fails unless the job has succeeded. */
open_status open_succeeded_job(request *req, job_record **job);

/* The request retains `*view`. */
open_status open_view(request *req, const char *dataset, const job_record *job, cache_level level,
                      const cache_view **view);

/* As open_view(), for the target dataset without its values. The request retains `*dataset`. */
open_status open_dataset(request *req, const dataset_record **dataset, const cache_view **view);

/* As open_view(), for the target job and its result. */
open_status open_result(request *req, cache_level level, const cache_view **view);

/* reviews.c */
request_handler get_reviews, patch_reviews;

/* As open_result(), and sets `*rows` to the job's rows with their reviews. */
open_status open_reviewed_rows(request *req, cache_level level, const cache_view **view,
                               scored_rows *rows);

/* accept.c. Falls back to JSON if Accept allows no supported format. */
scores_format negotiate_format(const request *req);

/* new_scores.c */
request_handler post_job_score, post_model_score;

/* models.c */
request_handler put_model, get_models, get_model, get_model_export, delete_model;

/* Opens the target model at the option `version`. The request retains the loaded model. */
[[nodiscard]] bool open_model(request *req, model_handle *handle);

/* service.c */
request_handler get_service, get_livez, get_readyz, get_metrics, get_openapi, get_dashboard_file;

/* origin.c */

/* The inputs of the idempotency fingerprint, in addition to the route. Each may be nullptr. */
typedef struct fingerprint_inputs {
    const table *parsed;
    const json_t *document;
    const void *bytes;
    size_t size;
} fingerprint_inputs;

[[nodiscard]] bool read_origin(request *req, fingerprint_inputs inputs, store_origin *origin);

#endif

/* /v1/jobs and /v1/detect */
#include "http/resources/resources.h"

#include "analysis/params.h"

#include <unistd.h>

constexpr int DETECT_WAIT_SECONDS = 25;

static json_t *job_to_json(const job_record *job)
{
    const job_progress *progress = &job->progress;
    json_t *progress_json = json_pack(
        "{s:s, s:f, s:o}", "phase", progress->phase, "fraction", progress->fraction, "eta_seconds",
        progress->eta_seconds < 0 ? json_null() : real_to_json(progress->eta_seconds));
    /* clang-format off */
    return json_pack("{s:s, s:s, s:s?, s:s, s:O, s:o, s:o, s:o, s:o, s:o?, s:O?}",
        "id", job->id,
        "dataset", job->dataset,
        "dataset_name", job->dataset_name,
        "status", job_status_to_string(job->status),
        "params", job->params,
        "progress", progress_json,
        "created_at", time_to_json(job->created_at),
        "started_at", time_to_json(job->started_at),
        "finished_at", time_to_json(job->finished_at),
        "error", job->status == JOB_FAILED ? problem_to_json(&job->error) : nullptr,
        "result", job->result);
    /* clang-format on */
}

bool check_job_succeeded(request *req, const job_record *job)
{
    if (job->status == JOB_SUCCEEDED)
        return true;
    req->error_job_id = req->target.id;
    if (job->status == JOB_FAILED)
        return problem_set(&req->error, PROBLEM_CONFLICT, "Job %s failed, so it has no result. %s",
                           job->id, job->error.detail);
    if (job->status == JOB_CANCELED)
        return problem_set(&req->error, PROBLEM_CONFLICT,
                           "Job %s was canceled, so it has no result.", job->id);
    return problem_set(&req->error, PROBLEM_CONFLICT,
                       "Job %s is still %s. Retry, or wait with the header 'Prefer: wait=50'.",
                       job->id, job_status_to_string(job->status));
}

/* As open_job(), into req->created_job. If the store is unavailable, keeps the record from the
 * job's creation instead of failing. */
static open_status refresh_created_job(request *req, unsigned default_wait_seconds)
{
    job_record *job;
    open_status status = open_job(req, default_wait_seconds, &job);
    if (job) {
        job_record_free(req->created_job);
        req->created_job = job;
    } else if (req->error.kind == PROBLEM_UNAVAILABLE) {
        req->error = (problem){};
        return OPEN_READY;
    }
    return status;
}

/* Makes `job` the request's target, and continues with `next`. Takes ownership of `job`. */
static void continue_with_job(request *req, job_record *job, request_handler *next)
{
    if (!job)
        return;
    g_strlcpy(req->target.id, job->id, sizeof req->target.id);
    reply_add_header(req, MHD_HTTP_HEADER_LOCATION, "%s/v1/jobs/%s", req->options->path_prefix,
                     job->id);
    req->created_job = job;
    dispatch_continue_with(req, next);
}

/* Creating ------------------------------------------------------------------------------------ */

static void reply_with_detection(request *req)
{
    if (refresh_created_job(req, DETECT_WAIT_SECONDS) != OPEN_READY)
        return;
    const job_record *job = req->created_job;
    if (!job_has_ended(job))
        reply_json(req, MHD_HTTP_ACCEPTED, job_to_json(job));
    else if (check_job_succeeded(req, job))
        reply_json(req, MHD_HTTP_OK, job_to_json(job));
    else if (job->status == JOB_FAILED)
        req->error = job->error;
}

void post_detect(request *req)
{
    store_origin origin;
    g_autoptr(table) parsed = read_upload(req);
    json_auto_t *params = job_params_to_json(&req->params);
    fingerprint_inputs inputs = {.parsed = parsed, .document = params};
    if (parsed && read_origin(req, inputs, &origin))
        continue_with_job(req,
                          jobs_detect(req->options->jobs, &origin, g_steal_pointer(&parsed),
                                      &req->params, &req->error),
                          reply_with_detection);
}

static void reply_with_submission(request *req)
{
    if (refresh_created_job(req, 0) == OPEN_READY)
        reply_json(req, MHD_HTTP_ACCEPTED, job_to_json(req->created_job));
}

/* Skips a UTF-8 byte order mark, which Windows tools write and Jansson rejects. */
json_t *read_document(request *req, const char *example)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    g_autofree char *text = g_malloc0(req->body.size + 1);
    ssize_t size = pread(req->body.fd, text, req->body.size, 0);
    size_t bom_size = g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    json_error_t parse_error;
    json_t *document =
        json_loadb(text + bom_size, MAX(size, 0) - bom_size, JSON_REJECT_DUPLICATES, &parse_error);
    if (!document)
        problem_set(&req->error, PROBLEM_BAD_REQUEST,
                    "The body is not valid JSON at line %d, column %d: %s. Send %s.",
                    parse_error.line, parse_error.column,
                    json_error_code(&parse_error) == json_error_null_character
                        ? "a string contains \\u0000"
                        : parse_error.text,
                    example);
    return document;
}

/* Sets req->params, and returns the dataset's id. Free the result with g_free(). */
static char *read_job_request(request *req)
{
    json_auto_t *document = read_document(req, "{\"dataset\": ID}");
    const char *id = json_string_value(json_object_get(document, "dataset"));
    if (!document)
        return nullptr;
    if (!id) {
        problem_set(&req->error, PROBLEM_BAD_PARAMETER,
                    "The body must be an object whose 'dataset' is an id from /v1/datasets.");
        return nullptr;
    }
    g_autofree char *dataset = g_strdup(id);
    json_object_del(document, "dataset");
    return job_params_from_json(&req->params, document, &req->error) ? g_steal_pointer(&dataset)
                                                                     : nullptr;
}

void post_job(request *req)
{
    store_origin origin;
    g_autofree char *dataset = read_job_request(req);
    json_auto_t *document = json_pack("[s?, o]", dataset, job_params_to_json(&req->params));
    fingerprint_inputs inputs = {.document = document};
    if (dataset && read_origin(req, inputs, &origin))
        continue_with_job(
            req, jobs_submit(req->options->jobs, &origin, dataset, &req->params, &req->error),
            reply_with_submission);
}

/* Reading, canceling and deleting ------------------------------------------------------------- */

void get_job(request *req)
{
    g_autoptr(job_record) job = nullptr;
    if (open_job(req, 0, &job) == OPEN_READY)
        reply_json(req, MHD_HTTP_OK, job_to_json(job));
}

void get_jobs(request *req)
{
    const char *statuses[JOB_STATUS_COUNT + 1] = {};
    for (job_status status = 0; status < JOB_STATUS_COUNT; status++)
        statuses[status] = job_status_to_string(status);
    unsigned status_filter = JOB_STATUS_COUNT; /* any */
    store_page page;
    if (!option_get_choice(&req->query, "status", statuses, &status_filter) ||
        !query_get_page(req, &page))
        return;

    reply_page(req, "jobs",
               store_list_jobs(req->options->store, req->owner, statuses[status_filter],
                               option_get_text(&req->query, "dataset"), &page, &req->error),
               (record_converter *)job_to_json, &page);
}

void post_cancel(request *req)
{
    g_autoptr(job_record) job =
        jobs_cancel(req->options->jobs, req->owner, req->target.id, &req->error);
    if (job)
        reply_json(req, MHD_HTTP_OK, job_to_json(job));
}

void delete_job(request *req)
{
    if (jobs_delete(req->options->jobs, req->owner, req->target.id, &req->error))
        reply_empty(req, MHD_HTTP_NO_CONTENT);
}

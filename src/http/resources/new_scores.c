/* /v1/jobs/{id}/score and /v1/models/{name}/score */
#include "http/resources/resources.h"

#include "analysis/new_rows.h"
#include "jobs/model_counters.h"
#include "jobs/models.h"

/* The request retains the result, so the reply can stream from it. */
static new_rows *create_new_rows(request *req)
{
    new_rows *self = request_allocate(req, sizeof *self, (GDestroyNotify)new_rows_clear);
    return new_rows_read_options(self, &req->query, negotiate_format(req)) ? self : nullptr;
}

static bool score_body(request *req, new_rows *self, const table *reference,
                       const rgraph_model *model, const char *resource_id)
{
    const http_options *options = req->options;
    upload_body body = request_get_body(req);
    lru_item *item = nullptr;
    if (table_is_embedded(reference) &&
        !(item = cache_get_network(jobs_get_cache(options->jobs), options->threads, &req->error)))
        return false;
    bool is_parsed = new_rows_parse(self, reference, model, item ? lru_get_value(item) : nullptr,
                                    &body, &req->upload, &options->limits, &req->error);
    lru_release(item);
    return is_parsed && new_rows_score(self, resource_id, &req->work, &req->error);
}

void post_job_score(request *req)
{
    new_rows *self = create_new_rows(req);
    const cache_view *view;
    if (!self || open_result(req, CACHE_MODEL, &view) != OPEN_READY ||
        !score_body(req, self, view->table, view->model, req->target.id))
        return;
    json_auto_t *members = json_pack(
        "{s:o*}", "warnings", model_build_rate_warnings(view->model, self->false_alarm_rate));
    if (new_rows_select(self, members, &req->error))
        reply_stream(req, MHD_HTTP_OK, listing_create_stream(&self->listing));
}

static void reply_with_batch(request *req, new_rows *self, const model_handle *handle)
{
    batch_report report;
    json_auto_t *members = json_pack("{s:I}", "version", (json_int_t)handle->number);
    if (!new_rows_check_batch(self, handle->loaded, &report, members, &req->error) ||
        !new_rows_select(self, members, &req->error))
        return;
    reply_stream(req, MHD_HTTP_OK, listing_create_stream(&self->listing));

    const uint64_t counts[MODEL_COUNTER_COUNT] = {[MODEL_BATCHES] = 1,
                                                  [MODEL_BATCHES_DRIFTED] = report.drift.drifted,
                                                  [MODEL_BATCHES_FAILED] = !report.has_passed,
                                                  [MODEL_ROWS_SCORED] = report.scored_count,
                                                  [MODEL_ROWS_FLAGGED] = report.flagged_count};
    model_counters_add(models_get_counters(req->options->models), req->owner, req->target.name,
                       counts);
    reply_add_header(req, "X-Model-Version", "%" G_GUINT64_FORMAT, handle->number);
    reply_add_header(req, "X-Drift", "%s", report.drift.drifted ? "true" : "false");
    reply_add_header(req, "X-Passed", "%s", report.has_passed ? "true" : "false");
}

void post_model_score(request *req)
{
    model_handle handle;
    new_rows *self = create_new_rows(req);
    if (self && open_model(req, &handle) &&
        score_body(req, self, &handle.loaded->reference, handle.loaded->model, handle.id))
        reply_with_batch(req, self, &handle);
}

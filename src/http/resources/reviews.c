/* /v1/jobs/{id}/reviews, and the reviewed rows that the job's other resources list. */
#include "http/resources/resources.h"

#include "analysis/reviews/entries.h"
#include "base/budget.h"
#include "jobs/reviews.h"
#include "store/reviews.h"

constexpr int TREE_BYTES_PER_BODY_BYTE = 80; /* the most that parsing takes, for [{},{},...] */

static reviewed_job get_reviewed_job(request *req, const cache_view *view)
{
    return (reviewed_job){req->options->store, jobs_get_cache(req->options->jobs), req->target.id,
                          view, &req->work};
}

open_status open_reviewed_rows(request *req, cache_level level, const cache_view **view,
                               scored_rows *rows)
{
    g_autoptr(job_record) job = nullptr;
    open_status status = open_succeeded_job(req, &job);
    if (status != OPEN_READY)
        return status;
    lru_item *outcome = nullptr;
    if (job->review_revision) {
        outcome = jobs_peek_review_outcome(jobs_get_cache(req->options->jobs), job);
        if (!outcome && dispatch_defer_to_heavy_queue(req))
            return OPEN_DEFERRED;
        request_retain(req, outcome, (GDestroyNotify)lru_release);
    }
    bool must_load = job->review_revision && !outcome;
    status = open_view(req, job->dataset, job, must_load ? CACHE_MATRIX : level, view);
    if (status != OPEN_READY)
        return status;
    if (must_load) {
        reviewed_job reviewed = get_reviewed_job(req, *view);
        if (!(outcome = jobs_get_review_outcome(&reviewed, job->review_revision, &req->error)))
            return OPEN_FAILED;
        request_retain(req, outcome, (GDestroyNotify)lru_release);
    }
    *rows = scored_rows_from_result((*view)->table, (*view)->result);
    if (outcome)
        review_outcome_attach(lru_get_value(outcome), rows);
    return OPEN_READY;
}

void get_reviews(request *req)
{
    const cache_view *view;
    g_auto(stored_reviews) stored = {};
    if (open_result(req, CACHE_IDS, &view) != OPEN_READY ||
        !store_get_reviews(req->options->store, req->target.id, &stored, &req->error))
        return;
    reviews_export(stored.entries, view->table);
    reply_json(req, MHD_HTTP_OK,
               json_pack("{s:o, s:O}", "counts", reviews_count(stored.entries), "reviews",
                         stored.entries));
}

void patch_reviews(request *req)
{
    const cache_view *view;
    [[gnu::cleanup(budget_release)]] size_t reserved_bytes = 0;
    if (req->body.size > STORE_MAX_REVIEW_BYTES) {
        problem_set(&req->error, PROBLEM_TOO_LARGE,
                    "The body exceeds %zu bytes, the limit of this route.", STORE_MAX_REVIEW_BYTES);
        return;
    }
    if (open_result(req, CACHE_MATRIX, &view) != OPEN_READY ||
        !budget_reserve(&reserved_bytes, req->body.size * TREE_BYTES_PER_BODY_BYTE, &req->error))
        return;
    json_auto_t *patch = read_document(req, "{\"reviews\": [{\"row\": 7, \"outlier\": true}]}");
    reviewed_job job = get_reviewed_job(req, view);
    json_t *counts = patch ? jobs_patch_reviews(&job, patch, &req->error) : nullptr;
    if (counts)
        reply_json(req, MHD_HTTP_OK, json_pack("{s:o}", "counts", counts));
}

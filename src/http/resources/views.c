/* Gives a handler its data: from the cache, after waiting for the job, or by loading it on the
 * heavy queue. */
#include "http/resources/resources.h"

open_status open_job(request *req, unsigned default_wait_seconds, job_record **job)
{
    *job = store_get_job(req->options->store, req->owner, req->target.id, &req->error);
    if (!*job)
        return OPEN_FAILED;
    return !job_has_ended(*job) && dispatch_defer_until_job_ends(req, default_wait_seconds)
               ? OPEN_DEFERRED
               : OPEN_READY;
}

open_status open_view(request *req, const char *dataset, const job_record *job, cache_level level,
                      const cache_view **view)
{
    cache_key key = {.dataset = dataset};
    if (job)
        key = (cache_key){dataset, job->id,
                          json_string_value(json_object_get(job->result, "embedding_model"))};
    cache *data_cache = jobs_get_cache(req->options->jobs);
    *view = cache_peek(data_cache, key, level);
    if (!*view && dispatch_defer_to_heavy_queue(req))
        return OPEN_DEFERRED;
    if (!*view && !(*view = cache_get(data_cache, key, level, &req->work, &req->error)))
        return OPEN_FAILED;
    request_retain(req, (void *)*view, (GDestroyNotify)cache_release);
    return OPEN_READY;
}

open_status open_dataset(request *req, const dataset_record **dataset, const cache_view **view)
{
    *dataset = request_retain(
        req, store_get_dataset(req->options->store, req->owner, req->target.id, &req->error),
        (GDestroyNotify)dataset_record_free);
    return *dataset ? open_view(req, (*dataset)->id, nullptr, CACHE_IDS, view) : OPEN_FAILED;
}

open_status open_succeeded_job(request *req, job_record **job)
{
    open_status status = open_job(req, 0, job);
    if (status != OPEN_READY)
        return status;
    if (!check_job_succeeded(req, *job))
        return OPEN_FAILED;

    /* A ROUTE_HEAVY handler returns to the heavy queue after a wait. */
    return req->route->flags & ROUTE_HEAVY && dispatch_defer_to_heavy_queue(req) ? OPEN_DEFERRED
                                                                                 : OPEN_READY;
}

open_status open_result(request *req, cache_level level, const cache_view **view)
{
    g_autoptr(job_record) job = nullptr;
    open_status status = open_succeeded_job(req, &job);
    return status == OPEN_READY ? open_view(req, job->dataset, job, level, view) : status;
}

/* Connects the engine's components. Requests write to the store, which reports each change of a
 * job's status from any node; that notification updates the scheduler, the waiters and the
 * cache. */
#include "jobs/jobs.h"

#include "analysis/plan.h"
#include "base/log.h"
#include "base/periodic_timer.h"
#include "jobs/cache_admin.h"
#include "jobs/scheduler.h"
#include "jobs/waiters.h"
#include "store/write.h"
#include "table/describe.h"
#include "table/saved.h"

#include <stdatomic.h>

constexpr double SWEEP_SECONDS = 1.0;

struct jobs {
    store *store;
    executor *executor;
    jobs_options options;
    cache *cache;
    waiters *waiters;
    scheduler *scheduler; /* nullptr on a node that only serves the API */
    periodic_timer sweep_timer;
    bool last_sweep_failed;
    atomic_uint_fast64_t ended[JOB_STATUS_COUNT];
};

static void on_job_status_changed(void *context, const char *job, job_status status, bool is_local)
{
    jobs *engine = context;
    if (status >= JOB_SUCCEEDED)
        waiters_wake(engine->waiters, job);
    if (engine->scheduler)
        scheduler_notify(engine->scheduler, job, status);
    if (status == JOB_DELETED) {
        jobs_cancel_tiles(engine, job);
        cache_evict(engine->cache, job);
    } else if (is_local && status >= JOB_SUCCEEDED) {
        engine->ended[status]++;
    }
}

static double run_sweep(void *context)
{
    jobs *engine = context;
    cache_expire(engine->cache);
    problem error;
    bool has_more = false, swept = store_sweep(engine->store, &has_more, &error);
    if (!swept && !engine->last_sweep_failed)
        log_event(LOG_LEVEL_WARNING, "sweep_failed", "{s:s}", "cause", error.detail);
    engine->last_sweep_failed = !swept;
    return swept && has_more ? 0 : SWEEP_SECONDS;
}

jobs *jobs_start(store *database, pool *thread_pool, executor *tile_executor,
                 const jobs_options *options)
{
    jobs *engine = g_new(jobs, 1);
    *engine = (jobs){.store = database,
                     .executor = tile_executor,
                     .options = *options,
                     .cache = cache_create(database),
                     .waiters = waiters_start(database, thread_pool)};
    if (options->runs_jobs)
        engine->scheduler = scheduler_new(database, engine->cache, tile_executor,
                                          pool_get_accounts(thread_pool), options);
    store_listen(database, on_job_status_changed, engine);
    if (engine->scheduler)
        scheduler_start(engine->scheduler);
    periodic_timer_start(&engine->sweep_timer, run_sweep, engine);
    return engine;
}

void jobs_drain(jobs *engine)
{
    waiters_drain(engine->waiters);
    if (engine->scheduler)
        scheduler_drain(engine->scheduler);
    periodic_timer_stop(&engine->sweep_timer);
}

void jobs_free(jobs *engine)
{
    store_listen(engine->store, nullptr, nullptr);
    if (engine->scheduler)
        scheduler_free(engine->scheduler);
    waiters_free(engine->waiters);
    cache_free(engine->cache);
    g_free(engine);
}

cache *jobs_get_cache(jobs *engine)
{
    return engine->cache;
}

/* An upload is cached before it is stored, so that a job never has to read it back. */
typedef struct pending_upload {
    char id[STORE_ID_SIZE];
    const cache_view *view;
} pending_upload;

static pending_upload begin_upload(jobs *engine, table *parsed)
{
    pending_upload upload;
    store_generate_id(upload.id);
    upload.view = cache_put_table(engine->cache, upload.id, parsed);
    return upload;
}

/* `stored_id` is the id of the dataset that the store returned, or nullptr on failure. */
static void finish_upload(jobs *engine, const pending_upload *upload, const char *stored_id)
{
    if (g_strcmp0(stored_id, upload->id) != 0 || !engine->scheduler)
        cache_evict(engine->cache, upload->id);
    cache_release(upload->view);
}

dataset_record *jobs_add_dataset(jobs *engine, const store_origin *origin, table *parsed,
                                 problem *error)
{
    pending_upload upload = begin_upload(engine, parsed);
    dataset_record *dataset = store_add_dataset(engine->store, origin, upload.id, parsed, error);
    finish_upload(engine, &upload, dataset ? dataset->id : nullptr);
    return dataset;
}

/* Resolves what is auto, and returns the parameters to store with the job. An API-only node does
 * not know the workers' memory_bytes, so there the workers fail a job that is too large. */
static json_t *resolve_params(jobs *engine, const job_params *params, const job_size *size,
                              const json_t *summary, problem *error)
{
    job_params resolved = *params;
    if (!job_params_resolve(&resolved, size->rows, size->encoded_cols, summary, error))
        return nullptr;
    job_plan plan =
        plan_job(size, &resolved, 0, engine->options.threads, engine->options.max_running_jobs);
    if (engine->scheduler && !plan_check_memory(&plan, error))
        return nullptr;
    return job_params_to_json(&resolved);
}

static bool check_ignore_columns(const job_params *params, const table *data, problem *error)
{
    g_autofree bool *ignored = nullptr;
    return job_params_find_ignored_columns(params, data, &ignored, error);
}

static bool check_stored_ignore_columns(jobs *engine, const job_params *params, const char *dataset,
                                        problem *error)
{
    if (!params->ignore_columns)
        return true;
    const cache_view *data =
        cache_get(engine->cache, (cache_key){.dataset = dataset}, CACHE_IDS, nullptr, error);
    bool ok = data && check_ignore_columns(params, data->table, error);
    cache_release(data);
    return ok;
}

job_record *jobs_submit(jobs *engine, const store_origin *origin, const char *dataset,
                        const job_params *params, problem *error)
{
    g_autoptr(dataset_record) record =
        store_get_dataset(engine->store, origin->owner, dataset, error);
    if (!record || !check_stored_ignore_columns(engine, params, dataset, error))
        return nullptr;
    job_size size = {record->shape.rows, record->encoded_cols, record->bytes, record->has_labels};
    json_auto_t *resolved = resolve_params(engine, params, &size, record->description, error);
    return resolved ? store_add_job(engine->store, origin, dataset, nullptr, resolved, error)
                    : nullptr;
}

job_record *jobs_detect(jobs *engine, const store_origin *origin, table *parsed,
                        const job_params *params, problem *error)
{
    job_size size = job_size_from_table(parsed);
    json_auto_t *summary = table_build_summary(parsed);
    json_auto_t *resolved = check_ignore_columns(params, parsed, error)
                                ? resolve_params(engine, params, &size, summary, error)
                                : nullptr;
    if (!resolved) {
        table_free(parsed);
        return nullptr;
    }
    pending_upload upload = begin_upload(engine, parsed);
    job_record *job = store_add_job(engine->store, origin, upload.id, parsed, resolved, error);
    finish_upload(engine, &upload, job ? job->dataset : nullptr);
    return job;
}

job_record *jobs_cancel(jobs *engine, const char *owner, const char *id, problem *error)
{
    return store_cancel_job(engine->store, owner, id, error);
}

bool jobs_delete(jobs *engine, const char *owner, const char *id, problem *error)
{
    char dataset[STORE_ID_SIZE];
    if (!store_delete_job(engine->store, owner, id, dataset, error))
        return false;
    cache_evict(engine->cache, dataset);
    periodic_timer_wake(&engine->sweep_timer);
    return true;
}

bool jobs_delete_dataset(jobs *engine, const char *owner, const char *id, problem *error)
{
    if (!store_delete_dataset(engine->store, owner, id, error))
        return false;
    cache_evict(engine->cache, id);
    periodic_timer_wake(&engine->sweep_timer);
    return true;
}

void jobs_wait(jobs *engine, const char *id, double seconds, void (*wake)(void *context),
               void *context)
{
    waiters_add(engine->waiters, id, seconds, wake, context);
}

void jobs_cancel_tiles(jobs *engine, const char *resource_id)
{
    executor_cancel_resource(engine->executor, resource_id);
}

jobs_metrics jobs_read_metrics(jobs *engine)
{
    jobs_metrics metrics = {.waiters = waiters_count(engine->waiters),
                            .cache_bytes = cache_get_bytes(engine->cache)};
    for (job_status status = 0; status < JOB_STATUS_COUNT; status++)
        metrics.ended[status] = engine->ended[status];
    if (engine->scheduler)
        scheduler_read_metrics(engine->scheduler, &metrics);
    return metrics;
}

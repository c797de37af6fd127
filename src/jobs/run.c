#include "jobs/run.h"

#include "analysis/summary.h"
#include "base/budget.h"
#include "base/log.h"
#include "jobs/cache_admin.h"
#include "jobs/reviews.h"
#include "store/write.h"

constexpr double RETRY_SECONDS = 0.25;
constexpr double MEMORY_POLL_SECONDS = 0.02;
constexpr double STORAGE_RETRY_SECONDS = 2.0;
constexpr double MAX_RUNNING_FRACTION = 0.999; /* 1 is reserved for a job that has succeeded */

static bool is_transient(const problem *error)
{
    return error->kind == PROBLEM_UNAVAILABLE || error->kind == PROBLEM_NO_MEMORY;
}

bool run_wait_before_retry(job_run *self, const problem *error)
{
    return is_transient(error) && executor_sleep(self->executor_job, RETRY_SECONDS);
}

static rgraph_status export_tile(void *detection, size_t tile, void **bytes, size_t *size)
{
    return rgraph_export_tile(detection, tile, bytes, size);
}

static rgraph_status import_tile(void *detection, size_t tile, const void *bytes, size_t size)
{
    return rgraph_import_tile(detection, tile, bytes, size);
}

static rgraph_status run_detection_tasks(void *self, rgraph_detection *detection, size_t tile_count)
{
    return run_portable_phase(
        self, &(portable_tiles){{0, tile_count}, detection, export_tile, import_tile});
}

/* Returns nullptr without setting `error` if a helper has finished its tasks, if the run was
 * halted, or if the job must be requeued with more memory. */
static rgraph_result *run_detection(job_run *self, const rgraph_table *data, problem *error)
{
    rgraph_result *result;
    rgraph_status status = executor_detect(self->executor_job, data, &self->plan.params,
                                           run_detection_tasks, self, &result);
    if (status == RGRAPH_OVER_BUDGET && self->plan.reserved_bytes < budget_get_limit())
        self->exceeded_memory_limit = true;
    else if (status != RGRAPH_OK && status != RGRAPH_CANCELED)
        problem_set(error, PROBLEM_JOB_FAILED, "The detection failed: %s.",
                    rgraph_status_message(status));
    return result;
}

static bool carry_over_reviews(job_run *self, const table *data, json_t *summary, problem *error)
{
    review_transfer transfer = {self->node->store,
                                self->node->cache,
                                self->owner,
                                self->lease.job,
                                json_string_value(json_object_get(self->params, "reviews_from")),
                                data};
    while (transfer.previous_job &&
           !jobs_carry_over_reviews(&transfer, json_object_get(summary, "warnings"), error))
        if (!run_wait_before_retry(self, error))
            return false;
    error->kind = PROBLEM_NONE;
    return true;
}

/* Takes ownership of `result`. On STORAGE_FULL, retries for as long as recomputing it would
 * take. */
static bool store_result(job_run *self, const table *data, rgraph_result *result, problem *error)
{
    json_auto_t *summary = job_build_summary(data, result);
    if (!carry_over_reviews(self, data, summary, error)) {
        rgraph_result_free(result);
        return false;
    }
    double storage_deadline =
        get_monotonic_seconds() + MAX(run_get_elapsed_seconds(self), STORAGE_RETRY_SECONDS);
    bool stored, should_retry;
    self->is_finalizing = true;
    do {
        stored = store_complete_job(self->node->store, &self->lease, result, summary, error);
        if (!stored && error->kind == PROBLEM_STORAGE_FULL &&
            get_monotonic_seconds() < storage_deadline) {
            log_event(LOG_LEVEL_WARNING, "result_waits_for_room", "{s:s}", "job", self->lease.job);
            should_retry = executor_sleep(self->executor_job, STORAGE_RETRY_SECONDS);
            error->kind = PROBLEM_NONE; /* a halt during the pause must not fail the job */
        } else {
            should_retry = !stored && run_wait_before_retry(self, error);
        }
    } while (should_retry);
    if (stored)
        cache_put_result(self->node->cache, self->lease.job, result);
    else
        rgraph_result_free(result);
    return stored;
}

const cache_view *run_load_dataset(job_run *self, cache_level level, problem *error)
{
    const cache_view *data;
    cache_key key = {.dataset = self->dataset};
    while (!(data = cache_get(self->node->cache, key, level, nullptr, error)))
        if (!run_wait_before_retry(self, error))
            return nullptr;
    error->kind = PROBLEM_NONE;
    return data;
}

/* Waits for requests to release memory that the plan includes. They cannot reserve more now, so the
 * wait ends when they do. Returns false if the run is halted. */
static bool await_memory(job_run *self)
{
    while (budget_get_used_bytes() > budget_get_hard_limit())
        if (!executor_sleep(self->executor_job, MEMORY_POLL_SECONDS))
            return false;
    return true;
}

/* Releases the reservation before the job succeeds, because requests for the result need the
 * memory. */
static rgraph_result *run_planned_detection(job_run *self, const table *data, problem *error)
{
    g_auto(job_params) params = job_params_default();
    g_autofree bool *ignored = nullptr;
    if (!job_params_from_json(&params, self->params, error) ||
        !job_params_find_ignored_columns(&params, data, &ignored, error))
        return nullptr;
    rgraph_table input = data->core;
    input.ignored_columns = ignored;

    [[gnu::cleanup(budget_release)]] size_t reserved_bytes = 0;
    budget_force_reserve(&reserved_bytes, self->plan.reserved_bytes - self->plan.table_bytes);
    return await_memory(self) ? run_detection(self, &input, error) : nullptr;
}

static bool process_table(job_run *self, table data, problem *error)
{
    [[gnu::cleanup(budget_release)]] size_t reserved_bytes = 0;
    bool embeds = self->plan.embedding_size > 0;
    g_autofree float *embeddings =
        embeds ? run_embedding_phase(self, &data, &reserved_bytes, error) : nullptr;
    if (embeds && !embeddings)
        return false;
    rgraph_result *result = run_planned_detection(self, &data, error);
    return result && store_result(self, &data, result, error);
}

static bool execute_job(job_run *self, problem *error)
{
    if (!plan_check_memory(&self->plan, error))
        return false;
    const cache_view *data =
        run_load_dataset(self, self->plan.embedding_size ? CACHE_IDS : CACHE_MATRIX, error);
    bool completed = data && process_table(self, *data->table, error);
    executor_cancel_and_wait(self->executor_job);
    cache_release(data);
    return completed;
}

/* Fails the job if it caused `failure`, and otherwise releases its lease. An expired lease would
 * count as a crash, so this retries until the node drains. */
static void fail_or_requeue_job(job_run *self, problem *failure)
{
    const node_context *node = self->node;
    if (self->halt_reason == RUN_TIMED_OUT)
        problem_set(failure, PROBLEM_JOB_FAILED,
                    "The job exceeded the limit of %u seconds (max_job_seconds). Try "
                    "search=approximate, a lower alpha or fewer rows.",
                    node->options.max_job_seconds);
    bool is_job_error = failure->kind != PROBLEM_NONE && !is_transient(failure) &&
                        failure->kind != PROBLEM_CONFLICT;
    unsigned memory_retry_count = self->plan.memory_retry_count + self->exceeded_memory_limit;
    self->is_finalizing = true;
    for (problem error; self->halt_reason != RUN_LEASE_ENDED;
         g_usleep((gulong)(RETRY_SECONDS * G_USEC_PER_SEC))) {
        bool ended = is_job_error ? store_fail_job(node->store, &self->lease, failure, &error)
                                  : store_release_lease(node->store, &self->lease,
                                                        memory_retry_count, &error);
        if (ended || error.kind == PROBLEM_CONFLICT || node->draining)
            break;
    }
}

static void *run_thread_main(void *context)
{
    job_run *self = context;
    node_context *node = self->node;
    problem error = {};
    if (!execute_job(self, &error))
        fail_or_requeue_job(self, &error);
    node->run_microseconds +=
        (uint64_t)((get_monotonic_seconds() - self->started_at) * G_USEC_PER_SEC);
    self->is_finished = true;
    periodic_timer_wake(node->scheduler_timer);
    return nullptr;
}

job_run *run_start(node_context *node, const store_lease *lease, const runnable_job *runnable,
                   const job_plan *plan)
{
    double now = get_monotonic_seconds();
    job_run *self = g_new(job_run, 1);
    *self = (job_run){.node = node,
                      .lease = *lease,
                      .created_at = runnable->created_at,
                      .plan = *plan,
                      .started_at = now,
                      .previous_run_seconds = runnable->run_seconds,
                      .owner = g_strdup(runnable->owner),
                      .params = json_deep_copy(runnable->params),
                      .executor_job = executor_job_new(node->executor, runnable->owner),
                      .is_coordinator = runnable->needs_coordinator,
                      .is_isolated = store_is_last_attempt(runnable),
                      .renewed_at = now};
    g_strlcpy(self->dataset, runnable->dataset, sizeof self->dataset);
    spawn_thread(&self->thread, run_thread_main, self);
    return self;
}

void run_halt(job_run *self, run_halt_reason reason)
{
    run_halt_reason none = RUN_NOT_HALTED;
    if (atomic_compare_exchange_strong(&self->halt_reason, &none, reason))
        executor_halt(self->executor_job);
}

void run_free(job_run *self)
{
    pthread_join(self->thread, nullptr);
    executor_job_free(self->executor_job);
    json_decref(self->params);
    g_free(self->owner);
    g_free(self);
}

double run_get_elapsed_seconds(const job_run *self)
{
    return self->previous_run_seconds + get_monotonic_seconds() - self->started_at;
}

/* eta_seconds is -1 once the work exceeds the library's estimate. */
job_progress run_get_progress(job_run *self)
{
    executor_progress current = executor_read_progress(self->executor_job);
    if (self->is_finalizing)
        current = (executor_progress){.phase = "store", .fraction = 1};
    job_progress progress = {
        .fraction = CLAMP(current.fraction, 0, MAX_RUNNING_FRACTION),
        .eta_seconds = current.fraction < MAX_RUNNING_FRACTION ? current.eta_seconds : -1};
    g_strlcpy(progress.phase, current.phase ? current.phase : "load", sizeof progress.phase);
    return progress;
}

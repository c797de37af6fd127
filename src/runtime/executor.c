/* The executor's worker threads and scheduling policy. */
#include "runtime/executor_internal.h"

#include "base/lock.h"

#include <math.h>

/* A new job has priority over its owner's other jobs for this much thread time. */
constexpr double PRIORITY_BOOST_SECONDS = 1.0;

/* Idle workers spin this long, because a walk has a phase per step, each shorter than a wake-up. */
constexpr double SPIN_SECONDS = 50e-6;

/* The workers count as stalled if none has started a tile for this long. */
constexpr double STALL_SECONDS = 0.1;

/* Jobs ---------------------------------------------------------------------------------------- */

/* The priority boost is relative to the owner's highest virtual_time, so boosts never
 * accumulate. */
void executor_register_job(executor_job *job, const tile_set *tiles)
{
    executor *self = job->executor;
    double max_virtual_time = -INFINITY;
    for (GList *link = self->jobs.head; link; link = link->next) {
        const executor_job *other = link->data;
        if (other->owner_account == job->owner_account)
            max_virtual_time = fmax(max_virtual_time, other->virtual_time);
    }
    job->virtual_time = job->initial_virtual_time =
        isfinite(max_virtual_time) ? max_virtual_time - PRIORITY_BOOST_SECONDS : 0;
    job->tiles = *tiles;
    job->link.data = job;
    g_queue_push_tail_link(&self->jobs, &job->link);
}

void executor_unregister_job(executor_job *job)
{
    job->status = RGRAPH_CANCELED;
    if (job->running_count && job->tiles.cancel)
        job->tiles.cancel(job->tiles.context);
    while (job->running_count)
        pthread_cond_wait(&job->changed, &job->executor->lock);
    g_queue_unlink(&job->executor->jobs, &job->link);
    job->link.data = nullptr;
}

void executor_post_tiles(executor_job *job, size_t tile_count, size_t caller_tile_count)
{
    executor *self = job->executor;
    job->posted_count += tile_count;
    if (tile_count <= caller_tile_count)
        return;
    self->post_generation++;
    for (size_t i = 0; i < MIN(tile_count - caller_tile_count, self->idle_worker_count); i++)
        pthread_cond_signal(&self->tiles_posted);
    if (self->jobs.length > 1 && !self->is_monitored)
        pthread_cond_broadcast(&self->overflow_wakeup);
}

static void record_tile_time(executor_job *job, double seconds)
{
    executor_totals *totals = &job->executor->totals;
    job->virtual_time += seconds;
    totals->tiles++;
    totals->seconds += seconds;
    totals->portable_seconds += job->phase.portable ? seconds : 0;
}

static void finish_tile(executor_job *job, size_t tile, rgraph_status status, runner_kind kind)
{
    if (status == RGRAPH_OK)
        job->done_count++;
    else if (job->status == RGRAPH_OK)
        job->status = status;

    if (job->phase.portable) {
        if (status == RGRAPH_OK)
            g_array_append_val(job->finished, tile);
    } else if (job->start_phase && job->done_count == job->tiles.count &&
               executor_get_status(job) == RGRAPH_OK) {
        job->start_phase(job, kind == RUNNER_WORKER && job->executor->jobs.length == 1);
    }
    if (executor_get_backlog(job) < MAX(job->awaited_backlog, 1) ||
        executor_get_status(job) != RGRAPH_OK)
        pthread_cond_signal(&job->changed);
}

/* Does not charge RUNNER_CALLER to the account, because the pool already does. */
void executor_run_tile(executor_job *job, runner_kind kind)
{
    size_t index = job->started_count++;
    size_t tile = job->phase.portable ? g_array_index(job->submitted, size_t, index) : index;
    job->running_count++;
    job->running_by_kind[kind]++;
    pthread_mutex_unlock(&job->executor->lock);
    if (kind != RUNNER_CALLER)
        account_add_thread(job->owner_account);
    double start = get_monotonic_seconds();
    rgraph_status status = job->tiles.run(job->tiles.context, tile);
    double seconds = get_monotonic_seconds() - start;
    if (kind != RUNNER_CALLER)
        account_remove_thread(job->owner_account);
    pthread_mutex_lock(&job->executor->lock);
    job->running_count--;
    job->running_by_kind[kind]--;
    record_tile_time(job, seconds);
    finish_tile(job, tile, status, kind);
}

/* Scheduling --------------------------------------------------------------------------------- */

unsigned executor_count_running(const executor *self, runner_kind kind,
                                const account *owner_account)
{
    unsigned count = 0;
    for (GList *link = self->jobs.head; link; link = link->next) {
        const executor_job *job = link->data;
        count +=
            !owner_account || job->owner_account == owner_account ? job->running_by_kind[kind] : 0;
    }
    return count;
}

static bool has_higher_priority(const executor_job *job, const executor_job *other)
{
    if (job->owner_account == other->owner_account)
        return job->virtual_time < other->virtual_time;
    return account_get_usage(job->owner_account, USAGE_SHORT_TERM) <
           account_get_usage(other->owner_account, USAGE_SHORT_TERM);
}

static executor_job *find_next_job(executor *self, bool (*is_eligible)(const executor_job *job))
{
    executor_job *best = nullptr;
    for (GList *link = self->jobs.head; link; link = link->next)
        if (is_eligible(link->data) && (!best || has_higher_priority(link->data, best)))
            best = link->data;
    return best;
}

static bool has_runnable_tile(const executor_job *job)
{
    return job->started_count < job->posted_count && executor_get_status(job) == RGRAPH_OK;
}

static bool is_advancing(const executor_job *job)
{
    return job->start_phase && !job->phase.portable && job->running_count > 0;
}

/* Releases the lock while it waits. */
static void await_tiles(executor *self)
{
    unsigned generation = self->post_generation;
    if (find_next_job(self, is_advancing)) {
        pthread_mutex_unlock(&self->lock);
        for (double deadline = get_monotonic_seconds() + SPIN_SECONDS;
             self->post_generation == generation;)
            if (get_monotonic_seconds() > deadline)
                break;
        pthread_mutex_lock(&self->lock);
    }
    if (self->post_generation == generation) {
        self->idle_worker_count++;
        pthread_cond_wait(&self->tiles_posted, &self->lock);
        self->idle_worker_count--;
    }
}

static void run_worker(void *context)
{
    executor *self = context;
    LOCK_GUARD(&self->lock);
    while (!self->stopping) {
        executor_job *job = find_next_job(self, has_runnable_tile);
        if (job) {
            self->last_start_time = get_monotonic_seconds();
            executor_run_tile(job, RUNNER_WORKER);
        } else {
            await_tiles(self);
        }
    }
}

/* An owner gets at most one overflow worker, so it cannot stall those as well. */
static bool needs_overflow_worker(const executor_job *job)
{
    const executor *self = job->executor;
    bool is_new = job->virtual_time - job->initial_virtual_time < PRIORITY_BOOST_SECONDS;
    return has_runnable_tile(job) && !job->running_count && !self->idle_worker_count &&
           get_monotonic_seconds() - self->last_start_time > STALL_SECONDS &&
           !executor_count_running(self, RUNNER_OVERFLOW, job->owner_account) &&
           (is_new || !executor_count_running(self, RUNNER_WORKER, job->owner_account));
}

/* While there are several jobs, one idle overflow worker polls for stalled workers. */
static void run_overflow_worker(void *context)
{
    executor *self = context;
    LOCK_GUARD(&self->lock);
    while (!self->stopping) {
        executor_job *job = find_next_job(self, needs_overflow_worker);
        if (job) {
            if (!self->is_monitored)
                pthread_cond_signal(&self->overflow_wakeup);
            executor_run_tile(job, RUNNER_OVERFLOW);
        } else if (self->jobs.length > 1 && !self->is_monitored) {
            self->is_monitored = true;
            wait_for_signal_until(&self->overflow_wakeup, &self->lock,
                                  get_monotonic_seconds() + STALL_SECONDS / 4);
            self->is_monitored = false;
        } else {
            pthread_cond_wait(&self->overflow_wakeup, &self->lock);
        }
    }
}

/* Public interface --------------------------------------------------------------------------- */

executor *executor_start(pool *thread_pool, unsigned threads)
{
    executor *self = g_new0(executor, 1);
    self->accounts = pool_get_accounts(thread_pool);
    for (unsigned i = 0; i < threads + POOL_OVERFLOW_THREADS; i++)
        pool_submit(thread_pool, POOL_TILES, i < threads ? run_worker : run_overflow_worker, self);
    return self;
}

void executor_stop(executor *self)
{
    LOCK_GUARD(&self->lock);
    self->stopping = true;
    self->post_generation++;
    pthread_cond_broadcast(&self->tiles_posted);
    pthread_cond_broadcast(&self->overflow_wakeup);
}

void executor_free(executor *self)
{
    g_free(self);
}

executor_totals executor_get_totals(executor *self)
{
    LOCK_GUARD(&self->lock);
    return self->totals;
}

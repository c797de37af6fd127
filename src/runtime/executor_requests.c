/* Executor jobs for requests: one set of tiles, which the request's thread waits for. */
#include "runtime/executor_internal.h"

#include "base/lock.h"

/* Running a single tile on the calling thread avoids two wake-ups and the wait for a free worker.
 * For fairness, an owner gets only one such thread while all workers are busy. */
static bool should_run_on_caller(const executor_job *job)
{
    const executor *self = job->executor;
    return job->tiles.count == 1 &&
           (executor_count_running(self, RUNNER_CALLER, nullptr) < self->idle_worker_count ||
            !executor_count_running(self, RUNNER_CALLER, job->owner_account));
}

static void await_workers(executor_job *job)
{
    account_remove_thread(job->owner_account);
    executor_post_tiles(job, job->tiles.count, 0);
    while (job->running_count ||
           (executor_get_backlog(job) && executor_get_status(job) == RGRAPH_OK))
        pthread_cond_wait(&job->changed, &job->executor->lock);
    account_add_thread(job->owner_account);
}

rgraph_status executor_run(executor *self, const char *owner, const tile_set *tiles,
                           const work_context *task)
{
    executor_job job = {
        .executor = self, .owner_account = account_open(self->accounts, owner), .task = task};
    pthread_mutex_lock(&self->lock);
    job.halted = task->canceled;
    executor_register_job(&job, tiles);
    if (!job.halted && should_run_on_caller(&job)) {
        executor_post_tiles(&job, 1, 1);
        executor_run_tile(&job, RUNNER_CALLER);
    } else {
        await_workers(&job);
    }
    rgraph_status status = executor_get_status(&job);
    executor_unregister_job(&job);
    pthread_mutex_unlock(&self->lock);
    account_close(job.owner_account);
    return status;
}

static void cancel_jobs(executor *self, const work_context *task, const char *resource_id)
{
    LOCK_GUARD(&self->lock);
    for (GList *link = self->jobs.head; link; link = link->next) {
        executor_job *job = link->data;
        if (job->halted ||
            (task ? job->task != task : g_strcmp0(job->tiles.resource_id, resource_id)))
            continue;
        job->halted = true;
        if (job->tiles.cancel)
            job->tiles.cancel(job->tiles.context);
        pthread_cond_signal(&job->changed);
    }
}

void executor_cancel_work(executor *self, work_context *task)
{
    task->canceled = true;
    cancel_jobs(self, task, nullptr);
}

void executor_cancel_resource(executor *self, const char *resource_id)
{
    cancel_jobs(self, nullptr, resource_id);
}

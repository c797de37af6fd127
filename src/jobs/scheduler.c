#include "jobs/scheduler.h"

#include "base/lock.h"
#include "jobs/admission.h"
#include "store/write.h"

constexpr double PROGRESS_INTERVAL_SECONDS = 0.25;
constexpr double POLL_SECONDS = 1.0; /* detects dead nodes and lost notifications */
constexpr int RENEWALS_PER_LEASE = 4;

struct scheduler {
    node_context node;
    periodic_timer timer;
    pthread_mutex_t lock; /* guards `runs` from other threads; only the timer's thread changes it */
    GPtrArray *runs;
    double report_at, reap_at;
};

static void remove_finished_runs(scheduler *self, bool include_running)
{
    for (unsigned i = self->runs->len; i-- > 0;) {
        job_run *active = self->runs->pdata[i];
        if (!include_running && !active->is_finished)
            continue;
        pthread_mutex_lock(&self->lock);
        g_ptr_array_remove_index(self->runs, i);
        pthread_mutex_unlock(&self->lock);
        run_free(active);
    }
}

/* Maintaining runs --------------------------------------------------------------------------- */

/* Returns false if the store could not be queried. */
static bool renew_lease(scheduler *self, job_run *active)
{
    store *database = self->node.store;
    double now = get_monotonic_seconds();
    if (now - active->renewed_at < (double)store_get_lease_seconds(database) / RENEWALS_PER_LEASE)
        return true;
    problem error;
    bool is_coordinator = false;
    if (store_renew_lease(database, &active->lease, &is_coordinator, &error)) {
        active->renewed_at = now;
        active->is_coordinator = is_coordinator; /* in case a promotion's response was lost */
        return true;
    }
    if (error.kind != PROBLEM_CONFLICT)
        return false;
    if (!active->is_finalizing && !active->halt_reason)
        self->node.leases_lost++;
    run_halt(active, RUN_LEASE_ENDED);
    return true;
}

static void halt_timed_out_runs(scheduler *self)
{
    unsigned limit = self->node.options.max_job_seconds;
    for (unsigned i = 0; limit && i < self->runs->len; i++) {
        job_run *active = self->runs->pdata[i];
        if (active->is_coordinator && !active->is_finalizing &&
            run_get_elapsed_seconds(active) > limit)
            run_halt(active, RUN_TIMED_OUT);
    }
}

/* Returns false if the store failed. */
static bool report_progress(scheduler *self, job_run *active)
{
    if (!active->is_coordinator || active->halt_reason ||
        get_monotonic_seconds() - active->started_at < PROGRESS_INTERVAL_SECONDS / 2)
        return true;
    job_progress progress = run_get_progress(active);
    problem ignored;
    return store_report_progress(self->node.store, &active->lease, &progress,
                                 run_get_elapsed_seconds(active), &ignored);
}

static bool maintain_runs(scheduler *self)
{
    bool should_report = get_monotonic_seconds() >= self->report_at;
    if (should_report)
        self->report_at = get_monotonic_seconds() + PROGRESS_INTERVAL_SECONDS;
    for (unsigned i = 0; i < self->runs->len; i++) {
        if (!renew_lease(self, self->runs->pdata[i]))
            return false;
        /* After a failure, further reports could each time out and delay the renewals. */
        should_report = should_report && report_progress(self, self->runs->pdata[i]);
    }
    return true;
}

/* Starting runs ------------------------------------------------------------------------------- */

/* Returns false if the store could not be queried. */
static bool start_run(scheduler *self, const runnable_job *runnable, const job_plan *plan)
{
    store_lease lease;
    store_generate_id(lease.id);
    g_strlcpy(lease.job, runnable->job, sizeof lease.job);
    problem error;
    if (!store_acquire_lease(self->node.store, &lease, runnable->needs_coordinator, &error))
        return error.kind == PROBLEM_CONFLICT;

    LOCK_GUARD(&self->lock);
    job_run *started = run_start(&self->node, &lease, runnable, plan);
    g_ptr_array_add(self->runs, started);
    if (self->node.draining)
        run_halt(started, RUN_PREEMPTED);
    return true;
}

static void replace_lost_coordinators(scheduler *self, const GArray *runnables)
{
    for (unsigned i = 0; i < runnables->len; i++) {
        const runnable_job *runnable = &g_array_index(runnables, runnable_job, i);
        job_run *helper =
            runnable->needs_coordinator ? find_run(self->runs, runnable->job) : nullptr;
        problem ignored; /* another helper was promoted first */
        if (helper && !helper->halt_reason && !helper->is_finalizing &&
            store_promote_lease(self->node.store, &helper->lease, &ignored))
            helper->is_coordinator = true;
    }
}

static bool start_runs(scheduler *self)
{
    problem error;
    g_autoptr(GArray) runnables = store_list_runnable_jobs(self->node.store, &error);
    if (!runnables)
        return false;
    replace_lost_coordinators(self, runnables);
    unsigned index;
    job_plan plan;
    while (!self->node.draining &&
           admission_choose_job(&self->node, self->runs, runnables, &index, &plan)) {
        if (!start_run(self, &g_array_index(runnables, runnable_job, index), &plan))
            return false;
        g_array_remove_index(runnables, index); /* leased by this node or another */
    }
    job_run *preempted = admission_choose_preemption(&self->node, self->runs, runnables);
    if (preempted)
        run_halt(preempted, RUN_PREEMPTED);
    return true;
}

static bool reap_expired_leases(scheduler *self)
{
    problem error;
    if (get_monotonic_seconds() < self->reap_at)
        return true;
    self->reap_at = get_monotonic_seconds() + POLL_SECONDS / 2;
    return store_reap_leases(self->node.store, &error);
}

static double run_scheduling_cycle(void *context)
{
    scheduler *self = context;
    store *database = self->node.store;
    remove_finished_runs(self, false);
    halt_timed_out_runs(self);
    /* No node could renew during a database outage, so delay reaping by lease_seconds. */
    if (!(maintain_runs(self) && reap_expired_leases(self) && start_runs(self)) &&
        store_is_shared(database))
        self->reap_at = get_monotonic_seconds() + store_get_lease_seconds(database);
    return self->runs->len
               ? MAX(self->report_at - get_monotonic_seconds(), PROGRESS_INTERVAL_SECONDS / 10)
               : POLL_SECONDS;
}

/* Public interface --------------------------------------------------------------------------- */

scheduler *scheduler_new(store *database, cache *data_cache, executor *tile_executor,
                         accounts *owner_accounts, const jobs_options *options)
{
    scheduler *self = g_new(scheduler, 1);
    *self = (scheduler){.node = {.store = database,
                                 .cache = data_cache,
                                 .executor = tile_executor,
                                 .accounts = owner_accounts,
                                 .options = *options,
                                 .scheduler_timer = &self->timer},
                        .runs = g_ptr_array_new()};
    return self;
}

void scheduler_start(scheduler *self)
{
    periodic_timer_start(&self->timer, run_scheduling_cycle, self);
}

void scheduler_notify(scheduler *self, const char *job, job_status status)
{
    pthread_mutex_lock(&self->lock);
    job_run *active = status >= JOB_SUCCEEDED ? find_run(self->runs, job) : nullptr;
    if (active)
        run_halt(active, RUN_LEASE_ENDED);
    pthread_mutex_unlock(&self->lock);
    periodic_timer_wake(&self->timer);
}

void scheduler_drain(scheduler *self)
{
    pthread_mutex_lock(&self->lock);
    self->node.draining = true;
    for (unsigned i = 0; i < self->runs->len; i++)
        run_halt(self->runs->pdata[i], RUN_PREEMPTED);
    pthread_mutex_unlock(&self->lock);
    periodic_timer_stop(&self->timer);
    remove_finished_runs(self, true);
}

void scheduler_free(scheduler *self)
{
    g_ptr_array_unref(self->runs);
    g_free(self);
}

void scheduler_read_metrics(scheduler *self, jobs_metrics *metrics)
{
    LOCK_GUARD(&self->lock);
    node_load load = compute_load(self->runs);
    metrics->running = load.run_count;
    metrics->reserved_bytes = load.reserved_bytes;
    metrics->job_seconds = (double)self->node.run_microseconds * 1e-6;
    metrics->tasks_stored = self->node.tasks_stored;
    metrics->tasks_imported = self->node.tasks_imported;
    metrics->leases_lost = self->node.leases_lost;
}

/* The scheduler starts the runs that admission.h chooses, renews their leases and reports their
 * progress. It runs periodically on its own thread. */
#ifndef JOBS_SCHEDULER_H
#define JOBS_SCHEDULER_H

#include "jobs/jobs.h"

typedef struct scheduler scheduler;

scheduler *scheduler_new(store *database, cache *data_cache, executor *tile_executor,
                         accounts *owner_accounts, const jobs_options *options);
void scheduler_start(scheduler *self);

/* Non-blocking. Reports that `job` has a new `status`. */
void scheduler_notify(scheduler *self, const char *job, job_status status);

/* Requeues the running jobs, and starts no more. */
void scheduler_drain(scheduler *self);

/* Call it after the pool has stopped. */
void scheduler_free(scheduler *self);

/* Non-blocking. Sets the members of `metrics` that concern runs. */
void scheduler_read_metrics(scheduler *self, jobs_metrics *metrics);

#endif

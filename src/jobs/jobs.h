/* The job engine: accepts datasets and jobs, runs the jobs, and notifies their waiters. Functions
 * may block on the store, so call them on the pool unless they are marked non-blocking.
 *
 * Start the store, the pool, the executor and the engine in that order. To stop: jobs_drain(), wait
 * for active requests, stop the executor and the pool, then jobs_free() and store_close(). */
#ifndef JOBS_JOBS_H
#define JOBS_JOBS_H

#include "analysis/params.h"
#include "jobs/cache.h"
#include "runtime/executor.h"

typedef struct jobs jobs;

typedef struct jobs_options {
    bool runs_jobs;            /* false on a node that only serves the API */
    unsigned threads;          /* concurrent tiles, as passed to pool_start() */
    unsigned max_running_jobs; /* on this node; at least 1 */
    unsigned max_job_seconds;  /* of running time; 0 for no limit */
    double checkpoint_seconds; /* how often a job stores its finished tiles */
} jobs_options;

jobs *jobs_start(store *database, pool *thread_pool, executor *tile_executor,
                 const jobs_options *options);

/* Ends all current and future waits, and checkpoints and requeues the running jobs. Call it once,
 * from outside the pool. */
void jobs_drain(jobs *engine);
void jobs_free(jobs *engine);

/* Non-blocking. */
cache *jobs_get_cache(jobs *engine);

/* The three creating functions return the existing resource if the key and fingerprint of `origin`
 * match an earlier request, and fail with KEY_REUSED if only the key does. They take ownership of
 * `parsed`, even on failure. A job is rejected with QUEUE_FULL, or with TOO_LARGE if it could never
 * fit in memory. */
[[nodiscard]] dataset_record *jobs_add_dataset(jobs *engine, const store_origin *origin,
                                               table *parsed, problem *error);
[[nodiscard]] job_record *jobs_submit(jobs *engine, const store_origin *origin, const char *dataset,
                                      const job_params *params, problem *error);

/* Adds a dataset and submits a job. Deleting the job deletes the dataset, unless another uses
 * it. */
[[nodiscard]] job_record *jobs_detect(jobs *engine, const store_origin *origin, table *parsed,
                                      const job_params *params, problem *error);

/* Returns the canceled job. Idempotent; fails with CONFLICT if the job has succeeded or failed. */
[[nodiscard]] job_record *jobs_cancel(jobs *engine, const char *owner, const char *id,
                                      problem *error);

/* Deleting a job stops it. Deleting a dataset fails with CONFLICT while any job refers to it. */
[[nodiscard]] bool jobs_delete(jobs *engine, const char *owner, const char *id, problem *error);
[[nodiscard]] bool jobs_delete_dataset(jobs *engine, const char *owner, const char *id,
                                       problem *error);

/* Calls wake(context) once, on the fast queue, when job `id` has ended or been deleted, after
 * `seconds`, or when the engine drains. Read the job again to determine which. */
void jobs_wait(jobs *engine, const char *id, double seconds, void (*wake)(void *context),
               void *context);

/* Non-blocking. Cancels the request tiles that have this `resource_id` (base/work.h). */
void jobs_cancel_tiles(jobs *engine, const char *resource_id);

/* This node's metrics. Counters start at 0 with the process. */
typedef struct jobs_metrics {
    uint64_t ended[JOB_STATUS_COUNT]; /* counter: jobs that this node ended, by status */
    double job_seconds;               /* counter: time that jobs spent running here */
    uint64_t tasks_stored;            /* counter: finished tiles written to the store */
    uint64_t tasks_imported;          /* counter: tiles imported from the store */
    uint64_t leases_lost;             /* counter: runs halted because their lease was lost */
    uint64_t running, waiters;        /* gauges */
    uint64_t reserved_bytes;          /* gauge: memory reserved for running jobs */
    uint64_t cache_bytes;             /* gauge */
} jobs_metrics;

/* Non-blocking. */
jobs_metrics jobs_read_metrics(jobs *engine);

#endif

/* A run is this node's work on one job under one lease, from loading the table to storing the
 * result. Its own thread calls the store and sleeps while the executor computes, so the code is
 * sequential and no tile blocks on I/O. */
#ifndef JOBS_RUN_H
#define JOBS_RUN_H

#include "analysis/plan.h"
#include "base/periodic_timer.h"
#include "jobs/jobs.h"
#include "runtime/executor.h"
#include "store/work.h"

#include <stdatomic.h>

/* The state that all runs of a node share. */
typedef struct node_context {
    store *store;
    cache *cache;
    executor *executor;
    accounts *accounts;
    jobs_options options;
    periodic_timer *scheduler_timer; /* woken when a run finishes */
    atomic_bool draining;
    atomic_uint_fast64_t tasks_stored, tasks_imported, leases_lost, run_microseconds;
} node_context;

typedef enum run_halt_reason {
    RUN_NOT_HALTED,
    RUN_PREEMPTED,   /* the node is draining, or another owner needs the slot */
    RUN_LEASE_ENDED, /* the job or the lease has ended */
    RUN_TIMED_OUT,   /* max_job_seconds was exceeded */
} run_halt_reason;

typedef struct job_run {
    node_context *node;
    store_lease lease;
    char dataset[STORE_ID_SIZE];
    char *owner;
    json_t *params;     /* as stored with the job */
    int64_t created_at; /* the job's */
    job_plan plan;
    double started_at, previous_run_seconds; /* the job's running time before this run */
    executor_job *executor_job;
    pthread_t thread;
    _Atomic run_halt_reason halt_reason;
    atomic_bool is_coordinator; /* false for a helper */
    atomic_bool is_isolated;    /* on its last attempt: runs alone until it stores a task */
    atomic_bool is_finalizing;  /* it is ending its lease */
    atomic_bool is_finished;
    bool exceeded_memory_limit; /* of `plan` */
    double renewed_at;          /* used only by the scheduler */
} job_run;

/* The caller must have acquired `lease`. */
job_run *run_start(node_context *node, const store_lease *lease, const runnable_job *runnable,
                   const job_plan *plan);

/* Non-blocking. Only the first call's `reason` is recorded. */
void run_halt(job_run *self, run_halt_reason reason);

/* Joins the run's thread. */
void run_free(job_run *self);

double run_get_elapsed_seconds(const job_run *self);
job_progress run_get_progress(job_run *self);

/* For the phases ------------------------------------------------------------------------------ */

/* Sleeps and returns true if `error` is transient, unless the run is halted. */
bool run_wait_before_retry(job_run *self, const problem *error);

/* Returns nullptr on failure, or if the run is halted. */
const cache_view *run_load_dataset(job_run *self, cache_level level, problem *error);

/* Tiles that can be serialized, as by rgraph_export_tile() and rgraph_import_tile(). */
typedef struct portable_tiles {
    task_range range;
    void *context;
    rgraph_status (*export)(void *context, size_t tile, void **bytes, size_t *size);
    rgraph_status (*import)(void *context, size_t tile, const void *bytes, size_t size);
} portable_tiles;

/* Runs the executor's current phase (portable_phase.c). Returns RGRAPH_CANCELED if the run was
 * halted, or is that of a helper that has no tasks left. */
rgraph_status run_portable_phase(job_run *self, const portable_tiles *tiles);

/* Makes `view`, a shallow copy of the dataset's table, that of its embeddings (embedding_phase.c).
 * Returns them, to be released with free(), and reserves their size in `*reserved_bytes`. Returns
 * nullptr without setting `error` if the run must end but the job has not failed. */
float *run_embedding_phase(job_run *self, table *view, size_t *reserved_bytes, problem *error);

#endif

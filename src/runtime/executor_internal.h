/* Private to the executor's files. Every function requires the executor's lock to be held. */
#ifndef RUNTIME_EXECUTOR_INTERNAL_H
#define RUNTIME_EXECUTOR_INTERNAL_H

#include "base/periodic_timer.h"
#include "runtime/executor.h"

/* Which kind of thread runs a tile. */
typedef enum runner_kind {
    RUNNER_WORKER,
    RUNNER_OVERFLOW,
    RUNNER_CALLER,
    RUNNER_COUNT,
} runner_kind;

struct executor {
    accounts *accounts;
    pthread_mutex_t lock; /* guards the executor and its jobs, and is never held while computing */
    pthread_cond_t tiles_posted, overflow_wakeup;
    atomic_uint post_generation; /* incremented whenever tiles are posted */
    GQueue jobs;
    unsigned idle_worker_count;
    double last_start_time; /* of a worker's tile */
    bool is_monitored;      /* by an overflow worker */
    bool stopping;
    executor_totals totals;
};

struct executor_job {
    executor *executor;
    account *owner_account;
    GList link;               /* link.data is set while the job is registered */
    pthread_cond_t changed;   /* signals the thread that drives the job */
    tile_set tiles;           /* for a detection: those of the current phase */
    const work_context *task; /* for a request */
    rgraph_status status;
    bool halted;
    double virtual_time, initial_virtual_time; /* thread time, in seconds */
    size_t posted_count, started_count;        /* tiles that may run, and that have started */
    size_t done_count;                         /* imported tiles included */
    unsigned running_count, running_by_kind[RUNNER_COUNT];
    size_t awaited_backlog;

    /* For detections only. */
    void (*start_phase)(executor_job *job, size_t caller_tile_count);
    rgraph_phase phase;
    double detection_start;       /* the fraction of the job that precedes the detection */
    GArray *submitted, *finished; /* in the portable phase */
    double rate_start_fraction, rate_start_time; /* of the sample for eta_seconds */
};

void executor_register_job(executor_job *job, const tile_set *tiles);

/* Cancels the running tiles, and releases the lock while it waits for them. */
void executor_unregister_job(executor_job *job);

/* Makes `tile_count` more tiles runnable, of which the calling thread will run
 * `caller_tile_count`. */
void executor_post_tiles(executor_job *job, size_t tile_count, size_t caller_tile_count);

/* Runs the job's next tile, with the lock released. */
void executor_run_tile(executor_job *job, runner_kind kind);

/* Counts the tiles on threads of `kind` that are charged to `owner_account`, or all if nullptr. */
unsigned executor_count_running(const executor *self, runner_kind kind,
                                const account *owner_account);

static inline size_t executor_get_backlog(const executor_job *job)
{
    return job->posted_count - job->started_count + job->running_count;
}

static inline rgraph_status executor_get_status(const executor_job *job)
{
    return job->status == RGRAPH_OK && job->halted ? RGRAPH_CANCELED : job->status;
}

#endif

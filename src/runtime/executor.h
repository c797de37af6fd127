/* The tile executor runs all tiles on this node, of detections and of requests, on a fixed number
 * of the pool's threads.
 *
 * Each worker takes one tile at a time: from the owner with the lowest usage (accounts.h), and from
 * that owner's job with the least thread time. So owners share the cores evenly, and a small job
 * interleaves with a large one.
 *
 * Extreme parameters can make one tile take minutes. While all workers are stalled in such tiles,
 * overflow workers serve new jobs for their first second, and owners that have no thread. */
#ifndef RUNTIME_EXECUTOR_H
#define RUNTIME_EXECUTOR_H

#include "base/work.h"
#include "runtime/pool.h"

typedef struct executor executor;
typedef struct executor_job executor_job;

executor *executor_start(pool *thread_pool, unsigned threads);

/* Call it when no job remains. Call executor_free() after the pool has stopped. */
void executor_stop(executor *self);
void executor_free(executor *self);

/* Counters since executor_start(). */
typedef struct executor_totals {
    uint64_t tiles;
    double seconds, portable_seconds; /* thread time; `seconds` includes the other */
} executor_totals;

executor_totals executor_get_totals(executor *self);

/* Requests ------------------------------------------------------------------------------------ */

/* As work_run_tiles(), for a `task` that runs on the pool and is charged to `owner`. */
rgraph_status executor_run(executor *self, const char *owner, const tile_set *tiles,
                           const work_context *task);

/* Non-blocking. The first cancels `task` and its tiles, the second all tiles with `resource_id`. */
void executor_cancel_work(executor *self, work_context *task);
void executor_cancel_resource(executor *self, const char *resource_id);

/* Detections ----------------------------------------------------------------------------------
 *
 * The thread that finishes a phase's last tile starts the next phase. Only in the portable phase
 * does the caller choose which tiles to run. One thread drives a job; executor_halt() and
 * executor_read_progress() are thread-safe. */

executor_job *executor_job_new(executor *self, const char *owner);
void executor_job_free(executor_job *job);

/* Starts a portable phase `name` before the detection, as the first `fraction` of the job. */
void executor_begin_phase(executor_job *job, const tile_set *tiles, const char *name,
                          double fraction);

/* Completes the `tile_count` tiles of a portable phase, with the three functions below. */
typedef rgraph_status portable_runner(void *context, rgraph_detection *detection,
                                      size_t tile_count);

/* Runs a whole detection. Sets `*result`, to nullptr on failure. */
rgraph_status executor_detect(executor_job *job, const rgraph_table *data,
                              const rgraph_params *params, portable_runner *run_portable,
                              void *context, rgraph_result **result);

/* In the portable phase: submits `tile` to run, or counts a tile that was imported. */
void executor_submit_tile(executor_job *job, size_t tile);
void executor_count_imported(executor_job *job);

/* Waits until fewer than `backlog` submitted tiles are unfinished, or until `deadline`. Appends the
 * tiles that have finished since the last call to `tiles` (of size_t), even after a halt. */
rgraph_status executor_collect(executor_job *job, size_t backlog, double deadline, GArray *tiles);

/* Sleeps for `seconds`. Returns false immediately if the job is or becomes halted. */
[[nodiscard]] bool executor_sleep(executor_job *job, double seconds);

/* Starts no more tiles, and makes the calls above return RGRAPH_CANCELED. */
void executor_halt(executor_job *job);

/* Cancels the tiles that are running and waits for them, after which the detection may be freed. */
void executor_cancel_and_wait(executor_job *job);

typedef struct executor_progress {
    const char *phase;  /* nullptr before the first phase */
    double fraction;    /* of the detection that is done */
    double eta_seconds; /* at the current phase's rate; negative if unknown */
} executor_progress;

executor_progress executor_read_progress(executor_job *job);

#endif

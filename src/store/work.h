/* Distributes work among nodes, which coordinate only through the database.
 *
 * A node works on a job under a lease, which is timed by the database's clock. One lease of a job
 * is the coordinator's, which produces the result; the others help with its tasks, each a tile of
 * the portable phase. A lease ends when its node releases it, it expires or its job ends. Its id is
 * a fencing token: it is never reused and every write includes it, so a node that has been declared
 * dead can change nothing. */
#ifndef STORE_WORK_H
#define STORE_WORK_H

#include "store/store.h"

/* A job fails after losing this many consecutive coordinators without storing a task. */
constexpr int STORE_MAX_CRASHES = 3;

/* A job that a node could work on. */
typedef struct runnable_job {
    char job[STORE_ID_SIZE], dataset[STORE_ID_SIZE];
    char *owner;            /* "" for anonymous callers */
    bool needs_coordinator; /* otherwise it needs helpers */
    unsigned lease_count, crash_count;
    unsigned memory_retry_count; /* see store_release_lease() */
    rgraph_matrix shape;
    size_t encoded_cols; /* see rgraph_encoded_cols() */
    bool has_labels;
    uint64_t bytes; /* the dataset's, as stored */
    int64_t created_at;
    double run_seconds; /* so far */
    json_t *params;
} runnable_job;

/* Returns whether one more crash would fail the job. */
static inline bool store_is_last_attempt(const runnable_job *runnable)
{
    return runnable->crash_count == STORE_MAX_CRASHES - 1;
}

/* Returns an array that owns its runnable_jobs, oldest first. Each owner's queue is truncated
 * separately, so that none can hide another's. */
[[nodiscard]] GArray *store_list_runnable_jobs(store *self, problem *error);

typedef struct store_lease {
    char id[STORE_ID_SIZE], job[STORE_ID_SIZE];
} store_lease;

/* The calls below fail with PROBLEM_CONFLICT if the job or the lease is no longer available. */

/* Starts a lease, whose id the caller chooses. A job with a coordinator accepts only helpers. */
[[nodiscard]] bool store_acquire_lease(store *self, const store_lease *lease, bool is_coordinator,
                                       problem *error);

/* Makes a helper the coordinator of a job that has lost its own. */
[[nodiscard]] bool store_promote_lease(store *self, const store_lease *lease, problem *error);

/* Extends `lease`, and sets `*is_coordinator`. */
[[nodiscard]] bool store_renew_lease(store *self, const store_lease *lease, bool *is_coordinator,
                                     problem *error);

[[nodiscard]] bool store_report_progress(store *self, const store_lease *lease,
                                         const job_progress *progress, double run_seconds,
                                         problem *error);

/* Three ways to end a lease: release the job to other nodes, fail it, or complete it. Releasing
 * records `memory_retry_count`, how often the job's graph has exceeded its reservation, so that
 * later leases reserve more. */
[[nodiscard]] bool store_release_lease(store *self, const store_lease *lease,
                                       unsigned memory_retry_count, problem *error);
[[nodiscard]] bool store_fail_job(store *self, const store_lease *lease, const problem *failure,
                                  problem *error);
[[nodiscard]] bool store_complete_job(store *self, const store_lease *lease,
                                      const rgraph_result *result, const json_t *summary,
                                      problem *error);

/* Ends the leases of dead nodes, and counts a crash for each job that loses its coordinator. */
[[nodiscard]] bool store_reap_leases(store *self, problem *error);

unsigned store_get_lease_seconds(const store *self);

/* Tasks --------------------------------------------------------------------------------------- */

/* The task numbers of one phase of a job. */
typedef struct task_range {
    size_t first, count;
} task_range;

/* Inserts the tasks for claiming, unless another lease has done so. */
[[nodiscard]] bool store_create_tasks(store *self, const store_lease *lease, task_range range,
                                      problem *error);

/* Claims up to `max_count` tasks of `range` that are neither leased nor done, and appends them to
 * `tiles` (of size_t). */
[[nodiscard]] bool store_claim_tasks(store *self, const store_lease *lease, task_range range,
                                     size_t max_count, GArray *tiles, problem *error);

typedef struct store_task {
    size_t tile;
    void *bytes;
    size_t size;
} store_task;

/* Stores the outputs of `tasks`, claimed or not. `*saved_count` excludes those that already had
 * one, and is 0 if the lease has ended. */
[[nodiscard]] bool store_save_tasks(store *self, const store_lease *lease, const store_task *tasks,
                                    size_t count, size_t *saved_count, problem *error);

/* Passes each stored task that `is_needed` to `consume`, a corrupt one with nullptr `bytes`. */
typedef struct store_task_reader {
    bool (*is_needed)(void *context, size_t tile);
    void (*consume)(void *context, size_t tile, const void *bytes, size_t size);
    void *context;
} store_task_reader;

[[nodiscard]] bool store_read_tasks(store *self, const char *job, const store_task_reader *reader,
                                    problem *error);

#endif

/* The store keeps datasets, jobs and results in SQLite or in PostgreSQL, with one set of SQL.
 *
 * Every call is thread-safe and may block, so it belongs on the worker pool. A write that succeeds
 * is on disk. A resource of another owner is PROBLEM_NOT_FOUND. While PostgreSQL is down, calls
 * fail with PROBLEM_UNAVAILABLE; on a full disk, or above max_stored_bytes, writes fail with
 * PROBLEM_STORAGE_FULL. Every read verifies a checksum.
 *
 * This header has the read interface for requests. They write through jobs/jobs.h, which also
 * notifies the scheduler and the cache. */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "base/problem.h"
#include "table/table.h"

constexpr int STORE_ID_SIZE = 33;     /* 128 random bits in hexadecimal */
constexpr int STORE_CURSOR_SIZE = 64; /* of a pagination cursor */

typedef struct store store;

typedef struct store_options {
    const char *data_dir;       /* created if absent, and locked */
    const char *database;       /* a PostgreSQL URL, or nullptr for SQLite in data_dir */
    uint64_t max_stored_bytes;  /* of datasets, jobs and models; 0 for no limit */
    unsigned max_queued_jobs;   /* at least 1 */
    unsigned retention_seconds; /* lifetime of ended jobs and unused datasets; 0 for no limit */
    unsigned lease_seconds;     /* timeout for an unresponsive node's work; at least 1 */
} store_options;

[[nodiscard]] store *store_open(const store_options *options, problem *error);
void store_close(store *self);

/* Returns whether the database responds and accepts writes. */
[[nodiscard]] bool store_ping(store *self, problem *error);

/* Logs and reports that a resource, formatted as in "dataset 12ab", is corrupt. Returns false. */
bool store_report_corruption(problem *error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Atomically transfers all resources stored with auth=none to the owner `name`. */
typedef struct store_transfer_counts {
    uint64_t datasets, jobs, models;
} store_transfer_counts;

[[nodiscard]] bool store_assign_unowned(store *self, const char *name,
                                        store_transfer_counts *counts, problem *error);

/* Identifies the request that creates a resource. All strings are valid UTF-8. */
typedef struct store_origin {
    const char *owner;      /* "" for anonymous callers */
    const char *request_id; /* for the log; may be nullptr */
    const char *key;        /* the Idempotency-Key, or nullptr */
    char fingerprint[65];   /* with a key: a hash of the request's route, options and body */
    bool is_create_only;    /* for a model: fail with PRECONDITION_FAILED if the name exists */
} store_origin;

/* Lists are ordered newest first, and omit corrupt records. */
typedef struct store_page {
    const char *cursor;                  /* nullptr for the first page */
    unsigned limit;                      /* at least 1 */
    char next_cursor[STORE_CURSOR_SIZE]; /* set by the call; empty after the last page */
} store_page;

/* Datasets ------------------------------------------------------------------------------------ */

/* Times are microseconds since the Unix epoch. */
typedef struct dataset_record {
    char id[STORE_ID_SIZE];
    rgraph_matrix shape; /* without values */
    size_t encoded_cols; /* see rgraph_encoded_cols() */
    bool has_labels;
    uint64_t bytes;      /* as stored */
    json_t *description; /* table_build_summary(); the cache has the rest */
    int64_t created_at;
} dataset_record;

void dataset_record_free(dataset_record *dataset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(dataset_record, dataset_record_free)

[[nodiscard]] dataset_record *store_get_dataset(store *self, const char *owner, const char *id,
                                                problem *error);

/* Returns an array that owns its dataset_records. */
[[nodiscard]] GPtrArray *store_list_datasets(store *self, const char *owner, store_page *page,
                                             problem *error);

/* Copies the listed `rows`, which must exist, to `values` contiguously, in the dataset's dtype. */
[[nodiscard]] bool store_read_rows(store *self, const dataset_record *dataset, const size_t *rows,
                                   size_t count, void *values, problem *error);

/* Copies a range of the dataset's values: see table_locate_thumbnail(). */
[[nodiscard]] bool store_read_values(store *self, const dataset_record *dataset, size_t offset,
                                     size_t size, void *bytes, problem *error);

/* Jobs ---------------------------------------------------------------------------------------- */

typedef enum job_status {
    JOB_QUEUED,
    JOB_RUNNING,
    JOB_SUCCEEDED, /* this and the later statuses are terminal */
    JOB_FAILED,
    JOB_CANCELED,
    JOB_STATUS_COUNT,
} job_status;

const char *job_status_to_string(job_status status);

/* Returns JOB_STATUS_COUNT if no status has this `name`. */
job_status job_status_from_string(const char *name);

typedef struct job_progress {
    char phase[32];     /* the status's name, unless the job is running */
    double fraction;    /* in [0, 1] */
    double eta_seconds; /* negative if unknown */
} job_progress;

typedef struct job_record {
    char id[STORE_ID_SIZE], dataset[STORE_ID_SIZE];
    char *dataset_name; /* or nullptr */
    job_status status;
    json_t *params; /* every parameter, as the API shows them */
    job_progress progress;
    int64_t created_at, started_at, finished_at; /* 0 until the event occurs */
    problem error;                               /* of a failed job */
    json_t *result;                              /* of a job that succeeded, else nullptr */
    uint64_t review_revision;                    /* see reviews.h */
} job_record;

void job_record_free(job_record *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(job_record, job_record_free)

static inline bool job_has_ended(const job_record *job)
{
    return job->status >= JOB_SUCCEEDED;
}

[[nodiscard]] job_record *store_get_job(store *self, const char *owner, const char *id,
                                        problem *error);

/* Returns an array that owns its job_records. A nullptr `status` or `dataset` matches any. */
[[nodiscard]] GPtrArray *store_list_jobs(store *self, const char *owner, const char *status,
                                         const char *dataset, store_page *page, problem *error);

/* Totals over all owners and nodes. */
typedef struct store_totals {
    uint64_t jobs[JOB_STATUS_COUNT], datasets, bytes;
} store_totals;

[[nodiscard]] bool store_get_totals(store *self, store_totals *totals, problem *error);

#endif

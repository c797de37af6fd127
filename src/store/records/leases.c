/* Job leases: acquisition, renewal and release. work.h describes the design. */
#include "store/internal.h"

constexpr int MAX_RUNNABLE_JOBS = 100; /* per owner, so a long queue does not slow each start */
#define HAS_COORDINATOR "EXISTS (SELECT 1 FROM leases WHERE job = jobs.id AND coordinates = 1)"

static int64_t get_lease_us(const store *self)
{
    return (int64_t)self->options.lease_seconds * G_USEC_PER_SEC;
}

static void report_lease_lost(db_session *session)
{
    db_fail(session, PROBLEM_CONFLICT,
            "The job has ended, or its lease has moved to another node.");
}

#define FAIL_JOBS                                                                                  \
    "UPDATE jobs SET status = 'failed', finished_at = now_us(),"                                   \
    " error_type = $1, error_detail = $2"

static void clear_runnable_job(void *entry)
{
    runnable_job *runnable = entry;
    json_decref(runnable->params);
    g_free(runnable->owner);
}

static runnable_job read_runnable_job(db_session *session)
{
    runnable_job runnable = {.needs_coordinator = db_get_int(session, 2),
                             .lease_count = (unsigned)db_get_int(session, 3),
                             .crash_count = (unsigned)db_get_int(session, 4),
                             .shape = row_read_shape(session, 5),
                             .created_at = db_get_int(session, 8),
                             .run_seconds = db_get_real(session, 9),
                             .memory_retry_count = (unsigned)db_get_int(session, 11),
                             .owner = g_strdup(db_get_text(session, 12)),
                             .encoded_cols = (size_t)db_get_int(session, 13),
                             .bytes = (uint64_t)db_get_int(session, 14),
                             .has_labels = db_get_int(session, 15)};
    row_copy_id(session, 0, runnable.job);
    row_copy_id(session, 1, runnable.dataset);
    runnable.params =
        row_decode_json_seeded(session, 10, row_compute_job_seed(runnable.job, runnable.dataset));
    return runnable;
}

static void fail_damaged_jobs(job_changes *changes, GArray *runnables)
{
    for (unsigned i = runnables->len; i-- > 0;) {
        const runnable_job *runnable = &g_array_index(runnables, runnable_job, i);
        if (runnable->params)
            continue;
        problem corruption;
        store_report_corruption(&corruption, "job %s", runnable->job);
        db_run(
            changes->session, FAIL_JOBS " WHERE id = $3 AND finished_at IS NULL" RETURNING_CHANGED,
            TEXT(problem_get_type(corruption.kind)), TEXT(corruption.detail), TEXT(runnable->job));
        job_changes_record(changes);
        g_array_remove_index(runnables, i);
    }
}

GArray *store_list_runnable_jobs(store *self, problem *error)
{
    g_autoptr(GArray) runnables = g_array_new(false, false, sizeof(runnable_job));
    g_array_set_clear_func(runnables, clear_runnable_job);
    job_changes changes = job_changes_start(self, error);
    /* Helpers may join from the start, since they must compute the earlier phases too. */
    db_run(changes.session,
           "WITH runnable AS (SELECT id,"
           "  ROW_NUMBER() OVER (PARTITION BY owner ORDER BY created_at) AS place"
           "  FROM jobs WHERE finished_at IS NULL"
           "  AND (NOT " HAS_COORDINATOR " OR $1 = 1 AND crashes = 0 AND"
           "   (NOT EXISTS (SELECT 1 FROM tasks WHERE job = jobs.id) OR EXISTS"
           "    (SELECT 1 FROM tasks WHERE job = jobs.id AND lease IS NULL AND done = 0))))"
           " SELECT jobs.id, dataset, NOT " HAS_COORDINATOR ","
           " (SELECT COUNT(*) FROM leases WHERE job = jobs.id), crashes, row_count, col_count,"
           " dtype, jobs.created_at, run_seconds, params, outgrown, jobs.owner,"
           " COALESCE(encoded_cols, col_count), datasets.bytes, has_labels"
           " FROM runnable JOIN jobs ON jobs.id = runnable.id"
           " JOIN datasets ON datasets.id = dataset WHERE place <= $2 ORDER BY jobs.created_at",
           INT(store_is_shared(self)), INT(MAX_RUNNABLE_JOBS));
    while (db_next_row(changes.session)) {
        runnable_job runnable = read_runnable_job(changes.session);
        g_array_append_val(runnables, runnable);
    }
    fail_damaged_jobs(&changes, runnables);
    return job_changes_end(&changes) ? g_steal_pointer(&runnables) : nullptr;
}

bool store_acquire_lease(store *self, const store_lease *lease, bool is_coordinator, problem *error)
{
    job_changes changes = job_changes_start(self, error);
    db_begin(changes.session, DB_VOLATILE);
    if (!db_find(changes.session,
                 "INSERT INTO leases (id, job, coordinates, node, lease_until)"
                 " SELECT $1, id, $3, $4, now_us() + $5 FROM jobs WHERE id = $2"
                 " AND finished_at IS NULL AND ($3 = 0) = " HAS_COORDINATOR " RETURNING id",
                 TEXT(lease->id), TEXT(lease->job), INT(is_coordinator), TEXT(self->node_id),
                 INT(get_lease_us(self))))
        report_lease_lost(changes.session);
    db_run(changes.session,
           "UPDATE jobs SET status = 'running', phase = NULL,"
           " started_at = COALESCE(started_at, now_us())"
           " WHERE id = $1 AND status = 'queued'" RETURNING_CHANGED,
           TEXT(lease->job));
    job_changes_record(&changes);
    return job_changes_end(&changes);
}

bool store_promote_lease(store *self, const store_lease *lease, problem *error)
{
    db_session *session = db_start(self->database, error);
    db_begin(session, DB_VOLATILE);
    if (!db_find(session,
                 "UPDATE leases SET coordinates = 1 WHERE id = $1"
                 " AND job IN (SELECT id FROM jobs WHERE id = $2 AND NOT " HAS_COORDINATOR ")"
                 " RETURNING id",
                 TEXT(lease->id), TEXT(lease->job)))
        report_lease_lost(session);
    return db_end(session);
}

bool store_renew_lease(store *self, const store_lease *lease, bool *is_coordinator, problem *error)
{
    db_session *session = db_start(self->database, error);
    if (db_find(session,
                "UPDATE leases SET lease_until = now_us() + $2 WHERE id = $1 RETURNING coordinates",
                TEXT(lease->id), INT(get_lease_us(self))))
        *is_coordinator = db_get_int(session, 0);
    else
        report_lease_lost(session);
    return db_end(session);
}

bool store_report_progress(store *self, const store_lease *lease, const job_progress *progress,
                           double run_seconds, problem *error)
{
    db_session *session = db_start(self->database, error);
    /* A resumed job repeats its early phases, but its reported fraction must not decrease. */
    db_run(session,
           "UPDATE jobs SET phase = $3, run_seconds = $6,"
           " fraction = CASE WHEN fraction > $4 THEN fraction ELSE $4 END,"
           " eta_seconds = CASE WHEN fraction > $4 THEN -1 ELSE $5 END"
           " WHERE id = $2 AND status = 'running' AND EXISTS (SELECT 1 FROM leases WHERE id = $1)",
           TEXT(lease->id), TEXT(lease->job), TEXT(progress->phase), REAL(progress->fraction),
           REAL(progress->eta_seconds), REAL(run_seconds));
    return db_end(session);
}

/* Opens the transaction that ends a lease, and fails it if the lease has ended already. */
static void end_lease(db_session *session, const store_lease *lease, db_durability durability)
{
    db_begin(session, durability);
    if (!db_find(session, "DELETE FROM leases WHERE id = $1 RETURNING id", TEXT(lease->id)))
        report_lease_lost(session);
}

static void requeue_unleased(job_changes *changes)
{
    db_run(changes->session,
           "UPDATE jobs SET status = 'queued' WHERE finished_at IS NULL AND status = 'running'"
           " AND NOT EXISTS (SELECT 1 FROM leases WHERE job = jobs.id)" RETURNING_CHANGED);
    job_changes_record(changes);
}

bool store_release_lease(store *self, const store_lease *lease, unsigned memory_retry_count,
                         problem *error)
{
    job_changes changes = job_changes_start(self, error);
    end_lease(changes.session, lease, DB_DURABLE); /* if lost, it would count as a crash */
    db_run(changes.session, "UPDATE jobs SET outgrown = $2 WHERE id = $1 AND outgrown < $2",
           TEXT(lease->job), INT(memory_retry_count));
    requeue_unleased(&changes);
    return job_changes_end(&changes);
}

bool store_fail_job(store *self, const store_lease *lease, const problem *failure, problem *error)
{
    job_changes changes = job_changes_start(self, error);
    end_lease(changes.session, lease, DB_DURABLE);
    db_run(changes.session, FAIL_JOBS " WHERE id = $3" RETURNING_CHANGED,
           TEXT(problem_get_type(failure->kind)), TEXT(failure->detail), TEXT(lease->job));
    job_changes_record(&changes);
    return job_changes_end(&changes);
}

bool store_complete_job(store *self, const store_lease *lease, const rgraph_result *result,
                        const json_t *summary, problem *error)
{
    job_changes changes = job_changes_start(self, error);
    blob_writer writer = blob_start(self, changes.session, 0);
    rgraph_status status = rgraph_result_save(result, blob_write, &writer);
    if (status != RGRAPH_OK)
        db_fail(changes.session, PROBLEM_INTERNAL, "The result cannot be saved: %s.",
                rgraph_status_message(status));
    blob_flush(&writer);

    g_autofree char *text = row_encode_json(summary);
    end_lease(changes.session, lease, DB_DURABLE);
    blob_attach(&writer, BLOB_RESULT, lease->job);
    db_run(changes.session,
           "UPDATE jobs SET status = 'succeeded', finished_at = now_us(), fraction = 1,"
           " summary = $2, bytes = bytes + LENGTH($2) WHERE id = $1" RETURNING_CHANGED,
           TEXT(lease->job), TEXT(text));
    job_changes_record(&changes);
    bool ok = job_changes_end(&changes);
    if (!ok)
        blob_abandon(&writer);
    return ok;
}

static void reap_dead_leases(job_changes *changes)
{
    db_session *session = changes->session;
    g_autoptr(GPtrArray) crashed = g_ptr_array_new_with_free_func(g_free);
    db_begin(session, DB_DURABLE);
    db_run(session, "DELETE FROM leases WHERE " NODE_IS_DEAD " RETURNING job, coordinates",
           NODE_VALUES(changes->store));
    while (db_next_row(session))
        if (db_get_int(session, 1))
            g_ptr_array_add(crashed, g_strdup(db_get_text(session, 0)));
    for (unsigned i = 0; i < crashed->len; i++)
        db_run(session, "UPDATE jobs SET crashes = crashes + 1 WHERE id = $1",
               TEXT(crashed->pdata[i]));

    db_run(session, FAIL_JOBS " WHERE finished_at IS NULL AND crashes >= $3" RETURNING_CHANGED,
           TEXT(problem_get_type(PROBLEM_JOB_FAILED)),
           TEXT("The process crashed or was killed three times in a row while it ran this job, so "
                "the job is not retried. The typical cause is insufficient memory."),
           INT(STORE_MAX_CRASHES));
    job_changes_record(changes);
    requeue_unleased(changes);
}

bool store_reap_leases(store *self, problem *error)
{
    job_changes changes = job_changes_start(self, error);
    if (db_find(changes.session, "SELECT 1 FROM leases WHERE " NODE_IS_DEAD " LIMIT 1",
                NODE_VALUES(self)))
        reap_dead_leases(&changes);
    return job_changes_end(&changes);
}

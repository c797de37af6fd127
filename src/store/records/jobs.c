/* The job operations of an owner: add, read, cancel and delete. See also leases.c. */
#include "store/internal.h"

#define SELECT_JOB                                                                                 \
    "SELECT id, created_at, started_at, finished_at, dataset, dataset_name, status,"               \
    " params, phase, fraction, eta_seconds, error_type, error_detail, summary,"                    \
    " (SELECT revision FROM reviews WHERE job = jobs.id) FROM jobs"

enum {
    COLUMN_ID,
    COLUMN_CREATED,
    COLUMN_STARTED,
    COLUMN_FINISHED,
    COLUMN_DATASET,
    COLUMN_DATASET_NAME,
    COLUMN_STATUS,
    COLUMN_PARAMS,
    COLUMN_PHASE,
    COLUMN_FRACTION,
    COLUMN_ETA,
    COLUMN_ERROR_TYPE,
    COLUMN_ERROR_DETAIL,
    COLUMN_SUMMARY,
    COLUMN_REVIEW_REVISION,
};

void job_record_free(job_record *job)
{
    if (!job)
        return;
    g_free(job->dataset_name);
    json_decref(job->params);
    json_decref(job->result);
    g_free(job);
}

static job_progress read_progress(db_session *session, job_status status)
{
    job_progress progress = {.fraction = db_get_real(session, COLUMN_FRACTION), .eta_seconds = -1};
    const char *phase = status == JOB_RUNNING ? db_get_text(session, COLUMN_PHASE) : nullptr;
    g_strlcpy(progress.phase, phase ? phase : job_status_to_string(status), sizeof progress.phase);
    if (phase)
        progress.eta_seconds = db_get_real(session, COLUMN_ETA);
    if (status == JOB_SUCCEEDED)
        progress.eta_seconds = 0;
    return progress;
}

/* Returns nullptr if the row is corrupt. */
static void *read_job(db_session *session)
{
    job_status status = job_status_from_string(db_get_text(session, COLUMN_STATUS));
    if (status == JOB_STATUS_COUNT)
        return nullptr;
    job_record *job = g_new(job_record, 1);
    *job = (job_record){.created_at = db_get_int(session, COLUMN_CREATED),
                        .started_at = db_get_int(session, COLUMN_STARTED),
                        .finished_at = db_get_int(session, COLUMN_FINISHED),
                        .dataset_name = g_strdup(db_get_text(session, COLUMN_DATASET_NAME)),
                        .status = status,
                        .progress = read_progress(session, status),
                        .result = row_decode_json(session, COLUMN_SUMMARY),
                        .review_revision = db_get_int(session, COLUMN_REVIEW_REVISION)};
    row_copy_id(session, COLUMN_ID, job->id);
    row_copy_id(session, COLUMN_DATASET, job->dataset);
    job->params =
        row_decode_json_seeded(session, COLUMN_PARAMS, row_compute_job_seed(job->id, job->dataset));
    if (status == JOB_FAILED) {
        bool is_storage_full = g_strcmp0(db_get_text(session, COLUMN_ERROR_TYPE),
                                         problem_get_type(PROBLEM_STORAGE_FULL)) == 0;
        problem_set(&job->error, is_storage_full ? PROBLEM_STORAGE_FULL : PROBLEM_JOB_FAILED, "%s",
                    db_get_text(session, COLUMN_ERROR_DETAIL));
    }
    if (!job->params || (status == JOB_SUCCEEDED && !job->result))
        g_clear_pointer(&job, job_record_free);
    return job;
}

static void report_not_found(db_session *session, const char *id)
{
    db_fail(session, PROBLEM_NOT_FOUND, "There is no job %.64s.", id);
}

static job_record *find_job(db_session *session, const char *owner, const char *id)
{
    if (!db_find(session, SELECT_JOB " WHERE id = $1 AND owner = $2", row_bind_id(id),
                 TEXT(owner))) {
        report_not_found(session, id);
        return nullptr;
    }
    job_record *job = read_job(session);
    if (!job)
        row_report_corruption(session, "job", id);
    return job;
}

job_record *store_get_job(store *self, const char *owner, const char *id, problem *error)
{
    db_session *session = db_start(self->database, error);
    g_autoptr(job_record) job = find_job(session, owner, id);
    return db_end(session) ? g_steal_pointer(&job) : nullptr;
}

GPtrArray *store_list_jobs(store *self, const char *owner, const char *status, const char *dataset,
                           store_page *page, problem *error)
{
    row_list list = {
        .sql = SELECT_JOB ROW_PAGE(" AND status = COALESCE($5, status)"
                                   " AND dataset = COALESCE($6, dataset)"),
        .filters = {TEXT(status), TEXT(dataset)},
        .read = read_job,
        .free = (GDestroyNotify)job_record_free,
    };
    return row_read_page(self, &list, owner, page, error);
}

bool store_job_is_unfinished(store *self, const char *id, bool *unfinished, problem *error)
{
    db_session *session = db_start(self->database, error);
    *unfinished = db_find(session, "SELECT 1 FROM jobs WHERE id = $1 AND finished_at IS NULL",
                          row_bind_id(id));
    return db_end(session);
}

/* A full queue still accepts a job from an owner with less than an equal fraction of it, up to
 * twice max_queued_jobs. So a single owner can use the whole queue, but cannot starve another. */
static void check_queue_limit(const store *self, db_session *session, const char *owner)
{
    int64_t limit = self->options.max_queued_jobs, total_count = 0, own_count = 0, owner_count = 1;
    db_run(session, "SELECT owner, COUNT(*) FROM jobs WHERE finished_at IS NULL"
                    " AND status = 'queued' GROUP BY owner");
    while (db_next_row(session)) {
        total_count += db_get_int(session, 1);
        if (g_strcmp0(db_get_text(session, 0), owner) == 0)
            own_count = db_get_int(session, 1);
        else
            owner_count++;
    }
    if (total_count >= limit && (own_count * owner_count >= limit || total_count >= 2 * limit))
        db_fail(session, PROBLEM_QUEUE_FULL,
                "The queue is at its limit of %d jobs (max_queued_jobs). Try again later.",
                (int)limit);
}

/* Returns false if the request is rejected, or replays an earlier one, whose job id is put in
 * `id`. */
static bool admit_job(const store *self, db_session *session, const store_origin *origin,
                      char id[STORE_ID_SIZE])
{
    if (row_find_replay(session,
                        "SELECT id, fingerprint FROM jobs WHERE owner = $1 AND request_key = $2",
                        origin, id))
        return false;
    check_queue_limit(self, session, origin->owner);
    usage_check_limit(self, session, 0); /* a result may exceed the limit; later jobs fail */
    return db_is_ok(session);
}

static void insert_job(job_changes *changes, const store_origin *origin, const char *id,
                       const char *dataset, const json_t *params)
{
    g_autofree char *text = row_encode_json_seeded(params, row_compute_job_seed(id, dataset));
    db_run(changes->session,
           "INSERT INTO jobs (id, owner, created_at, request_key, fingerprint, request_id, dataset,"
           " dataset_name, params, bytes, status) SELECT $1, owner, now_us(), $3, $4, $5, id, name,"
           " $7, LENGTH($7), 'queued' FROM datasets WHERE id = $6 AND owner = $2" RETURNING_CHANGED,
           TEXT(id), TEXT(origin->owner), TEXT(origin->key),
           TEXT(origin->key ? origin->fingerprint : nullptr), TEXT(origin->request_id),
           row_bind_id(dataset), TEXT(text));
    if (!job_changes_record(changes))
        dataset_report_not_found(changes->session, dataset);
    const char *source_job = json_string_value(json_object_get(params, "reviews_from"));
    if (source_job)
        reviews_copy(changes->session, origin->owner, source_job, id);
}

job_record *store_add_job(store *self, const store_origin *origin, const char *dataset,
                          const table *parsed, const json_t *params, problem *error)
{
    char id[STORE_ID_SIZE];
    store_generate_id(id);
    job_changes changes = job_changes_start(self, error);
    dataset_writer writer = {};
    /* The first admission avoids a needless write. */
    bool is_new = !parsed || admit_job(self, changes.session, origin, id);
    if (is_new) {
        if (parsed)
            writer = dataset_write(self, changes.session, parsed);
        db_begin(changes.session, DB_DURABLE);
        is_new = admit_job(self, changes.session, origin, id);
    }
    if (is_new && parsed)
        dataset_insert(&writer, &(store_origin){.owner = origin->owner}, dataset, parsed, true);
    if (is_new)
        insert_job(&changes, origin, id, dataset, params);
    g_autoptr(job_record) job = find_job(changes.session, origin->owner, id);
    changes.created_job = id;
    bool ok = job_changes_end(&changes);
    if (!ok || !is_new)
        dataset_abandon(&writer);
    return ok ? g_steal_pointer(&job) : nullptr;
}

job_record *store_cancel_job(store *self, const char *owner, const char *id, problem *error)
{
    job_changes changes = job_changes_start(self, error);
    db_begin(changes.session, DB_DURABLE);
    db_run(changes.session,
           "UPDATE jobs SET status = 'canceled', finished_at = now_us()"
           " WHERE id = $1 AND owner = $2 AND finished_at IS NULL" RETURNING_CHANGED,
           row_bind_id(id), TEXT(owner));
    job_changes_record(&changes);
    g_autoptr(job_record) job = find_job(changes.session, owner, id);
    if (job && job->status != JOB_CANCELED)
        db_fail(changes.session, PROBLEM_CONFLICT,
                "The job has already %s, so there is nothing to cancel.",
                job_status_to_string(job->status));
    return job_changes_end(&changes) ? g_steal_pointer(&job) : nullptr;
}

bool store_delete_job(store *self, const char *owner, const char *id, char dataset[STORE_ID_SIZE],
                      problem *error)
{
    dataset[0] = '\0';
    job_changes changes = job_changes_start(self, error);
    db_begin(changes.session, DB_DURABLE);
    if (db_find(changes.session,
                "DELETE FROM datasets WHERE lasts_with_jobs = 1"
                " AND id = (SELECT dataset FROM jobs WHERE id = $1 AND owner = $2)"
                " AND NOT EXISTS (SELECT 1 FROM jobs WHERE dataset = datasets.id AND id <> $1)"
                " RETURNING id",
                row_bind_id(id), TEXT(owner)))
        row_copy_id(changes.session, 0, dataset);
    db_run(changes.session, "DELETE FROM jobs WHERE id = $1 AND owner = $2" RETURNING_DELETED,
           row_bind_id(id), TEXT(owner));
    if (!job_changes_record(&changes))
        report_not_found(changes.session, id);
    return job_changes_end(&changes);
}

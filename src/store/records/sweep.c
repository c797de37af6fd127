/* Garbage collection. A delete removes only a resource's row, which is fast. The sweep removes its
 * bulk data, in steps short enough for other writers to interleave. Each step checks before it
 * writes, so an idle store is only read. Any number of nodes may sweep concurrently. */
#include "base/log.h"
#include "store/blobs/files.h"
#include "store/internal.h"

#include <errno.h>

#define EXPIRED_JOBS "SELECT id FROM jobs WHERE finished_at < now_us() - $1 LIMIT 100"
#define EXPIRED_DATASETS                                                                           \
    "SELECT id FROM datasets WHERE created_at < now_us() - $1"                                     \
    " AND NOT EXISTS (SELECT 1 FROM jobs WHERE dataset = datasets.id) LIMIT 100"
#define BLOB_ABANDONED                                                                             \
    BLOB_UNATTACHED " AND lease_until IS NOT NULL AND (lease_until < now_us() OR " NODE_IS_DEAD ")"

static bool delete_expired(job_changes *changes)
{
    db_session *session = changes->session;
    db_value max_age = INT((int64_t)changes->store->options.retention_seconds * G_USEC_PER_SEC);
    if (!max_age.integer ||
        (!db_find(session, EXPIRED_JOBS, max_age) && !db_find(session, EXPIRED_DATASETS, max_age)))
        return false;
    db_begin(session, DB_DURABLE); /* before their files are removed */
    db_run(session, "DELETE FROM jobs WHERE id IN (" EXPIRED_JOBS ")" RETURNING_DELETED, max_age);
    job_changes_record(changes);
    db_run(session, "DELETE FROM datasets WHERE id IN (" EXPIRED_DATASETS ")", max_age);
    return true;
}

static bool end_blob_leases(const store *self, db_session *session)
{
    if (!db_find(session, "SELECT 1 FROM blobs WHERE " BLOB_ABANDONED " LIMIT 1",
                 NODE_VALUES(self)))
        return false;
    db_run(session, "UPDATE blobs SET lease_until = NULL WHERE " BLOB_ABANDONED, NODE_VALUES(self));
    return true;
}

static bool drop_blob(const store *self, db_session *session)
{
    char blob[STORE_ID_SIZE];
    if (!db_find(session,
                 "SELECT id FROM blobs WHERE " BLOB_UNATTACHED " AND lease_until IS NULL LIMIT 1"))
        return false;
    row_copy_id(session, 0, blob);
    if (self->blobs_fd >= 0 && !files_remove(self->blobs_fd, blob))
        db_fail_errno(session, "remove a file in the data directory");
    if (!db_find(session,
                 "DELETE FROM pieces WHERE blob = $1 AND place IN (SELECT place FROM pieces"
                 " WHERE blob = $1 LIMIT 8 FOR UPDATE SKIP LOCKED) RETURNING place",
                 TEXT(blob)))
        db_run(session, "DELETE FROM blobs WHERE id = $1", TEXT(blob));
    return true;
}

static bool drop_tasks(db_session *session)
{
    char job[STORE_ID_SIZE];
    if (!db_find(session, "SELECT job FROM (SELECT DISTINCT job FROM tasks) AS tasked WHERE NOT"
                          " EXISTS (SELECT 1 FROM jobs WHERE id = job AND finished_at IS NULL)"
                          " LIMIT 1"))
        return false;
    row_copy_id(session, 0, job);
    return db_find(session,
                   "DELETE FROM tasks WHERE job = $1 AND tile IN (SELECT tile FROM tasks"
                   " WHERE job = $1 LIMIT 128 FOR UPDATE SKIP LOCKED) RETURNING tile",
                   TEXT(job));
}

bool sweep_orphan_files(store *self, problem *error)
{
    g_autoptr(GPtrArray) ids = files_list(self->blobs_fd);
    db_session *session = db_start(self->database, error);
    for (unsigned i = 0; i < ids->len; i++)
        if (!db_find(session, "SELECT 1 FROM blobs WHERE id = $1", TEXT(ids->pdata[i])) &&
            db_is_ok(session) && !files_remove(self->blobs_fd, ids->pdata[i]))
            log_event(LOG_LEVEL_WARNING, "sweep_failed", "{s:s}", "cause", g_strerror(errno));
    return db_end(session);
}

bool store_sweep(store *self, bool *has_more, problem *error)
{
    /* Maintenance runs first, in its own session: on a full disk, it frees space for the rest. */
    db_session *session = db_start(self->database, error);
    *has_more = db_run_maintenance(session);
    bool maintenance_ok = db_end(session);

    job_changes changes = job_changes_start(self, error);
    *has_more |= end_blob_leases(self, changes.session);
    *has_more |= drop_blob(self, changes.session);
    *has_more |= drop_tasks(changes.session);
    *has_more |= delete_expired(&changes);
    return job_changes_end(&changes) && maintenance_ok;
}

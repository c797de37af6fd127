/* Storage usage, and its limit max_stored_bytes. */
#include "store/internal.h"

/* Sums all data whose size depends on user input, including writes in progress. Deleted data does
 * not count, even before the sweep removes it. */
static uint64_t query_stored_bytes(db_session *session)
{
    bool found = db_find(
        session, "SELECT CAST(SUM(bytes) AS BIGINT) FROM ("
                 " SELECT SUM(bytes) AS bytes FROM blobs"
                 "  WHERE lease_until IS NOT NULL OR NOT (" BLOB_UNATTACHED ")"
                 " UNION ALL SELECT SUM(LENGTH(summary)) FROM datasets"
                 " UNION ALL SELECT SUM(bytes) FROM jobs"
                 " UNION ALL SELECT SUM(bytes) FROM reviews"
                 " UNION ALL SELECT SUM(LENGTH(description)) FROM model_versions"
                 " UNION ALL SELECT SUM(LENGTH(bytes)) FROM tasks"
                 "  WHERE job IN (SELECT id FROM jobs WHERE finished_at IS NULL)) AS parts");
    return found ? (uint64_t)db_get_int(session, 0) : 0;
}

void usage_check_limit(const store *self, db_session *session, uint64_t extra_bytes)
{
    uint64_t limit = self->options.max_stored_bytes;
    if (limit && query_stored_bytes(session) + extra_bytes > limit)
        db_fail(session, PROBLEM_STORAGE_FULL,
                "The store would exceed its limit of %" G_GUINT64_FORMAT
                " bytes (max_stored_bytes). Delete jobs, datasets and models that are no longer "
                "needed.",
                limit);
}

bool store_get_totals(store *self, store_totals *totals, problem *error)
{
    *totals = (store_totals){};
    db_session *session = db_start(self->database, error);
    db_run(session, "SELECT status, COUNT(*) FROM jobs GROUP BY status");
    while (db_next_row(session)) {
        job_status status = job_status_from_string(db_get_text(session, 0));
        if (status < JOB_STATUS_COUNT)
            totals->jobs[status] = (uint64_t)db_get_int(session, 1);
    }
    if (db_find(session, "SELECT COUNT(*) FROM datasets"))
        totals->datasets = (uint64_t)db_get_int(session, 0);
    totals->bytes = query_stored_bytes(session);
    return db_end(session);
}

#include "store/reviews.h"

#include "base/budget.h"
#include "store/internal.h"

constexpr int TREE_BYTES_PER_BYTE = 20; /* memory of the parsed entries, per byte of their text */

void stored_reviews_clear(stored_reviews *reviews)
{
    g_clear_pointer(&reviews->entries, json_decref);
    budget_release(&reviews->reserved_bytes);
}

bool store_get_reviews(store *self, const char *job, stored_reviews *reviews, problem *error)
{
    db_session *session = db_start(self->database, error);
    problem rejection;
    if (!db_find(session, "SELECT revision, entries, bytes FROM reviews WHERE job = $1", TEXT(job)))
        reviews->entries = json_array();
    else if (!budget_reserve(&reviews->reserved_bytes, TREE_BYTES_PER_BYTE * db_get_int(session, 2),
                             &rejection))
        db_fail(session, rejection.kind, "%s", rejection.detail);
    else if (!(reviews->entries = row_decode_json(session, 1)))
        row_report_corruption(session, "the reviews of job", job);
    else
        reviews->revision = db_get_int(session, 0);
    return db_end(session);
}

bool store_put_reviews(store *self, const char *job, const stored_reviews *reviews, bool *is_stale,
                       problem *error)
{
    g_autofree char *text = row_encode_json(reviews->entries);
    size_t size = strlen(text);
    if (size > STORE_MAX_REVIEW_BYTES)
        return problem_set(error, PROBLEM_TOO_LARGE,
                           "The job's reviews would take %zu bytes, and the limit is %zu.", size,
                           STORE_MAX_REVIEW_BYTES);
    db_session *session = db_start(self->database, error);
    db_begin(session, DB_DURABLE);
    if (!db_find(session,
                 "SELECT revision, reviews.bytes FROM jobs LEFT JOIN reviews ON job = id"
                 " WHERE id = $1",
                 TEXT(job)))
        db_fail(session, PROBLEM_NOT_FOUND, "The job has just been deleted.");
    *is_stale = db_is_ok(session) && (uint64_t)db_get_int(session, 0) != reviews->revision;
    if (!db_is_ok(session) || *is_stale)
        return db_end(session);
    size_t previous_size = db_get_int(session, 1);
    if (size > previous_size)
        usage_check_limit(self, session, size - previous_size);
    db_run(session,
           "INSERT INTO reviews VALUES ($1, $2, $3, $4) ON CONFLICT (job)"
           " DO UPDATE SET revision = $2, bytes = $3, entries = $4",
           TEXT(job), INT(reviews->revision + 1), INT(size), TEXT(text));
    return db_end(session);
}

void reviews_copy(db_session *session, const char *owner, const char *source_job, const char *job)
{
    if (!db_find(session, "SELECT 1 FROM jobs WHERE id = $1 AND owner = $2",
                 row_bind_id(source_job), TEXT(owner)))
        db_fail(session, PROBLEM_NOT_FOUND, "There is no job %.64s to take reviews_from.",
                source_job);
    db_run(session, "INSERT INTO reviews SELECT $1, 1, bytes, entries FROM reviews WHERE job = $2",
           TEXT(job), row_bind_id(source_job));
}

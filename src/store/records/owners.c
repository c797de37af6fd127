/* Transfers the resources stored with auth=none, whose owner is "", to a named owner. */
#include "store/internal.h"

#define TRANSFER_OWNER(table) "UPDATE " table " SET owner = $1 WHERE owner = '' RETURNING id"

/* If the new owner has used the same Idempotency-Key, it keeps referring to that owner's
 * request. */
#define DROP_CONFLICTING_KEYS(table)                                                               \
    "UPDATE " table " SET request_key = NULL WHERE owner = '' AND request_key IN"                  \
    " (SELECT request_key FROM " table " WHERE owner = $1)"

static uint64_t count_rows(db_session *session, const char *sql, const char *name)
{
    uint64_t count = 0;
    for (db_run(session, sql, TEXT(name)); db_next_row(session);)
        count++;
    return count;
}

bool store_assign_unowned(store *self, const char *name, store_transfer_counts *counts,
                          problem *error)
{
    g_assert(*name);
    db_session *session = db_start(self->database, error);
    db_begin(session, DB_DURABLE);
    if (db_find(session,
                "SELECT name FROM models WHERE owner = ''"
                " AND name IN (SELECT name FROM models WHERE owner = $1)",
                TEXT(name)))
        db_fail(session, PROBLEM_CONFLICT,
                "%s already has a model called %s, so nothing was transferred. Export that "
                "model, import it under another name, and delete it first.",
                name, db_get_text(session, 0));
    db_run(session, DROP_CONFLICTING_KEYS("datasets"), TEXT(name));
    db_run(session, DROP_CONFLICTING_KEYS("jobs"), TEXT(name));
    counts->datasets = count_rows(session, TRANSFER_OWNER("datasets"), name);
    counts->jobs = count_rows(session, TRANSFER_OWNER("jobs"), name);
    counts->models = count_rows(session, TRANSFER_OWNER("models"), name);
    return db_end(session);
}

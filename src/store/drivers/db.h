/* A common SQL interface to SQLite and PostgreSQL.
 *
 * A session borrows a connection and runs one statement at a time. Its first error is sticky: later
 * statements do nothing and return no rows, so a caller checks once, at db_end().
 *
 * Statements use the common subset of the two dialects, with $1 for a parameter, plus now_us() for
 * the database's clock and FOR UPDATE SKIP LOCKED, which the SQLite driver removes. Transactions
 * are serialized on both databases, so the logic inside them is free of races. */
#ifndef STORE_DRIVERS_DB_H
#define STORE_DRIVERS_DB_H

#include "base/problem.h"

#include <stdint.h>

#define DB_FILE_NAME "rgraph.db"

typedef struct db db;
typedef struct db_session db_session;

typedef enum db_type {
    DB_END,
    DB_INT,
    DB_REAL,
    DB_TEXT,
    DB_BYTES,
} db_type;

typedef struct db_value {
    db_type type;
    int64_t integer;
    double real;
    const void *bytes; /* also for text; nullptr for SQL NULL */
    size_t size;
} db_value;

#define INT(value) ((db_value){.type = DB_INT, .integer = (int64_t)(value)})
#define REAL(value) ((db_value){.type = DB_REAL, .real = (value)})
#define TEXT(value) ((db_value){.type = DB_TEXT, .bytes = (value)})
#define BYTES(value, length) ((db_value){.type = DB_BYTES, .bytes = (value), .size = (length)})

/* Opens PostgreSQL at `url`, or SQLite in `directory` if `url` is nullptr. PostgreSQL aborts a
 * transaction that has been idle for `stall_seconds`, since it blocks all others. */
[[nodiscard]] db *db_open(const char *directory, const char *url, unsigned stall_seconds,
                          problem *error);
void db_close(db *database);

/* Returns whether other processes may use the database too. */
bool db_is_shared(const db *database);

/* Never returns nullptr. The session reports its first failure in `error`. */
db_session *db_start(db *database, problem *error);

/* Commits or rolls back an open transaction, and releases the connection. Returns false if the
 * session has failed. */
[[nodiscard]] bool db_end(db_session *session);

/* Every write survives a process crash. Only a DB_DURABLE transaction is guaranteed to survive a
 * machine crash, and it makes all earlier writes durable too. An autocommit statement is
 * volatile. */
typedef enum db_durability {
    DB_VOLATILE,
    DB_DURABLE,
} db_durability;

void db_begin(db_session *session, db_durability durability);
void db_commit(db_session *session);

/* Like db_commit(). If the connection is lost during the commit, the outcome is unknown, and the
 * error names the `resource_type` and `id` that the transaction was to create. */
void db_commit_resource(db_session *session, const char *resource_type, const char *id);

/* db_run(session, sql, values...). `sql` must be a literal: its address identifies the prepared
 * statement. db_find() also steps to the first row, and returns whether there is one. */
#define db_run(session, ...) db_run_values(session, __VA_ARGS__, (db_value){.type = DB_END})
#define db_find(session, ...) (db_run(session, __VA_ARGS__), db_next_row(session))
void db_run_values(db_session *session, const char *sql, ...);
bool db_next_row(db_session *session);

/* Columns of the current row, valid until the next step or statement. NULL reads as 0 or
 * nullptr. */
db_value db_get_column(db_session *session, int column);
int64_t db_get_int(db_session *session, int column);
double db_get_real(db_session *session, int column);
const char *db_get_text(db_session *session, int column);

/* Runs several statements, which take no parameters and return no rows. */
void db_run_script(db_session *session, const char *script);

/* Fails the session with the caller's error, unless it has failed already. */
void db_fail(db_session *session, problem_kind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
void db_fail_errno(db_session *session, const char *action);
bool db_is_ok(const db_session *session);

/* Fails the session unless a bulk write of `bytes` leaves enough disk space for a delete. */
void db_require_space(db_session *session, size_t bytes);

/* Fails the session if the database currently rejects writes. Writes nothing itself. */
void db_require_writable(db_session *session);

/* Runs one bounded step of checkpointing or vacuuming. Returns whether more work remains. */
bool db_run_maintenance(db_session *session);

/* Sends `message` to the listeners of all processes on commit. Delivery is not guaranteed. */
void db_notify(db_session *session, const char *message);

/* Passes notifications to `listener` on a dedicated thread, until called again with nullptr. */
typedef void db_listener(void *context, const char *message);
void db_listen(db *database, db_listener *listener, void *context);

#endif

/* Sessions and the connection pool. A thread has one session at a time, so the thread count bounds
 * the connection count. */
#include "base/lock.h"
#include "base/periodic_timer.h"
#include "store/drivers/driver.h"

#include <errno.h>
#include <string.h>

constexpr int MAX_IDLE_CONNECTIONS = 8;
constexpr double POOL_TIMEOUT_SECONDS = 3.0;

struct db {
    const db_driver *driver;
    void *state;
    pthread_mutex_t lock; /* guards the fields below */
    pthread_cond_t returned;
    GQueue idle;
    unsigned borrowed_count;
};

struct db_session {
    db *database;
    const db_driver *driver;
    void *connection;
    problem *error;
    bool ok, in_statement, in_transaction;
};

db *db_open(const char *directory, const char *url, unsigned stall_seconds, problem *error)
{
    const db_driver *driver = url ? &postgres_driver : &sqlite_driver;
    void *state = driver->open(url ? url : directory, stall_seconds, error);
    if (!state)
        return nullptr;
    db *database = g_new0(db, 1);
    database->driver = driver;
    database->state = state;
    return database;
}

void db_close(db *database)
{
    if (!database)
        return;
    g_queue_clear_full(&database->idle, database->driver->disconnect);
    database->driver->close(database->state);
    g_free(database);
}

bool db_is_shared(const db *database)
{
    return database->driver->listen != nullptr;
}

/* Returns an idle connection, or nullptr. While any is borrowed, waits for it until `deadline`. */
static void *take_idle_connection(db *database, double deadline)
{
    const db_driver *driver = database->driver;
    for (;;) {
        pthread_mutex_lock(&database->lock);
        while (database->idle.length == 0 && database->borrowed_count > 0 &&
               wait_for_signal_until(&database->returned, &database->lock, deadline))
            continue;
        void *connection = g_queue_pop_head(&database->idle);
        bool is_usable = connection && (!driver->is_alive || driver->is_alive(connection));
        database->borrowed_count += is_usable;
        pthread_mutex_unlock(&database->lock);
        if (!connection || is_usable)
            return connection;
        driver->disconnect(connection);
    }
}

/* If the server is at its connection limit, waits for a borrowed connection instead of failing. */
static void *borrow_connection(db *database, problem *error)
{
    void *connection = take_idle_connection(database, 0);
    if (connection)
        return connection;
    const db_driver *driver = database->driver;
    problem connect_error;
    connection = driver->connect(database->state, &connect_error);
    if (connection) {
        LOCK_GUARD(&database->lock);
        database->borrowed_count++;
        return connection;
    }
    if (!driver->is_down || !driver->is_down(database->state))
        connection = take_idle_connection(database, get_monotonic_seconds() + POOL_TIMEOUT_SECONDS);
    if (!connection)
        *error = connect_error;
    return connection;
}

static void return_connection(db *database, void *connection)
{
    pthread_mutex_lock(&database->lock);
    database->borrowed_count--;
    pthread_cond_broadcast(&database->returned);
    g_queue_push_head(&database->idle, connection);
    void *surplus =
        database->idle.length > MAX_IDLE_CONNECTIONS ? g_queue_pop_tail(&database->idle) : nullptr;
    pthread_mutex_unlock(&database->lock);
    if (surplus)
        database->driver->disconnect(surplus);
}

db_session *db_start(db *database, problem *error)
{
    db_session *session = g_new(db_session, 1);
    void *connection = borrow_connection(database, error);
    *session = (db_session){.database = database,
                            .driver = database->driver,
                            .connection = connection,
                            .error = error,
                            .ok = connection};
    return session;
}

/* Cleanup continues after a failure, but must not overwrite the first error. */
static problem *select_error_target(db_session *session, problem *ignored)
{
    return session->ok ? session->error : ignored;
}

/* Finishes the last statement, and returns whether the session is still free of errors. */
static bool finish_pending_statement(db_session *session)
{
    problem ignored;
    if (session->in_statement && !session->driver->finish_statement(
                                     session->connection, select_error_target(session, &ignored)))
        session->ok = false;
    session->in_statement = false;
    return session->ok;
}

void db_begin(db_session *session, db_durability durability)
{
    if (!finish_pending_statement(session))
        return;
    session->in_transaction = true;
    session->ok =
        session->driver->begin_transaction(session->connection, durability, session->error);
}

void db_commit(db_session *session)
{
    problem ignored;
    bool commit = finish_pending_statement(session);
    if (session->in_transaction &&
        !session->driver->end_transaction(session->connection, commit,
                                          select_error_target(session, &ignored)))
        session->ok = false;
    session->in_transaction = false;
}

void db_commit_resource(db_session *session, const char *resource_type, const char *id)
{
    bool was_ok = finish_pending_statement(session);
    db_commit(session);
    if (was_ok && !session->ok && session->error->kind == PROBLEM_UNAVAILABLE)
        problem_set(session->error, PROBLEM_UNAVAILABLE,
                    "The database connection was lost while committing %s %s, which may or may not "
                    "exist. Look it up before you try again.",
                    resource_type, id);
}

bool db_end(db_session *session)
{
    db_commit(session);
    bool ok = session->ok;
    if (session->connection)
        return_connection(session->database, session->connection);
    g_free(session);
    return ok;
}

void db_run_values(db_session *session, const char *sql, ...)
{
    if (!finish_pending_statement(session))
        return;
    db_value values[DB_MAX_VALUES];
    int count = 0;
    va_list arguments;
    va_start(arguments, sql);
    for (db_value value; (value = va_arg(arguments, db_value)).type != DB_END;) {
        g_assert(count < DB_MAX_VALUES);
        if (value.type == DB_TEXT && value.bytes)
            value.size = strlen(value.bytes);
        values[count++] = value;
    }
    va_end(arguments);
    session->in_statement = true;
    session->ok =
        session->driver->run_statement(session->connection, sql, values, count, session->error);
}

bool db_next_row(db_session *session)
{
    bool has_row = false;
    if (session->ok)
        session->ok = session->driver->fetch_row(session->connection, &has_row, session->error);
    return has_row;
}

db_value db_get_column(db_session *session, int column)
{
    return session->driver->get_column(session->connection, column);
}

int64_t db_get_int(db_session *session, int column)
{
    return db_get_column(session, column).integer;
}

double db_get_real(db_session *session, int column)
{
    return db_get_column(session, column).real;
}

const char *db_get_text(db_session *session, int column)
{
    return db_get_column(session, column).bytes;
}

void db_run_script(db_session *session, const char *script)
{
    if (finish_pending_statement(session))
        session->ok = session->driver->run_script(session->connection, script, session->error);
}

void db_fail(db_session *session, problem_kind kind, const char *format, ...)
{
    if (!session->ok)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    session->ok = problem_set(session->error, kind, "%s", detail);
}

void db_fail_errno(db_session *session, const char *action)
{
    if (session->ok)
        session->ok = problem_from_errno(session->error, errno, action);
}

bool db_is_ok(const db_session *session)
{
    return session->ok;
}

void db_require_space(db_session *session, size_t bytes)
{
    if (finish_pending_statement(session) && session->driver->check_disk_space)
        session->ok = session->driver->check_disk_space(session->connection, bytes, session->error);
}

void db_require_writable(db_session *session)
{
    if (finish_pending_statement(session))
        session->ok = session->driver->is_writable(session->connection, session->error);
}

bool db_run_maintenance(db_session *session)
{
    bool has_more = false;
    if (finish_pending_statement(session) && session->driver->run_maintenance)
        session->ok =
            session->driver->run_maintenance(session->connection, &has_more, session->error);
    return session->ok && has_more;
}

void db_notify(db_session *session, const char *message)
{
    if (session->driver->notify_sql)
        db_run(session, session->driver->notify_sql, TEXT(message));
}

void db_listen(db *database, db_listener *listener, void *context)
{
    if (database->driver->listen)
        database->driver->listen(database->state, listener, context);
}

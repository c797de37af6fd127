/* The SQLite driver. The database is in WAL mode, so a reader never waits. Writers are serialized
 * in FIFO order by a ticket lock: SQLite's own lock would make them sleep and poll, and let an
 * upload's chunks starve the other writers. */
#include "store/drivers/sqlite.h"

#include "base/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int BUSY_TIMEOUT_MS = 3000;     /* for a lock that another program holds */
constexpr int BUSY_RETRY_TIMEOUT_MS = 20; /* after a timeout, so that queued writers fail fast */
#define NEW_FILE_PRAGMAS                                                                           \
    "PRAGMA journal_mode = MEMORY; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA user_version = 0"

void sqlite_acquire_write_lock(sqlite_connection *connection)
{
    sqlite_file *file = connection->file;
    if (connection->has_write_lock)
        return;
    {
        LOCK_GUARD(&file->lock);
        for (uint64_t ticket = file->next_ticket++; ticket != file->current_ticket;)
            pthread_cond_wait(&file->lock_released, &file->lock);
    }
    connection->has_write_lock = true;
    sqlite3_busy_timeout(connection->handle, atomic_exchange(&file->externally_locked, false)
                                                 ? BUSY_RETRY_TIMEOUT_MS
                                                 : BUSY_TIMEOUT_MS);
}

void sqlite_release_write_lock(sqlite_connection *connection)
{
    sqlite_file *file = connection->file;
    if (!connection->has_write_lock || connection->in_transaction)
        return;
    {
        LOCK_GUARD(&file->lock);
        file->current_ticket++;
        pthread_cond_broadcast(&file->lock_released);
    }
    connection->has_write_lock = false;
    sqlite3_busy_timeout(connection->handle, BUSY_TIMEOUT_MS);
}

bool sqlite_check_result(sqlite_connection *connection, int code, problem *error)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return true;
    /* Only ENOSPC gives SQLITE_FULL; an exceeded quota or file size limit gives a write error. */
    if (code == SQLITE_FULL || code == SQLITE_IOERR_WRITE || code == SQLITE_IOERR_SHMSIZE)
        return sqlite_report_disk_full(connection->file, error);
    if ((code & 0xff) == SQLITE_BUSY) {
        connection->file->externally_locked = true;
        return problem_set(error, PROBLEM_UNAVAILABLE,
                           "Another program has locked " DB_FILE_NAME ". Try again.");
    }
    if ((code & 0xff) == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return problem_set(error, PROBLEM_DAMAGED,
                           DB_FILE_NAME " is damaged. Restore the data directory from a backup.");
    return problem_set(error, PROBLEM_INTERNAL, "The store failed: %s.",
                       sqlite3_errmsg(connection->handle));
}

static bool run_script(void *context, const char *sql, problem *error)
{
    sqlite_connection *connection = context;
    return sqlite_check_result(
        connection, sqlite3_exec(connection->handle, sql, nullptr, nullptr, nullptr), error);
}

/* Connections --------------------------------------------------------------------------------- */

/* The file is renamed to `path` only once it has its first page, so an empty file always means data
 * loss. Its mode is 0600, stricter than SQLite's default, and the WAL inherits it. */
static bool create_file(const char *path, problem *error)
{
    static const char layout[] = "PRAGMA page_size = " G_STRINGIFY(PAGE_BYTES) ";" NEW_FILE_PRAGMAS;
    g_autofree char *temporary_path = g_strconcat(path, ".new", nullptr);
    int fd = open(temporary_path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return problem_from_errno(error, errno, "create " DB_FILE_NAME " in the data directory");
    close(fd);
    sqlite_connection connection = {.file = &(sqlite_file){}};
    bool ok =
        sqlite_check_result(&connection, sqlite3_open(temporary_path, &connection.handle), error) &&
        run_script(&connection, layout, error);
    sqlite3_close(connection.handle);
    return ok &&
           (rename(temporary_path, path) == 0 ||
            problem_from_errno(error, errno, "create " DB_FILE_NAME " in the data directory"));
}

static bool ensure_file(const char *path, problem *error)
{
    struct stat file_status;
    if (stat(path, &file_status) != 0)
        return errno == ENOENT ? create_file(path, error)
                               : problem_from_errno(error, errno,
                                                    "open " DB_FILE_NAME " in the data directory");
    return file_status.st_size > 0 ||
           problem_set(
               error, PROBLEM_INTERNAL,
               "%s has been truncated to zero bytes. Restore the data directory from a backup, or "
               "empty it to start with an empty store.",
               path);
}

static void *open_file(const char *directory, unsigned, problem *error)
{
    g_autofree char *path = g_build_filename(directory, DB_FILE_NAME, nullptr);
    if (!ensure_file(path, error))
        return nullptr;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0) {
        problem_from_errno(error, errno, "open " DB_FILE_NAME " in the data directory");
        return nullptr;
    }
    sqlite_file *file = g_new0(sqlite_file, 1);
    file->fd = fd;
    file->path = g_steal_pointer(&path);
    file->wal_path = g_strconcat(file->path, "-wal", nullptr);
    return file;
}

static void close_file(void *state)
{
    sqlite_file *file = state;
    close(file->fd);
    g_free(file->path);
    g_free(file->wal_path);
    g_free(file);
}

static void sql_get_time_us(sqlite3_context *call, int, sqlite3_value **)
{
    sqlite3_result_int64(call, g_get_real_time());
}

static void finalize_statement(void *statement)
{
    sqlite3_finalize(statement);
}

static void close_connection(void *context)
{
    sqlite_connection *connection = context;
    g_hash_table_destroy(connection->prepared);
    sqlite3_close(connection->handle);
    g_free(connection);
}

static void *open_connection(void *state, problem *error)
{
    static const char settings[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                                   "PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST;"
                                   "PRAGMA temp_store = MEMORY;"
                                   "PRAGMA journal_size_limit = 67108864;";
    sqlite_connection *connection = g_new0(sqlite_connection, 1);
    connection->file = state;
    connection->prepared = g_hash_table_new_full(nullptr, nullptr, nullptr, finalize_statement);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    bool ok = sqlite_check_result(
        connection, sqlite3_open_v2(connection->file->path, &connection->handle, flags, nullptr),
        error);
    if (ok) {
        sqlite3_extended_result_codes(connection->handle, true);
        sqlite3_busy_timeout(connection->handle, BUSY_TIMEOUT_MS);
        sqlite3_wal_hook(connection->handle, sqlite_record_wal_length, state);
        sqlite3_create_function(connection->handle, "now_us", 0, SQLITE_UTF8, nullptr,
                                sql_get_time_us, nullptr, nullptr);
        ok = run_script(connection, settings, error);
    }
    if (!ok)
        g_clear_pointer(&connection, close_connection);
    return connection;
}

/* Statements ---------------------------------------------------------------------------------- */

static bool begin_transaction(void *context, db_durability durability, problem *error)
{
    sqlite_connection *connection = context;
    sqlite_acquire_write_lock(connection);
    connection->in_transaction = true;
    return (durability == DB_VOLATILE ||
            run_script(connection, "PRAGMA synchronous = FULL", error)) &&
           run_script(connection, "BEGIN IMMEDIATE", error);
}

static bool end_transaction(void *context, bool commit, problem *error)
{
    sqlite_connection *connection = context;
    problem ignored;
    bool ok = !commit || run_script(connection, "COMMIT", error);
    if (!sqlite3_get_autocommit(connection->handle))
        run_script(connection, "ROLLBACK", &ignored);
    connection->in_transaction = false;
    sqlite_release_write_lock(connection);
    run_script(connection, "PRAGMA synchronous = NORMAL", &ignored);
    return ok;
}

static bool is_writable(void *connection, problem *error)
{
    sqlite_file *file = ((sqlite_connection *)connection)->file;
    if (access(file->path, W_OK) != 0)
        return problem_set(error, PROBLEM_UNAVAILABLE, "Cannot write to " DB_FILE_NAME ": %s.",
                           g_strerror(errno));
    bool began = begin_transaction(connection, DB_VOLATILE, error);
    end_transaction(connection, false, error);
    return began && sqlite_check_delete_space(file, error);
}

static bool prepare_statement(sqlite_connection *connection, const char *sql, problem *error)
{
    connection->statement = g_hash_table_lookup(connection->prepared, sql);
    if (connection->statement)
        return true;
    g_autoptr(GString) text = g_string_new(sql);
    g_string_replace(text, "$", "?", 0);
    g_string_replace(text, "FOR UPDATE SKIP LOCKED", "", 0);
    if (!sqlite_check_result(
            connection,
            sqlite3_prepare_v2(connection->handle, text->str, -1, &connection->statement, nullptr),
            error))
        return false;
    g_hash_table_insert(connection->prepared, (void *)sql, connection->statement);
    return true;
}

static int bind_value(sqlite3_stmt *statement, int index, db_value value)
{
    switch (value.type) {
    case DB_INT:
        return sqlite3_bind_int64(statement, index, value.integer);
    case DB_REAL:
        return sqlite3_bind_double(statement, index, value.real);
    case DB_TEXT:
        return sqlite3_bind_text(statement, index, value.bytes, (int)value.size, SQLITE_STATIC);
    default:
        return sqlite3_bind_blob64(statement, index, value.bytes, value.size, SQLITE_STATIC);
    }
}

static bool step_statement(sqlite_connection *connection, problem *error)
{
    int code = sqlite3_step(connection->statement);
    connection->has_row = code == SQLITE_ROW;
    return sqlite_check_result(connection, code, error);
}

static bool run_statement(void *context, const char *sql, const db_value *values, int count,
                          problem *error)
{
    sqlite_connection *connection = context;
    if (!prepare_statement(connection, sql, error))
        return false;
    for (int i = 0; i < count; i++)
        if (!sqlite_check_result(connection, bind_value(connection->statement, i + 1, values[i]),
                                 error))
            return false;
    if (!sqlite3_stmt_readonly(connection->statement))
        sqlite_acquire_write_lock(connection);
    connection->at_start = true;
    return step_statement(connection, error);
}

static bool fetch_row(void *context, bool *has_row, problem *error)
{
    sqlite_connection *connection = context;
    bool ok = connection->at_start || !connection->has_row || step_statement(connection, error);
    connection->at_start = false;
    *has_row = connection->has_row;
    return ok;
}

static db_value get_column(void *context, int index)
{
    sqlite3_stmt *statement = ((sqlite_connection *)context)->statement;
    int type = sqlite3_column_type(statement, index);
    if (type == SQLITE_TEXT)
        return TEXT(sqlite3_column_text(statement, index));
    if (type == SQLITE_BLOB) {
        const void *bytes = sqlite3_column_blob(statement, index);
        return BYTES(bytes, (size_t)sqlite3_column_bytes(statement, index));
    }
    return (db_value){.integer = sqlite3_column_int64(statement, index),
                      .real = sqlite3_column_double(statement, index)};
}

static bool finish_statement(void *context, problem *error)
{
    sqlite_connection *connection = context;
    bool ok = true;
    /* An autocommit write commits, and calls the WAL hook, in the step after its last row. */
    while (ok && connection->has_row && !sqlite3_stmt_readonly(connection->statement))
        ok = step_statement(connection, error);
    connection->has_row = false;
    sqlite3_reset(connection->statement);
    sqlite_release_write_lock(connection);
    return ok;
}

const db_driver sqlite_driver = {
    .open = open_file,
    .close = close_file,
    .connect = open_connection,
    .disconnect = close_connection,
    .begin_transaction = begin_transaction,
    .end_transaction = end_transaction,
    .run_script = run_script,
    .is_writable = is_writable,
    .run_statement = run_statement,
    .fetch_row = fetch_row,
    .get_column = get_column,
    .finish_statement = finish_statement,
    .check_disk_space = sqlite_check_disk_space,
    .run_maintenance = sqlite_run_maintenance,
};

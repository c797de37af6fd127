/* The PostgreSQL driver. Values use the binary format, and each statement is prepared once per
 * connection. Every wait has a timeout: an unresponsive server counts as down, like one that
 * refuses connections. Callers then get PROBLEM_UNAVAILABLE, and the cause, which names hosts, is
 * only logged. */
#include "store/drivers/postgres.h"
#include "base/log.h"

#include <poll.h>
#include <string.h>

constexpr int RESPONSE_TIMEOUT_MS = 15000;
/* The server does not notice that a client has gone while its statement runs or waits for a lock,
 * so the server must time out first. */
constexpr int STATEMENT_TIMEOUT_MS = RESPONSE_TIMEOUT_MS - 1000;
#define ACQUIRE_GLOBAL_LOCK                                                                        \
    "SELECT pg_advisory_xact_lock(125810522288232)" /* "rgraph" as a number */

constexpr int OID_BYTEA = 17;
constexpr int OID_INT8 = 20;
constexpr int OID_TEXT = 25;
constexpr int OID_FLOAT8 = 701;

static bool report_unavailable(problem *error)
{
    return problem_set(error, PROBLEM_UNAVAILABLE, "The database is not available. Try again.");
}

static void log_cause(const char *event, const char *cause)
{
    g_autofree char *text = g_strchomp(g_utf8_make_valid(cause, -1));
    log_event(LOG_LEVEL_ERROR, event, "{s:s}", "cause", text);
}

static bool drop_connection(postgres_connection *connection, const char *cause, problem *error)
{
    if (!atomic_exchange(&connection->server->is_down, true))
        log_cause("database_away", cause);
    g_clear_pointer(&connection->handle, PQfinish);
    return report_unavailable(error);
}

static bool check_result(postgres_connection *connection, problem *error)
{
    ExecStatusType status = PQresultStatus(connection->result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
        return true;
    const char *state = PQresultErrorField(connection->result, PG_DIAG_SQLSTATE);
    const char *cause = PQresultErrorMessage(connection->result);
    bool was_canceled = g_strcmp0(state, "57014") == 0;
    /* Connection errors, shutdowns, and a primary that has become a standby. */
    if (!state || g_str_has_prefix(state, "08") ||
        (g_str_has_prefix(state, "57") && !was_canceled) || g_str_has_prefix(state, "25"))
        return drop_connection(connection, cause, error);
    log_cause("database_error", cause);
    if (g_str_equal(state, "53100"))
        return problem_set(error, PROBLEM_STORAGE_FULL,
                           "The database's disk is full. Delete jobs and datasets, or try again "
                           "once space is available.");
    if (g_str_equal(state, "XX001") || g_str_equal(state, "XX002"))
        return problem_set(error, PROBLEM_DAMAGED, "The database is damaged. Restore a backup.");
    if (g_str_equal(state, "42501") || g_str_equal(state, "3F000"))
        return problem_set(error, PROBLEM_INTERNAL,
                           "The PostgreSQL role may not create or change the store's tables. It "
                           "must own the database: ALTER DATABASE name OWNER TO role.");
    /* A timeout, a deadlock, insufficient resources, an unavailable lock, or a swept row. */
    if (was_canceled || g_str_has_prefix(state, "40") || g_str_has_prefix(state, "53") ||
        g_str_has_prefix(state, "55") || g_str_equal(state, "23503"))
        return report_unavailable(error);
    return problem_set(error, PROBLEM_INTERNAL, "The database failed with SQLSTATE %s.", state);
}

/* Flushes libpq's output and waits. Keeps the last result, or the first that is an error. */
static bool await_result(postgres_connection *connection, bool queued, problem *error)
{
    PGconn *handle = connection->handle;
    g_clear_pointer(&connection->result, PQclear);
    connection->row = -1;
    while (queued) {
        int unsent = PQflush(handle);
        if (unsent == 0 && !PQisBusy(handle)) {
            PGresult *result = PQgetResult(handle);
            if (!result)
                return check_result(connection, error);
            bool has_failed =
                connection->result && PQresultStatus(connection->result) == PGRES_FATAL_ERROR;
            PQclear(has_failed ? result : connection->result);
            connection->result = has_failed ? connection->result : result;
            continue;
        }
        struct pollfd socket = {.fd = PQsocket(handle), .events = POLLIN | (unsent ? POLLOUT : 0)};
        if (unsent >= 0 && poll(&socket, 1, RESPONSE_TIMEOUT_MS) == 0)
            return drop_connection(connection, "timed out waiting for the server", error);
        queued = unsent >= 0 && PQconsumeInput(handle);
    }
    return drop_connection(connection, handle ? PQerrorMessage(handle) : "no connection", error);
}

static bool run_script(void *context, const char *sql, problem *error)
{
    postgres_connection *connection = context;
    return await_result(connection, PQsendQuery(connection->handle, sql), error);
}

/* Connections --------------------------------------------------------------------------------- */

static void *open_server(const char *url, unsigned stall_seconds, problem *error)
{
    PQconninfoOption *parsed = PQconninfoParse(url, nullptr);
    if (!parsed) { /* libpq's message would quote the password */
        problem_set(error, PROBLEM_BAD_PARAMETER,
                    "database must look like postgresql://user:password@host:port/name.");
        return nullptr;
    }
    PQconninfoFree(parsed);
    postgres_server *server = g_new0(postgres_server, 1);
    server->url = g_strdup(url);
    server->settings = g_strdup_printf("SET idle_in_transaction_session_timeout = '%us';"
                                       "SET default_transaction_isolation = 'read committed';"
                                       "SET synchronous_commit = off; SET jit = off;"
                                       "SET client_min_messages = error;"
                                       "SELECT set_config('statement_timeout', '%d', false) WHERE"
                                       " current_setting('statement_timeout')::interval"
                                       " NOT BETWEEN '1ms' AND '%dms'",
                                       stall_seconds, STATEMENT_TIMEOUT_MS, STATEMENT_TIMEOUT_MS);
    return server;
}

static void close_server(void *state)
{
    postgres_server *server = state;
    g_free(server->url);
    g_free(server->settings);
    g_free(server);
}

static void close_connection(void *context)
{
    postgres_connection *connection = context;
    connection->server->connection_count--;
    PQclear(connection->result);
    PQfinish(connection->handle);
    g_hash_table_destroy(connection->prepared);
    g_free(connection);
}

/* By default, libpq prints server notices to standard error, among the log's lines. */
static void ignore_notice(void *, const char *)
{
}

/* SQL_ASCII stores any bytes unchanged. Every other encoding rejects some Unicode text. */
static bool check_encoding(const postgres_connection *connection, problem *error)
{
    const char *encoding = PQparameterStatus(connection->handle, "server_encoding");
    return !encoding || g_str_equal(encoding, "UTF8") || g_str_equal(encoding, "SQL_ASCII") ||
           problem_set(error, PROBLEM_INTERNAL,
                       "The database's encoding must be UTF8, got %s. Use CREATE DATABASE name "
                       "TEMPLATE template0 ENCODING 'UTF8', and copy any data with pg_dump.",
                       encoding);
}

static bool connect_to_server(postgres_connection *connection, problem *error)
{
    /* The URL comes last, so that it can override each of the others. */
    const char *const keys[] = {"connect_timeout",
                                "keepalives_idle",
                                "keepalives_interval",
                                "application_name",
                                "client_encoding",
                                "target_session_attrs",
                                "dbname",
                                nullptr};
    const char *const values[] = {
        "3", "10", "2", "rgraphd", "UTF8", "read-write", connection->server->url, nullptr};
    connection->handle = PQconnectdbParams(keys, values, true);
    /* If other connections are open, the server is probably at its connection limit. */
    if (PQstatus(connection->handle) != CONNECTION_OK &&
        connection->server->connection_count > connection->server->connecting_count) {
        if (!atomic_exchange(&connection->server->is_saturated, true))
            log_cause("database_error", PQerrorMessage(connection->handle));
        return report_unavailable(error);
    }
    connection->server->is_saturated = false;
    if (PQstatus(connection->handle) != CONNECTION_OK ||
        PQsetnonblocking(connection->handle, true) != 0)
        return drop_connection(connection, PQerrorMessage(connection->handle), error);
    PQsetNoticeProcessor(connection->handle, ignore_notice, nullptr);
    return check_encoding(connection, error) &&
           run_script(connection, connection->server->settings, error);
}

static void *open_connection(void *state, problem *error)
{
    postgres_server *server = state;
    postgres_connection *connection = g_new0(postgres_connection, 1);
    connection->server = server;
    server->connection_count++;
    connection->prepared = g_hash_table_new(nullptr, nullptr);
    /* While the server is down, one thread at a time tries to connect; the others fail at once. */
    bool ok = server->connecting_count++ > 0 && server->is_down
                  ? report_unavailable(error)
                  : connect_to_server(connection, error);
    server->connecting_count--;
    if (!ok)
        g_clear_pointer(&connection, close_connection);
    else if (atomic_exchange(&server->is_down, false))
        log_event(LOG_LEVEL_INFO, "database_back", "{}");
    return connection;
}

static bool is_server_down(void *state)
{
    return ((postgres_server *)state)->is_down;
}

/* An idle connection is readable only if the server has closed it. */
static bool is_alive(void *context)
{
    postgres_connection *connection = context;
    struct pollfd socket = {.fd = PQsocket(connection->handle), .events = POLLIN};
    return connection->handle && !connection->server->is_down && poll(&socket, 1, 0) == 0;
}

/* Dropping the connection to a read-only server makes the next one look for the primary. */
static bool is_writable(void *context, problem *error)
{
    postgres_connection *connection = context;
    return run_script(connection, "SHOW transaction_read_only", error) &&
           (g_strcmp0(PQgetvalue(connection->result, 0, 0), "off") == 0 ||
            drop_connection(connection, "the server is read-only", error));
}

/* Statements ---------------------------------------------------------------------------------- */

static bool begin_transaction(void *connection, db_durability durability, problem *error)
{
    return run_script(connection,
                      durability == DB_DURABLE
                          ? "BEGIN; SET LOCAL synchronous_commit TO DEFAULT; " ACQUIRE_GLOBAL_LOCK
                          : "BEGIN; " ACQUIRE_GLOBAL_LOCK,
                      error);
}

static bool end_transaction(void *connection, bool commit, problem *error)
{
    return run_script(connection, commit ? "COMMIT" : "ROLLBACK", error);
}

static bool run_statement(void *context, const char *sql, const db_value *values, int count,
                          problem *error)
{
    static const Oid oids[] = {
        [DB_INT] = OID_INT8, [DB_REAL] = OID_FLOAT8, [DB_TEXT] = OID_TEXT, [DB_BYTES] = OID_BYTEA};
    postgres_connection *connection = context;
    Oid types[DB_MAX_VALUES];
    const char *bytes[DB_MAX_VALUES];
    int sizes[DB_MAX_VALUES], binary[DB_MAX_VALUES];
    uint64_t words[DB_MAX_VALUES];
    for (int i = 0; i < count; i++) {
        const db_value *value = &values[i];
        bool is_number = value->type == DB_INT || value->type == DB_REAL;
        memcpy(&words[i], value->type == DB_REAL ? (void *)&value->real : &value->integer, 8);
        words[i] = GUINT64_TO_BE(words[i]);
        types[i] = oids[value->type];
        bytes[i] = is_number ? (void *)&words[i] : value->bytes;
        sizes[i] = is_number ? 8 : (int)value->size;
        binary[i] = true;
    }

    char name[24];
    g_snprintf(name, sizeof name, "%p", (const void *)sql);
    if (!g_hash_table_contains(connection->prepared, sql)) {
        if (!await_result(connection, PQsendPrepare(connection->handle, name, sql, count, types),
                          error))
            return false;
        g_hash_table_add(connection->prepared, (void *)sql);
    }
    return await_result(
        connection,
        PQsendQueryPrepared(connection->handle, name, count, bytes, sizes, binary, true), error);
}

static bool fetch_row(void *context, bool *has_row, problem *)
{
    postgres_connection *connection = context;
    *has_row = ++connection->row < PQntuples(connection->result);
    return true;
}

static db_value get_column(void *context, int index)
{
    postgres_connection *connection = context;
    if (PQgetisnull(connection->result, connection->row, index))
        return (db_value){};
    const char *bytes = PQgetvalue(connection->result, connection->row, index);
    size_t size = (size_t)PQgetlength(connection->result, connection->row, index);
    Oid type = PQftype(connection->result, index);
    if (type == OID_TEXT || type == OID_BYTEA)
        return BYTES(bytes, size);

    uint64_t word = 0; /* big-endian; the schema's narrower integers are never negative */
    for (size_t i = 0; i < size; i++)
        word = word << 8 | (uint8_t)bytes[i];
    db_value number = INT(word);
    if (type == OID_FLOAT8)
        memcpy(&number.real, &word, sizeof word);
    return number;
}

static bool finish_statement(void *context, problem *)
{
    g_clear_pointer(&((postgres_connection *)context)->result, PQclear);
    return true;
}

const db_driver postgres_driver = {
    .open = open_server,
    .close = close_server,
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
    .notify_sql = "SELECT pg_notify('" NOTIFY_CHANNEL "', $1)",
    .listen = postgres_listen,
    .is_alive = is_alive,
    .is_down = is_server_down,
};

#include "http/server.h"

#include "http/exchange.h"
#include "http/intake.h"
#include "http/metrics.h"

#include <sodium.h>

constexpr int CONNECTION_BUFFER_BYTES = 128 * 1024; /* request headers and a body chunk */
constexpr int EXCESS_CONNECTIONS = 64;              /* over max_connections, for a 503 or a probe */
constexpr int FINAL_REPLY_SECONDS = 1;              /* to reply to requests canceled at shutdown */

const char *const http_auth_names[] = {"none", "keys", "gateway", nullptr};

bool http_is_valid_name(const char *value)
{
    if (!value || !*value || strlen(value) > HTTP_MAX_NAME_BYTES)
        return false;
    for (const char *c = value; *c; c++)
        if (g_ascii_iscntrl(*c))
            return false;
    return g_utf8_validate(value, -1, nullptr);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode event)
{
    http_server *server = context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *client = watch_begin(
            server->watchdog,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        watch_end(*client);
}

/* Called once for the headers, once for each chunk of the body, once at its end, and again after a
 * suspended connection is resumed. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *,
                                  const char *bytes, size_t *size, void **request_context)
{
    if (!*request_context) {
        *request_context = exchange_begin(context, connection, method, path);
        intake_process_headers(*request_context);
        return MHD_YES;
    }
    if (*size) {
        intake_append_body(*request_context, bytes, *size);
        *size = 0;
        return MHD_YES;
    }
    return intake_finish_request(*request_context) ? MHD_YES : MHD_NO;
}

static void on_completed(void *, struct MHD_Connection *, void **request_context,
                         enum MHD_RequestTerminationCode outcome)
{
    request *req = g_steal_pointer(request_context);
    if (!req)
        return;
    watch_reset_deadline(get_exchange(req)->watch);
    exchange_end(req, outcome == MHD_REQUEST_TERMINATED_COMPLETED_OK);
}

/* Disables URL decoding: %2F would change the route and %00 would truncate. query.c decodes. */
static size_t skip_unescape(void *, struct MHD_Connection *, char *text)
{
    return strlen(text);
}

static void server_free(http_server *server)
{
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    watchdog_stop(server->watchdog);
    g_free(server->metrics);
    g_free(server);
}

/* Uses poll: with edge-triggered epoll, libmicrohttpd misses a client that sends and
 * disconnects. */
static struct MHD_Daemon *start_daemon(http_server *server)
{
    const http_options *options = &server->options;
    unsigned io_threads = CLAMP(options->threads / 4, 2, 8);
    /* clang-format off */
    return MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, nullptr, nullptr, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, options->socket,
        MHD_OPTION_THREAD_POOL_SIZE, io_threads,
        MHD_OPTION_CONNECTION_LIMIT, options->max_connections + EXCESS_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BUFFER_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, nullptr,
        MHD_OPTION_UNESCAPE_CALLBACK, skip_unescape, nullptr,
        MHD_OPTION_END);
    /* clang-format on */
}

http_server *http_start(const http_options *options, problem *error)
{
    http_server *server = g_new0(http_server, 1);
    server->options = *options;
    server->metrics = metrics_new();
    server->watchdog = watchdog_start(options->client_timeout_seconds, options->max_connections);
    if (sodium_init() >= 0)
        server->daemon = start_daemon(server);
    if (!server->daemon) {
        problem_set(error, PROBLEM_INTERNAL, "Cannot start the HTTP server's threads.");
        g_clear_pointer(&server, server_free);
    }
    return server;
}

void http_drain(http_server *server)
{
    server->draining = true;
}

void http_stop(http_server *server, unsigned grace_seconds)
{
    in_flight_close(&server->requests, grace_seconds);
    watchdog_cancel_all(server->watchdog);
    in_flight_await_resumed(&server->requests); /* else MHD_stop_daemon() aborts */
    in_flight_close(&server->requests, FINAL_REPLY_SECONDS);
    server_free(server);
}

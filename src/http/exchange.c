#include "http/exchange.h"

#include "base/log.h"
#include "http/metrics.h"
#include "http/reply.h"

#include <sodium.h>

constexpr int MAX_PATH_BYTES = 300;
constexpr int STATUS_CLIENT_CLOSED_REQUEST = 499; /* as nginx logs it */

static void assign_request_id(request *req)
{
    const char *client_id = request_get_header(req, "X-Request-Id");
    if (http_is_valid_name(client_id)) {
        g_strlcpy(req->id, client_id, sizeof req->id);
        return;
    }
    unsigned char random[8];
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(req->id, sizeof req->id, random, sizeof random);
}

/* RFC 9112, 3.2.2: `target` may be an absolute URL, whose host overrides the Host header. */
static void parse_target(request *req, const char *target)
{
    const char *path = target;
    if (g_ascii_strncasecmp(target, "http://", strlen("http://")) == 0 ||
        g_ascii_strncasecmp(target, "https://", strlen("https://")) == 0) {
        const char *host = strstr(target, "//") + strlen("//");
        path = strchrnul(host, '/');
        get_exchange(req)->authority = g_strndup(host, path - host);
        path = *path ? path : "/";
    }
    req->path = g_utf8_make_valid(path, strnlen(path, MAX_PATH_BYTES));
}

request *exchange_begin(http_server *server, struct MHD_Connection *connection, const char *method,
                        const char *target)
{
    exchange *self = g_new(exchange, 1);
    request *req = &self->request;
    *self = (exchange){
        .request = {.options = &server->options,
                    .query = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                              &req->error},
                    .params = job_params_default(),
                    .body = SPOOL_CLOSED},
        .server = server,
        .connection = connection,
        .watch =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
        .method = routes_intern_method(method),
        .started_at = g_get_monotonic_time(),
        .reply.headers = g_ptr_array_new_with_free_func(g_free),
    };
    parse_target(req, target);
    assign_request_id(req);

    in_flight_add(&server->requests);
    return req;
}

/* The query and the detail of a 4xx error may quote the caller's data, so they are not logged. */
static void record_request(const request *req, unsigned status)
{
    exchange *self = get_exchange(req);
    double seconds = (g_get_monotonic_time() - self->started_at) / 1e6;
    bool is_server_error = status >= MHD_HTTP_INTERNAL_SERVER_ERROR;
    log_event(
        is_server_error ? LOG_LEVEL_ERROR : LOG_LEVEL_INFO, "request",
        "{s:s, s:s, s:s, s:i, s:f, s:I, s:I, s:s*, s:s*, s:s*}", "request_id", req->id, "method",
        self->method, "path", req->path, "status", status, "seconds", seconds, "bytes_in",
        (json_int_t)req->body.size, "bytes_out", (json_int_t)self->reply.bytes_out, "name",
        req->owner && *req->owner ? req->owner : nullptr, "problem",
        problem_get_type(req->error.kind), "detail", is_server_error ? req->error.detail : nullptr);
    metrics_count_request(self->server->metrics, req->route, status, seconds, req->body.size,
                          self->reply.bytes_out);
}

void exchange_end(request *req, bool delivered)
{
    exchange *self = get_exchange(req);
    http_server *server = self->server;
    record_request(req, delivered || self->stage == REQUEST_DISCARDING_BODY
                            ? self->reply.status
                            : STATUS_CLIENT_CLOSED_REQUEST);

    reply_clear(req);
    request_release_all(req);
    job_record_free(req->created_job);
    job_params_clear(&req->params);
    spool_close(&req->body);
    upload_options_clear(&req->upload);
    g_hash_table_unref(req->query.values);
    g_free(req->owner);
    g_free(self->authority);
    g_free(req->path);
    g_free(self);
    in_flight_remove(&server->requests);
}

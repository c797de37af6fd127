#include "http/intake.h"

#include "http/access.h"
#include "http/dispatch.h"
#include "http/exchange.h"
#include "http/query.h"
#include "http/reply.h"

#include <inttypes.h>

constexpr uint64_t UNKNOWN_LENGTH = UINT64_MAX;

static uint64_t get_content_length(const request *req)
{
    const char *length = request_get_header(req, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (request_get_header(req, MHD_HTTP_HEADER_TRANSFER_ENCODING))
        return UNKNOWN_LENGTH;
    return length ? g_ascii_strtoull(length, nullptr, 10) : 0;
}

static uint64_t get_body_limit(const request *req)
{
    return req->route->flags & ROUTE_BULK ? req->options->limits.bytes : MAX_DOCUMENT_BYTES;
}

static bool check_body_size(request *req, uint64_t size)
{
    if (size <= get_body_limit(req))
        return true;
    return problem_set(&req->error, PROBLEM_TOO_LARGE, "The body exceeds %" PRIu64 " bytes%s",
                       get_body_limit(req),
                       req->route->flags & ROUTE_BULK
                           ? ". Send a smaller body, or raise max_body_bytes."
                           : ", the limit of this route. Upload a matrix to /v1/datasets.");
}

/* An upload to a path with {id} or {name} is scored, not stored. */
static bool is_stored_upload(const route *entry)
{
    return entry->flags & ROUTE_UPLOAD && !strchr(entry->pattern, '{');
}

static bool open_body(request *req)
{
    uint64_t length = get_content_length(req);
    if (length != UNKNOWN_LENGTH && !check_body_size(req, length))
        return false;
    if (length == 0 && !(req->route->flags & (ROUTE_BULK | ROUTE_DOCUMENT)))
        return true;
    req->body.may_be_linked = req->options->can_link_spool_files && is_stored_upload(req->route);
    return spool_open(&req->body, req->options->spool_dir, MIN(length, get_body_limit(req)),
                      &req->error);
}

static void reject_path(request *req, const char *path)
{
    const char *pattern = routes_find_partial_match(path);
    if (pattern && strstr(pattern, "{name}"))
        problem_set(&req->error, PROBLEM_NOT_FOUND,
                    "No route matches %s. In %s, {name} is 1 to 64 letters, digits, dots, dashes "
                    "and underscores, and starts with a letter or a digit.",
                    req->path, pattern);
    else if (pattern)
        problem_set(&req->error, PROBLEM_NOT_FOUND,
                    "No route matches %s. In %s, {id} is an id from a reply, without quotes%s.",
                    req->path, pattern,
                    strstr(pattern, "{row}") ? ", and {row} is a row's number from 0" : "");
    else
        problem_set(&req->error, PROBLEM_NOT_FOUND,
                    "No route matches %s. %s/openapi.json lists the routes.", req->path,
                    req->options->path_prefix);
}

/* Handles OPTIONS and the bare path_prefix, and rejects any other request. */
static void handle_unmatched_request(request *req, const char *path)
{
    g_autofree char *allowed = routes_list_allowed_methods(path);
    if (*allowed) {
        reply_add_header(req, MHD_HTTP_HEADER_ALLOW, "%s, OPTIONS", allowed);
        if (g_str_equal(get_exchange(req)->method, "OPTIONS"))
            access_reply_preflight(req, allowed);
        else
            problem_set(&req->error, PROBLEM_BAD_METHOD, "%s accepts only %s.", path, allowed);
    } else if (*path && g_str_equal(path, req->options->path_prefix)) {
        /* The dashboard's relative URLs need the slash. */
        reply_add_header(req, MHD_HTTP_HEADER_LOCATION, "%s/", path);
        reply_empty(req, MHD_HTTP_PERMANENT_REDIRECT);
    } else {
        reject_path(req, path);
    }
}

static bool reject_while_draining(request *req)
{
    return problem_set(&req->error, PROBLEM_UNAVAILABLE, "The service is stopping. Try again.");
}

static bool check_availability(request *req)
{
    if (req->route->flags & ROUTE_MONITOR)
        return true;
    if (!req->options->serves_api)
        return problem_set(&req->error, PROBLEM_NOT_FOUND,
                           "This node is a worker, which serves only /livez, /readyz and /metrics. "
                           "Call a node whose role is api or all.");
    if (watch_is_excess(get_exchange(req)->watch))
        return problem_set(&req->error, PROBLEM_UNAVAILABLE,
                           "All %u connections are in use. Try again, or raise max_connections.",
                           req->options->max_connections);
    return !request_is_draining(req) || reject_while_draining(req);
}

static bool admit_request(request *req)
{
    const char *path = routes_strip_prefix(req->options->path_prefix, req->path);
    req->route = routes_find(get_exchange(req)->method, path, &req->target);
    if (!access_check_origin(req))
        return false;
    if (!req->route) {
        handle_unmatched_request(req, path);
        return false;
    }
    return check_availability(req) && access_authenticate(req) && query_parse(req) &&
           open_body(req);
}

static void finalize_reply(request *req)
{
    exchange *self = get_exchange(req);
    if (!self->reply.response)
        reply_problem(req);
    self->stage = REQUEST_HANDLED;
}

/* libmicrohttpd can respond only before the body, and then disconnects, which a sending client sees
 * as a broken pipe; or after it, which may take hours. So this writes the response to the socket
 * immediately, and discards the rest of the body for at most client_timeout_seconds. */
static void reject_before_body_end(request *req)
{
    exchange *self = get_exchange(req);
    self->stage = REQUEST_DISCARDING_BODY;
    spool_close(&req->body);
    watch_reset_deadline(self->watch);
    reply_problem(req);
    reply_send_early(req);
}

void intake_process_headers(request *req)
{
    exchange *self = get_exchange(req);
    watch_reset_deadline(self->watch);
    if (admit_request(req))
        return;
    if (self->reply.response || get_content_length(req) == 0)
        finalize_reply(req);
    else
        reject_before_body_end(req);
}

void intake_append_body(request *req, const char *bytes, size_t size)
{
    exchange *self = get_exchange(req);
    if (self->stage != REQUEST_RECEIVING)
        return;
    watch_extend_deadline(self->watch, size);
    if (!check_body_size(req, req->body.size + size) ||
        !spool_append(&req->body, bytes, size, &req->error))
        reject_before_body_end(req);
}

/* Returns true if the handler was submitted to the pool. */
static bool start_handler(request *req)
{
    if (req->route->flags & ROUTE_INLINE) {
        req->route->handle(req);
        return false;
    }
    return dispatch_start(req) || reject_while_draining(req);
}

bool intake_finish_request(request *req)
{
    exchange *self = get_exchange(req);
    if (self->stage == REQUEST_DISCARDING_BODY)
        return false;
    if (self->stage == REQUEST_RECEIVING) {
        self->stage = REQUEST_HANDLED;
        if (spool_finish(&req->body, &req->error) && start_handler(req))
            return true;
        finalize_reply(req);
    }
    watch_reset_deadline(self->watch);
    return reply_send(req);
}
